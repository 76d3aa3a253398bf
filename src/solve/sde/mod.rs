//! Stochastic equations, and Euler's method for ordinary ones, in fixed steps.

mod equations;
mod euler;
mod fixed;
mod geometric;
mod grid;
mod increments;
mod kernels;
mod platen;
mod split;
mod stepping;
mod stops;
mod truncation;

pub use fixed::Sde;
pub use stepping::{Halving, Scheme, Stepping};
