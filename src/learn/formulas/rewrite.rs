//! Formulas as text, and a model's text with formulas in the place of its networks.

use super::library::HOLES;
use crate::learn::coordinate::Coordinate;
use crate::learn::names::Names;
use crate::learn::problem::TrainingProblem;
use crate::math::significant;
use crate::model::Model;

/// While it is refitted, a coefficient's prior has this many times its size for an sd, so that it may change sign.
const COEFFICIENT_WIDTH: f64 = 10.0;
/// The sd of the logarithm of a formula's constant while it is refitted, and of any of its numbers under Infer.
const CONSTANT_WIDTH: f64 = 2.0;
const WIDTH_FOR_INFERENCE: f64 = 0.5;
/// The sd of a start's prior, in its state's scales. Replicates share one prior, which must hold all their starts.
const START_WIDTH: f64 = 0.5;
const SHARED_START_WIDTH: f64 = 2.0;
/// On data with no noise, the posterior of an sd that could vanish would be too sharp to sample. So its prior stops at
/// this share of the data's scale, and its median is at least twice that.
const LEAST_SD: f64 = 1e-3;

/// A formula: a sum of parts, each a coefficient times a candidate.
#[derive(Clone)]
pub struct Formula(pub Vec<Part>);

#[derive(Clone)]
pub struct Part {
    pub text: String,
    pub coefficient: f64,
    pub constants: Vec<f64>,
}

/// A fitted number of a formula, about to be written.
#[derive(Clone, Copy)]
enum Number {
    Coefficient(f64),
    Constant(f64),
}

impl Number {
    fn value(self) -> f64 {
        let (Self::Coefficient(value) | Self::Constant(value)) = self;
        value
    }
}

impl Formula {
    /// The coefficient and then the constants of each part in turn.
    pub fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        self.0
            .iter_mut()
            .flat_map(|part| std::iter::once(&mut part.coefficient).chain(&mut part.constants))
    }

    /// `spell` gives the text for each number in the order of [`Self::numbers`], a leading minus included if it has one.
    fn write(&self, mut spell: impl FnMut(Number) -> String) -> String {
        let mut whole = String::new();
        for part in &self.0 {
            let coefficient = spell(Number::Coefficient(part.coefficient));
            let mut factor = part.text.clone();
            for (hole, &value) in HOLES.iter().zip(&part.constants) {
                factor = factor.replace(hole, &spell(Number::Constant(value)));
            }
            whole += &match coefficient.strip_prefix('-') {
                _ if whole.is_empty() => coefficient,
                Some(size) => format!(" - {size}"),
                None => format!(" + {coefficient}"),
            };
            if !factor.is_empty() {
                whole += &format!("*{factor}");
            }
        }
        whole
    }

    pub fn with_values(&self, figures: usize) -> String {
        self.write(|number| significant(number.value(), figures))
    }
}

/// `source` with each term's text in the place of its network, and then `lines`.
fn replace_networks(source: &str, model: &Model, texts: &[String], lines: &[String]) -> String {
    let mut texts = texts.iter();
    let mut edits = Vec::new();
    for network in &model.networks {
        let mut own = Vec::new();
        for (name, text) in network.terms.iter().zip(texts.by_ref()) {
            own.push(if network.inline {
                format!("({text})")
            } else {
                format!("{name} = {text}")
            });
        }
        edits.push((network.bytes.clone(), own.join("\n")));
    }
    edits.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
    let mut rewritten = source.to_string();
    for (bytes, text) in edits {
        rewritten.replace_range(bytes, &text);
    }
    format!("{}\n\n{}\n", rewritten.trim_end(), lines.join("\n"))
}

/// Priors for the starts that the user left out, about their fitted values.
pub fn start_priors(model: &Model, problem: &TrainingProblem, unknowns: &[f64]) -> Vec<String> {
    let width = match problem.meshes.len() {
        1 => START_WIDTH,
        _ => SHARED_START_WIDTH,
    };
    let states = model.states.iter().enumerate();
    let left_out = states.filter(|(_, state)| state.start.is_none());
    let priors = left_out.map(|(index, state)| {
        let mut all = problem.model.unknowns.iter();
        let own = all.position(|unknown| unknown.start_of == Some(index));
        let start = unknowns[own.expect("it was made an unknown")];
        // An amount that was never seen below zero does not start there.
        let output = problem.output_of(index).map(|at| &problem.outputs[at]);
        let is_amount = output.is_some_and(|own| !own.values.iter().any(|&value| value < 0.0));
        let is_amount = is_amount || problem.coordinates[index] == Coordinate::NonNegative;
        let floor = if is_amount && start > 0.0 {
            ", min = 0"
        } else {
            ""
        };
        let centre = significant(start, 4);
        let sd = significant(width * problem.scales[index], 2);
        format!("{}(0) ~ normal({centre}, {sd}{floor})", state.name)
    });
    priors.collect()
}

/// The model with wide priors on its formulas' numbers, which come next after its own unknowns.
pub fn for_refitting(
    source: &str,
    model: &Model,
    formulas: &[Formula],
    starts: &[String],
) -> String {
    let mut names = Names::new(source);
    let mut lines = Vec::new();
    let mut unknown = |number: Number| {
        let name = names.fresh("c");
        lines.push(match number {
            Number::Coefficient(value) => {
                let sd = COEFFICIENT_WIDTH * value.abs();
                format!("{name} ~ normal({value:e}, {sd:e})")
            }
            Number::Constant(value) => {
                format!("{name} ~ lognormal(log({value:e}), {CONSTANT_WIDTH})")
            }
        });
        name
    };
    let texts: Vec<_> = formulas.iter().map(|own| own.write(&mut unknown)).collect();
    lines.extend_from_slice(starts);
    replace_networks(source, model, &texts, &lines)
}

/// The model with priors on its formulas' numbers, and with a noise for each column that lacks one: ready for Infer.
pub fn for_inference(
    source: &str,
    model: &Model,
    problem: &TrainingProblem,
    formulas: &[Formula],
    starts: &[String],
    noise: &[f64],
) -> String {
    let mut names = Names::new(source);
    let mut lines = Vec::new();
    let mut unknown = |number: Number| {
        let name = names.fresh(match number {
            Number::Coefficient(_) => "c",
            Number::Constant(_) => "h",
        });
        let size = significant(number.value().abs(), 3);
        lines.push(format!(
            "{name} ~ lognormal(log({size}), {WIDTH_FOR_INFERENCE})"
        ));
        let sign = if number.value() < 0.0 { "-" } else { "" };
        format!("{sign}{name}")
    };
    let texts: Vec<_> = formulas.iter().map(|own| own.write(&mut unknown)).collect();
    lines.extend_from_slice(starts);
    for (output, &noise) in problem.outputs.iter().zip(noise) {
        if output.observation.is_some() {
            continue;
        }
        let column = &output.name;
        let sd = names.fresh("sd");
        let typical = significant(noise.max(2.0 * LEAST_SD * output.scale), 2);
        let least = significant(LEAST_SD * output.scale, 1);
        lines.push(format!(
            "{sd} ~ lognormal(log({typical}), 1, min = {least})"
        ));
        lines.push(format!("observe {column} ~ normal({column}, {sd})"));
    }
    replace_networks(source, model, &texts, &lines)
}
