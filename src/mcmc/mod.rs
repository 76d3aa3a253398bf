//! Samplers, and the diagnostics that judge their draws.
//!
//! They know a posterior only as a [`Density`] over unconstrained coordinates in which the prior has about unit
//! spread. A [`Search`] finds its modes, a [`Mixture`] fitted to them becomes the proposal, and a [`Chain`] draws.

mod chain;
mod diagnose;
mod gaussian;
mod mixture;
mod nuts;
mod population;
mod proposal;
mod search;
mod summit;
#[cfg(test)]
mod tests;

pub use chain::{Acceptance, Chain};
pub use diagnose::{Diagnosis, normal_quantile};
pub use gaussian::Gaussian;
pub use mixture::{Mixture, log_sum_exp};
pub use nuts::{Nuts, Transition};
pub use population::Population;
pub use proposal::Proposal;
pub use search::{Effort, Search};
pub use summit::Summit;

use crate::error::Result;
use serde::{Deserialize, Serialize};

pub trait Density {
    /// Scores many points at once. It may pause, and fails only if the work is stopped.
    fn score(&mut self, points: &[Vec<f64>]) -> impl Future<Output = Result<Vec<LogDensity>>>;

    /// The log posterior density and its gradient; by default, from central differences.
    fn slope(&mut self, point: &[f64]) -> impl Future<Output = Result<(f64, Vec<f64>)>> {
        differences(self, point)
    }
}

pub async fn differences(
    density: &mut (impl Density + ?Sized),
    point: &[f64],
) -> Result<(f64, Vec<f64>)> {
    const NUDGE: f64 = 1e-3;
    let mut points = vec![point.to_vec(); 2 * point.len() + 1];
    for (axis, pair) in points.chunks_exact_mut(2).enumerate() {
        (pair[0][axis], pair[1][axis]) = (point[axis] + NUDGE, point[axis] - NUDGE);
    }
    let heights: Vec<f64> = density
        .score(&points)
        .await?
        .iter()
        .map(|score| score.tempered(1.0))
        .collect();
    Ok((
        heights[2 * point.len()],
        heights
            .chunks_exact(2)
            .map(|pair| (pair[0] - pair[1]) / (2.0 * NUDGE))
            .collect(),
    ))
}

/// The logs of a point's prior density and likelihood: −∞ where it is impossible, and never NaN.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LogDensity {
    pub prior: f64,
    pub likelihood: f64,
}

impl LogDensity {
    pub const IMPOSSIBLE: Self = Self {
        prior: f64::NEG_INFINITY,
        likelihood: f64::NEG_INFINITY,
    };

    pub fn new(prior: f64, likelihood: f64) -> Self {
        if (prior + likelihood).is_finite() {
            Self { prior, likelihood }
        } else {
            Self::IMPOSSIBLE
        }
    }

    /// The log of prior × likelihood^power, for a positive power.
    pub fn tempered(self, power: f64) -> f64 {
        self.prior + power * self.likelihood
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Particle {
    pub point: Vec<f64>,
    pub score: LogDensity,
}

impl Particle {
    pub fn is_possible(&self) -> bool {
        self.score.likelihood.is_finite()
    }

    pub async fn all(points: Vec<Vec<f64>>, density: &mut impl Density) -> Result<Vec<Self>> {
        let scores = density.score(&points).await?;
        Ok(points
            .into_iter()
            .zip(scores)
            .map(|(point, score)| Self { point, score })
            .collect())
    }
}
