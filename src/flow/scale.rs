//! From the user's numbers to ones that a network can learn: centred, of unit spread, light-tailed and continuous.
//!
//! Each column's map is monotone and does not depend on the context, so its slope is a constant factor of a likelihood.

use crate::math::{mean, quantile, sd, sorted};
use ndarray::{ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

/// How each column of a matrix is scaled.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scales(Vec<Scale>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Scale {
    /// The spacing of a column of counts or other repeating values, or zero. Each is spread over its cell.
    cell: f64,
    /// Ascending values that have a probability of their own in a continuous column, such as a floor. The axis is cut
    /// open at each, and the value is spread over the gap.
    atoms: Vec<f64>,
    gap: f64,
    /// The origin and the unit of an asinh, which is a logarithm far from its origin.
    bend: Option<(f64, f64)>,
    centre: f64,
    spread: f64,
}

/// A column's scale is chosen from at most this many of its values.
const SAMPLE: usize = 4000;
/// A bend must make the column likelier under a normal by this many nats a value.
const WORTHWHILE: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    #[default]
    Robust,
    /// By the mean and sd alone, for comparison.
    Zscore,
}

impl Scaling {
    pub fn fit(self, matrix: ArrayView2<f64>, dequantise: bool) -> Scales {
        let standard = |column: ArrayView1<f64>| {
            let values = sorted(column.iter().copied());
            Scale {
                centre: mean(&values),
                spread: Some(sd(&values)).filter(|&sd| sd > 0.0).unwrap_or(1.0),
                ..Scale::NONE
            }
        };
        match self {
            Self::Robust => Scales::fit(matrix, dequantise),
            Self::Zscore => Scales(matrix.columns().into_iter().map(standard).collect()),
        }
    }
}

impl Scales {
    /// Scaled values are held to this many spreads.
    pub const FARTHEST: f32 = 50.0;

    /// NaN cells are left out. With `dequantise`, repeating values will be spread out.
    pub fn fit(matrix: ArrayView2<f64>, dequantise: bool) -> Self {
        Self(
            matrix
                .columns()
                .into_iter()
                .map(|column| Scale::fit(column, dequantise, true))
                .collect(),
        )
    }

    /// Like [`Self::fit`] with `dequantise`, but without a bend.
    pub fn fit_straight(matrix: ArrayView2<f64>) -> Self {
        Self(
            matrix
                .columns()
                .into_iter()
                .map(|column| Scale::fit(column, true, false))
                .collect(),
        )
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Whether any value is spread out, so that its probability is an integral.
    pub fn is_discrete(&self) -> bool {
        self.0
            .iter()
            .any(|scale| scale.cell > 0.0 || !scale.atoms.is_empty())
    }

    /// Scales a row. `place` gives for a column where in its cell a repeating value goes, from −½ to ½. NaN becomes 0.
    pub fn apply<'a>(
        &self,
        row: impl IntoIterator<Item = &'a f64>,
        mut place: impl FnMut(usize) -> f64,
    ) -> impl Iterator<Item = f32> {
        self.0
            .iter()
            .zip(row)
            .enumerate()
            .map(move |(column, (scale, &value))| {
                let scaled = (bent(scale.bend, scale.opened(value, || place(column)))
                    - scale.centre)
                    / scale.spread;
                if value.is_nan() {
                    0.0
                } else {
                    (scaled as f32).clamp(-Self::FARTHEST, Self::FARTHEST)
                }
            })
    }

    /// The log of the slope of [`Self::apply`], summed over a row.
    pub fn log_slope<'a>(
        &self,
        row: impl IntoIterator<Item = &'a f64>,
        place: impl Fn(usize) -> f64,
    ) -> f64 {
        let each = self
            .0
            .iter()
            .zip(row)
            .enumerate()
            .map(|(column, (scale, &value))| {
                log_slope(scale.bend, scale.opened(value, || place(column)))
                    - libm::log(scale.spread)
            });
        each.sum()
    }

    /// The inverse of [`Self::apply`] for a column that was not dequantised.
    pub fn restore(&self, column: usize, scaled: f32) -> f64 {
        let scale = &self.0[column];
        let value = f64::from(scaled) * scale.spread + scale.centre;
        scale
            .bend
            .map_or(value, |(origin, unit)| origin + unit * libm::sinh(value))
    }
}

impl Scale {
    const NONE: Self = Self {
        cell: 0.0,
        atoms: Vec::new(),
        gap: 0.0,
        bend: None,
        centre: 0.0,
        spread: 1.0,
    };

