//! Giving a study another file. Of the choices that were made for the last one, it keeps those that mean the same.

use super::draft::Draft;
use crate::data::{self, Answer, Mapping, Series, Wanted};
use crate::error::Result;
use crate::model::syntax::tokens;
use crate::model::{Lag, Model, Over};
use crate::problem::Cadence;
use crate::study::format::{Files, Study};
use crate::study::observed;
use crate::work::{Context, Task};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, Key, Value};

/// Fails for a file that holds no table, before it displaces a study's data.
#[derive(Serialize, Deserialize)]
pub struct Attach {
    /// The study as it is, with the files that it has.
    pub text: String,
    pub files: Files,
    pub name: String,
    pub bytes: Bytes,
}

/// The edits that make a file the study's data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    pub name: String,
    /// The choices that still hold and those that do not, each as a phrase.
    pub kept: Vec<String>,
    pub dropped: Vec<String>,
    /// The study lacked its file, so this one was taken for it unseen.
    pub is_uncompared: bool,
    /// Each dotted key with its new value in TOML, or with none if it is to go.
    changes: Vec<(String, Option<String>)>,
    /// The model before and after, if it held an answer about the rows.
    model: Option<[String; 2]>,
}

impl Task for Attach {
    const NAME: &'static str = "attach";
    type Output = Attached;

    async fn run(self, _: &Context) -> Result<Attached> {
        data::screen(&self.name, &self.bytes)?;
        let mut attached = Attached {
            name: self.name.clone(),
            ..Attached::default()
        };
        // A slip elsewhere in the study must not cost it its choices.
        let draft = Draft::parse(&self.text).unwrap_or_default();
        match Study::parse(&self.text).or_else(|_| Study::parse(&only_data(&draft))) {
            Ok(study) => self.carry(&study, &mut attached),
            Err(_) => {
                attached.changes.push(("data".into(), None));
                attached.dropped.extend(
                    draft
                        .has("data")
                        .then(|| "`[data]`, which had an error".into()),
                );
            }
        }
        Ok(attached)
    }
}

fn only_data(draft: &Draft) -> String {
    let mut bare = Draft::default();
    bare.set("model", draft.string("model").unwrap_or_default());
    draft
        .get("data")
        .into_iter()
        .for_each(|data| bare.set("data", data));
    bare.to_string()
}

impl Attach {
    fn carry(&self, study: &Study, attached: &mut Attached) {
        let section = study.data.clone().unwrap_or_default();
        let old = match (&section.text, &section.file) {
            (Some(text), _) => Some(text.as_bytes()),
            (None, Some(name)) => self.files.get(name).map(|bytes| &bytes[..]),
            // Simulated rows have nothing in common with any file.
            (None, None) => Some(&[][..]),
        };
        attached.is_uncompared = old.is_none();
        let model = Model::parse(&study.model).ok();
        let unnamed = Wanted {
            timed: true,
            ..Wanted::default()
        };
        let wanted = model.as_ref().map_or(unnamed, |model| {
            observed::wanted(study, model, &self.name, old.unwrap_or(&self.bytes))
        });
        let carry = data::carry(old, &self.bytes, &section.mapping, &wanted);
        let before = Answer::all(&section.mapping);
        for carried in &carry.answers {
            attached
                .kept
                .extend(carried.kept.as_ref().map(Answer::phrase));
            attached
                .dropped
                .extend(carried.dropped.as_ref().map(Answer::phrase));
            match (&carried.kept, &carried.dropped) {
                (Some(kept), _) if before.contains(kept) => {}
                (Some(kept), _) => attached.changes.push((key_of(kept), list_of(kept))),
                (None, Some(dropped)) => attached.changes.push((key_of(dropped), None)),
                (None, None) => {}
            }
        }
        if let (Some(model), Some(old)) = (&model, old.filter(|_| !wanted.history.is_empty())) {
            let mut next = Draft::parse(&self.text).unwrap_or_default();
            attached.apply(&mut next);
            let next = Study::parse(&only_data(&next))
                .ok()
                .and_then(|next| next.data);
            let read = |bytes, mapping: &Mapping| data::read("", bytes, mapping, &wanted).ok();
            let new = next
                .filter(|_| carry.is_revision)
                .and_then(|next| read(&self.bytes, &next.mapping));
            if let Some(old) = read(old, &section.mapping) {
                attached.carry_intervals(&study.model, model, &old, new.as_ref());
            }
        }
    }
}

