//! Chains of quarter turns, for a posterior that its approximation whitens well, and the pilot that tells whether it does.

use crate::error::Result;
use crate::infer::chain::Chain;
use crate::math::Rng;
use crate::mcmc::SplitHamiltonian;
use crate::work::Context;
use serde::{Deserialize, Serialize};

/// Enough transitions to find a step within a tenth, and few beside the thousands of draws.
const PILOT: usize = 120;
const FIRST_STEP: f64 = 0.7;
/// With this acceptance, draws are worth about three quarters of their number.
const TARGET_ACCEPTANCE: f64 = 0.88;
/// The step's log moves by this times the miss in acceptance, over the root of the transitions so far.
const ADAPTATION_RATE: f64 = 1.5;
/// A step this long makes one of every trajectory. One this short shows an approximation so poor that NUTS will do better.
const LONGEST_STEP: f64 = 2.0;
const SHORTEST_STEP: f64 = 0.2;
/// So does a coordinate whose mean square is over this, since a quarter turn is then too short for it.
const MOST_SQUARE: f64 = 4.0;
/// A chain starts about where a draw would, so it needs few transitions before its first.
const WARM_UP: usize = 15;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct BriefRun {
    pub step: f64,
    /// One transition in this many is a draw.
    pub thinning: usize,
    pub length: usize,
}

/// The step for such chains, if they will serve.
pub async fn pilot(
    mut sampler: SplitHamiltonian<'_>,
    rng: &mut Rng,
    context: &Context,
) -> Result<Option<f64>> {
    let mut step = FIRST_STEP;
    let mut squares = vec![0.0; sampler.white().len()];
    for count in 1..=PILOT {
        let (_, chance) = sampler.advance(step, rng);
        let change = ADAPTATION_RATE * (chance - TARGET_ACCEPTANCE) / (count as f64).sqrt();
        step = (step * libm::exp(change)).clamp(0.5 * SHORTEST_STEP, LONGEST_STEP);
        for (square, white) in squares.iter_mut().zip(sampler.white()) {
            *square += white * white / PILOT as f64;
        }
        context.pause().await?;
    }
    eprintln!(
        "DBG pilot {step} {}",
        squares.iter().copied().fold(0.0, f64::max)
    );
    let serves = step > SHORTEST_STEP && squares.iter().all(|&square| square < MOST_SQUARE);
    Ok(serves.then_some(step))
}

impl BriefRun {
    pub async fn chain(
        self,
        mut sampler: SplitHamiltonian<'_>,
        rng: &mut Rng,
        context: &Context,
    ) -> Result<Chain> {
        let mut chain = Chain::default();
        for count in 1..=WARM_UP + self.length * self.thinning {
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
