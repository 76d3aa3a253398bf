//! From a `[sweep]` section to its cases, each a study of its own.

use super::idle;
use super::keys::{apply, check_key, number, plain, refuse_range};
use crate::error::{Error, Result};
use crate::study::edit::Draft;
use crate::study::{Study, Verb};
use crate::table::Table;
use std::collections::BTreeSet;
use std::rc::Rc;
use toml_edit::Value;

const MOST_CASES: usize = 10_000;
/// Each case holds a whole study.
const MOST_TEXT: usize = 50_000_000;

pub struct Case {
    /// One row: each varied key, and `repeat`.
    pub keys: Table,
    /// The varied values in a few words.
    pub label: String,
    /// The names of the sweep's axes, and the place of this case's value along each.
    pub axes: Rc<[String]>,
    pub levels: Vec<usize>,
    pub repeat: u32,
    /// A value that does not fit its key fails only the cases that have it.
    pub study: Result<Study>,
}

impl Case {
    pub fn verb(&self) -> Option<Verb> {
        self.study.as_ref().ok().map(Study::verb)
    }
}

/// A column of the sweep: a key with its values, or the variants.
struct Axis {
    name: String,
    levels: Vec<Level>,
}

struct Level {
    shown: Value,
    changes: Vec<(String, Value)>,
}

impl Level {
    fn bytes(&self) -> usize {
        self.changes
            .iter()
            .map(|(key, value)| key.len() + plain(value).len())
            .sum()
    }
}

impl Study {
    /// The data files that the study reads, in any case of its sweep.
    pub fn file_names(text: &str) -> Result<Vec<String>> {
        let study = Self::parse(text)?;
        let cases = if study.sweep.is_some() {
            combine(text, 1)?
        } else {
            Vec::new()
        };
        let studies = cases
            .into_iter()
            .filter_map(|case| case.study.ok())
            .chain(study.sweep.is_none().then_some(study));
        let names: indexmap::IndexSet<_> = studies.filter_map(|study| study.data?.file).collect();
        Ok(names.into_iter().collect())
    }
}

/// The cases, unless a key would change nothing in any of them.
pub fn expand(text: &str, repeats: u32) -> Result<Vec<Case>> {
    let cases = combine(text, repeats)?;
    let studies = cases.iter().filter_map(|case| case.study.as_ref().ok());
    for key in cases[0].axes.iter() {
        idle::refuse_unused(key, studies.clone())?;
    }
    Ok(cases)
}

/// Every combination, with the last key varying fastest and repeats faster still.
fn combine(text: &str, repeats: u32) -> Result<Vec<Case>> {
    let mut base = Draft::parse(text)?;
    let axes = axes(&base)?;
    base.remove("sweep");
    let combinations = axes
        .iter()
        .try_fold(1_usize, |count, axis| count.checked_mul(axis.levels.len()));
    let combinations = combinations
        .filter(|count| (1..=MOST_CASES).contains(&count.saturating_mul(repeats as usize)));
    let combinations = combinations.ok_or_else(|| {
        Error::new("A sweep must have from 1 to the limit of 10,000 cases, counting repeats.")
    })?;
    let changes = || {
        axes.iter()
            .flat_map(|axis| &axis.levels)
            .flat_map(|level| &level.changes)
    };
    let longest = |axis: &Axis| axis.levels.iter().map(Level::bytes).max().unwrap_or(0);
    let each = base.to_string().len() + axes.iter().map(longest).sum::<usize>();
    if each.saturating_mul(combinations * repeats as usize) > MOST_TEXT {
        let error = Error::new("The sweep's cases together are past the limit of 50 MB of text.");
        return Err(error.hint("Put the data in a file, or vary fewer values."));
    }
    let mut checked = BTreeSet::new();
    for (key, value) in
        changes().filter(|(key, value)| checked.insert(key) || value.is_inline_table())
    {
        check_key(&base, key, value)?;
    }
    changes().try_for_each(|(key, value)| refuse_range(key, value))?;
    let names: Rc<[_]> = axes.iter().map(|axis| axis.name.clone()).collect();
    let mut cases = Vec::new();
    for combination in 0..combinations {
        let mut draft = base.clone();
        let mut keys = Table::new();
        let mut words = Vec::new();
        let mut places = Vec::new();
        let mut truth = 0;
        let mut stride = combinations;
        let mut changed = Ok(());
        for Axis { name, levels } in &axes {
            stride /= levels.len();
            let place = combination / stride % levels.len();
            places.push(place);
            changed = changed.and_then(|()| {
                levels[place]
                    .changes
                    .iter()
                    .try_for_each(|(key, value)| apply(&mut draft, key, value))
            });
            keys = with_value(
                keys,
                name,
                &levels[place].shown,
                levels.iter().all(|level| number(&level.shown).is_some()),
            );
            words.push(describe(name, &levels[place].shown));
            truth = if name.starts_with("data.truth") {
                truth * levels.len() + place
            } else {
                truth
            };
        }
        let study = changed
            .and_then(|()| Study::parse(&draft.to_string()))
            .map_err(|error| Error {
                place: None,
                ..error
            });
        cases.extend((0..repeats).map(|repeat| {
            Case {
                keys: keys.clone().with_numbers("repeat", [f64::from(repeat + 1)]),
                label: words.join(", "),
                axes: names.clone(),
                levels: places.clone(),
                repeat,
                study: study
                    .clone()
                    .map(|study| reseeded(study, repeat.into(), truth as u64 * u64::from(repeats))),
            }
        }));
    }
    Ok(cases)
}

