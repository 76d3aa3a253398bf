//! Independent searches for a posterior's modes, as tasks for workers.

use super::posterior::{Posterior, Target};
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::mcmc::{Mode, Particle, Population, Search};
use crate::simulate::Status;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

/// As many as the default chains, so that each chain starts from a search of its own.
const SEARCHES: usize = 4;
/// A search draws up to this many times its number of particles, to find some that are possible.
const MOST_PRIOR_BATCHES: usize = 40;
/// How many runs are tried, to say why no point is possible.
const DIAGNOSTIC_RUNS: usize = 8;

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

    pub async fn why_impossible(&self, seed: Seed, context: &Context) -> Result<Error> {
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
