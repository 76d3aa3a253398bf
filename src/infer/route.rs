//! Which likelihood an inference uses.

use super::settings::{Method, Settings};
use crate::simulate::Simulator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Exact,
    /// A likelihood learned from simulations, or a baseline.
    Simulations,
}

impl Route {
    pub fn choose(simulator: &Simulator, settings: &Settings) -> Self {
        match settings.method {
            Method::Exact => Self::Exact,
            Method::Auto if simulator.obstacle_to_exact().is_none() => Self::Exact,
            _ => Self::Simulations,
        }
    }
}
