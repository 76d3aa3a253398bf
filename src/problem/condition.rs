//! One run of the model that the data call for: its own unknowns, its schedule, and what each of its rows sees.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::model::{Binding, Dynamics, Input, Model};
use crate::solve::{Schedule, Side, Signal};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Empty when it is the only one.
    pub name: String,
    /// The unknowns of which it has copies of its own.
    pub bindings: Vec<Binding>,
    pub schedule: Schedule,
    /// Which side of an event a row at its time sees.
    pub side: Side,
    /// For each input, its value in each row's `observe` lines.
    pub row_inputs: Vec<Vec<f64>>,
    /// For each of the model's lags, the time from which each row's change is measured. NaN where it has none.
    pub origins: Vec<Vec<f64>>,
}

impl Condition {
    /// For rows that come from no file.
    pub fn new(model: &Model, schedule: Schedule) -> Self {
        let at_rows =
            |signal: &Signal| schedule.times.iter().map(|&time| signal.at(time)).collect();
        Self {
            name: String::new(),
            bindings: Vec::new(),
            side: Side::After,
            row_inputs: schedule.inputs.iter().map(at_rows).collect(),
            origins: model.lags.iter().map(|_| rows_before(&schedule)).collect(),
            schedule,
        }
    }

    pub fn of_group(model: &Model, series: &Series, group: usize) -> Result<Self> {
        let rows = series.groups[group].rows.clone();
        let row_numbers: Vec<f64> = (0..rows.len()).map(|row| row as f64).collect();
        let times = series
            .times
            .as_ref()
            .map_or(&row_numbers[..], |times| &times[rows]);
        // In a model without states, inputs belong to rows and not to times.
        let keys = if model.dynamics() == Dynamics::Static {
            &row_numbers
        } else {
            times
        };
        let signals = model
            .inputs
            .iter()
            .map(|input| signal(model, input, series, group, keys));
        let schedule = Schedule::new(
            model,
            series.groups[group].start,
            times.to_vec(),
            signals.collect::<Result<_>>()?,
        );
        let at_rows = |signal: &Signal| keys.iter().map(|&key| signal.at(key)).collect();
        Ok(Self {
            name: series.groups[group].name.clone(),
            row_inputs: schedule.inputs.iter().map(at_rows).collect(),
            ..Self::new(model, schedule)
        })
    }

    /// The same run, with rows at other times.
    pub fn at(&self, model: &Model, times: Vec<f64>) -> Self {
        Self {
            name: self.name.clone(),
            bindings: self.bindings.clone(),
            ..Self::new(model, self.schedule.at(times))
        }
    }

    /// The same run and rows, followed by a row at each of `more_times`, which ascend, that lies after the last.
    pub fn extended(&self, model: &Model, more_times: &[f64]) -> Self {
        let end = self.schedule.end();
        let later = more_times.iter().filter(|&&time| time > end);
        let times = self.schedule.times.iter().chain(later).copied().collect();
        let mut extended = self.at(model, times);
        extended.side = self.side;
        let columns = extended.row_inputs.iter_mut().chain(&mut extended.origins);
        for (column, own) in columns.zip(self.row_inputs.iter().chain(&self.origins)) {
            column[..own.len()].copy_from_slice(own);
        }
        extended
    }

    pub fn rows(&self) -> usize {
        self.schedule.times.len()
    }

    /// Keeps only the first rows.
    pub fn truncate(&mut self, rows: usize) {
        for column in self
            .row_inputs
            .iter_mut()
            .chain(&mut self.origins)
            .chain([&mut self.schedule.times])
        {
            column.truncate(rows);
        }
    }

    /// The unknown whose value takes the place of `unknown` in this run.
    pub fn binding(&self, unknown: usize) -> usize {
        let own = self
            .bindings
            .iter()
            .find(|binding| binding.unknown == unknown);
        own.map_or(unknown, |binding| binding.copy)
    }

    /// Writes the run's values of the unknowns, given each lane's point.
    pub fn bind<const N: usize>(&self, points: [&[f64]; N], values: &mut [[f64; N]]) {
        for (unknown, lanes) in values[..points[0].len()].iter_mut().enumerate() {
            let bound = self.binding(unknown);
            *lanes = points.map(|point| point[bound]);
        }
    }

    /// Writes the model's clock variables as a row's `observe` lines see them.
    pub fn write_clock<const N: usize>(&self, row: usize, live: &mut [[f64; N]]) {
        live[0] = [self.schedule.times[row]; N];
        for (slot, values) in live[1..].iter_mut().zip(&self.row_inputs) {
            *slot = [values[row]; N];
        }
    }

    /// Whether every change in an observation has an origin for this row.
    pub fn can_observe(&self, model: &Model, observation: usize, row: usize) -> bool {
        let mut lags = model.lags.iter().zip(&self.origins);
        lags.all(|(lag, origins)| lag.observation != observation || !origins[row].is_nan())
    }
}

/// For each row, the time of the row before, or the start.
fn rows_before(schedule: &Schedule) -> Vec<f64> {
    let before = |&time: &f64| match schedule.times.partition_point(|&other| other < time) {
        _ if time == schedule.start => f64::NAN,
        0 => schedule.start,
        row => schedule.times[row - 1],
    };
    schedule.times.iter().map(before).collect()
}

fn signal(
    model: &Model,
    input: &Input,
    series: &Series,
    group: usize,
    keys: &[f64],
) -> Result<Signal> {
    let rows = series.groups[group].rows.clone();
    let values = series
        .column(&input.name)
        .map_or(&[][..], |values| &values[rows.clone()]);
    let signal = Signal::new(keys, values, input.interpolated);
    let needs_every_row = model.dynamics() == Dynamics::Static;
    let gap = values.iter().position(|value| value.is_nan());
    if !signal.times.is_empty() && !(needs_every_row && gap.is_some()) {
        return Ok(signal);
    }
    let line = gap.map(|row| format!(" on line {}", series.line(&input.name, rows.start + row)));
    let error = Error::new(format!(
        "The input `{}` has no value{}.",
        input.name,
        line.unwrap_or_default()
    ));
    Err(error.hint("Fill it in, or leave those rows out with `omit` under `[data]`."))
}
