//! The one rule for data leaving. Share, Embed and the address bar all make their links here.
//!
//! Unless its author chooses otherwise, a link holds only what is known not to be their data: a model that Isocline
//! reads as one, settings, comments without numbers, and what the gallery itself holds. All else is private, wherever
//! it stands and however it came.

use super::contents::Link;
use super::{comments, settings};
use crate::error::{Error, Result};
use crate::model::{Model, syntax};
use crate::study::Files;
use crate::study::edit::{Draft, PARKED};
use crate::study::examples::is_public_table;
use indexmap::IndexSet;
use toml_edit::{DocumentMut, Item, TableLike, Value};

/// The file that a study asks for in place of a table that was typed into it.
const ASKED_FILE: &str = "data.csv";
/// Stands for the labels under `only`. Without the key, a reader who has the file would fit all its rows unawares.
const LEFT_OUT: &str = "(left out of the link)";

/// What the author has chosen to add. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Include {
    #[default]
    Nothing,
    /// The model and every comment, as they were typed.
    Notes,
    /// The whole study, and its files.
    Data,
}

/// A part of a study that is, or may be, its author's data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Private {
    File(String),
    /// A table under `data.text`.
    Table,
    /// The value of this key, which is not a setting.
    Key(String),
    /// Comments that hold numbers.
    Comments,
    /// A model with an error, whose lines may be anything.
    Model,
    /// All the text, since it is not TOML.
    Text,
}

impl Private {
    /// The least choice that lets it into a link.
    pub fn needs(&self) -> Include {
        match self {
            Self::Comments | Self::Model => Include::Notes,
            Self::File(_) | Self::Table | Self::Key(_) | Self::Text => Include::Data,
        }
    }
}

impl Link {
    /// What may leave when nothing has been chosen.
    pub fn without_own_data(text: &str) -> Result<Self> {
        Self::new(text, Files::new()).disclosed(Include::Nothing)
    }

    /// What may leave, given its author's choice. The stamp goes too if what is left gives the same numbers.
    pub fn disclosed(&self, include: Include) -> Result<Self> {
        if include == Include::Data {
            return Ok(self.clone());
        }
        let mut screen = Screen::new(include);
        let Some(text) = screen.study(&self.text) else {
            return Err(Error::new(
                "The study file is not valid TOML, so its settings cannot be told from data.",
            )
            .hint("Mend it, or include your data to share it as it is."));
        };
        if include < Include::Notes && screen.found.contains(&Private::Model) {
            return Err(Error::new(
                "The model has an error, so its equations cannot be told from data.",
            )
            .hint("Mend it, or include it as you typed it."));
        }
        let files = Files::new();
        let stamp = self.stamp_for(&text, &files).cloned();
        Ok(Self { text, files, stamp })
    }

    /// All that needs a choice before it may leave.
    pub fn private_parts(&self) -> Vec<Private> {
        let mut screen = Screen::new(Include::Nothing);
        screen
            .found
            .extend(self.files.keys().cloned().map(Private::File));
        if screen.study(&self.text).is_none() {
            screen.found.insert(Private::Text);
        }
        screen.found.into_iter().collect()
    }
}

/// How the keys of a table are to be read. A sweep's are the study's own keys again.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Study,
    /// Dotted keys, each with a list of values.
    Vary,
    /// Names, each with a table of changes.
    Variants,
    /// Dotted keys, each with one value.
    Changes,
}

/// Takes out of a study whatever is not allowed, and lists it.
struct Screen {
    include: Include,
    found: IndexSet<Private>,
}

impl Screen {
    fn new(include: Include) -> Self {
        Self {
            include,
            found: IndexSet::new(),
        }
    }

    /// Nothing if the text is not TOML.
    fn study(&mut self, text: &str) -> Option<String> {
        let text = self.values(text)?;
        let comments = comments::in_toml(&text)?;
        let text = comments::screened(&text, comments, |block| {
            self.parked(block).or_else(|| self.comment(block))
        });
        Draft::parse(&text).is_ok().then_some(text)
    }

    fn values(&mut self, text: &str) -> Option<String> {
        let mut study: DocumentMut = text.parse().ok()?;
        let data_keys = |study: &DocumentMut| -> Vec<String> {
            let data = study.get("data").and_then(Item::as_table_like);
            data.iter()
                .flat_map(|data| data.iter())
                .map(|(key, _)| key.into())
                .collect()
        };
        let before = data_keys(&study);
        self.table(&[], Scope::Study, study.as_table_mut());
        let after = data_keys(&study);

        let has_source = |keys: &[String]| keys.iter().any(|key| key == "file" || key == "text");
        if let Some(data) = study.get_mut("data").and_then(Item::as_table_like_mut) {
            // Beside what may be readings, these may be the times of the readings.
            if (before != after || has_source(&before)) && data.remove("times").is_some() {
                self.found.insert(Private::Key("data.times".into()));
            }
            // With no source, the link's reader would be given simulated data in place of the author's.
            if before != after && !has_source(&after) && (has_source(&before) || data.is_empty()) {
                data.insert("file", toml_edit::value(ASKED_FILE));
            }
        }
        Some(study.to_string())
    }

