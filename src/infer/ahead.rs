//! What will be observed after the rows that were fitted: in those that are held out, and on to the forecast's end.

use super::draws::Draws;
use super::horizon;
use super::tracer::{RUNS, Tracer};
use crate::analysis::{band, band_table, interval_in_words};
use crate::data::Series;
use crate::error::Result;
use crate::math::{in_words, significant};
use crate::problem::Condition;
use crate::report::held_out::Coverage;
use crate::report::{Finding, Report};
use crate::table::Table;

/// A sentence quotes the forecasts of no more columns than this.
const HEADLINED: usize = 3;

/// New data sets, with rows after the fitted ones.
pub struct Ahead {
    conditions: Vec<Condition>,
    /// With the values that were held out. Rows beyond the data are blank.
    series: Series,
    /// Whether each row was fitted.
    is_fitted: Vec<bool>,
    columns: Vec<String>,
    /// Row after row.
    sets: Vec<Vec<f64>>,
}

impl Ahead {
    /// Nothing if no row is held out, and `until` leaves room for no more.
    pub async fn new(tracer: &Tracer<'_>, draws: &Draws) -> Result<Option<Self>> {
        let inference = tracer.inference;
        let mut simulator = inference.with_all_rows();
        let conditions = &mut simulator.problem.conditions;
        let later: Vec<_> = conditions
            .iter()
            .map(|it| horizon::later_rows(it, inference.settings.until))
            .collect();
        let rows: Vec<_> = conditions.iter().map(Condition::rows).collect();
        let (whole, fitted) = match &inference.held_out {
            Some(held_out) => (&held_out.series, &held_out.fitted),
            None if inference.simulator.model().is_timed()
                && later.iter().any(|it| !it.is_empty()) =>
            {
                (&inference.observed.series, &rows)
            }
            None => return Ok(None),
        };
        for (condition, later) in conditions.iter_mut().zip(&later) {
            *condition = condition.extended(later);
        }
        let series = whole.resized(&rows, &later);
        let columns = inference.observed.columns.clone();
        let mut known = series.clone();
        columns
            .iter()
            .for_each(|column| known.blank_after(column, fitted));
        let seed = inference.seed.stage("ahead");
        let sets = tracer
            .observations(&simulator, &known, &draws.spaced(RUNS), seed)
            .await?;
        let groups = series.groups.iter().zip(fitted);
        let is_fitted =
            groups.flat_map(|(group, &fitted)| (0..group.rows.len()).map(move |row| row < fitted));
        Ok(Some(Self {
            conditions: simulator.problem.conditions,
            is_fitted: is_fitted.collect(),
            series,
            columns,
            sets,
        }))
    }

    /// The draws of one cell.
    pub fn cell(&self, row: usize, column: &str) -> Vec<f64> {
        let place = self
            .columns
            .iter()
            .position(|it| it == column)
            .map(|at| row * self.columns.len() + at);
        place
            .iter()
            .flat_map(|&place| self.sets.iter().map(move |set| set[place]))
            .collect()
    }

    /// Puts its bands in the place of the `predictive` table, and says how they hold the rows that were held out.
    pub fn add_to(mut self, tracer: &Tracer, report: &mut Report) {
        let inference = tracer.inference;
        let width = self.columns.len();
        let mut fitted_cells = inference.observed.cells.chunks(width);
        let mut inside = Vec::new();
        for group in &self.series.groups {
            for row in group.rows.clone() {
                let own = (self.is_fitted[row] || row == group.rows.start)
                    .then(|| fitted_cells.next())
                    .flatten();
                for (column, name) in self.columns.iter().enumerate() {
                    let place = row * width + column;
                    let value = self
                        .series
                        .column(name)
                        .map_or(f64::NAN, |values| values[row]);
                    if !self.is_fitted[row]
                        && !value.is_nan()
                        && self.series.censoring_of(name, row).is_none()
                    {
                        let [low, _, high] = band(&self.sets, place);
                        inside.push((low..=high).contains(&value));
                    } else if self.is_fitted[row] && own.is_some_and(|cells| cells[column].is_nan())
                    {
                        self.sets.iter_mut().for_each(|set| set[place] = f64::NAN);
                    }
                }
            }
        }
        inference.publish(
            report,
            "predictive",
            band_table(&self.conditions, &self.columns, &self.sets),
        );
        report.answers.extend(self.sentence());
        if let Some(held_out) = &inference.held_out {
            let training = Table::new()
                .with_text("name", ["until"])
                .with_numbers("value", [held_out.cut()]);
            inference.publish(report, "training", training);
        }
        if !inside.is_empty() {
            let finding = Coverage {
                values: inside.len(),
                inside: inside.iter().filter(|&&it| it).count(),
            };
            report.answers.push(finding.sentence());
            report.checks.push(Finding::HeldOut(finding).into());
        }
    }

    /// What is forecast for the last row, if there is one replicate and that row has no values.
    fn sentence(&self) -> Option<String> {
        let series = &self.series;
        let row = series.rows() - 1;
        let is_blank = |name: &String| {
            series
                .column(name)
                .is_none_or(|values| values[row].is_nan())
        };
        if series.groups.len() > 1 || self.is_fitted[row] || !self.columns.iter().all(is_blank) {
            return None;
        }
        let time = series.times.as_ref()?[row];
        let moment = series
            .calendar
            .map_or(format!("t = {}", significant(time, 6)), |it| it.text(time));
        let clause = |(column, name): (usize, &String)| {
            let interval = band(&self.sets, row * self.columns.len() + column);
            (interval[0] < interval[2])
                .then(|| format!("{name} is {}", interval_in_words(interval)))
        };
        let clauses: Vec<_> = self
            .columns
            .iter()
            .enumerate()
            .filter_map(clause)
            .take(HEADLINED)
            .collect();
        (!clauses.is_empty())
            .then(|| format!("In the forecast for {moment}, {}.", in_words(clauses)))
    }
}
