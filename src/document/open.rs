//! A study that a tab has open: its contents, its history, and what the tab knows of its entry.

use super::address;
use super::browser::Refusal;
use super::contents::Contents;
use super::entry::{Entry, FileHashes, Shelf, hashes};
use super::history::History;
use super::notice::Notice;
use super::result::SavedResult;
use super::store::Store;
use crate::study::Files;
use crate::study::edit::Draft;
use bytes::Bytes;
use std::sync::Arc;

/// How a study on the screen stands to what is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// There is no work to save, as in an example that has only been opened.
    Unedited,
    /// A file is still being written.
    Saving,
    Saved,
    NotSaved,
    Deleted,
    /// Another tab has saved a later version.
    Superseded,
}

/// A study as it was before a file of the same name replaced its data.
pub struct Replaced {
    /// Of its entry in the trash.
    pub id: String,
    pub contents: Contents,
}

pub struct OpenStudy {
    /// Names it within the tab, and stays when a conflict gives it another `id`.
    pub key: String,
    /// Names its entry.
    pub id: String,
    pub contents: Contents,
    pub history: History,
    pub result: Option<Arc<SavedResult>>,
    /// The hash of a result that its entry does not have yet.
    pub new_result: Option<String>,
    /// It exists only because a file was dropped, on an example or on a study with other data. If the file goes on to a
    /// starter, or the drop is undone, nothing of it need be listed.
    pub is_provisional: bool,
    pub replaced: Option<Replaced>,
    /// Its text when a model of the user's own last displaced an example's settings.
    pub set_aside: Option<String>,
    /// The entry as this tab last read or wrote it. A tab never overwrites one that it has not seen.
    seen: Option<Entry>,
    refusal: Option<Refusal>,
    /// Files of its entry that the browser failed to give. They stay in the entry, in case it does next time.
    unread_files: FileHashes,
    /// The last files that were hashed, since a large one takes too long for every keystroke.
    hashed: (Arc<Files>, FileHashes),
    /// The last link that could be made, which stays in the address while a line is half typed.
    link: String,
}

impl OpenStudy {
    pub fn new(store: &Store, contents: Contents) -> Self {
        Self {
            key: store.browser.fresh_id(),
            id: store.browser.fresh_id(),
            contents,
            history: History::default(),
            result: None,
            new_result: None,
            is_provisional: false,
            replaced: None,
            set_aside: None,
            seen: None,
            refusal: None,
            unread_files: Vec::new(),
            hashed: Default::default(),
            link: String::new(),
        }
    }

    pub async fn load(store: &Store, entry: Entry) -> Self {
        let mut study = Self::new(store, store.contents(&entry).await);
        study.id = entry.id.clone();
        study.is_provisional = entry.is_provisional;
        let files = entry.files.iter().cloned();
        let (read, unread) = files.partition(|(name, _)| study.contents.files.contains_key(name));
        study.hashed = (study.contents.files.clone(), read);
        study.unread_files = unread;
        if let Some(hash) = &entry.result {
            let bytes = store.get(hash).await;
            study.result = bytes.and_then(|it| SavedResult::decode(&it)).map(Arc::new);
        }
        if let Some(earlier) = entry.replaced.as_ref().and_then(|id| store.find(id))
            && earlier.shelf == Shelf::Trash
        {
            let contents = store.contents(&earlier).await;
            study.history.record(contents.clone(), "", 0.0);
            study.replaced = Some(Replaced {
                id: earlier.id,
                contents,
            });
        }
        study.seen = Some(entry);
        study
    }

    /// Changes the contents as a step that can be undone. They are not saved yet.
    pub fn change(&mut self, kind: &str, contents: Contents, now: f64) {
        let before = std::mem::replace(&mut self.contents, contents);
        self.history.record(before, kind, now);
    }

    /// Puts this version in the trash, so that it outlasts the tab's history. Without room, Undo alone has it.
    pub fn keep_as_replaced(&mut self, store: &Store) {
        let mut earlier = self.entry(store);
        // Its file may have been removed for good, from another tab.
        if !earlier.files.iter().all(|(_, hash)| store.has_blob(hash)) {
            return;
        }
        earlier.id = store.browser.fresh_id();
        earlier.shelf = Shelf::Trash;
        _ = store.write(&earlier);
        self.replaced.get_or_insert(Replaced {
            id: earlier.id,
            contents: self.contents.clone(),
        });
    }

    /// Notes that the user has worked on the study with its present file, which a starter then leaves in it.
    pub fn settle(&mut self) {
        self.is_provisional = false;
        self.replaced = None;
    }

    /// Another tab may have run it, which leaves its text as it was.
    pub fn settle_if_run_elsewhere(&mut self, store: &Store) {
        let entries = store.find(&self.id).zip(self.seen.as_ref());
        if entries.is_some_and(|(stored, seen)| stored.result != seen.result) {
            self.settle();
        }
    }

    /// Settles it if this edit does more than choose a task, or say how the file is read.
    pub fn settle_if_work(&mut self, edited: &str) {
        if !self.is_provisional && self.replaced.is_none() {
            return;
        }
        let apart_from_data = |text| {
            let mut draft = Draft::parse(text).ok()?;
            draft.remove("data");
            Some((draft.task(), draft.to_string()))
        };
        match (
            apart_from_data(&self.contents.text),
            apart_from_data(edited),
        ) {
            (Some(before), Some(after)) if before.0 != after.0 || before.1 == after.1 => {}
            _ => self.settle(),
        }
    }