    fn fit(column: ArrayView1<f64>, dequantise: bool, may_bend: bool) -> Self {
        let values = sorted(
            column
                .iter()
                .copied()
                .step_by(column.len().div_ceil(SAMPLE).max(1)),
        );
        let mut scale = Self::NONE;
        if values.is_empty() {
            return scale;
        }
        let smallest = values
            .iter()
            .map(|value| value.abs())
            .filter(|&size| size > 0.0)
            .fold(f64::INFINITY, f64::min);
        if dequantise {
            scale.find_repeats(&values);
        }
        let place = |index: usize| (index as f64 * 0.618_033_988_749_895).fract() - 0.5;
        let values = sorted(
            values
                .iter()
                .enumerate()
                .map(|(index, &value)| scale.opened(value, || place(index))),
        );
        let median = quantile(&values, 0.5);
        let spread = quantile(&values, 0.75) - quantile(&values, 0.25);
        let mut bends = vec![
            (median, spread),
            (median, 0.3 * spread),
            (median, 0.1 * spread),
        ];
        if values[0] >= -scale.cell - scale.gap && smallest.is_finite() {
            bends.extend([(0.0, smallest.max(scale.gap)), (0.0, median.max(smallest))]);
        }
        // The mean log density of the values, if they are normal once bent.
        let fitness = |bend| {
            let slopes: f64 = values.iter().map(|&value| log_slope(bend, value)).sum();
            slopes / values.len() as f64
                - libm::log(sd(&values
                    .iter()
                    .map(|&value| bent(bend, value))
                    .collect::<Vec<_>>()))
        };
        let plain = (fitness(None) + WORTHWHILE, None);
        let scored = bends
            .into_iter()
            .filter(|&(_, unit)| may_bend && unit > 0.0)
            .map(|bend| (fitness(Some(bend)), Some(bend)));
        scale.bend = scored
            .fold(plain, |best, next| {
                if next.0 > best.0 || best.0.is_nan() {
                    next
                } else {
                    best
                }
            })
            .1;
        let values: Vec<f64> = values
            .iter()
            .map(|&value| bent(scale.bend, value))
            .collect();
        scale.centre = quantile(&values, 0.5);
        scale.spread = robust_spread(&values);
        scale
    }

    fn find_repeats(&mut self, values: &[f64]) {
        let groups: Vec<&[f64]> = values.chunk_by(|a, b| a == b).collect();
        let repeated = || groups.iter().filter(|group| group.len() > 1);
        let steps = groups.windows(2).map(|pair| pair[1][0] - pair[0][0]);
        // Steps at the level of rounding error are one value reached by two routes.
        let rounding = 1e-9 * robust_spread(values);
        let step = steps
            .filter(|&step| step > rounding)
            .fold(f64::INFINITY, f64::min);
        let on_lattice = |group: &&[f64]| {
            let steps = (group[0] - values[0]) / step;
            (steps - steps.round()).abs() < 1e-6
        };
        if step.is_finite() && repeated().count() > 0 && groups.iter().all(on_lattice) {
            self.cell = step;
        } else {
            self.atoms = repeated()
                .filter(|group| group.len() > 2 + values.len() / 200)
                .map(|group| group[0])
                .collect();
            self.gap = if self.atoms.is_empty() {
                0.0
            } else {
                0.25 * robust_spread(values)
            };
        }
    }

    fn opened(&self, value: f64, place: impl FnOnce() -> f64) -> f64 {
        if self.cell > 0.0 {
            return value + self.cell * place();
        }
        let below = self.atoms.partition_point(|&atom| atom < value);
        let within = if self.atoms.get(below) == Some(&value) {
            place() + 0.5
        } else {
            0.0
        };
        value + self.gap * (below as f64 + within)
    }
}

fn bent(bend: Option<(f64, f64)>, value: f64) -> f64 {
    bend.map_or(value, |(origin, unit)| libm::asinh((value - origin) / unit))
}

fn log_slope(bend: Option<(f64, f64)>, value: f64) -> f64 {
    bend.map_or(0.0, |(origin, unit)| {
        -libm::log(libm::hypot(value - origin, unit))
    })
}

/// The sd that the interquartile range implies, but enough to keep the far quantiles within a few spreads.
fn robust_spread(values: &[f64]) -> f64 {
    let range = |tail: f64| quantile(values, 1.0 - tail) - quantile(values, tail);
    let choices = [
        (range(0.25) / 1.349).max(range(0.01) / 8.0),
        range(0.0),
        mean(values).abs(),
    ];
    choices
        .into_iter()
        .find(|&spread| spread > 0.0 && spread.is_finite())
        .unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use ndarray::Array2;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    /// A column made from normal numbers, scaled and sorted.
    fn scaled(make: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut rng = Seed(1).rng();
        let column = Array2::from_shape_simple_fn((2000, 1), || make(rng.sample(StandardNormal)));
        let scales = Scales::fit(column.view(), true);
        sorted(column.iter().map(|value| {
            scales
                .apply([value], |_| rng.random::<f64>() - 0.5)
                .sum::<f32>()
                .into()
        }))
    }

    #[test]
    fn awkward_columns_become_continuous_with_unit_spread_and_light_tails() {
        type Column = (&'static str, fn(f64) -> f64);
        let columns: [Column; 7] = [
            ("offset", |z| 1e6 + 1e-3 * z),
            ("lognormal", |z| libm::exp(5.0 * z)),
            ("heavy tails", |z| libm::sinh(4.0 * z)),
            ("counts", |z| libm::exp(2.0 * z).floor()),
            ("tenths", |z| (3.0 * z).round() / 10.0),
            ("yes or no", |z| f64::from(z > 1.0)),
            ("floored", |z| z.max(0.0)),
        ];
        for (name, make) in columns {
            let values = scaled(make);
            assert!(
                (0.5..2.0).contains(&sd(&values)),
                "{name}: sd {}",
                sd(&values)
            );
            assert!(
                values[0] > -7.0 && values[1999] < 7.0,
                "{name}: {} to {}",
                values[0],
                values[1999]
            );
            assert!(
                values.chunk_by(|a, b| a == b).count() > 1990,
                "{name} repeats"
            );
        }
    }
}
