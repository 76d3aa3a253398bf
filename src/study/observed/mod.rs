//! A study's data, from a file or from simulation, in the form that its model observes.

mod course;
mod cycles;
mod dated;
mod design;
mod rows;
mod source;
mod synthetic;
mod truth;
mod values;

pub use rows::{Observed, simulator, simulator_of_first};
pub use source::{source, wanted};
pub use synthetic::simulated_from;
