//! Evenly spaced times from a study's `until` and `every`.

use crate::error::{Error, Result};
use crate::math::{evenly_spaced, significant};

const MAX_ROWS: f64 = 1e6;

/// From `start` to `until`. `section` names the keys in errors.
pub fn spaced(section: &str, start: f64, until: f64, every: f64) -> Result<Vec<f64>> {
    let error = |message: String| Err(Error::new(message));
    if !(until > start && until.is_finite()) {
        error(format!(
            "`until` under `[{section}]` must be after the start, at t = {}.",
            significant(start, 10)
        ))
    } else if !(every > 0.0 && every <= until - start) {
        error(format!(
            "`every` under `[{section}]` must be above 0, and no longer than the run."
        ))
    } else if (until - start) / every > MAX_ROWS {
        let rows = significant((until - start) / every, 3);
        error(format!(
            "`until` and `every` under `[{section}]` ask for {rows} rows, past the limit of 1,000,000."
        ))
    } else {
        Ok(evenly_spaced(start, until, every))
    }
}
