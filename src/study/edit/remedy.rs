//! A failed check's remedy, as an edit of the study that failed it.

use super::draft::Draft;
use super::typed;
use crate::infer;
use crate::math::{in_words, significant, with_separators};
use crate::model::Model;
use crate::model::syntax::{self, Expr, Form, Kind};
use crate::report::pooling::Pooled;
use crate::report::posterior::{Edge, Side};
use crate::report::{Remedy, Report};
use std::ops::Range;
use toml_edit::Value;

/// Four times the work halves a Monte Carlo error, and quarters the bias of a step.
const MORE_WORK: f64 = 4.0;
/// A prior that is pressed at three sds has that value at one, once it is this many times as wide.
const WIDER: f64 = 3.0;
const FIGURES: usize = 3;

pub struct Edit {
    /// What it does, in the imperative and with no full stop.
    pub label: String,
    /// Each dotted key with its new value, or with none if it is to go.
    changes: Vec<(&'static str, Option<Value>)>,
}

impl Edit {
    fn new(label: impl Into<String>, key: &'static str, value: Option<Value>) -> Self {
        Self {
            label: label.into(),
            changes: vec![(key, value)],
        }
    }

    fn and(mut self, key: &'static str, value: Option<Value>) -> Self {
        self.changes.push((key, value));
        self
    }

