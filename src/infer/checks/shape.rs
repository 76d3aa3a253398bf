//! What the posterior's shape says when it is set beside the prior's.

use crate::infer::draws::{Draws, Quantity};
use crate::math::{in_words, mean, sd, significant, sorted};
use crate::table::Check;

/// Two samples differ if their distribution functions do by more than this, or by more than chance allows.
const DIFFERENT: f64 = 0.07;
/// Unknowns trade off if their ranks correlate by more than this.
const TRADING: f64 = 0.9;
/// Distances from an edge have this sd, relative to their mean, when the likelihood peaks 1.3 sds beyond the edge.
const PRESSED: f64 = 0.87;

/// The unknowns whose posteriors repeat their priors.
pub fn uninformed<'a>(posterior: &'a Draws, prior: &Draws) -> Vec<&'a str> {
    let pairs = posterior.unknowns().iter().zip(prior.unknowns());
    pairs
        .filter(|(after, before)| !differ(&after.sorted, &before.sorted))
        .map(|(after, _)| &after.name[..])
        .collect()
}

/// Fails if the posterior is the prior over again, which every test of calibration would pass.
pub fn contraction(posterior: &Draws, prior: &Draws) -> Check {
    let pairs = || posterior.unknowns().iter().zip(prior.unknowns());
    let unmoved = uninformed(posterior, prior);
    let mut message = "The data".to_string();
    if unmoved.len() == posterior.unknowns {
        if !combination_moved(posterior, prior) {
            let advice = "Check that the observed columns depend on the unknowns, or add rows.";
            return Check::new(
                "contraction",
                false,
                format!("The posterior is no different from the prior. {advice}"),
            );
        }
        return Check::new(
            "contraction",
            true,
            "The data constrain the unknowns only in combination.",
        );
    }
    let width = |quantity: &Quantity| quantity.quantile(0.975) - quantity.quantile(0.025);
    let shares = pairs().map(|(after, before)| (100.0 * width(after) / width(before), &after.name));
    let (share, name) = shares
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .expect("there is an unknown");
    if unmoved.is_empty() && share > 100.0 {
        message += &format!(" inform every unknown. They move {name} without narrowing it.");
    } else if unmoved.is_empty() {
        let share = significant(share, 2);
        message += &format!(
            " inform every unknown. The least narrowed, {name}, has {share}% of its prior's width."
        );
    } else {
        let informed = posterior.unknowns - unmoved.len();
        let all = posterior.unknowns;
        message += &format!(
            " inform {informed} of the {all} unknowns. For {}, the posterior repeats the prior.",
            in_words(unmoved)
        );
    }
    Check::new("contraction", true, message)
}

/// Kolmogorov and Smirnov's comparison of two ascending samples.
fn differ(first: &[f64], second: &[f64]) -> bool {
    let share = |sample: &[f64], value: f64| {
        sample.partition_point(|&draw| draw <= value) as f64 / sample.len() as f64
    };
    let gaps = first
        .iter()
        .step_by(first.len().div_ceil(200).max(1))
        .map(|&value| (share(first, value) - share(second, value)).abs());
    gaps.fold(0.0, f64::max) > DIFFERENT.max(3.0 / (first.len() as f64).sqrt())
}

