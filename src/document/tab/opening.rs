//! Opening studies. None of these is a step to undo.

use super::state::Tab;
use crate::document::address;
use crate::document::browser::{Browser, Navigation};
use crate::document::contents::Contents;
use crate::document::entry::{Shelf, title};
use crate::document::notice::Notice;
use crate::document::open::{OpenStudy, Replaced, Status};
use crate::error::{Error, Result};
use crate::study::examples::GALLERY;
use crate::study::link::Link;
use std::rc::Rc;

impl Tab {
    /// A tab that has just loaded an address. A link that cannot be read is an error, never an example.
    pub async fn arrive(browser: Rc<dyn Browser>, fragment: &str) -> Result<Self> {
        let tab = Self::new(browser, opening_example());
        if !fragment.is_empty() {
            tab.go_to(fragment).await?;
        }
        Ok(tab)
    }

    /// Follows an address that the user entered, or reached by Back or Forward.
    pub async fn go_to(&self, fragment: &str) -> Result<()> {
        let (link, id) = address::split(fragment);
        if let Some(id) = id
            && self.reopen(id, Navigation::Replace).await
        {
            return Ok(());
        }
        let contents = match (link, id) {
            ("", None) => opening_example(),
            ("", Some(_)) => {
                let error =
                    Error::new("This address names a study that is not saved in this browser.");
                return Err(error.hint("Open it where it was made, and use Share or Export there."));
            }
            _ => Contents::linked(Link::decode(link)?),
        };
        // A link with data is saved as it arrives, and following it again should not add a second entry.
        let mut study = OpenStudy::new(&self.store, contents.clone());
        let entry = study.entry(&self.store);
        let saved = self.store.list(Shelf::Studies).unwrap_or_default();
        match saved.iter().find(|it| it.is_same_link(&entry)) {
            Some(same) if study.holds_work() => {
                self.store.put_all(&contents.files).await;
                self.reopen(&same.id, Navigation::Replace).await;
            }
            _ => self.open_new(contents, Navigation::Replace).await,
        }
        Ok(())
    }

    /// Opens an example or a study file, as a new study.
    pub async fn open(&self, contents: Contents) {
        self.open_new(contents, Navigation::Push).await;
    }

    pub async fn open_saved(&self, id: &str) -> Result<()> {
        let navigation = match id == self.id() {
            true => Navigation::Replace,
            false => Navigation::Push,
        };
        let is_found = self.reopen(id, navigation).await;
        is_found
            .then_some(())
            .ok_or(Error::new("That study has been deleted for good."))
    }

    /// Opens a starter made for the open study's data. A file that has only just come was meant for the starter, so
    /// the study that it was dropped on is left as it was before.
    pub async fn start_from_data(&self, starter: Contents) {
        let source = self.key();
        self.open(starter).await;
        if self.status() != Status::Saved {
            return;
        }
        let mut earlier = self.earlier.borrow_mut();
        let Some(study) = earlier.iter_mut().find(|study| study.key == source) else {
            return;
        };
        if study.status(&self.store) != Status::Saved {
            return;
        }
        study.settle_if_run_elsewhere(&self.store);
        // Once the earlier version is removed for good its file is gone, and once restored it is a study of its own.
        let is_in_trash = |id: &str| {
            self.store
                .find(id)
                .is_some_and(|it| it.shelf == Shelf::Trash)
        };
        study.replaced.take_if(|earlier| !is_in_trash(&earlier.id));
        if study.is_provisional {
            self.tell(study.unlist(&self.store));
        } else if let Some(Replaced { id, contents }) = study.replaced.take() {
            let title = title(&contents.text);
            study.change("", contents, self.store.browser.now());
            self.tell(study.save(&self.store));
            if study.status(&self.store) == Status::Saved {
                self.store.remove(Shelf::Trash, &id);
                self.tell([Notice::Reverted { title }]);
            }
        }
    }

    fn request(&self) -> u64 {
        self.requests.update(|count| count + 1);
        self.requests.get()
    }

    async fn open_new(&self, contents: Contents, navigation: Navigation) {
        let request = self.request();
        self.store.put_all(&contents.files).await;
        let mut study = OpenStudy::new(&self.store, contents);
        self.tell(study.save(&self.store));
        if request == self.requests.get() {
            self.copies.take();
            self.show(study, navigation);
            self.tell_of_refused_file();
        }
    }

    /// Whether there is a study of this id, in the tab or in storage.
    async fn reopen(&self, id: &str, navigation: Navigation) -> bool {
        let request = self.request();
        self.copies.take();
        let stored = self.store.find(id);
        let is_best = |study: &mut OpenStudy| {
            study.id == id
                && (study.status(&self.store) == Status::NotSaved
                    || stored
                        .as_ref()
                        .is_some_and(|stored| study.is_current(stored)))
        };
        if is_best(&mut self.open.borrow_mut()) {
            self.write_address();
            return true;
        }
        let place = self.earlier.borrow_mut().iter_mut().position(is_best);
        let study = match (place, stored) {
            (Some(place), _) => self.earlier.borrow_mut().remove(place),
            (None, Some(entry)) => OpenStudy::load(&self.store, entry).await,
            (None, None) => return false,
        };
        if request == self.requests.get() {
            self.show(study, navigation);
        }
        true
    }
}

fn opening_example() -> Contents {
    Contents::example(GALLERY[0].1)
}
