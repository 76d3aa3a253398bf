//! Follows a model's states through time: adaptively for ordinary equations, and in blocks for stochastic ones.
//!
//! No step crosses an event, a change in an input, or a switch in the model's own formulas. At such a time a state
//! is reported as it is just afterwards.

mod abreast;
mod course;
mod elimination;
mod euler;
mod failure;
mod integrator;
mod method;
mod ode;
mod portrait;
mod rodas;
mod sde;
mod stages;
mod system;
mod tsit5;

pub use abreast::Abreast;
pub use course::{Clock, Course, Signal};
pub use failure::{Cause, Failure};
pub use method::Method;
pub use ode::Ode;
pub use portrait::Portrait;
pub use sde::Sde;
pub use system::{sensitivity_seed, with_sensitivities};

use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::Model;
use serde::{Deserialize, Serialize};

/// The most steps that one run may take.
pub const MAX_STEPS: f64 = 1e8;

/// The `[solver]` section of a study.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The step of Euler's method. By default, a hundredth of the model's quickest time scale.
    pub step: Option<f64>,
    /// The relative error allowed in a step of an adaptive method.
    pub tolerance: Option<f64>,
    pub method: Method,
}

impl Settings {
    pub fn check(&self, model: &Model) -> Result<()> {
        if self
            .step
            .is_some_and(|step| !(step > 0.0 && step.is_finite()))
        {
            return Err(
                Error::new("`step` under `[solver]` must be above 0.").hint("Try `step = 0.01`.")
            );
        }
        if self
            .tolerance
            .is_some_and(|tolerance| !(1e-13..=0.1).contains(&tolerance))
        {
            return Err(
                Error::new("`tolerance` under `[solver]` must be from 1e-13 to 0.1.")
                    .hint("Try 1e-6."),
            );
        }
        if model.noises > 0 && !matches!(self.method, Method::Auto | Method::Euler) {
            let error = Error::new("The model has noise, which only Euler's method can follow.");
            return Err(error.hint("Remove `method` under `[solver]`."));
        }
        Ok(())
    }

    pub fn uses_euler(&self, model: &Model) -> bool {
        !model.states.is_empty() && (model.noises > 0 || self.method == Method::Euler)
    }
}

/// Rows of values at evenly spaced times, one after another.
#[derive(Clone, Copy)]
pub struct Samples<'a, const N: usize> {
    pub values: &'a [[f64; N]],
    pub rows: usize,
    pub last_time: f64,
    pub step: f64,
}

impl<'a, const N: usize> Samples<'a, N> {
    pub fn one(time: f64, values: &'a [[f64; N]]) -> Self {
        Self {
            values,
            rows: 1,
            last_time: time,
            step: 0.0,
        }
    }

    pub fn width(&self) -> usize {
        self.values.len() / self.rows
    }

    /// Each row with its time.
    pub fn iter(self) -> impl Iterator<Item = (f64, &'a [[f64; N]])> {
        let width = self.width();
        let rows = 0..self.rows;
        rows.map(move |row| {
            (
                self.last_time - (self.rows - 1 - row) as f64 * self.step,
                &self.values[row * width..][..width],
            )
        })
    }
}

/// A solver of `N` runs side by side.
pub trait Path<const N: usize> {
    /// Starts afresh. `values` are the model's run variables.
    fn begin(&mut self, values: &[[f64; N]], course: &Course, seed: Seed);

    /// Moves on to `time`, which is no earlier than the last.
    fn advance(&mut self, time: f64, course: &Course);

    /// Moves on to `time`, showing `visit` the states at intervals of at most `step`.
    fn stream(&mut self, time: f64, step: f64, course: &Course, mut visit: impl FnMut(Samples<N>)) {
        let from = self.time();
        let count = steps_across(time - self.time(), step);
        for left in (0..count).rev() {
            self.advance(time - (time - from) * left as f64 / count as f64, course);
            visit(Samples::one(self.time(), self.states()));
        }
    }

    /// The time last asked for.
    fn time(&self) -> f64;

    /// How many times the rates have been evaluated in this run.
    fn evaluations(&self) -> u64;

    /// NaN in a lane that has failed.
    fn states(&self) -> &[[f64; N]];

    fn failure(&self, lane: usize) -> Option<Failure>;
}

/// How many equal steps of at most `step` cover `length`. Rounding error must not add one.
fn steps_across(length: f64, step: f64) -> u64 {
    (length / step * (1.0 - 1e-9)).ceil() as u64
}
