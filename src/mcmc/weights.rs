//! Sums of weights, and choices by them.

use crate::math::Rng;
use rand::RngExt;

/// A term whose log is this far below the largest is lost in an f64 sum, so its exponential is not taken.
const NEGLIGIBLE_LOG: f64 = -36.0;

pub fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut sum = 0.0;
    for term in terms {
        let gap = term - largest;
        if gap == 0.0 {
            sum += 1.0;
        } else if gap > NEGLIGIBLE_LOG {
            sum += libm::exp(gap);
        }
    }
    largest + libm::log(sum)
}

/// An index, with a probability proportional to its weight.
pub fn choose(weights: &[f64], rng: &mut Rng) -> usize {
    let mut left = rng.random::<f64>() * weights.iter().sum::<f64>();
    for (index, weight) in weights.iter().enumerate() {
        left -= weight;
        if left < 0.0 || left.is_nan() {
            return index;
        }
    }
    weights.len() - 1
}

/// Kish's effective sample size: how many equally weighted points are as informative as these.
pub fn effective_count(weights: &[f64]) -> f64 {
    let total: f64 = weights.iter().sum();
    total * total / weights.iter().map(|weight| weight * weight).sum::<f64>()
}
