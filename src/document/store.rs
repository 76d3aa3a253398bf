//! The saved studies, which all tabs share.
//!
//! An entry is an item, written at once, so closing the tab loses no edit. Files and results are blobs under a hash of
//! their bytes, so no study can overwrite another's. A blob gets a receipt, a small item, once it is stored: any tab
//! can then tell without waiting whether a study is whole.

use super::browser::{Browser, Refusal};
use super::contents::Contents;
use super::entry::{Entry, Shelf, hash, hashes};
use crate::error::{Error, Result};
use crate::study::Files;
use crate::study::link::Link;
use bytes::Bytes;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

const RECEIPT_PREFIX: &str = "isocline.blob.";
/// In milliseconds. A blob this new may be about to get its entry from another tab.
const BLOB_GRACE: f64 = 60_000.0;
const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;

pub struct Store {
    pub(super) browser: Rc<dyn Browser>,
    /// The blobs that this tab is writing (`None`), or was refused.
    writes: RefCell<BTreeMap<String, Option<Refusal>>>,
}

impl Store {
    /// Long enough to notice a mistake after a holiday.
    pub const DAYS_IN_TRASH: f64 = 30.0;

    pub(super) fn new(browser: Rc<dyn Browser>) -> Self {
        Self {
            browser,
            writes: RefCell::default(),
        }
    }

    /// The newest first.
    pub fn list(&self, shelf: Shelf) -> Result<Vec<Entry>> {
        let keys = self.browser.keys().map_err(refused)?;
        let mut entries: Vec<_> = keys
            .iter()
            .filter_map(|key| self.read(shelf, key.strip_prefix(shelf.prefix())?))
            .collect();
        entries.sort_by(|a, b| b.time.total_cmp(&a.time));
        Ok(entries)
    }

    fn read(&self, shelf: Shelf, id: &str) -> Option<Entry> {
        let mut entry: Entry = serde_json::from_str(&self.browser.item(&key(shelf, id))?).ok()?;
        entry.id = id.into();
        entry.shelf = shelf;
        Some(entry)
    }

    pub(super) fn find(&self, id: &str) -> Option<Entry> {
        Shelf::ALL.iter().find_map(|&shelf| self.read(shelf, id))
    }

    /// Writes an entry on its shelf, and takes it off any other. After a refusal, all is as it was.
    pub(super) fn write(&self, entry: &Entry) -> std::result::Result<(), Refusal> {
        let other_shelves = Shelf::ALL.iter().filter(|&&shelf| shelf != entry.shelf);
        let moved: Vec<_> = other_shelves
            .map(|&shelf| key(shelf, &entry.id))
            .filter_map(|key| Some((self.browser.item(&key)?, key)))
            .collect();
        // First, so that a move needs no room.
        for (_, key) in &moved {
            self.browser.remove_item(key);
        }
        let json = serde_json::to_string(entry).expect("an entry is plain data");
        let written = self.browser.set_item(&key(entry.shelf, &entry.id), &json);
        for (json, key) in moved.iter().filter(|_| written.is_err()) {
            _ = self.browser.set_item(key, json);
        }
        written
    }

    /// Deletes a study to the trash, or restores it.
    pub fn shelve(&self, id: &str, shelf: Shelf) -> Result<()> {
        let gone = Error::new("That study has been deleted for good.");
        let mut entry = self.find(id).ok_or(gone)?;
        entry.shelf = shelf;
        entry.time = self.browser.now();
        self.write(&entry).map_err(refused)
    }

    pub(super) fn remove(&self, shelf: Shelf, id: &str) {
        self.browser.remove_item(&key(shelf, id));
    }

    pub(super) fn has_blob(&self, hash: &str) -> bool {
        self.browser.item(&receipt(hash)).is_some()
    }

    pub(super) fn refusal_of(&self, hash: &str) -> Option<Refusal> {
        *self.writes.borrow().get(hash)?
    }

    /// Whether a blob is not stored, not on its way, and has not been refused.
    pub(super) fn lacks(&self, hash: &str) -> bool {
        !self.has_blob(hash) && !self.writes.borrow().contains_key(hash)
    }

    /// Gives the hash, whether or not the browser takes the bytes.
    pub(super) async fn put(&self, bytes: &Bytes) -> String {
        let hash = hash(bytes);
        self.writes.borrow_mut().insert(hash.clone(), None);
        let written = self.browser.set_blob(hash.clone(), bytes.clone()).await;
        match written.and_then(|()| self.write_receipt(&hash)) {
            Ok(()) => self.writes.borrow_mut().remove(&hash),
            Err(refusal) => self.writes.borrow_mut().insert(hash.clone(), Some(refusal)),
        };
        hash
    }