    fn table(&mut self, path: &[&str], scope: Scope, table: &mut dyn TableLike) {
        let mut refused = Vec::new();
        for (key, item) in table.iter_mut() {
            let name = key.get();
            let (inner, inner_scope) = match (scope, path, name) {
                (Scope::Study, ["sweep"], "vary") => (Vec::new(), Scope::Vary),
                (Scope::Study, ["sweep"], "variants") => (Vec::new(), Scope::Variants),
                (Scope::Variants, ..) => (Vec::new(), Scope::Changes),
                (Scope::Study, ..) => ([path, &[name]].concat(), scope),
                _ => (path.iter().copied().chain(name.split('.')).collect(), scope),
            };
            // A key can be a reading too, as in `{ 0 = 10.1, 1 = 6.0 }`.
            let is_named = settings::is_name(name)
                && (scope == Scope::Variants
                    || path.len() == 2 && is_amendment(&inner)
                    || !name.starts_with(char::is_numeric));
            if !((is_named || path == ["data", "only"]) && self.item(&inner, inner_scope, item)) {
                self.found.insert(match inner[..] {
                    ["data", "text"] => Private::Table,
                    [] => Private::Key("sweep".into()),
                    _ => Private::Key(inner.join(".")),
                });
                refused.push(name.to_owned());
            }
        }
        for name in refused {
            table.remove(&name);
        }
    }

    /// Whether the item may stay, once what it may not hold is taken out.
    fn item(&mut self, key: &[&str], scope: Scope, item: &mut Item) -> bool {
        match item {
            Item::Table(table) => self.section(key, scope, table),
            Item::Value(value) => self.value(key, scope, value),
            list => (list.clone().into_value())
                .is_ok_and(|list| scope != Scope::Vary && settings::is_setting(key, &list)),
        }
    }

    fn section(&mut self, key: &[&str], scope: Scope, table: &mut dyn TableLike) -> bool {
        let is_in_model = matches!(key, ["model"] | ["data", "model"]);
        let is_known = settings::is_section(key) && !(is_in_model && scope == Scope::Study);
        if is_known {
            self.table(key, scope, table);
        }
        is_known
    }

    fn value(&mut self, key: &[&str], scope: Scope, value: &mut Value) -> bool {
        match (key, &mut *value) {
            (_, Value::InlineTable(table)) => self.section(key, scope, table),
            ([], _) => false,
            (_, Value::Array(levels)) if scope == Scope::Vary => {
                !levels.is_empty()
                    && levels
                        .iter_mut()
                        .all(|level| self.value(key, Scope::Changes, level))
            }
            (["model"] | ["data", "model"], Value::String(source)) => {
                let screened = self.model(source.value());
                replace(value, &screened);
                true
            }
            (_, Value::String(lines)) if is_amendment(key) => {
                let lines = lines.value().clone();
                let screened = comments::screened(&lines, comments::in_model(&lines), |block| {
                    self.comment(block)
                });
                replace(value, &screened);
                syntax::parse(&lines).is_ok()
            }
            (["data", "text"], table) => table.as_str().is_some_and(is_public_table),
            (["data", "only", _], _) => {
                if replace(value, LEFT_OUT) {
                    self.found.insert(Private::Key("data.only".into()));
                }
                true
            }
            (["data", "missing"], Value::Array(codes)) => {
                let count = codes.len();
                codes.retain(|code| settings::is_setting(key, code));
                if codes.len() < count {
                    self.found.insert(Private::Key(key.join(".")));
                }
                true
            }
            (_, value) => settings::is_setting(key, value),
        }
    }

    fn model(&mut self, source: &str) -> String {
        let screened = comments::screened(source, comments::in_model(source), |block| {
            self.comment(block)
        });
        if !screened.trim().is_empty() && Model::parse(source).is_err() {
            self.found.insert(Private::Model);
        }
        screened
    }

    fn comment(&mut self, block: &str) -> Option<String> {
        let is_allowed = self.include >= Include::Notes || comments::is_prose(block);
        if !is_allowed {
            self.found.insert(Private::Comments);
        }
        is_allowed.then(|| block.into())
    }

    /// The sections that are set aside while another task runs are comments, but are judged as the sections they are.
    fn parked(&mut self, block: &str) -> Option<String> {
        let lines = block
            .lines()
            .map(|line| comments::unparked(line.trim_start()));
        let sections = lines.collect::<Option<Vec<_>>>()?.join("\n");
        let text = self.values(&sections)?;
        let text = comments::screened(&text, comments::in_toml(&text)?, |block| {
            self.comment(block)
        });
        let lines: Vec<_> = text.lines().map(|line| format!("{PARKED}{line}")).collect();
        Some(lines.join("\n"))
    }
}

/// Whether a key holds the lines of a scenario or a rival.
fn is_amendment(key: &[&str]) -> bool {
    matches!(key, ["infer", "scenarios" | "models", _])
}

/// Makes a value this text, and says whether it was anything else.
fn replace(value: &mut Value, text: &str) -> bool {
    let differs = value.as_str() != Some(text);
    if differs {
        let decor = value.decor().clone();
        *value = text.into();
        *value.decor_mut() = decor;
    }
    differs
}
