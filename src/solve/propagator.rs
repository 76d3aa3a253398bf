//! What every kind of dynamics provides: a way to carry runs from one time to the next.

use super::{Failure, Schedule, Side};
use crate::math::Seed;

/// A solver of `N` runs side by side, each in a lane.
pub trait Propagator<const N: usize> {
    /// Starts afresh, before any event at the start. `values` are the model's run variables.
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed);

    /// Moves on to `time`, which is no earlier than the last, and to this side of any event there.
    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule);

    /// Moves on to `time`, showing `visit` the states at intervals of at most `step`.
    fn stream(
        &mut self,
        time: f64,
        step: f64,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        let length = time - self.time();
        let count = steps_across(length, step);
        for left in (0..count).rev() {
            self.advance(
                time - length * left as f64 / count as f64,
                Side::After,
                schedule,
            );
            visit(Samples::one(self.time(), self.states()));
        }
    }

    /// The time last asked for.
    fn time(&self) -> f64;

    /// The states, and then any sensitivities. NaN in a lane that has failed.
    fn states(&self) -> &[[f64; N]];

    /// All that a lane needs to go on from the present time.
    fn save(&self, lane: usize) -> Vec<f64> {
        self.states().iter().map(|state| state[lane]).collect()
    }

    /// Has a lane go on from what was saved at the present time, from this lane or another, or from a correction of it.
    /// A lane that had failed is sound again.
    fn restore(&mut self, lane: usize, saved: &[f64], schedule: &Schedule);

    fn failure(&self, lane: usize) -> Option<Failure>;

    /// How many times the rates have been evaluated in this run.
    fn evaluations(&self) -> u64;
}

/// Rows of values at evenly spaced times, one after another.
#[derive(Clone, Copy)]
pub struct Samples<'a, const N: usize> {
    pub values: &'a [[f64; N]],
    pub rows: usize,
    pub last_time: f64,
    pub step: f64,
}

impl<'a, const N: usize> Samples<'a, N> {
    pub fn one(time: f64, values: &'a [[f64; N]]) -> Self {
        Self {
            values,
            rows: 1,
            last_time: time,
            step: 0.0,
        }
    }

    pub fn width(&self) -> usize {
        self.values.len() / self.rows
    }

    /// Each row with its time.
    pub fn iter(self) -> impl Iterator<Item = (f64, &'a [[f64; N]])> {
        let width = self.width();
        (0..self.rows).map(move |row| {
            let time = self.last_time - (self.rows - 1 - row) as f64 * self.step;
            (time, &self.values[row * width..][..width])
        })
    }
}

/// A length within this share of a whole number of steps is that number, so that rounding never adds a step.
const STEP_ROUNDING: f64 = 1e-9;

/// How many equal steps of at most `step` cover `length`.
pub fn steps_across(length: f64, step: f64) -> u64 {
    (length / step * (1.0 - STEP_ROUNDING)).ceil() as u64
}
