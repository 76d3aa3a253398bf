//! What a result is of, and by which method it was reached.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A quick look at a study, before any verb has run.
    #[default]
    Preview,
    Simulate(Simulation),
    Infer(Inference),
    Learn {
        /// Whether formulas were sought for the learned terms.
        formulas: bool,
    },
    Sweep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Simulation {
    /// One run of a model with states, in the table `trajectory`.
    Trajectory,
    /// Many runs at one point of a model without states, in the table `bank`.
    Repeated,
    /// A run at each point of a grid, in the table `bank`.
    Grid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inference {
    pub method: Method,
    pub sampler: Sampler,
    /// How many estimates the headline had no room for.
    pub unquoted: usize,
}

/// Where a posterior's likelihood comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// The only randomness is in the observations.
    Exact,
    /// A Kalman filter integrates out the noise of the dynamics.
    Kalman,
    Neural {
        estimator: Estimator,
        /// Whether the model also has an exact likelihood or a particle filter, to compare with.
        has_exact: bool,
    },
    /// A Gaussian mixture or nearest neighbours, to set beside a neural method.
    Baseline,
    /// A particle filter integrates out the noise of the dynamics, with no bias.
    Particle,
}

/// What a neural method's flow is a density of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Estimator {
    Likelihood,
    Posterior,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sampler {
    Nuts,
    /// With trajectories of a set length.
    Hamiltonian,
    Metropolis,
    /// Independent draws, with no chain.
    Direct,
    /// Weighted independent draws, resampled.
    Importance,
}

impl Kind {
    /// Nothing unless it is a posterior.
    pub fn method(self) -> Option<Method> {
        match self {
            Self::Infer(inference) => Some(inference.method),
            _ => None,
        }
    }
}

impl Method {
    /// Only such a method has costly checks.
    pub fn is_simulation_based(self) -> bool {
        matches!(self, Self::Neural { .. } | Self::Baseline)
    }
}

impl Sampler {
    /// As in "NUTS sampling".
    pub fn name(self) -> &'static str {
        match self {
            Self::Nuts => "NUTS",
            Self::Metropolis => "Metropolis",
            Self::Direct => "direct",
            Self::Importance => "importance",
            Self::Hamiltonian => "Hamiltonian",
        }
    }
}
