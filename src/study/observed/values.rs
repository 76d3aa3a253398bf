//! The values in the data that the model cannot use, whatever its unknowns are.

use super::rows::Observed;
use crate::data::Series;
use crate::error::Result;
use crate::model::{Model, Outcome};

/// Refuses a censored cell where the model needs the value itself.
pub fn check_limits(model: &Model, observed: &Observed) -> Result<()> {
    let series = observed.in_time();
    for (name, cells) in &series.censoring {
        let why = if observed.recording.is_some() {
            "but cycles cannot be cut from censored values"
        } else if model.inputs.iter().any(|input| input.name == *name) {
            "but an input cannot be censored"
        } else {
            continue;
        };
        let rows: Vec<_> = (0..cells.len())
            .filter(|&row| cells[row].is_some())
            .collect();
        let error = series.ask_about(name, &rows, why, None);
        return Err(error.hint("To use these rows, write a number in each such cell of the file."));
    }
    Ok(())
}

/// Refuses a value that its distribution cannot produce, and a limit beyond which it produces none.
pub fn check_values(model: &Model, series: &Series) -> Result<()> {
    let mut graph = model.graph.clone();
    for observation in &model.observations {
        let column = &observation.column;
        let (Outcome::From(law), Some(values)) = (&observation.outcome, series.column(column))
        else {
            continue;
        };
        let whole = law.family.whole;
        let [low, high] = law.bounds(&mut graph);
        let is_outside = |value: f64| {
            let is_open_end = !law.family.closed
                && [low, high].contains(&value)
                && ![law.min, law.max].contains(&value);
            value < low || value > high || is_open_end
        };
        let mut fractional = Vec::new();
        let mut impossible = Vec::new();
        for (row, &value) in values.iter().enumerate() {
            let is_impossible = match series.censoring_of(column, row) {
                Some(censoring) => {
                    let end = if censoring.is_below() { low } else { high };
                    let room = censoring.direction() * (end - censoring.bound(value, whole));
                    room < 0.0 || (room == 0.0 && !whole)
                }
                None if whole && value.fract().abs() > 0.0 => {
                    fractional.push(row);
                    is_outside(value.round_ties_even())
                }
                None => is_outside(value),
            };
            impossible.extend(is_impossible.then_some(row));
        }
        let why = format!("which {} noise cannot produce", law.family.name);
        if !impossible.is_empty() {
            return Err(series.refuse(column, &impossible, &why));
        } else if !fractional.is_empty() {
            return Err(series.refuse_fractions(column, &fractional, &why));
        }
    }
    Ok(())
}
