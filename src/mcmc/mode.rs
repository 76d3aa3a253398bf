//! A mode found by BFGS, with Laplace's approximation there.
//!
//! Tempering loses a narrow mode that a broad one outweighs at every power short of 1. An optimiser finds it from
//! anywhere in its basin.

use super::density::Density;
use super::gaussian::Gaussian;
use crate::error::Result;
use crate::optim::{difference, maximise};
use serde::{Deserialize, Serialize};

/// The curvature is measured over this many sds each way, so that it describes the mode's bulk and not its tip.
const CURVATURE_SPAN: f64 = 0.5;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mode {
    /// Laplace's approximation.
    pub gaussian: Gaussian,
    /// The log of the posterior's unnormalised mass here, were it Gaussian.
    pub log_mass: f64,
}

impl Mode {
    /// None if the optimiser ends where the density is not curved like a mode.
    pub async fn find(density: &mut impl Density, start: Vec<f64>) -> Result<Option<Self>> {
        let maximum = maximise(async |point| density.gradient(point).await, start).await?;
        let logp = maximum.value;
        let rough = Gaussian::new(maximum.point, maximum.inverse_hessian);
        let Some(rough) = rough.filter(|_| logp.is_finite()) else {
            return Ok(None);
        };
        let precision = white_precision(density, &rough).await?;
        let gaussian = rough.with_white_precision(precision).unwrap_or(rough);
        Ok(Some(Self {
            log_mass: logp - gaussian.log_peak,
            gaussian,
        }))
    }
}

/// The lower triangle of the negated Hessian at a Gaussian's mean, in its whitened coordinates.
async fn white_precision(density: &mut impl Density, rough: &Gaussian) -> Result<Vec<Vec<f64>>> {
    let size = rough.mean.len();
    let mut rows = vec![vec![0.0; size]; size];
    for (axis, row) in rows.iter_mut().enumerate() {
        let (_, behind) = density
            .gradient(&rough.along(axis, -CURVATURE_SPAN))
            .await?;
        let (_, ahead) = density.gradient(&rough.along(axis, CURVATURE_SPAN)).await?;
        rough.whiten_gradient(&difference(&behind, &ahead), row);
    }
    let symmetric = |i: usize, j: usize| 0.5 * (rows[i][j] + rows[j][i]) / (2.0 * CURVATURE_SPAN);
    Ok((0..size)
        .map(|i| (0..=i).map(|j| symmetric(i, j)).collect())
        .collect())
}
