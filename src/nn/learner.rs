//! The state of minibatch training, which can move between workers.
//!
//! What is validated and used is a running average of the weights (Polyak and Juditsky, 1992), which lets the
//! learning rate be large.

use super::{Objective, ROWS, Schedule};
use crate::error::Result;
use crate::optim::Adam;
use crate::work::Context;
use serde::{Deserialize, Serialize};

/// Gradients longer than this many times their recent length are shortened, so that one outlier cannot undo a fit.
const CLIP: f64 = 2.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Learner {
    weights: Vec<f32>,
    pub(super) averaged: Vec<f32>,
    adam: Adam<f32>,
    pub(super) schedule: Schedule,
    /// How many steps have been taken, out of how many.
    pub(super) step: usize,
    steps: usize,
    usual_length: f64,
}

impl Learner {
    pub fn new(weights: Vec<f32>, schedule: Schedule, steps: usize) -> Self {
        let adam = Adam::with_beta_2(weights.len(), 0.99);
        Self {
            averaged: weights.clone(),
            weights,
            adam,
            schedule,
            step: 0,
            steps,
            usual_length: f64::INFINITY,
        }
    }

    /// Goes once through the examples in their order, and returns their mean loss.
    pub async fn study(
        &mut self,
        objective: &mut impl Objective,
        examples: &[u32],
        context: &Context,
    ) -> Result<f64> {
        let mut gradient = vec![0.0; self.weights.len()];
        let mut loss = 0.0;
        for batch in examples.chunks(self.schedule.batch) {
            gradient.fill(0.0);
            loss += batch
                .chunks(ROWS)
                .map(|block| objective.loss(&self.weights, block, Some(&mut gradient)))
                .sum::<f64>();
            self.descend(&mut gradient);
            if self.step.is_multiple_of(8) {
                context.pause().await?;
            }
        }
        Ok(loss / examples.len() as f64)
    }

    fn descend(&mut self, gradient: &mut [f32]) {
        self.step += 1;
        let Self {
            schedule,
            step,
            steps,
            ..
        } = *self;
        if clip(gradient, &mut self.usual_length) {
            let warming = (step as f64 / 50.0).min(1.0);
            let cooling = if schedule.decay {
                (1.5 * (1.0 - step as f64 / steps as f64)).min(1.0)
            } else {
                1.0
            };
            let rate = schedule.rate * warming * cooling;
            self.adam.step(&mut self.weights, gradient, rate);
            let kept = (1.0 - schedule.shrinkage * rate) as f32;
            self.weights.iter_mut().for_each(|weight| *weight *= kept);
        }
        // The average spans the last twentieth or so of the steps taken.
        let pull = 20.0 / (step as f32 + 19.0);
        self.averaged
            .iter_mut()
            .zip(&self.weights)
            .for_each(|(mean, weight)| *mean += pull * (weight - *mean));
    }

    /// Halfway to another that set out from the same state.
    pub fn mean_with(mut self, mut other: Self) -> Self {
        for (own, others) in self.vectors().into_iter().zip(other.vectors()) {
            own.iter_mut()
                .zip(others)
                .for_each(|(own, other)| *own = 0.5 * (*own + *other));
        }
        self
    }

    fn vectors(&mut self) -> [&mut [f32]; 4] {
        let [means, squares] = self.adam.moments();
        [&mut self.weights, &mut self.averaged, means, squares]
    }
}

/// Shortens an unusually long gradient. False if it is not finite, and so must not be followed.
fn clip(gradient: &mut [f32], usual_length: &mut f64) -> bool {
    let squares = gradient
        .as_chunks::<4>()
        .0
        .iter()
        .map(|&four| wide::f32x4::from_array(four))
        .map(|four| four * four);
    let length = f64::from(
        squares
            .fold(wide::f32x4::ZERO, |sum, four| sum + four)
            .to_array()
            .iter()
            .sum::<f32>(),
    )
    .sqrt();
    if !length.is_finite() || length == 0.0 {
        return false;
    }
    let allowed = length.min(CLIP * *usual_length);
    if allowed < length {
        gradient
            .iter_mut()
            .for_each(|slope| *slope *= (allowed / length) as f32);
    }
    *usual_length = if usual_length.is_finite() {
        0.9 * *usual_length + 0.1 * allowed
    } else {
        allowed
    };
    true
}
