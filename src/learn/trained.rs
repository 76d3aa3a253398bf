//! A finished fit, with its forecast.

use super::filter::Filter;
use super::forecast::Forecast;
use super::hyperparameters::Hyperparameters;
use super::network::ScaledNetwork;
use super::noise::Fit;
use crate::error::Result;
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// The data have said nothing of an unknown if they add less than this share to its prior's precision.
const LEAST_INFORMATION: f64 = 0.01;
/// One fit is as good as another if its error is at most this many times the other's, and a little more.
const COMPARABLE: f64 = 1.3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Trained {
    pub fit: Fit,
    pub networks: Vec<ScaledNetwork>,
    pub hyperparameters: Hyperparameters,
    pub unknowns: Vec<f64>,
    /// The precision that the data give each unknown while the rest are held, as a multiple of its prior's.
    pub information: Vec<f64>,
    pub forecast: Forecast,
    /// The root mean square error on the training window, as a share of the outputs' scales.
    pub error: f64,
    /// The same for a free run from the start, which is infinite if that blows up.
    pub free_error: f64,
    pub curve: Table,
    pub stopped: bool,
}

impl Trained {
    /// `filter` has been tuned to `fit`.
    pub fn new(mut filter: Filter, fit: Fit, with_band: bool) -> Result<Self> {
        let problem = filter.problem();
        let parameters = &fit.parameters;
        let mut residuals = filter.residuals.clone();
        filter.forget_gains();
        filter.replay(parameters, &mut residuals);
        let free_error = filter.relative_error(&residuals);
        let forecast = if with_band {
            Forecast::with_variances(&mut filter, parameters)
        } else {
            Forecast::plain(&mut filter, parameters)
        };
        let mut forecast = forecast.map_err(|divergence| divergence.explain(problem))?;
        if !with_band {
            forecast.variances.fill(f64::NAN);
        }
        let information = (0..problem.model.unknowns.len()).map(|unknown| {
            // The noise's unknowns are not fitted through the Jacobian.
            if filter.laws.noise_unknowns.contains(&unknown) {
                return f64::INFINITY;
            }
            filter
                .jacobian
                .row(problem.weights() + unknown)
                .squared_norm_l2()
        });
        Ok(Self {
            information: information.collect(),
            unknowns: filter.stepper.set(parameters).to_vec(),
            networks: problem.networks.clone(),
            hyperparameters: problem.hyperparameters,
            error: filter.relative_error(&filter.residuals),
            free_error,
            forecast,
            fit,
            curve: Table::new(),
            stopped: false,
        })
    }

    /// An unknown's value, or NaN if that is only where its prior left it.
    pub fn fitted(&self, unknown: usize) -> f64 {
        if self.information[unknown] >= LEAST_INFORMATION {
            self.unknowns[unknown]
        } else {
            f64::NAN
        }
    }
}

/// Whether an error is not much worse than another, when differences up to `negligible` do not count.
pub fn is_comparable(error: f64, other: f64, negligible: f64) -> bool {
    error <= COMPARABLE * other + negligible
}
