//! A likelihood that was learned from simulations. `infer::neural` learns one, and this evaluates it.

mod adapter;
mod bias;
mod dataset;
mod emulator;
mod evaluator;
mod factor;
mod mixture;
mod region;

pub use adapter::Neural;
pub use bias::BiasCorrection;
pub use dataset::{Dataset, pattern};
pub use emulator::{Emulator, Factor, previous_row_context};
pub use evaluator::Evaluator;
pub use region::Region;
