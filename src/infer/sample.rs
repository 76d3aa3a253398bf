//! From a posterior to draws: independent searches for its modes, then chains, run again until they are good.

use super::convergence::Convergence;
use super::draws::Draws;
use super::effort::{ATTEMPTS, Sampler};
use super::inference::Inference;
use super::posterior::{Posterior, Target};
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::mcmc::{
    Acceptance, Gaussian, Metropolis, Mode, Nuts, NutsOptions, Particle, Population, Proposal,
    Search, count_separate,
};
use crate::report::{
    self,
    convergence::{NutsUse, Transitions},
};
use crate::simulate::Status;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};

/// As many as the default chains, so that each chain starts from a search of its own.
const SEARCHES: usize = 4;
/// A search draws up to this many times its number of particles, to find some that are possible.
const MOST_PRIOR_BATCHES: usize = 40;
/// How many runs are tried, to say why no point is possible.
const DIAGNOSTIC_RUNS: usize = 8;
/// Exact draws are cheap, so the first attempt is repeated if its effective size is under this share of its draws.
const EFFECTIVE_SHARE: f64 = 0.5;
/// Draws past this many do not raise that aim.
const AIMED_DRAWS: usize = 4000;
/// A failed attempt adds at most this many draws to the population, which keeps fitting its mixture quick.
const RECYCLED_DRAWS: usize = 1500;
/// How many times a chain reports its progress.
const PROGRESS_REPORTS: usize = 20;
pub struct Sample {
    pub draws: Draws,
    pub convergence: Convergence,
    /// How many separate modes matter.
    pub modes: usize,
    pub sampler: report::Sampler,
}

impl Sample {
    /// Of draws that no chain made.
    pub fn direct(draws: Draws) -> Self {
        Self {
            convergence: Convergence::of(&draws, NutsUse::Unused),
            draws,
            modes: 1,
            sampler: report::Sampler::Direct,
        }
    }
}

impl Posterior {
    /// A population spread over the posterior, in free coordinates, and the optima that were found.
    pub async fn search(&self, seed: Seed, context: &Context) -> Result<(Population, Vec<Mode>)> {
        let tasks = (0..SEARCHES).map(|index| Explore {
            posterior: self.clone(),
            seed: seed.stage("search").item(index),
        });
        let searches: Vec<_> = context.map(tasks).await?.into_iter().flatten().collect();
        if searches.is_empty() {
            return Err(self.why_impossible(seed, context).await?);
        }
        let mut target = Target::new(self, context)?;
        let mut rng = seed.stage("pool").rng();
        Search::pool(searches, &mut target, self.search_options(), &mut rng).await
    }

    async fn why_impossible(&self, seed: Seed, context: &Context) -> Result<Error> {
        let simulator = &self.simulator;
        let points = crate::problem::Prior::new(simulator.model()).draw(DIAGNOSTIC_RUNS, seed)?;
        let bank = simulator
            .run(
                &points,
                simulator.record_like_data(2, context).await?,
                seed,
                false,
                context,
            )
            .await?;
        if !bank.statuses.contains(&Status::Ok) {
            bank.statuses[0].explain(simulator.model())?;
        }
        let error = Error::new(
            "The model cannot produce these data at any value that was drawn from the prior.",
        );
        Ok(error.hint(
            "Look for a count where the mean is 0 or a value outside its distribution's range, or widen the priors.",
        ))
    }

    /// The number of draws is rounded up to a multiple of that of chains.
    pub async fn sample(&self, inference: &Inference<'_>) -> Result<Sample> {
        let Inference {
            settings,
            seed,
            context,
            ..
        } = *inference;
        let chains = settings.chains as usize;
        let length = (settings.draws as usize).div_ceil(chains);
        let (mut population, optima) = self.search(seed, context).await?;
        let model = self.simulator.model();
        let mut target = Target::new(self, context)?;
        let modes = count_separate(&optima, &mut target).await?;
        let mut nuts_attempts = Vec::new();
        let mut best = None::<Sample>;
        let mut rng = seed.stage("settle").rng();
        for attempt in 0..ATTEMPTS {
            if attempt > 0 {
                let sweeps = 2 * self.search_options().sweeps;
                population
                    .equilibrate(&mut target, sweeps, &mut rng)
                    .await?;
            }
            let sampler = self.sampler(attempt, modes, &nuts_attempts);
            let seed = seed.stage("chain").item(attempt);
            let tasks = self.chains(&population, sampler, chains, length, seed);
            let mut frees = Vec::new();
            let mut transitions = Transitions::default();
            for chain in context.map(tasks.into_iter()).await? {
                frees.extend(chain.draws);
                transitions += chain.transitions;
            }
            let nuts = if let Sampler::Nuts { .. } = sampler {
                nuts_attempts.push(transitions);
                NutsUse::Drew(transitions)
            } else {
                nuts_attempts
                    .last()
                    .copied()
                    .map_or(NutsUse::Unused, NutsUse::Abandoned)
            };
            let mut rows = Vec::with_capacity(frees.len());
            for free in &frees {
                let (point, _) = target.space.locate(free);
                rows.push(target.space.with_formulas(model, point));
            }
            let draws = Draws::new(model, &rows, chains);
            let convergence = Convergence::of(&draws, nuts);
            let shortfall = convergence.shortfall();
            let aim = EFFECTIVE_SHARE * draws.count().min(AIMED_DRAWS) as f64;
            let is_inefficient =
                attempt == 0 && self.learned_rows().is_none() && convergence.least_size() < aim;
            let is_good = shortfall <= 1.0 && !is_inefficient;
            let is_best = best
                .as_ref()
                .is_none_or(|best| shortfall < best.convergence.shortfall());
            if is_good || is_best {
                best = Some(Sample {
                    draws,
                    convergence,
                    modes,
                    sampler: sampler.kind(),
                });
            }
            if is_good {
                break;
            }
            // The draws have seen more of the posterior than the population has.
            let stride = frees.len().div_ceil(RECYCLED_DRAWS);
            let spaced = frees.into_iter().step_by(stride).collect();
            let recycled = Particle::all(spaced, &mut target).await?;
            population.particles.extend(recycled);
        }
        Ok(best.expect("a sampler has run"))
    }

