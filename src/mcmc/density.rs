//! What the samplers know of a posterior.

use crate::error::Result;
use serde::{Deserialize, Serialize};

/// The half-width of a central difference. It is large because a learned likelihood is computed in f32.
const DIFFERENCE_STEP: f64 = 1e-3;

/// A posterior over unconstrained coordinates, in which the prior has about unit spread.
pub trait Density {
    /// Evaluates many points at once. It may pause, and fails only if the work is stopped.
    fn log_densities(
        &mut self,
        points: &[Vec<f64>],
    ) -> impl Future<Output = Result<Vec<LogDensity>>>;

    /// The log posterior density and its gradient; by default, from central differences.
    fn gradient(&mut self, point: &[f64]) -> impl Future<Output = Result<(f64, Vec<f64>)>> {
        differences(self, point)
    }
}

/// The log posterior density, and its gradient by central differences.
pub async fn differences(
    density: &mut (impl Density + ?Sized),
    point: &[f64],
) -> Result<(f64, Vec<f64>)> {
    let mut points = vec![point.to_vec(); 2 * point.len() + 1];
    for (axis, pair) in points.chunks_exact_mut(2).enumerate() {
        pair[0][axis] += DIFFERENCE_STEP;
        pair[1][axis] -= DIFFERENCE_STEP;
    }
    let values = density.log_densities(&points).await?;
    let gradient = values
        .chunks_exact(2)
        .map(|pair| (pair[0].logp() - pair[1].logp()) / (2.0 * DIFFERENCE_STEP))
        .collect();
    Ok((values[2 * point.len()].logp(), gradient))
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

    /// The log of the posterior's unnormalised density.
    pub fn logp(self) -> f64 {
        self.prior + self.likelihood
    }

    /// The log of prior × likelihood^power, for a positive power.
    pub fn tempered(self, power: f64) -> f64 {
        self.prior + power * self.likelihood
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Particle {
    pub point: Vec<f64>,
    pub log_density: LogDensity,
}

impl Particle {
    pub fn is_possible(&self) -> bool {
        self.log_density.likelihood.is_finite()
    }

    /// A particle at each point.
    pub async fn all(points: Vec<Vec<f64>>, density: &mut impl Density) -> Result<Vec<Self>> {
        let log_densities = density.log_densities(&points).await?;
        let pairs = points.into_iter().zip(log_densities);
        Ok(pairs
            .map(|(point, log_density)| Self { point, log_density })
            .collect())
    }
}
