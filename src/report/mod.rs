//! What a run gives back: what kind of result it is, its checks and its tables.
//!
//! Programs read these types. A check's name, verdict and sentence all derive from its finding, and nothing reads them
//! back.

pub mod backtest;
mod cell;
mod check;
pub mod comparison;
pub mod convergence;
mod edge;
pub mod filter;
pub mod held_out;
mod kind;
pub mod learning;
pub mod neural;
mod pooled;
pub mod pooling;
pub mod posterior;
pub mod predictive;
mod remedy;
pub mod runs;
pub mod solver;
pub mod step;
mod verdict;
mod whole;

pub use cell::cell;
pub use check::{Check, Finding, StatedCheck};
pub use kind::{Estimator, Inference, Kind, Method, Sampler, Simulation};
pub use remedy::Remedy;
pub use verdict::Verdict;
pub use whole::Report;
