//! Posteriors and their checks.
//!
//! The likelihood is either exact or learned from simulations (`neural`). Both become a `Posterior`, which one set of
//! samplers draws from. A particle filter's is noisy, and has a sampler of its own (`particle`). One set of checks
//! judges them all. A result that fails a check that it depends on has no headline.

mod ahead;
mod backtest;
mod chain;
mod checks;
mod convergence;
mod cost;
mod curves;
mod draws;
mod effort;
mod explore;
mod fit;
mod held_out;
mod horizon;
mod inference;
mod laplace;
mod neural;
mod observed;
mod particle;
mod posterior;
mod prediction;
mod questions;
mod reference;
mod refinement;
mod reports;
mod reweighting;
mod rivals;
mod route;
mod run;
mod sample;
mod scenarios;
mod settings;
mod tracer;
mod variant;
mod what_if;

pub use backtest::ForecastFromOrigin;
pub use chain::RunChain;
pub use cost::seconds;
pub use explore::Explore;
pub use horizon::forecast_span;
use inference::Inference;
pub use laplace::{FindOptimum, RunTransported};
pub use neural::{FitSummary, MeasureBias, baseline::FitMixture};
pub use particle::{RunFilters, TracePaths};
pub use rivals::RowTerms;
pub use run::run;
pub use settings::{Fetcher, FlowSettings, Method, Placement, Settings};
pub use tracer::{RUNS, SmoothPaths};
pub use variant::{Variant, Variants};
pub use what_if::what_if;
