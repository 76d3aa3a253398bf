//! A model and its data, compiled once: the unknowns with their prior, and a condition for each replicate.
//!
//! Every verb and every likelihood reads the rows through this, so that a row means the same to all of them.

mod ancestral;
mod cadence;
mod censoring;
mod compiled;
mod condition;
mod doses;
mod hierarchy;
mod inputs;
mod interval;
mod mesh;
mod outputs;
mod points;
mod prior;
mod space;
mod transform;

pub use ancestral::AncestralSampler;
pub use cadence::{Cadence, Spacing};
pub use censoring::Limits;
pub use compiled::{Form, Problem};
pub use condition::Condition;
pub use hierarchy::Hierarchy;
pub use inputs::{HELD_INPUTS, InputValue, input_values};
pub use outputs::{History, OutputTime, Outputs};
pub use points::{MAX_SIMULATIONS, Points};
pub use prior::Prior;
pub use space::Space;
pub use transform::Transform;
