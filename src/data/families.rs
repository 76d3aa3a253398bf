//! Headers that differ only by a mark, such as `OD_1` and `OD_2`, and so may be replicates of one quantity.

use super::names;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// `x1` and `x2` are as often two quantities.
const FEWEST_UNLABELLED: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Family {
    /// What the headers share, which may be nothing.
    pub stem: String,
    /// Indices into the headers.
    pub members: Vec<usize>,
    /// Whether they are more likely replicates than different quantities, as `CD4` and `CD8` are not.
    pub is_likely: bool,
}

struct Member<'a> {
    index: usize,
    stem: &'a str,
    mark: &'a str,
    /// It has a word such as `rep`.
    is_outright: bool,
}

pub fn families(headers: &[String]) -> Vec<Family> {
    let mut by_stem = IndexMap::<_, Vec<Member>>::new();
    for (index, header) in headers.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
        let name = names::bare(header);
        let (stem, mark) = split_mark(name);
        let outright = names::without_replicate_word(stem);
        let stem = outright.unwrap_or(stem);
        let unit = header[name.len()..].trim();
        by_stem.entry((stem, unit)).or_default().push(Member {
            index,
            stem,
            mark,
            is_outright: outright.is_some(),
        });
    }
    let groups = by_stem.into_values().filter(|members| members.len() > 1);
    let family = |members: Vec<Member>| {
        let stem = members[0].stem;
        let counts = members
            .iter()
            .zip(1..)
            .all(|(it, place)| ordinal(it.mark) == Some(place));
        let is_likely = members.iter().all(|it| it.is_outright)
            || members.iter().all(|it| it.mark.is_empty())
            || (counts && (members.len() >= FEWEST_UNLABELLED || names::is_group(stem)));
        Family {
            stem: stem.into(),
            members: members.iter().map(|it| it.index).collect(),
            is_likely,
        }
    };
    groups.map(family).collect()
}

/// The mark is a number at the end, or a letter that stands apart there.
fn split_mark(name: &str) -> (&str, &str) {
    let is_gap = |letter: char| !letter.is_alphanumeric();
    let numbered = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let lettered = name.strip_suffix(|letter: char| letter.is_ascii_alphabetic());
    let lettered = lettered.filter(|rest| {
        rest.is_empty() || rest.ends_with(is_gap) || names::without_replicate_word(rest).is_some()
    });
    let (stem, mark) = name.split_at(lettered.unwrap_or(numbered).len());
    (stem.trim_end_matches(is_gap), mark)
}

fn ordinal(mark: &str) -> Option<u32> {
    match mark.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => {
            Some((letter.to_ascii_lowercase() - b'a' + 1).into())
        }
        _ => mark.parse().ok(),
    }
}
