//! The distribution functions that have no closed form, for parameters of any size.

use super::stirling;
use statrs::function::gamma::checked_gamma_lr;
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

/// The normal's tail underflows a little beyond this, and from here its series is right to 1e-12.
const FAR_TAIL: f64 = -35.0;
/// The gamma's series takes about sqrt(shape) terms. Above this, a cube root is normal to within 1e-8.
pub(super) const LARGEST_GAMMA_SHAPE: f64 = 1e6;
/// Beyond this the terms of the gamma's continued fraction overflow.
const LARGEST_GAMMA_VALUE: f64 = 1e150;
/// When both of a beta's shapes are above this, its signed root deviance is normal to within 1e-5.
pub(super) const LARGEST_BETA_SHAPE: f64 = 1e9;
/// Shapes just below that need about ten thousand.
pub(super) const MOST_TERMS: u32 = 100_000;
/// Stands in for a first term of 0, by which Lentz's method would divide. Its reciprocal must be far from overflow.
pub(super) const LENTZ_FLOOR: f64 = 1e-150;

pub fn normal(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// The log of [`normal`], which does not underflow.
pub fn log_of_normal(z: f64) -> f64 {
    if z > 0.0 {
        libm::log1p(-normal(-z))
    } else if z > FAR_TAIL {
        libm::log(normal(z))
    } else {
        // The asymptotic series of Mills's ratio.
        let w = 1.0 / (z * z);
        let series = 1.0 - w * (1.0 - 3.0 * w * (1.0 - 5.0 * w * (1.0 - 7.0 * w)));
        libm::log(series / (-z * TAU.sqrt())) - 0.5 * z * z
    }
}

/// With a rate of 1.
pub fn gamma(shape: f64, x: f64) -> Option<f64> {
    match x {
        0.0 => Some(0.0),
        LARGEST_GAMMA_VALUE.. => Some(1.0),
        // Wilson and Hilferty's approximation.
        _ if shape > LARGEST_GAMMA_SHAPE => {
            let centred = libm::cbrt(x / shape) - 1.0 + 1.0 / (9.0 * shape);
            Some(normal(centred * 3.0 * shape.sqrt()))
        }
        _ => checked_gamma_lr(shape, x).ok(),
    }
}

pub fn student_t(df: f64, z: f64) -> Option<f64> {
    let ratio = z * z / df;
    let split = [1.0 / (1.0 + ratio), 1.0 / (1.0 + 1.0 / ratio)];
    let tail = 0.5 * beta([df / 2.0, 0.5], split)?;
    Some(if z < 0.0 { tail } else { 1.0 - tail })
}

/// For a whole number of trials and of successes.
pub fn binomial(trials: f64, p: f64, successes: f64) -> Option<f64> {
    if successes >= trials {
        return Some(1.0);
    }
    beta([trials - successes, successes + 1.0], [1.0 - p, p])
}

/// The beta distribution function at `x`. `y` is 1 - x, given apart because either may be too near 1 to hold the other.
pub fn beta([a, b]: [f64; 2], [x, y]: [f64; 2]) -> Option<f64> {
    if x <= 0.0 || y <= 0.0 {
        return Some(f64::from(x > 0.0));
    }
    let total = a + b;
    // How far x is below the mean, times a + b.
    let shortfall = a * y - b * x;
    let log_ratio = beta_log_ratio([a, b], [x, y]);
    if a.min(b) > LARGEST_BETA_SHAPE {
        let root_deviance = (-2.0 * log_ratio).max(0.0).sqrt();
        return Some(normal(root_deviance.copysign(-shortfall)));
    }
    let errors = stirling::error(total) - stirling::error(a) - stirling::error(b);
    // x^a y^b/B(a, b).
    let front = libm::exp(log_ratio + errors) * (a / total * b / TAU).sqrt();
    // The fraction converges quickly for x below (a + 1)/(a + b + 2).
    if shortfall > x - y {
        Some(front / beta_fraction([a, b], x, shortfall)?)
    } else {
        Some(1.0 - front / beta_fraction([b, a], y, -shortfall)?)
    }
}

/// The log of x^a y^b over its greatest value.
pub(super) fn beta_log_ratio([a, b]: [f64; 2], [x, y]: [f64; 2]) -> f64 {
    let total = a + b;
    let shortfall = a * y - b * x;
    a * log_near_one(x * (total / a), -shortfall / a)
        + b * log_near_one(y * (total / b), shortfall / b)
}

pub(super) fn log_near_one(ratio: f64, excess: f64) -> f64 {
    if excess.abs() < 0.5 {
        libm::log1p(excess)
    } else {
        libm::log(ratio)
    }
}

/// DiDonato and Morris's continued fraction, which has no difference of large terms, summed by Lentz's method.
pub(super) fn beta_fraction([a, b]: [f64; 2], x: f64, shortfall: f64) -> Option<f64> {
    let mut value = (a / (a + 1.0) * (shortfall + 1.0)).max(LENTZ_FLOOR);
    let mut numerator_ratio = value;
    let mut denominator_ratio = 0.0;
    for term in (1..MOST_TERMS).map(f64::from) {
        let before = a + (term - 1.0);
        let share = term * (b - term) * x / (before + term);
        let above = share * x * (before + b) * (before / (before + term));
        let linear = shortfall + 1.0 + term * (2.0 - x);
        let beside = term + share + linear * ((a + term) / (a + 2.0 * term + 1.0));
        numerator_ratio = beside + above / numerator_ratio;
        denominator_ratio = 1.0 / (beside + above * denominator_ratio);
        let factor = numerator_ratio * denominator_ratio;
        value *= factor;
        if (factor - 1.0).abs() <= 2.0 * f64::EPSILON {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_shape_has_the_same_distribution_function_without_the_series() {
        let shape = 1.1e6_f64;
        for x in [-3.0, -1.0, 0.0, 0.5, 2.0].map(|z| shape + z * shape.sqrt()) {
            assert!(
                (gamma(shape, x).unwrap() - checked_gamma_lr(shape, x).unwrap()).abs() < 1e-8,
                "{x}"
            );
        }
        assert!((gamma(1e19, 1e19).unwrap() - 0.5).abs() < 1e-6);
    }
}
