//! Where a prior ends, and whether that end was the user's choice.

use crate::infer::draws::{Draws, Quantity};
use crate::math::rounded;
use crate::model::{Law, Model, Outcome, Variable};
use crate::problem::Prior;
use crate::report::posterior::Side;

/// Enough to narrow the search for an end to far below [`RESOLUTION`].
const BISECTIONS: usize = 80;
/// An end this near zero, as a share of the range searched, is zero but for rounding.
const RESOLUTION: f64 = 1e-18;
/// An end is rounded to this many figures, so that one found by bisection is the number that was typed.
const FIGURES: usize = 12;

/// The end of an unknown's prior on one side, which may be infinite.
///
/// A constraint can end the prior short of its distribution's own bound. Such an end is found by bisection from a draw
/// of the posterior. It counts only if no draw lies past it, since otherwise it moves with the other unknowns.
pub fn end(
    prior: &mut Prior,
    posterior: &Draws,
    prior_draws: &Draws,
    unknown: usize,
    side: Side,
) -> f64 {
    let bound = side.of(prior.bounds[unknown]);
    let samples = [posterior, prior_draws].map(|draws| &draws.quantities[unknown]);
    let [low, high] = range(samples);
    let furthest = side.of([low, high]);
    let span = high - low;

    let mut point = posterior.spaced(1).remove(0);
    let mut inside = point[unknown];
    let mut outside = if bound.is_finite() {
        bound
    } else {
        furthest + side.sign() * span
    };
    let mut is_possible = |value: f64| {
        point[unknown] = value;
        prior.log_density(&point) > f64::NEG_INFINITY
    };
    if is_possible(outside) {
        return bound;
    }
    for _ in 0..BISECTIONS {
        let middle = inside.midpoint(outside);
        if is_possible(middle) {
            inside = middle;
        } else {
            outside = middle;
        }
    }
    let is_passed = side.sign() * (furthest - outside) > 0.0;
    if is_passed {
        bound
    } else if outside.abs() < RESOLUTION * span {
        0.0
    } else {
        rounded(outside, FIGURES)
    }
}

fn range([first, second]: [&Quantity; 2]) -> [f64; 2] {
    let low = first.quantile(0.0).min(second.quantile(0.0));
    let high = first.quantile(1.0).max(second.quantile(1.0));
    [low, high]
}

/// Whether values past `end` would mean nothing: a sign that cannot change, or a proportion above 1.
pub fn is_natural(model: &Model, unknown: usize, side: Side, end: f64) -> bool {
    end == 0.0 || end == 1.0 && side == Side::Upper && is_proportion(model, unknown)
}

/// A rate may be given `uniform(0, 1)` too, so the model must show it: by a prior that lives between 0 and 1, by using
/// it as a probability, or by taking its complement.
fn is_proportion(model: &Model, unknown: usize) -> bool {
    let mut graph = model.graph.clone();
    let value = graph.variable(Variable::Unknown(unknown));
    let one = graph.constant(1.0);
    // Equal expressions are one node, so the complement has an old index only if the model has it.
    let has_complement = graph.subtract(one, value).index() < model.graph.size();

    let observed = model
        .observations
        .iter()
        .filter_map(|observation| match &observation.outcome {
            Outcome::From(law) => Some(law),
            Outcome::Exactly(_) => None,
        });
    let drawn = model
        .unknowns
        .iter()
        .chain(&model.draws)
        .map(|random| &random.law);
    let takes_as_probability = |law: &Law| {
        let mut arguments = law.arguments.iter().zip(law.family.ranges);
        arguments.any(|(&argument, &range)| argument == value && range == Some([0.0, 1.0]))
    };
    let is_probability = observed.chain(drawn).any(takes_as_probability);

    let has_unit_support = model.unknowns[unknown].law.family.support == ["0", "1"];
    has_unit_support || is_probability || has_complement
}
