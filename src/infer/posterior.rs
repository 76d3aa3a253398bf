//! A posterior as a value that can go to any worker, and as the density that the samplers see there.

use super::neural::{Dataset, Emulator, Evaluator};
use crate::data::Series;
use crate::error::Result;
use crate::math::Rng;
use crate::mcmc::{self, Density, LogDensity, Proposal};
use crate::model::Model;
use crate::simulate::{Likelihood, Prior, Simulator, Transform};
use crate::work::Context;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Serialize, Deserialize)]
pub struct Posterior {
    pub simulator: Rc<Simulator>,
    pub evidence: Evidence,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Evidence {
    Exact(Rc<Series>),
    /// The learned likelihood is raised to `power`.
    Neural {
        emulator: Rc<Emulator>,
        data: Rc<Dataset>,
        power: f64,
    },
}

/// The prior in free coordinates, which are unbounded and in which it is about one unit wide.
pub struct Space {
    pub prior: Prior,
    transform: Transform,
}

impl Space {
    pub fn new(model: &Model) -> Self {
        let mut prior = Prior::new(model);
        Self {
            transform: Transform::new(&mut prior),
            prior,
        }
    }

    /// The unknowns at free coordinates, and the log of the prior's density in those coordinates.
    pub fn locate(&mut self, free: &[f64]) -> (Vec<f64>, f64) {
        let mut point = vec![0.0; free.len()];
        let log_density =
            self.transform.to_point(free, &mut point) + self.prior.log_density(&point);
        (point, log_density)
    }

    /// A point that rounding has put on a bound goes very far out, and not to infinity.
    pub fn free(&self, point: &[f64]) -> Vec<f64> {
        let mut free = vec![0.0; point.len()];
        self.transform.to_free(point, &mut free);
        free.into_iter()
            .map(|value| {
                if value.is_infinite() {
                    30.0_f64.copysign(value)
                } else {
                    value
                }
            })
            .collect()
    }

    /// The unknowns, then the reported formulas.
    pub fn with_formulas(&mut self, model: &Model, mut point: Vec<f64>) -> Vec<f64> {
        let mut formulas = vec![0.0; model.reported.len()];
        self.prior.reported(&point, &mut formulas);
        point.extend(formulas);
        point
    }
}

pub struct Target<'a> {
    pub space: Space,
    likelihood: Source<'a>,
    context: &'a Context,
}

enum Source<'a> {
    /// Without and with the gradient.
    Exact(Box<[Likelihood; 2]>),
    Neural(Evaluator<'a>, f64),
}

impl<'a> Target<'a> {
    pub fn new(posterior: &'a Posterior, context: &'a Context) -> Result<Self> {
        let simulator = &posterior.simulator;
        let likelihood = match &posterior.evidence {
            Evidence::Exact(series) => Source::Exact(Box::new([
                Likelihood::new(simulator, series, false)?,
                Likelihood::new(simulator, series, true)?,
            ])),
            Evidence::Neural {
                emulator,
                data,
                power,
            } => Source::Neural(Evaluator::new(emulator, data), *power),
        };
        Ok(Self {
            space: Space::new(simulator.model()),
            likelihood,
            context,
        })
    }

    /// Where the likelihood was learned in a small region, tempering starts from that region and not from the prior.
    fn base(&self) -> Option<&'a Proposal> {
        match &self.likelihood {
            Source::Neural(evaluator, _) => evaluator.emulator.start(),
            Source::Exact(_) => None,
        }
    }

    /// A draw of what [`LogDensity::prior`] is the density of.
    pub fn start(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        if let Some(base) = self.base() {
            return Ok(base.jump(rng));
        }
        let mut point = vec![0.0; self.space.prior.names.len()];
        self.space.prior.sample(rng, &mut point)?;
        Ok(self.space.free(&point))
    }

    /// The log density of an exact posterior, whose gradient it sets.
    pub fn exact_slope(&mut self, free: &[f64], gradient: &mut [f64]) -> f64 {
        let (point, prior) = self.space.locate(free);
        let (Source::Exact(likelihoods), true) = (&mut self.likelihood, prior.is_finite()) else {
            return f64::NEG_INFINITY;
        };
        self.space.prior.gradient(&point, gradient);
        let likelihood = likelihoods[1].evaluate(&point, gradient);
        self.space.transform.pull_back(free, gradient);
        prior + likelihood
    }
}

impl Density for Target<'_> {
    async fn score(&mut self, frees: &[Vec<f64>]) -> Result<Vec<LogDensity>> {
        let mut scores = vec![LogDensity::IMPOSSIBLE; frees.len()];
        let base = self.base();
        let located = frees
            .iter()
            .enumerate()
            .map(|(index, free)| (index, self.space.locate(free)));
        let mut possible: Vec<_> = located
            .filter(|(_, (_, prior))| prior.is_finite())
            .collect();
        match &mut self.likelihood {
            Source::Exact(likelihoods) => {
                for (index, (point, prior)) in possible {
                    scores[index] =
                        LogDensity::new(prior, likelihoods[0].evaluate(&point, &mut []));
                    if index % 4 == 0 {
                        self.context.pause().await?;
                    }
                }
            }
            Source::Neural(evaluator, power) => {
                possible.retain(|(index, _)| evaluator.emulator.covers(&frees[*index]));
                let points: Vec<_> = possible
                    .iter()
                    .map(|(_, (point, _))| point.clone())
                    .collect();
                let likelihoods = evaluator
                    .log_likelihoods(&points, &mut self.space, self.context)
                    .await?;
                let chances = evaluator.log_chances(&points);
                for ((index, (_, prior)), (likelihood, chance)) in possible
                    .into_iter()
                    .zip(likelihoods.into_iter().zip(chances))
                {
                    let base = base.map_or(prior, |base| base.log_density(&frees[index]));
                    scores[index] =
                        LogDensity::new(base, prior - base + *power * (likelihood + chance));
                }
            }
        }
        Ok(scores)
    }

    async fn slope(&mut self, free: &[f64]) -> Result<(f64, Vec<f64>)> {
        if let Source::Neural(..) = self.likelihood {
            return mcmc::differences(self, free).await;
        }
        self.context.pause().await?;
        let mut gradient = vec![0.0; free.len()];
        Ok((self.exact_slope(free, &mut gradient), gradient))
    }
}
