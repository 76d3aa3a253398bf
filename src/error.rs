//! The one error type. Its text is what a person reads, so it names the cause and, where it can, the remedy.

use serde::{Deserialize, Serialize};
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// With more slips than one in this many letters, a suggestion is more often wrong than right.
const LETTERS_PER_SLIP: usize = 3;

/// Every `Result` is at least this large, so the rarer parts are boxed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    /// What to try, as a sentence.
    pub hint: Option<String>,
    pub place: Option<Place>,
    /// Text that would mend it, if put in place of the place.
    pub fix: Option<Box<str>>,
    /// The answers, if the error is a question.
    pub choices: Box<[Choice]>,
    /// How to give those answers by typing, for a reader who has no buttons.
    pub typed_answers: Option<Box<str>>,
}

/// What a program may need to know of an error, which it must never learn from the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Any fault that no program treats apart.
    Failed,
    /// The user asked to stop: nothing went wrong.
    Stopped,
    /// A preview that nobody asked for has used its moment, and goes on only if asked.
    Waiting,
    /// The study names a file that it was not given.
    MissingFile,
    /// The study file has a key that is not known.
    UnknownKey,
    /// A model that observes cycles ran, but did not keep cycling.
    NoCycles,
}

/// An edit to the study that answers a question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    /// A dotted TOML key, such as `data.time`.
    pub key: String,
    /// The value as TOML text.
    pub value: String,
    /// The value is a list, to be added to whatever the key already holds.
    pub append: bool,
}

impl Choice {
    const MODEL_KEY: &str = "model";

    /// The answer that sets a dotted key, such as `data.start`.
    pub fn set(label: impl Into<String>, key: &str, value: impl Into<toml_edit::Value>) -> Self {
        Self {
            label: label.into(),
            key: key.into(),
            value: value.into().to_string(),
            append: false,
        }
    }

    /// The answer that makes this text the whole model.
    pub fn rewrite_model(label: impl Into<String>, model: &str) -> Self {
        Self::set(label, Self::MODEL_KEY, model)
    }

    pub fn rewrites_model(&self) -> bool {
        self.key == Self::MODEL_KEY
    }
}

/// A stretch of one line. Lines and columns count from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub text: Text,
    pub line: u32,
    pub column: u32,
    pub length: u32,
}

/// Which of the user's texts a place is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Text {
    Model,
    /// The `model` of a `[data]` section.
    DataModel,
    Study,
}

impl Place {
    pub fn of(text: Text, source: &str, bytes: std::ops::Range<usize>) -> Self {
        let (before, rest) = source.split_at(source.floor_char_boundary(bytes.start));
        let length = rest
            .char_indices()
            .take_while(|&(at, letter)| at < bytes.len() && letter != '\n')
            .count();
        Self {
            text,
            line: before.matches('\n').count() as u32 + 1,
            column: before
                .chars()
                .rev()
                .take_while(|&letter| letter != '\n')
                .count() as u32
                + 1,
            length: length.max(1) as u32,
        }
    }

    /// Its bytes in `source`. At the end of a line, where there is nothing, they are those of the character before.
    pub fn bytes(self, source: &str) -> std::ops::Range<usize> {
        let start: usize = source
            .split_inclusive('\n')
            .take(self.line as usize - 1)
            .map(str::len)
            .sum();
        let line = source[start..].lines().next().unwrap_or_default();
        let first = (self.column as usize)
            .min(line.chars().count())
            .saturating_sub(1);
        let offset = |column: usize| {
            start
                + line
                    .char_indices()
                    .nth(column)
                    .map_or(line.len(), |(at, _)| at)
        };
        offset(first)..offset(first + self.length as usize)
    }
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::of(Kind::Failed, message)
    }

    pub fn of(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            place: None,
            fix: None,
            choices: Box::default(),
            typed_answers: None,
        }
    }

    pub fn stopped() -> Self {
        Self::of(Kind::Stopped, "Stopped.")
    }

    pub fn is_stopped(&self) -> bool {
        self.kind == Kind::Stopped
    }

    /// Whether it offers answers, each of which edits the study.
    pub fn is_question(&self) -> bool {
        !self.choices.is_empty()
    }

    /// Makes it a question with these answers.
    pub fn ask(self, choices: impl IntoIterator<Item = Choice>) -> Self {
        Self {
            choices: choices.into_iter().collect(),
            ..self
        }
    }

    /// Says how to give its answers by typing. The page shows buttons in place of this, and the hint beside them.
    pub fn typed_answers(self, sentence: impl Into<Box<str>>) -> Self {
        Self {
            typed_answers: Some(sentence.into()),
            ..self
        }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    pub fn fix(self, text: impl Into<Box<str>>) -> Self {
        Self {
            fix: Some(text.into()),
            ..self
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self {
            place: Some(place),
            ..self
        }
    }

    /// Replaces the hint with the known word that `typed` most resembles, if one is close enough to be a slip.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, known) {
            Some(word) => {
                let fits = self
                    .place
                    .is_some_and(|place| place.length as usize == typed.chars().count());
                Self {
                    fix: fits.then(|| word.into()),
                    ..self.hint(format!("Did you mean `{word}`?"))
                }
            }
            None => self,
        }
    }
}

/// The known word within a few slips of `typed`, whatever the letter case.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() + 1) / LETTERS_PER_SLIP;
    // `loguniform` and `inv_gamma` are other things, and no slips for `uniform` and `gamma`.
    let is_qualified = |word: &str| typed.strip_suffix(word).is_some_and(|rest| rest.len() > 2);
    let slips = known
        .into_iter()
        .filter(|word| !is_qualified(word))
        .map(|word| (strsim::osa_distance(&typed, &word.to_lowercase()), word));
    slips
        .filter(|&(count, _)| count <= allowed)
        .min_by_key(|&(count, _)| count)
        .map(|(_, word)| word)
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place {
            text, line, column, ..
        }) = self.place
        {
            let text = match text {
                Text::Model => "Model",
                Text::DataModel => "The data's model",
                Text::Study => "Study file",
            };
            write!(out, "{text}, line {line}, column {column}: ")?;
        }
        out.write_str(&self.message)?;
        let sentences = [self.typed_answers.as_deref(), self.hint.as_deref()];
        for sentence in sentences.into_iter().flatten() {
            write!(out, " {sentence}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
