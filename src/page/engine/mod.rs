//! The page's way to compute: it sends a task to web workers and hears back. Nothing is computed on its own thread.
//!
//! An [`Engine`] has one coordinator, which runs the task and keeps finished stages for the next one, and a pool of
//! workers, which take the task's jobs. Workers start when first needed, and one that panics or dies is replaced.

mod client;
mod latest;
mod supervisor;
#[path = "../../worker/wire.rs"]
mod wire;
mod worker;

pub use client::{Engine, Stopper, cores};
pub use latest::Latest;
