//! The posterior predictive check: do data simulated from the posterior look like the user's?
//!
//! Each value is replaced by its rank among the replicates' values in the same cell, which puts every column and
//! distribution on one scale. The data fail if some statistic of their ranks lies far out among those of the replicates.
//! Correlations are taken through Fisher's atanh, without which those near 1 have a long tail.

use super::correlation;
use crate::infer::observed::Observed;
use crate::math::{Rng, mean, sd};
use crate::table::Check;
use ndarray::{Array2, ArrayView2};
use rand::RngExt;

/// How many of the replicates' sds away a statistic must be.
const FAR: f64 = 4.0;
/// The same for a level. A fit has already matched that, so sound data lie nearer to the middle than replicates do.
const FAR_LEVEL: f64 = 2.8;
/// A score is at most this far beyond the next in its cell.
const FARTHEST: f64 = 20.0;

pub const FEWEST_REPLICATES: usize = 20;

/// `replicates` are laid out like the observed cells.
pub fn predictive(observed: &Observed, replicates: &[Vec<f64>], rng: &mut Rng) -> Check {
    if replicates.len() < FEWEST_REPLICATES {
        return Check::new(
            "predictive",
            false,
            "Runs at the posterior's own values mostly fail. Simulate the model there to see why.",
        );
    }
    let sets: Vec<_> = [&observed.cells].into_iter().chain(replicates).collect();
    let columns = observed.columns.iter().enumerate().map(|(column, name)| {
        let places: Vec<_> = observed.places(column).collect();
        let times = observed
            .series
            .times
            .iter()
            .flat_map(|times| places.iter().map(|at| times[at / observed.columns.len()]));
        Column {
            name: name.clone(),
            cells: Array2::from_shape_fn((sets.len(), places.len()), |(set, cell)| {
                sets[set][places[cell]]
            }),
            twins: twins(&times.collect::<Vec<_>>()),
        }
    });
    compare(&columns.collect::<Vec<_>>(), rng)
}

struct Column {
    name: String,
    /// The first row is the user's, and the others are replicates.
    cells: Array2<f64>,
    /// Pairs of cells that were observed at one time.
    twins: Vec<[usize; 2]>,
}

fn twins(times: &[f64]) -> Vec<[usize; 2]> {
    let mut order: Vec<_> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    order
        .windows(2)
        .map(|pair| [pair[0], pair[1]])
        .filter(|&[a, b]| times[a] == times[b])
        .collect()
}

fn compare(columns: &[Column], rng: &mut Rng) -> Check {
    let scores: Vec<_> = columns
        .iter()
        .map(|column| normal_scores(column.cells.view(), rng))
        .collect();
    let mut faults = Vec::new();
    let mut test = |statistic: &dyn Fn(usize) -> f64, far: f64, words: [String; 2]| {
        let own = statistic(0);
        let others = (1..scores[0].len()).map(statistic).collect::<Vec<_>>();
        let distance = (own - mean(&others)) / sd(&others);
        let further = others
            .iter()
            .filter(|&other| (own - other) * distance <= 0.0)
            .count();
        if distance.abs() > far && further <= others.len() / 200 {
            faults.push((distance.abs(), words[usize::from(distance > 0.0)].clone()));
        }
    };
    for (index, (Column { name, twins, .. }, own)) in columns.iter().zip(&scores).enumerate() {
        let about = |words: [&str; 2]| words.map(|words| format!("`{name}` {words}"));
        test(
            &|run| mean(&own[run]),
            FAR_LEVEL,
            about([
                "lies below the model's values",
                "lies above the model's values",
            ]),
        );
        let spread = |run: usize| libm::cbrt(own[run].iter().map(|score| score * score).sum());
        test(
            &spread,
            FAR,
            about([
                "scatters less than the model says",
                "strays further from the model than it allows",
            ]),
        );
        if own[0].len() >= 8 {
            let memory = |run: usize| libm::atanh(correlation(&own[run], &own[run][1..]));
            test(
                &memory,
                FAR,
                about([
                    "is rougher from row to row than the model",
                    "stays above or below the model for long stretches",
                ]),
            );
        }
        if twins.len() >= 8 {
            let agreement = |run: usize| {
                let [first, second] = [0, 1].map(|side| {
                    twins
                        .iter()
                        .map(|pair| own[run][pair[side]])
                        .collect::<Vec<_>>()
                });
                libm::atanh(correlation(&first, &second))
            };
            test(
                &agreement,
                FAR,
                about([
                    "differs between replicates more than in the model",
                    "misses the model in the same way in each replicate",
                ]),
            );
        }
        for (Column { name: other, .. }, theirs) in columns.iter().zip(&scores).take(index) {
            if own[0].len() >= 8 && own[0].len() == theirs[0].len() {
                let words = ["less", "more"]
                    .map(|word| format!("`{name}` rises with `{other}` {word} than in the model"));
                test(
                    &|run| libm::atanh(correlation(&own[run], &theirs[run])),
                    FAR,
                    words,
                );
            }
        }
    }
    let message = match faults.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => {
            "Data simulated from the posterior look like yours in level, scatter and persistence."
                .into()
        }
        Some((_, fault)) => format!(
            "The model cannot reproduce the data: {fault}. The intervals assume that it can, so revisit the \
             equations, the noise or the priors."
        ),
    };
    Check::new("predictive", faults.is_empty(), message)
}

