//! Stochastic equations, and Euler's method for ordinary ones, in fixed steps.

mod euler;
mod fixed;

pub use fixed::Sde;
