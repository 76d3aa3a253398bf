//! Conditional densities q(features | context), learned from examples.
//!
//! A [`Flow`] is a masked autoregressive flow between scalings of the user's numbers. A [`Chance`] is its counterpart
//! for a yes or no. Neither knows where its examples came from.

mod affine;
mod chance;
mod conditional;
mod fit;
mod maf;
mod scale;
mod spline;

pub use chance::{Chance, FitChance};
pub use conditional::Flow;
pub use fit::{Examples, FitFlow, Leg};
pub use maf::{Bijection, Maf, Pass, Shape};
pub use scale::{Scales, Scaling};
