//! Evenly spaced times from a study's `until` and `every`, and times in sentences.

use crate::error::{Error, Result};
use crate::math::{evenly_spaced, significant};
use crate::table::Calendar;

const MAX_ROWS: f64 = 1e6;
/// Enough to tell one time from the next in decimal years or Unix seconds.
const TIME_FIGURES: usize = 12;
/// Beside its date, a time need not be as exact.
const DATED_FIGURES: usize = 6;

/// "t = 22", or with dated data "t = 22 (2020-03-23)".
pub fn time_in_words(time: f64, calendar: Option<Calendar>) -> String {
    format!("t = {}", time_text(time, calendar))
}

/// The same without "t = ", as in a list.
pub fn time_text(time: f64, calendar: Option<Calendar>) -> String {
    let date = calendar.map(|calendar| calendar.text(time));
    match date.filter(|date| !date.is_empty()) {
        Some(date) => format!("{} ({date})", significant(time, DATED_FIGURES)),
        None => significant(time, TIME_FIGURES),
    }
}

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
