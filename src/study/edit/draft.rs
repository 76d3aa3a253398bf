//! Changes to the text of a study that leave the rest of it, comments and order included, as it was.
//!
//! Keys are dotted paths, such as `infer.method` or `data.truth.m`.

use super::parking::{self, SWEEP, TASKS};
use crate::error::{Choice, Error, Place, Result, Text};
use crate::study::format::DATA_KEYS;
use std::fmt;
use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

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

    /// Gives `section` a heading of its own, if it is not there yet.
    pub fn add_section(&mut self, section: &str) {
        if let Some((table, last)) = self.parent(section) {
            table.entry(last.get()).or_insert(Item::Table(Table::new()));
        }
    }

    /// Each key of a table, with its value.
    pub fn entries(&self, section: &str) -> Vec<(String, Value)> {
        let table = self.get(section);
        let entries = table
            .iter()
            .filter_map(Value::as_inline_table)
            .flat_map(InlineTable::iter);
        entries
            .map(|(name, value)| (name.into(), value.clone()))
            .collect()
    }

    pub fn remove(&mut self, key: &str) {
        // The comments above a section go with it, but sections that are set aside among them must not.
        let above = self
            .item(key)
            .and_then(|item| item.as_table()?.decor().prefix()?.as_str());
        let parked = parking::parked_lines(above.unwrap_or_default());
        if !parked.is_empty() {
            let trailing = self.0.trailing().as_str().unwrap_or_default();
            self.0.set_trailing(format!("\n{parked}{trailing}"));
        }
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
        if self.has(SWEEP) {
            SWEEP
        } else {
            self.swept_task()
        }
    }

    /// What each case of a sweep runs, and what the study runs without one.
    pub fn swept_task(&self) -> &'static str {
        let mut verbs = TASKS.into_iter().filter(|&task| task != SWEEP);
        verbs.rfind(|task| self.has(task)).unwrap_or(TASKS[0])
    }

    /// Whether it has a section for this task, in use or set aside.
    pub fn remembers(&self, task: &str) -> bool {
        self.has(task) || parking::is_parked(&self.to_string(), task)
    }

    /// Makes `task` the one that runs. The settings of later tasks become comments, and return when theirs does.
    /// A sweep returns with the task that it repeated.
    pub fn set_task(&mut self, task: &str) {
        let swept = self.swept_task();
        let text = self.to_string();
        match (task == SWEEP, self.has(SWEEP)) {
            (true, true) => {}
            (true, false) => {
                self.set_swept_task(parking::swept_task(&text).unwrap_or(swept));
                self.restore(SWEEP);
            }
            (false, has_sweep) => {
                if has_sweep {
                    let bare = parking::without_bare(&text, SWEEP).filter(|_| task == swept);
                    self.rewrite(&bare.unwrap_or_else(|| parking::park_sweep(&text, swept)));
                }
                self.set_swept_task(task);
            }
        }
    }

    /// Changes what a sweep's cases run, and leaves the sweep as it is.
    pub fn set_swept_task(&mut self, task: &str) {
        let current = self.swept_task();
        let verbs = &TASKS[..TASKS.len() - 1];
        let place = verbs.iter().position(|&verb| verb == task);
        let Some((earlier, later)) = place
            .filter(|_| task != current)
            .map(|at| verbs.split_at(at + 1))
        else {
            return;
        };
        // An empty section that a button added goes again, so that there and back leaves no trace.
        let text = self.to_string();
        if (later.contains(&current) || parking::is_parked(&text, task))
            && let Some(text) =
                parking::without_bare(&text, current).filter(|_| current != TASKS[0])
        {
            self.rewrite(&text);
        }
        for verb in later {
            self.rewrite(&parking::park(&self.to_string(), verb));
        }
        for verb in earlier {
            self.unpark(verb);
        }
        // A study with no section simulates.
        if task != TASKS[0] {
            self.restore(task);
        }
    }

    fn unpark(&mut self, task: &str) {
        if !self.has(task) {
            self.rewrite(&parking::unpark(&self.to_string(), task));
        }
    }

    fn restore(&mut self, task: &str) {
        self.unpark(task);
        if !self.has(task) {
            self.rewrite(&parking::with_bare(&self.to_string(), task));
        }
    }

    /// Text that is not TOML, as hand-edited comments may give, changes nothing.
    fn rewrite(&mut self, text: &str) {
        if let Ok(document) = text.parse() {
            self.0 = document;
        }
    }

    /// Has the study read this file, in place of other data. The keys for reading it stay.
    pub fn set_file(&mut self, name: &str) {
        let simulating = DATA_KEYS.into_iter().filter(|&key| key != "file");
        simulating.for_each(|key| self.remove(&format!("data.{key}")));
        self.set("data.file", name);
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
    fn a_change_of_task_and_back_gives_the_same_text() {
        let model = "model = \"\"\"\nx' = -x\n[infer]\n#| [learn]\n\"\"\"\n";
        let sections = [
            "",
            "\n[infer]\n",
            "[infer]\n",
            "\n[simulate]\n",
            "infer = { draws = 9 }\n",
            "infer.draws = 9\n\n[data]\nrows = 3\n",
            "\n# Above.\n[infer] # Beside.\n# Within.\n\ndraws = 9 # Few.\n# Below.\n",
            "\n# Above.\n\n[infer]\n",
            "\n[infer]\n\n# The file.\n[data]\nfile = 'a'\n\n[simulate]\nuntil = 3\n",
            "\n[infer]\n\n[learn]\n",
            "\n[learn]\ntrain = 0.5\n\n[[learn.phases]]\nsteps = [\n  1,\n\n  [2],\n]\n# End.",
            "\n[infer]\ndraws = 9\n\n[sweep]\nrepeats = 2\n\n[sweep.vary]\nseed = [1, 2]\n",
            "\n[sweep.vary]\nseed = [1, 2]\n\n[infer]\n",
            "\n[infer]\n\n[sweep]\n",
            "\n[sweep]\nrepeats = 2\n",
        ];
        for text in sections.map(|sections| format!("{model}{sections}")) {
            let text = text.trim_end().to_owned() + "\n";
            let first = Draft::parse(&text).unwrap();
            for task in TASKS {
                let there = edited(&text, |draft| draft.set_task(task));
                assert_eq!(Draft::parse(&there).unwrap().task(), task, "{there}");
                let back = edited(&there, |draft| draft.set_task(first.task()));
                assert_eq!(back, text, "by way of\n{there}");
            }
        }
    }

    #[test]
    fn settings_that_are_set_aside_outlast_other_edits() {
        let text = "model = ''\n\n[infer]\ndraws = 9\n\n[data]\nrows = 3\n";
        let back = edited(text, |draft| {
            draft.set_task("simulate");
            draft.remove("data");
            draft.set("seed", 2);
            draft.set("simulate.until", 3);
            assert!(draft.remembers("infer") && !draft.remembers("learn"));
            draft.set_task("infer");
        });
        let draft = Draft::parse(&back).unwrap();
        let numbers = ["infer.draws", "simulate.until", "seed"].map(|key| draft.number(key));
        assert_eq!(numbers, [9.0, 3.0, 2.0].map(Some), "{back}");
    }

    #[test]
    fn a_sweep_changes_its_task_only_when_told_to() {
        let mut draft = Draft::parse("model = ''\n[infer]\n[sweep]\nrepeats = 2\n").unwrap();
        ["learn", "simulate", "sweep"]
            .iter()
            .for_each(|task| draft.set_task(task));
        assert_eq!((draft.task(), draft.swept_task()), ("sweep", "infer"));
        draft.set_swept_task("simulate");
        assert_eq!((draft.task(), draft.swept_task()), ("sweep", "simulate"));
    }

    #[test]
    fn sections_that_the_first_release_set_aside_come_back() {
        let text = "model = ''\n\n[simulate]\n\n#| [infer]\n#| draws = 9\n#| \n#| [sweep]\n#| repeats = 2\n";
        let mut draft = Draft::parse(text).unwrap();
        draft.set_task("infer");
        assert_eq!(
            (draft.task(), draft.number("infer.draws")),
            ("infer", Some(9.0))
        );
        draft.set_task("sweep");
        assert_eq!(
            (draft.swept_task(), draft.number("sweep.repeats")),
            ("infer", Some(2.0))
        );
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
