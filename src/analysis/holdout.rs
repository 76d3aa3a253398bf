//! Where the rows that are fitted end.

use crate::error::{Error, Result};

/// What a share is raised by, so that rounding cannot drop the row that it names.
const ROUNDING: f64 = 1e-9;

/// A section's `train` and `train_until`.
#[derive(Clone, Copy)]
pub struct Holdout {
    /// The leading share of each replicate's span.
    pub share: f64,
    pub until: Option<f64>,
}

impl Holdout {
    pub fn check(self, section: &str) -> Result<()> {
        if !(self.share > 0.0 && self.share <= 1.0) {
            return Err(
                Error::new(format!("`{section}.train` must be above 0 and at most 1."))
                    .hint("It is a share of the data's span. For a time, write `train_until`."),
            );
        }
        if self.until.is_some_and(|until| !until.is_finite()) {
            return Err(Error::new(format!(
                "`{section}.train_until` must be a finite time."
            )));
        }
        Ok(())
    }

    pub fn is_asked(self) -> bool {
        self.share < 1.0 || self.until.is_some()
    }

    /// The latest time that is fitted, in a replicate whose rows are from `first` to `last`.
    pub fn cut(self, first: f64, last: f64) -> f64 {
        let by_share = first + (self.share + ROUNDING) * (last - first);
        self.until.unwrap_or(by_share) + 2.0 * f64::EPSILON * last.abs()
    }
}
