//! Formulas for the learned terms.
//!
//! Regression on each term's values proposes sums of candidates. Each proposal is then written into the model's text
//! and refitted to the data through the solver, and the one kept has the least deviance plus a penalty for its size.

mod library;
mod penalty;
mod recovered;
mod regression;
mod rewrite;
mod search;

pub use library::from_user;
pub use recovered::Recovered;
pub use search::Search;
