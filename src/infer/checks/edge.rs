//! Whether the data ask for values that the prior rules out.

use crate::infer::draws::Draws;
use crate::math::{mean, sd};
use crate::report::posterior::{Edge, PriorEdge, Side};
use crate::report::{Check, Finding};

/// Distances from an edge have this sd, relative to their mean, when the likelihood peaks 1.3 sds beyond the edge.
const PRESSED: f64 = 0.87;

/// Fails if the data push an unknown against an end of its prior, or far into a tail. A posterior that merely
/// reaches an end, as it should when the truth is near one, passes with a word about it.
pub fn prior_edge(posterior: &Draws, prior: &Draws) -> Check {
    let mut pushed = Vec::new();
    let mut touching = Vec::new();
    for (after, before) in posterior.unknowns().iter().zip(prior.unknowns()) {
        let middle = before.share_below(after.quantile(0.5));
        let (side, end, inner) = if middle < 0.5 {
            (Side::Lower, 0.0, 0.9)
        } else {
            (Side::Upper, 1.0, 0.1)
        };
        let reach = (before.share_below(after.quantile(inner)) - end).abs();
        let distances: Vec<f64> = after
            .sorted
            .iter()
            .map(|value| (value - after.quantile(end)).abs())
            .collect();
        let steepness = sd(&distances) / mean(&distances);
        // A prior that is densest at its end, as for a noise level, expects a posterior there.
        let depth =
            |share: f64| (before.quantile((end - share).abs()) - before.quantile(end)).abs();
        let is_soft_zero = side == Side::Lower
            && before.quantile(0.0).abs() < 0.1 * depth(0.1)
            && depth(0.99) > 2.5 * depth(0.5);
        let place = Edge {
            unknown: after.name.clone(),
            side,
        };
        if !is_soft_zero
            && (reach < 0.15 && steepness > PRESSED || (middle - end).abs() < 5e-4 && reach < 2e-3)
        {
            pushed.push(place);
        } else if reach < 0.4 && steepness > 0.55 {
            touching.push(place);
        }
    }
    let finding = if !pushed.is_empty() {
        PriorEdge::Pressed(pushed)
    } else if !touching.is_empty() {
        PriorEdge::Touching(touching)
    } else {
        PriorEdge::Clear
    };
    Finding::PriorEdge(finding).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    /// Draws of `a` and `b` under uniform priors on the unit square, kept with a chance that depends on them.
    fn draws(seed: u64, make: impl Fn([f64; 2], f64) -> [f64; 2]) -> Draws {
        let mut rng = Seed(seed).rng();
        let made =
            std::iter::repeat_with(|| make(rng.random(), rng.sample(StandardNormal)).to_vec());
        let rows: Vec<_> = made
            .filter(|row| row.iter().all(|value| (0.0..1.0).contains(value)))
            .take(4000)
            .collect();
        Draws::named(vec!["a".into(), "b".into()], 2, &rows, 4)
    }

    #[test]
    fn a_truth_beyond_the_prior_fails_and_one_at_its_end_passes() {
        let prior = draws(1, |point, _| point);
        let edge = |peak: f64| prior_edge(&draws(2, |[_, b], z| [peak + 0.02 * z, b]), &prior);
        assert!(edge(0.5).passed && edge(0.5).message().starts_with("No unknown"));
        assert!(edge(1.0).passed && edge(1.0).message().contains("a at the upper end"));
        assert!(!edge(1.05).passed && !edge(-0.05).passed);
    }
}
