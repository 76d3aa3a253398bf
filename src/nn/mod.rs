//! Small networks in f32, and the optimisers that train them.
//!
//! A network works on a block of [`ROWS`] rows at once, stored one feature after another, so that every operation
//! runs across rows in SIMD lanes. Weights live in one flat vector that the caller owns. Only exactly rounded
//! operations are used, so results are the same on every platform.

mod activation;
mod dense;
pub mod lanes;
mod learner;
mod network;
mod perceptron;
mod train;

pub use activation::Activation;
pub use lanes::{Lanes, ROWS};
pub use learner::Learner;
pub use network::{Network, Trace};
pub use perceptron::Perceptron;
pub use train::{Judge, Objective, Schedule, Split, train};
