//! Posteriors and paths from a particle filter's likelihood.
//!
//! A small tempered population finds the posterior with few particles. Importance sampling then draws from it exactly,
//! with as many particles as the measured noise of the likelihood calls for.

mod filters;
mod paths;
mod sampling;
mod search;
mod tuning;

pub use filters::{Filters, RunFilters, estimates, log_likelihoods};
pub use paths::{TracePaths, Tuned, paths};
pub use sampling::{Filtered, sample};
