//! What a run meets from outside: when it starts, when it is looked at, and the inputs that drive it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub start: f64,
    /// Ascending, from `start` on. They may repeat.
    pub times: Vec<f64>,
    /// One for each of the model's inputs.
    pub inputs: Vec<Signal>,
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

impl Course {
    pub fn end(&self) -> f64 {
        self.times.last().copied().unwrap_or(self.start)
    }

    /// The same start and inputs, looked at on other times.
    pub fn at(&self, times: Vec<f64>) -> Self {
        Self {
            start: self.start,
            times,
            inputs: self.inputs.clone(),
        }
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
    /// Sets the clock for the stretch that begins at `time`, and returns its end.
    pub fn enter(&mut self, time: f64, course: &Course) -> f64 {
        self.begin = time;
        self.lines.clear();
        course.inputs.iter().fold(f64::INFINITY, |end, signal| {
            let (value, slope, until) = signal.line(time);
            self.lines.push((value, slope));
            end.min(until)
        })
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
