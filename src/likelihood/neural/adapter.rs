//! An emulator behind the interface that samplers see.

use super::dataset::Dataset;
use super::emulator::Emulator;
use super::evaluator::Evaluator;
use crate::error::Result;
use crate::likelihood::{Likelihood, Properties};
use crate::math::Seed;
use crate::model::Model;
use crate::problem::Space;
use crate::work::Context;
use futures::future::LocalBoxFuture;

/// A learned likelihood of one data set, raised to a power. It is zero outside the region where it was trained.
pub struct Neural<'a> {
    evaluator: Evaluator<'a>,
    space: Space,
    power: f64,
}

impl<'a> Neural<'a> {
    pub fn new(model: &Model, emulator: &'a Emulator, data: &Dataset, power: f64) -> Self {
        Self {
            evaluator: Evaluator::new(emulator, data),
            space: Space::new(model),
            power,
        }
    }

    async fn evaluate(&mut self, points: &[Vec<f64>], context: &Context) -> Result<Vec<f64>> {
        let Self {
            evaluator,
            space,
            power,
        } = self;
        let is_covered = |&index: &usize| evaluator.emulator.covers(&space.free(&points[index]));
        let indices: Vec<_> = (0..points.len()).filter(is_covered).collect();
        let covered: Vec<_> = indices.iter().map(|&index| points[index].clone()).collect();
        let given_valid = evaluator.log_likelihoods(&covered, space, context).await?;
        let of_valid = evaluator.log_validities(&covered);
        let mut totals = vec![f64::NEG_INFINITY; points.len()];
        for (place, index) in indices.into_iter().enumerate() {
            totals[index] = *power * (given_valid[place] + of_valid[place]);
        }
        Ok(totals)
    }
}

impl Likelihood for Neural<'_> {
    fn properties(&self) -> Properties {
        Properties {
            has_gradient: false,
            is_noisy: false,
            is_normalised: false,
        }
    }

    fn log_likelihoods<'a>(
        &'a mut self,
        points: &'a [Vec<f64>],
        _: Seed,
        context: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Vec<f64>>> {
        Box::pin(self.evaluate(points, context))
    }
}
