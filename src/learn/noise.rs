//! Noticing that a column's noise grows with its level, when no `observe` line has said how it arises.

use super::Problem;
use super::member::Trained;
use crate::math::{mean, significant};

/// Errors at the highest third of a column's levels must have this many times the variance of those at the lowest.
const UNEVEN: f64 = 6.0;
/// Errors below this share of a column's scale are the fit's own, and no noise.
const NOISELESS: f64 = 0.01;

/// An `observe` line with lognormal noise for each positive column that a fit misses most where it is high.
pub fn suspected(problem: &Problem, fit: &Trained) -> Vec<String> {
    let is_unstated = |name: &str| {
        problem
            .model
            .observations
            .iter()
            .all(|line| line.column != name)
    };
    let lines = problem
        .outputs
        .iter()
        .enumerate()
        .filter(|(_, output)| is_unstated(&output.name));
    let lines = lines.filter_map(|(index, output)| {
        let moments = problem.timelines.iter().flat_map(|it| {
            it.moments
                .iter()
                .enumerate()
                .map(|(at, moment)| (at < it.trained, moment))
        });
        let fitted = moments
            .zip(fit.forecast.outputs.chunks(problem.outputs.len()))
            .filter(|((is_trained, _), _)| *is_trained);
        let pairs = fitted.flat_map(|((_, moment), fitted)| {
            moment
                .rows
                .clone()
                .map(|row| [fitted[index], output.values[row]])
        });
        let mut pairs: Vec<_> = pairs
            .filter(|[fitted, value]| (fitted + value).is_finite())
            .collect();
        pairs.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let low = &pairs[..pairs.len() / 3];
        let high = &pairs[pairs.len() - pairs.len() / 3..];
        let variance = |pairs: &[[f64; 2]]| {
            mean(
                &pairs
                    .iter()
                    .map(|[fitted, value]| (value - fitted).powi(2))
                    .collect::<Vec<_>>(),
            )
        };
        let is_uneven =
            variance(high) > (UNEVEN * variance(low)).max((NOISELESS * output.scale).powi(2));
        let share =
            variance(high).sqrt() / mean(&high.iter().map(|pair| pair[1]).collect::<Vec<_>>());
        let is_positive = !output.values.iter().any(|&value| value <= 0.0);
        (is_uneven && is_positive).then(|| {
            format!(
                "observe {0} ~ lognormal(log({0}), {1})",
                output.name,
                significant(share, 2)
            )
        })
    });
    lines.collect()
}
