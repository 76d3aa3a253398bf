//! One chain, as a task for a worker.

use super::effort::Sampler;
use super::posterior::{Posterior, Target};
use crate::error::Result;
use crate::math::Seed;
use crate::mcmc::{
    Acceptance, Gaussian, Metropolis, Nuts, NutsOptions, Particle, Population, Proposal,
};
use crate::report::convergence::Transitions;
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};

/// How many times a chain reports its progress.
const PROGRESS_REPORTS: usize = 20;

impl Posterior {
    /// `count` chains of `length` draws, which start from the population.
    pub(super) fn chains(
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
    pub draws: Vec<Vec<f64>>,
    /// Of NUTS, after warm-up.
    pub transitions: Transitions,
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
