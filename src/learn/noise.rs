//! Estimating the noise: each output's level, and the unknowns that its `observe` line gives it.

use super::filter::Filter;
use crate::optim::compass_search;
use crate::problem::Space;
use futures::FutureExt;
use serde::{Deserialize, Serialize};

/// The least noise that is assumed, as a share of an output's scale, and the most.
const LEAST_NOISE: f64 = 2e-5;
const MOST_NOISE: f64 = 2.0;
/// The most by which one estimate may raise the noise.
const FASTEST_RISE: f64 = 10.0;
/// The search for the noise's unknowns moves by this many of their priors' sds, and then by halves of that. The last
/// of its sweeps moves by a thousandth of an sd.
const LONGEST_MOVE: f64 = 2.0;
const SWEEPS: i32 = 12;

/// Where training stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub parameters: Vec<f64>,
    /// As [`Filter`] has them.
    pub noise: Vec<f64>,
    pub stated_noise: Vec<f64>,
    pub process_noise: f64,
    /// Minus twice the log of the evidence, by Laplace's approximation.
    pub cost: f64,
}

impl Fit {
    /// The filter's present noise, at these parameters.
    pub fn new(filter: &Filter, parameters: Vec<f64>) -> Self {
        Self {
            parameters,
            noise: filter.noise.clone(),
            stated_noise: filter.stated_noise.clone(),
            process_noise: filter.process_noise,
            cost: f64::INFINITY,
        }
    }

    /// Gives a filter this fit's noise, for its next run.
    pub fn lend_noise(&self, filter: &mut Filter) {
        filter.noise.clone_from(&self.noise);
        filter.stated_noise.clone_from(&self.stated_noise);
        filter.process_noise = self.process_noise;
    }

    /// Tunes a filter to this fit. False if the run blows up.
    pub fn tune(&self, filter: &mut Filter) -> bool {
        self.lend_noise(filter);
        filter.tune(&self.parameters).is_ok()
    }
}

pub struct NoiseEstimator {
    /// The least factor by which one estimate may lower the noise.
    pub fastest_fall: f64,
    /// Only if the noise has unknowns.
    space: Option<Space>,
}

impl NoiseEstimator {
    pub fn new(filter: &Filter, fastest_fall: f64) -> Self {
        let has_unknowns = !filter.laws.noise_unknowns.is_empty();
        Self {
            fastest_fall,
            space: has_unknowns.then(|| Space::new(&filter.problem().model)),
        }
    }

    /// Moves a fit's noise towards what its `residuals` show, but never below what the laws state. `freedom` is the
    /// share of their degrees of freedom that the fit has left. Returns the largest relative change.
    pub fn update(
        &mut self,
        filter: &mut Filter,
        fit: &mut Fit,
        residuals: &[f64],
        freedom: f64,
    ) -> f64 {
        let correction = 1.0 / freedom.sqrt();
        if let Some(space) = &mut self.space {
            let errors = filter
                .noise_errors(residuals)
                .map(|error| error * correction);
            let errors: Vec<_> = errors.collect();
            let free = &mut fit.parameters[filter.problem().weights()..];
            fit_unknowns(space, filter, free, &errors);
        }
        if !filter.laws.is_empty() {
            fit.stated_noise = filter.laws.typical_sds(filter.stepper.set(&fit.parameters));
        }
        let mut largest_change: f64 = 0.0;
        for (index, output) in filter.problem().outputs.iter().enumerate() {
            let old = fit.noise[index];
            let factor = filter.spread_of(index, residuals) * correction;
            let new = old * factor.clamp(self.fastest_fall, FASTEST_RISE);
            let new = new.clamp(LEAST_NOISE * output.scale, MOST_NOISE * output.scale);
            fit.noise[index] = new.max(fit.stated_noise[index]);
            largest_change = largest_change.max((fit.noise[index] / old - 1.0).abs());
        }
        largest_change
    }
}

/// Raises the posterior density of the noise's unknowns, which are among `free`, given each cell's error.
fn fit_unknowns(space: &mut Space, filter: &mut Filter, free: &mut [f64], errors: &[f64]) {
    let unknowns = filter.laws.noise_unknowns.clone();
    // The search multiplies, so it is given the exponentials of the coordinates.
    let start = unknowns.iter().map(|&at| libm::exp(free[at])).collect();
    let place = |exponentials: &[f64], free: &mut [f64]| {
        for (&at, &exponential) in unknowns.iter().zip(exponentials) {
            free[at] = libm::log(exponential);
        }
    };
    let moves = (0..SWEEPS).map(|sweep| libm::ldexp(LONGEST_MOVE, -sweep));
    let factors: Vec<_> = moves.map(libm::exp).collect();
    let log_posterior = async |exponentials: &[f64]| {
        place(exponentials, free);
        let (point, log_prior) = space.locate(free);
        Ok(log_prior + filter.laws.log_likelihood(&point, errors))
    };
    let best = compass_search(log_posterior, start, &factors, |_, factor| factor).now_or_never();
    let best = best.and_then(Result::ok);
    place(&best.expect("the objective neither waits nor fails"), free);
}
