//! When a run starts, and every time at which it must stop: rows, events, changes of input and switches.

use super::occurrences::{self, Dose, Occurrence, Pending};
use crate::math::sort_by;
use crate::model::Model;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub start: f64,
    /// The rows' times, ascending from `start` on. They may repeat.
    pub times: Vec<f64>,
    /// One for each of the model's inputs.
    pub inputs: Vec<Signal>,
    /// The rows that set off an `at each`, whether or not they are among `times`.
    pub doses: Vec<Dose>,
    /// In order of time, then of the file, and then of the text.
    events: Vec<Occurrence>,
    /// The events whose times depend on the run.
    pub pending: Vec<Pending>,
}

/// Which side of the events at its time a look at the states sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Before,
    /// After so many of the schedule's, which are some but not all.
    Amid(usize),
    #[default]
    After,
}

impl Side {
    /// How many events have happened, if there are that many.
    pub fn passed(self) -> usize {
        match self {
            Self::Before => 0,
            Self::Amid(count) => count,
            Self::After => usize::MAX,
        }
    }
}

/// A time at which the model's own formulas do something sudden.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch {
    pub time: f64,
    /// The interval at which it recurs, before `time` and after, or zero.
    pub every: f64,
}

/// An input's values at ascending times. It is level before the first and after the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub times: Vec<f64>,
    pub values: Vec<f64>,
    pub interpolated: bool,
}

/// The time and the inputs over a stretch in which every input is a straight line.
#[derive(Clone, Default)]
pub struct Clock {
    begin: f64,
    /// Each input's value at `begin`, and its slope.
    lines: Vec<(f64, f64)>,
}

/// A switch's time is computed, so it may be this many roundings away from the switch that it marks.
const SWITCH_ROUNDINGS: f64 = 16.0;
/// Near zero, roundings are those of this share of the span.
const LEAST_TIME: f64 = 1e-6;
/// Times this share of the span apart are one, as `0.1*6` and 0.6 are, or a third and a file's 0.3333333333.
const SAME_TIME: f64 = 1e-9;
/// They must also agree to this share of their own size, which keeps early times apart in a very long run.
const SAME_TIME_AT_MOST: f64 = 1e-7;

impl Schedule {
    pub fn new(model: &Model, start: f64, times: Vec<f64>, inputs: Vec<Signal>) -> Self {
        Self::with_doses(model, start, times, inputs, Vec::new())
    }

    pub fn with_doses(
        model: &Model,
        start: f64,
        times: Vec<f64>,
        inputs: Vec<Signal>,
        doses: Vec<Dose>,
    ) -> Self {
        let at_start: Vec<_> = inputs.iter().map(|input| input.at(start)).collect();
        let (events, pending) = occurrences::list(model, start, &at_start, &doses);
        Self {
            start,
            times: Vec::new(),
            inputs,
            doses,
            events,
            pending,
        }
        .at(times)
    }

    /// The same start, inputs and events, with rows at other times.
    pub fn at(&self, times: Vec<f64>) -> Self {
        let mut schedule = Self {
            start: self.start,
            times,
            inputs: self.inputs.clone(),
            doses: self.doses.clone(),
            events: Vec::new(),
            pending: self.pending.clone(),
        };
        let snapped = self.events.iter().map(|occurrence| Occurrence {
            time: schedule.snapped(occurrence.time),
            ..*occurrence
        });
        let mut events: Vec<_> = snapped.collect();
        let turn = |it: &Occurrence| (it.line, it.event);
        sort_by(&mut events, |a, b| {
            a.time.total_cmp(&b.time).then(turn(a).cmp(&turn(b)))
        });
        schedule.events = events;
        schedule
    }

    /// What runs must have in common to share their steps: all but the rows, the file's lines and these inputs.
    pub fn pattern(&self, own_inputs: &[usize]) -> Self {
        let mut pattern = self.at(Vec::new());
        for &input in own_inputs {
            pattern.inputs[input] = Signal::default();
            pattern
                .doses
                .iter_mut()
                .for_each(|it| it.inputs[input] = 0.0);
        }
        pattern.doses.iter_mut().for_each(|it| it.line = 0);
        pattern.events.iter_mut().for_each(|it| it.line = None);
        pattern
    }

    /// The time of the row or the start that differs from `time` only by rounding, or else `time` itself.
    pub fn snapped(&self, time: f64) -> f64 {
        let reach = self.margin(time).max(SAME_TIME * self.span());
        let next = self.times.partition_point(|&row| row < time);
        let neighbours = &self.times[next.saturating_sub(1)..(next + 1).min(self.times.len())];
        let distance = |other: &f64| (other - time).abs();
        let candidates = neighbours.iter().copied().chain([self.start]);
        candidates
            .filter(|other| distance(other) <= reach.min(SAME_TIME_AT_MOST * time.abs()))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
            .unwrap_or(time)
    }

    pub fn end(&self) -> f64 {
        self.times.last().copied().unwrap_or(self.start)
    }

