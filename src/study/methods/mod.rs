//! A paragraph for a paper's methods section. It says only what the study and its report say.

mod paragraph;
mod rows;

pub use paragraph::{paragraph, without_findings};
