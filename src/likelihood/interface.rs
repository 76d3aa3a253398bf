//! What every likelihood provides.

use crate::error::Result;
use crate::math::Seed;
use crate::solve::Failure;
use crate::work::Context;
use futures::future::LocalBoxFuture;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    pub has_gradient: bool,
    /// Its values are random estimates, which depend on the seed.
    pub is_noisy: bool,
    /// It is a density of the data with no constant left out, so models can be compared by it.
    pub is_normalised: bool,
}

/// Why a likelihood could not be computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Solve(Failure),
    /// The law of the observation with this index had an argument that is not valid.
    Argument {
        observation: usize,
    },
}

/// A point holds the model's unknowns, in their own units. A log likelihood is minus infinity where the model fails or
/// cannot give the data.
pub trait Likelihood {
    fn properties(&self) -> Properties;

    /// The log likelihood at each point. It may pause, and fails only if the work is stopped.
    fn log_likelihoods<'a>(
        &'a mut self,
        points: &'a [Vec<f64>],
        seed: Seed,
        context: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Vec<f64>>>;

    /// The log likelihood, whose gradient is added to `gradient`. Nothing unless it [has one](Properties::has_gradient).
    fn with_gradient(&mut self, _point: &[f64], _gradient: &mut [f64]) -> Option<f64> {
        None
    }

    /// Shows `visit` each condition's index, its log likelihood, and the gradient of that by the run's own unknowns.
    /// Does nothing unless the likelihood [has a gradient](Properties::has_gradient).
    fn by_condition(&mut self, _point: &[f64], _visit: &mut dyn FnMut(usize, f64, &[f64])) {}

    /// The log density of each row given those before it, if the likelihood is a product of those.
    fn terms(&mut self, _point: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// Why the log likelihood is minus infinity, unless it is not, or the data merely cannot occur.
    fn fault(&mut self, _point: &[f64]) -> Option<Fault> {
        None
    }
}
