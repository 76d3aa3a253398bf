//! Unicode's normal forms, by which spellings compare. Their tables are large, so a program for the browser links
//! them only by asking for them.

use std::cell::Cell;
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy)]
struct Tables {
    compose: fn(&str) -> String,
    decompose: fn(&str) -> String,
}

const TABLES: Tables = Tables {
    compose: |text| text.nfc().collect(),
    decompose: |text| text.nfkd().collect(),
};

thread_local! {
    static LINKED: Cell<Option<Tables>> = const { Cell::new(if cfg!(target_arch = "wasm32") { None } else { Some(TABLES) }) };
}

pub fn link() {
    LINKED.set(Some(TABLES));
}

/// In Unicode's form NFC. Without the tables, as it was typed.
pub fn composed(text: &str) -> String {
    LINKED
        .get()
        .map_or_else(|| text.into(), |tables| (tables.compose)(text))
}

/// In the form NFKD, which parts letters from their accents.
pub fn decomposed(text: &str) -> String {
    LINKED
        .get()
        .map_or_else(|| text.into(), |tables| (tables.decompose)(text))
}
