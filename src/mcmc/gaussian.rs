//! A multivariate normal, held as its mean and the Cholesky factor L of its covariance.
//!
//! The factorisation is written out, so that its rounding does not depend on the processor.

use crate::math::{Rng, dot};
use crate::optim::add_scaled;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// A point with less than this share of the weight is skipped, which spares a mixture most of its work.
const NEGLIGIBLE_SHARE: f64 = 1e-12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gaussian {
    pub mean: Vec<f64>,
    /// The rows of L, each up to its diagonal.
    pub factor: Vec<Vec<f64>>,
    /// The log density at the mean.
    pub log_peak: f64,
}

impl Gaussian {
    /// `covariance` needs only its lower triangle. None unless it is positive definite.
    pub fn new(mean: Vec<f64>, mut covariance: Vec<Vec<f64>>) -> Option<Self> {
        let mut log_peak = -0.5 * mean.len() as f64 * libm::log(std::f64::consts::TAU);
        for index in 0..mean.len() {
            let (earlier, later) = covariance.split_at_mut(index);
            let row = &mut later[0];
            for (column, above) in earlier.iter().enumerate() {
                row[column] = (row[column] - dot(&row[..column], above)) / above[column];
            }
            row[index] = (row[index] - dot(&row[..index], row)).sqrt();
            row.truncate(index + 1);
            log_peak -= libm::log(row[index]);
        }
        log_peak.is_finite().then_some(Self {
            mean,
            factor: covariance,
            log_peak,
        })
    }

    pub fn standard(size: usize) -> Self {
        let mut identity = lower_triangle(size);
        for (index, row) in identity.iter_mut().enumerate() {
            row[index] = 1.0;
        }
        Self::new(vec![0.0; size], identity).expect("the identity has a factor")
    }

    /// The weighted mean and covariance of points. Each variance is raised by the share `shrinkage`, which weakens
    /// correlations that few points cannot establish, and by its `floor`.
    pub fn fit(
        points: &[Vec<f64>],
        weights: &[f64],
        shrinkage: f64,
        floor: &[f64],
    ) -> Option<Self> {
        let size = floor.len();
        let total = weights.iter().sum::<f64>();
        let shares = || {
            points
                .iter()
                .zip(weights.iter().map(|weight| weight / total))
                .filter(|&(_, share)| share > NEGLIGIBLE_SHARE)
        };
        let mut mean = vec![0.0; size];
        for (point, share) in shares() {
            add_scaled(&mut mean, share, point);
        }
        let mut covariance = lower_triangle(size);
        let mut offset = vec![0.0; size];
        for (point, share) in shares() {
            for ((offset, x), mean) in offset.iter_mut().zip(point).zip(&mean) {
                *offset = x - mean;
            }
            for (row, along) in covariance.iter_mut().zip(&offset) {
                add_scaled(row, share * along, &offset);
            }
        }
        for (index, row) in covariance.iter_mut().enumerate() {
            row[index] = row[index] * (1.0 + shrinkage) + floor[index];
        }
        Self::new(mean, covariance).filter(|_| total > 0.0)
    }

    /// The Gaussian with the same mean whose precision, in this one's whitened coordinates, is given.
    pub fn with_white_precision(&self, precision: Vec<Vec<f64>>) -> Option<Self> {
        let size = self.mean.len();
        let precision = Self::new(vec![0.0; size], precision)?;
        let mut roots = vec![Vec::new(); size];
        for (root, row) in roots.iter_mut().zip(&self.factor) {
            let mut padded = row.clone();
            padded.resize(size, 0.0);
            precision.whiten(&padded, root);
        }
        let covariance = roots
            .iter()
            .map(|a| roots.iter().map(|b| dot(a, b)).collect())
            .collect();
        Self::new(self.mean.clone(), covariance)
    }

    /// Multiplies every sd by `factor`.
    pub fn widen(&mut self, factor: f64) {
        for entry in self.factor.iter_mut().flatten() {
            *entry *= factor;
        }
        self.log_peak -= self.mean.len() as f64 * libm::log(factor);
    }

    pub fn variances(&self) -> impl Iterator<Item = f64> {
        self.factor.iter().map(|row| dot(row, row))
    }

    /// Sets `white` to L⁻¹(point − mean), and returns its squared length.
    pub fn whiten(&self, point: &[f64], white: &mut Vec<f64>) -> f64 {
        white.clear();
        for (row, (x, mean)) in self.factor.iter().zip(point.iter().zip(&self.mean)) {
            white.push((x - mean - dot(row, white)) / row[row.len() - 1]);
        }
        dot(white, white)
    }

    /// covariance⁻¹(point − mean).
    pub fn solve(&self, point: &[f64]) -> Vec<f64> {
        let mut solution = Vec::new();
        self.whiten(point, &mut solution);
        for (index, row) in self.factor.iter().enumerate().rev() {
            let value = solution[index] / row[index];
            add_scaled(&mut solution, -value, row);
            solution[index] = value;
        }
        solution
    }

    /// The log density of the first coordinates alone, but for a constant that depends only on how many they are.
    pub fn log_marginal(&self, first: &[f64]) -> f64 {
        let log_volume: f64 = self.factor[..first.len()]
            .iter()
            .map(|row| libm::log(row[row.len() - 1]))
            .sum();
        -0.5 * self.whiten(first, &mut Vec::new()) - log_volume
    }

    /// A draw whose first coordinates are given.
    pub fn sample_given(&self, first: &[f64], rng: &mut Rng) -> Vec<f64> {
        let mut white = Vec::new();
        self.whiten(first, &mut white);
        white.resize_with(self.mean.len(), || rng.sample(StandardNormal));
        self.colour(&white)
    }

    /// mean + L white.
    pub fn colour(&self, white: &[f64]) -> Vec<f64> {
        self.factor
            .iter()
            .zip(&self.mean)
            .map(|(row, mean)| mean + dot(row, white))
            .collect()
    }

    /// The same, followed by any further coordinates of `white` as they are.
    pub fn colour_first(&self, white: &[f64]) -> Vec<f64> {
        let mut point = self.colour(white);
        point.extend(&white[point.len()..]);
        point
    }

    /// The point that is this many sds from the mean along one whitened axis.
    pub fn along(&self, axis: usize, sds: f64) -> Vec<f64> {
        let mut white = vec![0.0; self.mean.len()];
        white[axis] = sds;
        self.colour(&white)
    }

    /// Lᵀ gradient: a gradient with respect to the whitened coordinates.
    pub fn whiten_gradient(&self, gradient: &[f64], white: &mut [f64]) {
        white.fill(0.0);
        for (row, &entry) in self.factor.iter().zip(gradient) {
            add_scaled(white, entry, row);
        }
    }

    /// A draw with every sd multiplied by `scale`.
    pub fn sample(&self, scale: f64, rng: &mut Rng) -> Vec<f64> {
        let white: Vec<f64> = (0..self.mean.len())
            .map(|_| scale * rng.sample::<f64, _>(StandardNormal))
            .collect();
        self.colour(&white)
    }

    /// Whether one from a file has this many dimensions.
    pub fn fits(&self, size: usize) -> bool {
        self.mean.len() == size && self.factor.iter().map(Vec::len).eq(1..=size)
    }
}

/// Rows of zeros, each up to its diagonal.
fn lower_triangle(size: usize) -> Vec<Vec<f64>> {
    (1..=size).map(|length| vec![0.0; length]).collect()
}
