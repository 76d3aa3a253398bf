//! From a posterior to draws: a search for its modes, then chains, run again until they are good.

use super::convergence::Convergence;
use super::draws::Draws;
use super::effort::{ATTEMPTS, Sampler, TAIL_SAMPLER};
use super::inference::Inference;
use super::posterior::{Posterior, Target};
use crate::error::Result;
use crate::math::Rng;
use crate::mcmc::{Mixture, Particle, Population, count_separate, misvisited_tails};
use crate::model::Model;
use crate::problem::Space;
use crate::report::{
    self,
    convergence::{NutsUse, Transitions},
};

/// Exact draws are cheap, so the first attempt is repeated if its effective size is under this share of its draws.
const EFFECTIVE_SHARE: f64 = 0.5;
/// Draws past this many do not raise that aim.
const AIMED_DRAWS: usize = 4000;
/// A failed attempt adds at most this many draws to the population, which keeps fitting its mixture quick.
const RECYCLED_DRAWS: usize = 1500;
/// Tails that the chains missed get this share of the next proposal, so that each is tried thousands of times.
const TAIL_SHARE: f64 = 0.25;
/// Draws that lack this share of a variance have an sd that is a tenth too small, and must not pass.
const MOST_MISSED: f64 = 0.23;
/// Where fewer jumps than this are accepted, Metropolis is too slow to be run for any lesser fault.
const READY_ACCEPTANCE: f64 = 0.2;

pub struct Sample {
    pub draws: Draws,
    pub convergence: Convergence,
    /// How many separate modes matter.
    pub modes: usize,
    /// It has a tail that only jumps draw in due proportion.
    pub has_long_tail: bool,
    pub sampler: report::Sampler,
}

impl Sample {
    /// Of NUTS. Each row has the model's unknowns, then its reported formulas.
    pub fn of_chains(model: &Model, rows: Vec<Vec<f64>>, chains: usize, nuts: NutsUse) -> Self {
        let draws = Draws::new(model, &rows, chains);
        drop(rows);
        Self {
            convergence: Convergence::of(&draws, nuts),
            draws,
            modes: 1,
            has_long_tail: false,
            sampler: report::Sampler::Nuts,
        }
    }

    /// Of draws that no chain made.
    pub fn direct(draws: Draws) -> Self {
        Self {
            convergence: Convergence::of(&draws, NutsUse::Unused),
            draws,
            modes: 1,
            has_long_tail: false,
            sampler: report::Sampler::Direct,
        }
    }

    /// Of points in free coordinates, resampled from weighted ones that are worth `effective` independent draws.
    pub fn resampled(
        model: &Model,
        space: &mut Space,
        frees: &[Vec<f64>],
        chains: usize,
        effective: f64,
    ) -> Self {
        let row = |free: &Vec<f64>| {
            let (point, _) = space.locate(free);
            space.with_formulas(model, point)
        };
        let draws = Draws::new(model, &frees.iter().map(row).collect::<Vec<_>>(), chains);
        let mut sample = Self {
            sampler: report::Sampler::Importance,
            ..Self::direct(draws)
        };
        // A heavy point near the middle hardly shows in a chain's autocorrelation, but it is one point all the same.
        let diagnoses = sample.convergence.diagnoses.iter_mut();
        for diagnosis in diagnoses.filter(|it| it.bulk > effective) {
            diagnosis.bulk = effective;
        }
        sample
    }
}

impl Posterior {
    /// The number of draws is rounded up to a multiple of that of chains.
    pub async fn sample(&self, inference: &Inference<'_>) -> Result<Sample> {
        let (population, optima) = self.search(inference.seed, inference.context).await?;
        let mut target = Target::new(self, inference.context)?;
        let mut sampling = Sampling {
            posterior: self,
            inference,
            population,
            modes: count_separate(&optima, &mut target).await?,
            target,
            nuts_attempts: Vec::new(),
            rng: inference.seed.stage("settle").rng(),
        };
        let best = sampling.best_attempt().await?;
        // A learned likelihood is not accurate far from its peak, so its tails are not worth following.
        if self.learned_rows().is_none() && best.shortfall() <= 1.0 {
            sampling.with_its_tails(best).await
        } else {
            Ok(best.sample)
        }
    }
}

/// One run of all the chains.
struct Attempt {
    sample: Sample,
    /// Its draws, in free coordinates.
    frees: Vec<Vec<f64>>,
}

impl Attempt {
    fn shortfall(&self) -> f64 {
        self.sample.convergence.shortfall()
    }
}

