//! Changes to the text of a study that leave the rest of it, comments and order included, as it was.
//!
//! Keys are dotted paths, such as `infer.method` or `data.truth.m`.

use crate::error::{Choice, Error, Place, Result, Text};
use std::fmt;
use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

/// The sections that name a task. The last that is present is the one that runs.
pub const TASKS: [&str; 4] = ["simulate", "infer", "learn", "sweep"];

/// Leads each line of a section that is set aside while an earlier task runs.
pub const PARKED: &str = "#| ";

/// A study that is valid TOML, whatever else is wrong with it.
#[derive(Clone, Debug, Default)]
pub struct Draft(DocumentMut);

impl Draft {
    pub fn parse(text: &str) -> Result<Self> {
        text.parse()
            .map(Self)
            .map_err(|cause: toml_edit::TomlError| {
                let error = Error::new(format!(
                    "This is not valid TOML: {}.",
                    cause.message().trim_end_matches('.')
                ));
                error.at(Place::of(Text::Study, text, cause.span().unwrap_or(0..0)))
            })
    }

    fn item(&self, key: &str) -> Option<&Item> {
        Key::parse(key)
            .ok()?
            .iter()
            .try_fold(self.0.as_item(), |item, part| item.get(part.get()))
    }

    pub fn has(&self, key: &str) -> bool {
        self.item(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        Some(self.item(key)?.clone().into_value().ok()?.decorated("", ""))
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.item(key)?.as_str()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        let item = self.item(key)?;
        item.as_float()
            .or(item.as_integer().map(|whole| whole as f64))
    }

    /// Sets a key, making the tables on the way to it. A comment beside the old value stays.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let Some((table, last)) = self.parent(key) else {
            return;
        };
        let mut value = value.into();
        match table.get_mut(last.get()).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => {
                table.insert(last.get(), Item::Value(value));
                if key.matches('.').count() > 1 {
                    table.fmt();
                }
            }
        }
    }

    pub fn remove(&mut self, key: &str) {
        if self.has(key)
            && let Some((table, last)) = self.parent(key)
        {
            table.remove(last.get());
        }
    }

    fn parent(&mut self, key: &str) -> Option<(&mut dyn TableLike, Key)> {
        let mut parts = Key::parse(key).ok()?;
        let last = parts.pop()?;
        let mut table: &mut dyn TableLike = self.0.as_table_mut();
        for (depth, part) in parts.iter().enumerate() {
            let fresh = if depth == 0 {
                Item::Table(Table::new())
            } else {
                Item::Value(InlineTable::new().into())
            };
            table = table
                .entry(part.get())
                .or_insert(fresh)
                .as_table_like_mut()?;
        }
        Some((table, last))
    }

    /// Takes one of the answers that an error offered.
    pub fn choose(&mut self, choice: &Choice) {
        let Ok(mut value) = choice.value.parse::<Value>() else {
            return;
        };
        if let (true, Some(old), Value::Array(added)) =
            (choice.append, self.get(&choice.key), &value)
        {
            let old = old
                .as_array()
                .map_or(vec![old.clone()], |items| items.iter().cloned().collect());
            value = old
                .into_iter()
                .chain(added.iter().cloned())
                .map(|item| item.decorated(" ", ""))
                .collect();
            value
                .as_array_mut()
                .into_iter()
                .for_each(|items| items.fmt());
        }
        self.set(&choice.key, value);
    }

    pub fn task(&self) -> &'static str {
        TASKS
            .into_iter()
            .rfind(|task| self.has(task))
            .unwrap_or(TASKS[0])
    }

    /// Whether it has a section for this task, in use or set aside.
    pub fn remembers(&self, task: &str) -> bool {
        self.has(task)
            || self
                .0
                .trailing()
                .as_str()
                .is_some_and(|text| text.contains(&format!("{PARKED}[{task}")))
    }

    /// Makes `task` the one that runs. The settings of later tasks become comments, and return when theirs does.
    pub fn set_task(&mut self, task: &str) {
        let trailing = self.0.trailing().as_str().unwrap_or_default();
        let (parked, others): (Vec<_>, Vec<_>) =
            trailing.lines().partition(|line| line.starts_with(PARKED));
        let parked: String = parked
            .iter()
            .map(|line| format!("{}\n", &line[PARKED.len()..]))
            .collect();
        let Ok(mut parked) = parked.parse::<DocumentMut>().or_else(|_| "".parse()) else {
            return;
        };
        let mut trailing = if parked.is_empty() {
            trailing.trim_end().into()
        } else {
            others.join("\n").trim_end().to_owned()
        };

        if !self.has(task) {
            let settings = parked
                .remove(task)
                .and_then(|item| item.into_table().ok())
                .unwrap_or_default();
            self.0
                .insert(task, Item::Table(settings.into_iter().collect()));
        }
        for later in TASKS.into_iter().skip_while(|&known| known != task).skip(1) {
            let settings = self.0.remove(later).and_then(|item| item.into_table().ok());
            parked.extend(
                settings
                    .filter(|table| !table.is_empty())
                    .map(|table| (later, Item::Table(table))),
            );
        }
        if !trailing.is_empty() {
            trailing.push('\n');
        }
        if !parked.is_empty() {
            trailing.push('\n');
            trailing.extend(
                parked
                    .to_string()
                    .trim_start()
                    .lines()
                    .map(|line| format!("{PARKED}{line}\n")),
            );
        }
        self.0.set_trailing(trailing);
    }

    /// Has the study read this file, in place of other data. How to read the old data is forgotten with them.
    pub fn set_file(&mut self, name: &str) {
        if self.string("data.file") != Some(name) {
            if let Some(data) = self.0.get_mut("data").and_then(Item::as_table_like_mut) {
                data.clear();
            }
            self.set("data.file", name);
        }
    }
}

