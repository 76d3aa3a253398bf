//! One study run many times over, with some of its keys varied.
//!
//! Cases run side by side and share one memo, so a stage that a change does not touch is computed once. A case that
//! fails is marked, and the rest go on.

mod answers;
mod cases;
mod form;
mod idle;
mod keys;
mod measures;
mod run;
mod span;
mod summary;

pub use cases::expand;
pub use form::VariedKey;
pub use run::{families, run};
