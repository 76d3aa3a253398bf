//! A study's data, from a file or from simulation, in the form that its model observes.

mod cycles;
mod dated;
mod rows;
mod source;
mod synthetic;
mod truth;
mod values;

pub use rows::{Observed, simulator};
pub use source::{source, wanted};
pub use synthetic::simulated_from;
