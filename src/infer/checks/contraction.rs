//! What the data have told of the unknowns, seen by setting the posterior beside the prior.

use super::statistics::correlation;
use crate::infer::draws::{Draws, Quantity};
use crate::math::sorted;
use crate::report::posterior::Contraction;
use crate::report::{Check, Finding};

/// Two samples differ if their distribution functions do by more than this, as for a shift of 0.18 sd.
const LEAST_DIFFERENCE: f64 = 0.07;
/// A small sample must also differ by this over the root of its size, which chance gives about once in 4,000 times.
const CHANCE_DIFFERENCE: f64 = 3.0;
/// Distribution functions are compared at this many points, and so to within 0.005.
const COMPARED_POINTS: usize = 200;
/// Enough draws for a correlation near the limit to be right to 0.01.
const RANKED_DRAWS: usize = 2000;
/// Unknowns trade off if their ranks correlate by more than this: knowing one would more than halve the other's sd.
const TRADE_OFF_CORRELATION: f64 = 0.9;
/// The pairs of more unknowns than this would take longer than the sampling.
const MOST_PAIRED: usize = 128;
/// More pairs than this are read better from the figure.
const MOST_TRADE_OFFS: usize = 3;

/// The unknowns whose posteriors repeat their priors.
pub fn uninformed<'a>(posterior: &'a Draws, prior: &Draws) -> Vec<&'a str> {
    beside_priors(posterior, prior)
        .filter(|(after, before)| !differ(&after.sorted, &before.sorted))
        .map(|(after, _)| &after.name[..])
        .collect()
}

fn beside_priors<'a, 'b>(
    posterior: &'a Draws,
    prior: &'b Draws,
) -> impl Iterator<Item = (&'a Quantity, &'b Quantity)> {
    let examined = posterior.examined().into_iter();
    examined.map(|index| (&posterior.quantities[index], &prior.quantities[index]))
}

/// Fails if the posterior is the prior over again, which every test of calibration would pass.
pub fn contraction(posterior: &Draws, prior: &Draws) -> Check {
    let uninformed = uninformed(posterior, prior);
    let after = posterior.unknowns().iter();
    let moved = after
        .zip(prior.unknowns())
        .filter(|(a, b)| differ(&a.sorted, &b.sorted));
    let informed = moved.count();
    let finding = if uninformed.is_empty() {
        least_narrowed(posterior, prior)
    } else if informed > 0 {
        let uninformed = uninformed.into_iter().map(String::from).collect();
        Contraction::Partial {
            informed,
            uninformed,
        }
    } else if combination_moved(posterior, prior) {
        Contraction::InCombination
    } else {
        Contraction::Nothing
    };
    Finding::Contraction(finding).into()
}

fn least_narrowed(posterior: &Draws, prior: &Draws) -> Contraction {
    let width = |quantity: &Quantity| quantity.quantile(0.975) - quantity.quantile(0.025);
    let (name, width) = beside_priors(posterior, prior)
        .map(|(after, before)| (&after.name, width(after) / width(before)))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .expect("there is an unknown");
    Contraction::All {
        least_narrowed: name.clone(),
        width,
    }
}

/// Kolmogorov and Smirnov's comparison of two ascending samples.
fn differ(first: &[f64], second: &[f64]) -> bool {
    let share = |sample: &[f64], value: f64| {
        sample.partition_point(|&draw| draw <= value) as f64 / sample.len() as f64
    };
    let stride = first.len().div_ceil(COMPARED_POINTS).max(1);
    let gaps = first
        .iter()
        .step_by(stride)
        .map(|&value| (share(first, value) - share(second, value)).abs());
    let by_chance = CHANCE_DIFFERENCE / (first.len() as f64).sqrt();
    gaps.fold(0.0, f64::max) > LEAST_DIFFERENCE.max(by_chance)
}

/// Whether the sum or difference of any two unknowns, as prior ranks, has changed.
fn combination_moved(posterior: &Draws, prior: &Draws) -> bool {
    let after = ranks(posterior, prior);
    let before = ranks(prior, prior);
    let moved = |i: usize, j: usize, sign: f64| {
        let combined =
            |ranks: &[Vec<f64>]| sorted(ranks[i].iter().zip(&ranks[j]).map(|(a, b)| a + sign * b));
        differ(&combined(&after), &combined(&before))
    };
    pairs(after.len()).any(|(i, j)| moved(i, j, 1.0) || moved(i, j, -1.0))
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

/// For each unknown that is examined, where some of its draws fall among those of `reference`, from 0 to 1.
fn ranks(draws: &Draws, reference: &Draws) -> Vec<Vec<f64>> {
    let stride = draws.count().div_ceil(RANKED_DRAWS);
    beside_priors(draws, reference)
        .take(MOST_PAIRED)
        .map(|(unknown, reference)| {
            let values = unknown.values.iter().step_by(stride);
            values.map(|&value| reference.share_below(value)).collect()
        })
        .collect()
}

/// Two unknowns, and the correlation of their ranks.
struct Pair<'a> {
    first: &'a str,
    second: &'a str,
    correlation: f64,
}

/// Sentences on the unknowns that the data cannot tell apart, the closest pairs first.
pub fn trade_offs(posterior: &Draws) -> Vec<String> {
    let ranks = ranks(posterior, posterior);
    let examined = posterior.examined();
    let mut close: Vec<_> = pairs(ranks.len())
        .map(|(i, j)| Pair {
            first: &posterior.quantities[examined[i]].name,
            second: &posterior.quantities[examined[j]].name,
            correlation: correlation(&ranks[i], &ranks[j]),
        })
        .filter(|pair| pair.correlation.abs() > TRADE_OFF_CORRELATION)
        .collect();
    close.sort_by(|a, b| b.correlation.abs().total_cmp(&a.correlation.abs()));
    close.truncate(MOST_TRADE_OFFS);

    let mut sentences = Vec::new();
    for Pair {
        first,
        second,
        correlation,
    } in close
    {
        let change = if correlation > 0.0 {
            "larger"
        } else {
            "smaller"
        };
        let sentence = if sentences.is_empty() {
            format!(
                "{first} and {second} trade off (correlation {correlation:.2}): a larger {first} \
                 with a {change} {second} fits about as well, so the data pin down their \
                 combination better than either."
            )
        } else {
            format!("So do {first} and {second} ({correlation:.2}).")
        };
        sentences.push(sentence);
    }
    sentences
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
            partly.passed && partly.message().contains("For b, the posterior repeats"),
            "{}",
            partly.message()
        );
        let ridge = draws(2, |[a, _], z| [a, 1.0 - a + 0.01 * z]);
        assert!(
            contraction(&ridge, &prior)
                .message()
                .contains("in combination")
        );
        assert!(
            trade_offs(&ridge)[0].contains("a larger a with a smaller b")
                && trade_offs(&prior).is_empty()
        );
    }
}
