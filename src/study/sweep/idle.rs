//! Varied keys that change nothing. A sweep over one would draw a flat line, as if that were a finding.

use crate::error::{Error, Result};
use crate::model::Model;
use crate::study::{Study, Verb};
use indexmap::IndexMap;

/// Refuses a key that none of the studies would use.
pub fn refuse_unused<'a>(key: &str, studies: impl Iterator<Item = &'a Study>) -> Result<()> {
    let reasons: Option<Vec<_>> = studies.map(|study| why_unused(key, study)).collect();
    match reasons.and_then(|reasons| reasons.into_iter().next()) {
        Some(reason) => {
            let message = format!("The sweep varies `{key}`, which would change nothing.");
            Err(Error::new(message).hint(reason))
        }
        None => Ok(()),
    }
}

fn why_unused(key: &str, study: &Study) -> Option<String> {
    let verb = study.verb();
    let data_model = study.data.as_ref().and_then(|data| data.model.as_deref());
    let parts: Vec<_> = key.split('.').collect();
    match parts[..] {
        ["title" | "format"] | ["figures", ..] => Some("No number depends on it.".into()),
        ["simulate", ..] if verb != Verb::Simulate => Some(not_run(verb, "Simulate")),
        ["infer", ..] if verb != Verb::Infer => Some(not_run(verb, "Infer")),
        ["data", "truth", ..] if verb == Verb::Simulate => Some(format!(
            "Each case runs Simulate, which takes no values from the data's truth. Vary `{}`, or have each case run Infer.",
            simulated_key(parts.get(2).copied(), study)
        )),
        ["model", name] => unused_constant(name, &study.model),
        ["data", "model" | "truth", name] => {
            unused_constant(name, data_model.unwrap_or(&study.model))
        }
        ["solver", "step"] if verb != Verb::Learn && data_model.is_none() => {
            let model = Model::parse(&study.model).ok()?;
            let is_used = study.solver.has_fixed_steps(&model) || model.cycles.is_some();
            (!is_used).then(|| {
                "The solver chooses its own steps for a model without noise. Vary `solver.tolerance`, or set `method = \"euler\"`.".into()
            })
        }
        _ => None,
    }
}

fn not_run(verb: Verb, other: &str) -> String {
    format!("It is a setting of {other}, but each case runs {verb:?}.")
}

/// The key that gives a name its value under Simulate.
fn simulated_key(name: Option<&str>, study: &Study) -> String {
    let is_constant = |name: &str| {
        Model::parse(&study.model)
            .is_ok_and(|model| model.constants.iter().any(|it| it.name == name))
    };
    match name {
        Some(name) if is_constant(name) => format!("model.{name}"),
        Some(name) => format!("simulate.values.{name}"),
        None => "simulate.values".into(),
    }
}

fn unused_constant(name: &str, source: &str) -> Option<String> {
    let code = source.lines().filter_map(|line| line.split('#').next());
    let words = code.flat_map(|line| line.split(|it: char| !(it.is_alphanumeric() || it == '_')));
    if words.filter(|&word| word == name).count() > 1 {
        return None;
    }
    let constants = Model::parse(source).ok()?.constants;
    let is_constant = constants.iter().any(|constant| constant.name == name);
    is_constant.then(|| format!("The model defines `{name}`, but never uses it."))
}

/// A case that ran to its end.
pub struct Finished<'a> {
    /// The place of its value along each axis.
    pub levels: &'a [usize],
    pub repeat: u32,
    pub digest: &'a str,
}

/// Whether cases that differ only along this axis all gave the same numbers. False if there are no such two.
pub fn changed_nothing(axis: usize, cases: &[Finished]) -> bool {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for case in cases {
        let others = (&case.levels[..axis], &case.levels[axis + 1..], case.repeat);
        alike.entry(others).or_default().push(case.digest);
    }
    let mut pairs = alike
        .values()
        .flat_map(|digests| digests.windows(2))
        .peekable();
    pairs.peek().is_some() && pairs.all(|pair| pair[0] == pair[1])
}
