//! One open study, with all that is computed from it.

use super::document::{Contents, Document};
use super::notices::Notices;
use super::preview::Preview;
use super::run::Run;
use isocline::document::{Detached, Tab};
use isocline::error::Error;
use leptos::prelude::*;
use std::rc::Rc;

/// The app has one, and so has each embed.
#[derive(Clone, Copy)]
pub struct Lab {
    pub document: Document,
    pub preview: Preview,
    pub run: Run,
    /// What the data panel shows as wrong, so that nothing else repeats it.
    pub data_problem: RwSignal<Option<Error>>,
    pub notices: Notices,
}

impl Lab {
    /// A lab whose study is never saved, as in an embed.
    pub fn new(contents: Contents) -> Self {
        Self::in_tab(Tab::new(Rc::new(Detached::default()), contents))
    }

    pub fn in_tab(tab: Tab) -> Self {
        let notices = Notices::default();
        let document = Document::new(tab, notices);
        let preview = Preview::new(document);
        Self {
            document,
            preview,
            run: Run::new(document, preview),
            data_problem: RwSignal::default(),
            notices,
        }
    }

    pub fn tell(self, notice: impl ToString) {
        self.notices.tell(notice);
    }
}
