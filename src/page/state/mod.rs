//! What the page knows. A [`Document`](document::Document) is all that is saved or shared; the rest of a [`Lab`] is
//! computed from it.

mod caching_worker;
mod checks;
mod document;
mod lab;
mod notices;
mod preview;
mod run;
mod what_if;

pub use caching_worker::CachingWorker;
pub use checks::Checking;
pub use document::{Contents, Document, Step};
pub use lab::Lab;
pub use preview::SliderState;
pub use run::Outcome;
pub use what_if::WhatIf;
