//! A Metropolis chain with a fixed [`Proposal`], which needs no gradient and moves freely between modes.
//!
//! Jumps do not depend on where the chain is, so they are scored in batches.

use super::proposal::Walker;
use super::{Density, Particle, Proposal};
use crate::error::Result;
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

const BATCH: usize = 64;

/// How readily a proposal's moves are accepted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Acceptance {
    pub jumps: f64,
    pub steps: f64,
    pub stride: f64,
}

impl Default for Acceptance {
    fn default() -> Self {
        Self {
            jumps: 0.5,
            steps: 0.3,
            stride: 0.7,
        }
    }
}

impl Acceptance {
    /// The share of a point that one step renews, on average.
    pub fn step_renewal(self) -> f64 {
        self.steps * (1.0 - (1.0 - self.stride * self.stride).sqrt())
    }

    /// The mean numbers of jumps and steps between draws that renew a point about `renewals` times. Steps free a
    /// chain from where the proposal is too thin, so there are always some, and they take over where jumps fail.
    fn moves(self, renewals: f64) -> [f64; 2] {
        let jumps = renewals / self.jumps.max(0.02);
        let steps = renewals / self.step_renewal().max(0.02);
        // A step is scored alone, which can cost as much as a batch of jumps.
        if jumps < 3.0 * steps {
            [jumps, 0.1 * jumps]
        } else {
            [0.2 * steps, steps]
        }
    }
}

pub struct Chain {
    proposal: Proposal,
    stride: f64,
    moves: [f64; 2],
    walker: Walker,
    /// Jumps that are scored and not yet considered.
    ready: Vec<Particle>,
    rng: Rng,
}

impl Chain {
    pub fn new(
        start: Particle,
        proposal: Proposal,
        pace: Acceptance,
        renewals: f64,
        rng: Rng,
    ) -> Self {
        let walker = Walker::new(start, &proposal, 1.0);
        Self {
            proposal,
            stride: pace.stride,
            moves: pace.moves(renewals),
            walker,
            ready: Vec::new(),
            rng,
        }
    }

    pub async fn draw(&mut self, density: &mut impl Density) -> Result<Particle> {
        let [jumps, steps] = self
            .moves
            .map(|mean| (mean + self.rng.random::<f64>()) as usize);
        for turn in 0..jumps + steps {
            if turn >= jumps {
                let stride = self.stride * self.rng.random_range(0.4..1.0);
                let point = self
                    .proposal
                    .step(&self.walker.particle.point, stride, &mut self.rng);
                self.ready
                    .extend(Particle::all(vec![point], density).await?);
            } else if self.ready.is_empty() {
                self.ready = Particle::all(
                    (0..BATCH)
                        .map(|_| self.proposal.jump(&mut self.rng))
                        .collect(),
                    density,
                )
                .await?;
            }
            let candidate = self.ready.pop().expect("a candidate was just scored");
            self.walker
                .consider(Walker::new(candidate, &self.proposal, 1.0), &mut self.rng);
        }
        Ok(self.walker.particle.clone())
    }
}
