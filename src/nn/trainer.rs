//! The state of minibatch training, which can move between workers.
//!
//! What is validated and used is a running average of the weights (Polyak and Juditsky, 1992), which lets the
//! learning rate be large.

use super::lanes::ROWS;
use super::objective::Objective;
use super::schedule::Schedule;
use crate::error::Result;
use crate::optim::Adam;
use crate::work::Context;
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// A gradient's norm is clipped to this many times the recent norm, so that one outlier cannot undo a fit.
const CLIP: f64 = 2.0;
/// The weights of the past and of the latest step in the recent norm, which so spans about ten steps.
const NORM_MEMORY: f64 = 0.9;
const NORM_GAIN: f64 = 0.1;
/// Adam's β₂. The usual 0.999 adapts too slowly for fits of a few thousand steps.
const BETA_2: f64 = 0.99;
/// The rate rises from zero over this many steps, while Adam's moments are still poor.
const WARMUP_STEPS: f64 = 50.0;
/// A rate that decays falls along a line from this many times its value, so it is constant for the first third.
const DECAY_INTERCEPT: f64 = 1.5;
/// The average of the weights spans about one part in this many of the steps taken.
const AVERAGING_PARTS: f32 = 20.0;
/// A step takes well under a millisecond.
const STEPS_BETWEEN_PAUSES: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Trainer {
    weights: Vec<f32>,
    pub(super) averaged: Vec<f32>,
    adam: Adam<f32>,
    pub(super) schedule: Schedule,
    /// How many steps have been taken, out of how many.
    pub(super) step: usize,
    steps: usize,
    recent_norm: f64,
}

impl Trainer {
    pub fn new(weights: Vec<f32>, schedule: Schedule, steps: usize) -> Self {
        let adam = Adam::with_beta_2(weights.len(), BETA_2);
        Self {
            averaged: weights.clone(),
            weights,
            adam,
            schedule,
            step: 0,
            steps,
            recent_norm: f64::INFINITY,
        }
    }

    /// Goes once through the examples in their order, and returns their mean loss.
    pub async fn run_epoch(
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
            if self.step.is_multiple_of(STEPS_BETWEEN_PAUSES) {
                context.pause().await?;
            }
        }
        Ok(loss / examples.len() as f64)
    }

    fn descend(&mut self, gradient: &mut [f32]) {
        self.step += 1;
        if clip(gradient, &mut self.recent_norm) {
            let rate = self.rate();
            self.adam.step(&mut self.weights, gradient, rate);
            let kept = (1.0 - self.schedule.weight_decay * rate) as f32;
            for weight in &mut self.weights {
                *weight *= kept;
            }
        }
        let gain = AVERAGING_PARTS / (self.step as f32 + (AVERAGING_PARTS - 1.0));
        for (mean, weight) in self.averaged.iter_mut().zip(&self.weights) {
            *mean += gain * (weight - *mean);
        }
    }

    /// The learning rate at this step.
    fn rate(&self) -> f64 {
        let warmup = (self.step as f64 / WARMUP_STEPS).min(1.0);
        let remaining = 1.0 - self.step as f64 / self.steps as f64;
        let decay = if self.schedule.decay {
            (DECAY_INTERCEPT * remaining).min(1.0)
        } else {
            1.0
        };
        self.schedule.rate * warmup * decay
    }

    /// Halfway to another that set out from the same state.
    pub fn averaged_with(mut self, mut other: Self) -> Self {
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

/// Shortens an unusually long gradient. False if it is zero or not finite, and so must not be followed.
fn clip(gradient: &mut [f32], recent_norm: &mut f64) -> bool {
    let norm = norm(gradient);
    if !norm.is_finite() || norm == 0.0 {
        return false;
    }
    let allowed = norm.min(CLIP * *recent_norm);
    if allowed < norm {
        for entry in gradient {
            *entry *= (allowed / norm) as f32;
        }
    }
    *recent_norm = if recent_norm.is_finite() {
        NORM_MEMORY * *recent_norm + NORM_GAIN * allowed
    } else {
        allowed
    };
    true
}

/// Weights are padded to a multiple of four, so none is left over.
fn norm(gradient: &[f32]) -> f64 {
    let mut squares = f32x4::ZERO;
    for &four in gradient.as_chunks::<4>().0 {
        let four = f32x4::from_array(four);
        squares += four * four;
    }
    let sum: f32 = squares.to_array().iter().sum();
    f64::from(sum).sqrt()
}
