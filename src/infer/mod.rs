//! Posteriors and their checks.

mod settings;

pub use settings::{FlowSettings, Method, Settings};
