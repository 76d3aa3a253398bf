//! An input's values: over time for the dynamics, and row by row for the observations.

use crate::data::{Exclusion, LeftOut, Series};
use crate::error::{Error, Result};
use crate::math::sort_by;
use crate::model::{Dynamics, Model, Variable};
use crate::solve::Signal;

/// The table of the inputs that a run kept at their last values: `name`, `time`, `value`, and `group` if there are several.
pub const HELD_INPUTS: &str = "held_inputs";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputValue {
    pub time: f64,
    pub value: f64,
    pub line: u32,
    /// It comes from a row that the study leaves out.
    pub is_left_out: bool,
}

/// One replicate's cells that the study keeps out of the series.
pub(super) fn left_out(series: &Series, group: usize) -> &[LeftOut] {
    let cells = &series.left_out;
    let first = cells.partition_point(|cell| cell.group < group);
    &cells[first..cells.partition_point(|cell| cell.group <= group)]
}

/// Each value that an input takes in one replicate, in order of time.
pub fn input_values(series: &Series, group: usize, name: &str) -> Vec<InputValue> {
    let mut values = cells(series, group, name);
    sort_by(&mut values, |a, b| a.time.total_cmp(&b.time));
    // Where a row that is left out repeats the time of one that is kept, the kept one is the word on it.
    values.dedup_by(|later, earlier| {
        later.time == earlier.time && later.is_left_out && !earlier.is_left_out
    });
    values
}

/// An input's numbers in one replicate. Leaving out a measurement does not undo what was done to the system, so rows
/// that are left out count too, after the others. A value that is ignored by name does not.
pub(super) fn cells(series: &Series, group: usize, name: &str) -> Vec<InputValue> {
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
        line: series.line(name, row),
        is_left_out: false,
    });
    let cells = left_out(series, group).iter();
    let cells = cells.filter(|cell| cell.column == name && cell.reason != Exclusion::Ignored);
    let others = cells.map(|cell| InputValue {
        time: cell.time,
        value: cell.value,
        line: cell.line,
        is_left_out: true,
    });
    let all = kept.chain(others);
    all.filter(|known| !known.value.is_nan()).collect()
}

/// Refuses an input that gives the time of an event and has several values in the replicate of this name.
pub(super) fn check_event_times(model: &Model, signals: &[Signal], group: &str) -> Result<()> {
    for event in model.events.iter().filter(|event| event.dose().is_none()) {
        for variable in model.graph.variables(&event.timing_nodes()) {
            if let Variable::Input(input) = variable
                && signals[input].times.len() > 1
            {
                let name = &model.inputs[input].name;
                let within = match group {
                    "" => "from row to row".into(),
                    _ => format!("within the replicate `{group}`"),
                };
                let message =
                    format!("The input `{name}` gives this event's time, but changes {within}.");
                let hint = "Give each replicate one value. For an event at each of several rows, write `at each` and a column.";
                return Err(Error::new(message).at(event.place).hint(hint));
            }
        }
    }
    Ok(())
}

/// An input over time, and in each of one replicate's rows, whose `times` are given.
pub(super) fn read(
    model: &Model,
    index: usize,
    series: &Series,
    group: usize,
    times: &[f64],
) -> Result<(Signal, Vec<f64>)> {
    let input = &model.inputs[index];
    let rows = series.groups[group].rows.clone();
    let cells = series
        .column(&input.name)
        .map_or(&[][..], |values| &values[rows.clone()]);
    let blank = cells.iter().position(|value| value.is_nan());
    let is_static = model.dynamics() == Dynamics::Static;
    let signal = if is_static {
        Signal::new(&row_numbers(cells.len()), cells, input.interpolated)
    } else if model.is_only_an_amount(index) {
        Signal::new(&times[..1], &[0.0], false)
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
