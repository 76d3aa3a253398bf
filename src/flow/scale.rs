//! From the user's numbers to ones that a network can learn: centred, of unit spread, light-tailed and continuous.
//!
//! Each column's map is monotone and does not depend on the context, so its slope is a constant factor of a likelihood.

use crate::math::{mean, quantile, sd, sorted};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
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
    asinh: Option<Asinh>,
    centre: f64,
    spread: f64,
}

/// asinh((value − origin)/unit), which is a logarithm far from its origin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Asinh {
    origin: f64,
    unit: f64,
}

/// A column's scale is chosen from at most this many of its values.
const SAMPLE: usize = 4000;
/// An asinh must make the column likelier under a normal by this many nats a value.
const WORTHWHILE: f64 = 0.05;
/// The units tried for an asinh about the median, in interquartile ranges. Smaller ones suit heavier tails.
const ASINH_UNITS: [f64; 3] = [1.0, 0.3, 0.1];
/// Values that differ by less than this many spreads are one value, reached by two routes.
const ROUNDING: f64 = 1e-9;
/// A value is on a lattice if it is within this many steps of one of its points.
const LATTICE_TOLERANCE: f64 = 1e-6;
/// An atom is a value that is repeated more often than by chance: twice, and once more for each 200 values.
const CHANCE_REPEATS: usize = 2;
const VALUES_PER_REPEAT: usize = 200;
/// An atom is spread over this many spreads, which is wide enough for a spline to give it a bin.
const ATOM_GAP: f64 = 0.25;
/// The interquartile range of a standard normal.
const NORMAL_QUARTILE_RANGE: f64 = 1.349;
/// All but this share of the values, on each side, lie within a range of so many spreads.
const TAIL: f64 = 0.01;
const SPREADS_BETWEEN_TAILS: f64 = 8.0;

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
        let fit = |column| Scale::fit(column, dequantise, true);
        Self(matrix.columns().into_iter().map(fit).collect())
    }

    /// Like [`Self::fit`] with `dequantise`, but without an asinh.
    pub fn fit_linear(matrix: ArrayView2<f64>) -> Self {
        let fit = |column| Scale::fit(column, true, false);
        Self(matrix.columns().into_iter().map(fit).collect())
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
        let columns = self.0.iter().zip(row).enumerate();
        columns.map(move |(column, (scale, &value))| {
            let continuous = scale.dequantised(value, || place(column));
            let scaled = (transformed(scale.asinh, continuous) - scale.centre) / scale.spread;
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
        let columns = self.0.iter().zip(row).enumerate();
        let each = columns.map(|(column, (scale, &value))| {
            let continuous = scale.dequantised(value, || place(column));
            log_slope(scale.asinh, continuous) - libm::log(scale.spread)
        });
        each.sum()
    }

    /// The inverse of [`Self::apply`] for a column that was not dequantised.
    pub fn invert(&self, column: usize, scaled: f32) -> f64 {
        let scale = &self.0[column];
        let value = f64::from(scaled) * scale.spread + scale.centre;
        match scale.asinh {
            Some(Asinh { origin, unit }) => origin + unit * libm::sinh(value),
            None => value,
        }
    }
}

impl Scale {
    const NONE: Self = Self {
        cell: 0.0,
        atoms: Vec::new(),
        gap: 0.0,
        asinh: None,
        centre: 0.0,
        spread: 1.0,
    };

    fn fit(column: ArrayView1<f64>, dequantise: bool, may_use_asinh: bool) -> Self {
        let stride = column.len().div_ceil(SAMPLE).max(1);
        let sample = sorted(column.iter().copied().step_by(stride));
        let mut scale = Self::NONE;
        if sample.is_empty() {
            return scale;
        }
        if dequantise {
            scale.find_repeats(&sample);
        }
        let dequantised =
            |(index, &value)| scale.dequantised(value, || golden_sequence(index) - 0.5);
        let mut values = sorted(sample.iter().enumerate().map(dequantised));
        if may_use_asinh {
            scale.asinh = best_asinh(scale.asinh_candidates(&sample, &values), &values);
        }
        for value in &mut values {
            *value = transformed(scale.asinh, *value);
        }
        scale.centre = quantile(&values, 0.5);
        scale.spread = robust_spread(&values);
        scale
    }

    /// Some about the median, for heavy tails, and for a column that is never negative some that are like a logarithm.
    /// `values` are those of the `sample`, dequantised and sorted.
    fn asinh_candidates(&self, sample: &[f64], values: &[f64]) -> Vec<Asinh> {
        let median = quantile(values, 0.5);
        let quartile_range = quantile(values, 0.75) - quantile(values, 0.25);
        let about_median = |share| Asinh {
            origin: median,
            unit: share * quartile_range,
        };
        let mut candidates = ASINH_UNITS.map(about_median).to_vec();

        let sizes = sample.iter().map(|value| value.abs());
        let smallest = sizes
            .filter(|&size| size > 0.0)
            .fold(f64::INFINITY, f64::min);
        if values[0] >= -self.cell - self.gap && smallest.is_finite() {
            let units = [smallest.max(self.gap), median.max(smallest)];
            candidates.extend(units.map(|unit| Asinh { origin: 0.0, unit }));
        }
        candidates.retain(|asinh| asinh.unit > 0.0);
        candidates
    }

    /// Sets `cell` if the sorted values repeat on a lattice, and otherwise `atoms` and `gap`.
    fn find_repeats(&mut self, values: &[f64]) {
        let spread = robust_spread(values);
        let groups: Vec<&[f64]> = values.chunk_by(|a, b| a == b).collect();
        let steps = groups.windows(2).map(|pair| pair[1][0] - pair[0][0]);
        let step = steps
            .filter(|&step| step > ROUNDING * spread)
            .fold(f64::INFINITY, f64::min);
        let is_on_lattice = |group: &&[f64]| {
            let steps = (group[0] - values[0]) / step;
            (steps - steps.round()).abs() < LATTICE_TOLERANCE
        };
        let has_repeats = groups.len() < values.len();
        if step.is_finite() && has_repeats && groups.iter().all(is_on_lattice) {
            self.cell = step;
            return;
        }
        let by_chance = CHANCE_REPEATS + values.len() / VALUES_PER_REPEAT;
        let frequent = groups.iter().filter(|group| group.len() > by_chance);
        self.atoms = frequent.map(|group| group[0]).collect();
        if !self.atoms.is_empty() {
            self.gap = ATOM_GAP * spread;
        }
    }

    fn dequantised(&self, value: f64, place: impl FnOnce() -> f64) -> f64 {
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

impl Store for Scales {
    type Stored = Vec<schema::Scale>;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        self.0.store(arrays)
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Store::restore(stored, arrays).map(Self)
    }
}

impl Store for Scale {
    type Stored = schema::Scale;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Scale {
            cell: schema::Real(self.cell),
            atoms: arrays.put(&self.atoms),
            gap: schema::Real(self.gap),
            asinh: self.asinh.map(|asinh| schema::Asinh {
                origin: schema::Real(asinh.origin),
                unit: schema::Real(asinh.unit),
            }),
            centre: schema::Real(self.centre),
            spread: schema::Real(self.spread),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            cell: stored.cell.0,
            atoms: arrays.take(stored.atoms)?,
            gap: stored.gap.0,
            asinh: stored.asinh.map(|asinh| Asinh {
                origin: asinh.origin.0,
                unit: asinh.unit.0,
            }),
            centre: stored.centre.0,
            spread: stored.spread.0,
        })
    }
}

