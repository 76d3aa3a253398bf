//! Chains of quarter turns, for a posterior that its approximation whitens well, and the pilot that tells whether it does.

use crate::error::Result;
use crate::infer::chain::Chain;
use crate::math::Rng;
use crate::mcmc::SplitHamiltonian;
use crate::work::Context;
use serde::{Deserialize, Serialize};

/// Enough transitions to find a step within a tenth, and few beside the thousands of draws.
const PILOT: usize = 180;
const FIRST_STEP: f64 = 0.7;
/// With this acceptance, draws are worth about three quarters of their number.
const TARGET_ACCEPTANCE: f64 = 0.88;
/// The step's log moves by this times the miss in acceptance, over the root of the transitions so far.
const ADAPTATION_RATE: f64 = 1.5;
/// A step this long makes one of every trajectory. One this short shows an approximation so poor that NUTS will do better.
const LONGEST_STEP: f64 = 2.0;
const SHORTEST_STEP: f64 = 0.2;
/// So does a coordinate whose mean square is over this, unless it takes jumps.
const MOST_SQUARE: f64 = 16.0;
/// One with a long tail is given a wider scale, if its mean square is over this, which chance alone seldom gives.
const USUAL_SQUARE: f64 = 1.4;
const RESCALED_EVERY: usize = PILOT / 3;
/// A chain starts about where a draw would, so it needs few transitions before its first.
const WARM_UP: usize = 15;

#[derive(Clone, Serialize, Deserialize)]
pub struct BriefRun {
    step: f64,
    /// For each white coordinate.
    scales: Vec<f64>,
    /// The hyperparameters that have long tails. Each takes a jump before every trajectory.
    long_tails: Vec<usize>,
    /// One transition in this many is a draw.
    pub thinning: usize,
    pub length: usize,
}

/// How to run such chains of this length, if they will serve.
pub async fn pilot(
    mut sampler: SplitHamiltonian<'_>,
    hyperparameters: usize,
    length: usize,
    rng: &mut Rng,
    context: &Context,
) -> Result<Option<BriefRun>> {
    let mut step = FIRST_STEP;
    let mut squares = vec![0.0; sampler.white().len()];
    let mut scales = vec![1.0; squares.len()];
    let long_tails = sampler.long_tails(hyperparameters);
    for count in 1..=PILOT {
        long_tails.iter().for_each(|&it| sampler.jump(it, rng));
        let (_, chance) = sampler.advance(step, rng);
        let change = ADAPTATION_RATE * (chance - TARGET_ACCEPTANCE) / (count as f64).sqrt();
        step = (step * libm::exp(change)).clamp(0.5 * SHORTEST_STEP, LONGEST_STEP);
        for (square, white) in squares.iter_mut().zip(sampler.white()) {
            *square += (white * white - *square) / count as f64;
        }
        context.pause().await?;
        if count.is_multiple_of(RESCALED_EVERY) {
            let scale = |square: &f64| (square / USUAL_SQUARE).max(1.0).sqrt();
            scales = squares.iter().map(scale).collect();
            sampler.set_scales(&scales);
            let is_wild =
                |(at, &square): (usize, &f64)| square > MOST_SQUARE && !long_tails.contains(&at);
            if step < SHORTEST_STEP || squares.iter().enumerate().any(is_wild) {
                return Ok(None);
            }
        }
    }
    Ok(Some(BriefRun {
        step,
        scales,
        long_tails,
        thinning: 1,
        length,
    }))
}

impl BriefRun {
    pub async fn chain(
        &self,
        mut sampler: SplitHamiltonian<'_>,
        rng: &mut Rng,
        context: &Context,
    ) -> Result<Chain> {
        sampler.set_scales(&self.scales);
        let mut chain = Chain::default();
        for count in 1..=WARM_UP + self.length * self.thinning {
            self.long_tails.iter().for_each(|&it| sampler.jump(it, rng));
            let (transition, _) = sampler.advance(self.step, rng);
            if let Some(kept) = count.checked_sub(WARM_UP).filter(|&kept| kept > 0) {
                transition.count_in(&mut chain.transitions);
                if kept % self.thinning == 0 {
                    chain.keep(transition.point, self.length, context);
                }
            }
            context.pause().await?;
        }
        Ok(chain)
    }
}
