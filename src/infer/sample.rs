//! From a posterior to draws: independent searches for its modes, then chains, run again until they are good.

use super::checks::Convergence;
use super::draws::Draws;
use super::posterior::{Evidence, Posterior, Target};
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::mcmc::{
    Acceptance, Chain, Effort, Gaussian, Nuts, Particle, Population, Proposal, Search,
};
use crate::simulate::Status;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};

const SEARCHES: usize = 4;
/// Exact draws are made again if they are worth less than this share of their number.
const AIM: f64 = 0.5;
/// A search draws up to this many times its number of particles, to find some that are possible.
const PATIENCE: usize = 40;

pub struct Sample {
    pub draws: Draws,
    pub convergence: Convergence,
    /// How many separate modes matter.
    pub modes: usize,
    /// The name of the sampler that made the draws.
    pub sampler: &'static str,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Sampler {
    Metropolis {
        renewals: f64,
    },
    Nuts {
        warm_up: usize,
        acceptance: f64,
        thinning: usize,
    },
}

/// The samplers to try, in turn. NUTS cannot cross between modes, and loses its way at the wall of a constraint.
fn samplers(posterior: &Posterior, modes: usize) -> [Sampler; 3] {
    let metropolis = |renewals| Sampler::Metropolis { renewals };
    let careful = Sampler::Nuts {
        warm_up: 300,
        acceptance: 0.9,
        thinning: 2,
    };
    // With few unknowns a path is short and cheap, and its end is not far from its start.
    let thinning = if posterior.simulator.model().unknown_names().len() <= 4 {
        2
    } else {
        1
    };
    match posterior.evidence {
        Evidence::Neural { .. } if posterior.is_costly() => [1.0, 3.0, 8.0].map(metropolis),
        Evidence::Neural { .. } => [2.0, 4.0, 10.0].map(metropolis),
        Evidence::Exact(_) if modes > 1 || !posterior.simulator.model().constraints.is_empty() => {
            [metropolis(4.0), metropolis(10.0), careful]
        }
        Evidence::Exact(_) => [
            Sampler::Nuts {
                warm_up: 100,
                acceptance: 0.8,
                thinning,
            },
            careful,
            metropolis(10.0),
        ],
    }
}

impl Posterior {
    /// A flow over many rows is slow to score, and gives a posterior that is nearly normal and easy to draw from.
    fn is_costly(&self) -> bool {
        matches!(&self.evidence, Evidence::Neural { data, .. } if data.rows() > 200)
    }

    fn effort(&self) -> Effort {
        let unknowns = self.simulator.model().unknown_names().len();
        match &self.evidence {
            Evidence::Exact(_) => Effort {
                particles: (16 * unknowns).clamp(96, 512),
                sweeps: 4,
                climbs: 8,
            },
            Evidence::Neural { .. } if self.is_costly() => Effort {
                particles: (16 * unknowns).clamp(40, 512),
                sweeps: 5,
                climbs: 0,
            },
            Evidence::Neural { data, .. } => {
                let climbs = if data.rows() < 8 { 4 } else { 2 };
                Effort {
                    particles: (80 * unknowns).clamp(160, 800),
                    sweeps: 10,
                    climbs,
                }
            }
        }
    }

    /// A population spread over the posterior, in free coordinates, and the number of its modes.
    pub async fn search(&self, seed: Seed, context: &Context) -> Result<(Population, usize)> {
        let tasks = (0..SEARCHES).map(|index| Explore {
            posterior: self.clone(),
            seed: seed.stage("search").item(index),
        });
        let searches: Vec<_> = context.map(tasks).await?.into_iter().flatten().collect();
        if searches.is_empty() {
            return Err(self.why_impossible(seed, context).await?);
        }
        Search::pool(
            searches,
            &mut Target::new(self, context)?,
            self.effort(),
            &mut seed.stage("pool").rng(),
        )
        .await
    }

