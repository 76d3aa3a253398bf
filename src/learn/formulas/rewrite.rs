//! Formulas as text, and a model's text with formulas in the place of its networks.

use super::library::HOLES;
use crate::learn::Problem;
use crate::math::significant;
use crate::model::Model;
use crate::model::syntax::{Token, tokens};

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
pub struct Number {
    pub value: f64,
    pub is_coefficient: bool,
}

impl Formula {
    /// The coefficient and then the constants of each part in turn.
    pub fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        self.0
            .iter_mut()
            .flat_map(|part| std::iter::once(&mut part.coefficient).chain(&mut part.constants))
    }

    /// `spell` gives the text for each number in the order of [`Self::numbers`], a leading minus included if it has one.
    pub fn write(&self, mut spell: impl FnMut(Number) -> String) -> String {
        let mut whole = String::new();
        for part in &self.0 {
            let coefficient = spell(Number {
                value: part.coefficient,
                is_coefficient: true,
            });
            let filled = HOLES.iter().zip(&part.constants).fold(
                part.text.clone(),
                |text, (hole, &value)| {
                    text.replace(
                        hole,
                        &spell(Number {
                            value,
                            is_coefficient: false,
                        }),
                    )
                },
            );
            whole += &match coefficient.strip_prefix('-') {
                _ if whole.is_empty() => coefficient,
                Some(size) => format!(" - {size}"),
                None => format!(" + {coefficient}"),
            };
            whole += &if filled.is_empty() {
                filled
            } else {
                format!("*{filled}")
            };
        }
        whole
    }

    pub fn with_values(&self, figures: usize) -> String {
        self.write(|number| significant(number.value, figures))
    }
}

/// Hands out names that a model's text does not yet use.
pub struct Names(indexmap::IndexSet<String>);

impl Names {
    pub fn new(source: &str) -> Self {
        Self(
            tokens(source)
                .filter(|(token, _)| *token == Token::Name)
                .map(|(_, bytes)| source[bytes].into())
                .collect(),
        )
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        (1..)
            .map(|number| format!("{stem}{number}"))
            .find(|name| self.0.insert(name.clone()))
            .expect("names do not run out")
    }
}

/// `source` with each term's text in the place of its network, and then `lines`.
pub fn replace_networks(source: &str, model: &Model, texts: &[String], lines: &[String]) -> String {
    let mut texts = texts.iter();
    let mut edits = Vec::new();
    for network in &model.networks {
        let own = network.terms.iter().zip(texts.by_ref());
        let own: Vec<_> = own
            .map(|(name, text)| {
                if network.inline {
                    format!("({text})")
                } else {
                    format!("{name} = {text}")
                }
            })
            .collect();
        edits.push((network.bytes.clone(), own.join("\n")));
    }
    edits.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
    let mut rewritten = source.to_string();
    edits
        .into_iter()
        .for_each(|(bytes, text)| rewritten.replace_range(bytes, &text));
    format!("{}\n\n{}\n", rewritten.trim_end(), lines.join("\n"))
}

/// Priors for the starts that the user left out, about their fitted values.
pub fn start_priors(model: &Model, problem: &Problem, unknowns: &[f64]) -> Vec<String> {
    let missing = model
        .states
        .iter()
        .enumerate()
        .filter(|(_, state)| state.start.is_none());
    let priors = missing.map(|(index, state)| {
        let own = problem
            .model
            .unknowns
            .iter()
            .position(|unknown| unknown.start_of == Some(index))
            .expect("it was made an unknown");
        let spread = problem.scales[index]
            * if problem.timelines.len() > 1 {
                2.0
            } else {
                0.5
            };
        // An amount that was never seen below zero does not start there.
        let is_amount = problem
            .output_of(index)
            .is_some_and(|at| !problem.outputs[at].values.iter().any(|&it| it < 0.0));
        let floor = if is_amount && unknowns[own] > 0.0 {
            ", min = 0"
        } else {
            ""
        };
        format!(
            "{}(0) ~ normal({}, {}{floor})",
            state.name,
            significant(unknowns[own], 4),
            significant(spread, 2)
        )
    });
    priors.collect()
}

/// The model with priors on its formulas' numbers, and with a noise for each column that lacks one: ready for Infer.
pub fn for_inference(
    source: &str,
    model: &Model,
    problem: &Problem,
    formulas: &[Formula],
    starts: &[String],
    noise: &[f64],
) -> String {
    let mut names = Names::new(source);
    let mut lines = Vec::new();
    let texts = formulas.iter().map(|formula| {
        formula.write(
            |Number {
                 value,
                 is_coefficient,
             }| {
                let name = names.fresh(if is_coefficient { "c" } else { "h" });
                lines.push(format!(
                    "{name} ~ lognormal(log({}), 0.5)",
                    significant(value.abs(), 3)
                ));
                if value < 0.0 {
                    format!("-{name}")
                } else {
                    name
                }
            },
        )
    });
    let texts: Vec<_> = texts.collect();
    lines.extend_from_slice(starts);
    for (output, &noise) in problem
        .outputs
        .iter()
        .zip(noise)
        .filter(|(output, _)| !model.observed_columns().contains(&output.name))
    {
        let column = &output.name;
        let sd = names.fresh("sd");
        // On data with no noise, the posterior of an sd that could vanish would be too sharp to sample.
        let typical = significant(noise.max(2e-3 * output.scale), 2);
        let least = significant(1e-3 * output.scale, 1);
        lines.extend([
            format!("{sd} ~ lognormal(log({typical}), 1, min = {least})"),
            format!("observe {column} ~ normal({column}, {sd})"),
        ]);
    }
    replace_networks(source, model, &texts, &lines)
}