fn key_of(answer: &Answer) -> String {
    let parts = answer
        .key()
        .into_iter()
        .map(|part| format!(".{}", Key::new(part)));
    format!("data{}", parts.collect::<String>())
}

/// The value of an answer that can be kept in part.
fn list_of(answer: &Answer) -> Option<String> {
    let code = |code: &String| match code.parse::<Value>() {
        Ok(number) if number.is_integer() || number.is_float() => number,
        _ => code.into(),
    };
    let list: Array = match answer {
        Answer::Omit(lines) | Answer::Ignore(_, lines) => {
            lines.iter().map(|&line| i64::from(line)).collect()
        }
        Answer::Missing(codes) | Answer::Measured(codes) => codes.iter().map(code).collect(),
        _ => return None,
    };
    Some(list.to_string())
}

impl Attached {
    pub fn apply(&self, draft: &mut Draft) {
        for (key, value) in &self.changes {
            match value.as_ref().and_then(|value| value.parse::<Value>().ok()) {
                Some(value) => draft.set(key, value),
                None => draft.remove(key),
            }
        }
        for table in [
            "data.columns",
            "data.only",
            "data.ignore",
            "data.lower_limit",
            "data.upper_limit",
        ] {
            if draft
                .get(table)
                .is_some_and(|it| it.as_inline_table().is_some_and(|it| it.is_empty()))
            {
                draft.remove(table);
            }
        }
        draft.set_file(&self.name);
        // The model may have been typed in since.
        if let Some([before, after]) = &self.model
            && draft.string("model") == Some(before)
        {
            draft.set("model", after);
        }
    }

    /// An `over` that settled what uneven rows cover is an answer too. `new` is the revised series, if it is one.
    fn carry_intervals(&mut self, source: &str, model: &Model, old: &Series, new: Option<&Series>) {
        let mut calls = Vec::new();
        for lag in model.lags.iter().filter(|lag| lag.over != Over::Regular) {
            let before = doubtful_cadences(model, lag, old);
            let Some(call) = lag.calls.first().filter(|_| !before.is_empty()) else {
                continue;
            };
            let phrase = format!("the interval in `{}`", &source[call.clone()]);
            if new.is_some_and(|new| doubtful_cadences(model, lag, new) == before) {
                self.kept.push(phrase);
            } else {
                self.dropped.push(phrase);
                calls.extend(lag.calls.iter().cloned());
            }
        }
        calls.sort_by_key(|call| call.start);
        calls.dedup();
        let mut text = source.to_owned();
        for call in calls.into_iter().rev() {
            text.replace_range(call.clone(), &without_over(&source[call]));
        }
        self.model = (text != source).then(|| [source.into(), text]);
    }
}

fn doubtful_cadences(model: &Model, lag: &Lag, series: &Series) -> Vec<Cadence> {
    let column = &model.observations[lag.observation].column;
    let all = (0..series.groups.len()).map(|group| Cadence::of_column(series, group, column));
    all.filter(|cadence| matches!(cadence, Cadence::Uneven { .. } | Cadence::Sparse { .. }))
        .collect()
}

/// `change(C)` for `change(C, over = 7)`.
fn without_over(call: &str) -> String {
    let named = tokens(call)
        .filter(|(_, bytes)| call[bytes.clone()] == *"over")
        .last();
    let before = named.and_then(|(_, bytes)| call[..bytes.start].trim_end().strip_suffix(','));
    before.map_or(call.into(), |before| format!("{before})"))
}
