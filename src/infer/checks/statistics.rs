//! Sums that several checks need.

use crate::math::{dot, mean, sd};

/// Pearson's correlation over the length of the shorter series.
pub fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let length = first.len().min(second.len());
    let first_mean = mean(&first[..length]);
    let second_mean = mean(&second[..length]);
    let mut products = 0.0;
    let mut first_squares = 0.0;
    let mut second_squares = 0.0;
    for (a, b) in first.iter().zip(second) {
        let a = a - first_mean;
        let b = b - second_mean;
        products += a * b;
        first_squares += a * a;
        second_squares += b * b;
    }
    products / (first_squares * second_squares).sqrt()
}

/// Weights that sum to 1, from their logarithms.
pub fn normalised(logs: &[f64]) -> Vec<f64> {
    let total = crate::mcmc::log_sum_exp(logs);
    logs.iter().map(|log| libm::exp(log - total)).collect()
}

/// How many sds the mean of `values` moves by under weights that sum to 1.
pub fn weighted_shift(values: &[f64], weights: &[f64]) -> f64 {
    (dot(weights, values) - mean(values)).abs() / sd(values)
}
