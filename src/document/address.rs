//! The fragment in the address bar: `<link>~<id>`. Either part may be absent.
//!
//! The id finds the saved study in this browser. Elsewhere the link opens, and its reader ignores what follows it.

use super::contents::Contents;
use crate::study::link::Link;

/// No link has this character.
const BEFORE_ID: char = '~';

pub fn join(link: &str, id: Option<&str>) -> String {
    id.map_or(link.into(), |id| format!("{link}{BEFORE_ID}{id}"))
}

/// The link and the id. Punctuation that a sentence left after the id is ignored.
pub fn split(fragment: &str) -> (&str, Option<&str>) {
    match fragment.split_once(BEFORE_ID) {
        Some((link, rest)) => (link, rest.split(|c: char| !c.is_ascii_hexdigit()).next()),
        None => (fragment, None),
    }
}

/// As much of a study as an address may hold.
pub fn public_link(contents: &Contents) -> Option<Link> {
    let mut link = Link::without_own_data(&contents.text).ok()?;
    if contents.untouched() && is_whole(&link, contents) {
        link.stamp = contents.origin.link.as_ref()?.stamp.clone();
    }
    Some(link)
}

pub fn is_whole(link: &Link, contents: &Contents) -> bool {
    link.text == contents.text && link.files == *contents.files
}
