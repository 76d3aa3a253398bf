//! A particle filter's estimate of the likelihood of a random series, whose mean is the likelihood itself
//! (Del Moral, 2004).
//!
//! Particles move in blocks of lanes through any [`crate::solve::Resumable`] propagator, are weighed by each row, and
//! are resampled. Where rows are exact or precise, a guide steers them towards the next.

mod cloud;
mod filter;
mod genealogy;
mod guide;
mod lanes;
mod linearisation;
mod measurement;
mod mover;
mod plan;
mod setup;

pub use filter::{Estimate, Filter};
pub use genealogy::Path;
pub use setup::{Obstacle, Setup, Tuning};
