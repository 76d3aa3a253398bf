//! Maps: all the states step together, with lags, noise and fresh draws.

mod draws;
mod grid;
mod iterate;
mod lags;
mod streams;
mod variates;

pub use grid::check_on_steps;
pub use iterate::Iterated;
