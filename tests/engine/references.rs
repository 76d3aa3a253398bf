//! Posteriors known from elsewhere, and how far a result is from one.

use crate::support::{column, largest_error};
use isocline::report::Report;

/// The mean and sd of each quantity, in the order of the `parameters` table.
pub type Moments = [(f64, f64)];

/// From 10,000 Stan draws in stan-dev/posteriordb.
pub const LYNX_HARE: [(f64, f64); 8] = [
    (0.54686, 0.063055),
    (0.027747, 0.0041547),
    (0.8001, 0.08937),
    (0.024086, 0.0035281),
    (34.035, 2.9169),
    (5.9359, 0.53055),
    (0.24806, 0.043263),
    (0.25102, 0.04359),
];

/// beta and gamma, by quadrature.
pub const INFLUENZA: [(f64, f64); 2] = [(1.735, 0.053), (0.542, 0.045)];

/// The worst error of a mean, in the reference's sds, and the worst relative error of an sd. A NaN is the worst.
pub fn errors(report: &Report, reference: &Moments) -> (f64, f64) {
    let means = column(report, "parameters", "mean");
    let sds = column(report, "parameters", "sd");
    assert!(means.len() >= reference.len(), "a quantity is missing");
    let shifts = means
        .iter()
        .zip(reference)
        .map(|(mean, (exact_mean, exact_sd))| (mean - exact_mean) / exact_sd);
    let stretches = sds
        .iter()
        .zip(reference)
        .map(|(sd, (_, exact_sd))| sd / exact_sd - 1.0);
    (largest_error(shifts), largest_error(stretches))
}

/// The moments of a log density under a uniform prior on a box, by the midpoint rule.
pub fn quadrature(
    ranges: &[[f64; 2]],
    cells: usize,
    log_density: impl Fn(&[f64]) -> f64,
) -> Vec<(f64, f64)> {
    let point = |index: usize| -> Vec<f64> {
        let along =
            |axis: usize| ((index / cells.pow(axis as u32) % cells) as f64 + 0.5) / cells as f64;
        ranges
            .iter()
            .enumerate()
            .map(|(axis, [low, high])| low + (high - low) * along(axis))
            .collect()
    };
    let logs: Vec<f64> = (0..cells.pow(ranges.len() as u32))
        .map(|index| log_density(&point(index)))
        .collect();
    let total = isocline::mcmc::log_sum_exp(&logs);
    let moment = |axis: usize, power: i32| -> f64 {
        logs.iter()
            .enumerate()
            .map(|(index, log)| (log - total).exp() * point(index)[axis].powi(power))
            .sum()
    };
    (0..ranges.len())
        .map(|axis| {
            (
                moment(axis, 1),
                (moment(axis, 2) - moment(axis, 1).powi(2)).sqrt(),
            )
        })
        .collect()
}

/// Rows of a normal whose mean and sd are unknown.
pub const NORMAL_ROWS: &str =
    "mu ~ uniform(-5, 5)\nsigma ~ uniform(0.2, 3)\nobserve y ~ normal(mu, sigma)";

/// A run survives with chance 1 − p, and otherwise takes the root of a negative number.
pub const FAILING: &str =
    "p ~ uniform(0, 1)\ndraw u ~ uniform(0, 1)\nobserve y ~ normal(p, 0.3 + 1e-9*sqrt(u - p))";

/// The posterior of [`FAILING`], with the chance of surviving counted `survivals` times.
pub fn failing(rows: &[f64], survivals: f64) -> Vec<(f64, f64)> {
    quadrature(&[[0.0, 1.0]], 2000, |p| {
        survivals * (1.0 - p[0]).ln() - rows.iter().map(|y| (y - p[0]).powi(2) / 0.18).sum::<f64>()
    })
}
