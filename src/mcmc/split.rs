//! Hamiltonian Monte Carlo for a density that is nearly a standard normal (Shahbaba, Lan, Johnson and Neal, 2014).
//!
//! The normal's own motion is a rotation, which is taken exactly, so only the difference from it limits the step. A quarter
//! turn then gives an independent draw, often for one gradient where NUTS would take seven to find its U-turn.

use super::gaussian::Gaussian;
use super::nuts::{Logp, Transition, Whitened};
use crate::math::{Rng, dot};
use rand::RngExt;
use rand_distr::StandardNormal;
use std::ops::Range;

/// The angle of a trajectory, which varies about a quarter turn so that no direction comes back to where it was.
const ANGLES: Range<f64> = 1.35..1.9;
/// This share of trajectories take steps half as long, which frees a chain from a place of unusual curvature.
const CAREFUL_SHARE: f64 = 0.15;
/// An energy error beyond this is a divergence, as in Stan.
const DIVERGENT_ERROR: f64 = 1000.0;

pub struct SplitHamiltonian<'a> {
    density: Whitened<'a>,
    /// The sd that each white coordinate is taken to have.
    scales: Vec<f64>,
    here: State,
}

#[derive(Clone)]
struct State {
    white: Vec<f64>,
    gradient: Vec<f64>,
    logp: f64,
}

impl<'a> SplitHamiltonian<'a> {
    /// `metric` is as for NUTS. Nothing if there is no finite gradient at the start.
    pub fn new(logp: Logp<'a>, metric: &'a Gaussian, start: &[f64]) -> Option<Self> {
        let mut density = Whitened::new(logp, metric, start.len());
        let white = density.whiten(start);
        let mut gradient = vec![0.0; white.len()];
        let logp = density.evaluate(&white, &mut gradient)?;
        let here = State {
            white,
            gradient,
            logp,
        };
        Some(Self {
            density,
            scales: vec![1.0; start.len()],
            here,
        })
    }

    /// Takes the white coordinates to have these sds from now on.
    pub fn set_scales(&mut self, scales: &[f64]) {
        self.scales.copy_from_slice(scales);
    }

    /// The present point, in the metric's white coordinates.
    pub fn white(&self) -> &[f64] {
        &self.here.white
    }

    /// One trajectory in steps of about this angle, and the chance with which it was accepted.
    pub fn advance(&mut self, step: f64, rng: &mut Rng) -> (Transition, f64) {
        let angle = rng.random_range(ANGLES);
        // Rounding at random lets the mean cost follow the step smoothly.
        let count = (angle / step + rng.random::<f64>()).floor().max(1.0) as u32;
        let count = count << u32::from(rng.random_bool(CAREFUL_SHARE));
        let normals = self.here.white.iter().map(|_| rng.sample(StandardNormal));
        let mut momentum: Vec<f64> = normals.collect();
        let energy = 0.5 * dot(&momentum, &momentum) - self.here.logp;
        let end = self.trajectory(&mut momentum, angle / f64::from(count), count);
        let logp = end.as_ref().map_or(f64::NEG_INFINITY, |end| end.logp);
        let error = 0.5 * dot(&momentum, &momentum) - logp - energy;
        let chance = libm::exp(-error).min(1.0);
        if let Some(end) = end.filter(|_| rng.random::<f64>() < chance) {
            self.here = end;
        }
        let transition = Transition {
            point: self.density.colour(&self.here.white),
            diverged: error > DIVERGENT_ERROR,
            saturated: false,
        };
        (transition, chance)
    }

    /// Nothing if it meets a point that is impossible.
    fn trajectory(&mut self, momentum: &mut [f64], step: f64, count: u32) -> Option<State> {
        let (sine, cosine) = libm::sincos(step);
        let mut state = self.here.clone();
        for _ in 0..count {
            state.kick(momentum, &self.scales, 0.5 * step);
            for ((white, momentum), scale) in
                state.white.iter_mut().zip(&mut *momentum).zip(&self.scales)
            {
                let turned = cosine * *white + sine * *momentum * scale;
                *momentum = cosine * *momentum - sine * *white / scale;
                *white = turned;
            }
            state.logp = self.density.evaluate(&state.white, &mut state.gradient)?;
            state.kick(momentum, &self.scales, 0.5 * step);
        }
        Some(state)
    }
}

impl State {
    /// By the part of the force that the normal law does not have.
    fn kick(&self, momentum: &mut [f64], scales: &[f64], time: f64) {
        let coordinates = self.gradient.iter().zip(&self.white).zip(scales);
        for (momentum, ((slope, white), scale)) in momentum.iter_mut().zip(coordinates) {
            *momentum += time * (slope * scale + white / scale);
        }
    }
}
