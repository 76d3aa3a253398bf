//! Errors that a key of `[data]` answers. Each gives its answers twice: as choices for buttons, and as a sentence.

use crate::error::{Choice, Error};
use crate::math::{count, in_words, with_separators};
use toml_edit::{Array, Key, Value};

/// How many items a message names before it counts the rest.
const NAMED: usize = 12;
/// How many answers a sentence spells out, which keeps it to a line or two.
const SPELLED_OUT: usize = 4;
/// In bytes. A cell may be a whole file long.
const LONGEST_QUOTE: usize = 60;
/// The most lines that one choice adds to a study.
const MOST_LINES: usize = 1000;

/// The choice that sets a key under `[data]`.
pub fn set(label: impl Into<String>, key: &[&str], value: impl Into<Value>) -> Choice {
    let key = key.iter().fold("data".to_string(), |path, &part| {
        format!("{path}.{}", Key::new(part))
    });
    Choice::set(label, &key, value)
}

/// The choice that adds to a list under `[data]`.
pub fn add(
    label: impl Into<String>,
    key: &[&str],
    items: impl IntoIterator<Item = impl Into<Value>>,
) -> Choice {
    Choice {
        append: true,
        ..set(label, key, Array::from_iter(items))
    }
}

/// The choice that leaves lines out, unless they are too many to list.
pub fn omit(lines: &[u32]) -> Option<Choice> {
    by_line(
        format!("Leave out {}", these(lines, "line")),
        &["omit"],
        lines,
    )
}

/// The choice that makes one of the model's columns missing on some lines, unless they are too many to list.
pub fn ignore(name: &str, lines: &[u32]) -> Option<Choice> {
    by_line(
        format!("Treat {} as missing", these(lines, "value")),
        &["ignore", name],
        lines,
    )
}

fn by_line(label: String, key: &[&str], lines: &[u32]) -> Option<Choice> {
    (lines.len() <= MOST_LINES).then(|| add(label, key, lines.iter().map(|&line| i64::from(line))))
}

fn these(lines: &[u32], noun: &str) -> String {
    if lines.len() == 1 {
        format!("this {noun}")
    } else {
        format!("these {}", count(lines.len(), noun))
    }
}

/// One word as text, and any other number as a list.
pub fn words(words: &[String]) -> Value {
    if let [word] = words {
        word.into()
    } else {
        Array::from_iter(words).into()
    }
}

/// The question with these answers, each of which comes from [`set`] or [`add`].
pub fn ask(message: impl Into<String>, choices: impl IntoIterator<Item = Choice>) -> Error {
    let choices: Vec<Choice> = choices.into_iter().take(2 * NAMED).collect();
    let answers = choices.iter().take(SPELLED_OUT).map(
        |Choice {
             label, key, value, ..
         }| {
            let setting = format!("`{} = {value}`", &key["data.".len()..]);
            if value.trim_matches('"') == label {
                setting
            } else {
                format!("{setting} ({})", uncapitalised(label))
            }
        },
    );
    let answers = answers.collect::<Vec<_>>().join(" or ");
    let typed_answers = (!choices.is_empty()).then(|| format!("Under `[data]`, write {answers}."));
    let error = Error::new(message).ask(choices);
    match typed_answers {
        Some(sentence) => error.typed_answers(sentence),
        None => error,
    }
}

pub fn uncapitalised(label: &str) -> String {
    let mut letters = label.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_lowercase)
        .chain(letters)
        .collect()
}

/// Text from a file, cut to a length that suits a message.
pub fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    format!(
        "{}{}",
        text[..end].replace(char::is_control, " "),
        if end < text.len() { "…" } else { "" }
    )
}

pub fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text))
}

/// "`a`, `b` and `c`".
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    joined(
        items
            .into_iter()
            .map(|item| quoted(item.as_ref()))
            .collect(),
    )
}

/// "line 3", or "lines 3, 4 and 9".
pub fn lines(lines: &[u32]) -> String {
    format!(
        "line{} {}",
        if lines.len() == 1 { "" } else { "s" },
        joined(lines.iter().map(u32::to_string).collect())
    )
}

/// The sentence that follows a message about the first of these lines.
pub fn likewise(all: &[u32]) -> String {
    if all.len() > 1 {
        format!(" The same goes for {}.", lines(&all[1..]))
    } else {
        String::new()
    }
}

fn joined(mut items: Vec<String>) -> String {
    if items.len() > NAMED + 1 {
        let rest = items.split_off(NAMED).len();
        items.push(format!("{} more", with_separators(rest)));
    }
    in_words(items)
}

/// Says which file a message is about. Messages in this module are written to follow "In `file`, ".
pub fn in_file(name: &str, error: Error) -> Error {
    Error {
        message: format!("In {}, {}", quoted(name), error.message),
        ..error
    }
}