/// The comment with which a study opens, as one paragraph.
pub fn description(text: &str) -> String {
    text.lines()
        .map_while(|line| line.strip_prefix('#'))
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
}

impl fmt::Display for Draft {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STUDY: &str =
        "# About.\nseed = 1 # mine\nmodel = \"\"\"\nx' = -x\n\"\"\"\n\n[infer]\ndraws = 99 # few\n";

    fn edited(text: &str, change: impl Fn(&mut Draft)) -> String {
        let mut draft = Draft::parse(text).unwrap();
        change(&mut draft);
        draft.to_string()
    }

    #[test]
    fn an_edit_changes_nothing_else() {
        assert_eq!(
            edited(STUDY, |draft| draft.set("seed", 2)),
            STUDY.replace("seed = 1", "seed = 2")
        );
        assert_eq!(
            edited(STUDY, |draft| draft.set("model", "x' = x\n")),
            STUDY.replace("-x", "x")
        );
        assert_eq!(edited(STUDY, |draft| draft.remove("data.truth.m")), STUDY);
        let nested = edited(STUDY, |draft| {
            ["data.truth.m", "data.truth.\"x(0)\""]
                .iter()
                .for_each(|key| draft.set(key, 1))
        });
        assert_eq!(
            nested,
            format!("{STUDY}\n[data]\ntruth = {{ m = 1, \"x(0)\" = 1 }}\n")
        );
    }

    #[test]
    fn any_model_text_comes_back_as_typed() {
        for model in [
            "",
            "\n",
            "a\\b\n\"\"\"'''",
            "x\r\n\u{0}β",
            "\n[learn]\n#| [infer]",
        ] {
            let text = edited(STUDY, |draft| draft.set("model", model));
            assert_eq!(Draft::parse(&text).unwrap().string("model"), Some(model));
        }
    }

    #[test]
    fn settings_survive_a_change_of_task() {
        let simulating = edited(STUDY, |draft| draft.set_task("simulate"));
        assert_eq!(Draft::parse(&simulating).unwrap().task(), "simulate");
        let back = edited(&simulating, |draft| draft.set_task("infer"));
        assert!(
            back.ends_with("[infer]\ndraws = 99 # few\n") && !back.contains(PARKED),
            "{back}"
        );
        assert_eq!(edited(STUDY, |draft| draft.set_task("infer")), STUDY);
    }

    #[test]
    fn a_choice_can_add_to_a_list() {
        let choice = Choice {
            label: String::new(),
            key: "data.omit".into(),
            value: "[3]".into(),
            append: true,
        };
        assert_eq!(
            edited("[data]\nomit = [1, 2]\n", |draft| draft.choose(&choice)),
            "[data]\nomit = [1, 2, 3]\n"
        );
    }

    #[test]
    fn bad_toml_is_placed() {
        assert_eq!(
            Draft::parse("seed = 1\ntitle = ")
                .unwrap_err()
                .place
                .unwrap()
                .line,
            2
        );
    }
}
