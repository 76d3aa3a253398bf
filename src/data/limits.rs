//! The limits of censored cells that are words, which the study gives or is asked for.

use super::censored::Censored;
use super::question::{self, ask, quoted, set};
use super::reading::Reading;
use crate::error::Error;
use crate::table::Censoring;

impl Reading<'_> {
    /// Nothing for a cell that the study says is missing.
    pub fn censored<'c>(&self, cell: &'c str) -> Option<Censored<'c>> {
        Censored::of(cell).filter(|_| !self.is_missing(cell))
    }

    /// The limit that the study gives to words in a column, under the model's name for it or under its header.
    pub fn given_limit(&self, censoring: Censoring, name: &str, column: usize) -> Option<f64> {
        let limits = match censoring.is_below() {
            true => &self.mapping.lower_limit,
            false => &self.mapping.upper_limit,
        };
        let limit = limits.get(name).or(limits.get(&self.frame.headers[column]));
        limit.copied().filter(|limit| limit.is_finite())
    }

    /// The question for the `rows` whose words have no limit. `values` are the column's numbers and limits.
    pub fn which_limit(&self, column: usize, rows: &[usize], name: &str, values: &[f64]) -> Error {
        let cell = |row: usize| self.frame.cell(row, column);
        let is_below =
            |row: usize| Censored::of(cell(row)).is_some_and(|it| it.censoring.is_below());
        let mut alike = rows.to_vec();
        alike.retain(|&row| is_below(row) == is_below(rows[0]));
        let mut lines: Vec<_> = alike.iter().map(|&row| self.frame.line(row)).collect();
        lines.dedup();
        let known = values.iter().copied().filter(|value| !value.is_nan());
        let (side, key, end, extreme) = match is_below(rows[0]) {
            true => ("below", "lower_limit", "least", known.reduce(f64::min)),
            false => ("above", "upper_limit", "greatest", known.reduce(f64::max)),
        };
        let message = format!(
            "line {} has {} under {}, which seems to mark a value {side} a limit, but does not say what the limit is.{}",
            lines[0],
            quoted(cell(rows[0])),
            quoted(&self.frame.title(column)),
            question::likewise(&lines),
        );
        let limit = extreme.map(|limit| {
            let label = format!("The limit is {limit}, the {end} number in the column");
            set(label, &[key, name], limit)
        });
        let others = self.ways_to_drop(column, &alike, Some(name), &lines);
        ask(message, limit.into_iter().chain(others)).hint(format!(
            "If you know the limit, give it as `{key}.{name}` under `[data]`. Leaving such values out biases a fit."
        ))
    }
}
