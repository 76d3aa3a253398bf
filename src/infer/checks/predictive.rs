//! The posterior predictive check: do data simulated from the posterior look like the user's?
//!
//! Each value is replaced by its rank among the replicates' values in the same cell, which puts every column and
//! distribution on one scale. The data fail if some statistic of their ranks lies far out among those of the replicates.
//! A censored cell ties with the replicates that lie beyond its limit, so its rank among those is random.
//! Correlations are taken through Fisher's atanh, without which those near 1 have a long tail.

use super::statistics::correlation;
use crate::infer::observed::Observed;
use crate::math::{Rng, mean, sd};
use crate::report::predictive::{Misfit, Predictive, Statistic};
use crate::report::{Check, Finding};
use ndarray::{Array2, ArrayView2};
use rand::RngExt;

/// How many of the replicates' sds away a statistic must be. Many are tested, so each must seldom fail by chance.
const FAR: f64 = 4.0;
/// The same for a level. A fit has already matched that, so sound data lie nearer to the middle than replicates do.
const FAR_LEVEL: f64 = 2.8;
/// A statistic's tail may be longer than a normal's, so at most one replicate in this many may lie as far out.
const RARITY: usize = 200;
/// A score is at most this far beyond the next in its cell, so that a tail of ties does not make it infinite.
const FARTHEST: f64 = 20.0;
/// The slope of a cell's tail is measured over the outermost of this many parts of its values.
const TAIL_PARTS: usize = 5;
/// A correlation of fewer pairs than this says next to nothing.
const FEWEST_PAIRS: usize = 8;

/// With fewer, the sd of a statistic is too rough to count in.
pub const FEWEST_REPLICATES: usize = 20;

/// `replicates` are laid out like the observed cells.
pub fn predictive(observed: &Observed, replicates: &[Vec<f64>], rng: &mut Rng) -> Check {
    if replicates.len() < FEWEST_REPLICATES {
        return Finding::Predictive(Predictive::RunsFailed).into();
    }
    let sets: Vec<_> = [&observed.cells].into_iter().chain(replicates).collect();
    let columns: Vec<_> = (0..observed.columns.len())
        .map(|column| Column::of(observed, column, &sets))
        .collect();
    compare(&columns, rng)
}

struct Column {
    name: String,
    /// The first row is the user's, and the others are replicates.
    cells: Array2<f64>,
    /// Pairs of cells that were observed at one time.
    twins: Vec<[usize; 2]>,
}

impl Column {
    fn of(observed: &Observed, column: usize, sets: &[&Vec<f64>]) -> Self {
        let places: Vec<_> = observed.places(column).collect();
        let rows = places.iter().map(|place| place / observed.columns.len());
        let times = match &observed.series.times {
            Some(times) => rows.map(|row| times[row]).collect(),
            None => Vec::new(),
        };
        let shape = (sets.len(), places.len());
        Self {
            name: observed.columns[column].clone(),
            cells: Array2::from_shape_fn(shape, |(set, cell)| {
                observed
                    .limits
                    .recorded(places[cell], sets[set][places[cell]])
            }),
            twins: twins(&times),
        }
    }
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
    let mut misfits = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let sets = &scores[index];
        let cells = column.cells.ncols();
        let mut test = |statistic: Statistic, of_set: &dyn Fn(usize) -> f64| {
            let values: Vec<_> = (0..sets.len()).map(of_set).collect();
            misfits.extend(misfit(&column.name, statistic, &values));
        };
        test(Statistic::Level, &|set| mean(&sets[set]));
        test(Statistic::Scatter, &|set| scatter(&sets[set]));
        if cells >= FEWEST_PAIRS {
            test(Statistic::Autocorrelation, &|set| {
                fisher_z(&sets[set], &sets[set][1..])
            });
        }
        if column.twins.len() >= FEWEST_PAIRS {
            test(Statistic::ReplicateCorrelation, &|set| {
                between_twins(&sets[set], &column.twins)
            });
        }
        for (other, other_sets) in columns[..index].iter().zip(&scores) {
            if cells >= FEWEST_PAIRS && cells == other.cells.ncols() {
                let statistic = Statistic::CrossCorrelation(other.name.clone());
                test(statistic, &|set| fisher_z(&sets[set], &other_sets[set]));
            }
        }
    }
    let worst = misfits
        .into_iter()
        .max_by(|a, b| a.distance.abs().total_cmp(&b.distance.abs()));
    Finding::Predictive(worst.map_or(Predictive::Consistent, Predictive::Misfit)).into()
}

