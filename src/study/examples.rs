//! The studies that come with Isocline. What they hold is public, and nothing else is.

use super::edit::Draft;

/// Each example's field and text. The page opens on the first.
pub const GALLERY: &[(&str, &str)] = include!("../../examples/gallery.list");

/// Each paper, and the studies that repeat its experiments.
pub const PAPERS: &[(&str, &[&str])] = include!("../../examples/papers.list");

pub fn texts() -> impl Iterator<Item = &'static str> {
    let papers = PAPERS.iter().flat_map(|(_, studies)| studies.iter());
    GALLERY.iter().map(|(_, text)| text).chain(papers).copied()
}

/// Whether this is the whole of an example's `data.text`.
pub fn is_public_table(table: &str) -> bool {
    texts()
        .filter(|text| text.len() > table.len())
        .filter_map(|text| Draft::parse(text).ok())
        .any(|example| example.string("data.text") == Some(table))
}

/// Whether an example has this comment, from its `#` to the end of its line.
pub fn is_public_comment(comment: &str) -> bool {
    let mut lines = texts().flat_map(str::lines);
    lines.any(|line| line.ends_with(comment.trim_end()))
}
