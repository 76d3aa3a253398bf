//! Isocline's engine: from the text of a study to tables and checks.
//!
//! Nothing here knows the browser or the file system. `docs/code-map.md` gives the order in which modules may import
//! each other.

pub mod analysis;
pub mod appearance;
pub mod continuation;
pub mod data;
pub mod document;
pub mod error;
pub mod flow;
pub mod infer;
pub mod kernel;
pub mod learn;
pub mod likelihood;
pub mod math;
pub mod mcmc;
pub mod model;
pub mod nn;
pub mod optim;
pub mod plot;
pub mod problem;
pub mod report;
pub mod simulate;
pub mod solve;
pub mod stored;
pub mod study;
pub mod table;
pub mod typeset;
pub mod work;

/// The version, with a hash of the engine's sources. One build gives the same numbers everywhere.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));
