//! The candidates from which a term's formula is built.

use crate::error::{Error, Result};
use crate::learn::terms::Samples;
use crate::math::dot;
use crate::model::syntax::{self, Kind};
use crate::model::{Model, Network};
use crate::table::Calendar;

/// What stands for a candidate's first and second constant in its text, until they have values or names.
pub const HOLES: [&str; 2] = ["_first", "_second"];
/// The most variants that are kept of a candidate with one constant. One with two keeps four times as many.
const MOST_VARIANTS: usize = 40;
/// Constants may be in any units, so every size is tried between these powers of ten.
const EXPONENTS: [f64; 2] = [-12.0, 15.0];
/// How many sizes are tried for each constant, by how many constants the candidate has.
const SIZES: [usize; 3] = [1, 220, 40];
/// A variant below this everywhere would underflow when it is squared.
const TINY: f64 = 1e-150;
/// Two variants have one shape if a multiple of one is within this share of the other.
const SAME_SHAPE: f64 = 0.01;
/// With more inputs than this, mixed forms beyond the simplest are left out, since they grow as the square.
const MOST_INPUTS_FOR_ALL_FORMS: usize = 4;

/// One candidate, with values for its constants if it has any.
#[derive(Clone)]
pub struct Variant {
    pub candidate: usize,
    /// Ready to follow `2*`. Empty for a constant term.
    pub text: String,
    pub constants: Vec<f64>,
    /// Along the fitted path.
    pub values: Vec<f64>,
}

/// Products of the inputs, and forms that saturate: Holling's types II and III, and ratio dependence.
///
/// Time is counted from the `start`, since powers of a year or of Unix seconds are all but constant.
fn built_in(network: &Network, start: f64) -> Vec<String> {
    let factor = |name: &str| match name {
        "t" if start != 0.0 => format!(
            "(t {} {})",
            if start > 0.0 { '-' } else { '+' },
            start.abs()
        ),
        _ => grouped(name, false),
    };
    let inputs: Vec<_> = network
        .inputs
        .iter()
        .map(|input| factor(&input.name))
        .collect();
    let mut texts = vec![String::new()];
    let half = HOLES[0];
    for (first, u) in inputs.iter().enumerate() {
        texts.extend([
            u.clone(),
            format!("{u}^2"),
            format!("{u}^3"),
            format!("{u}/({u} + {half})"),
            format!("{u}^2/({u}^2 + {half}^2)"),
        ]);
        for (second, v) in inputs.iter().enumerate() {
            if second == first {
                continue;
            }
            let product = if first < second {
                format!("{u}*{v}")
            } else {
                format!("{v}*{u}")
            };
            if first < second {
                texts.extend([product.clone(), format!("{product}/({u} + {v})")]);
            }
            if inputs.len() <= MOST_INPUTS_FOR_ALL_FORMS {
                texts.extend([
                    format!("{u}^2*{v}"),
                    format!("{product}/({u} + {half})"),
                    format!("{u}^2*{v}/({u}^2 + {half}^2)"),
                ]);
            }
        }
    }
    texts
}

/// The text in brackets, unless it is a plain name or, if `as_factor`, anything that can follow `2*`.
fn grouped(text: &str, as_factor: bool) -> String {
    let needs_none =
        syntax::parse_expression(text).is_ok_and(|expression| match &expression.kind {
            Kind::Name(_) | Kind::Call(..) | Kind::Group(_) => true,
            Kind::Power(..) => as_factor,
            Kind::Chain(_, rest) => {
                as_factor
                    && matches!(
                        rest[0].0,
                        syntax::Operator::Multiply | syntax::Operator::Divide
                    )
            }
            _ => false,
        });
    if needs_none {
        text.into()
    } else {
        format!("({text})")
    }
}