/// Whether the sum or difference of any two unknowns, as prior ranks, has changed.
fn combination_moved(posterior: &Draws, prior: &Draws) -> bool {
    let [after, before] = [posterior, prior].map(|draws| ranks(draws, prior));
    let combined = |ranks: &[Vec<f64>], (i, j): (usize, usize), sign: f64| {
        sorted(ranks[i].iter().zip(&ranks[j]).map(|(a, b)| a + sign * b))
    };
    pairs(prior.unknowns).any(|pair| {
        [1.0, -1.0].iter().any(|&sign| {
            differ(
                &combined(&after, pair, sign),
                &combined(&before, pair, sign),
            )
        })
    })
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

/// For each unknown, where up to 2,000 of its draws fall among those of `reference`, from 0 to 1.
fn ranks(draws: &Draws, reference: &Draws) -> Vec<Vec<f64>> {
    let each = draws
        .unknowns()
        .iter()
        .zip(reference.unknowns())
        .map(|(unknown, reference)| {
            unknown
                .values
                .iter()
                .step_by(draws.count().div_ceil(2000))
                .map(|&value| reference.share_below(value))
                .collect()
        });
    each.collect()
}

/// Fails if the data push an unknown against an end of its prior, or far into a tail. A posterior that merely
/// reaches an end, as it should when the truth is near one, passes with a word about it.
pub fn prior_edge(posterior: &Draws, prior: &Draws) -> Check {
    let mut pushed = Vec::new();
    let mut touching = Vec::new();
    for (after, before) in posterior.unknowns().iter().zip(prior.unknowns()) {
        let middle = before.share_below(after.quantile(0.5));
        let (side, end, inner) = if middle < 0.5 {
            ("lower", 0.0, 0.9)
        } else {
            ("upper", 1.0, 0.1)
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
        let is_soft_zero = side == "lower"
            && before.quantile(0.0).abs() < 0.1 * depth(0.1)
            && depth(0.99) > 2.5 * depth(0.5);
        let place = format!("{} at the {side} end of its prior", after.name);
        if !is_soft_zero
            && (reach < 0.15 && steepness > PRESSED || (middle - end).abs() < 5e-4 && reach < 2e-3)
        {
            pushed.push(place);
        } else if reach < 0.4 && steepness > 0.55 {
            touching.push(place);
        }
    }
    let message = match (in_words(&pushed), in_words(&touching)) {
        (places, _) if !places.is_empty() => format!(
            "The posterior is piled up with {places}, so the data ask for values that the prior all but rules out. \
             Widen the prior, or check the data's units."
        ),
        (_, places) if !places.is_empty() => {
            format!(
                "The posterior is cut short with {places}, but not pressed against it. Widen the prior unless that end is certain."
            )
        }
        _ => "No unknown is piled at an end of its prior.".into(),
    };
    Check::new("prior edge", pushed.is_empty(), message)
}

/// Sentences on the unknowns that the data cannot tell apart, the closest pairs first.
pub fn trade_offs(posterior: &Draws) -> Vec<String> {
    let ranks = ranks(posterior, posterior);
    let correlated =
        pairs(posterior.unknowns).map(|(i, j)| (super::correlation(&ranks[i], &ranks[j]), i, j));
    let mut close: Vec<_> = correlated.filter(|pair| pair.0.abs() > TRADING).collect();
    close.sort_by(|a, b| b.0.abs().total_cmp(&a.0.abs()));
    let sentence = |(place, &(correlation, i, j)): (usize, &(f64, usize, usize))| {
        let [first, second] = [i, j].map(|index| &posterior.quantities[index].name);
        let change = if correlation > 0.0 {
            "larger"
        } else {
            "smaller"
        };
        match place {
            0 => format!(
                "{first} and {second} trade off (correlation {correlation:.2}): a larger {first} with a {change} \
                 {second} fits about as well, so the data pin down their combination better than either."
            ),
            _ => format!("So do {first} and {second} ({correlation:.2})."),
        }
    };
    close.iter().take(3).enumerate().map(sentence).collect()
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
    fn the_prior_returned_as_the_posterior_fails() {
        let prior = draws(1, |point, _| point);
        assert!(!contraction(&draws(2, |point, _| point), &prior).passed);
        let partly = contraction(&draws(2, |[_, b], z| [0.5 + 0.1 * z, b]), &prior);
        assert!(
            partly.passed && partly.message.contains("For b, the posterior repeats"),
            "{}",
            partly.message
        );
        let ridge = draws(2, |[a, _], z| [a, 1.0 - a + 0.01 * z]);
        assert!(
            contraction(&ridge, &prior)
                .message
                .contains("in combination")
        );
        assert!(
            trade_offs(&ridge)[0].contains("a larger a with a smaller b")
                && trade_offs(&prior).is_empty()
        );
    }

    #[test]
    fn a_truth_beyond_the_prior_fails_and_one_at_its_end_passes() {
        let prior = draws(1, |point, _| point);
        let edge = |peak: f64| prior_edge(&draws(2, |[_, b], z| [peak + 0.02 * z, b]), &prior);
        assert!(edge(0.5).passed && edge(0.5).message.starts_with("No unknown"));
        assert!(edge(1.0).passed && edge(1.0).message.contains("a at the upper end"));
        assert!(!edge(1.05).passed && !edge(-0.05).passed);
    }
}
