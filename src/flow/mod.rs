//! Conditional densities q(features | context), learned from examples.
//!
//! A [`Flow`] is a masked autoregressive flow between scalings of the user's numbers. A [`Classifier`] is its
//! counterpart for a yes or no. Neither knows where its examples came from.

mod affine;
mod classifier;
mod conditional;
mod fit;
mod local_sgd;
mod loss;
mod maf;
mod scale;
mod spline;

pub use classifier::{Classifier, FitClassifier};
pub use conditional::Flow;
pub use fit::{Examples, FitFlow};
pub use local_sgd::LocalEpochs;
pub use maf::{Bijection, Maf, Pass, Shape};
pub use scale::{Scales, Scaling, golden_sequence};
