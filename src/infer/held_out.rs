//! The rows that `train` keeps out of a fit.

use crate::analysis::Holdout;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::problem::{Condition, Problem};

pub struct HeldOut {
    /// Each of these has every row.
    pub conditions: Vec<Condition>,
    pub series: Series,
    /// How many of each replicate's rows are fitted.
    pub fitted: Vec<usize>,
}

impl HeldOut {
    /// Nothing if every row is fitted.
    pub fn new(problem: &Problem, series: &Series, holdout: Holdout) -> Result<Option<Self>> {
        if !holdout.is_asked() {
            return Ok(None);
        }
        let Some(times) = series.times.as_ref().filter(|_| problem.model.is_timed()) else {
            let error =
                Error::new("`train` holds out the latest rows, but these rows have no times.");
            return Err(error.hint("Remove it from `[infer]`."));
        };
        // Rows that give only future inputs are no part of the span.
        let columns = problem.model.observed_columns();
        let is_measured = |&row: &usize| {
            columns
                .iter()
                .filter_map(|it| series.column(it))
                .any(|values| !values[row].is_nan())
        };
        let cuts = series.groups.iter().map(|group| {
            let last = group
                .rows
                .clone()
                .rfind(is_measured)
                .unwrap_or(group.rows.start);
            holdout.cut(times[group.rows.start], times[last])
        });
        let fitted = series.rows_until(&cuts.collect::<Vec<_>>());
        if fitted.iter().all(|&rows| rows == 0) {
            let error = Error::new("No row is left to fit, since training ends before the first.");
            return Err(error.hint("Under `[infer]`, let it end later."));
        }
        Ok(
            (fitted.iter().sum::<usize>() < series.rows()).then(|| Self {
                conditions: problem.conditions.clone(),
                series: series.clone(),
                fitted,
            }),
        )
    }

    /// Ends each run at its last fitted row, and gives those rows. A replicate that has none keeps one that is blank.
    pub fn cut_short(&self, problem: &mut Problem) -> Series {
        let kept: Vec<_> = self.fitted.iter().map(|&rows| rows.max(1)).collect();
        for (condition, &rows) in problem.conditions.iter_mut().zip(&kept) {
            condition.truncate(rows);
        }
        let mut series = self.series.resized(&kept, &[]);
        for column in problem.model.observed_columns() {
            series.blank_after(&column, &self.fitted);
        }
        series
    }

    /// The time of the first replicate's last fitted row.
    pub fn cut(&self) -> f64 {
        self.conditions[0].schedule.times[self.fitted[0].saturating_sub(1)]
    }
}
