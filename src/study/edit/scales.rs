//! The sizes of a column on which a starter centres its priors.
//!
//! Each has one significant figure, since the model travels in links that leave the data out.

use crate::data::Series;
use crate::math::{mean, quantile, rounded, sd, sorted};
use std::f64::consts::PI;

/// Stands in for a first value of zero, and for the noise of a column too short to show any, as a share of its sd.
const NEARLY_ZERO: f64 = 0.01;
/// A value is clearly on one side of the mean beyond this share of the column's sd.
const CLEAR_OF_MEAN: f64 = 0.4;
/// A logistic curve is near its top, at nine tenths, about this far through the usual record of one.
const SATURATION: f64 = 0.55;
/// A running total has this many rows at least, since a few counts may rise in turn by chance.
const FEWEST_TOTALS: usize = 12;
/// Over a smaller ratio of values, fixed noise cannot be told from proportional noise, and a model of both mixes badly.
const WIDE: f64 = 5.0;

/// One column: the times and values of each replicate that has any.
pub struct Column(Vec<(Vec<f64>, Vec<f64>)>);

impl Column {
    pub fn of(series: &Series, name: &str) -> Self {
        let times = series.times.as_deref().unwrap_or_default();
        let values = series.column(name).unwrap_or_default();
        let replicates = series.groups.iter().map(|group| {
            let rows = group.rows.clone().filter(|&row| !values[row].is_nan());
            rows.map(|row| (times[row], values[row]))
                .unzip::<_, _, Vec<_>, Vec<_>>()
        });
        Self(replicates.filter(|(times, _)| !times.is_empty()).collect())
    }

    pub fn of_one_value(value: f64) -> Self {
        Self(vec![(vec![0.0], vec![value])])
    }

    fn values(&self) -> Vec<f64> {
        self.0
            .iter()
            .flat_map(|(_, values)| values)
            .copied()
            .collect()
    }

    /// The median over the replicates, of those for which it is finite.
    fn typical(&self, measure: impl Fn(&[f64], &[f64]) -> f64) -> f64 {
        let each = self.0.iter().map(|(times, values)| measure(times, values));
        let all = sorted(each.filter(|value| value.is_finite()));
        all.get(all.len() / 2).copied().unwrap_or(f64::NAN)
    }

    /// Whether its values are `counts`, or range `wide`.
    pub fn is(&self, quality: &str) -> bool {
        let values = self.values();
        let sizes = sorted(values.iter().map(|value| value.abs()));
        match quality {
            "counts" => values
                .iter()
                .all(|&value| value >= 0.0 && value.fract() == 0.0),
            "wide" => sizes
                .first()
                .zip(sizes.last())
                .is_some_and(|(least, most)| WIDE * least < *most),
            _ => false,
        }
    }

    /// Whether it never falls and levels off. New cases may rise throughout, but then they do so ever faster.
    pub fn is_like_a_running_total(&self) -> bool {
        self.0.iter().all(|(_, values)| {
            let rises: Vec<f64> = values.array_windows().map(|[a, b]| b - a).collect();
            let steepest = rises.iter().copied().fold(0.0, f64::max);
            let last = mean(&rises[rises.len() * 3 / 4..]);
            values.len() >= FEWEST_TOTALS && values.is_sorted() && last < steepest / 10.0
        })
    }

    /// Nothing if no scale has this name. NaN if the column has no such scale, as one of zeros has no `peak`.
    pub fn scale(&self, name: &str) -> Option<f64> {
        let values = self.values();
        let positive = |value: f64| if value > 0.0 { value } else { f64::NAN };
        let peak = positive(values.iter().copied().fold(0.0, f64::max));
        let spread = positive(sd(&values));
        let span = |times: &[f64]| times[times.len() - 1] - times[0];
        // A first value that noise has made negative still tells how small the start is.
        let first = self.typical(|_, values| values[0].abs());
        let first = if first > 0.0 {
            first
        } else {
            NEARLY_ZERO * spread
        };
        let centre = mean(&values);
        let scale = match name {
            "first" => first,
            "peak" => peak,
            "centre" => centre,
            "mean" => positive(centre),
            // Wide enough to make up for the rounding of `centre`.
            "reach" => 3.0 * spread + 2.0 * (centre - rounded(centre, 1)).abs(),
            "floor" => self.least_noise().unwrap_or(NEARLY_ZERO * spread),
            "total" => positive(self.typical(|_, values| values.iter().sum())),
            "gap" => self.typical(|times, _| span(times) / (times.len() - 1) as f64),
            "growth" => {
                let folds = libm::log(9.0 * (peak / first).max(1.0));
                self.typical(|times, _| folds / (SATURATION * span(times)))
            }
            // The reciprocal of the time from the first row to the highest.
            "rise" => self.typical(|times, values| {
                let highest = (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b]));
                let peak = times.get(highest.unwrap_or(0).max(1));
                peak.map_or(f64::NAN, |peak| 1.0 / (peak - times[0]))
            }),
            "pace" => self.typical(|times, values| PI * crossings(values) / span(times)),
            _ => return None,
        };
        Some(rounded(scale, 1))
    }

    /// How far the smallest third of the values lie from the line between their neighbours.
    fn least_noise(&self) -> Option<f64> {
        let triples = self.0.iter().flat_map(|(_, values)| values.array_windows());
        let mut bends: Vec<_> = triples
            .map(|[a, b, c]| (b.abs(), (b - (a + c) / 2.0).abs()))
            .collect();
        bends.retain(|&(_, bend)| bend > 0.0);
        bends.sort_by(|a, b| a.0.total_cmp(&b.0));
        let lowest = sorted(
            bends[..bends.len().div_ceil(3)]
                .iter()
                .map(|&(_, bend)| bend),
        );
        (!lowest.is_empty()).then(|| quantile(&lowest, 0.5))
    }
}

/// A sine wave crosses its mean ω T / π times. Only clear crossings count, so that noise adds none.
fn crossings(values: &[f64]) -> f64 {
    let centre = mean(values);
    let margin = CLEAR_OF_MEAN * sd(values);
    let clear = values
        .iter()
        .filter(|&value| (value - centre).abs() > margin);
    let mut sides: Vec<_> = clear.map(|&value| value > centre).collect();
    sides.dedup();
    (sides.len().max(2) - 1) as f64
}
