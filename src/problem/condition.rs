//! One run of the model that the data call for: its own unknowns, its schedule, and what each of its rows sees.

use super::cadence::{Cadence, ColumnTimes};
use super::interval::Interval;
use super::{doses, inputs};
use crate::data::{AtEvents, Group, Series};
use crate::error::Result;
use crate::model::{Dynamics, Model};
use crate::solve::{Schedule, Side, Signal};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// Empty when it is the only one.
    pub name: String,
    /// The unknown that stands in the place of each that the equations name. It may be empty if each is itself.
    pub bindings: Vec<usize>,
    pub schedule: Schedule,
    /// Which side of an event a row at its time sees, where the order of the file does not say.
    pub side: Side,
    /// Each row's own side, if the file has doses.
    pub(super) sides: Vec<Side>,
    /// Likewise, whether each row gives a dose and measures nothing.
    only_doses: Vec<bool>,
    /// For each input, its value in each row's `observe` lines.
    pub row_inputs: Vec<Vec<f64>>,
    /// For each of the model's lags, the time from which each row's change is measured. NaN where it has none.
    pub origins: Vec<Vec<f64>>,
    /// For each of the model's lags, the rule that gave its origins.
    pub(super) intervals: Vec<Interval>,
    /// The two [`super::Limits`] of each cell, row after row. Empty until a likelihood finds a censored cell.
    pub(super) limits: Vec<f64>,
}

impl Condition {
    /// For rows that come from no file.
    pub fn new(model: &Model, schedule: Schedule) -> Self {
        let cadence = || Cadence::of(&[ColumnTimes::full(&schedule.times)]);
        let intervals = model
            .lags
            .iter()
            .map(|lag| Interval::new(lag.over, cadence));
        let intervals = intervals.collect();
        Self::with_intervals(schedule, intervals)
    }

    fn with_intervals(schedule: Schedule, intervals: Vec<Interval>) -> Self {
        let origins =
            |interval: &Interval| interval.origins(&schedule, &ColumnTimes::full(&schedule.times));
        Self {
            name: String::new(),
            bindings: Vec::new(),
            side: Side::After,
            sides: Vec::new(),
            only_doses: Vec::new(),
            row_inputs: inputs_at(&schedule, &schedule.times),
            origins: intervals.iter().map(origins).collect(),
            intervals,
            limits: Vec::new(),
            schedule,
        }
    }

    pub fn of_group(model: &Model, series: &Series, group: usize) -> Result<Self> {
        let rows = series.groups[group].rows.clone();
        let times = match &series.times {
            Some(times) => times[rows].to_vec(),
            None => inputs::row_numbers(rows.len()),
        };
        let read = |input| inputs::read(model, input, series, group, &times);
        let (signals, row_inputs): (Vec<_>, _) =
            (0..model.inputs.len()).map(read).collect::<Result<_>>()?;
        let Group { name, start, .. } = &series.groups[group];
        inputs::check_event_times(model, &signals, name)?;
        let doses = doses::read(model, series, group, &signals);
        let schedule = Schedule::with_doses(model, *start, times, signals, doses);

        let mut intervals = Vec::new();
        let mut origins = Vec::new();
        for lag in &model.lags {
            let column = &model.observations[lag.observation].column;
            let interval = Interval::new(lag.over, || Cadence::of_column(series, group, column));
            let column_times = ColumnTimes::of(series, group, column);
            origins.push(interval.origins(&schedule, &column_times));
            intervals.push(interval);
        }
        let condition = Self {
            name: name.clone(),
            bindings: Vec::new(),
            schedule,
            side: Side::After,
            sides: Vec::new(),
            only_doses: Vec::new(),
            row_inputs,
            origins,
            intervals,
            limits: Vec::new(),
        };
        let mut condition = condition.seeing(series.at_events);
        let Self { schedule, side, .. } = &condition;
        if !schedule.doses.is_empty() {
            let sides = doses::sides(model, series, group, schedule, *side);
            condition.sides = doses::filled(&schedule.times, &sides, *side);
            condition.only_doses = sides.iter().map(Option::is_none).collect();
        }
        Ok(condition)
    }

    /// The same, with rows on the side of an event that a study names.
    pub fn seeing(self, at_events: Option<AtEvents>) -> Self {
        let side = match at_events {
            Some(AtEvents::Before) => Side::Before,
            Some(AtEvents::After) | None => Side::After,
        };
        Self { side, ..self }
    }

    /// The same run, with rows at other times. They are no measurements, so they see the states after an event.
    pub fn at(&self, model: &Model, times: Vec<f64>) -> Self {
        Self {
            name: self.name.clone(),
            bindings: self.bindings.clone(),
            ..Self::new(model, self.schedule.at(times))
        }
    }

