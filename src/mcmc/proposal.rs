//! Metropolis moves built on a mixture q, in which each component also has wider copies to give it heavy tails.
//!
//! A *jump* is a fresh draw from q. A *step* picks a component by its share of q at the current point and moves part
//! of the way to a fresh draw from it, y = μ + √(1 − ρ²)(x − μ) + ρ(draw − μ), as in the preconditioned Crank-Nicolson
//! method (Cotter, Roberts, Stuart and White, 2013). Both are reversible under q, so both are accepted with chance
//! min(1, w(y)/w(x)), where w = target/q.

use super::mixture::{choose, log_sum_exp};
use super::{Mixture, Particle};
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The copies of a component: the factor on its sds, and the share of its weight.
const COPIES: [(f64, f64); 3] = [(1.0, 0.85), (1.7, 0.12), (4.0, 0.03)];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub mixture: Mixture,
    /// What each copy adds to the log of its component's peak.
    log_factors: [f64; 3],
    /// The weight of each copy of each component.
    weights: Vec<f64>,
}

impl Proposal {
    pub fn new(mixture: Mixture) -> Self {
        let size = mixture.components[0].1.mean.len() as f64;
        let weights = mixture
            .components
            .iter()
            .flat_map(|(weight, _)| COPIES.map(|(_, share)| share * libm::exp(*weight)));
        let log_factors = COPIES.map(|(scale, share)| libm::log(share) - size * libm::log(scale));
        Self {
            weights: weights.collect(),
            log_factors,
            mixture,
        }
    }

    fn log_terms(&self, point: &[f64]) -> Vec<f64> {
        let mut white = Vec::with_capacity(point.len());
        let mut terms = Vec::with_capacity(self.weights.len());
        for (weight, gaussian) in &self.mixture.components {
            let peak = weight + gaussian.log_peak;
            let distance = gaussian.whiten(point, &mut white);
            let copies = COPIES.iter().zip(self.log_factors);
            terms.extend(
                copies.map(|((scale, _), factor)| peak + factor - 0.5 * distance / (scale * scale)),
            );
        }
        terms
    }

    pub fn log_density(&self, point: &[f64]) -> f64 {
        log_sum_exp(&self.log_terms(point))
    }

    /// log w, for the likelihood raised to `power`.
    pub fn log_weight(&self, particle: &Particle, power: f64) -> f64 {
        particle.score.tempered(power) - self.log_density(&particle.point)
    }

    pub fn jump(&self, rng: &mut Rng) -> Vec<f64> {
        let copy = choose(self.weights.iter().copied(), rng);
        self.mixture.components[copy / COPIES.len()]
            .1
            .sample(COPIES[copy % COPIES.len()].0, rng)
    }

    /// `stride` is ρ, from 0 to 1.
    pub fn step(&self, from: &[f64], stride: f64, rng: &mut Rng) -> Vec<f64> {
        let mut shares = self.log_terms(from);
        let largest = shares.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        shares
            .iter_mut()
            .for_each(|share| *share = libm::exp(*share - largest));
        let copy = choose(shares.iter().copied(), rng);
        let gaussian = &self.mixture.components[copy / COPIES.len()].1;
        let mut point = gaussian.sample(stride * COPIES[copy % COPIES.len()].0, rng);
        let kept = (1.0 - stride * stride).sqrt();
        point
            .iter_mut()
            .zip(from.iter().zip(&gaussian.mean))
            .for_each(|(to, (from, mean))| *to += kept * (from - mean));
        point
    }

    /// Whether one from a file has this many dimensions.
    pub fn fits(&self, size: usize) -> bool {
        self.mixture.fits(size)
            && self.weights.len() == self.mixture.components.len() * COPIES.len()
    }
}

/// A particle with its log w.
pub struct Walker {
    pub particle: Particle,
    log_weight: f64,
}

impl Walker {
    pub fn new(particle: Particle, proposal: &Proposal, power: f64) -> Self {
        Self {
            log_weight: proposal.log_weight(&particle, power),
            particle,
        }
    }

    /// Moves to `candidate` by the Metropolis rule, and says whether it did.
    pub fn consider(&mut self, candidate: Self, rng: &mut Rng) -> bool {
        let accepted = libm::log(rng.random()) < candidate.log_weight - self.log_weight;
        if accepted {
            *self = candidate;
        }
        accepted
    }
}
