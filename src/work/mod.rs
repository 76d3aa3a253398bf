//! Work that can go to any worker.
//!
//! A [`Task`] is a serialisable value whose result depends on nothing but that value. It runs with a [`Context`],
//! through which it reports, lets itself be stopped, and hands out further tasks. Results come back in the order
//! asked, so no number depends on how many workers there are.

mod encoding;
mod event;
mod inline;
mod memo;
pub mod meter;
mod task;

pub use encoding::{decode, encode};
pub use event::Event;
pub use inline::{Inline, run_inline};
pub use memo::{Label, Memo, Saved};
pub use meter::Metered;
pub use task::{Context, Host, Job, Runner, Task, apart, runner};