/// A user's candidate, with a hole for each name that the model lacks.
pub fn from_user(source: &str, text: &str) -> Result<String> {
    let refuse = |cause: Error| {
        Error::new(format!(
            "`{text}` in `learn.library` cannot be used: {}",
            cause.message
        ))
        .hint("Write it as you would in the model.")
    };
    let expression = syntax::parse_expression(text).map_err(refuse)?;
    let mut holes = Vec::new();
    expression.walk(&mut |part| match &part.kind {
        Kind::Name(name) if Model::parse_with(source, None, &[name]).is_err() => {
            holes.push((part.bytes.clone(), name))
        }
        _ => {}
    });
    let names: indexmap::IndexSet<_> = holes.iter().map(|(_, name)| *name).collect();
    if names.len() > HOLES.len() {
        return Err(refuse(Error::new("it has more than two constants to fit.")));
    }
    let mut filled = text.to_string();
    for (bytes, name) in holes.into_iter().rev() {
        filled.replace_range(
            bytes,
            HOLES[names.get_index_of(name).expect("it was collected")],
        );
    }
    Model::parse_with(&with_holes(source), None, &[&filled]).map_err(refuse)?;
    Ok(grouped(filled.trim(), true))
}

fn with_holes(source: &str) -> String {
    HOLES.iter().fold(source.into(), |source, hole| {
        format!("{source}\n{hole} ~ normal(0, 1)")
    })
}

/// Every candidate for a network's terms, at each distinct value of its constants.
pub fn variants(
    source: &str,
    calendar: Option<Calendar>,
    network: &Network,
    extra: &[String],
    samples: &Samples,
    unknowns: &[f64],
    start: f64,
) -> Result<Vec<Variant>> {
    let texts: Vec<_> = built_in(network, start)
        .into_iter()
        .chain(extra.iter().cloned())
        .collect();
    let expressions: Vec<_> = texts
        .iter()
        .map(|text| if text.is_empty() { "1" } else { text })
        .collect();
    let (model, nodes) = Model::parse_with(&with_holes(source), calendar, &expressions)?;
    model.check_dates()?;
    let own = &unknowns[..model.unknowns.len() - HOLES.len()];
    let mut variants = Vec::new();
    for (candidate, (text, node)) in texts.iter().zip(nodes).enumerate() {
        let mut along = samples.along(&model, node);
        let values = |constants: &[f64]| along(&[own, constants].concat());
        variants.extend(variants_of(candidate, text, values));
    }
    Ok(variants)
}

/// One candidate at each size of its constants where its shape has changed. `values` gives it along the path.
fn variants_of(
    candidate: usize,
    text: &str,
    mut values: impl FnMut(&[f64]) -> Vec<f64>,
) -> Vec<Variant> {
    let holes = HOLES.iter().filter(|hole| text.contains(**hole)).count();
    let sizes = SIZES[holes];
    let [least, most] = EXPONENTS;
    let size = |place: usize| libm::exp10(least + (most - least) * place as f64 / sizes as f64);
    let mut kept: Vec<Variant> = Vec::new();
    for index in 0..sizes.pow(holes as u32) {
        let constants = [size(index % sizes), size(index / sizes)];
        let values = values(&constants);
        let is_usable = values.iter().all(|value| value.is_finite())
            && values.iter().any(|&value| value.abs() > TINY);
        let mut recent = kept.iter().rev().take(sizes);
        if is_usable && recent.all(|earlier| differ(&earlier.values, &values)) {
            kept.push(Variant {
                candidate,
                text: text.into(),
                constants: constants[..holes].to_vec(),
                values,
            });
        }
    }
    // The first is the limit of a vanishing constant, which cannot be refined from there.
    let skipped = usize::from(holes > 0 && kept.len() > 1);
    let most = MOST_VARIANTS * holes.max(1).pow(2);
    let stride = kept.len().div_ceil(most).max(1);
    kept.into_iter().skip(skipped).step_by(stride).collect()
}

fn differ(a: &[f64], b: &[f64]) -> bool {
    let cosine = dot(a, b) / dot(a, a).sqrt() / dot(b, b).sqrt();
    cosine * cosine < 1.0 - SAME_SHAPE * SAME_SHAPE
}
