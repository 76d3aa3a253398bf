//! The error of Stirling's formula, lgamma(z) - (z - 1/2) log z + z - log(2 pi)/2, and its slope.
//!
//! A difference of two log gammas loses its digits when both are large. Written with this error, the large parts cancel
//! by algebra instead (Loader, 2000, "Fast and accurate computation of binomial probabilities").

use super::elementary::{log_each, polynomial};
use std::f64::consts::PI;

/// From here up, the first term that each series leaves out is below 2e-16.
const SERIES_FROM: f64 = 8.0;
/// A smaller argument counts as this, so that its reciprocal cannot overflow.
const SMALLEST: f64 = 1e-306;
/// The most values that one call takes, which is how much room it keeps on the stack.
pub const MOST_VALUES: usize = 16;

/// In 1/z². With Bernoulli's numbers B, the terms are B(2k)/(2k (2k - 1)) and B(2k)/(2k).
const ERROR_SERIES: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 360.0,
    1.0 / 1260.0,
    -1.0 / 1680.0,
    1.0 / 1188.0,
    -691.0 / 360_360.0,
    1.0 / 156.0,
    -3617.0 / 122_400.0,
];
const SLOPE_SERIES: [f64; 8] = [
    1.0 / 12.0,
    -1.0 / 120.0,
    1.0 / 252.0,
    -1.0 / 240.0,
    1.0 / 132.0,
    -691.0 / 32_760.0,
    1.0 / 12.0,
    -3617.0 / 8160.0,
];

/// The steps by which the recurrence of the gamma function climbs from z to z + [`SERIES_FROM`], but for the first.
const SHIFTS: [f64; 7] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];

/// For `z` of at least [`SERIES_FROM`].
#[inline(always)]
fn error_by_series(z: f64) -> f64 {
    let inverse = 1.0 / z;
    inverse * polynomial(inverse * inverse, &ERROR_SERIES)
}

/// For `z` of at least [`SERIES_FROM`].
#[inline(always)]
fn slope_by_series(z: f64) -> f64 {
    let inverse_square = 1.0 / (z * z);
    -inverse_square * polynomial(inverse_square, &SLOPE_SERIES)
}

/// Writes a function of each value. Inlined, the loop is vectorised.
#[inline(always)]
fn map(z: &[f64], out: &mut [f64], function: impl Fn(f64) -> f64) {
    for (out, &z) in out.iter_mut().zip(z) {
        *out = function(z);
    }
}

/// The log of a function of each value, with `MANY` as in [`log_each`]. Values are clamped to where it is needed.
#[inline(always)]
fn logs_of<const MANY: bool>(z: &[f64], function: impl Fn(f64) -> f64) -> [f64; MOST_VALUES] {
    let mut arguments = [0.0; MOST_VALUES];
    let mut logs = [0.0; MOST_VALUES];
    map(z, &mut arguments, |z| {
        function(z.clamp(SMALLEST, SERIES_FROM))
    });
    log_each::<MANY>(&arguments[..z.len()], &mut logs[..z.len()]);
    logs
}

/// The error at positive values. Each has the same bits whatever the others are.
#[inline(always)]
pub fn error_each<const MANY: bool>(z: &[f64], out: &mut [f64]) {
    if !z.iter().any(|&z| z < SERIES_FROM) {
        return map(z, out, error_by_series);
    }
    let log_ratios = logs_of::<MANY>(z, |z| (z + SERIES_FROM) / z);
    let log_factors = logs_of::<MANY>(z, |z| {
        let inverse = 1.0 / (z + SERIES_FROM);
        SHIFTS.iter().map(|shift| (z + shift) * inverse).product()
    });
    let logs = log_ratios.iter().zip(&log_factors);
    for ((out, &z), (log_ratio, log_factors)) in out.iter_mut().zip(z).zip(logs) {
        let leading = (z + 0.5) * log_ratio - log_factors - SERIES_FROM;
        let is_small = z < SERIES_FROM;
        let series = error_by_series(if is_small { z + SERIES_FROM } else { z });
        *out = if is_small { leading + series } else { series };
    }
}

/// Likewise its slope.
#[inline(always)]
pub fn slope_each<const MANY: bool>(z: &[f64], out: &mut [f64]) {
    if !z.iter().any(|&z| z < SERIES_FROM) {
        return map(z, out, slope_by_series);
    }
    let log_ratios = logs_of::<MANY>(z, |z| (z + SERIES_FROM) / z);
    for ((out, &z), log_ratio) in out.iter_mut().zip(z).zip(&log_ratios) {
        let shifted = z + SERIES_FROM;
        // The sum of the reciprocals over one denominator, which takes one division.
        let mut above = z + shifted;
        let mut below = 2.0 * z * shifted;
        for shift in SHIFTS {
            above = above * (z + shift) + below;
            below *= z + shift;
        }
        let is_small = z < SERIES_FROM;
        let series = slope_by_series(if is_small { shifted } else { z });
        let leading = log_ratio - above / below;
        *out = if is_small { leading + series } else { series };
    }
}

pub fn error(z: f64) -> f64 {
    let mut out = [0.0];
    error_each::<false>(&[z], &mut out);
    out[0]
}

pub fn slope(z: f64) -> f64 {
    let mut out = [0.0];
    slope_each::<false>(&[z], &mut out);
    out[0]
}

/// The slope of lgamma. NaN at its poles.
pub fn digamma(z: f64) -> f64 {
    if z > 0.0 {
        libm::log(z) - 0.5 / z + slope(z)
    } else if z.fract() < 0.0 {
        digamma(1.0 - z) - PI / libm::tan(PI * z.fract())
    } else {
        f64::NAN
    }
}
