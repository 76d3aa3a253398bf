//! A study is one TOML text that holds everything that determines a result. This module reads it and runs it.

pub mod archive;
mod calendar;
mod common_span;
mod dates;
mod deciding;
pub mod edit;
mod estimate;
pub mod examples;
pub mod export;
mod format;
pub mod link;
pub mod methods;
mod observed;
mod preview;
pub mod resident;
mod review;
mod run;
pub mod script;
mod simulation;
pub mod stages;
mod sweep;
pub mod tasks;
mod times;
mod values;
mod verbs;

pub use dates::Dates;
pub use deciding::deciding_text;
pub use edit::{inspect, starter};
pub use estimate::{Estimate, Estimated};
pub use format::{DataSection, Files, SimulateSection, Study, Verb};
pub use preview::{Glimpse, Preview, Previewed};
pub use run::Run;
pub use sweep::VariedKey;
pub use times::time_in_words;
