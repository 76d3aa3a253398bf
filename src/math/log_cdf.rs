//! The logs of distribution functions, which keep their digits where the functions themselves would underflow.
//!
//! Each sums the lesser tail and takes the greater from it. Arguments that are not valid give NaN.

use super::cdf::{
    LARGEST_BETA_SHAPE, LARGEST_GAMMA_SHAPE, LENTZ_FLOOR, MOST_TERMS, beta_fraction,
    beta_log_ratio, log_near_one, log_of_normal,
};
use super::stirling;
use std::f64::consts::{LN_2, TAU};

/// Within this share of a gamma's mean, its deviance is taken from a series, since the formula's terms cancel.
const NEAR_MEAN: f64 = 1e-4;
/// A tail that is less than this has lost three digits if it is taken from the other.
const LEAST_COMPLEMENT: f64 = 1e-3;
/// A sum is rescaled at this size, which is far from overflow.
const LARGEST_SUM: f64 = 1e100;

/// The log of 1 - p, given that of p.
fn complement(log: f64) -> f64 {
    if log > -LN_2 {
        libm::log(-libm::expm1(log.min(0.0)))
    } else {
        libm::log1p(-libm::exp(log))
    }
}

/// The shares of a gamma with a rate of 1 that lie below `x` and above it.
pub fn gamma(shape: f64, x: f64) -> [f64; 2] {
    if !(shape > 0.0 && shape.is_finite() && x >= 0.0) {
        return [f64::NAN; 2];
    } else if x == 0.0 {
        return [f64::NEG_INFINITY, 0.0];
    } else if x == f64::INFINITY {
        return [0.0, f64::NEG_INFINITY];
    }
    let excess = (x - shape) / shape;
    let log_ratio = shape * log_near_one(x / shape, excess) - (x - shape);
    if shape > LARGEST_GAMMA_SHAPE {
        let z = adjusted_root_deviance(shape, excess, log_ratio);
        return [z, -z].map(log_of_normal);
    }
    // Of x^shape exp(-x)/Γ(shape).
    let front = log_ratio + 0.5 * libm::log(shape / TAU) - stirling::error(shape);
    if x < shape + 1.0 {
        let below = front + libm::log(gamma_series(shape, x) / shape);
        [below, complement(below)]
    } else {
        let above = front - libm::log(gamma_fraction(shape, x));
        [complement(above), above]
    }
}

/// Barndorff-Nielsen's r*, which is standard normal to within the shape's power of -3/2.
fn adjusted_root_deviance(shape: f64, excess: f64, log_ratio: f64) -> f64 {
    let score = excess * shape.sqrt();
    if excess.abs() < NEAR_MEAN {
        let root = score * (1.0 - excess * (1.0 / 3.0 - excess * (7.0 / 36.0)));
        return root + (1.0 / 3.0 - excess / 36.0) / shape.sqrt();
    }
    let root = (-2.0 * log_ratio).sqrt().copysign(excess);
    root + libm::log(score / root) / root
}

fn gamma_series(shape: f64, x: f64) -> f64 {
    let mut term = 1.0;
    let mut sum = 1.0;
    for index in (1..MOST_TERMS).map(f64::from) {
        term *= x / (shape + index);
        sum += term;
        if term <= f64::EPSILON * sum {
            return sum;
        }
    }
    f64::NAN
}

/// Legendre's continued fraction, summed by Lentz's method.
fn gamma_fraction(shape: f64, x: f64) -> f64 {
    let first = (x - shape + 1.0).max(LENTZ_FLOOR);
    let mut value = first;
    let mut numerator_ratio = first;
    let mut denominator_ratio = 0.0;
    for term in (1..MOST_TERMS).map(f64::from) {
        let above = term * (shape - term);
        let beside = first + 2.0 * term;
        numerator_ratio = beside + above / numerator_ratio;
        denominator_ratio = 1.0 / (beside + above * denominator_ratio);
        let factor = numerator_ratio * denominator_ratio;
        value *= factor;
        if (factor - 1.0).abs() <= 2.0 * f64::EPSILON {
            return value;
        }
    }
    f64::NAN
}