    fn chains(
        &self,
        population: &Population,
        sampler: Sampler,
        count: usize,
        length: usize,
        seed: Seed,
    ) -> Vec<RunChain> {
        // Metropolis leaves a stray start at its first jump, and has no metric for strays to spoil.
        let population = match sampler {
            Sampler::Nuts { .. } => &population.without_strays(),
            Sampler::Metropolis { .. } => population,
        };
        let particles = &population.particles;
        let metric = population.gaussian();
        let task = |chain: usize| RunChain {
            posterior: self.clone(),
            // Each search's particles are adjacent, so the chains start from different searches.
            start: particles[(2 * chain + 1) * particles.len() / (2 * count)].clone(),
            proposal: population.proposal.clone(),
            acceptance: population.acceptance,
            metric: metric.clone(),
            sampler,
            length,
            seed: seed.item(chain),
        };
        (0..count).map(task).collect()
    }
}

/// One search for the posterior's modes. It finds nothing if no start is possible.
#[derive(Serialize, Deserialize)]
pub struct Explore {
    posterior: Posterior,
    seed: Seed,
}

impl Task for Explore {
    const NAME: &'static str = "explore";
    type Output = Option<Search>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut target = Target::new(&self.posterior, context)?;
        let options = self.posterior.search_options();
        let mut rng = self.seed.rng();
        let mut particles = Vec::new();
        let mut impossible = Vec::new();
        for _ in 0..MOST_PRIOR_BATCHES {
            let starts = (0..options.particles)
                .map(|_| target.start(&mut rng))
                .collect::<Result<_>>()?;
            impossible.clear();
            for particle in Particle::all(starts, &mut target).await? {
                if particle.is_possible() {
                    particles.push(particle);
                } else {
                    impossible.push(particle);
                }
            }
            if 2 * particles.len() >= options.particles {
                break;
            }
        }
        particles.extend(impossible);
        particles.truncate(options.particles);
        Search::run(&mut target, particles, options, &mut rng).await
    }
}

/// One chain.
#[derive(Serialize, Deserialize)]
pub struct RunChain {
    posterior: Posterior,
    start: Particle,
    proposal: Proposal,
    acceptance: Acceptance,
    metric: Gaussian,
    sampler: Sampler,
    length: usize,
    seed: Seed,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Chain {
    /// In free coordinates.
    draws: Vec<Vec<f64>>,
    /// Of NUTS, after warm-up.
    transitions: Transitions,
}

impl Task for RunChain {
    const NAME: &'static str = "chain";
    type Output = Chain;

    async fn run(self, context: &Context) -> Result<Chain> {
        match self.sampler {
            Sampler::Nuts { options, thinning } => self.nuts(options, thinning, context).await,
            Sampler::Metropolis { independent_moves } => {
                self.metropolis(independent_moves, context).await
            }
        }
    }
}

impl RunChain {
    async fn nuts(
        &self,
        options: NutsOptions,
        thinning: usize,
        context: &Context,
    ) -> Result<Chain> {
        let mut target = Target::new(&self.posterior, context)?;
        let mut logp =
            |free: &[f64], gradient: &mut [f64]| target.logp_and_gradient(free, gradient);
        let mut rng = self.seed.rng();
        let mut chain = Chain::default();
        let start = &self.start.point;
        let Ok(mut nuts) = Nuts::new(&mut logp, &self.metric, start, options, &mut rng) else {
            // With no gradient to follow the chain stays put, fails, and leaves the work to the next sampler.
            chain.draws = vec![start.clone(); self.length];
            return Ok(chain);
        };
        for _ in 0..options.warm_up {
            nuts.advance()?;
            context.pause().await?;
        }
        for step in 1..=self.length * thinning {
            let transition = nuts.advance()?;
            transition.count_in(&mut chain.transitions);
            if step % thinning == 0 {
                self.keep(transition.point, &mut chain, context);
            }
            context.pause().await?;
        }
        Ok(chain)
    }

    async fn metropolis(&self, independent_moves: f64, context: &Context) -> Result<Chain> {
        let mut target = Target::new(&self.posterior, context)?;
        let mut sampler = Metropolis::new(
            self.start.clone(),
            self.proposal.clone(),
            self.acceptance,
            independent_moves,
            self.seed.rng(),
        );
        let mut chain = Chain::default();
        for _ in 0..self.length {
            let draw = sampler.draw(&mut target).await?;
            self.keep(draw.point, &mut chain, context);
        }
        Ok(chain)
    }

    fn keep(&self, draw: Vec<f64>, chain: &mut Chain, context: &Context) {
        chain.draws.push(draw);
        let done = chain.draws.len();
        if done.is_multiple_of(self.length.div_ceil(PROGRESS_REPORTS)) {
            context.report(Event::Progress(done as f64 / self.length as f64));
        }
    }
}
