//! Checks of a posterior. Each can fail. What they find, and its wording, is in `report`.

mod accuracy;
mod agreement;
mod border;
mod calibration;
mod contraction;
mod edge;
mod filter_step;
mod learned;
mod lost;
mod numerics;
mod pooling;
mod predictive;
mod resemblance;
mod statistics;
mod step;
mod support;
mod tolerance;

pub use accuracy::Accuracy;
pub use agreement::discrepancy;
pub use contraction::{contraction, trade_offs, uninformed};
pub use edge::prior_edge;
pub use learned::learned_likelihood;
pub use lost::lost_runs;
pub use numerics::numerics;
pub use pooling::pooling;
pub use predictive::{FEWEST_REPLICATES, predictive};
pub use resemblance::resemblance;