/// The share of a beta that lies below the x whose odds are given. A shape of 0 or less puts it all at one end.
pub fn beta([a, b]: [f64; 2], odds: f64) -> f64 {
    if !((a + b).is_finite() && odds >= 0.0) {
        return f64::NAN;
    } else if a <= 0.0 {
        return 0.0;
    } else if b <= 0.0 || odds == 0.0 {
        return f64::NEG_INFINITY;
    } else if odds == f64::INFINITY {
        return 0.0;
    }
    let x = odds / (1.0 + odds);
    let y = 1.0 / (1.0 + odds);
    let shortfall = a * y - b * x;
    if a.min(b) > LARGEST_BETA_SHAPE {
        let root_deviance = (-2.0 * beta_log_ratio([a, b], [x, y])).max(0.0).sqrt();
        return log_of_normal(root_deviance.copysign(-shortfall));
    }
    let front = beta_front([a, b], [x, y]);
    let tail = |fraction: Option<f64>| fraction.map_or(f64::NAN, |it| front - libm::log(it));
    if shortfall > x - y {
        tail(beta_fraction([a, b], x, shortfall))
    } else {
        complement(tail(beta_fraction([b, a], y, -shortfall)))
    }
}

/// Of x^a y^b/B(a, b).
fn beta_front([a, b]: [f64; 2], split: [f64; 2]) -> f64 {
    let total = a + b;
    let errors = stirling::error(total) - stirling::error(a) - stirling::error(b);
    beta_log_ratio([a, b], split) + errors + 0.5 * libm::log(a / total * b / TAU)
}

/// The chance of at most so many `hits`, for whole numbers of those and of trials.
pub fn beta_binomial(trials: f64, [a, b]: [f64; 2], hits: f64) -> f64 {
    if !(a > 0.0 && b > 0.0 && (trials + a + b + hits).is_finite()) {
        return f64::NAN;
    } else if hits < 0.0 {
        return f64::NEG_INFINITY;
    } else if hits >= trials {
        return 0.0;
    }
    let misses = trials - hits - 1.0;
    let direct = || beta_binomial_sum(trials, [a, b], hits);
    let opposite = || beta_binomial_sum(trials, [b, a], misses).map(complement);
    let summed = if hits <= misses {
        direct().or_else(opposite)
    } else {
        match opposite() {
            Some(log) if log > libm::log(LEAST_COMPLEMENT) => Some(log),
            rough => direct().or(rough),
        }
    };
    // With too many terms on either side, the share of hits is as good as a beta with the same variance.
    summed.unwrap_or_else(|| {
        let shrinkage = (trials - 1.0) / (trials + a + b);
        beta(
            [a * shrinkage, b * shrinkage],
            (hits + 0.5) / (misses + 0.5),
        )
    })
}

/// Sums from `hits` downwards. Nothing if that takes too many terms.
fn beta_binomial_sum(trials: f64, [a, b]: [f64; 2], hits: f64) -> Option<f64> {
    let misses = trials - hits;
    // Bayes's rule gives the first term at any chance of a hit. Near the posterior's mean, no part of it is large.
    let posterior = [a + hits, b + misses];
    let split = posterior.map(|shape| shape / (a + b + trials));
    let mut log_unit = beta_front([hits + 1.0, misses + 1.0], split) + beta_front([a, b], split)
        - beta_front(posterior, split)
        - libm::log((trials + 1.0) * split[0] * split[1]);
    let mut term = 1.0;
    let mut sum = 1.0;
    for step in (0..MOST_TERMS).map(f64::from) {
        let left = hits - step;
        // Only a shape below 1 can make the terms rise again once they have fallen.
        if left < 1.0 || (a >= 1.0 && term * left <= f64::EPSILON * sum) {
            return Some(log_unit + libm::log(sum));
        }
        term *= left / (misses + step + 1.0) * ((b + misses + step) / (a + (left - 1.0)));
        sum += term;
        if sum > LARGEST_SUM {
            log_unit += libm::log(sum);
            term /= sum;
            sum = 1.0;
        }
    }
    None
}
