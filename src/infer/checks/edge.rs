//! Whether the data ask for values that the prior rules out.
//!
//! A prior can do that in two ways: an end can cut the posterior, or a thin tail can pull it. Holding little of the
//! prior's mass is neither, since every narrow posterior under a vague prior does.

use super::support;
use crate::infer::draws::{Draws, Quantity};
use crate::math::{mean, quantile, sd, sorted};
use crate::model::Model;
use crate::problem::Prior;
use crate::report::posterior::{Edge, PriorEdge, Side};
use crate::report::{Check, Finding};

/// The bulk of a posterior: all but the part that is furthest from the end in question.
const BULK: f64 = 0.9;
/// A posterior reaches an end if this share of it lies within [`NEAR`] of its median's distance from there.
const NEAREST_SHARE: f64 = 0.02;
/// A normal that peaks 1 sd inside the end gives 0.06, and one that peaks 2 sds inside gives 0.13.
const NEAR: f64 = 0.08;
/// Distances from an end have this sd, relative to their mean, when the likelihood peaks 1.3 sds beyond the end.
const PRESSED_VARIATION: f64 = 0.87;
/// The same when it peaks 1.5 sds inside, so that the end cuts off 7% of it.
const TOUCHING_VARIATION: f64 = 0.55;
/// A posterior whose bulk covers more of the prior than this has that shape from the prior, and not from the data.
const PRESSED_COVER: f64 = 0.15;
/// The same for one that only touches an end, which is wider.
const TOUCHING_COVER: f64 = 0.4;
/// A median is far out if less of the prior than this lies beyond it: 3.3 sds, under a normal prior.
const TAIL: f64 = 5e-4;
/// Its bulk must be far out too, or a prior's few draws could put it there by chance.
const TAIL_COVER: f64 = 2e-3;
/// Towards a finite end, a prior has a thin tail where its mass falls faster than this power of the distance left. The
/// power is 1 for a uniform, an exponential or a half normal, and 2 for `gamma(2, r)`. A lognormal's grows without end.
const THIN_POWER: f64 = 2.5;
/// That is tested over this many decades of mass beyond [`TAIL`]. Further out, quantiles lose their figures.
const TAIL_DECADES: usize = 6;

/// How an unknown's posterior stands to the nearer end of its prior.
#[derive(Clone, Copy, PartialEq)]
enum Contact {
    Clear,
    AtNaturalBound,
    Touching,
    Pressed,
}

/// Fails if the data push an unknown against an end of its prior, or far into a tail. A posterior that merely reaches
/// an end, as it should when the truth is near one, passes with a word about it.
pub fn prior_edge(model: &Model, posterior: &Draws, prior_draws: &Draws) -> Check {
    let mut prior = Prior::new(model);
    let contacts: Vec<_> = posterior
        .examined()
        .into_iter()
        .map(|unknown| contact(model, &mut prior, posterior, prior_draws, unknown))
        .collect();
    let with = |wanted: Contact| {
        let chosen = contacts.iter().filter(|(contact, _)| *contact == wanted);
        let edges: Vec<_> = chosen.map(|(_, edge)| edge.clone()).collect();
        (!edges.is_empty()).then_some(edges)
    };
    let finding = if let Some(edges) = with(Contact::Pressed) {
        PriorEdge::Pressed(edges)
    } else if let Some(edges) = with(Contact::Touching) {
        PriorEdge::Touching(edges)
    } else if let Some(edges) = with(Contact::AtNaturalBound) {
        PriorEdge::AtNaturalBound(edges)
    } else {
        PriorEdge::Clear
    };
    Finding::PriorEdge(finding).into()
}