/// What one attempt hands on to the next.
struct Sampling<'a> {
    posterior: &'a Posterior,
    inference: &'a Inference<'a>,
    target: Target<'a>,
    population: Population,
    modes: usize,
    nuts_attempts: Vec<Transitions>,
    rng: Rng,
}

impl Sampling<'_> {
    /// The first attempt that is good, or else the nearest to it.
    async fn best_attempt(&mut self) -> Result<Attempt> {
        let mut attempts = Vec::<Attempt>::new();
        for index in 0..ATTEMPTS {
            if let Some(last) = attempts.last() {
                self.learn_from(last).await?;
            }
            let sampler = self
                .posterior
                .sampler(index, self.modes, &self.nuts_attempts);
            let attempt = self.attempt(index, sampler).await?;
            let Sample {
                draws, convergence, ..
            } = &attempt.sample;
            let aim = EFFECTIVE_SHARE * draws.count().min(AIMED_DRAWS) as f64;
            let is_exact = self.posterior.learned_rows().is_none();
            let is_inefficient = index == 0 && is_exact && convergence.least_size() < aim;
            if attempt.shortfall() <= 1.0 && !is_inefficient {
                return Ok(attempt);
            }
            attempts.push(attempt);
        }
        let best = attempts
            .into_iter()
            .min_by(|a, b| a.shortfall().total_cmp(&b.shortfall()));
        Ok(best.expect("a sampler has run"))
    }

    /// The sample of `good` if it has visited each tail in due proportion, and otherwise one by jumps into those tails.
    async fn with_its_tails(&mut self, mut good: Attempt) -> Result<Sample> {
        let tails = misvisited_tails(&good.frees, &mut self.target, &mut self.rng).await?;
        let Some(worst) = tails.iter().max_by(|a, b| a.missed.total_cmp(&b.missed)) else {
            return Ok(good.sample);
        };
        let unvisited = (worst.missed > MOST_MISSED).then_some(worst.axis);
        self.learn_from(&good).await?;
        if unvisited.is_some() || self.population.acceptance.jumps > READY_ACCEPTANCE {
            let mixtures = tails.into_iter().map(|tail| tail.mixture).collect();
            self.population
                .also_propose(Mixture::join(mixtures), TAIL_SHARE);
            // Transitions in which nothing went wrong would not explain why Metropolis took over.
            self.nuts_attempts.retain(|nuts| nuts.diverged > 0);
            let mut attempt = self.attempt(ATTEMPTS, TAIL_SAMPLER).await?;
            attempt.sample.has_long_tail = true;
            if attempt.shortfall() <= 1.0 {
                return Ok(attempt.sample);
            }
        }
        good.sample.convergence.unvisited = unvisited;
        Ok(good.sample)
    }

    /// Adds an attempt's draws to the population, since they have seen more of the posterior, and refits the proposal.
    async fn learn_from(&mut self, attempt: &Attempt) -> Result<()> {
        let stride = attempt.frees.len().div_ceil(RECYCLED_DRAWS);
        let spaced = attempt.frees.iter().step_by(stride).cloned().collect();
        let recycled = Particle::all(spaced, &mut self.target).await?;
        self.population.particles.extend(recycled);
        let sweeps = 2 * self.posterior.search_options().sweeps;
        self.population
            .equilibrate(&mut self.target, sweeps, &mut self.rng)
            .await
    }

    async fn attempt(&mut self, index: usize, sampler: Sampler) -> Result<Attempt> {
        let Inference {
            settings,
            seed,
            context,
            ..
        } = *self.inference;
        let chains = settings.chains as usize;
        let length = (settings.draws as usize).div_ceil(chains);
        let seed = seed.stage("chain").item(index);
        let tasks = self
            .posterior
            .chains(&self.population, sampler, chains, length, seed);
        let mut frees = Vec::new();
        let mut transitions = Transitions::default();
        for chain in context.map(tasks.into_iter()).await? {
            frees.extend(chain.draws);
            transitions += chain.transitions;
        }
        let nuts = if let Sampler::Nuts { .. } = sampler {
            self.nuts_attempts.push(transitions);
            NutsUse::Drew(transitions)
        } else {
            let last = self.nuts_attempts.last().copied();
            last.map_or(NutsUse::Unused, NutsUse::Abandoned)
        };
        let model = self.posterior.simulator.model();
        let mut rows = Vec::with_capacity(frees.len());
        for free in &frees {
            let (point, _) = self.target.space.locate(free);
            rows.push(self.target.space.with_formulas(model, point));
        }
        let sample = Sample {
            modes: self.modes,
            sampler: sampler.kind(),
            ..Sample::of_chains(model, rows, chains, nuts)
        };
        Ok(Attempt { sample, frees })
    }
}