    pub(super) async fn put_all(&self, files: &Files) {
        for bytes in files.values() {
            self.put(bytes).await;
        }
    }

    fn write_receipt(&self, hash: &str) -> std::result::Result<(), Refusal> {
        let now = self.browser.now().to_string();
        self.browser.set_item(&receipt(hash), &now)
    }

    /// Also mends the receipt: the first release wrote none, and a browser can lose a blob.
    pub(super) async fn get(&self, hash: &str) -> Option<Bytes> {
        let bytes = self.browser.blob(hash.into()).await;
        match bytes {
            Some(_) => _ = self.write_receipt(hash),
            None => self.browser.remove_item(&receipt(hash)),
        }
        bytes
    }

    /// A file that the browser has lost is left out, and the study then asks for it.
    pub async fn contents(&self, entry: &Entry) -> Contents {
        let mut files = Files::new();
        for (name, hash) in &entry.files {
            files.extend(self.get(hash).await.map(|bytes| (name.clone(), bytes)));
        }
        entry.contents(files)
    }

    /// Adds the studies of an archive that are not here already, and says how many. It overwrites none.
    pub async fn import(&self, studies: Vec<Link>) -> Result<usize> {
        let present = self.list(Shelf::Studies)?;
        let mut added = 0;
        // An archive has the newest first.
        for Link { text, files, .. } in studies.into_iter().rev() {
            // Even for a study that is here, since the browser may have lost its file.
            self.put_all(&files).await;
            let files_hashes = hashes(&files);
            if let Some(refusal) = files_hashes.iter().find_map(|it| self.refusal_of(&it.1)) {
                return Err(refused(refusal));
            }
            let contents = Contents::new(text, files);
            let id = self.browser.fresh_id();
            let entry = Entry::new(id, &contents, files_hashes, self.browser.now());
            // A saved study may also have a file that it no longer reads, which an archive leaves out.
            let holds_it = |other: &Entry| {
                other.text == entry.text && entry.files.iter().all(|it| other.files.contains(it))
            };
            if !present.iter().any(holds_it) {
                self.write(&entry).map_err(refused)?;
                added += 1;
            }
        }
        Ok(added)
    }

    /// Removes for good all that is not listed under My studies, with its files.
    pub async fn empty_trash(&self) {
        self.remove_older_than(f64::INFINITY).await;
    }

    /// Removes what has been in the trash for long enough, and the blobs that no study needs.
    pub async fn prune(&self) {
        let age = Self::DAYS_IN_TRASH * MILLISECONDS_PER_DAY;
        self.remove_older_than(self.browser.now() - age).await;
    }

    async fn remove_older_than(&self, time: f64) {
        let mut freed = BTreeSet::new();
        for shelf in [Shelf::Trash, Shelf::Unlisted] {
            let entries = self.list(shelf).unwrap_or_default();
            for entry in entries.iter().filter(|entry| entry.time < time) {
                freed.extend(entry.blobs().cloned());
                self.remove(shelf, &entry.id);
            }
        }
        for key in self.browser.keys().unwrap_or_default() {
            let stored_at = || self.browser.item(&key)?.parse::<f64>().ok();
            if let Some(hash) = key.strip_prefix(RECEIPT_PREFIX)
                && stored_at().is_none_or(|time| self.browser.now() - time > BLOB_GRACE)
            {
                freed.insert(hash.into());
            }
        }
        let mut needed = self.needed_blobs();
        for hash in freed {
            if needed.as_ref().is_ok_and(|needed| !needed.contains(&hash)) {
                self.browser.remove_item(&receipt(&hash));
                self.browser.remove_blob(hash).await;
                // Another tab may have saved a study meanwhile.
                needed = self.needed_blobs();
            }
        }
    }

    fn needed_blobs(&self) -> Result<BTreeSet<String>> {
        let mut needed: BTreeSet<_> = self.writes.borrow().keys().cloned().collect();
        for shelf in Shelf::ALL {
            needed.extend(self.list(shelf)?.iter().flat_map(Entry::blobs).cloned());
        }
        Ok(needed)
    }
}

fn key(shelf: Shelf, id: &str) -> String {
    format!("{}{id}", shelf.prefix())
}

fn receipt(hash: &str) -> String {
    format!("{RECEIPT_PREFIX}{hash}")
}

fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Full => Error::new("The browser's storage is full.")
            .hint("Delete studies that you no longer need, and then delete them for good."),
        Refusal::Forbidden => Error::new("The browser does not allow storage here.")
            .hint("Use Export to keep a study as a file."),
    }
}