    pub fn span(&self) -> f64 {
        self.end() - self.start
    }

    /// Every event whose time is known, in order. Some may come before the start.
    pub fn occurrences(&self) -> &[Occurrence] {
        &self.events
    }

    pub fn occurrences_at(&self, time: f64) -> &[Occurrence] {
        let later = &self.events[self.events.partition_point(|it| it.time < time)..];
        &later[..later.iter().take_while(|it| it.time == time).count()]
    }

    /// Writes the time, the inputs and then their slopes, as far as there is room. A dose has its own inputs.
    pub fn write_clock<const N: usize>(
        &self,
        time: f64,
        dose: Option<usize>,
        live: &mut [[f64; N]],
    ) {
        live[0] = [time; N];
        for (input, signal) in self.inputs.iter().enumerate() {
            let (value, slope, _) = match dose {
                Some(dose) => (self.doses[dose].inputs[input], 0.0, time),
                None => signal.line(time),
            };
            live[1 + input] = [value; N];
            if let Some(slot) = live.get_mut(1 + self.inputs.len() + input) {
                *slot = [slope; N];
            }
        }
    }

    /// The time of the first event after `time`, or infinity.
    pub fn next_event(&self, time: f64) -> f64 {
        let first = self
            .events
            .partition_point(|occurrence| occurrence.time <= time);
        let event = self.events.get(first);
        event.map_or(f64::INFINITY, |occurrence| occurrence.time)
    }

    /// The first time after `time` that no step may cross, or infinity.
    pub fn next_stop(&self, time: f64, switches: &[Switch]) -> f64 {
        let event = [self.next_event(time)];
        let inputs = self.inputs.iter().map(|signal| signal.line(time).2);
        let switches = switches
            .iter()
            .map(|switch| switch.next(time + self.margin(time)));
        let stops = inputs.chain(event).chain(switches);
        stops
            .filter(|&stop| stop > time)
            .fold(f64::INFINITY, f64::min)
    }

    /// How far from a stop a switch that it marks has surely happened, or surely not yet.
    pub fn margin(&self, time: f64) -> f64 {
        let size = time.abs().max(LEAST_TIME * self.span()).min(f64::MAX);
        SWITCH_ROUNDINGS * f64::EPSILON * size
    }
}

impl Switch {
    /// Its first recurrence after `time`, or its only time.
    fn next(self, time: f64) -> f64 {
        if self.every == 0.0 {
            return self.time;
        }
        self.time + (((time - self.time) / self.every).floor() + 1.0) * self.every
    }
}

impl Signal {
    /// Leaves out missing values, and those that change nothing, since each one left costs the solver a restart.
    pub fn new(times: &[f64], values: &[f64], interpolated: bool) -> Self {
        let known: Vec<_> = times
            .iter()
            .zip(values)
            .filter(|(_, value)| !value.is_nan())
            .collect();
        let differs = |at: usize, other: Option<usize>| {
            other
                .and_then(|other| known.get(other))
                .is_none_or(|other| other.1 != known[at].1)
        };
        let matters = |&at: &usize| {
            differs(at, at.checked_sub(1)) || (interpolated && differs(at, Some(at + 1)))
        };
        let (times, values) = (0..known.len())
            .filter(matters)
            .map(|at| (*known[at].0, *known[at].1))
            .unzip();
        Self {
            times,
            values,
            interpolated,
        }
    }

    pub fn at(&self, time: f64) -> f64 {
        self.line(time).0
    }

    /// The value just after `time`, the slope, and the time until which that slope holds.
    fn line(&self, time: f64) -> (f64, f64, f64) {
        let next = self.times.partition_point(|&knot| knot <= time);
        let last = next.saturating_sub(1);
        let until = self.times.get(next).copied().unwrap_or(f64::INFINITY);
        if !self.interpolated || next == 0 || next == self.times.len() {
            return (self.values[last], 0.0, until);
        }
        let slope = (self.values[next] - self.values[last]) / (until - self.times[last]);
        (
            self.values[last] + slope * (time - self.times[last]),
            slope,
            until,
        )
    }
}

impl Clock {
    /// Sets the clock for the stretch that begins at `time`.
    pub fn enter(&mut self, time: f64, schedule: &Schedule) {
        self.begin = time;
        self.lines.clear();
        for signal in &schedule.inputs {
            let (value, slope, _) = signal.line(time);
            self.lines.push((value, slope));
        }
    }

    /// The rate of change of each input.
    pub fn slopes(&self) -> impl Iterator<Item = f64> {
        self.lines.iter().map(|&(_, slope)| slope)
    }

    /// Writes the model's clock variables.
    #[inline]
    pub fn write<const N: usize>(&self, time: f64, live: &mut [[f64; N]]) {
        live[0] = [time; N];
        for (slot, (value, slope)) in live[1..].iter_mut().zip(&self.lines) {
            *slot = [value + slope * (time - self.begin); N];
        }
    }
}
