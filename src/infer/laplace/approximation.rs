//! The normal law that the chains' coordinates come from: Laplace's, and then moved from the mode towards the mean.
//!
//! The two differ by many sds in a noise level, which looks smaller at the mode by all that the groups' own unknowns have
//! fitted. The mean is where the gradient is zero on average, as in variational inference (Opper and Archambeau, 2009).

use super::expansion::{Differences, Expansion};
use super::joint::Joint;
use super::search::Optimum;
use super::transport::Transport;
use crate::error::Result;
use crate::math::{Seed, dot};
use crate::mcmc::{Gaussian, Mode};
use crate::optim::add_scaled;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// The gradient is averaged over this many mirrored pairs of draws, which cancel all that is linear in it.
const PAIRS: usize = 24;
/// The least likely of them are left out, since a gradient far in a steep tail would outweigh the rest.
const KEPT_PAIRS: usize = 22;
/// The mean is moved at most this many times, and not by less than this many sds in every coordinate.
const MOVES: usize = 3;
const LEAST_MOVE: f64 = 0.1;

/// All that a chain needs to know of the posterior's shape.
#[derive(Clone, Serialize, Deserialize)]
pub struct Approximation {
    pub expansion: Expansion,
    /// Of the hyperparameters.
    pub marginal: Gaussian,
}

/// What draws of an approximation show of it.
struct Assessment {
    /// The evidence's lower bound, but for a constant.
    bound: f64,
    /// The mean gradient in white coordinates, which is also Newton's step for the mean.
    step: Vec<f64>,
}

impl Joint<'_> {
    pub async fn approximate(&mut self, optimum: &Optimum, seed: Seed) -> Result<Approximation> {
        let how = Differences {
            sds: Some(&optimum.sds),
            are_central: true,
            are_local: false,
        };
        let expansion = self.expand(&optimum.free, how).await?;
        let mut transport = Transport::new(self, &expansion);
        let from = transport.hyperparameters(&optimum.free);
        let mut wide = Gaussian::standard(from.len());
        wide.mean.clone_from(&from);
        let mode = Mode::find(&mut transport, from).await?;
        let mut best = Approximation {
            marginal: mode.map_or(wide, |mode| mode.gaussian),
            expansion,
        };
        let mut assessed = self.assess(&best, seed).await?;
        for _ in 0..MOVES {
            if assessed.step.iter().all(|it| it.abs() < LEAST_MOVE) {
                break;
            }
            let coordinates = best.marginal.colour_first(&assessed.step);
            let centre = Transport::new(self, &best.expansion)
                .free_at(&coordinates)
                .to_vec();
            let mut moved = Approximation {
                expansion: self.expand(&centre, how).await?,
                marginal: best.marginal.clone(),
            };
            moved.expansion.gradient.fill(0.0);
            moved.marginal.mean = best.marginal.colour(&assessed.step);
            let next = self.assess(&moved, seed).await?;
            if next.bound <= assessed.bound {
                break;
            }
            best = moved;
            assessed = next;
        }
        Ok(best)
    }

    async fn assess(&mut self, approximation: &Approximation, seed: Seed) -> Result<Assessment> {
        let context = self.context;
        let size = approximation.expansion.centre.len();
        let mut transport = Transport::new(self, &approximation.expansion);
        let mut rng = seed.rng();
        let mut gradient = vec![0.0; size];
        let mut pairs = Vec::new();
        for _ in 0..PAIRS {
            let mut white: Vec<f64> = (0..size).map(|_| rng.sample(StandardNormal)).collect();
            let mut log_ratio = 0.5 * dot(&white, &white);
            let mut mean = vec![0.0; size];
            for _ in 0..2 {
                let coordinates = approximation.marginal.colour_first(&white);
                log_ratio += 0.5 * transport.logp_and_gradient(&coordinates, &mut gradient);
                add_scaled(&mut mean, 0.5, &gradient);
                white.iter_mut().for_each(|it| *it = -*it);
                context.pause().await?;
            }
            let is_sound = mean.iter().all(|it| it.is_finite()) && log_ratio.is_finite();
            pairs.push((
                if is_sound {
                    log_ratio
                } else {
                    f64::NEG_INFINITY
                },
                mean,
            ));
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut bound = 0.0;
        let mut step = vec![0.0; size];
        for (log_ratio, mean) in &pairs[..KEPT_PAIRS] {
            bound += log_ratio / KEPT_PAIRS as f64;
            add_scaled(&mut step, 1.0 / KEPT_PAIRS as f64, mean);
        }
        let count = approximation.marginal.mean.len();
        let by_hyperparameters = step[..count].to_vec();
        approximation
            .marginal
            .whiten_gradient(&by_hyperparameters, &mut step[..count]);
        // Where the approximation reaches past a constraint, the gradient says nothing of the mean.
        if !bound.is_finite() {
            step.fill(0.0);
        }
        Ok(Assessment { bound, step })
    }
}