/// Each row's cells as the normal quantiles of their ranks within their columns. Ties are broken at random.
fn normal_scores(cells: ArrayView2<f64>, rng: &mut Rng) -> Vec<Vec<f64>> {
    let runs = cells.nrows();
    let levels: Vec<f64> = (0..runs)
        .map(|rank| crate::mcmc::normal_quantile((rank as f64 + 0.5) / runs as f64))
        .collect();
    let mut scores = vec![Vec::with_capacity(cells.ncols()); runs];
    for cell in cells.columns() {
        let mut order: Vec<(f64, u32, usize)> = cell
            .iter()
            .zip(0..)
            .map(|(&value, run)| (value, rng.random(), run))
            .collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        order
            .iter()
            .zip(&levels)
            .for_each(|(&(.., run), &level)| scores[run].push(level));
        // A rank cannot say how far out the last value is, so each end continues the slope of its tail.
        let value = |rank: usize| {
            if order[0].0 > 0.0 {
                libm::log(order[rank].0)
            } else {
                order[rank].0
            }
        };
        for [end, next, inner] in [[0, 1, runs / 5], [runs - 1, runs - 2, runs - 1 - runs / 5]] {
            let beyond = (value(end) - value(next)) * (levels[next] - levels[inner])
                / (value(next) - value(inner));
            if let Some(score) = scores[order[end].2]
                .last_mut()
                .filter(|_| beyond.is_finite())
            {
                *score = levels[next] + beyond.clamp(-FARTHEST, FARTHEST);
            }
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand_distr::StandardNormal;

    /// Data made from a cell's index and a normal number, against standard normal replicates.
    fn verdict(seed: u64, data: impl Fn(f64, f64) -> f64) -> Check {
        let mut rng = Seed(seed).rng();
        let mut cells = Array2::from_shape_simple_fn((201, 60), || rng.sample(StandardNormal));
        cells
            .row_mut(0)
            .indexed_iter_mut()
            .for_each(|(index, cell)| *cell = data(index as f64, *cell));
        let times: Vec<_> = (0..60).map(|cell| f64::from(cell % 20)).collect();
        compare(
            &[Column {
                name: "y".into(),
                cells,
                twins: twins(&times),
            }],
            &mut rng,
        )
    }

    #[test]
    fn sound_data_pass_and_each_kind_of_misfit_is_named() {
        // These data were not fitted, so their level is past its limit about once in 200.
        assert!(
            (0..100)
                .filter(|&seed| !verdict(seed, |_, z| z).passed)
                .count()
                <= 3
        );
        assert!(verdict(1, |_, z| z + 1.0).message.contains("lies above"));
        assert!(
            verdict(1, |_, z| 3.0 * z)
                .message
                .contains("strays further")
        );
        assert!(
            !verdict(1, |row, z| if row == 7.0 { 13.0 } else { z }).passed,
            "one wild value must show"
        );
        assert!(verdict(1, |_, z| 0.3 * z).message.contains("scatters less"));
        assert!(
            verdict(1, |row, z| 1.3 * libm::sin(0.3 * row) + 0.3 * z)
                .message
                .contains("long stretches")
        );
        let repeated = |row: f64, z: f64| 1.3 * libm::sin((row % 20.0).powi(2)) + 0.3 * z;
        assert!(verdict(1, repeated).message.contains("in each replicate"));
    }
}