    async fn why_impossible(&self, seed: Seed, context: &Context) -> Result<Error> {
        let simulator = &self.simulator;
        let points = crate::simulate::Prior::new(simulator.model()).draw(8, seed)?;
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

    /// `draws` is rounded up to a multiple of `chains`.
    pub async fn sample(
        &self,
        draws: usize,
        chains: usize,
        seed: Seed,
        context: &Context,
    ) -> Result<Sample> {
        let (mut population, modes) = self.search(seed, context).await?;
        let model = self.simulator.model();
        let mut target = Target::new(self, context)?;
        let mut best = None::<Sample>;
        let mut rng = seed.stage("settle").rng();
        for (attempt, sampler) in samplers(self, modes).into_iter().enumerate() {
            if attempt > 0 {
                population
                    .settle(&mut target, 2 * self.effort().sweeps, &mut rng)
                    .await?;
            }
            let particles = &population.particles;
            let metric = population.gaussian();
            let tasks = (0..chains).map(|chain| RunChain {
                posterior: self.clone(),
                // Each search's particles are adjacent, so the chains start from different searches.
                start: particles[(2 * chain + 1) * particles.len() / (2 * chains)].clone(),
                proposal: population.proposal.clone(),
                pace: population.pace,
                metric: metric.clone(),
                sampler,
                length: draws.div_ceil(chains),
                seed: seed.stage("chain").item(attempt).item(chain),
            });
            let (frees, divergences): (Vec<_>, Vec<usize>) =
                context.map(tasks).await?.into_iter().unzip();
            let frees = frees.concat();
            let rows = frees.iter().map(|free| {
                let (point, _) = target.space.locate(free);
                target.space.with_formulas(model, point)
            });
            let draws = Draws::new(model, &rows.collect::<Vec<_>>(), chains);
            let convergence = Convergence::of(&draws, divergences.iter().sum());
            let is_thin = attempt == 0
                && matches!(self.evidence, Evidence::Exact(_))
                && convergence.least_size() < AIM * draws.count().min(4000) as f64;
            let is_good = convergence.shortfall() <= 1.0 && !is_thin;
            if is_good
                || best
                    .as_ref()
                    .is_none_or(|best| convergence.shortfall() < best.convergence.shortfall())
            {
                let sampler = if let Sampler::Nuts { .. } = sampler {
                    "NUTS"
                } else {
                    "Metropolis"
                };
                best = Some(Sample {
                    draws,
                    convergence,
                    modes,
                    sampler,
                });
            }
            if is_good {
                break;
            }
            // The draws have seen more of the posterior than the population has.
            let spaced = frees
                .iter()
                .step_by(frees.len().div_ceil(1500))
                .cloned()
                .collect();
            population
                .particles
                .extend(Particle::all(spaced, &mut target).await?);
        }
        Ok(best.expect("a sampler has run"))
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
        let effort = self.posterior.effort();
        let mut rng = self.seed.rng();
        let mut possible = Vec::new();
        let mut impossible = Vec::new();
        for _ in 0..PATIENCE {
            let starts = (0..effort.particles)
                .map(|_| target.start(&mut rng))
                .collect::<Result<_>>()?;
            let particles = Particle::all(starts, &mut target).await?;
            impossible = particles
                .iter()
                .filter(|particle| !particle.is_possible())
                .cloned()
                .collect();
            possible.extend(particles.into_iter().filter(Particle::is_possible));
            if 2 * possible.len() >= effort.particles {
                break;
            }
        }
        let particles = possible
            .into_iter()
            .chain(impossible)
            .take(effort.particles)
            .collect();
        Search::run(&mut target, particles, effort, &mut rng).await
    }
}

/// One chain, giving its draws in free coordinates and how many of its transitions diverged.
#[derive(Serialize, Deserialize)]
pub struct RunChain {
    posterior: Posterior,
    start: Particle,
    proposal: Proposal,
    pace: Acceptance,
    metric: Gaussian,
    sampler: Sampler,
    length: usize,
    seed: Seed,
}

impl Task for RunChain {
    const NAME: &'static str = "chain";
    type Output = (Vec<Vec<f64>>, usize);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut target = Target::new(&self.posterior, context)?;
        let mut rng = self.seed.rng();
        let mut draws = Vec::with_capacity(self.length);
        let mut divergences = 0;
        let mut keep = |point| {
            draws.push(point);
            if draws.len() % self.length.div_ceil(20) == 0 {
                context.report(Event::Progress(draws.len() as f64 / self.length as f64));
            }
        };
        match self.sampler {
            Sampler::Nuts {
                warm_up,
                acceptance,
                thinning,
            } => {
                let mut slope =
                    |free: &[f64], gradient: &mut [f64]| target.exact_slope(free, gradient);
                if let Ok(mut nuts) = Nuts::new(
                    &mut slope,
                    &self.metric,
                    &self.start.point,
                    warm_up,
                    acceptance,
                    &mut rng,
                ) {
                    for step in 1..=warm_up + self.length * thinning {
                        let transition = nuts.advance()?;
                        if step > warm_up && (step - warm_up) % thinning == 0 {
                            divergences += usize::from(transition.diverged);
                            keep(transition.point);
                        }
                        context.pause().await?;
                    }
                } else {
                    // With no gradient to follow the chain stays put, fails, and leaves the work to the next sampler.
                    (0..self.length).for_each(|_| keep(self.start.point.clone()));
                }
            }
            Sampler::Metropolis { renewals } => {
                let mut chain = Chain::new(self.start, self.proposal, self.pace, renewals, rng);
                for _ in 0..self.length {
                    keep(chain.draw(&mut target).await?.point);
                }
            }
        }
        Ok((draws, divergences))
    }
}
