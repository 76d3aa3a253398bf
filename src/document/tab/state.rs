//! What a tab holds, and what it shows of that.

use crate::document::browser::{Browser, Navigation};
use crate::document::contents::Contents;
use crate::document::entry::Shelf;
use crate::document::history::Step;
use crate::document::notice::Notice;
use crate::document::open::{OpenStudy, Status};
use crate::document::result::SavedResult;
use crate::document::store::Store;
use crate::error::{Error, Result};
use crate::study::link::Link;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

/// This many earlier studies keep their undo history. Each holds its files and its result in memory.
const MOST_KEPT_OPEN: usize = 12;

pub struct Tab {
    pub store: Store,
    pub(super) open: RefCell<OpenStudy>,
    /// The most recent last.
    pub(super) earlier: RefCell<Vec<OpenStudy>>,
    pub(super) copies: RefCell<Copies>,
    notices: RefCell<Vec<Notice>>,
    /// Counts requests to open a study, so that a slow one never displaces a later one.
    pub(super) requests: Cell<u64>,
}

/// The keys of the studies that Undo and Redo pass between, where a dropped file went into a copy. Opening any study
/// forgets them.
#[derive(Default)]
pub(super) struct Copies {
    pub(super) originals: Vec<String>,
    pub(super) undone: Vec<String>,
}

impl Copies {
    pub(super) fn towards(&mut self, step: Step) -> (&mut Vec<String>, &mut Vec<String>) {
        match step {
            Step::Undo => (&mut self.originals, &mut self.undone),
            Step::Redo => (&mut self.undone, &mut self.originals),
        }
    }
}

impl Tab {
    pub fn new(browser: Rc<dyn Browser>, contents: Contents) -> Self {
        let store = Store::new(browser);
        Self {
            open: RefCell::new(OpenStudy::new(&store, contents)),
            store,
            earlier: RefCell::default(),
            copies: RefCell::default(),
            notices: RefCell::default(),
            requests: Cell::new(0),
        }
    }

    /// Differs for each study that is open in the tab.
    pub fn key(&self) -> String {
        self.open.borrow().key.clone()
    }

    /// Names the open study's entry, if it has one.
    pub fn id(&self) -> String {
        self.open.borrow().id.clone()
    }

    pub fn contents(&self) -> Contents {
        self.open.borrow().contents.clone()
    }

    pub fn result(&self) -> Option<Arc<SavedResult>> {
        self.open.borrow().result.clone()
    }

    pub fn status(&self) -> Status {
        self.open.borrow_mut().status(&self.store)
    }

    /// Whether closing the tab would lose any study.
    pub fn has_unsaved_work(&self) -> bool {
        !self.unsaved().is_empty()
    }

    fn unsaved(&self) -> Vec<Contents> {
        let mut open = self.open.borrow_mut();
        let mut earlier = self.earlier.borrow_mut();
        let studies = std::iter::once(&mut *open).chain(earlier.iter_mut());
        let if_unsaved = |study: &mut OpenStudy| {
            (study.status(&self.store) == Status::NotSaved).then(|| study.contents.clone())
        };
        studies.filter_map(if_unsaved).collect()
    }

    /// Every listed study, for an archive, and those that the browser would not store as they are in this tab.
    pub async fn export(&self) -> Result<Vec<Link>> {
        let mut studies = self
            .unsaved()
            .iter()
            .map(Contents::link)
            .collect::<Vec<_>>();
        for entry in self.store.list(Shelf::Studies).unwrap_or_default() {
            studies.push(self.store.contents(&entry).await.link());
        }
        match studies.is_empty() {
            true => Err(Error::new(
                "There are no saved studies to put in an archive.",
            )),
            false => Ok(studies),
        }
    }

    pub fn can_step(&self, step: Step) -> bool {
        let has_copy = !self.copies.borrow_mut().towards(step).0.is_empty();
        has_copy || self.open.borrow().history.next(step).is_some()
    }

    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }

    pub(super) fn show(&self, study: OpenStudy, navigation: Navigation) {
        if navigation == Navigation::Push {
            // The address that Back returns to may lag behind the last edits.
            self.write_address();
        }
        let left = self.open.replace(study);
        let mut earlier = self.earlier.borrow_mut();
        earlier.push(left);
        let id = self.id();
        earlier.retain(|study| study.address_id().is_some_and(|other| other != id));
        if earlier.len() > MOST_KEPT_OPEN {
            let can_go = |it: &mut OpenStudy| it.status(&self.store) != Status::NotSaved;
            if let Some(oldest) = earlier.iter_mut().position(can_go) {
                earlier.remove(oldest);
            }
        }
        let fragment = self.open.borrow_mut().fragment();
        self.store.browser.navigate(&fragment, navigation);
    }

    /// Brings the link in the address up to date. Browsers limit how often, so the caller waits for a pause in typing.
    /// The id beside it is always written at once.
    pub fn write_address(&self) {
        let fragment = self.open.borrow_mut().fragment();
        self.store.browser.navigate(&fragment, Navigation::Replace);
    }

    pub(super) fn tell(&self, notices: impl IntoIterator<Item = Notice>) {
        self.notices.borrow_mut().extend(notices);
    }

    pub(super) fn tell_of_refused_file(&self) {
        let name = self.open.borrow_mut().refused_file(&self.store);
        self.tell(name.map(Notice::FileNotSaved));
    }
}
