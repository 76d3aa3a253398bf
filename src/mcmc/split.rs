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
/// A coordinate has a long tail if, this many sds out, the log density has fallen by less than this. A normal's falls by 8.
const PROBE: f64 = 4.0;
const LONG_TAIL_FALL: f64 = 4.5;
/// Jumps are from Student's t with two degrees of freedom and this scale, which outlasts an exponential tail.
const JUMP_SCALE: f64 = 1.2;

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

    /// Those of the first `count` coordinates in which the density has a long tail, as the log of a spread does when the
    /// spread could be zero. Trajectories seldom enter such a tail, and stick there when they do.
    pub fn long_tails(&mut self, count: usize) -> Vec<usize> {
        let centre = vec![0.0; self.here.white.len()];
        let mut gradient = centre.clone();
        let peak = self
            .density
            .evaluate(&centre, &mut gradient)
            .unwrap_or(f64::NAN);
        let is_long = |&coordinate: &usize| {
            [-PROBE, PROBE].into_iter().any(|end| {
                let mut white = centre.clone();
                white[coordinate] = end;
                let logp = self.density.evaluate(&white, &mut gradient);
                logp.is_some_and(|logp| peak - logp < LONG_TAIL_FALL)
            })
        };
        (0..count).filter(is_long).collect()
    }

    /// Metropolis and Hastings's step to a fresh value of one coordinate, from a law with heavy tails.
    pub fn jump(&mut self, coordinate: usize, rng: &mut Rng) {
        let log_proposal =
            |white: f64| -1.5 * libm::log(2.0 + (white / JUMP_SCALE) * (white / JUMP_SCALE));
        let share: f64 = rng.random();
        let mut next = self.here.clone();
        next.white[coordinate] =
            JUMP_SCALE * (2.0 * share - 1.0) / (2.0 * share * (1.0 - share)).sqrt();
        let Some(logp) = self.density.evaluate(&next.white, &mut next.gradient) else {
            return;
        };
        next.logp = logp;
        let weight = |state: &State| state.logp - log_proposal(state.white[coordinate]);
        if libm::log(rng.random()) < weight(&next) - weight(&self.here) {
            self.here = next;
        }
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

#[test]
fn jumps_give_a_long_tail_its_share() {
    // The log of a half-normal spread, in the sds of its peak, and then a standard normal.
    let unit = 0.5_f64.sqrt();
    let mut logp = |at: &[f64], gradient: &mut [f64]| {
        let square = libm::exp(2.0 * unit * at[0]);
        gradient.copy_from_slice(&[unit * (1.0 - square), -at[1]]);
        unit * at[0] - 0.5 * (square + at[1] * at[1])
    };
    let metric = Gaussian::standard(2);
    let mut sampler = SplitHamiltonian::new(&mut logp, &metric, &[0.0; 2]).unwrap();
    assert_eq!(sampler.long_tails(2), [0]);
    let mut rng = crate::math::Seed(1).rng();
    let draws = 40_000;
    let mut is_small = || {
        sampler.jump(0, &mut rng);
        unit * sampler.advance(0.7, &mut rng).0.point[0] < libm::log(0.02)
    };
    let share = (0..draws).filter(|_| is_small()).count() as f64 / f64::from(draws);
    // 2 Φ(0.02) - 1.
    assert!((share / 0.015_957 - 1.0).abs() < 0.15, "{share}");
}
