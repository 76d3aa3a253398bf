//! Setting one varied key in a study, be it a setting or a name in the model.

use crate::error::{self, Error, Result};
use crate::model::syntax::{self, Form, Kind};
use crate::model::{Model, written_name};
use crate::study::Study;
use crate::study::edit::{Draft, TASKS};
use toml_edit::Value;

/// What people put between the ends of a range.
const RANGE_MARKS: [&str; 6] = ["...", "..", ":", " to ", "–", "-"];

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

pub fn check_key(base: &Draft, key: &str, value: &Value) -> Result<()> {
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
    if let Some(name) = key.strip_prefix("simulate.values.") {
        return check_unknown(key, name, &study.model);
    }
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
    if names().any(|known| known == name) || is_level_or_knot(&model, name) {
        Ok(())
    } else {
        Err(missing(key).suggest(name, names()))
    }
}

/// Whether it may be one, which only a case's data can tell.
fn is_level_or_knot(model: &Model, name: &str) -> bool {
    let written = written_name(name);
    let unknowns = model.unknowns.iter().map(|it| &it.name);
    let mut names = unknowns.chain(model.walks.iter().map(|it| &it.name));
    written != name && names.any(|known| known == written)
}

/// `simulate.values` takes only unknowns.
fn check_unknown(key: &str, name: &str, source: &str) -> Result<()> {
    let Ok(model) = Model::parse(source) else {
        return Ok(());
    };
    let unknowns = model.unknown_names();
    if unknowns.iter().any(|known| known == name) || is_level_or_knot(&model, name) {
        Ok(())
    } else if model.constants.iter().any(|it| it.name == name) {
        Err(missing(key).hint(format!("`{name}` is a constant, so vary `model.{name}`.")))
    } else {
        Err(missing(key).suggest(name, unknowns.iter().map(String::as_str)))
    }
}

pub fn apply(draft: &mut Draft, key: &str, value: &Value) -> Result<()> {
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

/// Replaces what follows `name =` or `name ~` throughout a model, be it a definition, a start or a named argument. A
/// number in place of a prior makes a constant.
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
            Form::Require(_) | Form::Input { .. } | Form::At { .. } | Form::Report(_) => continue,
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
            match between.trim_end().strip_suffix('~') {
                Some(lead) if value.parse::<f64>().is_ok() => {
                    rewritten = rewritten + without_factors(lead) + "= "
                }
                _ => rewritten += between,
            }
            rewritten += value;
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

/// The text before a prior's `~`, less the `[subject]` that a constant cannot have.
fn without_factors(lead: &str) -> &str {
    let bracketed = lead.trim_end().strip_suffix(']');
    let parts = bracketed.and_then(|it| it.rsplit_once('['));
    parts.map_or(lead, |(before, _)| before)
}

pub fn number(value: &Value) -> Option<f64> {
    value
        .as_float()
        .or(value.as_integer().map(|whole| whole as f64))
}

/// A string's own text, or any other value as TOML.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.clone().decorated("", "").to_string(), String::from)
}

/// Refuses a text such as `1-5`, which a model would take for a subtraction.
pub fn refuse_range(key: &str, value: &Value) -> Result<()> {
    let text = value.as_str().unwrap_or_default();
    let is_number = |part: &str| part.trim().parse::<f64>().is_ok();
    let is_range = |mark: &&str| text.contains(mark) && text.split(mark).all(is_number);
    // A date has two dashes.
    if text.matches('-').count() < 2 && RANGE_MARKS.iter().any(is_range) {
        let error = Error::new(format!("`{text}` is a range, but `{key}` needs a list."));
        return Err(error.hint("Write each value, such as 1, 2, 5."));
    }
    Ok(())
}
