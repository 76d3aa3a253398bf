//! Metropolis moves built on a mixture q, in which each component also has wider copies to give it heavy tails.
//!
//! A *jump* is a fresh draw from q. A *step* picks a component by its share of q at the current point and moves part
//! of the way to a fresh draw from it, y = μ + √(1 − ρ²)(x − μ) + ρ(draw − μ), as in the preconditioned Crank-Nicolson
//! method (Cotter, Roberts, Stuart and White, 2013). Both are reversible under q, so both are accepted with probability
//! min(1, w(y)/w(x)), where w = target/q.

use super::density::Particle;
use super::gaussian::Gaussian;
use super::mixture::{Component, Mixture};
use super::weights::{choose, log_sum_exp};
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// One copy of a component.
struct Inflation {
    /// The factor on its sds.
    scale: f64,
    /// Its share of the component's weight.
    share: f64,
}

/// Together these have tails like Student's t, which keep w bounded where the mixture is too narrow.
const COPIES: [Inflation; 3] = [
    Inflation {
        scale: 1.0,
        share: 0.85,
    },
    Inflation {
        scale: 1.7,
        share: 0.12,
    },
    Inflation {
        scale: 4.0,
        share: 0.03,
    },
];
/// Steps are tuned to be accepted this often, near the best rate for a random walk in a few dimensions.
const TARGET_ACCEPTANCE: f64 = 0.3;
/// How far the log of the step size moves for a unit of error in that rate. There are only a few sweeps to tune in.
const ADAPTATION_GAIN: f64 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub mixture: Mixture,
    /// What each copy adds to the log of its component's peak.
    log_factors: [f64; COPIES.len()],
    /// The weight of each copy of each component.
    weights: Vec<f64>,
}

impl Proposal {
    pub fn new(mixture: Mixture) -> Self {
        let size = mixture.components[0].gaussian.mean.len() as f64;
        let mut weights = Vec::new();
        for component in &mixture.components {
            let weight = libm::exp(component.log_weight);
            weights.extend(COPIES.map(|copy| copy.share * weight));
        }
        Self {
            mixture,
            log_factors: COPIES.map(|copy| libm::log(copy.share) - size * libm::log(copy.scale)),
            weights,
        }
    }

    /// The weighted log density of each copy of each component.
    fn log_terms(&self, point: &[f64]) -> Vec<f64> {
        let mut white = Vec::with_capacity(point.len());
        let mut terms = Vec::with_capacity(self.weights.len());
        for Component {
            log_weight,
            gaussian,
        } in &self.mixture.components
        {
            let peak = log_weight + gaussian.log_peak;
            let distance = gaussian.whiten(point, &mut white);
            for (copy, log_factor) in COPIES.iter().zip(self.log_factors) {
                terms.push(peak + log_factor - 0.5 * distance / (copy.scale * copy.scale));
            }
        }
        terms
    }

    pub fn log_density(&self, point: &[f64]) -> f64 {
        log_sum_exp(&self.log_terms(point))
    }

    /// log w, for the likelihood raised to `power`.
    pub fn log_weight(&self, particle: &Particle, power: f64) -> f64 {
        particle.log_density.tempered(power) - self.log_density(&particle.point)
    }

    /// A component and the scale of one of its copies, chosen by a weight for each copy.
    fn choose_copy(&self, weights: &[f64], rng: &mut Rng) -> (&Gaussian, f64) {
        let index = choose(weights, rng);
        let component = &self.mixture.components[index / COPIES.len()];
        (&component.gaussian, COPIES[index % COPIES.len()].scale)
    }

    pub fn jump(&self, rng: &mut Rng) -> Vec<f64> {
        let (gaussian, scale) = self.choose_copy(&self.weights, rng);
        gaussian.sample(scale, rng)
    }

    /// `size` is ρ, from 0 to 1.
    pub fn step(&self, from: &[f64], size: f64, rng: &mut Rng) -> Vec<f64> {
        let mut shares = self.log_terms(from);
        let largest = shares.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for share in &mut shares {
            *share = libm::exp(*share - largest);
        }
        let (gaussian, scale) = self.choose_copy(&shares, rng);
        let mut point = gaussian.sample(size * scale, rng);
        let kept = (1.0 - size * size).sqrt();
        for (axis, to) in point.iter_mut().enumerate() {
            *to += kept * (from[axis] - gaussian.mean[axis]);
        }
        point
    }

    /// Whether one from a file has this many dimensions.
    pub fn fits(&self, size: usize) -> bool {
        self.mixture.fits(size)
            && self.weights.len() == self.mixture.components.len() * COPIES.len()
    }
}

/// The shares of a proposal's jumps and steps that are accepted, and the size of those steps.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Acceptance {
    pub jumps: f64,
    pub steps: f64,
    pub step_size: f64,
}

impl Default for Acceptance {
    /// The first two sweeps measure both rates. A step starts by replacing half of a point's variance.
    fn default() -> Self {
        Self {
            jumps: 0.5,
            steps: TARGET_ACCEPTANCE,
            step_size: 0.7,
        }
    }
}

impl Acceptance {
    /// One minus the autocorrelation over a step: the share of an independent move that it amounts to.
    pub fn step_decorrelation(self) -> f64 {
        self.steps * (1.0 - (1.0 - self.step_size * self.step_size).sqrt())
    }

    pub fn adapt_step_size(&mut self) {
        let factor = libm::exp(ADAPTATION_GAIN * (self.steps - TARGET_ACCEPTANCE));
        self.step_size = (self.step_size * factor).min(1.0);
    }
}

/// Where a Metropolis chain is, with log w there.
pub struct ChainState {
    pub particle: Particle,
    log_weight: f64,
}

impl ChainState {
    pub fn new(particle: Particle, proposal: &Proposal, power: f64) -> Self {
        Self {
            log_weight: proposal.log_weight(&particle, power),
            particle,
        }
    }

    /// Moves to `candidate` by the Metropolis rule, and says whether it did.
    pub fn accept_or_reject(&mut self, candidate: Self, rng: &mut Rng) -> bool {
        let accepted = libm::log(rng.random()) < candidate.log_weight - self.log_weight;
        if accepted {
            *self = candidate;
        }
        accepted
    }
}
