//! One open study, with all that is computed from it.

use super::document::{Contents, Document};
use super::preview::Preview;
use super::run::Run;
use isocline::error::Error;
use leptos::prelude::*;

/// More would cover the page.
const MOST_NOTICES: usize = 3;

/// The app has one, and so has each embed.
#[derive(Clone, Copy)]
pub struct Lab {
    pub document: Document,
    pub preview: Preview,
    pub run: Run,
    /// What the data panel shows as wrong, so that nothing else repeats it.
    pub data_problem: RwSignal<Option<Error>>,
    /// Sentences for the user that belong to no one part of the page.
    pub notices: RwSignal<Vec<String>>,
}

impl Lab {
    pub fn new(contents: Contents) -> Self {
        let document = Document::new(contents);
        let preview = Preview::new(document);
        Self {
            document,
            preview,
            run: Run::new(document, preview),
            data_problem: RwSignal::default(),
            notices: RwSignal::default(),
        }
    }

    pub fn tell(self, notice: impl ToString) {
        let notice = notice.to_string();
        self.notices.update(|notices| {
            notices.retain(|shown| *shown != notice);
            notices.push(notice);
            notices.drain(..notices.len().saturating_sub(MOST_NOTICES));
        });
    }
}