    /// Whether it holds anything that its address would not bring back.
    pub fn holds_work(&self) -> bool {
        let contents = &self.contents;
        let is_in_address = || {
            contents.example_text().is_some()
                || address::public_link(contents).is_some_and(|it| address::is_whole(&it, contents))
        };
        let has_result = self.result.is_some() || self.seen.as_ref().is_some_and(Entry::has_result);
        has_result || !(contents.untouched() && is_in_address())
    }

    fn file_hashes(&mut self) -> &FileHashes {
        if !Arc::ptr_eq(&self.hashed.0, &self.contents.files) {
            self.hashed = (self.contents.files.clone(), hashes(&self.contents.files));
        }
        &self.hashed.1
    }

    pub fn entry(&mut self, store: &Store) -> Entry {
        let mut files = self.file_hashes().clone();
        if files.is_empty() {
            files = self.unread_files.clone();
        }
        let mut entry = Entry::new(self.id.clone(), &self.contents, files, store.browser.now());
        entry.result = self.seen.as_ref().and_then(|seen| seen.result.clone());
        entry
    }

    pub fn save(&mut self, store: &Store) -> Vec<Notice> {
        if self.holds_work() {
            return self.save_on(store, Shelf::Studies);
        }
        if self.has_own_entry(store) {
            return self.save_on(store, Shelf::Unlisted);
        }
        // It is an example or a link again, and any entry is left to the tab that changed it.
        if self.seen.take().is_some() {
            self.id = store.browser.fresh_id();
        }
        self.refusal = None;
        Vec::new()
    }

    /// Takes it out of My studies, unless another tab has worked on it.
    pub fn unlist(&mut self, store: &Store) -> Vec<Notice> {
        match self.has_own_entry(store) {
            true => self.save_on(store, Shelf::Unlisted),
            false => Vec::new(),
        }
    }

    /// Whether it has an entry that has not been edited, run or deleted since this tab saw it.
    fn has_own_entry(&self, store: &Store) -> bool {
        let entries = store.find(&self.id).zip(self.seen.as_ref());
        entries.is_some_and(|(stored, seen)| {
            stored.has_same_study(seen)
                && stored.result == seen.result
                && stored.shelf != Shelf::Trash
        })
    }

    fn save_on(&mut self, store: &Store, shelf: Shelf) -> Vec<Notice> {
        let mut notices = Vec::new();
        let mut entry = self.entry(store);
        match store.find(&self.id) {
            Some(stored) if self.has_seen(&stored) || stored.has_same_study(&entry) => {
                entry.result = stored.result;
            }
            Some(_) => {
                self.id = store.browser.fresh_id();
                self.replaced = None;
                entry.id = self.id.clone();
                notices.push(Notice::Conflict);
            }
            None => {}
        }
        entry.shelf = shelf;
        entry.result = self.new_result.clone().or(entry.result);
        entry.is_provisional = self.is_provisional;
        entry.replaced = self.replaced.as_ref().map(|earlier| earlier.id.clone());
        let refusal = store.write(&entry).err();
        if refusal != self.refusal {
            notices.extend(refusal.map(Notice::NotSaved));
        }
        self.refusal = refusal;
        if refusal.is_none() {
            self.new_result = None;
            self.seen = Some(entry);
        }
        notices
    }

    pub fn has_seen(&self, stored: &Entry) -> bool {
        let seen = self.seen.as_ref();
        seen.is_some_and(|seen| seen.has_same_study(stored))
    }

    /// Whether loading this entry would give nothing newer.
    pub fn is_current(&self, stored: &Entry) -> bool {
        let has_its_result = self
            .seen
            .as_ref()
            .is_some_and(|it| it.result == stored.result);
        self.has_seen(stored) && has_its_result && self.unread_files.is_empty()
    }

    pub fn status(&mut self, store: &Store) -> Status {
        if self.refusal.is_some() || self.refused_file(store).is_some() {
            return Status::NotSaved;
        }
        if self.seen.is_none() {
            return Status::Unedited;
        }
        match store.find(&self.id) {
            None => Status::Deleted,
            Some(stored) if stored.shelf == Shelf::Trash => Status::Deleted,
            Some(stored) if !self.has_seen(&stored) => Status::Superseded,
            Some(stored) if stored.shelf == Shelf::Unlisted => Status::Unedited,
            Some(_) if self.file_hashes().iter().all(|it| store.has_blob(&it.1)) => Status::Saved,
            Some(_) => Status::Saving,
        }
    }

    /// The name of a file that the browser would not store.
    pub fn refused_file(&mut self, store: &Store) -> Option<String> {
        let is_refused = |hash| store.refusal_of(hash).is_some() && !store.has_blob(hash);
        let mut files = self.file_hashes().iter();
        files.find(|it| is_refused(&it.1)).map(|it| it.0.clone())
    }

    /// Files that have left storage, as one that Undo brings back may have.
    pub fn files_to_store(&mut self, store: &Store) -> Vec<Bytes> {
        let files = self.contents.files.clone();
        let lacking = self.file_hashes().iter().filter(|it| store.lacks(&it.1));
        lacking.map(|(name, _)| files[name].clone()).collect()
    }

    /// The id that its address needs. One that could not be saved has it too, so that Back finds it in the tab.
    pub fn address_id(&self) -> Option<&str> {
        (self.seen.is_some() || self.refusal.is_some()).then_some(&self.id)
    }

    pub fn fragment(&mut self) -> String {
        if let Some(link) = address::public_link(&self.contents) {
            // A study too long for a link leaves only its id, never an older version.
            self.link = link.encode().unwrap_or_default();
        }
        address::join(&self.link, self.address_id())
    }
}
