//! What reads more than plain UTF-8: workbooks, legacy encodings, and the Unicode tables by which spellings compare.
//!
//! Together they are 400 KB to download, so a program for the browser links them only by asking for them.

use super::grid::Grid;
use super::{Mapping, unicode, workbook};
use crate::error::Result;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use std::borrow::Cow;
use std::cell::Cell;

/// How much of a file is enough to tell its encoding, or that it is not text.
pub const SAMPLE: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Readers {
    pub archive_kind: fn(&[u8]) -> Option<&'static str>,
    pub workbook: WorkbookReader,
    pub decode: fn(&[u8]) -> Cow<'_, str>,
}

type WorkbookReader = fn(&[u8], &Mapping, &[&str], &mut Vec<String>) -> Result<Grid>;

const ALL: Readers = Readers {
    archive_kind: workbook::other_kind,
    workbook: workbook::read,
    decode,
};

thread_local! {
    static LINKED: Cell<Option<Readers>> = const { Cell::new(if cfg!(target_arch = "wasm32") { None } else { Some(ALL) }) };
}

/// Lets a program for the browser read all that the command line does.
pub fn read_every_format() {
    LINKED.set(Some(ALL));
    unicode::link();
}

pub fn linked() -> Option<Readers> {
    LINKED.get()
}

/// A byte-order mark overrides the guess.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unsure = &bytes[encoding_rs::Encoding::ascii_valid_up_to(bytes)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&unsure[..unsure.len().min(SAMPLE)], unsure.len() <= SAMPLE);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}
