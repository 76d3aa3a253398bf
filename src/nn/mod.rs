//! Small networks in f32, and their training.
//!
//! A network works on a block of [`ROWS`] rows at once, stored one feature after another, so that every operation
//! runs across rows in SIMD lanes. Weights live in one flat vector that the caller owns. Only exactly rounded
//! operations are used, so results are the same on every platform.

mod activation;
mod dense;
mod early_stopping;
pub mod lanes;
mod network;
mod objective;
mod perceptron;
mod schedule;
mod split;
mod train;
mod trainer;

pub use activation::Activation;
pub use early_stopping::EarlyStopping;
pub use lanes::{Lanes, ROWS};
pub use network::{Network, Trace};
pub use objective::Objective;
pub use perceptron::Perceptron;
pub use schedule::Schedule;
pub use split::Split;
pub use train::train;
pub use trainer::Trainer;
