//! An input's values: over time for the dynamics, and row by row for the observations.

use crate::data::{Exclusion, LeftOut, Series};
use crate::error::{Error, Result};
use crate::model::{Dynamics, Input, Model};
use crate::solve::Signal;

/// The table of the inputs that a run kept at their last values: `name`, `time`, `value`, and `group` if there are several.
pub const HELD_INPUTS: &str = "held_inputs";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputValue {
    pub time: f64,
    pub value: f64,
    /// It comes from a row that the study leaves out.
    pub is_left_out: bool,
}

/// One replicate's cells that the study keeps out of the series.
pub(super) fn left_out(series: &Series, group: usize) -> &[LeftOut] {
    let cells = &series.left_out;
    let first = cells.partition_point(|cell| cell.group < group);
    &cells[first..cells.partition_point(|cell| cell.group <= group)]
}

/// Each value that an input takes in one replicate, in order of time. Leaving out a measurement does not undo what
/// was done to the system, so rows that are left out count too. A value that is ignored by name does not.
pub fn input_values(series: &Series, group: usize, name: &str) -> Vec<InputValue> {
    let rows = series.groups[group].rows.clone();
    let Some(column) = series.column(name) else {
        return Vec::new();
    };
    let kept = rows.clone().map(|row| InputValue {
        time: series
            .times
            .as_ref()
            .map_or((row - rows.start) as f64, |times| times[row]),
        value: column[row],
        is_left_out: false,
    });
    let cells = left_out(series, group).iter();
    let cells = cells.filter(|cell| cell.column == name && cell.reason != Exclusion::Ignored);
    let others = cells.map(|cell| InputValue {
        time: cell.time,
        value: cell.value,
        is_left_out: true,
    });
    let mut values: Vec<_> = kept
        .chain(others)
        .filter(|known| !known.value.is_nan())
        .collect();
    values.sort_by(|a, b| a.time.total_cmp(&b.time));
    // Where a row that is left out repeats the time of one that is kept, the kept one is the word on it.
    values.dedup_by(|later, earlier| {
        later.time == earlier.time && later.is_left_out && !earlier.is_left_out
    });
    values
}

/// An input over time, and in each of one replicate's rows, whose `times` are given.
pub(super) fn read(
    model: &Model,
    input: &Input,
    series: &Series,
    group: usize,
    times: &[f64],
) -> Result<(Signal, Vec<f64>)> {
    let rows = series.groups[group].rows.clone();
    let cells = series
        .column(&input.name)
        .map_or(&[][..], |values| &values[rows.clone()]);
    let blank = cells.iter().position(|value| value.is_nan());
    let is_static = model.dynamics() == Dynamics::Static;
    let signal = if is_static {
        Signal::new(&row_numbers(cells.len()), cells, input.interpolated)
    } else {
        let known = input_values(series, group, &input.name).into_iter();
        let (times, values): (Vec<_>, Vec<_>) =
            known.map(|known| (known.time, known.value)).unzip();
        Signal::new(&times, &values, input.interpolated)
    };
    // In a model without states, inputs belong to rows and not to times, so no row can borrow another's.
    if signal.times.is_empty() || (is_static && blank.is_some()) {
        let line =
            blank.map(|row| format!(" on line {}", series.line(&input.name, rows.start + row)));
        let error = Error::new(format!(
            "The input `{}` has no value{}.",
            input.name,
            line.unwrap_or_default()
        ));
        return Err(error.hint("Fill it in, or leave those rows out with `omit` under `[data]`."));
    }
    let own = |(&cell, &time): (&f64, &f64)| if cell.is_nan() { signal.at(time) } else { cell };
    let in_rows = cells.iter().zip(times).map(own).collect();
    Ok((signal, in_rows))
}

pub(super) fn row_numbers(rows: usize) -> Vec<f64> {
    (0..rows).map(|row| row as f64).collect()
}