fn contact(
    model: &Model,
    prior: &mut Prior,
    posterior: &Draws,
    prior_draws: &Draws,
    unknown: usize,
) -> (Contact, Edge) {
    let after = &posterior.quantities[unknown];
    let before = &prior_draws.quantities[unknown];
    let median = after.quantile(0.5);
    let side = if before.share_below(median) < 0.5 {
        Side::Lower
    } else {
        Side::Upper
    };
    let end = support::end(prior, posterior, prior_draws, unknown, side);

    let from_end = |share: f64| side.of([share, 1.0 - share]);
    let prior_beyond = |value: f64| from_end(before.share_below(value));
    let cover = prior_beyond(after.quantile(from_end(BULK)));
    let is_far_out = prior_beyond(median) < TAIL && cover < TAIL_COVER;
    let is_in_tail =
        is_far_out && (end.is_infinite() || is_in_thin_tail(prior, unknown, side, end, median));

    let variation = variation_from(after, end);
    let is_touching = cover < TOUCHING_COVER && variation.is_some_and(|it| it > TOUCHING_VARIATION);
    let is_pressed = cover < PRESSED_COVER && variation.is_some_and(|it| it > PRESSED_VARIATION);
    let contact = if is_in_tail {
        Contact::Pressed
    } else if !is_touching {
        Contact::Clear
    } else if support::is_natural(model, unknown, side, end) {
        Contact::AtNaturalBound
    } else if is_pressed {
        Contact::Pressed
    } else {
        Contact::Touching
    };
    (
        contact,
        Edge {
            unknown: after.name.clone(),
            side,
            end,
        },
    )
}

/// The sd of the draws' distances from `end` over their mean, which rises to 1 as the posterior is pressed against it.
/// Nothing if the posterior does not reach the end, since a long tail away from it has a high ratio too.
fn variation_from(posterior: &Quantity, end: f64) -> Option<f64> {
    if end.is_infinite() {
        return None;
    }
    let distances = sorted(posterior.sorted.iter().map(|value| (value - end).abs()));
    let reaches = quantile(&distances, NEAREST_SHARE) <= NEAR * quantile(&distances, 0.5);
    reaches.then(|| sd(&distances) / mean(&distances))
}

