//! What a form needs to edit a sweep: its keys, and what is wrong with each.

use super::cases::{Case, expand};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::study::Study;
use crate::study::edit::Draft;
use toml_edit::{Array, InlineTable, Key, Value};

const VARY: &str = "sweep.vary";
/// The check follows every edit, so it tries only the first values of a long list.
const MOST_CHECKED: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct VariedKey {
    /// As a person writes it, such as `model.k`.
    pub name: String,
    /// Where its list is in the study.
    pub path: String,
}

impl VariedKey {
    /// The study's own row for this name, or else a new one.
    pub fn named(draft: &Draft, name: &str) -> Self {
        let known = Self::all(draft).into_iter().find(|key| key.name == name);
        known.unwrap_or_else(|| Self {
            name: name.into(),
            path: format!("{VARY}.{}", Key::new(name)),
        })
    }

    /// Whether they are written in quotes or as nested tables.
    pub fn all(draft: &Draft) -> Vec<Self> {
        let root = Self {
            name: String::new(),
            path: VARY.into(),
        };
        let vary = draft.get(VARY).filter(Value::is_inline_table);
        vary.map_or(Vec::new(), |vary| root.leaves(&vary))
    }

    fn leaves(self, value: &Value) -> Vec<Self> {
        let Some(table) = value.as_inline_table() else {
            return vec![self];
        };
        let inner = table.iter().flat_map(|(part, value)| {
            let name = format!("{}.{part}", self.name);
            let key = Self {
                name: name.trim_start_matches('.').into(),
                path: format!("{}.{}", self.path, Key::new(part)),
            };
            key.leaves(value)
        });
        inner.collect()
    }

    /// Refuses a key that the study lacks or would not use, and a value that no case could run with.
    pub fn check(&self, draft: &Draft, values: &Value) -> Result<()> {
        // A fault of the study's own is shown elsewhere, and is not this key's.
        if check_study(&Study::parse(&draft.to_string())).is_err() {
            return Ok(());
        }
        let values = match values.as_array() {
            Some(values) => Array::from_iter(values.iter().take(MOST_CHECKED).cloned()).into(),
            None => values.clone(),
        };
        let mut draft = draft.clone();
        draft.set(VARY, InlineTable::from_iter([(&self.name, values)]));
        let mut cases = expand(&draft.to_string(), 1)?;
        let level = |case: &Case| case.levels.last().copied();
        cases.sort_by_key(level);
        for alike in cases.chunk_by(|a, b| level(a) == level(b)) {
            let errors = alike.iter().map(|case| check_study(&case.study).err());
            if let Some(errors) = errors.collect::<Option<Vec<_>>>() {
                let message = format!("With `{}`: {}", alike[0].label, errors[0].message);
                return Err(Error {
                    hint: errors[0].hint.clone(),
                    ..Error::new(message)
                });
            }
        }
        Ok(())
    }
}

fn check_study(study: &Result<Study>) -> Result<()> {
    let study = study.as_ref().map_err(Error::clone)?;
    Model::parse(&study.model)?;
    study.infer.iter().try_for_each(|infer| infer.check())?;
    study.learn.iter().try_for_each(|learn| learn.check())
}
