//! Climbs to a mode by BFGS (Nocedal and Wright, 2006, algorithm 6.1), and fits Laplace's approximation there.
//!
//! Tempering loses a narrow mode that a broad one outweighs at every power short of 1. A climb finds it from anywhere
//! in its basin.

use super::{Density, Gaussian};
use crate::error::Result;
use crate::math::dot;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summit {
    pub gaussian: Gaussian,
    /// The log of the posterior's unnormalised mass here, were it Gaussian.
    pub log_mass: f64,
}

impl Summit {
    /// None if the climb ends where the density is not curved like a mode.
    pub async fn climb(density: &mut impl Density, mut point: Vec<f64>) -> Result<Option<Self>> {
        let size = point.len();
        let (mut height, mut slope) = density.slope(&point).await?;
        let mut inverse: Vec<Vec<f64>> = (0..size).map(|row| unit(size, row, 0.1)).collect();
        for _ in 0..100 + 10 * size {
            let direction: Vec<f64> = inverse.iter().map(|row| dot(row, &slope)).collect();
            let promised = dot(&direction, &slope);
            if !(height + promised).is_finite() || promised < 1e-3 {
                break;
            }
            // Coordinates are in the prior's spreads, so no step need be longer than 1.
            let mut length = 1.0 / dot(&direction, &direction).sqrt().max(1.0);
            let mut found = None;
            for _ in 0..12 {
                let next: Vec<f64> = point
                    .iter()
                    .zip(&direction)
                    .map(|(x, along)| x + length * along)
                    .collect();
                let (next_height, next_slope) = density.slope(&next).await?;
                if next_height > height + 1e-4 * length * promised {
                    found = Some((next, next_height, next_slope));
                    break;
                }
                length *= 0.25;
            }
            let Some((next, next_height, next_slope)) = found else {
                break;
            };
            update(
                &mut inverse,
                &difference(&next, &point),
                &difference(&slope, &next_slope),
            );
            point = next;
            height = next_height;
            slope = next_slope;
        }
        let Some(rough) = Gaussian::new(point, inverse).filter(|_| height.is_finite()) else {
            return Ok(None);
        };
        // The curvature is measured over half an sd each way, in the coordinates that the climb has whitened.
        let mut curvature = vec![vec![0.0; size]; size];
        for (axis, row) in curvature.iter_mut().enumerate() {
            let (_, behind) = density
                .slope(&rough.colour(&unit(size, axis, -0.5)))
                .await?;
            let (_, ahead) = density.slope(&rough.colour(&unit(size, axis, 0.5))).await?;
            rough.whiten_gradient(&difference(&behind, &ahead), row);
        }
        let symmetric = (0..size)
            .map(|i| {
                (0..=i)
                    .map(|j| 0.5 * (curvature[i][j] + curvature[j][i]))
                    .collect()
            })
            .collect();
        let gaussian = rough.with_white_precision(symmetric).unwrap_or(rough);
        Ok(Some(Self {
            log_mass: height - gaussian.log_peak,
            gaussian,
        }))
    }
}

fn unit(size: usize, axis: usize, length: f64) -> Vec<f64> {
    (0..size)
        .map(|index| if index == axis { length } else { 0.0 })
        .collect()
}

fn difference(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a - b).collect()
}

/// H ← (I − s yᵀ/sᵀy) H (I − y sᵀ/sᵀy) + s sᵀ/sᵀy, unless that would leave H indefinite.
fn update(inverse: &mut [Vec<f64>], s: &[f64], y: &[f64]) {
    let bend = dot(s, y);
    if bend > 1e-12 {
        let pulled: Vec<f64> = inverse.iter().map(|row| dot(row, y)).collect();
        let gain = 1.0 + dot(y, &pulled) / bend;
        for (i, row) in inverse.iter_mut().enumerate() {
            for (j, cell) in row.iter_mut().enumerate() {
                *cell += (gain * s[i] * s[j] - pulled[i] * s[j] - s[i] * pulled[j]) / bend;
            }
        }
    }
}
