//! A study is one TOML text that holds everything that determines a result. This module reads it and runs it.

pub mod edit;
mod estimate;
pub mod export;
mod format;
pub mod inspect;
pub mod link;
pub mod methods;
mod observed;
mod plane;
mod preview;
pub mod resident;
mod run;
pub mod script;
mod simulation;
pub mod stages;
pub mod starter;
mod sweep;
mod synthetic;
pub mod tasks;
mod times;
mod timing;
mod values;

pub use estimate::{Estimate, Estimated};
pub use format::{DataSection, SimulateSection, Study, Verb};
pub use preview::{Glimpse, Preview};
pub use run::Run;

/// The files that a study may name. Cloning shares their bytes.
pub type Files = std::collections::BTreeMap<String, bytes::Bytes>;