/// Whether the prior thins out quickly anywhere between its body and `value`, on the way to a finite `end`.
fn is_in_thin_tail(prior: &mut Prior, unknown: usize, side: Side, end: f64, value: f64) -> bool {
    let distance = |value: f64| side.sign() * (end - value);
    let mut distance_at =
        |mass: f64| distance(prior.quantiles(side.of([mass, 1.0 - mass]))[unknown]);
    let mut mass = TAIL;
    let mut inner = distance_at(mass);
    for _ in 0..TAIL_DECADES {
        mass /= 10.0;
        let outer = distance_at(mass);
        if distance(value) > inner || outer <= 0.0 {
            return false;
        }
        let power = 1.0 / libm::log10(inner / outer);
        if power > THIN_POWER {
            return true;
        }
        inner = outer;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    /// What the check finds for the model's first unknown, whose posterior is `shape` of a standard normal, less the
    /// values that the prior rules out. Any other unknown repeats its prior.
    fn found(model: &str, shape: impl Fn(f64) -> f64) -> &'static str {
        let model = Model::parse(model).unwrap();
        let mut prior = Prior::new(&model);
        let points = prior.draw(4000, Seed(1)).unwrap();
        let before: Vec<_> = points.iter().map(<[f64]>::to_vec).collect();
        let mut rng = Seed(2).rng();
        let mut after = Vec::new();
        while after.len() < before.len() {
            let mut point = before[after.len()].clone();
            point[0] = shape(rng.sample(StandardNormal));
            if prior.log_density(&point).is_finite() {
                after.push(point);
            }
        }
        let draws = |rows| Draws::named(model.unknown_names(), model.unknowns.len(), rows, 4);
        let check = prior_edge(&model, &draws(&after), &draws(&before));
        let Finding::PriorEdge(finding) = &check.finding else {
            panic!("{check:?}");
        };
        assert_eq!(check.passed, !matches!(finding, PriorEdge::Pressed(_)));
        match finding {
            PriorEdge::Clear => "clear",
            PriorEdge::AtNaturalBound(_) => "natural",
            PriorEdge::Touching(_) => "touching",
            PriorEdge::Pressed(_) => "pressed",
        }
    }

    /// Each case is a model, and the peak and sd of a normal likelihood.
    fn check(wanted: &str, cases: &[(&str, f64, f64)]) {
        for &(model, peak, sd) in cases {
            assert_eq!(
                found(model, |z| peak + sd * z),
                wanted,
                "{model}, at {peak} ± {sd}"
            );
        }
    }

    #[test]
    fn a_narrow_posterior_inside_a_vague_prior_is_clear() {
        check(
            "clear",
            &[
                ("a ~ uniform(0, 100)", 0.009, 0.0016),
                ("a ~ uniform(0.001, 100)", 0.009, 0.0016),
                ("a ~ uniform(1, 1e6)", 30.0, 2.0),
                ("a ~ uniform(-1e5, 5)", 2.0, 0.1),
                ("a ~ uniform(0, 1)", 0.99995, 1e-5),
                ("a ~ uniform(0, 1)", 0.5, 0.02),
                ("a ~ exponential(0.001)", 0.01, 0.001),
                ("a ~ normal(0, 1000, min = 0)", 0.01, 0.001),
                ("a ~ normal(0, 1000); require a > 0.002", 0.01, 0.001),
                ("a ~ gamma(2, 0.01)", 0.01, 0.001),
                ("a ~ beta(2, 2)", 0.999, 1e-4),
                ("a ~ lognormal(0, 5)", 1e-8, 1e-9),
                ("a ~ uniform(0, 100); b ~ normal(0, a)", 0.009, 0.0016),
            ],
        );
    }

    #[test]
    fn a_long_tail_away_from_an_end_is_not_a_pile_against_it() {
        // As for a noise level that few rows inform.
        let skewed = |z: f64| 0.01 * libm::exp(0.8 * z);
        assert_eq!(found("a ~ uniform(1e-4, 100)", skewed), "clear");
    }

    #[test]
    fn a_posterior_against_an_end_is_pressed() {
        check(
            "pressed",
            &[
                ("a ~ uniform(0, 1)", 1.05, 0.02),
                ("a ~ uniform(0.1, 1)", 0.05, 0.02),
                ("a ~ uniform(0.01, 100)", 0.005, 0.002),
                ("a ~ uniform(1, 9)", 0.95, 0.02),
                ("a ~ normal(0, 1, max = 0.5)", 0.55, 0.02),
                ("a ~ normal(0, 1); require a < 0.5", 0.55, 0.02),
                (
                    "a ~ uniform(0, 1); observe y ~ binomial(9, a/2)",
                    1.05,
                    0.02,
                ),
            ],
        );
    }

    #[test]
    fn a_posterior_far_in_a_tail_is_pressed() {
        check(
            "pressed",
            &[
                ("a ~ normal(0, 1)", 4.5, 0.1),
                ("a ~ normal(0, 1)", -4.5, 1e-4),
                ("a ~ normal(0, 1, min = 0)", 5.0, 0.1),
                ("a ~ normal(10, 1, min = 0)", 5.0, 0.1),
                ("a ~ exponential(1)", 12.0, 0.5),
                ("a ~ lognormal(0, 1)", 0.01, 0.001),
                ("a ~ lognormal(0, 2)", 1e-6, 1e-7),
                ("a ~ lognormal(5, 0.1)", 90.0, 1.0),
                ("a ~ beta(20, 20)", 0.9, 0.01),
            ],
        );
    }

    #[test]
    fn a_truth_at_a_chosen_end_only_touches_it() {
        check(
            "touching",
            &[
                ("a ~ uniform(0, 1)", 1.0, 0.02),
                ("a ~ uniform(0.1, 1)", 0.1, 0.02),
            ],
        );
    }

    #[test]
    fn zero_and_a_proportion_of_one_are_natural_bounds() {
        check(
            "natural",
            &[
                ("a ~ uniform(0, 1)", -0.04, 0.02),
                ("a ~ uniform(0, 100)", 0.0, 0.001),
                ("a ~ uniform(-1, 0)", 0.04, 0.02),
                ("a ~ exponential(1)", -0.04, 0.02),
                ("a ~ normal(0, 1); require a > 0", -0.04, 0.02),
                ("a ~ beta(1, 1)", 1.04, 0.02),
                ("a ~ uniform(0, 1); observe y ~ binomial(9, a)", 1.04, 0.02),
                (
                    "a ~ uniform(0, 1); observe y ~ normal(5*(1 - a), 1)",
                    1.04,
                    0.02,
                ),
            ],
        );
    }
}