/// The first of the statistic's `values` is the data's, and the others are the replicates'.
fn misfit(column: &str, statistic: Statistic, values: &[f64]) -> Option<Misfit> {
    let (own, others) = values.split_first()?;
    let distance = (own - mean(others)) / sd(others);
    let as_far = others
        .iter()
        .filter(|&other| (own - other) * distance <= 0.0)
        .count();
    let far = if statistic == Statistic::Level {
        FAR_LEVEL
    } else {
        FAR
    };
    let is_misfit = distance.abs() > far && as_far <= others.len() / RARITY;
    is_misfit.then(|| Misfit {
        column: column.into(),
        statistic,
        distance,
    })
}

/// The cube root of a sum of squares is nearly normal (Wilson and Hilferty, 1931).
fn scatter(scores: &[f64]) -> f64 {
    libm::cbrt(scores.iter().map(|score| score * score).sum())
}

fn fisher_z(first: &[f64], second: &[f64]) -> f64 {
    libm::atanh(correlation(first, second))
}

fn between_twins(scores: &[f64], twins: &[[usize; 2]]) -> f64 {
    let first: Vec<_> = twins.iter().map(|&[cell, _]| scores[cell]).collect();
    let second: Vec<_> = twins.iter().map(|&[_, cell]| scores[cell]).collect();
    fisher_z(&first, &second)
}

/// One data set's value in one cell.
struct Entry {
    value: f64,
    tie_break: u32,
    set: usize,
}

/// Each row's cells as the normal quantiles of their ranks within their columns. Ties are broken at random.
fn normal_scores(cells: ArrayView2<f64>, rng: &mut Rng) -> Vec<Vec<f64>> {
    let sets = cells.nrows();
    let quantiles: Vec<f64> = (0..sets)
        .map(|rank| crate::mcmc::normal_quantile((rank as f64 + 0.5) / sets as f64))
        .collect();
    let mut scores = vec![Vec::with_capacity(cells.ncols()); sets];
    for cell in cells.columns() {
        let mut order = Vec::with_capacity(sets);
        for (set, &value) in cell.iter().enumerate() {
            order.push(Entry {
                value,
                tie_break: rng.random(),
                set,
            });
        }
        order.sort_unstable_by(|a, b| {
            a.value
                .total_cmp(&b.value)
                .then(a.tie_break.cmp(&b.tie_break))
        });
        for (entry, score) in order.iter().zip(with_extended_tails(&quantiles, &order)) {
            scores[entry.set].push(score);
        }
    }
    scores
}

/// A rank cannot say how far out the last value is, so each end continues the slope of its tail.
fn with_extended_tails(quantiles: &[f64], order: &[Entry]) -> Vec<f64> {
    let is_positive = order[0].value > 0.0;
    let value = |rank: usize| {
        let value = order[rank].value;
        if is_positive { libm::log(value) } else { value }
    };
    let mut scores = quantiles.to_vec();
    let mut extend = |end: usize, next: usize, inner: usize| {
        let rise = quantiles[next] - quantiles[inner];
        let beyond = (value(end) - value(next)) * rise / (value(next) - value(inner));
        if beyond.is_finite() {
            scores[end] = quantiles[next] + beyond.clamp(-FARTHEST, FARTHEST);
        }
    };
    let last = order.len() - 1;
    let tail = order.len() / TAIL_PARTS;
    extend(0, 1, tail);
    extend(last, last - 1, last - tail);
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
        assert!(verdict(1, |_, z| z + 1.0).message().contains("lies above"));
        assert!(
            verdict(1, |_, z| 3.0 * z)
                .message()
                .contains("strays further")
        );
        assert!(
            !verdict(1, |row, z| if row == 7.0 { 13.0 } else { z }).passed,
            "one wild value must show"
        );
        assert!(
            verdict(1, |_, z| 0.3 * z)
                .message()
                .contains("scatters less")
        );
        assert!(
            verdict(1, |row, z| 1.3 * libm::sin(0.3 * row) + 0.3 * z)
                .message()
                .contains("long stretches")
        );
        let repeated = |row: f64, z: f64| 1.3 * libm::sin((row % 20.0).powi(2)) + 0.3 * z;
        assert!(verdict(1, repeated).message().contains("in each replicate"));
    }
}
