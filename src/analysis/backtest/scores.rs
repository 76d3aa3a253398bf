//! How far a backtest's forecasts fell from the data, in tables and in a sentence.

use super::origins::{Answer, Backtest};
use crate::analysis::{INTERVAL, baselines, interval_table};
use crate::error::Result;
use crate::math::{count, in_words, mean, quantile, sorted};
use crate::mcmc::normal_quantile;
use crate::report::backtest::Origins;
use crate::report::{Finding, Report};
use crate::table::Table;
use std::collections::BTreeMap;

/// A baseline's normal forecast is scored as this many of its quantiles, which is within 0.1% of its exact score.
const BASELINE_QUANTILES: usize = 200;
const MODEL: &str = "model";

/// For each of an origin's targets, draws of its value.
pub type Forecasts = Vec<Vec<f64>>;

/// One forecast against its value.
#[derive(Clone, Copy)]
struct Score {
    /// Of the median.
    squared_error: f64,
    crps: f64,
    is_covered: bool,
}

impl Score {
    /// The continuous ranked probability score is E|X - y| - E|X - X'|/2 (Gneiting and Raftery, 2007).
    fn new(ascending: &[f64], value: f64) -> Self {
        let size = ascending.len() as f64;
        let term = |(rank, &draw): (usize, &f64)| {
            (draw - value).abs() - draw * ((2 * rank + 1) as f64 - size) / size
        };
        let [low, median, high] = INTERVAL.map(|(_, share)| quantile(ascending, share));
        Self {
            squared_error: (median - value) * (median - value),
            crps: ascending.iter().enumerate().map(term).sum::<f64>() / size,
            is_covered: (low..=high).contains(&value),
        }
    }
}

/// For each column and horizon, each target's scores: the model's, and then each baseline's.
type Scores = BTreeMap<(usize, usize), Vec<[Score; 4]>>;

fn average(scores: &[[Score; 4]], method: usize, part: fn(Score) -> f64) -> f64 {
    mean(&Vec::from_iter(scores.iter().map(|it| part(it[method]))))
}