/// Each repeat, and each truth, has fresh simulated data. Cases that differ in anything else share theirs, so that
/// methods are compared on the same data. Inference on fresh data keeps its own seed, and so reuses its flow.
fn reseeded(mut study: Study, repeat: u64, for_truth: u64) -> Study {
    let seed = study.seed;
    let infers = study.verb() == Verb::Infer;
    let simulated = study
        .data
        .as_mut()
        .filter(|data| data.file.is_none() && data.text.is_none());
    let has_fresh_data = simulated
        .map(|data| data.seed = Some(data.seed.unwrap_or(seed).wrapping_add(repeat + for_truth)))
        .is_some();
    Study {
        seed: if infers && has_fresh_data {
            seed
        } else {
            seed.wrapping_add(repeat)
        },
        ..study
    }
}

fn axes(study: &Draft) -> Result<Vec<Axis>> {
    let mut axes = Vec::new();
    if let Some(variants) = study.get("sweep.variants") {
        let usage = || {
            Error::new("Each of `sweep.variants` is a name with the keys that it sets.")
                .hint("Write `quick = { \"infer.draws\" = 1000 }`.")
        };
        let levels = variants
            .as_inline_table()
            .ok_or_else(usage)?
            .iter()
            .map(|(name, changes)| {
                let changes = changes
                    .is_inline_table()
                    .then(|| leaves("", changes))
                    .ok_or_else(usage)?;
                Ok(Level {
                    shown: name.into(),
                    changes,
                })
            });
        axes.push(Axis {
            name: "variant".into(),
            levels: levels.collect::<Result<_>>()?,
        });
    }
    for (name, value) in study
        .get("sweep.vary")
        .iter()
        .flat_map(|vary| leaves("", vary))
    {
        match value {
            Value::Array(values) if !values.is_empty() && !name.is_empty() => {
                let levels = values.into_iter().map(|value| Level {
                    shown: value.clone(),
                    changes: vec![(name.clone(), value)],
                });
                axes.push(Axis {
                    levels: levels.collect(),
                    name,
                });
            }
            _ => {
                let error = Error::new(format!(
                    "`sweep.vary` needs a list of values for `{}`.",
                    if name.is_empty() { "each key" } else { &name }
                ));
                return Err(error.hint("Write `vary = { \"learn.train\" = [0.9, 0.5] }`."));
            }
        }
    }
    Ok(axes)
}

/// The values within nested tables, each under its whole dotted key.
fn leaves(key: &str, value: &Value) -> Vec<(String, Value)> {
    let inner = |(name, value)| leaves(format!("{key}.{name}").trim_start_matches('.'), value);
    value
        .as_inline_table()
        .map_or(vec![(key.into(), value.clone())], |table| {
            table.iter().flat_map(inner).collect()
        })
}

/// A table, such as a truth, also gives a column for each of its numbers.
fn with_value(keys: Table, name: &str, value: &Value, is_numeric: bool) -> Table {
    let keys = if is_numeric {
        keys.with_numbers(name, number(value))
    } else {
        keys.with_text(name, [plain(value)])
    };
    let parts = value
        .as_inline_table()
        .into_iter()
        .flatten()
        .filter_map(|(part, value)| Some((part, number(value)?)));
    parts.fold(keys, |keys, (part, number)| {
        keys.with_numbers(&format!("{name}.{part}"), [number])
    })
}

fn describe(name: &str, value: &Value) -> String {
    match value {
        Value::InlineTable(table) => table
            .iter()
            .map(|(part, value)| describe(part, value))
            .collect::<Vec<_>>()
            .join(", "),
        Value::String(_) => plain(value),
        _ => format!(
            "{} = {}",
            name.rsplit('.').next().unwrap_or(name),
            plain(value)
        ),
    }
}
