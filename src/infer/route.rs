//! Which likelihood an inference uses.

use super::settings::{Method, Settings};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::likelihood::particle::Setup;
use crate::likelihood::{self, Exact, Kalman, Likelihood};
use crate::model::Dynamics;
use crate::problem::Problem;
use crate::report::neural::Yardstick;
use crate::solve;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Exact(ExactKind),
    Particle,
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
            Method::Particle => match Setup::obstacle(problem, series) {
                None => Ok(Self::Particle),
                Some(reason) => Err(Error::new(format!(
                    "A particle filter cannot be used, because {reason}."
                ))
                .hint("Use `method = \"auto\"` under `[infer]`.")),
            },
            Method::Auto if !(problem.model.is_random() && settings.has_neural_keys()) => {
                Ok(Self::without_learning(problem, series).unwrap_or(Self::Simulations))
            }
            _ => Ok(Self::Simulations),
        }
    }

    /// The best route that learns nothing. Fails with the reason that there is none, as a clause.
    pub fn without_learning(
        problem: &Problem,
        series: &Series,
    ) -> std::result::Result<Self, &'static str> {
        let exact = ExactKind::of(problem, series);
        if !problem.model.is_random() || (exact.is_ok() && !sets_steps(problem)) {
            return exact.map(Self::Exact);
        }
        Setup::obstacle(problem, series).map_or(Ok(Self::Particle), Err)
    }

    /// What a neural posterior can be compared with. A Kalman filter will do even where it ignores the study's step.
    pub fn of_reference(
        problem: &Problem,
        series: &Series,
    ) -> std::result::Result<Self, &'static str> {
        let exact = ExactKind::of(problem, series).map(Self::Exact);
        exact.or_else(|_| Self::without_learning(problem, series))
    }
}

impl ExactKind {
    pub fn likelihood(self, problem: &Problem, series: &Series) -> Result<Box<dyn Likelihood>> {
        Ok(match self {
            Self::Deterministic => Box::new(Exact::new(problem, series)?),
            Self::Kalman => Box::new(Kalman::new(problem, series).map_err(|reason| {
                Error::new(format!("The Kalman filter failed, because {reason}."))
            })?),
        })
    }

    pub fn yardstick(self) -> Yardstick {
        match self {
            Self::Deterministic => Yardstick::Exact,
            Self::Kalman => Yardstick::Kalman,
        }
    }

    /// Fails with the reason that there is no exact likelihood, as a clause.
    pub fn of(problem: &Problem, series: &Series) -> std::result::Result<Self, &'static str> {
        if problem.model.dynamics() == Dynamics::Stochastic {
            return Kalman::new(problem, series).map(|_| Self::Kalman);
        }
        likelihood::obstacle(&problem.model).map_or(Ok(Self::Deterministic), Err)
    }
}

/// Whether the study says how to discretise its equations, which a Kalman filter would ignore.
fn sets_steps(problem: &Problem) -> bool {
    problem.solver.step.is_some() || problem.solver.method == solve::Method::Euler
}
