//! The data panel: a picture of the user's file, what was understood of it, and controls to correct that.
//!
//! A worker reads the file. What comes back is small, however many rows there are.

mod arrival;
mod controls;
mod excerpt;
mod panel;

pub use arrival::{announce, examine};
pub use panel::{DataPanel, QuestionPointer, is_in_panel};