    /// The same run and rows, followed by a row at each of `more_times`, which ascend, that lies after the last.
    pub fn extended(&self, more_times: &[f64]) -> Self {
        let end = self.schedule.end();
        let later = more_times.iter().filter(|&&time| time > end);
        let times = self.schedule.times.iter().chain(later).copied().collect();
        let mut extended = Self {
            name: self.name.clone(),
            bindings: self.bindings.clone(),
            side: self.side,
            sides: self.sides.clone(),
            only_doses: self.only_doses.clone(),
            ..Self::with_intervals(self.schedule.at(times), self.intervals.clone())
        };
        let columns = extended.row_inputs.iter_mut().chain(&mut extended.origins);
        for (column, own) in columns.zip(self.row_inputs.iter().chain(&self.origins)) {
            column[..own.len()].copy_from_slice(own);
        }
        extended
    }

    pub fn rows(&self) -> usize {
        self.schedule.times.len()
    }

    /// Which side of the events at its time a row sees.
    pub fn side_of(&self, row: usize) -> Side {
        self.sides.get(row).copied().unwrap_or(self.side)
    }

    /// Whether a row gives a dose and measures nothing.
    pub fn is_only_a_dose(&self, row: usize) -> bool {
        self.only_doses.get(row) == Some(&true)
    }

    /// Keeps only the first rows.
    pub fn truncate(&mut self, rows: usize) {
        self.sides.truncate(rows);
        self.only_doses.truncate(rows);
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
        self.bindings.get(unknown).copied().unwrap_or(unknown)
    }

    /// Writes the run's values of the unknowns, given each lane's point.
    pub fn bind<const N: usize>(&self, points: [&[f64]; N], values: &mut [[f64; N]]) {
        let count = match self.bindings.len() {
            0 => points[0].len(),
            count => count,
        };
        for (unknown, lanes) in values[..count].iter_mut().enumerate() {
            let bound = self.binding(unknown);
            *lanes = points.map(|point| point[bound]);
        }
    }

    /// Adds derivatives by the run's unknowns to a gradient by all the unknowns.
    pub fn scatter(&self, slopes: &[f64], gradient: &mut [f64]) {
        for (unknown, slope) in slopes.iter().enumerate() {
            gradient[self.binding(unknown)] += slope;
        }
    }

    /// Writes the model's clock variables as a row's `observe` lines see them.
    pub fn write_clock<const N: usize>(&self, row: usize, live: &mut [[f64; N]]) {
        live[0] = [self.schedule.times[row]; N];
        for (slot, values) in live[1..].iter_mut().zip(&self.row_inputs) {
            *slot = [values[row]; N];
        }
    }

    /// A row's cells, and then the two limits of each.
    pub fn with_limits(&self, row: usize, cells: &[f64]) -> Vec<f64> {
        let count = 2 * cells.len();
        let limits = self.limits.get(row * count..(row + 1) * count);
        let mut all = [cells, limits.unwrap_or_default()].concat();
        all.resize(cells.len() + count, f64::NAN);
        all
    }

    /// Whether every change in an observation has an origin for this row.
    pub fn can_observe(&self, model: &Model, observation: usize, row: usize) -> bool {
        let mut lags = model.lags.iter().zip(&self.origins);
        lags.all(|(lag, origins)| lag.observation != observation || !origins[row].is_nan())
    }

    /// Whether the schedule alone tells what the rows see: the states after any event, each input as it stands at their
    /// time, and changes since the row before.
    pub fn follows_from_schedule(&self, model: &Model) -> bool {
        let schedule = &self.schedule;
        let inputs = match model.dynamics() {
            Dynamics::Static => inputs_at(schedule, &inputs::row_numbers(self.rows())),
            _ => inputs_at(schedule, &schedule.times),
        };
        let is_since_row_before = |origins: &Vec<f64>| {
            let rows_before = Interval::Gap.origins(schedule, &ColumnTimes::full(&schedule.times));
            let mut pairs = origins.iter().zip(rows_before);
            pairs.all(|(&own, plain)| own == plain || (own.is_nan() && plain.is_nan()))
        };
        self.side == Side::After
            && self.row_inputs == inputs
            && self.origins.iter().all(is_since_row_before)
    }
}

fn inputs_at(schedule: &Schedule, times: &[f64]) -> Vec<Vec<f64>> {
    let values = |signal: &Signal| times.iter().map(|&time| signal.at(time)).collect();
    schedule.inputs.iter().map(values).collect()
}
