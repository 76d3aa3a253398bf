//! Studies as documents: each has its own identity, files and undo history, and is saved as it is edited.
//!
//! A [`Tab`] holds the rules, and reaches storage and the address bar only through a [`Browser`], so the page and the
//! tests run the same code. `docs/saved-work.md` describes what a user sees.

pub mod address;
mod browser;
mod contents;
mod entry;
mod example;
mod handout;
mod history;
mod notice;
mod open;
mod result;
mod store;
mod tab;

pub use browser::{Browser, Detached, Navigation, Refusal};
pub use contents::{Contents, Origin};
pub use entry::{Entry, Shelf, title};
pub use handout::Handout;
pub use history::Step;
pub use notice::Notice;
pub use open::Status;
pub use result::{SavedResult, Summary};
pub use store::Store;
pub use tab::Tab;