/// Numbers from 0 to 1 that are evenly spread however many are taken, and that fall in step with no pattern.
pub fn golden_sequence(index: usize) -> f64 {
    (index as f64 * 0.618_033_988_749_895).fract()
}

/// The candidate that makes the values most nearly normal, if any is worthwhile.
fn best_asinh(candidates: Vec<Asinh>, values: &[f64]) -> Option<Asinh> {
    let mut best = None;
    let mut best_fit = normal_fit(None, values) + WORTHWHILE;
    for candidate in candidates {
        let fit = normal_fit(Some(candidate), values);
        if fit > best_fit || best_fit.is_nan() {
            best = Some(candidate);
            best_fit = fit;
        }
    }
    best
}

/// The mean log density of the values if they are normal once transformed, but for a constant.
fn normal_fit(asinh: Option<Asinh>, values: &[f64]) -> f64 {
    let log_slopes: f64 = values.iter().map(|&value| log_slope(asinh, value)).sum();
    let normal: Vec<f64> = values
        .iter()
        .map(|&value| transformed(asinh, value))
        .collect();
    log_slopes / values.len() as f64 - libm::log(sd(&normal))
}

fn transformed(asinh: Option<Asinh>, value: f64) -> f64 {
    match asinh {
        Some(Asinh { origin, unit }) => libm::asinh((value - origin) / unit),
        None => value,
    }
}

fn log_slope(asinh: Option<Asinh>, value: f64) -> f64 {
    match asinh {
        Some(Asinh { origin, unit }) => -libm::log(libm::hypot(value - origin, unit)),
        None => 0.0,
    }
}

/// The sd that the interquartile range implies, but enough to keep the far quantiles within a few spreads.
fn robust_spread(values: &[f64]) -> f64 {
    let range = |tail: f64| quantile(values, 1.0 - tail) - quantile(values, tail);
    let choices = [
        (range(0.25) / NORMAL_QUARTILE_RANGE).max(range(TAIL) / SPREADS_BETWEEN_TAILS),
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
