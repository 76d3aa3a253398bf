//! One tab: the study on its screen, those that it had open before, and every way from one to another.
//!
//! Each change is made to the open study alone. Whatever brings a file waits until it is stored before showing it.

mod editing;
mod opening;
mod state;

pub use state::Tab;
