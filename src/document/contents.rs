//! One version of a study: its text, its files, and where it came from.

use crate::study::edit::Draft;
use crate::study::link::Link;
use crate::study::{Files, examples};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Contents {
    pub text: String,
    pub files: Arc<Files>,
    pub origin: Arc<Origin>,
}

/// Where a study came from. It stays the same through edits.
#[derive(Debug, Default)]
pub struct Origin {
    /// The example or link that it began as.
    pub link: Option<Link>,
    /// It came by a link, which anyone could have made.
    pub is_strangers: bool,
}

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.files == other.files
    }
}

impl Contents {
    pub fn new(text: String, files: Files) -> Self {
        Self {
            text,
            files: Arc::new(files),
            origin: Arc::default(),
        }
    }

    /// What a link holds. A link to an example as it is in the gallery gives that example.
    pub fn linked(link: Link) -> Self {
        let is_example = link.files.is_empty() && examples::texts().any(|text| text == link.text);
        Self::begun_as(link, !is_example)
    }

    /// An example, or what the page around an embed gave it.
    pub fn trusted(link: Link) -> Self {
        Self::begun_as(link, false)
    }

    pub fn example(text: &str) -> Self {
        Self::trusted(Link::new(text, Files::new()))
    }

    fn begun_as(link: Link, is_strangers: bool) -> Self {
        Self {
            text: link.text.clone(),
            files: Arc::new(link.files.clone()),
            origin: Arc::new(Origin {
                link: Some(link),
                is_strangers,
            }),
        }
    }

    pub(super) fn with_text(&self, text: String) -> Self {
        Self {
            text,
            ..self.clone()
        }
    }

    /// Whether it still is the example or link that it began as.
    pub fn untouched(&self) -> bool {
        let link = self.origin.link.as_ref();
        link.is_some_and(|link| link.text == self.text && link.files == *self.files)
    }

    /// The text of the example that it began as.
    pub(super) fn example_text(&self) -> Option<&str> {
        let link = self.origin.link.as_ref()?;
        (!self.origin.is_strangers).then_some(&link.text)
    }

    /// The study with the file that it reads, if any, and no other.
    pub fn link(&self) -> Link {
        Link::new(self.text.clone(), (*self.files).clone())
    }

    /// The user's own data that it reads.
    pub(super) fn own_data(&self) -> Option<OwnData> {
        let draft = Draft::parse(&self.text).ok()?;
        if let Some(table) = draft.string("data.text") {
            return (!examples::is_public_table(table)).then(|| OwnData {
                name: None,
                bytes: table.to_owned().into(),
            });
        }
        let (name, bytes) = self.files.get_key_value(draft.string("data.file")?)?;
        Some(OwnData {
            name: Some(name.clone()),
            bytes: bytes.clone(),
        })
    }
}

pub(super) struct OwnData {
    /// A table that is written in the study has none.
    pub name: Option<String>,
    pub bytes: bytes::Bytes,
}
