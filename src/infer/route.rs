//! Which likelihood an inference uses.

use super::settings::{Method, Settings};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::likelihood::{self, Kalman};
use crate::model::Dynamics;
use crate::problem::Problem;
use crate::solve;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Exact(ExactKind),
    /// A likelihood learned from simulations, or a baseline.
    Simulations,
}

/// How an exact likelihood is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExactKind {
    /// By one solve, since the only randomness is in the observations.
    Deterministic,
    Kalman,
}

impl Route {
    pub fn choose(problem: &Problem, series: &Series, settings: &Settings) -> Result<Self> {
        match settings.method {
            Method::Exact => ExactKind::of(problem, series)
                .map(Self::Exact)
                .map_err(|reason| {
                    Error::new(format!("There is no exact likelihood, because {reason}."))
                        .hint("Use `method = \"auto\"` under `[infer]`.")
                }),
            Method::Auto if !asks_for_simulations(problem, settings) => {
                Ok(ExactKind::of(problem, series).map_or(Self::Simulations, Self::Exact))
            }
            _ => Ok(Self::Simulations),
        }
    }
}

impl ExactKind {
    /// Fails with the reason that there is no exact likelihood, as a clause.
    pub fn of(problem: &Problem, series: &Series) -> std::result::Result<Self, &'static str> {
        if problem.model.dynamics() == Dynamics::Stochastic {
            return Kalman::new(problem, series).map(|_| Self::Kalman);
        }
        likelihood::obstacle(&problem.model).map_or(Ok(Self::Deterministic), Err)
    }
}

/// Whether a stochastic study sets something that a Kalman filter would ignore.
fn asks_for_simulations(problem: &Problem, settings: &Settings) -> bool {
    let solver = &problem.solver;
    let sets_steps = solver.step.is_some() || solver.method == solve::Method::Euler;
    problem.model.dynamics() == Dynamics::Stochastic && (sets_steps || settings.has_neural_keys())
}
