//! Medians and 95% intervals over many runs, as tables and in words.

use crate::math::{quantile, significant, sorted};
use crate::problem::Condition;
use crate::table::Table;

/// The suffix of each of a band's columns.
const SUFFIXES: [&str; 3] = ["_low", "", "_high"];
/// The name of each column of an interval, and its quantile.
pub const INTERVAL: [(&str, f64); 3] = [("q2.5", 0.025), ("median", 0.5), ("q97.5", 0.975)];
/// There is no band once more than one run in this many has failed. Those runs could be the whole of one tail.
const RUNS_PER_FAILURE: usize = 40;
/// An estimate is quoted to at least this many significant figures.
const FEWEST_FIGURES: f64 = 3.0;
/// An interval that is narrower than this share of its median is one number, which is quoted to so many figures.
const ROUNDING: f64 = 1e-9;
const EXACT_FIGURES: usize = 5;

/// The quantiles of [`INTERVAL`] at one place in the runs.
pub fn band(runs: &[Vec<f64>], place: usize) -> [f64; 3] {
    let values = sorted(runs.iter().map(|run| run[place]));
    let failures = runs.len() - values.len();
    if failures * RUNS_PER_FAILURE > runs.len() {
        return [f64::NAN; 3];
    }
    INTERVAL.map(|(_, share)| quantile(&values, share))
}

/// `time`, then each column's median and 95% band over the runs, then `group` if there are several.
pub fn band_table(conditions: &[Condition], columns: &[String], runs: &[Vec<f64>]) -> Table {
    let times = conditions
        .iter()
        .flat_map(|it| it.schedule.times.iter().copied());
    let mut table = Table::new().with_numbers("time", times);
    for (column, name) in columns.iter().enumerate() {
        let at_row = |row: usize| band(runs, row * columns.len() + column);
        let bands: Vec<_> = (0..table.rows()).map(at_row).collect();
        for index in [1, 0, 2] {
            let values = bands.iter().map(|band| band[index]);
            table = table.with_numbers(&format!("{name}{}", SUFFIXES[index]), values);
        }
    }
    if conditions.len() < 2 {
        return table;
    }
    table.with_groups(
        conditions
            .iter()
            .flat_map(|it| std::iter::repeat_n(&it.name, it.rows())),
    )
}

/// A table with the columns of [`INTERVAL`] added, each after `prefix`, and a row for each interval.
pub fn interval_table(table: Table, prefix: &str, intervals: &[[f64; 3]]) -> Table {
    let columns = INTERVAL.iter().enumerate();
    columns.fold(table, |table, (index, (name, _))| {
        table.with_numbers(
            &format!("{prefix}{name}"),
            intervals.iter().map(|it| it[index]),
        )
    })
}

/// The median and then the interval in brackets, with enough figures to tell their ends apart.
pub fn interval_in_words([low, median, high]: [f64; 3]) -> String {
    if high - low <= ROUNDING * median.abs() {
        return significant(median, EXACT_FIGURES);
    }
    let shared_figures = libm::log10(median.abs() / (high - low)).ceil();
    let figures = (shared_figures + 1.0).max(FEWEST_FIGURES);
    let [low, median, high] = [low, median, high].map(|value| significant(value, figures as usize));
    format!("{median} ({low} to {high})")
}
