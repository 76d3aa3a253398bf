//! The No-U-Turn sampler of nuts-rs, under a dense metric.
//!
//! The metric is a Gaussian close to the posterior, in whose whitened coordinates the chain moves. Any coordinates past
//! its own are taken to be white already. Warm-up has only the scales and the step size left to tune, so it can be short.

use super::gaussian::Gaussian;
use crate::error::{Error, Result};
use crate::math::Rng;
use crate::report::convergence::Transitions;
use nuts_rs::{
    Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, KineticEnergyKind,
    Settings, WalnutsOptions,
};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// In whitened coordinates a longer step than this would cross the whole posterior.
const LONGEST_STEP: f64 = 1.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct NutsOptions {
    /// How many first transitions tune the sampler, and are not draws.
    pub warm_up: usize,
    /// The acceptance rate that the step size is tuned to. A higher one takes shorter steps.
    pub target_acceptance: f64,
    /// A trajectory is doubled at most this many times.
    pub max_depth: u64,
    /// Whether each step is split until its energy error is small, as in WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu,
    /// 2025). That follows a curvature that varies, at some cost where it does not.
    pub splits_steps: bool,
}

/// Sets the gradient at a point and gives the log density, which is not finite where the point is impossible.
pub type Logp<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]) -> f64;

pub struct Nuts<'a> {
    chain: <DiagNutsSettings as Settings>::Chain<CpuMath<Whitened<'a>>>,
    metric: &'a Gaussian,
    /// The steps of a tree of the greatest depth.
    most_steps: u64,
}

pub struct Transition {
    pub point: Vec<f64>,
    /// The trajectory's energy error grew without bound, a sign of curvature too sharp for the step size.
    pub diverged: bool,
    /// The tree reached its greatest depth, so the trajectory may have been cut short. That is slow, but not wrong.
    pub saturated: bool,
}

impl Transition {
    pub fn count_in(&self, transitions: &mut Transitions) {
        transitions.count += 1;
        transitions.diverged += usize::from(self.diverged);
        transitions.saturated += usize::from(self.saturated);
    }
}

impl<'a> Nuts<'a> {
    /// Fails if there is no finite gradient at the start.
    pub fn new(
        logp: Logp<'a>,
        metric: &'a Gaussian,
        start: &[f64],
        options: NutsOptions,
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut settings = DiagNutsSettings {
            num_tune: options.warm_up as u64,
            maxdepth: options.max_depth,
            walnuts: options.splits_steps.then(WalnutsOptions::default),
            ..Default::default()
        };
        // This integrator is exact for a standard normal, which the whitened posterior nearly is.
        settings.trajectory_kind = KineticEnergyKind::ExactNormal;
        let step = &mut settings.adapt_options.step_size_settings;
        step.target_accept = options.target_acceptance;
        step.adapt_options.dual_average.max_step_size = LONGEST_STEP;
        let density = Whitened::new(logp, metric, start.len());
        let white = density.whiten(start);
        let mut chain = settings
            .new_chain(0, CpuMath::new(density), rng)
            .map_err(failure)?;
        chain.set_position(&white).map_err(failure)?;
        Ok(Self {
            chain,
            metric,
            most_steps: (1 << options.max_depth) - 1,
        })
    }

    pub fn advance(&mut self) -> Result<Transition> {
        let (white, progress) = self.chain.draw().map_err(failure)?;
        Ok(Transition {
            point: self.metric.colour_first(&white),
            diverged: progress.diverging,
            saturated: progress.num_steps >= self.most_steps,
        })
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("The sampler could not move: {cause}."))
}

/// A density in the coordinates that a metric whitens.
pub(super) struct Whitened<'a> {
    logp: Logp<'a>,
    metric: &'a Gaussian,
    gradient: Vec<f64>,
}

impl<'a> Whitened<'a> {
    pub fn new(logp: Logp<'a>, metric: &'a Gaussian, size: usize) -> Self {
        Self {
            logp,
            metric,
            gradient: vec![0.0; size],
        }
    }

    pub fn whiten(&self, point: &[f64]) -> Vec<f64> {
        let mut white = Vec::new();
        self.metric.whiten(point, &mut white);
        white.extend(&point[white.len()..]);
        white
    }

    pub fn colour(&self, white: &[f64]) -> Vec<f64> {
        self.metric.colour_first(white)
    }

    /// The log density, whose gradient it sets. Nothing unless both are finite.
    pub fn evaluate(&mut self, white: &[f64], white_gradient: &mut [f64]) -> Option<f64> {
        let logp = (self.logp)(&self.metric.colour_first(white), &mut self.gradient);
        self.metric.whiten_gradient(&self.gradient, white_gradient);
        let rest = self.metric.mean.len()..;
        white_gradient[rest.clone()].copy_from_slice(&self.gradient[rest]);
        let total = logp + white_gradient.iter().sum::<f64>();
        total.is_finite().then_some(logp)
    }
}

#[derive(Debug)]
pub(super) struct Impossible;

impl std::fmt::Display for Impossible {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the model has no finite gradient there")
    }
}

impl std::error::Error for Impossible {}

impl nuts_rs::LogpError for Impossible {
    fn is_recoverable(&self) -> bool {
        true
    }
}

impl HasDims for Whitened<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.gradient.len() as u64)])
    }
}

impl CpuLogpFunc for Whitened<'_> {
    type LogpError = Impossible;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.gradient.len()
    }

    fn logp(
        &mut self,
        white: &[f64],
        white_gradient: &mut [f64],
    ) -> std::result::Result<f64, Impossible> {
        self.evaluate(white, white_gradient).ok_or(Impossible)
    }

    fn expand_vector<R: rand::Rng + ?Sized>(
        &mut self,
        _: &mut R,
        white: &[f64],
    ) -> std::result::Result<Vec<f64>, CpuMathError> {
        Ok(white.to_vec())
    }
}
