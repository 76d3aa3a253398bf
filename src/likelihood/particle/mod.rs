//! A particle filter's estimate of the likelihood of a random series, whose mean is the likelihood itself
//! (Del Moral, 2004).
//!
//! Particles move in blocks of lanes through any [`crate::solve::Resumable`] propagator, are weighed by each row, and
//! are resampled. Where rows are exact or precise, a guide or an inversion steers them towards the next.

mod candidates;
mod cloud;
mod filter;
mod genealogy;
mod guide;
mod inversion;
mod lanes;
mod likelihood;
mod linearisation;
mod measurement;
mod mover;
mod plan;
mod setup;
mod skeleton;
mod tuning;

pub use filter::{Estimate, Filter, RowProfile};
pub use genealogy::Path;
pub use likelihood::Particle;
pub use setup::{Obstacle, Setup};
pub use tuning::{Guiding, MOST_PARTICLES, Tuning, whole_blocks};
