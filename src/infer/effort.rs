//! Roughly how long inference takes one worker in a browser.

use super::{Method, Settings};
use crate::data::Series;
use crate::simulate::Simulator;

/// The work that other data can reuse, and the work for each data set.
pub fn seconds(simulator: &Simulator, series: &Series, settings: &Settings) -> [f64; 2] {
    let sampling = settings.draws as f64 * series.rows() as f64 * 5e-6;
    match settings.method {
        Method::Auto | Method::Exact if simulator.obstacle_to_exact().is_none() => [0.0, sampling],
        _ => [settings.simulations.map_or(5.0, |runs| 2.0 + runs as f64 * 5e-4), sampling],
    }
}