impl Backtest<'_> {
    /// Adds the tables, the check, the notes and a sentence. An origin that has an error is left out, for every method.
    pub fn add_to(&self, report: &mut Report, forecasts: Vec<Result<Forecasts>>) {
        let share = |rank: usize| (rank as f64 + 0.5) / BASELINE_QUANTILES as f64;
        let standard: Vec<_> = (0..BASELINE_QUANTILES)
            .map(|rank| normal_quantile(share(rank)))
            .collect();
        let mut scores = Scores::new();
        let mut shown = Vec::new();
        let mut failures = Vec::new();
        for ((origin, answers), forecasts) in self.origins.iter().zip(&self.answers).zip(forecasts)
        {
            let forecasts: Forecasts = match forecasts {
                Ok(forecasts) => forecasts.into_iter().map(sorted).collect(),
                Err(error) => {
                    failures.push(error.message);
                    continue;
                }
            };
            if forecasts.iter().any(Vec::is_empty) {
                failures.push("Its runs failed before the horizon.".into());
                continue;
            }
            for (answer, draws) in answers.iter().zip(forecasts) {
                let value = self.value(answer);
                let [last, cycle, level] = answer.baselines.map(|[centre, sd]| {
                    Score::new(
                        &Vec::from_iter(standard.iter().map(|z| centre + sd * z)),
                        value,
                    )
                });
                let own = scores.entry((answer.column, answer.horizon)).or_default();
                own.push([Score::new(&draws, value), last, cycle, level]);
                shown.push((
                    origin.time,
                    answer,
                    INTERVAL.map(|(_, share)| quantile(&draws, share)),
                ));
            }
        }
        let finding = Origins {
            count: self.origins.len(),
            failed: failures.len(),
            reason: failures.into_iter().next(),
        };
        let origins = finding.count - finding.failed;
        report.checks.push(Finding::Backtest(finding).into());
        if origins > 0 {
            report.tables.insert("backtest".into(), self.table(&scores));
            report
                .tables
                .insert("backtest_forecasts".into(), self.forecast_table(&shown));
            report.answers.push(self.sentence(&scores, origins));
            report.notes.extend(self.notes());
        }
    }

    fn value(&self, answer: &Answer) -> f64 {
        self.series.columns[&self.columns[answer.column]][answer.row]
    }

    fn table(&self, scores: &Scores) -> Table {
        let methods = [&[MODEL][..], &baselines::NAMES].concat();
        let rows = || {
            (0..methods.len())
                .flat_map(|method| scores.iter().map(move |(key, own)| (method, key, own)))
        };
        let averages =
            |part: fn(Score) -> f64| rows().map(move |(method, _, own)| average(own, method, part));
        Table::new()
            .with_text("method", rows().map(|(method, ..)| methods[method]))
            .with_text("column", rows().map(|(_, key, _)| &self.columns[key.0]))
            .with_numbers("horizon", rows().map(|(_, key, _)| key.1 as f64))
            .with_numbers("rmse", averages(|it| it.squared_error).map(f64::sqrt))
            .with_numbers("crps", averages(|it| it.crps))
            .with_numbers("coverage", averages(|it| it.is_covered.into()))
    }

    fn forecast_table(&self, rows: &[(f64, &Answer, [f64; 3])]) -> Table {
        let series = self.series;
        let times = series.times.as_deref().unwrap_or_default();
        let answers = || rows.iter().map(|(_, answer, _)| answer);
        let table = Table::new()
            .with_numbers("origin", rows.iter().map(|(origin, ..)| *origin))
            .with_numbers("time", answers().map(|it| times[it.row]))
            .with_text("column", answers().map(|it| &self.columns[it.column]))
            .with_numbers("horizon", answers().map(|it| it.horizon as f64))
            .with_numbers("value", answers().map(|it| self.value(it)));
        let table = interval_table(table, "", &Vec::from_iter(rows.iter().map(|it| it.2)));
        match series.groups.len() {
            1 => table,
            _ => table.with_groups(answers().map(|it| &series.groups[it.group].name)),
        }
    }

    /// How far ahead the model has a lower CRPS than every baseline.
    fn sentence(&self, scores: &Scores, origins: usize) -> String {
        let clause = |(column, name): (usize, &String)| {
            let own: Vec<_> = scores.range((column, 0)..(column + 1, 0)).collect();
            let winner = |scores: &[[Score; 4]]| {
                let crps = |method: usize| average(scores, method, |it| it.crps);
                // Of equal scores the last is kept, so a tie is no win for the model, and goes to the simpler baseline.
                [0, 3, 2, 1]
                    .into_iter()
                    .reduce(|best, next| if crps(best) < crps(next) { best } else { next })
            };
            let winners: Vec<_> = own
                .iter()
                .filter_map(|(_, scores)| winner(scores))
                .collect();
            let won = winners.iter().take_while(|&&method| method == 0).count();
            let later_wins: Vec<_> = (won..winners.len())
                .filter(|&at| winners[at] == 0)
                .map(|at| (at + 1).to_string())
                .collect();
            let rows = |rows: usize| count(rows, "row");
            let best = format!("forecasts {name} best");
            Some(match (won, &later_wins[..]) {
                (0, []) => format!(
                    "never {best}, and the {} wins 1 row ahead",
                    baselines::NAMES[winners.first()? - 1]
                ),
                (0, _) => format!(
                    "{best} {} rows ahead, but not 1 row ahead",
                    in_words(later_wins)
                ),
                _ if won == winners.len() => format!(
                    "{best} up to {} ahead, which is as far as it was tried",
                    rows(won)
                ),
                (_, []) => format!("{best} up to {} ahead, and no further", rows(won)),
                _ => format!(
                    "{best} up to {} ahead, and again at {}",
                    rows(won),
                    in_words(later_wins)
                ),
            })
        };
        let clauses: Vec<_> = self.columns.iter().enumerate().filter_map(clause).collect();
        format!(
            "In a backtest from {} against the last value, the last cycle and the mean, the model {}.",
            count(origins, "origin"),
            clauses.join("; it ")
        )
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = vec![
            "Each forecast of the backtest is from a fit to the rows up to its origin. Methods are ranked by their CRPS, and a few origins can only roughly tell close ones apart.".to_string(),
        ];
        if self.origins.len() < self.settings.origins as usize {
            notes.push(format!(
                "The later half of the data has room for only {}.",
                count(self.origins.len(), "origin")
            ));
        }
        if self.answers.iter().flatten().any(|it| !it.has_cycle) {
            notes.push(
                "Where the rows before an origin show no cycle, the last cycle is the last value."
                    .into(),
            );
        }
        if self
            .series
            .columns
            .keys()
            .any(|name| !self.columns.contains(name))
        {
            notes.push("After an origin, each input is held at its last value and no dose is given, since later rows were not yet known.".into());
        }
        if self
            .columns
            .iter()
            .any(|name| self.series.censoring.contains_key(name))
        {
            notes.push("The backtest does not score censored cells.".into());
        }
        notes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_score_of_a_normal_forecast_is_its_closed_form() {
        let draws: Vec<_> = (0..200)
            .map(|rank| 3.0 * normal_quantile((f64::from(rank) + 0.5) / 200.0))
            .collect();
        // sd (z (2 Φ(z) - 1) + 2 φ(z) - 1/√π), at z = 0 and z = 1.
        for (value, expected) in [(0.0, 3.0 * 0.233_695), (3.0, 3.0 * 0.602_441)] {
            let score = Score::new(&draws, value);
            assert!((score.crps / expected - 1.0).abs() < 1e-3, "{}", score.crps);
            assert!(score.is_covered);
        }
        assert!(!Score::new(&draws, 6.5).is_covered);
    }
}
