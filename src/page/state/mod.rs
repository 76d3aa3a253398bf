//! What the page knows. A [`Document`] is all that is saved or shared; the rest of a [`Lab`] is computed from it.

mod checks;
mod document;
mod follower;
mod preview;
mod run;

pub use checks::Checking;
pub use document::{Contents, Document, fresh_id};
pub use follower::Follower;
pub use preview::{Knob, Preview};
pub use run::{Outcome, Run};

use isocline::error::Error;
use leptos::prelude::*;

/// One open study. The app has one, and so has each embed.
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
            notices.drain(..notices.len().saturating_sub(3));
        });
    }
}
