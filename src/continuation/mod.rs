//! Equilibria and cycles as one number varies, by pseudo-arclength continuation (Keller, 1977).
//!
//! A [`Skeleton`] is a model without its noise. `search` finds equilibria of its `field`, `branch` follows each and
//! locates where its `stability` changes, and `attractor` measures the cycles. A [`Diagram`] holds all that.

mod attractor;
mod branch;
mod conservation;
mod diagram;
mod field;
mod posterior;
mod search;
mod skeleton;
mod stability;
mod tables;

pub use posterior::{Diagrams, over_draws};
pub use skeleton::Skeleton;
pub use tables::at_point;
