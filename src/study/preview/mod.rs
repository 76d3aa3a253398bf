//! A quick look at a study, cheap enough to follow a slider: its data, one run, and what its priors allow.

mod backdrop;
mod plane;
mod prior_curves;
mod run;
mod task;

pub use run::Previewed;
pub use task::{Glimpse, MOMENT, Preview};