    pub fn apply(&self, draft: &mut Draft) {
        for (key, value) in &self.changes {
            match value {
                Some(value) => draft.set(key, value.clone()),
                None => draft.remove(key),
            }
        }
    }
}

/// Nothing if the study has no room for it, as when it would pass a limit or a prior is a formula.
pub fn edit(remedy: &Remedy, draft: &Draft, report: &Report) -> Option<Edit> {
    let automatic = |key, label| draft.has(key).then(|| Edit::new(label, key, None));
    let edit = match remedy {
        Remedy::MoreDraws => {
            let usual = infer::Settings::default().draws as f64;
            more(
                "infer.draws",
                "draws",
                draft.number("infer.draws").unwrap_or(usual),
            )?
        }
        // A grid's spacing decides its number of runs.
        Remedy::MoreSimulations if draft.has("infer.grid") => return None,
        Remedy::MoreSimulations => {
            let made = report.tables.get("runs").map(|runs| runs.rows() as f64);
            more(
                "infer.simulations",
                "simulations",
                draft.number("infer.simulations").or(made)?,
            )?
        }
        Remedy::ExactMethod => Edit::new(
            "Use the exact likelihood",
            "infer.method",
            Some("exact".into()),
        )
        .and("infer.compare", None),
        Remedy::ParticleMethod => Edit::new(
            "Use a particle filter",
            "infer.method",
            Some("particle".into()),
        )
        .and("infer.compare", None),
        Remedy::AutomaticStep => automatic("solver.step", "Let the solver choose its step")?,
        Remedy::AutomaticTolerance => {
            automatic("solver.tolerance", "Let the solver choose its tolerance")?
        }
        Remedy::StepBelow(step) => {
            let step = significant(step / MORE_WORK, FIGURES);
            let value = step.parse::<f64>().ok()?.into();
            Edit::new(format!("Take steps of {step}"), "solver.step", Some(value))
                .and("solver.method", Some("platen".into()))
        }
        Remedy::WiderPriors(edges) => wider_priors(draft.string("model")?, edges)?,
        Remedy::Hierarchy(pooled) => hierarchy(draft.string("model")?, pooled)?,
    };
    Some(edit)
}

/// Nothing if that is past the key's limit.
fn more(key: &'static str, noun: &str, now: f64) -> Option<Edit> {
    let more = with_separators((MORE_WORK * now) as u64);
    let value = typed::read(typed::Kind::Count, key, &more, false).ok()?;
    Some(Edit::new(format!("Take {more} {noun}"), key, value))
}

fn wider_priors(model: &str, edges: &[Edge]) -> Option<Edit> {
    let mut model = model.to_owned();
    let mut lines = Vec::new();
    for edge in edges {
        // A replicate's own start, such as `x(0)[a]`, has the prior of them all.
        let unknown = edge.unknown.split('[').next()?;
        if lines.iter().any(|&(done, _)| done == unknown) {
            continue;
        }
        let (_, law) = prior_of(&model, unknown)?;
        let (argument, value) = widened(&law, edge)?;
        let before = &model[law.bytes.start..argument.bytes.start];
        let after = &model[argument.bytes.end..law.bytes.end];
        let wider = format!("{before}{}{after}", significant(value, FIGURES));
        model.replace_range(law.bytes.clone(), &wider);
        lines.push((unknown, wider));
    }
    let lines = lines.iter().map(|(name, law)| format!("`{name} ~ {law}`"));
    Some(Edit::new(
        format!("Write {}", in_words(lines)),
        "model",
        Some(model.into()),
    ))
}

/// The unknown's prior becomes that of the population's typical value.
fn hierarchy(model: &str, pooled: &Pooled) -> Option<Edit> {
    let (statement, law) = prior_of(model, &pooled.name)?;
    let [typical, spread] = ["typical", "spread"].map(|role| {
        let mut name = format!("{}_{role}", pooled.stem());
        while syntax::tokens(model).any(|(_, bytes)| model[bytes] == name) {
            name += "_";
        }
        name
    });
    let lines = format!(
        "{}\n{typical} ~ {}\n{spread} ~ {}",
        pooled.line(&typical, &spread),
        &model[law.bytes],
        pooled.prior_of_spread()
    );
    let mut model = model.to_owned();
    model.replace_range(statement, &lines);
    Model::parse(&model).ok()?;
    let label = format!("Let `{}` vary between replicates", pooled.name);
    Some(Edit::new(label, "model", Some(model.into())))
}

/// Where its statement stands in the text, and its distribution.
fn prior_of(model: &str, unknown: &str) -> Option<(Range<usize>, Expr)> {
    let mut statements = syntax::parse(model).ok()?.into_iter();
    statements.find_map(|statement| {
        let (name, law) = match statement.form {
            Form::Prior(name, law) => (name.text, law),
            Form::StartPrior(state, law) => (format!("{}(0)", state.text), law),
            _ => return None,
        };
        (name == unknown).then_some((statement.bytes, law))
    })
}

/// The argument to change, and its new value.
fn widened<'a>(law: &'a Expr, edge: &Edge) -> Option<(&'a Expr, f64)> {
    let Kind::Call(family, arguments) = &law.kind else {
        return None;
    };
    let [first, second, ..] = &arguments[..] else {
        return None;
    };
    if first.name.is_some() || second.name.is_some() {
        return None;
    }
    match family.text.as_str() {
        // A finite end is a truncation, which its author meant.
        "normal" | "lognormal"
            if !edge.end.is_finite() || edge.end == 0.0 && arguments.len() == 2 =>
        {
            Some((&second.value, WIDER * second.value.as_number()?))
        }
        "uniform" if arguments.len() == 2 => {
            let ends = [first.value.as_number()?, second.value.as_number()?];
            let end = edge.side.of(ends);
            let moved = end + edge.side.sign() * (WIDER - 1.0) * (ends[1] - ends[0]);
            // An end at 0 or a proportion's 1 may be all that keeps the model meaningful, so neither is crossed.
            let moved = match edge.side {
                Side::Lower if end >= 0.0 => moved.max(0.0),
                Side::Upper if end <= 0.0 => moved.min(0.0),
                Side::Upper if end <= 1.0 => moved.min(1.0),
                _ => moved,
            };
            let moved = significant(moved, FIGURES).parse::<f64>().ok()?;
            let is_wider = edge.side.sign() * (moved - end) > 0.0;
            is_wider.then_some((edge.side.of([&first.value, &second.value]), moved))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(study: &str, remedy: Remedy) -> Option<String> {
        let mut draft = Draft::parse(study).unwrap();
        edit(&remedy, &draft, &Report::default())?.apply(&mut draft);
        Some(draft.to_string())
    }

    #[test]
    fn a_pressed_prior_widens_on_that_side_but_not_past_a_natural_bound() {
        let rows = [
            ("uniform(1, 2)", Side::Upper, 2.0, Some("uniform(1, 4)")),
            ("uniform(1, 2)", Side::Lower, 1.0, Some("uniform(0, 2)")),
            ("uniform(0, 2)", Side::Lower, 0.0, None),
            ("uniform(0, 0.5)", Side::Upper, 0.5, Some("uniform(0, 1)")),
            ("uniform(0, 1)", Side::Upper, 1.0, None),
            (
                "lognormal(log(5), 0.1)",
                Side::Lower,
                0.0,
                Some("lognormal(log(5), 0.3)"),
            ),
            ("normal(0, 1, max = 2)", Side::Upper, 2.0, None),
            ("normal(0, s)", Side::Upper, f64::INFINITY, None),
        ];
        let study = |law: &str| format!("model = \"a = 1; k ~ {law} # mine\"\n");
        for (law, side, end, wider) in rows {
            let unknown = "k".into();
            let remedy = Remedy::WiderPriors(vec![Edge { unknown, side, end }]);
            assert_eq!(edited(&study(law), remedy), wider.map(study), "{law}");
        }
    }

    #[test]
    fn a_hierarchy_keeps_the_old_prior_and_its_bounds_and_takes_free_names() {
        let rewritten = |model: &str, name: &str, bounds| {
            let pooled = Pooled {
                name: name.into(),
                bounds,
                prior_width: 27.0,
            };
            let study = edited(&format!("model = \"{model}\""), Remedy::Hierarchy(pooled)).unwrap();
            Draft::parse(&study)
                .unwrap()
                .string("model")
                .unwrap()
                .to_owned()
        };
        assert_eq!(
            rewritten("k_spread = 1; k ~ uniform(1, 2) # mine", "k", [1.0, 2.0]),
            "k_spread = 1; k[group] ~ lognormal(log(k_typical), k_spread_, min = 1, max = 2)\n\
             k_typical ~ uniform(1, 2)\nk_spread_ ~ normal(0, 1, min = 0) # mine"
        );
        assert_eq!(
            rewritten(
                "x' = 0; x(0)[] ~ normal(0, 20)",
                "x(0)",
                [f64::NEG_INFINITY, f64::INFINITY]
            ),
            "x' = 0; x(0)[group] ~ normal(x0_typical, x0_spread)\n\
             x0_typical ~ normal(0, 20)\nx0_spread ~ normal(0, 30, min = 0)"
        );
    }

    #[test]
    fn more_work_is_offered_only_within_the_limits() {
        let study = |draws| format!("model = \"\"\n[infer]\ndraws = {draws}\n");
        assert_eq!(edited(&study(100), Remedy::MoreDraws), Some(study(400)));
        assert_eq!(edited(&study(900_000), Remedy::MoreDraws), None);
        assert_eq!(edited(&study(100), Remedy::AutomaticStep), None);
    }
}
