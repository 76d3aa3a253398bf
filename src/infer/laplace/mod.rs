//! Sampling a posterior with many unknowns, or with a hierarchy, through Laplace's approximation.
//!
//! Given the hyperparameters, the other unknowns are nearly normal, with a sparse precision. A chain moves in coordinates
//! that this normal law whitens afresh at each step, so it meets neither a funnel nor a ridge, whether the data say much
//! or little about each group (Kleppe, 2019). The approximation decides only the speed: the density is the true one.

mod approximation;
mod brief;
mod chain;
mod expansion;
mod joint;
mod newton;
mod sampling;
mod search;
mod structure;
mod transport;

pub use chain::RunTransported;
pub use sampling::{sample, suits};
pub use search::FindOptimum;
