//! One condition, laid out as the points that a fit passes through: its rows, the forecast's, and its schedule's stops.

use super::settings::Settings;
use crate::error::{Error, Result};
use crate::math::{evenly_spaced, quantile, rounded, significant, sorted};
use crate::model::{Binary, Model, Op};
use crate::problem::{Condition, Outputs};
use crate::solve::{Occurrence, Schedule, Side, Switch, known_switches};
use serde::{Deserialize, Serialize};
use std::ops::Range;

const MOST_FORECAST_ROWS: f64 = 100_000.0;
/// The most times at which a run may have to stop for something sudden.
const MOST_STOPS: usize = 200_000;
/// Where all the data are trained on, the forecast goes on for this share of their span.
const DEFAULT_HORIZON: f64 = 0.5;
/// Times this near, as a share of the spacing, differ only by rounding.
const ROUNDING: f64 = 1e-6;
/// The data's spacing is rounded to this many figures, so that the forecast's times are as plain as theirs.
const SPACING_FIGURES: usize = 9;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mesh {
    /// With the forecast's rows after the data's.
    pub condition: Condition,
    /// Where its data lie among the rows of the series.
    pub rows: Range<usize>,
    pub points: Vec<MeshPoint>,
    /// How many of the points are trained on.
    pub trained: usize,
    /// How many earlier sets of states must be held at once, for the changes that rows observe.
    pub slots: usize,
    /// For each row of data and each lag, the slot that holds its origin, if that is an earlier point.
    origins: Vec<Vec<Option<usize>>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeshPoint {
    pub time: f64,
    /// The rows of the series that see it.
    pub rows: Range<usize>,
    /// Whether it is a row of the forecast.
    pub shown: bool,
    /// The model's events that happen on arriving.
    pub events: Vec<Occurrence>,
    /// The slot in which the states are kept on leaving, if a later row's change is measured from here.
    pub slot: Option<usize>,
}

impl Mesh {
    /// `rows` are the condition's among the series'. `step_of_map` is the step of a model that moves only in whole steps.
    pub fn new(
        model: &Model,
        condition: &Condition,
        rows: Range<usize>,
        settings: &Settings,
        step_of_map: Option<f64>,
    ) -> Result<Self> {
        let (ahead, until) = forecast_times(&condition.schedule, settings, step_of_map)?;
        let extended = condition.extended(&ahead);
        let schedule = &extended.schedule;
        let outputs = Outputs::new(condition);
        let switches = match step_of_map {
            Some(_) => switches_of_map(model)?,
            None => known_switches(model),
        };
        let mut times = stops(schedule, &switches)?;
        times.extend(outputs.times.iter().map(|output| output.time));
        times.extend(&ahead);
        let mut times = sorted(times);
        times.dedup();
        if let Some(step) = step_of_map {
            check_whole_steps(&times, step)?;
        }

        let memory = Memory::new(&outputs);
        let mut points = Vec::new();
        for time in times {
            let is_row = schedule.times.binary_search_by(|row| row.total_cmp(&time));
            let mut point = MeshPoint {
                time,
                shown: time <= until && (is_row.is_ok() || time == schedule.start),
                ..MeshPoint::default()
            };
            let events = schedule.occurrences_at(time);
            let mut passed = 0;
            let mut add = |point: MeshPoint, side: Side| {
                let first = std::mem::replace(&mut passed, side.passed().min(events.len()));
                points.push(MeshPoint {
                    time,
                    events: events[first..passed].to_vec(),
                    ..point
                });
                passed == events.len()
            };
            let first = outputs.times.partition_point(|output| output.time < time);
            let own = outputs.times[first..]
                .iter()
                .take_while(|it| it.time == time);
            let mut has_passed_all = None;
            for (output, own) in (first..).zip(own) {
                point.rows = rows.start + own.rows.start..rows.start + own.rows.end;
                point.slot = memory.slots[output];
                has_passed_all = Some(add(std::mem::take(&mut point), own.side));
            }
            if !has_passed_all.unwrap_or_else(|| add(point, condition.side)) {
                // The events that are left get a point of their own, which no row sees.
                add(MeshPoint::default(), Side::After);
            }
        }
        Ok(Self {
            trained: trained_points(&points, &condition.schedule, settings),
            condition: extended,
            rows,
            points,
            slots: memory.count,
            origins: memory.origins,
        })
    }

    pub fn training(&self) -> &[MeshPoint] {
        &self.points[..self.trained]
    }

    /// The rows of the series that are trained on.
    pub fn training_rows(&self) -> Range<usize> {
        self.rows.start..self.points[self.trained - 1].rows.end
    }

    /// How many intervals lead from the start through the times of the rows that are trained on.
    pub fn training_intervals(&self) -> usize {
        let with_rows = self
            .training()
            .iter()
            .filter(|point| !point.rows.is_empty());
        with_rows.filter(|point| point.time > self.start()).count()
    }

    pub fn start(&self) -> f64 {
        self.condition.schedule.start
    }

    /// The time of the last row that is trained on.
    pub fn cut(&self) -> f64 {
        self.points[self.trained - 1].time
    }

    pub fn end(&self) -> f64 {
        self.points[self.points.len() - 1].time
    }

    /// The time of a row of the series.
    pub fn time_of(&self, row: usize) -> f64 {
        self.condition.schedule.times[row - self.rows.start]
    }

    /// Writes the model's clock variables as a row of the series sees them.
    pub fn write_clock(&self, row: usize, live: &mut [[f64; 1]]) {
        self.condition.write_clock(row - self.rows.start, live);
    }

    /// The slot that holds the states from which a row's change is measured. With none, it is measured from the row.
    pub fn origin(&self, row: usize, lag: usize) -> Option<usize> {
        self.origins[row - self.rows.start][lag]
    }

    /// Writes the condition's own values of the unknowns.
    pub fn bind(&self, unknowns: &[f64], own: &mut [f64]) {
        self.condition.bind([unknowns], own.as_chunks_mut().0);
    }
}

/// The forecast's times after the data's last, at the data's usual spacing, and the latest time that is shown.
fn forecast_times(
    schedule: &Schedule,
    settings: &Settings,
    step_of_map: Option<f64>,
) -> Result<(Vec<f64>, f64)> {
    let last = schedule.end();
    let gaps = schedule.times.windows(2).map(|pair| pair[1] - pair[0]);
    let gaps = sorted(gaps.filter(|&gap| gap > 0.0));
    let mut spacing = if gaps.is_empty() {
        schedule.span().max(1.0)
    } else {
        rounded(quantile(&gaps, 0.5), SPACING_FIGURES)
    };
    if let Some(step) = step_of_map {
        spacing = step * (spacing / step).round().max(1.0);
    }
    let holds_out = settings.train < 1.0 || settings.train_until.is_some_and(|cut| cut < last);
    let horizon = if holds_out {
        0.0
    } else {
        (DEFAULT_HORIZON * schedule.span()).min((MOST_FORECAST_ROWS - 1.0) * spacing)
    };
    let until = settings.until.unwrap_or(last + horizon);
    if until <= schedule.start {
        let start = significant(schedule.start, 10);
        return Err(Error::new(format!(
            "`learn.until` must be after the start, at t = {start}."
        )));
    }
    if (until - last) / spacing > MOST_FORECAST_ROWS {
        let error = Error::new("The forecast would pass the limit of 100,000 rows.");
        return Err(error.hint("Set an earlier `learn.until`."));
    }
    let until = until + ROUNDING * spacing;
    let from_last = evenly_spaced(last, until.max(last), spacing);
    Ok((from_last[1..].to_vec(), until))
}

/// The start, and each later time up to the last row that no step may cross.
fn stops(schedule: &Schedule, switches: &[Switch]) -> Result<Vec<f64>> {
    let next = |&time: &f64| Some(schedule.next_stop(time, switches));
    let stops = std::iter::successors(Some(schedule.start), next);
    let stops = stops.take_while(|&time| time <= schedule.end());
    let stops: Vec<_> = stops.take(MOST_STOPS).collect();
    if stops.len() == MOST_STOPS {
        let error = Error::new("The model switches too often for Learn to follow.");
        return Err(error.hint("Check the frequency of any `sin` or `cos`, or shorten the run."));
    }
    Ok(stops)
}

/// A map steps over peaks and kinks, but not over a time at which a comparison makes a rate jump.
fn switches_of_map(model: &Model) -> Result<Vec<Switch>> {
    let mut graph = model.graph.clone();
    let mut comparisons = graph.needed(&model.rates());
    comparisons.retain(|&node| {
        matches!(
            graph.op(node),
            Op::Binary(Binary::Less | Binary::LessOrEqual, ..)
        )
    });
    let mut switches = Vec::new();
    for landmark in graph.landmarks(&comparisons) {
        if graph.value(landmark.every) != Some(0.0) {
            continue;
        }
        let Some(time) = graph.value(landmark.time) else {
            let error = Error::new(
                "With `method = \"euler\"` and a `step`, Learn cannot fit the time of a switch.",
            );
            return Err(error.hint("Give that time a value, or remove `method` under `[solver]`."));
        };
        switches.push(Switch { time, every: 0.0 });
    }
    Ok(switches)
}

fn check_whole_steps(times: &[f64], step: f64) -> Result<()> {
    let is_between_steps = |time: &&f64| {
        let steps = (*time - times[0]) / step;
        (steps - steps.round()).abs() > ROUNDING
    };
    let Some(&time) = times.iter().find(is_between_steps) else {
        return Ok(());
    };
    let error = Error::new(format!(
        "With `method = \"euler\"` and a `step`, Learn needs every row, event and switch to fall on a step, but t = {} does not.",
        significant(time, 10)
    ));
    Err(error.hint(
        "Under `[solver]`, choose a `step` that divides the data's spacing, or remove `method`.",
    ))
}

/// How many points lead up to the last row that is trained on.
fn trained_points(points: &[MeshPoint], schedule: &Schedule, settings: &Settings) -> usize {
    let cut = settings.holdout().cut(schedule.times[0], schedule.end());
    let is_trained = |point: &MeshPoint| point.time <= cut && !point.rows.is_empty();
    points.iter().rposition(is_trained).map_or(1, |at| at + 1)
}

/// Where the states at the origins of changes are kept. A slot is used again once no later row looks back to it.
struct Memory {
    count: usize,
    /// One for each output time.
    slots: Vec<Option<usize>>,
    origins: Vec<Vec<Option<usize>>>,
}

impl Memory {
    fn new(outputs: &Outputs) -> Self {
        let mut last_needed = vec![0; outputs.times.len()];
        for (now, output) in outputs.times.iter().enumerate() {
            for &origin in output.rows.clone().flat_map(|row| outputs.origins(row)) {
                last_needed[origin] = now;
            }
        }
        let mut held_until: Vec<usize> = Vec::new();
        let mut slots = vec![None; outputs.times.len()];
        let mut origins = Vec::new();
        for (now, output) in outputs.times.iter().enumerate() {
            for row in output.rows.clone() {
                let own = outputs.origins(row).iter().map(|&origin| slots[origin]);
                origins.push(own.collect());
            }
            if last_needed[now] > now {
                let free = held_until.iter().position(|&until| until <= now);
                let slot = free.unwrap_or(held_until.len());
                held_until.resize(held_until.len().max(slot + 1), 0);
                held_until[slot] = last_needed[now];
                slots[now] = Some(slot);
            }
        }
        Self {
            count: held_until.len(),
            slots,
            origins,
        }
    }
}
