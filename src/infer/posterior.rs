//! A posterior as a value that can go to any worker, and as the density that the samplers see there.

use super::inference::Inference;
use super::route::ExactKind;
use crate::data::Series;
use crate::error::Result;
use crate::likelihood::Likelihood;
use crate::likelihood::neural::{Dataset, Emulator, Neural};
use crate::math::{Rng, Seed};
use crate::mcmc::{self, Density, LogDensity, Proposal};
use crate::problem::Space;
use crate::simulate::Simulator;
use crate::work::Context;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Serialize, Deserialize)]
pub struct Posterior {
    pub simulator: Rc<Simulator>,
    pub source: Source,
}

/// What a worker builds the likelihood from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    Exact(ExactKind, Rc<Series>),
    /// The learned likelihood is raised to `power`.
    Neural {
        emulator: Rc<Emulator>,
        data: Rc<Dataset>,
        power: f64,
    },
}

impl Posterior {
    pub fn exact(inference: &Inference, kind: ExactKind) -> Self {
        Self {
            simulator: inference.simulator.clone(),
            source: Source::Exact(kind, Rc::new(inference.observed.series.clone())),
        }
    }

    /// The learned likelihood is raised to `power`.
    pub fn neural(
        simulator: Rc<Simulator>,
        emulator: Rc<Emulator>,
        data: Dataset,
        power: f64,
    ) -> Self {
        let data = Rc::new(data);
        Self {
            simulator,
            source: Source::Neural {
                emulator,
                data,
                power,
            },
        }
    }
}

pub struct Target<'a> {
    pub space: Space,
    pub likelihood: Box<dyn Likelihood + 'a>,
    /// Where the likelihood was learned in a small region, tempering starts from that region and not from the prior.
    base: Option<&'a Proposal>,
    /// For a likelihood that is a random estimate. It moves on with each use.
    seed: Seed,
    context: &'a Context,
}

impl<'a> Target<'a> {
    pub fn new(posterior: &'a Posterior, context: &'a Context) -> Result<Self> {
        let problem = &posterior.simulator.problem;
        let (likelihood, base): (Box<dyn Likelihood>, _) = match &posterior.source {
            Source::Exact(kind, series) => (kind.likelihood(problem, series)?, None),
            Source::Neural {
                emulator,
                data,
                power,
            } => (
                Box::new(Neural::new(&problem.model, emulator, data, *power)),
                emulator.start(),
            ),
        };
        Ok(Self {
            space: Space::new(&problem.model),
            likelihood,
            base,
            seed: Seed(0),
            context,
        })
    }

    /// A draw of what [`LogDensity::prior`] is the density of.
    pub fn start(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        if let Some(base) = self.base {
            return Ok(base.jump(rng));
        }
        let mut point = vec![0.0; self.space.prior.names.len()];
        self.space.prior.sample(rng, &mut point)?;
        Ok(self.space.free(&point))
    }

    /// At points in the unknowns' own units.
    pub async fn log_likelihoods(&mut self, points: &[Vec<f64>]) -> Result<Vec<f64>> {
        if self.likelihood.properties().is_noisy {
            self.seed = self.seed.item(0);
        }
        self.likelihood
            .log_likelihoods(points, self.seed, self.context)
            .await
    }

    /// The log density of a posterior whose likelihood has a gradient, which it sets.
    pub fn logp_and_gradient(&mut self, free: &[f64], gradient: &mut [f64]) -> f64 {
        let (point, prior) = self.space.locate(free);
        if !prior.is_finite() {
            return f64::NEG_INFINITY;
        }
        self.space.prior.gradient(&point, gradient);
        let likelihood = self.likelihood.with_gradient(&point, gradient);
        self.space.transform.pull_back(free, gradient);
        prior + likelihood.unwrap_or(f64::NEG_INFINITY)
    }
}

impl Density for Target<'_> {
    async fn log_densities(&mut self, frees: &[Vec<f64>]) -> Result<Vec<LogDensity>> {
        let mut points = Vec::new();
        // The index and the prior's log density of each of those points.
        let mut possible = Vec::new();
        for (index, free) in frees.iter().enumerate() {
            let (point, prior) = self.space.locate(free);
            if prior.is_finite() {
                points.push(point);
                possible.push((index, prior));
            }
        }
        let likelihoods = self.log_likelihoods(&points).await?;
        let mut densities = vec![LogDensity::IMPOSSIBLE; frees.len()];
        for ((index, prior), likelihood) in possible.into_iter().zip(likelihoods) {
            let base = self
                .base
                .map_or(prior, |base| base.log_density(&frees[index]));
            densities[index] = LogDensity::new(base, prior - base + likelihood);
        }
        Ok(densities)
    }

    async fn gradient(&mut self, free: &[f64]) -> Result<(f64, Vec<f64>)> {
        if !self.likelihood.properties().has_gradient {
            return mcmc::differences(self, free).await;
        }
        self.context.pause().await?;
        let mut gradient = vec![0.0; free.len()];
        Ok((self.logp_and_gradient(free, &mut gradient), gradient))
    }
}
