//! Levenberg-Marquardt with geodesic acceleration (Transtrum and Sethna, 2012), under a standard normal prior.
//!
//! The loss is |residuals|² + |position|².

use super::least_squares::Curvature;
use crate::math::dot;
use faer::{Col, ColRef};

/// The residuals' second derivative along a step is measured this far along it.
const PROBE: f64 = 0.1;
/// A step whose bend is more than this share of its length has left the quadratic model, and is not tried.
const MOST_BEND: f64 = 0.5;
/// The damping is divided by this after a step, and multiplied by it after a refusal, this many times at most.
const DAMPING_FACTOR: f64 = 4.0;
const TRIES: usize = 16;
/// The prior adds 1 to the damping. Much less than that changes nothing, so a refusal goes straight to as much.
const LEAST_DAMPING: f64 = 0.01;
const LEAST_AFTER_REFUSAL: f64 = 1.0;
/// Where the damping returns to when no step could be found.
const DAMPING_AFTER_FAILURE: f64 = 100.0;

pub struct LevenbergMarquardt {
    damping: f64,
}

impl LevenbergMarquardt {
    pub fn new(damping: f64) -> Self {
        Self { damping }
    }

    /// Raises the damping until a step lowers the loss. Returns the new position and the gain, and leaves the new
    /// `residuals`. `evaluate` writes the residuals at a position, and says whether that position is allowed.
    pub fn step(
        &mut self,
        curvature: &Curvature,
        position: &Col<f64>,
        residuals: &mut [f64],
        mut evaluate: impl FnMut(&Col<f64>, &mut [f64]) -> bool,
    ) -> Option<(Col<f64>, f64)> {
        let here = ColRef::from_slice(residuals).to_owned();
        let loss = here.squared_norm_l2() + position.squared_norm_l2();
        let mut trial = residuals.to_vec();
        for _ in 0..TRIES {
            if let Some(factor) = curvature.factor(1.0 + self.damping) {
                let velocity = factor.step(here.as_ref(), position.as_ref());
                evaluate(&(position + &velocity * PROBE), &mut trial);
                let linear = curvature.predict(&velocity) * PROBE;
                let bend = (ColRef::from_slice(&trial) - &here + linear) * (1.0 / (PROBE * PROBE));
                let origin = Col::zeros(position.nrows());
                let correction = factor.step(bend.as_ref(), origin.as_ref());
                let moved = position + &velocity + &correction;
                if correction.norm_l2() <= MOST_BEND * velocity.norm_l2()
                    && evaluate(&moved, &mut trial)
                    && let gain = loss - dot(&trial, &trial) - moved.squared_norm_l2()
                    && gain > 0.0
                {
                    residuals.copy_from_slice(&trial);
                    self.damping = (self.damping / DAMPING_FACTOR).max(LEAST_DAMPING);
                    return Some((moved, gain));
                }
            }
            self.damping = (self.damping * DAMPING_FACTOR).max(LEAST_AFTER_REFUSAL);
        }
        self.damping = DAMPING_AFTER_FAILURE;
        None
    }
}
