//! What the browser keeps: studies with their files and results, and the stages of a run.

mod blobs;
mod keeping;
pub mod persistence;
pub mod stages;
mod window;

pub use keeping::keep;
pub use window::Window;
