//! Samplers, and the diagnostics that judge their draws.
//!
//! They know a posterior only as a [`Density`]. A [`Search`] finds its modes, a [`Mixture`] fitted to them becomes the
//! proposal or the metric, and [`Metropolis`] or [`Nuts`] draws. A noisy density is drawn from by [`Importance`].

mod density;
mod diagnose;
mod evidence;
mod gaussian;
mod importance;
mod metropolis;
mod mixture;
mod mode;
mod nuts;
mod population;
mod proposal;
mod psis;
mod quadratic;
mod ridge;
mod search;
mod split;
mod tails;
#[cfg(test)]
mod tests;
mod weights;

pub use density::{Density, LogDensity, Particle, differences};
pub use diagnose::{Diagnosis, normal_quantile};
pub use evidence::LogEvidence;
pub use gaussian::Gaussian;
pub use importance::Importance;
pub use metropolis::Metropolis;
pub use mixture::{Component, Mixture};
pub use mode::Mode;
pub use nuts::{Logp, Nuts, NutsOptions, Transition};
pub use population::Population;
pub use proposal::{Acceptance, Proposal};
pub use psis::LeaveOneOut;
pub use ridge::count_separate;
pub use search::{Search, SearchOptions};
pub use split::SplitHamiltonian;
pub use tails::{Tail, misvisited_tails};
pub use weights::log_sum_exp;
