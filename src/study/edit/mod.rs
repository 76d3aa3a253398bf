//! Writing a study: changes to its text, a look at its file, and a first model for its data.

mod draft;
pub mod inspect;
pub mod remedy;
pub mod starter;
pub mod typed;

pub use draft::{Draft, PARKED, TASKS, description};
