//! Whether a column that is not named like a time could be the time all the same.
//!
//! A header alone does not settle it: `time` may be the hour at which a sample was taken, beside the `age` that the
//! model runs on. Yet `age` is more often a subject's, which must raise no question. The values tell these apart.

use super::names;
use super::question::{ask, listed, set};
use super::reading::Reading;
use super::times::Times;
use crate::error::Result;

/// Of the steps from row to row, the share that may go against the rest. In shuffled rows it is about a half.
const MOST_REVERSALS: f64 = 0.25;
/// A new run begins within this share of the range from its bottom.
const RESTART_WITHIN: f64 = 0.25;
/// A measurement ascends by chance over this many rows once in 720 files.
const FEWEST_ASCENDING: usize = 6;
/// Steps that differ by less than this share are the same step, written with fewer digits.
const SAME_STEP: f64 = 1e-3;

impl Reading<'_> {
    /// Asks, if the study left the time to be guessed and a spare column has as good a claim.
    pub fn check_rival_times(&self, times: &Times, taken: &[usize]) -> Result<()> {
        let ([block], None) = (&times.blocks[..], &self.mapping.time) else {
            return Ok(());
        };
        let (&[chosen], None) = (&block.columns[..], self.nonmem) else {
            return Ok(());
        };
        let is_ordered = is_in_order(&block.values);
        let is_rival = |&column: &usize| {
            let header = &self.frame.headers[column];
            match (names::is_elapsed(header), is_ordered) {
                (true, true) => is_other_clock(&self.rough_numbers(column), &block.values),
                (true, false) => steps(&self.rough_numbers(column)).any(|step| step != 0.0),
                (false, true) => false,
                (false, false) => !names::is_index(header) && ascends(&self.rough_numbers(column)),
            }
        };
        let mut columns = self.spare_columns(taken);
        columns.retain(|column| *column != chosen && is_rival(column));
        if columns.is_empty() {
            return Ok(());
        }
        columns.push(chosen);
        columns.sort_unstable();
        let titles = self.frame.titles(&columns);
        Err(ask(
            format!("{} could each be the time. Which is it?", listed(&titles)),
            titles.iter().map(|title| set(title, &["time"], title)),
        ))
    }
}

/// The differences between neighbours that both have a value.
fn steps(values: &[f64]) -> impl Iterator<Item = f64> {
    let all = values.array_windows().map(|[before, after]| after - before);
    all.filter(|step| !step.is_nan())
}

/// Whether the values run as times are written down: forwards or backwards, in one run or in several.
fn is_in_order(values: &[f64]) -> bool {
    let forwards = steps(values).filter(|&step| step > 0.0).count();
    let backwards = steps(values).filter(|&step| step < 0.0).count();
    if forwards.min(backwards) as f64 <= MOST_REVERSALS * (forwards + backwards) as f64 {
        return true;
    }
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let most = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let latest_restart = least + RESTART_WITHIN * (most - least);
    !values
        .array_windows()
        .any(|[before, after]| after < before && *after > latest_restart)
}

/// Whether the values ascend throughout, and do not merely count the rows.
fn ascends(values: &[f64]) -> bool {
    values.len() >= FEWEST_ASCENDING
        && values.is_sorted_by(|before, after| before < after)
        && steps(values).any(|step| step != 1.0)
}

/// Whether the values advance when the times do, but by other amounts. A mere shift would change no rate.
fn is_other_clock(values: &[f64], times: &[f64]) -> bool {
    let mut either_moves = 0;
    let mut both_advance = 0;
    let mut differs = false;
    for (value, time) in values.array_windows().zip(times.array_windows()) {
        let [own, other] = [value, time].map(|[before, after]| after - before);
        either_moves += usize::from(own.abs() > 0.0 || other.abs() > 0.0);
        if own * other > 0.0 {
            both_advance += 1;
            // Between replicates both go back, and the shift may change.
            differs |= other > 0.0 && (own - other).abs() > SAME_STEP * other;
        }
    }
    differs && 2 * both_advance > either_moves && is_in_order(values)
}
