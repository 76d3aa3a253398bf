//! What reads more than plain UTF-8: workbooks, legacy encodings, and the Unicode tables by which spellings compare.
//!
//! Together they are 400 KB to download, so a program for the browser links them only by asking for them.

use super::file::SAMPLE;
use super::grid::Grid;
use super::{Mapping, workbook};
use crate::error::Result;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use std::borrow::Cow;
use std::cell::Cell;
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy)]
pub struct Readers {
    pub archive_kind: fn(&[u8]) -> Option<&'static str>,
    pub workbook: WorkbookReader,
    pub decode: fn(&[u8]) -> Cow<'_, str>,
    compose: fn(&str) -> String,
    decompose: fn(&str) -> String,
}

type WorkbookReader = fn(&[u8], &Mapping, &[&str], &mut Vec<String>) -> Result<Grid>;

const ALL: Readers = Readers {
    archive_kind: workbook::other_kind,
    workbook: workbook::read,
    decode,
    compose: |text| text.nfc().collect(),
    decompose: |text| text.nfkd().collect(),
};

thread_local! {
    static LINKED: Cell<Option<Readers>> = const { Cell::new(if cfg!(target_arch = "wasm32") { None } else { Some(ALL) }) };
}

/// Lets a program for the browser read all that the command line does.
pub fn read_every_format() {
    LINKED.set(Some(ALL));
}

pub fn linked() -> Option<Readers> {
    LINKED.get()
}

/// In Unicode's form NFC. Without the tables, as it was typed.
pub fn composed(text: &str) -> String {
    linked().map_or_else(|| text.into(), |readers| (readers.compose)(text))
}

/// In the form NFKD, which parts letters from their accents.
pub fn decomposed(text: &str) -> String {
    linked().map_or_else(|| text.into(), |readers| (readers.decompose)(text))
}

/// A byte-order mark overrides the guess.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unsure = &bytes[encoding_rs::Encoding::ascii_valid_up_to(bytes)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&unsure[..unsure.len().min(SAMPLE)], unsure.len() <= SAMPLE);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}
