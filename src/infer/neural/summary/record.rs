//! A *record* is a series' present cells, column after column, each on its column's scale.

use crate::flow::{Scales, golden_sequence};
use crate::math::sd;
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use ndarray::{ArrayView1, Axis};
use serde::{Deserialize, Serialize};

/// Keeps the logarithm of the sd of a constant record's steps finite.
const LEAST_SD: f64 = 1e-6;

pub type Record = Vec<Cell>;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Cell {
    pub value: f32,
    /// The width of what rounds to it. Zero in a continuous column.
    pub width: f32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Columns(Vec<Column>);

#[derive(Clone, Serialize, Deserialize)]
struct Column {
    scale: Scales,
    cells: usize,
}

impl Columns {
    /// `sample` holds the cells of some simulated series, whose columns have these `lengths`.
    pub fn fit(sample: &[Vec<f64>], lengths: impl Iterator<Item = usize>) -> Self {
        let mut columns = Vec::new();
        let mut start = 0;
        for cells in lengths {
            let own = sample.iter().flat_map(|series| &series[start..][..cells]);
            let values: Vec<f64> = own.copied().collect();
            columns.push(Column {
                scale: best_scale(&values, cells),
                cells,
            });
            start += cells;
        }
        Self(columns)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn record(&self, cells: &[f64]) -> Record {
        let scales = self
            .0
            .iter()
            .flat_map(|column| std::iter::repeat_n(&column.scale, column.cells));
        let cell = |(scale, value): (&Scales, &f64)| {
            let at = |place| scaled(scale, *value, place);
            let width = if scale.is_discrete() {
                at(0.5) - at(-0.5)
            } else {
                0.0
            };
            Cell {
                value: at(0.0),
                width,
            }
        };
        scales.zip(cells).map(cell).collect()
    }

    /// Whether columns from a file make a record of this many cells.
    pub fn fits(&self, cells: usize) -> bool {
        let add = |sum: usize, column: &Column| sum.checked_add(column.cells);
        self.0.iter().try_fold(0, add) == Some(cells)
            && self.0.iter().all(|column| column.scale.width() == 1)
    }
}

impl Store for Columns {
    type Stored = Vec<schema::SeriesColumn>;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        let store = |column: &Column| schema::SeriesColumn {
            scale: column.scale.store(arrays),
            cells: column.cells,
        };
        self.0.iter().map(store).collect()
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let mut columns = Vec::new();
        for schema::SeriesColumn { scale, cells } in stored {
            let scale = Store::restore(scale, arrays)?;
            columns.push(Column { scale, cells });
        }
        Some(Self(columns))
    }
}

fn scaled(scale: &Scales, value: f64, place: f64) -> f32 {
    scale.apply([&value], |_| place).sum()
}

/// All series together have heavy tails whenever the noise level is unknown, which is no reason for an asinh. So one is
/// used only if it suits the steps within each series. `values` has one series of this `length` after another.
fn best_scale(values: &[f64], length: usize) -> Scales {
    let matrix = ArrayView1::from(values).insert_axis(Axis(1));
    let usual = Scales::fit(matrix, true);
    let linear = Scales::fit_linear(matrix);
    let fit = |scale: &Scales| -> f64 {
        values
            .chunks(length)
            .map(|series| random_walk_log_likelihood(scale, series))
            .sum()
    };
    if fit(&linear) > fit(&usual) {
        linear
    } else {
        usual
    }
}

/// But for a constant, if on this scale the series moves by normal steps with an sd of their own.
fn random_walk_log_likelihood(scale: &Scales, series: &[f64]) -> f64 {
    let place = |at: usize| golden_sequence(at) - 0.5;
    let value = |at: usize| f64::from(scaled(scale, series[at], place(at)));
    let values: Vec<f64> = (0..series.len()).map(value).collect();
    let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let log_slope = |at: usize| scale.log_slope([&series[at]], |_| place(at));
    let log_slopes: f64 = (1..series.len()).map(log_slope).sum();
    log_slopes - steps.len() as f64 * libm::log(sd(&steps).max(LEAST_SD))
}
