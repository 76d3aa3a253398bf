//! The comments of a study or a model, in blocks, and the text with some of them replaced.

use crate::model::syntax::{Token, tokens};
use crate::study::edit::PARKED;
use crate::study::examples::is_public_comment;
use std::ops::Range;
use toml_edit::visit::{self, Visit};
use toml_edit::{Document, Formatted, TableLike};

/// Every row of data has a digit, so comments without one are prose.
pub fn is_prose(block: &str) -> bool {
    let mut comments = block.lines().map(str::trim);
    comments.all(|comment| !comment.contains(char::is_numeric) || is_public_comment(comment))
}

/// A line of a section that is set aside, without its mark.
pub fn unparked(comment: &str) -> Option<&str> {
    let is_blank = comment.trim_end() == PARKED.trim_end();
    comment.strip_prefix(PARKED).or(is_blank.then_some(""))
}

pub fn in_model(source: &str) -> Vec<Range<usize>> {
    let comments = tokens(source).filter(|(token, _)| *token == Token::Comment);
    comments.map(|(_, bytes)| bytes).collect()
}

/// Every `#` outside a key or a string begins a comment, wherever TOML lets one stand.
pub fn in_toml(text: &str) -> Option<Vec<Range<usize>>> {
    struct Quoted(Vec<Range<usize>>);
    impl<'a> Visit<'a> for Quoted {
        fn visit_string(&mut self, string: &'a Formatted<String>) {
            self.0.extend(string.span());
        }

        fn visit_table_like(&mut self, table: &'a dyn TableLike) {
            let keys = table.iter().filter_map(|(key, _)| table.key(key)?.span());
            self.0.extend(keys);
            visit::visit_table_like(self, table);
        }
    }
    let mut quoted = Quoted(Vec::new());
    quoted.visit_item(Document::parse(text).ok()?.as_item());

    let mut comments: Vec<Range<usize>> = Vec::new();
    for (start, _) in text.match_indices('#') {
        let mut taken = comments.last().into_iter().chain(&quoted.0);
        if !taken.any(|bytes| bytes.contains(&start)) {
            let length = text[start..].find('\n').unwrap_or(text.len() - start);
            comments.push(start..start + length);
        }
    }
    Some(comments)
}

/// The text with each block of comments replaced by what `screen` gives for it, or else taken out.
///
/// Comments on lines that follow one another are one block, so that neither a table nor a paragraph is left in part.
pub fn screened(
    text: &str,
    comments: Vec<Range<usize>>,
    mut screen: impl FnMut(&str) -> Option<String>,
) -> String {
    let is_parked = |bytes: &Range<usize>| unparked(&text[bytes.clone()]).is_some();
    let adjoin = |above: &Range<usize>, below: &Range<usize>| {
        let between = text[above.end..below.start].trim_matches([' ', '\t']);
        between == "\n" && is_parked(above) == is_parked(below)
    };
    let mut kept = String::new();
    let mut rest = 0;
    for block in comments.chunk_by(adjoin) {
        let start = block[0].start;
        kept += &text[rest..start];
        rest = block[block.len() - 1].end;
        match screen(&text[start..rest]) {
            Some(replacement) => kept += &replacement,
            None => {
                kept.truncate(kept.trim_end_matches([' ', '\t']).len());
                let had_own_lines = kept.is_empty() || kept.ends_with('\n');
                if had_own_lines && rest < text.len() {
                    rest += '\n'.len_utf8();
                }
            }
        }
    }
    kept + &text[rest..]
}
