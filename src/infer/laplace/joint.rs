//! The joint density of all the unknowns, in free coordinates, and its parts for each replicate.

use super::structure::Structure;
use crate::error::Result;
use crate::infer::posterior::{Posterior, Target};
use crate::problem::{Condition, Hierarchy};
use crate::work::Context;

pub struct Joint<'a> {
    pub target: Target<'a>,
    pub hierarchy: Hierarchy,
    pub structure: Structure,
    pub conditions: &'a [Condition],
    pub context: &'a Context,
}

/// A point in free coordinates, with its log densities. Each is minus infinity where it is impossible.
#[derive(Clone)]
pub struct Scored {
    pub free: Vec<f64>,
    pub logp: f64,
    /// For each replicate, about the part that its own unknowns bear on.
    pub parts: Vec<f64>,
}

impl<'a> Joint<'a> {
    pub fn new(posterior: &'a Posterior, context: &'a Context) -> Result<Self> {
        let problem = &posterior.simulator.problem;
        let target = Target::new(posterior, context)?;
        let mut hierarchy = Hierarchy::new(&problem.model);
        Ok(Self {
            structure: Structure::new(&problem.conditions, &target.space, &mut hierarchy),
            target,
            hierarchy,
            conditions: &problem.conditions,
            context,
        })
    }

    /// The unknowns in their own units, and the slope of each by its free coordinate.
    pub fn locate(&self, free: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let transform = &self.target.space.transform;
        let axes = free.iter().enumerate();
        axes.map(|(unknown, &free)| transform.along(unknown, free))
            .unzip()
    }

    pub async fn score(&mut self, free: Vec<f64>) -> Result<Scored> {
        self.context.pause().await?;
        let (point, mut logp) = self.target.space.locate(&free);
        let mut parts = vec![0.0; self.conditions.len()];
        let likelihood = &mut self.target.likelihood;
        likelihood.by_condition(&point, &mut |index, term, _| parts[index] = term);
        logp += parts.iter().sum::<f64>();

        let mut priors: Vec<_> = free.iter().map(|free| -0.5 * free * free).collect();
        self.hierarchy.evaluate(&point);
        let children = self.hierarchy.children.iter();
        for (&child, &[residual, log_spread]) in children.zip(self.hierarchy.terms()) {
            let standard = residual * libm::exp(-log_spread);
            priors[child] = -0.5 * standard * standard - log_spread;
        }
        for (owner, prior) in self.structure.owners.iter().zip(priors) {
            owner.inspect(|&owner| parts[owner] += prior);
        }
        for value in parts.iter_mut().chain([&mut logp]) {
            *value = value.max(f64::NEG_INFINITY);
        }
        Ok(Scored { free, logp, parts })
    }

    /// `first`, but with the own unknowns of `second` in each replicate for which `prefers` holds.
    pub fn spliced(
        &self,
        first: &[f64],
        second: &[f64],
        prefers: impl Fn(usize) -> bool,
    ) -> Vec<f64> {
        let owners = self.structure.owners.iter().enumerate();
        let chosen = owners.map(|(unknown, owner)| match owner.is_some_and(&prefers) {
            true => second[unknown],
            false => first[unknown],
        });
        chosen.collect()
    }

    /// The best of each replicate from two points that agree in all that replicates share.
    pub async fn best_of(&mut self, first: &Scored, second: &Scored) -> Result<Scored> {
        let prefers = |owner: usize| second.parts[owner] > first.parts[owner];
        self.score(self.spliced(&first.free, &second.free, prefers))
            .await
    }
}
