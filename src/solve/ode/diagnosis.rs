//! Which state, and what cause, to name when the integrator gives up.

use super::integrator::Integrator;
use super::stages::Stages;
use crate::solve::{Cause, Failure};

/// A state has blown up above this size, or if at its peak it would grow this many e-folds in the span.
const HUGE: f64 = 1e100;
const EXPLOSIVE: f64 = 1e9;
/// Switches are to blame for too many steps if they were crossed once in this many.
const STEPS_IN_CHATTER: u32 = 100;
/// They must also have been crossed this many times.
const LEAST_CHATTER: u32 = 100;

impl<const N: usize> Integrator<N> {
    /// Blames the state that was changing fastest for its size when the solver gave up.
    pub(super) fn failure(&self, has_stalled: bool) -> Failure {
        let Stages {
            begin,
            rates,
            error,
            ..
        } = &self.stages;
        let peaks = &self.control.peaks;
        let speed = |place: usize| {
            let size = begin[place].abs() + self.control.tolerance * peaks[place];
            let speed = (rates[0][place] / (size + f64::MIN_POSITIVE)).abs();
            self.system.factor.growth_of(place).map_or(speed, f64::abs)
        };
        let places = || 0..N * self.system.states;
        let fastest = places()
            .max_by(|&a, &b| speed(a).total_cmp(&speed(b)))
            .unwrap_or(0);
        let size = begin[fastest].abs();
        let crossings = self
            .switching
            .as_ref()
            .map_or(0, |switching| switching.crossings);
        if crossings > self.steps / STEPS_IN_CHATTER && crossings > LEAST_CHATTER {
            self.failure_of(fastest, Cause::Chatters)
        } else if !has_stalled {
            self.failure_of(fastest, Cause::TooManySteps)
        } else if size > HUGE || (size >= peaks[fastest] && speed(fastest) * self.span > EXPLOSIVE)
        {
            self.failure_of(fastest, Cause::BlewUp)
        } else {
            let undefined = places().find(|&place| error[place].is_nan());
            self.failure_of(undefined.unwrap_or(fastest), Cause::Undefined)
        }
    }

    pub(super) fn failure_of(&self, place: usize, cause: Cause) -> Failure {
        Failure {
            time: self.time,
            state: place / N,
            cause,
        }
    }
}
