//! Checks of a posterior. Each can fail. What they find, and its wording, is in `report`.

mod agreement;
mod calibration;
mod contraction;
mod convergence;
mod edge;
mod learned;
mod predictive;
mod resemblance;
mod statistics;

pub use contraction::{contraction, trade_offs, uninformed};
pub use convergence::Convergence;
pub use edge::prior_edge;
pub use learned::learned_likelihood;
pub use predictive::{FEWEST_REPLICATES, predictive};
pub use resemblance::resemblance;
