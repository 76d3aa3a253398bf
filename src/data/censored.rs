//! Cells that give a limit in place of a value: `<0.5`, `≥ 100`, or a word such as `BLQ`, whose limit the study gives.

use super::cell::{self, Kind};
use crate::math::{count, in_words, significant};
use crate::table::Censoring::{self, Above, AtLeast, AtMost, Below};

/// A longer sign comes before the shorter that it begins with.
const SIGNS: [(&str, Censoring); 14] = [
    ("<=", AtMost),
    ("=<", AtMost),
    ("≤", AtMost),
    ("≦", AtMost),
    ("⩽", AtMost),
    ("<", Below),
    ("＜", Below),
    (">=", AtLeast),
    ("=>", AtLeast),
    ("≥", AtLeast),
    ("≧", AtLeast),
    ("⩾", AtLeast),
    (">", Above),
    ("＞", Above),
];

/// What laboratories write beyond a limit, in lower case and without dots or spaces.
const WORDS_BELOW: [&str; 16] = [
    "blq",
    "bql",
    "bloq",
    "blod",
    "bdl",
    "bld",
    "lod",
    "loq",
    "lloq",
    "nd",
    "belowlod",
    "belowloq",
    "belowdetection",
    "notdetected",
    "undetected",
    "undetectable",
];
const WORDS_ABOVE: [&str; 7] = ["alq", "aql", "aloq", "uloq", "tntc", "over", "ovrflw"];
/// In bytes. No such word is longer.
const LONGEST_WORD: usize = 32;

/// A sentence names this many limits, and counts any more.
const MOST_NAMED: usize = 4;
/// As many as a limit is typed with.
const LIMIT_FIGURES: usize = 12;

#[derive(Clone, Copy)]
pub struct Censored<'a> {
    pub censoring: Censoring,
    /// What follows the sign, or nothing if the cell is a word.
    pub limit: Option<&'a str>,
}

impl<'a> Censored<'a> {
    pub fn of(cell: &'a str) -> Option<Self> {
        if cell.starts_with(|letter: char| letter.is_ascii_digit()) || cell::is_missing(cell) {
            return None;
        }
        let signed = SIGNS.iter().find_map(|&(sign, censoring)| {
            Some((censoring, cell.strip_prefix(sign)?.trim_start()))
        });
        let (censoring, limit) = match signed {
            Some((censoring, rest)) if is_word(rest) => (censoring, None),
            Some((censoring, rest)) if is_number(rest) => (censoring, Some(rest)),
            Some(_) => return None,
            None => (of_word(cell)?, None),
        };
        Some(Self { censoring, limit })
    }
}

fn is_number(text: &str) -> bool {
    Kind::of(text) == Kind::Number || cell::unit(text).is_some()
}

fn is_word(text: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphabetic() || ". ".contains(letter);
    text.len() <= LONGEST_WORD
        && text.starts_with(char::is_alphabetic)
        && text.chars().all(is_letter)
}

fn of_word(cell: &str) -> Option<Censoring> {
    let word = is_word(cell).then(|| cell.replace(['.', ' '], "").to_lowercase())?;
    let below = WORDS_BELOW.contains(&&word[..]).then_some(Below);
    below.or(WORDS_ABOVE.contains(&&word[..]).then_some(Above))
}

/// Whether a cell is a value, or a limit on one.
pub fn is_value_or_limit(cell: &str) -> bool {
    cell::is_value(cell) || Censored::of(cell).is_some_and(|it| it.limit.is_some())
}

/// The kinds of a row's cells. A limit is a number among values or alone, but a header such as `<5` among other words.
pub fn kinds_in_row<'a>(cells: impl Iterator<Item = &'a str>) -> Vec<Kind> {
    let kinds = cells.map(|cell| Censored::of(cell).is_none().then(|| Kind::of(cell)));
    let kinds: Vec<_> = kinds.collect();
    let others = || kinds.iter().flatten();
    let is_data = others().any(|kind| kind.is_value()) || others().all(|&kind| kind != Kind::Text);
    let of_limit = if is_data { Kind::Number } else { Kind::Text };
    kinds.iter().map(|kind| kind.unwrap_or(of_limit)).collect()
}

/// "below 0.5 in 12 rows and above 100 in 1 row", given each censored cell and its limit.
pub fn censoring_in_words(cells: impl Iterator<Item = (Censoring, f64)>) -> String {
    let mut cells: Vec<_> = cells.collect();
    cells.sort_by(|a, b| (a.0 as u8).cmp(&(b.0 as u8)).then(a.1.total_cmp(&b.1)));
    let is_each_named = cells.chunk_by(|a, b| a == b).count() <= MOST_NAMED;
    let alike = cells.chunk_by(|a, b| a.0 == b.0 && (a.1 == b.1 || !is_each_named));
    in_words(alike.map(|alike| {
        let [least, most] = [0, alike.len() - 1].map(|at| significant(alike[at].1, LIMIT_FIGURES));
        let limits = match least == most {
            true => least,
            false => format!("limits from {least} to {most}"),
        };
        format!(
            "{} {limits} in {}",
            alike[0].0.words(),
            count(alike.len(), "row")
        )
    }))
}
