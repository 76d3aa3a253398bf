//! Which stretches of a text get which colour, and what a half-typed word could become.

use isocline::model::syntax::{EVENT_WORDS, KEYWORDS, Operator, STEADY, Token, tokens};
use isocline::model::{FUNCTIONS, Family, STATISTICS};
use std::ops::Range;

/// One letter matches too much to be worth completing.
const FEWEST_LETTERS: usize = 2;
/// As many as fit in a line on a phone.
const MOST_COMPLETIONS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Model,
    Study,
}

/// Ascending and apart, each with its class. TOML is near enough to the model language to share its tokens.
pub fn spans(language: Language, text: &str) -> Vec<(Range<usize>, &'static str)> {
    let tokens: Vec<_> = tokens(text).collect();
    let kind = |index: Option<usize>| {
        index
            .and_then(|index| tokens.get(index))
            .map_or(Token::End, |token| token.0)
    };
    let word = |index: usize| &text[tokens[index].1.clone()];
    // These words are ordinary names anywhere but before an event's colon, or as a start.
    let is_inner_keyword = |index: usize| {
        let earlier = || {
            (0..index)
                .rev()
                .take_while(|&at| tokens[at].0 != Token::End)
        };
        let is_in_event = || {
            earlier().last().is_some_and(|first| word(first) == "at")
                && earlier().all(|at| tokens[at].0 != Token::Colon)
        };
        let is_start = || earlier().take(4).map(word).eq(["=", ")", "0", "("]);
        (EVENT_WORDS.contains(&word(index)) && is_in_event())
            || (word(index) == STEADY && is_start())
    };
    let spans = tokens
        .iter()
        .enumerate()
        .filter_map(|(index, (token, bytes))| {
            let before = kind(index.checked_sub(1));
            let after = kind(Some(index + 1));
            let is_heading = language == Language::Study
                && before == Token::OpenList
                && kind(index.checked_sub(2)) == Token::End;
            let class = match token {
                Token::Comment => "comment",
                Token::Number | Token::Date => "number",
                Token::Name
                    if is_heading
                        || before == Token::End
                            && after != Token::Equals
                            && KEYWORDS.contains(&&text[bytes.clone()]) =>
                {
                    "keyword"
                }
                Token::Name
                    if matches!(
                        before,
                        Token::Name | Token::Number | Token::Date | Token::Close
                    ) && !matches!(after, Token::Tilde | Token::Equals | Token::End)
                        && Operator::of_word(&text[bytes.clone()]).is_some() =>
                {
                    "keyword"
                }
                Token::Name if is_inner_keyword(index) => "keyword",
                Token::Name if after == Token::Open && !text[bytes.end..].starts_with("(0)") => {
                    "call"
                }
                _ => return None,
            };
            Some((bytes.clone(), class))
        });
    spans.collect()
}

pub fn ends_in_comment(text: &str) -> bool {
    tokens(text).any(|(token, bytes)| token == Token::Comment && bytes.end == text.len())
}

pub fn distributions() -> impl Iterator<Item = &'static str> {
    Family::all().map(|family| family.name)
}

pub fn functions() -> impl Iterator<Item = &'static str> {
    // `change` has a named argument, so it is not in that table.
    FUNCTIONS
        .iter()
        .map(|function| function.0)
        .chain(["change"])
        .chain(STATISTICS.map(|(name, _)| name))
}

/// The model's own names first, then the language's. Where a distribution must come, only those.
pub fn completions(model: &str, word: &str, is_law: bool) -> Vec<String> {
    let own = tokens(model)
        .filter(|(token, _)| *token == Token::Name)
        .map(|(_, bytes)| &model[bytes]);
    let mut found: Vec<String> = Vec::new();
    let built_in: Vec<&str> = if is_law {
        distributions().collect()
    } else {
        functions().chain(KEYWORDS).chain([STEADY]).collect()
    };
    for name in own
        .filter(|name| !is_law && distributions().all(|law| law != *name))
        .chain(built_in)
    {
        if word.chars().count() >= FEWEST_LETTERS
            && name.starts_with(word)
            && name != word
            && !found.iter().any(|known| known == name)
        {
            found.push(name.into());
        }
    }
    found.truncate(MOST_COMPLETIONS);
    found
}
