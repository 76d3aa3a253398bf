//! Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017).

use super::weights::log_sum_exp;
use crate::math::mean;

/// The tail is at most this share of the draws, and at most this many times the root of their effective number.
const TAIL_SHARE: f64 = 0.2;
const TAIL_ROOTS: f64 = 3.0;
/// No shape can be fitted to fewer.
const SHORTEST_TAIL: usize = 5;
/// Zhang and Stephens (2009) average over this many scales, and one more for each root of the tail's length.
const LEAST_SCALES: usize = 30;
const SCALE_PRIOR: f64 = 3.0;
/// A shape is pulled towards a half as by this many draws.
const SHAPE_PRIOR_DRAWS: f64 = 10.0;
/// Above this shape no number of draws would do.
const MOST_SHAPE: f64 = 0.7;

/// One row's score.
#[derive(Clone, Copy, Debug)]
pub struct LeaveOneOut {
    /// The log of its density under the posterior of the other rows.
    pub elpd: f64,
    /// The shape of the tail of its weights.
    pub pareto_k: f64,
}

impl LeaveOneOut {
    /// From two estimates of the row's log likelihood at each draw. `efficiency` is the draws' effective share.
    ///
    /// The first gives the weight and the second is weighted. If they are noisy they must be independent, or the noise
    /// lowers the score by its variance.
    pub fn new(estimates: impl Iterator<Item = [f64; 2]>, efficiency: f64) -> Self {
        let mut pairs: Vec<_> = estimates.map(|[first, second]| (-first, second)).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut log_weights, logs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let pareto_k = smooth(&mut log_weights, efficiency);
        let weighted: Vec<_> = log_weights
            .iter()
            .zip(logs)
            .map(|(weight, log)| weight + log)
            .collect();
        Self {
            elpd: log_sum_exp(&weighted) - log_sum_exp(&log_weights),
            pareto_k,
        }
    }

    /// The shape above which a score from so many draws is not reliable (Vehtari and others, 2024).
    pub fn most_shape(draws: usize) -> f64 {
        MOST_SHAPE.min(1.0 - 1.0 / libm::log10(draws as f64))
    }
}

/// Replaces the largest of some ascending log weights by the quantiles of a law fitted to them, and returns its shape.
fn smooth(log_weights: &mut [f64], efficiency: f64) -> f64 {
    let count = log_weights.len();
    if count <= SHORTEST_TAIL {
        return f64::INFINITY;
    }
    let largest = log_weights[count - 1];
    log_weights.iter_mut().for_each(|log| *log -= largest);
    let length = (TAIL_SHARE * count as f64).min(TAIL_ROOTS * (count as f64 / efficiency).sqrt());
    let cutoff = log_weights[count - 1 - length.ceil() as usize].max(libm::log(f64::MIN_POSITIVE));
    let first = log_weights.partition_point(|&log| log <= cutoff);
    let tail = &mut log_weights[first..];
    let floor = libm::exp(cutoff);
    let excesses: Vec<_> = tail.iter().map(|&log| libm::exp(log) - floor).collect();
    if excesses.iter().filter(|&&it| it > 0.0).count() < SHORTEST_TAIL {
        // A row that no unknown affects has equal weights, and needs no smoothing.
        return if cutoff > -1.0 { 0.0 } else { f64::INFINITY };
    }
    let (shape, scale) = fit_pareto(&excesses);
    if !shape.is_finite() {
        return f64::INFINITY;
    }
    for (rank, log) in tail.iter_mut().enumerate() {
        let share = (rank as f64 + 0.5) / excesses.len() as f64;
        let quantile = scale * libm::expm1(-shape * libm::log1p(-share)) / shape;
        *log = libm::log(floor + quantile).min(0.0);
    }
    shape
}

/// The shape and scale of a generalised Pareto law, from ascending values.
fn fit_pareto(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let scales = LEAST_SCALES + count.sqrt() as usize;
    let quartile = values[(count / 4.0 + 0.5) as usize - 1];
    let shape_at = |rate: f64| {
        mean(&Vec::from_iter(
            values.iter().map(|value| libm::log1p(-rate * value)),
        ))
    };
    let rate = |index: usize| {
        let spread = 1.0 - (scales as f64 / (index as f64 + 0.5)).sqrt();
        1.0 / values[values.len() - 1] + spread / (SCALE_PRIOR * quartile)
    };
    let profile = |index: usize| {
        let shape = shape_at(rate(index));
        count * (libm::log(-rate(index) / shape) - shape - 1.0)
    };
    let profiles: Vec<_> = (0..scales).map(profile).collect();
    let total = log_sum_exp(&profiles);
    let weighted = profiles
        .iter()
        .enumerate()
        .map(|(index, log)| rate(index) * libm::exp(log - total));
    let rate: f64 = weighted.sum();
    let shape = shape_at(rate);
    let shrunk = (count * shape + 0.5 * SHAPE_PRIOR_DRAWS) / (count + SHAPE_PRIOR_DRAWS);
    (shrunk, -shape / rate)
}
