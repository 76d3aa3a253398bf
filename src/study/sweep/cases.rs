//! From a `[sweep]` section to its cases, each a study of its own.

use crate::error::{self, Error, Result};
use crate::model::Model;
use crate::model::syntax::{self, Form, Kind};
use crate::study::edit::{Draft, TASKS};
use crate::study::{Study, Verb};
use crate::table::Table;
use std::collections::BTreeSet;
use toml_edit::Value;

const MOST_CASES: usize = 10_000;
/// Each case holds a whole study.
const MOST_TEXT: usize = 50_000_000;

pub struct Case {
    /// One row: each varied key, and `repeat`.
    pub keys: Table,
    /// The varied values in a few words.
    pub label: String,
    pub repeat: u32,
    /// A value that does not fit its key fails only the cases that have it.
    pub study: Result<Study>,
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
            expand(text, 1)?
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

/// Every combination, with the last key varying fastest and repeats faster still.
pub fn expand(text: &str, repeats: u32) -> Result<Vec<Case>> {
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
    let mut cases = Vec::new();
    for combination in 0..combinations {
        let mut draft = base.clone();
        let mut keys = Table::new();
        let mut words = Vec::new();
        let mut truth = 0;
        let mut stride = combinations;
        let mut changed = Ok(());
        for Axis { name, levels } in &axes {
            stride /= levels.len();
            let place = combination / stride % levels.len();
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

/// A key as the editor takes it: quoted part by part, so that `data.truth.x(0)` needs no quotes of its own.
fn quoted(key: &str) -> String {
    key.split('.')
        .map(|part| toml_edit::Key::new(part).to_string())
        .collect::<Vec<_>>()
        .join(".")
}

fn missing(key: &str) -> Error {
    Error::new(format!(
        "The sweep varies `{key}`, which this study does not have."
    ))
}

fn check_key(base: &Draft, key: &str, value: &Value) -> Result<()> {
    let mut draft = base.clone();
    let section = key.split('.').next().unwrap_or_default();
    if TASKS[1..].contains(&section) && !base.has(section) {
        return Err(missing(key).hint(format!("Its task is not `[{section}]`.")));
    }
    if !key.contains('.')
        && !["seed", "title"].contains(&key)
        && apply(&mut draft, &format!("model.{key}"), value).is_ok()
    {
        return Err(missing(key).hint(format!("Did you mean `model.{key}`?")));
    }
    apply(&mut draft, key, value)?;
    let study = match Study::parse(&draft.to_string()) {
        Err(error) if error.kind == error::Kind::UnknownKey => {
            return Err(Error {
                hint: error.hint,
                ..missing(key)
            });
        }
        Err(_) => return Ok(()),
        Ok(study) => study,
    };
    let source = study
        .data
        .as_ref()
        .and_then(|data| data.model.as_deref())
        .unwrap_or(&study.model);
    let (Some(name), Ok(model)) = (key.strip_prefix("data.truth."), Model::parse(source)) else {
        return Ok(());
    };
    let names = || {
        model
            .unknowns
            .iter()
            .map(|each| &each.name[..])
            .chain(model.constants.iter().map(|each| &each.name[..]))
    };
    if names().any(|known| known == name) {
        Ok(())
    } else {
        Err(missing(key).suggest(name, names()))
    }
}

fn apply(draft: &mut Draft, key: &str, value: &Value) -> Result<()> {
    let in_model = ["model", "data.model"]
        .into_iter()
        .find_map(|model| Some((model, key.strip_prefix(model)?.strip_prefix('.')?)));
    match in_model {
        Some((model, name)) => {
            let source = draft.string(model).ok_or_else(|| missing(key))?;
            let rewritten = set_in_model(source, key, name, &plain(value))?;
            draft.set(model, rewritten);
        }
        None => draft.set(&quoted(key), value.clone().decorated(" ", "")),
    }
    if in_model.is_some() || draft.has(&quoted(key)) {
        Ok(())
    } else {
        Err(missing(key))
    }
}

/// Replaces what follows `name =` or `name ~` throughout a model, be it a definition, a start or a named argument.
fn set_in_model(source: &str, key: &str, name: &str, value: &str) -> Result<String> {
    let mut places = Vec::new();
    for statement in syntax::parse(source)? {
        let (own, expression) = match statement.form {
            Form::Define(names, value) => (names.into_iter().next().map(|first| first.text), value),
            Form::Prior(name, law) => (Some(name.text), law),
            Form::Start(state, value) | Form::StartPrior(state, value) => {
                (Some(format!("{}(0)", state.text)), value)
            }
            Form::Rate(_, value)
            | Form::Observe(_, value)
            | Form::ObserveFrom(_, value)
            | Form::Next { value, .. }
            | Form::Reaction { rate: value, .. }
            | Form::History(_, value)
            | Form::StepDraw(_, value)
            | Form::Draw(_, value) => (None, value),
            Form::Require(_) | Form::Input { .. } | Form::At { .. } => continue,
        };
        places.extend(own.map(|own| (own, expression.bytes.clone())));
        expression.walk(&mut |part| {
            if let Kind::Call(_, arguments) = &part.kind {
                places.extend(
                    arguments.iter().filter_map(|each| {
                        Some((each.name.clone()?.text, each.value.bytes.clone()))
                    }),
                );
            }
        });
    }
    let mut rewritten = String::new();
    let mut rest = 0;
    for (_, bytes) in places.iter().filter(|(own, _)| own == name) {
        if let Some(between) = source.get(rest..bytes.start) {
            rewritten = rewritten + between + value;
            rest = bytes.end;
        }
    }
    match rest {
        0 => Err(missing(key)
            .hint("Name a constant of the model, or a named argument in it.")
            .suggest(name, places.iter().map(|(own, _)| &own[..]))),
        _ => Ok(rewritten + &source[rest..]),
    }
}

fn number(value: &Value) -> Option<f64> {
    value
        .as_float()
        .or(value.as_integer().map(|whole| whole as f64))
}

/// A string's own text, or any other value as TOML.
fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.clone().decorated("", "").to_string(), String::from)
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
