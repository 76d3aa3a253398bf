//! Studies kept in the browser, saved as they are edited.
//!
//! Text goes to local storage, which is written at once, so closing the tab loses nothing. Data files, which can be
//! large, go to IndexedDB under a hash of their bytes. A tab never overwrites an entry that it has not seen.

use super::{blobs, stages};
use crate::state::{Contents, Lab, fresh_id};
use isocline::error::{Error, Result};
use isocline::study::Files;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeMap;
use web_sys::Storage;

const PREFIX: &str = "isocline.study.";
const KEEP_IT: &str = "Use Export to keep it as a file.";

thread_local! {
    /// For each study that this tab has opened, the entry that it last read or wrote.
    static SEEN: RefCell<BTreeMap<String, Entry>> = RefCell::default();
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub id: String,
    format: u32,
    pub text: String,
    /// Each file's name and hash.
    pub files: Vec<(String, String)>,
    /// Milliseconds since 1970.
    pub time: f64,
}

#[derive(Clone, Copy)]
pub struct Saved {
    lab: Lab,
    /// The entry that holds the study as it stands, if one does.
    pub current: RwSignal<Option<String>>,
    pub failing: RwSignal<bool>,
}

impl Saved {
    pub fn start(lab: Lab) -> Self {
        let saved = Self {
            lab,
            current: RwSignal::new(None),
            failing: RwSignal::new(false),
        };
        let hashes = Memo::new(move |_| {
            let files = lab.document.files.get();
            files
                .iter()
                .map(|(name, bytes)| (name.clone(), hash(bytes)))
                .collect::<Vec<_>>()
        });
        Effect::new(move || saved.save(lab.document.contents(), hashes.get()));
        stages::keep(lab);
        saved
    }

    fn save(self, contents: Contents, files: Vec<(String, String)>) {
        let seen = SEEN.with_borrow(|seen| seen.get(&contents.origin.id).cloned());
        let unchanged = seen.as_ref().map_or(contents.untouched(), |seen| {
            seen.text == contents.text && seen.files == files
        });
        if unchanged {
            return self.current.set(seen.map(|seen| seen.id));
        }
        let mut id = seen
            .as_ref()
            .map_or(contents.origin.id.clone(), |seen| seen.id.clone());
        let stored = read(&id);
        if stored.is_some() && stored != seen {
            id = fresh_id();
            self.lab.tell("Another tab has changed this study, so this tab's edits are saved as a separate copy.");
        }
        let entry = Entry {
            id: id.clone(),
            format: 1,
            text: contents.text,
            files,
            time: js_sys::Date::now(),
        };
        let json = serde_json::to_string(&entry).expect("an entry is plain data");
        let written =
            storage().map(|storage| storage.set_item(&format!("{PREFIX}{id}"), &json).is_ok());
        let worked = written == Some(true);
        if !worked && !self.failing.get_untracked() {
            let cause = if written.is_some() {
                "storage is full"
            } else {
                "storage is not allowed here"
            };
            self.lab.tell(format!(
                "This study is not being saved: the browser's {cause}. {KEEP_IT}"
            ));
        }
        self.failing.set(!worked);
        self.current.set(worked.then_some(id));
        if !worked {
            return;
        }
        if stored.is_none_or(|stored| stored.files != entry.files) {
            let files = contents.files;
            let hashes = entry.files.clone();
            spawn_local(async move {
                for (bytes, (name, hash)) in files.values().zip(hashes) {
                    if blobs::put(&hash, bytes).await.is_err() {
                        self.lab.tell(format!(
                            "The browser had no room for {name}. The study is saved, but will ask for that file again."
                        ));
                    }
                }
                prune().await;
            });
        }
        SEEN.with_borrow_mut(|seen| seen.insert(contents.origin.id.clone(), entry));
    }

    pub fn delete(self, id: &str) {
        storage()
            .into_iter()
            .for_each(|storage| _ = storage.remove_item(&format!("{PREFIX}{id}")));
        SEEN.with_borrow_mut(|seen| seen.retain(|_, entry| entry.id != id));
        self.current
            .update(|current| drop(current.take_if(|current| current == id)));
        spawn_local(prune());
    }
}

impl Entry {
    /// A file that the browser has lost is left out, and the study then asks for it.
    pub async fn load(self) -> Contents {
        let mut files = Files::default();
        for (name, hash) in &self.files {
            files.extend(
                blobs::get(hash)
                    .await
                    .ok()
                    .map(|bytes| (name.clone(), bytes.into())),
            );
        }
        // An identity of its own, so that undoing back to an older copy cannot overwrite this one.
        let contents = Contents::new(self.text.clone(), files);
        SEEN.with_borrow_mut(|seen| seen.insert(contents.origin.id.clone(), self));
        contents
    }
}

/// Removes every file that no saved study needs.
async fn prune() {
    let needed = |hash: &str| {
        list()
            .unwrap_or_default()
            .iter()
            .flat_map(|entry| &entry.files)
            .any(|file| file.1 == hash)
    };
    _ = blobs::retain(|key| key == stages::KEY || needed(key)).await;
}

/// The newest first.
pub fn list() -> Result<Vec<Entry>> {
    let storage =
        storage().ok_or(Error::new("The browser does not allow storage here.").hint(KEEP_IT))?;
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    let mut entries: Vec<_> = keys
        .filter_map(|key| read(key.strip_prefix(PREFIX)?))
        .collect();
    entries.sort_by(|a, b| b.time.total_cmp(&a.time));
    Ok(entries)
}

pub fn read(id: &str) -> Option<Entry> {
    let json = storage()?.get_item(&format!("{PREFIX}{id}")).ok()??;
    Some(Entry {
        id: id.into(),
        ..serde_json::from_str(&json).ok()?
    })
}

fn storage() -> Option<Storage> {
    window().local_storage().ok()?
}

fn hash(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}
