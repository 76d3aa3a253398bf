//! A study inside someone else's page: only the parts that its author chose, and no long work without a click.
//!
//! An embed saves nothing and reads no storage, so several can share a page, and a host learns nothing of its reader.

mod address;
mod author;
mod host;
mod options;
mod snippet;
mod view;

pub use author::Author;
pub use host::start;
pub use options::Options;
