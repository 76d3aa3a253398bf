//! The optima of a large posterior: Newton's method from several starts, and then from new starts for each replicate.

use super::joint::{Joint, Scored};
use super::structure::Slot;
use super::transport::Transport;
use crate::error::Result;
use crate::infer::posterior::Posterior;
use crate::math::{Rng, Seed};
use crate::mcmc::Mode;
use crate::work::{Context, Task};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Each start is the likeliest of this many points of the prior. If none is possible, up to the second are tried.
const CANDIDATES: usize = 6;
const MOST_CANDIDATES: usize = 200;
/// The quantiles between which a start lies. A spread that starts far out lets the replicates stray, or pins them.
const SHARED_RANGE: std::ops::Range<f64> = 0.02..0.98;
const HYPERPARAMETER_RANGE: std::ops::Range<f64> = 0.25..0.75;
/// The latents and the hyperparameters take turns this many times at most, until a turn gains less than the second.
const ROUNDS: usize = 12;
const ROUND_TOLERANCE: f64 = 0.05;
/// How many times each replicate's own unknowns are started afresh.
const RESTARTS: usize = 3;
/// A replicate's other optimum matters if its log density is within this of the best: a twentieth of the mass.
const RIVAL_MARGIN: f64 = 3.0;

/// One search. It finds nothing if no start is possible.
#[derive(Serialize, Deserialize)]
pub struct FindOptimum {
    pub(super) posterior: Posterior,
    pub(super) seed: Seed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Optimum {
    pub(super) free: Vec<f64>,
    /// Laplace's approximation to the log of the posterior's mass about it, but for a constant.
    pub(super) log_mass: f64,
    /// Each latent's sd given the others.
    pub(super) sds: Vec<f64>,
}

impl Task for FindOptimum {
    const NAME: &'static str = "find optimum";
    type Output = Option<Optimum>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut joint = Joint::new(&self.posterior, context)?;
        let mut rng = self.seed.rng();
        let mut best = None::<Scored>;
        for index in 0..MOST_CANDIDATES {
            if best.is_some() && index >= CANDIDATES {
                break;
            }
            let free = match index {
                ..CANDIDATES => joint.candidate(&mut rng),
                _ => joint.target.start(&mut rng)?,
            };
            let scored = joint.score(free).await?;
            if scored.logp > best.as_ref().map_or(f64::NEG_INFINITY, |it| it.logp) {
                best = Some(scored);
            }
        }
        match best {
            Some(start) => joint.optimise(start).await,
            None => Ok(None),
        }
    }
}

impl Joint<'_> {
    /// A point at which the replicates do not differ: all but the shared unknowns are at their priors' medians.
    fn candidate(&mut self, rng: &mut Rng) -> Vec<f64> {
        let mut point = vec![0.0; self.structure.slots.len()];
        let sampler = &mut self.target.space.prior.sampler;
        sampler.fill_with(&mut point, |unknown, law, arguments| {
            let follows_others = self.structure.owners[unknown].is_some()
                || self.hierarchy.children.binary_search(&unknown).is_ok();
            let share = match self.structure.slots[unknown] {
                Slot::Hyperparameter(_) => rng.random_range(HYPERPARAMETER_RANGE),
                Slot::Latent(_) if follows_others => 0.5,
                Slot::Latent(_) => rng.random_range(SHARED_RANGE),
            };
            law.quantile(arguments, share)
        });
        self.target.space.free(&point)
    }

    /// The hyperparameters go to the mode of their marginal, since the joint density may peak where a spread is zero.
    async fn optimise(&mut self, mut start: Scored) -> Result<Option<Optimum>> {
        let mut optimum = None::<Optimum>;
        for _ in 0..ROUNDS {
            let conditional = self.maximise_latents(start, false).await?;
            let mut transport = Transport::new(self, &conditional.expansion);
            let from = transport.hyperparameters(&conditional.best.free);
            let is_flat = from.is_empty();
            let Some(mode) = Mode::find(&mut transport, from).await? else {
                // A full Newton step may cross a constraint that the search itself kept within.
                return Ok(optimum.or(Some(Optimum {
                    free: conditional.best.free,
                    log_mass: f64::MIN,
                    sds: conditional.sds,
                })));
            };
            let moved = transport.free_at(&mode.gaussian.mean).to_vec();
            let gain = optimum.map_or(f64::INFINITY, |it| mode.log_mass - it.log_mass);
            optimum = Some(Optimum {
                free: conditional.best.free,
                log_mass: mode.log_mass,
                sds: conditional.sds,
            });
            if is_flat || gain.abs() < ROUND_TOLERANCE {
                break;
            }
            start = self.score(moved).await?;
        }
        Ok(optimum)
    }

    /// A better optimum if some replicate had been left in a poor one of its own, and a point in which each that has a
    /// rival optimum has taken it.
    pub async fn restart_replicates(
        &mut self,
        optimum: Optimum,
        rng: &mut Rng,
    ) -> Result<(Optimum, Vec<f64>)> {
        let first = self.score(optimum.free.clone()).await?;
        let mut ends = Vec::new();
        let has_own = self.structure.owners.iter().any(Option::is_some);
        for _ in (0..RESTARTS).filter(|_| has_own) {
            let drawn = self.redrawn(&first.free, rng);
            let drawn = self.score(drawn).await?;
            let is_possible = |owner: usize| drawn.parts[owner].is_finite();
            let start = self.spliced(&first.free, &drawn.free, is_possible);
            let start = self.score(start).await?;
            if start.logp.is_finite() {
                ends.push(self.maximise_latents(start, true).await?.best);
            }
        }
        let mut best = first.clone();
        for end in &ends {
            best = self.best_of(&best, end).await?;
        }
        let mut rival = best.free.clone();
        for end in ends.iter().chain([&first]) {
            let distances = self.distances(&end.free, &best.free, &optimum.sds);
            let known = self.distances(&rival, &best.free, &optimum.sds);
            let is_rival = |it: usize| {
                end.parts[it] + RIVAL_MARGIN > best.parts[it] && distances[it] > known[it]
            };
            rival = self.spliced(&rival, &end.free, is_rival);
        }
        if best.logp < first.logp + RIVAL_MARGIN {
            return Ok((optimum, rival));
        }
        Ok((self.optimise(best).await?.unwrap_or(optimum), rival))
    }

    /// The same point, with each replicate's own unknowns drawn from their priors.
    fn redrawn(&mut self, free: &[f64], rng: &mut Rng) -> Vec<f64> {
        let (kept, _) = self.locate(free);
        let mut point = kept.clone();
        let sampler = &mut self.target.space.prior.sampler;
        sampler.fill_with(&mut point, |unknown, law, arguments| {
            self.structure.owners[unknown].map_or(kept[unknown], |_| law.sample(arguments, rng))
        });
        self.spliced(free, &self.target.space.free(&point), |_| true)
    }

    /// For each replicate, the squared distance between its own unknowns in two points.
    fn distances(&self, first: &[f64], second: &[f64], sds: &[f64]) -> Vec<f64> {
        let mut distances = vec![0.0; self.conditions.len()];
        for (&unknown, sd) in self.structure.latents.iter().zip(sds) {
            let gap = (first[unknown] - second[unknown]) / sd;
            self.structure.owners[unknown].inspect(|&owner| distances[owner] += gap * gap);
        }
        distances
    }
}
