//! What the browser keeps: studies, their data files, and the stages of a run.

mod blobs;
pub mod stages;
mod studies;

pub use studies::{Entry, Saved, list, read};
