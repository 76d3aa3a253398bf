//! Checks of a posterior, in plain words. Each can fail, and a failure says what to do next.

mod agreement;
mod calibration;
mod convergence;
mod predictive;
mod resemblance;
mod shape;

pub use convergence::Convergence;
pub use predictive::{FEWEST_REPLICATES, predictive};
pub use resemblance::resemblance;
pub use shape::{contraction, prior_edge, trade_offs, uninformed};

use super::Inference;
use super::draws::Draws;
use super::neural::Learned;
use crate::error::Result;
use crate::math::mean;
use crate::table::Report;

/// The checks of the flow itself. Those that simulate or train again run only with `all_checks`.
pub async fn learned_likelihood(
    inference: &Inference<'_>,
    learned: &Learned,
    draws: &Draws,
    all_checks: bool,
    report: &mut Report,
) -> Result<()> {
    if inference.settings.compare {
        let exact = inference.sample(&inference.exact()).await?.draws;
        inference.publish(report, "exact_draws", exact.table());
        report.checks.push(agreement::with_exact(draws, &exact));
    }
    if all_checks || learned.emulator.members() > 1 {
        report
            .checks
            .push(agreement::within_ensemble(inference, learned, draws).await?);
    }
    if all_checks && inference.observed.cells.len() > calibration::MOST_CELLS {
        report.notes.push(
            "There are too many rows to simulate them many times, so calibration was not tested."
                .into(),
        );
    } else if all_checks {
        let ranks = calibration::Ranks::simulate(inference, learned, draws).await?;
        report.checks.push(ranks.check());
        inference.publish(report, "calibration", ranks.table());
    }
    Ok(())
}

/// Pearson's correlation over the length of the shorter series.
fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let length = first.len().min(second.len());
    let centres = [first, second].map(|values| mean(&values[..length]));
    let offsets = || {
        first
            .iter()
            .zip(second)
            .map(|(a, b)| (a - centres[0], b - centres[1]))
    };
    let sum = |product: fn((f64, f64)) -> f64| offsets().map(product).sum::<f64>();
    sum(|(a, b)| a * b) / (sum(|(a, _)| a * a) * sum(|(_, b)| b * b)).sqrt()
}

/// Weights that sum to 1, from their logarithms.
fn normalised(logs: &[f64]) -> Vec<f64> {
    let total = crate::mcmc::log_sum_exp(logs);
    logs.iter().map(|log| libm::exp(log - total)).collect()
}
