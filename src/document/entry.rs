//! A saved study, as the JSON that the browser keeps. Later builds must read it, so fields are only ever added, with
//! a default. `tests/fixtures` keeps entries of earlier builds.

use super::contents::{Contents, Origin};
use crate::study::Files;
use crate::study::edit::Draft;
use crate::study::link::{Link, Stamp};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const FORMAT: u32 = 1;

/// Each file's name, and the hash under which its bytes are stored.
pub type FileHashes = Vec<(String, String)>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shelf {
    /// Listed under My studies.
    #[default]
    Studies,
    /// Deleted or replaced, and listed so that it can be restored.
    Trash,
    /// It holds no work of its own, and is kept for Back and for other tabs, which may still have its address.
    Unlisted,
}

impl Shelf {
    pub(super) const ALL: [Self; 3] = [Self::Studies, Self::Trash, Self::Unlisted];

    /// They are equally long, so that a study can be deleted when storage is full.
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Studies => "isocline.study.",
            Self::Trash => "isocline.trash.",
            Self::Unlisted => "isocline.spare.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub shelf: Shelf,
    format: u32,
    pub text: String,
    pub files: FileHashes,
    /// When it was last changed or deleted, in milliseconds since 1970.
    pub time: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<StoredOrigin>,
    /// The hash of its last result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_provisional: bool,
    /// The id of its version from before its latest file, until it is worked on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) replaced: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredOrigin {
    text: String,
    stamp: Option<Stamp>,
    is_strangers: bool,
    /// It had the files that the study has now, and otherwise none.
    has_files: bool,
}

impl StoredOrigin {
    /// A link matters only while it is untouched, or has a result to compare with.
    fn of(contents: &Contents) -> Option<Self> {
        let link = contents.origin.link.as_ref()?;
        let is_strangers = contents.origin.is_strangers;
        let has_files = !link.files.is_empty();
        let has_same_files = has_files && link.files == *contents.files;
        let matters = !is_strangers || link.stamp.is_some() || contents.untouched();
        (matters && has_files == has_same_files).then(|| Self {
            text: link.text.clone(),
            stamp: link.stamp.clone(),
            is_strangers,
            has_files,
        })
    }
}

impl Entry {
    pub(super) fn new(id: String, contents: &Contents, files: FileHashes, time: f64) -> Self {
        Self {
            id,
            shelf: Shelf::Studies,
            format: FORMAT,
            text: contents.text.clone(),
            files,
            time,
            origin: StoredOrigin::of(contents),
            result: None,
            is_provisional: false,
            replaced: None,
        }
    }

    pub fn title(&self) -> String {
        title(&self.text)
    }

    pub fn has_result(&self) -> bool {
        self.result.is_some()
    }

    pub(super) fn has_same_study(&self, other: &Self) -> bool {
        self.text == other.text && self.files == other.files
    }

    /// Whether both are one link, with the same record of a result, as it arrived.
    pub(super) fn is_same_link(&self, other: &Self) -> bool {
        let is_untouched = self.origin.as_ref().is_some_and(|it| it.text == self.text);
        is_untouched && self.origin == other.origin && self.has_same_study(other)
    }

    /// The hashes of all the blobs that it needs.
    pub(super) fn blobs(&self) -> impl Iterator<Item = &String> {
        self.files.iter().map(|(_, hash)| hash).chain(&self.result)
    }

    pub(super) fn contents(&self, files: Files) -> Contents {
        let origin = self.origin.clone().map(|origin| Origin {
            link: Some(Link {
                text: origin.text,
                files: if origin.has_files {
                    files.clone()
                } else {
                    Files::new()
                },
                stamp: origin.stamp,
            }),
            is_strangers: origin.is_strangers,
        });
        Contents {
            text: self.text.clone(),
            files: Arc::new(files),
            origin: Arc::new(origin.unwrap_or_default()),
        }
    }
}

pub fn title(text: &str) -> String {
    let draft = Draft::parse(text).unwrap_or_default();
    let title = draft.string("title").filter(|it| !it.trim().is_empty());
    title.unwrap_or("Untitled study").into()
}

pub fn hash(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

pub fn hashes(files: &Files) -> FileHashes {
    let hashed = files
        .iter()
        .map(|(name, bytes)| (name.clone(), hash(bytes)));
    hashed.collect()
}
