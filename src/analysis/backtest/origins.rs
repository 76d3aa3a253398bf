//! The origins of a backtest: what each may see, and what it must forecast.

use super::settings::Settings;
use crate::analysis::baselines::Baselines;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{count, sorted};
use serde::{Deserialize, Serialize};

pub struct Backtest<'a> {
    pub(super) series: &'a Series,
    pub(super) columns: Vec<String>,
    pub(super) settings: Settings,
    pub origins: Vec<Origin>,
    /// For each origin, the answer to each of its targets.
    pub(super) answers: Vec<Vec<Answer>>,
}

/// All that a forecast may know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Origin {
    /// The latest time that is fitted.
    pub time: f64,
    /// The rows up to then, and on to the last target. Later rows tell only when each column is measured: such a cell
    /// repeats the last value that is known, and an input is missing.
    pub series: Series,
    pub targets: Vec<Target>,
}

/// A cell of an origin's series.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub row: usize,
    pub column: String,
}

pub(super) struct Answer {
    pub group: usize,
    pub column: usize,
    /// In the whole series.
    pub row: usize,
    pub horizon: usize,
    /// The centre and sd of each baseline.
    pub baselines: [[f64; 2]; 3],
    pub has_cycle: bool,
}

impl<'a> Backtest<'a> {
    /// `columns` are those that the model explains. `section` holds the settings.
    pub fn new(
        series: &'a Series,
        columns: Vec<String>,
        settings: Settings,
        section: &str,
    ) -> Result<Self> {
        let Some(times) = &series.times else {
            let error = Error::new("A backtest needs rows with times, and these have none.");
            return Err(error.hint(format!("Remove `[{section}.backtest]`.")));
        };
        let mut backtest = Self {
            series,
            columns,
            settings,
            origins: Vec::new(),
            answers: Vec::new(),
        };
        for time in backtest.choose_origins(times, section)? {
            backtest.add_origin(time, times);
        }
        Ok(backtest)
    }

    /// For each replicate and column, the rows whose values were measured.
    fn measured(&self) -> impl Iterator<Item = (usize, usize, Vec<usize>)> {
        let series = self.series;
        let groups = series.groups.iter().enumerate();
        groups.flat_map(move |(index, group)| {
            self.columns
                .iter()
                .enumerate()
                .filter_map(move |(column, name)| {
                    let values = series.column(name)?;
                    let is_measured = |&row: &usize| {
                        !values[row].is_nan() && series.censoring_of(name, row).is_none()
                    };
                    Some((
                        index,
                        column,
                        group.rows.clone().filter(is_measured).collect(),
                    ))
                })
        })
    }

    /// Evenly spaced among the times from the middle one to the last that leaves room for a whole forecast.
    fn choose_origins(&self, times: &[f64], section: &str) -> Result<Vec<f64>> {
        let distinct = |rows: Vec<usize>| {
            let mut own = sorted(rows.into_iter().map(|row| times[row]));
            own.dedup();
            own
        };
        let all = distinct(self.measured().flat_map(|(.., rows)| rows).collect());
        let each: Vec<_> = self.measured().map(|(.., rows)| distinct(rows)).collect();
        let room = |time: f64| {
            let ahead = |own: &Vec<f64>| match own.partition_point(|&row| row <= time) {
                ..2 => 0,
                past => own.len() - past,
            };
            each.iter().map(ahead).max().unwrap_or(0)
        };
        let later_half = &all[all.len().saturating_sub(1) / 2..];
        let horizon = self.settings.horizon as usize;
        let possible: Vec<_> = later_half
            .iter()
            .copied()
            .filter(|&time| room(time) >= horizon)
            .collect();
        if possible.is_empty() {
            let most = later_half.iter().map(|&time| room(time)).max().unwrap_or(0);
            let error = Error::new(format!(
                "`{section}.backtest.horizon` is {horizon}, which goes past the data: their later half has room to forecast {}.",
                count(most, "row")
            ));
            return Err(
                error.hint("The horizon counts rows, not units of time. Shorten it, or add rows.")
            );
        }
        let origins = (self.settings.origins as usize).min(possible.len());
        let last = possible.len() - 1;
        let place = |back: usize| last - (back * last).checked_div(origins - 1).unwrap_or(0);
        Ok((0..origins)
            .rev()
            .map(|back| possible[place(back)])
            .collect())
    }

    fn add_origin(&mut self, time: f64, times: &[f64]) {
        let whole = self.series;
        let known = whole.rows_until(&vec![time; whole.groups.len()]);
        // A replicate that has not begun keeps a row, so that the model has the same unknowns at every origin.
        let first_rows: Vec<_> = known.iter().map(|&rows| rows.max(1)).collect();
        let mut kept = first_rows.clone();
        let mut answers = Vec::new();
        for (group, column, rows) in self.measured() {
            let values = &whole.columns[&self.columns[column]];
            let (past, future) = rows.split_at(rows.partition_point(|&row| times[row] <= time));
            let Some(baselines) = Baselines::new(past.iter().map(|&row| values[row]).collect())
            else {
                continue;
            };
            let steps = future.chunk_by(|&a, &b| times[a] == times[b]);
            for (horizon, rows) in (1..=self.settings.horizon as usize).zip(steps) {
                kept[group] =
                    kept[group].max(rows[rows.len() - 1] + 1 - whole.groups[group].rows.start);
                answers.extend(rows.iter().map(|&row| Answer {
                    group,
                    column,
                    row,
                    horizon,
                    baselines: baselines.forecasts(horizon),
                    has_cycle: baselines.period.is_some(),
                }));
            }
        }

        let mut series = whole.resized(&kept, &[]);
        series
            .left_out
            .retain(|cell| cell.time <= time || known[cell.group] == 0);
        for name in whole.columns.keys() {
            if !self.columns.contains(name) {
                series.blank_after(name, &first_rows);
                continue;
            }
            let before = series.columns[name].clone();
            series.blank_after(name, &known);
            for group in &series.groups {
                let mut last = f64::NAN;
                for row in group.rows.clone().filter(|&row| !before[row].is_nan()) {
                    let cell = &mut series.columns[name][row];
                    last = if cell.is_nan() { last } else { *cell };
                    *cell = last;
                }
            }
        }
        let target = |answer: &Answer| Target {
            row: answer.row - whole.groups[answer.group].rows.start
                + series.groups[answer.group].rows.start,
            column: self.columns[answer.column].clone(),
        };
        let targets = answers.iter().map(target).collect();
        self.origins.push(Origin {
            time,
            series,
            targets,
        });
        self.answers.push(answers);
    }
}
