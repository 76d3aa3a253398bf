//! One chain, as a task for a worker.

use super::effort::Sampler;
use super::posterior::{Posterior, Target};
use crate::error::Result;
use crate::math::{Rng, Seed};
use crate::mcmc::{
    Acceptance, Gaussian, Logp, Metropolis, Nuts, NutsOptions, Particle, Population, Proposal,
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

/// How a chain of NUTS is run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct NutsRun {
    pub options: NutsOptions,
    /// One transition in this many is a draw.
    pub thinning: usize,
    pub length: usize,
}

impl NutsRun {
    pub async fn chain<'a>(
        self,
        logp: Logp<'a>,
        metric: &'a Gaussian,
        start: &[f64],
        rng: &mut Rng,
        context: &Context,
    ) -> Result<Chain> {
        let mut chain = Chain::default();
        let Ok(mut nuts) = Nuts::new(logp, metric, start, self.options, rng) else {
            return Ok(Chain::stuck(start, self.length));
        };
        for _ in 0..self.options.warm_up {
            nuts.advance()?;
            context.pause().await?;
        }
        for step in 1..=self.length * self.thinning {
            let transition = nuts.advance()?;
            transition.count_in(&mut chain.transitions);
            if step % self.thinning == 0 {
                chain.keep(transition.point, self.length, context);
            }
            context.pause().await?;
        }
        Ok(chain)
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
        let run = NutsRun {
            options,
            thinning,
            length: self.length,
        };
        let mut rng = self.seed.rng();
        run.chain(
            &mut logp,
            &self.metric,
            &self.start.point,
            &mut rng,
            context,
        )
        .await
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
            chain.keep(draw.point, self.length, context);
        }
        Ok(chain)
    }
}

impl Chain {
    /// With no gradient to follow a chain stays put, fails, and leaves the work to the next sampler.
    pub fn stuck(start: &[f64], length: usize) -> Self {
        Self {
            draws: vec![start.to_vec(); length],
            ..Self::default()
        }
    }

    /// Adds one of the `length` draws that it is to have.
    pub fn keep(&mut self, draw: Vec<f64>, length: usize, context: &Context) {
        self.draws.push(draw);
        let done = self.draws.len();
        if done.is_multiple_of(length.div_ceil(PROGRESS_REPORTS)) {
            context.report(Event::Progress(done as f64 / length as f64));
        }
    }
}
