//! Writing a study: changes to its text, a look at its file, and a first model for its data.

mod attach;
mod deciding;
mod draft;
pub mod inspect;
mod parking;
pub mod remedy;
mod roles;
mod scales;
pub mod starter;
pub mod typed;
pub mod variant;

pub use attach::{Attach, Attached};
pub use deciding::deciding_text;
pub use draft::{Draft, description};
pub use parking::{PARKED, TASKS};
