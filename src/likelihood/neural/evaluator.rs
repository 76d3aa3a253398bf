//! An emulator with one data set, scaled once so that it can be evaluated at many points.

use super::dataset::Dataset;
use super::emulator::Emulator;
use super::factor::FactorRows;
use crate::error::Result;
use crate::problem::Space;
use crate::work::Context;
use ndarray::Array2;

/// About this many rows are evaluated between pauses.
const ROWS_BETWEEN_PAUSES: usize = 1024;

pub struct Evaluator<'a> {
    pub emulator: &'a Emulator,
    factors: Vec<FactorRows<'a>>,
    trials: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(emulator: &'a Emulator, data: &Dataset) -> Self {
        let with_rows = |factor| FactorRows::new(factor, emulator, data);
        Self {
            emulator,
            factors: emulator.factors.iter().map(with_rows).collect(),
            trials: data.trials,
        }
    }

    /// The log likelihood at each point, up to a constant, given that every run was valid.
    pub async fn log_likelihoods(
        &mut self,
        points: &[Vec<f64>],
        space: &mut Space,
        context: &Context,
    ) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; points.len()];
        if let Some(correction) = &self.emulator.bias_correction {
            for (total, bias) in totals.iter_mut().zip(correction.at(points, space)) {
                *total = -bias;
            }
        }
        for factor in &mut self.factors {
            let size = ROWS_BETWEEN_PAUSES.div_ceil(factor.evaluations().max(1));
            for (points, totals) in points.chunks(size).zip(totals.chunks_mut(size)) {
                factor.add_log_likelihoods(points, space, totals);
                context.pause().await?;
            }
        }
        Ok(totals)
    }

    /// The log of the probability, at each point, that every run behind the data was valid.
    pub fn log_validities(&self, points: &[Vec<f64>]) -> Vec<f64> {
        let (Some(validity), Some(first)) = (&self.emulator.validity, points.first()) else {
            return vec![0.0; points.len()];
        };
        let shape = (points.len(), first.len());
        let points = Array2::from_shape_fn(shape, |(row, column)| points[row][column]);
        let of_one_run = validity.log_probabilities(points.view());
        of_one_run
            .iter()
            .map(|each| each * self.trials as f64)
            .collect()
    }

    /// The mean square of the noise that the flows turn the data into at a point, and how many numbers that is over.
    /// Data like the simulations' give about 1.
    pub fn mean_square_noise(&mut self, point: &[f64]) -> (f64, f64) {
        let mut sum = 0.0;
        let mut count = 0.0;
        for factor in &mut self.factors {
            sum += factor.square_noise(point);
            count += factor.cells();
        }
        (sum / count, count)
    }
}
