//! The error of Stirling's formula, lgamma(z) - (z - 1/2) log z + z - log(2 pi)/2, and its slope.
//!
//! A difference of two log gammas loses its digits when both are large. Written with this error, the large parts cancel
//! by algebra instead (Loader, 2000, "Fast and accurate computation of binomial probabilities").

use super::elementary::polynomial;
use std::f64::consts::PI;

/// From here up, the first term that each series leaves out is below 2e-16.
pub const SERIES_FROM: f64 = 8.0;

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
pub fn error_by_series(z: f64) -> f64 {
    let inverse = 1.0 / z;
    inverse * polynomial(inverse * inverse, &ERROR_SERIES)
}

/// For `z` of at least [`SERIES_FROM`].
#[inline(always)]
pub fn slope_by_series(z: f64) -> f64 {
    let inverse_square = 1.0 / (z * z);
    -inverse_square * polynomial(inverse_square, &SLOPE_SERIES)
}

/// For any positive `z`.
pub fn error(z: f64) -> f64 {
    if z >= SERIES_FROM {
        return error_by_series(z);
    }
    let shifted = z + SERIES_FROM;
    let inverse = 1.0 / shifted;
    let factors: f64 = SHIFTS.iter().map(|shift| (z + shift) * inverse).product();
    let leading = (z + 0.5) * libm::log(shifted / z) - libm::log(factors) - SERIES_FROM;
    leading + error_by_series(shifted)
}

/// For any positive `z`.
pub fn slope(z: f64) -> f64 {
    if z >= SERIES_FROM {
        return slope_by_series(z);
    }
    let shifted = z + SERIES_FROM;
    let reciprocals: f64 = SHIFTS.iter().map(|shift| 1.0 / (z + shift)).sum();
    let leading = libm::log(shifted / z) - 0.5 / shifted - 0.5 / z - reciprocals;
    leading + slope_by_series(shifted)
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
