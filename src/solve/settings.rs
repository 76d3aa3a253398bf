//! The `[solver]` section of a study.

use super::event_checks::check_tests;
use super::jump::check_jumps;
use super::method::Method;
use super::sde::Scheme;
use crate::error::{Error, Result};
use crate::model::{Dynamics, Kinetics, Model};
use serde::{Deserialize, Serialize};

/// Inference needs less accuracy than a trajectory that is read as the answer.
const TOLERANCE_OF_MANY: f64 = 1e-6;
const TOLERANCE_OF_ONE: f64 = 1e-9;
/// A rate may then change by 3% within a leap, whose error is of the second order in that.
const TOLERANCE_OF_JUMPS: f64 = 1e-3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The length of a fixed step.
    pub step: Option<f64>,
    /// The relative error allowed in a step of an adaptive method.
    pub tolerance: Option<f64>,
    pub method: Method,
    pub reactions: Kinetics,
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
        if self.reactions != Kinetics::Rates && model.reactions.is_none() {
            let error = Error::new("`reactions` is set under `[solver]`, but the model has none.");
            return Err(
                error.hint("Remove it, or write reactions such as `S + I -> 2 I @ beta*S*I`.")
            );
        }
        if model.dynamics() == Dynamics::Map && *self != Self::default() {
            let error =
                Error::new("A map needs no solver, so nothing under `[solver]` applies to it.");
            return Err(
                error.hint("Remove that section. For another step, write `x(t + 0.5) = ...`.")
            );
        }
        check_tests(model, !self.has_fixed_steps(model))?;
        if model.dynamics() == Dynamics::Delay {
            return self.check_for_delays(model);
        }
        if model.dynamics() == Dynamics::Jumps {
            check_jumps(model)?;
            if self.step.is_some() || self.method != Method::Auto {
                let error = Error::new(
                    "Jumps choose their own steps, so `step` and `method` under `[solver]` do not apply.",
                );
                return Err(error.hint("Remove them. A smaller `tolerance` shortens the leaps."));
            }
        }
        if model.dynamics() == Dynamics::Stochastic
            && matches!(self.method, Method::Tsit5 | Method::Stiff)
        {
            let error = Error::new(
                "The model has noise, which only Platen's or Euler's method can follow.",
            );
            return Err(error.hint("Remove `method` under `[solver]`."));
        }
        if model.dynamics() == Dynamics::Ordinary && self.method == Method::Platen {
            let error = Error::new("Platen's method is for a model with noise, and this has none.");
            return Err(error.hint("Remove `method` under `[solver]`."));
        }
        Ok(())
    }

    fn check_for_delays(&self, model: &Model) -> Result<()> {
        if model.is_random() {
            let error = Error::new("A model cannot have both noise and a delay in its rates.");
            let hint = "Write it as a map with a short step, such as `x(t + 0.1) = ...`, which can have both.";
            return Err(error.at(model.delays[0].place).hint(hint));
        }
        if self.step.is_some() || !matches!(self.method, Method::Auto | Method::Tsit5) {
            let error = Error::new(
                "A delay equation is solved only by Tsit5, in steps of its own choosing.",
            );
            return Err(error.hint("Remove `method` and `step` under `[solver]`."));
        }
        Ok(())
    }

    /// For a model with fixed steps.
    pub fn scheme(&self) -> Scheme {
        match (self.method, self.step) {
            (Method::Euler, _) | (Method::Auto, Some(_)) => Scheme::Euler,
            _ => Scheme::Platen,
        }
    }

    pub fn has_fixed_steps(&self, model: &Model) -> bool {
        match model.dynamics() {
            Dynamics::Static | Dynamics::Map | Dynamics::Delay | Dynamics::Jumps => false,
            Dynamics::Ordinary => self.method == Method::Euler,
            Dynamics::Stochastic => true,
        }
    }

    /// For the many runs of a bank or a sampler.
    pub fn tolerance_of_many(&self) -> f64 {
        self.tolerance.unwrap_or(TOLERANCE_OF_MANY)
    }

    pub fn tolerance_of_jumps(&self) -> f64 {
        self.tolerance.unwrap_or(TOLERANCE_OF_JUMPS)
    }

    /// For a single run that is itself the result.
    pub fn tolerance_of_one(&self) -> f64 {
        self.tolerance.unwrap_or(TOLERANCE_OF_ONE)
    }
}
