//! A Metropolis chain with a fixed [`Proposal`], which needs no gradient and moves freely between modes.
//!
//! Jumps do not depend on where the chain is, so they are evaluated in batches.

use super::density::{Density, Particle};
use super::proposal::{Acceptance, ChainState, Proposal};
use crate::error::Result;
use crate::math::Rng;
use rand::RngExt;
use std::ops::Range;

/// How many jumps are evaluated at once: enough to fill the blocks that a flow works on.
const BATCH: usize = 64;
/// Moves are taken to mix at least this well, which bounds the work of one draw.
const LEAST_MIXING: f64 = 0.02;
/// A step is evaluated alone, so it is reckoned to cost this many jumps.
const STEP_COST: f64 = 3.0;
/// Where jumps do the work, steps still free the chain from places where the proposal is too thin.
const STEPS_PER_JUMP: f64 = 0.1;
/// Where steps do the work, jumps still carry the chain between modes.
const JUMPS_PER_STEP: f64 = 0.2;
/// Each step's size is the tuned one times a factor from this range, since no one size suits every place.
const STEP_JITTER: Range<f64> = 0.4..1.0;

/// The mean numbers of moves between draws.
struct Moves {
    jumps: f64,
    steps: f64,
}

impl Moves {
    fn new(acceptance: Acceptance, independent_moves: f64) -> Self {
        let jumps = independent_moves / acceptance.jumps.max(LEAST_MIXING);
        let steps = independent_moves / acceptance.step_decorrelation().max(LEAST_MIXING);
        if jumps < STEP_COST * steps {
            Self {
                jumps,
                steps: STEPS_PER_JUMP * jumps,
            }
        } else {
            Self {
                jumps: JUMPS_PER_STEP * steps,
                steps,
            }
        }
    }
}

pub struct Metropolis {
    proposal: Proposal,
    step_size: f64,
    moves: Moves,
    state: ChainState,
    /// Jumps that are evaluated and not yet proposed.
    ready: Vec<Particle>,
    rng: Rng,
}

impl Metropolis {
    /// Between draws, the chain moves as far as this many accepted independent proposals would take it.
    pub fn new(
        start: Particle,
        proposal: Proposal,
        acceptance: Acceptance,
        independent_moves: f64,
        rng: Rng,
    ) -> Self {
        Self {
            state: ChainState::new(start, &proposal, 1.0),
            proposal,
            step_size: acceptance.step_size,
            moves: Moves::new(acceptance, independent_moves),
            ready: Vec::new(),
            rng,
        }
    }

    pub async fn draw(&mut self, density: &mut impl Density) -> Result<Particle> {
        let jumps = round_at_random(self.moves.jumps, &mut self.rng);
        let steps = round_at_random(self.moves.steps, &mut self.rng);
        for _ in 0..jumps {
            if self.ready.is_empty() {
                let points = (0..BATCH).map(|_| self.proposal.jump(&mut self.rng));
                self.ready = Particle::all(points.collect(), density).await?;
            }
            let candidate = self.ready.pop().expect("a batch is not empty");
            self.propose(candidate);
        }
        for _ in 0..steps {
            let size = self.step_size * self.rng.random_range(STEP_JITTER);
            let from = &self.state.particle.point;
            let point = self.proposal.step(from, size, &mut self.rng);
            let candidate = Particle::all(vec![point], density).await?.remove(0);
            self.propose(candidate);
        }
        Ok(self.state.particle.clone())
    }

    fn propose(&mut self, candidate: Particle) {
        let candidate = ChainState::new(candidate, &self.proposal, 1.0);
        self.state.accept_or_reject(candidate, &mut self.rng);
    }
}

/// A whole number next to `mean`, with that mean.
fn round_at_random(mean: f64, rng: &mut Rng) -> usize {
    (mean + rng.random::<f64>()) as usize
}
