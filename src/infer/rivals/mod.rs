//! Rival models, each fitted to the same rows, and weighed by its evidence and by how well it predicts them.

mod comparison;
mod pointwise;
mod scores;
mod verdict;

pub use comparison::{check, compare};
pub use pointwise::{Pointwise, RowTerms, check_likelihood};
