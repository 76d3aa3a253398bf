//! How a stage is found.

use super::schema::FORMAT;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub kind: String,
    /// A hash of all that it depends on.
    pub key: u128,
    /// Hashes of what the user asked for, whatever the defaults were. Another build's stage serves if it shares one.
    pub purposes: Vec<u128>,
    /// The build that computed it, or that computed what it was made from.
    pub build: String,
    /// The format that that build wrote. It tells what the build's defaults were, however often the stage is saved again.
    pub first_format: u32,
}

/// A stage with its value as a document of today's format.
pub type Saved = (Label, Vec<u8>);

impl Label {
    pub fn new(kind: &str, inputs: &impl Serialize) -> Self {
        Self {
            kind: kind.into(),
            key: crate::math::fingerprint(inputs),
            purposes: Vec::new(),
            build: crate::BUILD.into(),
            first_format: FORMAT,
        }
    }

    pub fn is_foreign(&self) -> bool {
        self.build != crate::BUILD
    }

    /// Whether a stage with this label can stand for the one that is wanted.
    pub fn serves(&self, wanted: &Self) -> bool {
        let is_wanted = |purpose| wanted.purposes.contains(purpose);
        let shares_purpose = self.is_foreign() && self.purposes.iter().any(is_wanted);
        self.kind == wanted.kind && (self.key == wanted.key || shares_purpose)
    }
}
