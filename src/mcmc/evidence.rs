//! The integral of an unnormalised density, from its ratio to a normalised proposal.

use super::weights::log_sum_exp;
use crate::math::{mean, quantile, sd, sorted};

/// The fixed point is reached to far better than its Monte Carlo error in a few iterations.
const ITERATIONS: usize = 200;
const TOLERANCE: f64 = 1e-8;

#[derive(Clone, Copy, Debug)]
pub struct LogEvidence {
    pub value: f64,
    /// Its standard error.
    pub error: f64,
}

/// The variance of a mean of so many effective values, as a share of its square.
fn relative_variance(values: &[f64], effective: f64) -> f64 {
    let share = sd(values) / mean(values);
    share * share / effective
}

impl LogEvidence {
    /// By importance sampling, from log ratios at draws of the proposal. The density may be a noisy, unbiased estimate.
    pub fn by_importance(at_proposed: &[f64]) -> Self {
        let count = at_proposed.len() as f64;
        let value = log_sum_exp(at_proposed) - libm::log(count);
        let weights: Vec<_> = at_proposed
            .iter()
            .map(|log| libm::exp(log - value))
            .collect();
        Self {
            value,
            error: relative_variance(&weights, count).sqrt(),
        }
    }

    /// By the optimal bridge (Meng and Wong, 1996), with the error of Frühwirth-Schnatter (2004). `at_draws` are log
    /// ratios at draws of the density itself, which are worth `effective` independent ones.
    pub fn by_bridge(at_proposed: &[f64], at_draws: &[f64], effective: f64) -> Self {
        let proposed = at_proposed.len() as f64;
        let share = effective / (effective + proposed);
        let terms = |value: f64| {
            let of_proposed = |log: &f64| 1.0 / (share + (1.0 - share) * libm::exp(value - log));
            let of_draws = |log: &f64| 1.0 / (share * libm::exp(log - value) + 1.0 - share);
            let above: Vec<_> = at_proposed.iter().map(of_proposed).collect();
            let below: Vec<_> = at_draws.iter().map(of_draws).collect();
            (above, below)
        };
        let mut value = quantile(&sorted(at_draws.iter().copied()), 0.5);
        for _ in 0..ITERATIONS {
            let (above, below) = terms(value);
            let change = libm::log(mean(&above) / mean(&below));
            value += change;
            if change.abs() < TOLERANCE {
                break;
            }
        }
        let (above, below) = terms(value);
        Self {
            value,
            error: (relative_variance(&above, proposed) + relative_variance(&below, effective))
                .sqrt(),
        }
    }
}
