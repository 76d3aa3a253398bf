//! What an adaptive method must provide.

use super::stages::{Stages, Vector};
use super::system::System;

/// Writes the solution at a share of a step of this length. Without one, steps land on each time that is asked for.
pub type Interpolant = fn(stages: &Stages, step: f64, share: f64, out: &mut Vector);

/// An adaptive method. The integrator chooses its steps, and keeps or rejects them.
pub trait Scheme<const N: usize> {
    /// From `stages.begin` and the first rate, sets `end`, the last rate and `error`.
    fn attempt(&mut self, system: &mut System<N>, stages: &mut Stages, time: f64, step: f64);
}
