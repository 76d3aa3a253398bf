//! What is kept of each run.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A row of the observed columns, with their noise, at each time of each condition.
    Observations,
    /// The same without the noise.
    Centres,
    /// A row of the states at each time of each condition.
    States,
    /// A row for each cycle.
    Cycles(Quota),
}

/// How many cycles a run collects, and how long it may take. Times here are measured from the run's start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    /// How many cycles are dropped at first.
    pub transient: usize,
    /// How many must then be kept.
    pub least: usize,
    /// A run goes on to finish the cycle that it is in at this time. Dropping that one would favour short cycles.
    pub duration: f64,
    /// A run that goes this long without completing a cycle has stopped cycling.
    pub patience: f64,
    /// When every run ends, finished or not.
    pub limit: f64,
}

impl Quota {
    /// The cycles that simulations drop while they forget their start.
    pub const TRANSIENT: usize = 2;

    /// The fewest typical periods without a cycle that show a run to have stopped cycling.
    pub(super) const PATIENCE: f64 = 10.0;

    /// Every cycle completed within `duration`.
    pub fn all_within(duration: f64) -> Self {
        Self {
            transient: 0,
            least: 1,
            duration,
            patience: f64::INFINITY,
            limit: duration,
        }
    }

    /// Exactly `cycles` from each run.
    pub fn exactly(self, cycles: usize) -> Self {
        Self {
            least: cycles,
            duration: 0.0,
            ..self
        }
    }

    pub(super) fn expected_span(&self) -> f64 {
        let by_count = if self.duration > 0.0 {
            0.0
        } else {
            (self.transient + self.least) as f64 * self.patience / Self::PATIENCE
        };
        self.duration.max(by_count).min(self.limit)
    }
}
