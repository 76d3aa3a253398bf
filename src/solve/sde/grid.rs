//! The evenly spaced times at which steps end.

use crate::solve::Schedule;

/// A time within this share of a step from the grid is on it, so that rounding never splits a step.
const STEP_ROUNDING: f64 = 1e-9;
/// Where times are so large that their rounding nears the step, the tolerance stops at this share of it.
const LOOSEST_ROUNDING: f64 = 0.125;

#[derive(Clone, Copy, Default)]
pub struct Grid {
    origin: f64,
    pub step: f64,
    /// Times that differ by less are the same.
    pub tolerance: f64,
}

impl Grid {
    pub fn new(origin: f64, step: f64) -> Self {
        Self {
            origin,
            step,
            tolerance: 0.0,
        }
    }

    /// Sets the tolerance for the times from now `until` a later one.
    pub fn allow_for_rounding(&mut self, until: f64, schedule: &Schedule) {
        let rounding = schedule.margin(until.abs().max(self.origin.abs()));
        let wanted = rounding.max(STEP_ROUNDING * self.step);
        self.tolerance = wanted.min(LOOSEST_ROUNDING * self.step);
    }

    /// A product and not a sum, so that rounding does not build up.
    #[inline]
    pub fn time(&self, index: u64) -> f64 {
        self.origin + index as i64 as f64 * self.step
    }

    /// The last index whose time is not after this one.
    pub fn index(&self, time: f64) -> u64 {
        ((time - self.origin + self.tolerance) / self.step) as u64
    }

    /// How far inside a step the clock is read, so that a switch at either end is seen from within.
    #[inline]
    pub fn inset(&self) -> f64 {
        2.0 * self.tolerance
    }
}
