//! Banks and trained networks as they are stored, in a format that every later build must be able to read.
//!
//! `docs/stages-format.md` specifies it. The types in [`schema`] are the format, and no working type is serialised
//! into a file: each one implements [`Store`] instead. `tests/fixtures` keeps files of each format.

mod arrays;
mod document;
mod file;
mod format1;
mod label;
pub mod schema;
mod table;

pub use arrays::{Array, ArrayReader, ArrayWriter, dictionary};
pub use document::{Store, decode, encode};
pub use file::{EXTENSION, read, write};
pub use label::{Label, Saved};
pub use schema::FORMAT;
