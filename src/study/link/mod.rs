//! Links: what may go into one, how it is written, and whether its reader got its author's numbers.

mod comments;
mod contents;
mod disclosure;
#[cfg(test)]
mod disclosure_tests;
mod envelope;
mod meaning;
mod settings;
mod stamp;
#[cfg(test)]
mod tests;

pub(super) use contents::strings;
pub use contents::{COMFORTABLE, Link};
pub use disclosure::{Include, Private};
pub use meaning::meaning;
pub use stamp::Stamp;
