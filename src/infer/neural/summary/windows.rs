//! A series cut into overlapping windows, one ending at each row, as the inputs of a network.
//!
//! A *record* is a series' present cells, column after column. Simulations share the data's times and gaps, so which
//! cells make up a window, and how far apart they are in time, is worked out once.

use crate::data::Series;
use crate::flow::Scales;
use crate::math::{mean, sd};
use crate::nn::Lanes;
use crate::nn::lanes::cells_mut;
use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A window holds this many of each column's latest values.
const SPAN: usize = 5;
/// The scales come from this many records.
const SAMPLE: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub struct Windows {
    /// For each window and column, the places in a record of its values, the latest first. A series' first value
    /// stands in for those before it.
    places: Array2<[u32; SPAN]>,
    /// For each window, what does not depend on the values: its time, and the gaps between its values.
    timing: Array2<f32>,
    columns: Vec<Column>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Column {
    places: Range<usize>,
    scale: Scales,
    /// The mean and sd of the raw values, which the network sees too: rates are often simpler in them.
    raw: [f64; 2],
    /// One over the sd of the change from one scaled value to the next.
    gain: f32,
}

impl Windows {
    /// `records` are simulated on the pattern of the named `columns` of `series`.
    pub fn new(series: &Series, columns: &[String], records: ArrayView2<f64>) -> Self {
        let time = |row: usize| series.times.as_ref().map_or(row as f64, |times| times[row]);
        let mut places = Array2::from_elem((series.rows(), columns.len()), [0; SPAN]);
        let mut timing = Array2::from_elem((series.rows(), 2 + columns.len() * SPAN), f64::NAN);
        let (mut next, mut fitted) = (0, Vec::new());
        for (column, name) in columns.iter().enumerate() {
            let first = next;
            for (index, group) in series.groups.iter().enumerate() {
                let (mut recent, mut times) = (None, [group.start; SPAN]);
                for row in group.rows.clone() {
                    if !series.columns[name][row].is_nan() {
                        let recent: &mut [u32; SPAN] = recent.get_or_insert([next; SPAN]);
                        recent.rotate_right(1);
                        times.rotate_right(1);
                        (recent[0], times[0], next) = (next, time(row), next + 1);
                    }
                    places[[row, column]] = recent.unwrap_or([first; SPAN]);
                    (timing[[row, 0]], timing[[row, 1]]) = (time(row) - group.start, index as f64);
                    let later = std::iter::once(time(row)).chain(times);
                    for (lag, (later, earlier)) in later.zip(times).enumerate() {
                        timing[[row, 2 + column * SPAN + lag]] = (later - earlier).sqrt();
                    }
                }
            }
            let sample = records.slice(s![..records.nrows().min(SAMPLE), first as usize..next as usize]);
            fitted.push(Column::fit(first as usize..next as usize, sample));
        }
        // Gaps that vary only as the first windows fill say nothing that the time does not.
        let varies =
            |values: &ArrayView1<f64>| values.iter().skip(SPAN).any(|value| (value / values[SPAN] - 1.0).abs() > 1e-6);
        let kept: Vec<Vec<f64>> = timing.columns().into_iter().filter(varies).map(|values| values.to_vec()).collect();
        let standard: Vec<_> = kept.iter().map(|values| (values, mean(values), sd(values))).collect();
        let timing = Array2::from_shape_fn((series.rows(), kept.len()), |(row, index)| {
            let (values, centre, spread) = standard[index];
            ((values[row] - centre) / spread) as f32
        });
        Self { places, timing, columns: fitted }
    }

    pub fn count(&self) -> usize {
        self.places.nrows()
    }

    /// How many inputs a window makes.
    pub fn width(&self) -> usize {
        self.timing.ncols() + self.columns.len() * (SPAN + 1)
    }

    /// Each cell of a record in two forms: scaled, and raw but standardised.
    pub fn prepare(&self, record: ArrayView1<f64>) -> Vec<[f32; 2]> {
        let cells =
            self.columns.iter().flat_map(|column| column.places.clone().map(move |place| (column, record[place])));
        let both = |(column, value): (&Column, f64)| {
            [column.scaled(value), ((value - column.raw[0]) / column.raw[1]).clamp(-6.0, 6.0) as f32]
        };
        cells.map(both).collect()
    }

    /// Writes one window of a prepared record into one row of a block.
    #[inline]
    pub fn write(&self, record: &[[f32; 2]], window: usize, block: &mut [Lanes], row: usize) {
        let (values, timing) = block.split_at_mut(self.columns.len() * (SPAN + 1));
        let inputs = values.as_chunks_mut::<{ SPAN + 1 }>().0;
        for ((inputs, column), places) in inputs.iter_mut().zip(&self.columns).zip(self.places.row(window)) {
            let cells = places.map(|place| record[place as usize]);
            (cells_mut(&mut inputs[0])[row], cells_mut(&mut inputs[1])[row]) = (cells[0][0], cells[0][1]);
            for lag in 1..SPAN {
                cells_mut(&mut inputs[lag + 1])[row] = (cells[lag - 1][0] - cells[lag][0]) * column.gain;
            }
        }
        timing.iter_mut().zip(self.timing.row(window)).for_each(|(lanes, &value)| cells_mut(lanes)[row] = value);
    }

    /// Whether windows from a file are over a record of this many cells.
    pub fn fits(&self, cells: usize) -> bool {
        let next =
            |end, Column { places, .. }: &Column| (places.start == end && end <= places.end).then_some(places.end);
        self.columns.iter().try_fold(0, next) == Some(cells)
            && (self.count() > 0 && self.places.dim() == (self.timing.nrows(), self.columns.len()))
            && self.places.iter().flatten().all(|&place| (place as usize) < cells)
    }
}

impl Column {
    fn fit(places: Range<usize>, sample: ArrayView2<f64>) -> Self {
        let values: Vec<f64> = sample.iter().copied().collect();
        let scale = Scales::fit(ArrayView1::from(&values).insert_axis(ndarray::Axis(1)), false);
        let spread = |values: &[f64]| Some(sd(values)).filter(|&spread| spread > 0.0).unwrap_or(1.0);
        let mut column = Self { places, scale, raw: [mean(&values), spread(&values)], gain: 1.0 };
        let scaled: Vec<f64> = values.iter().map(|&value| column.scaled(value).into()).collect();
        let changes = scaled.chunks(sample.ncols()).flat_map(|record| record.windows(2).map(|pair| pair[1] - pair[0]));
        column.gain = 1.0 / spread(&changes.collect::<Vec<_>>()) as f32;
        column
    }

    fn scaled(&self, value: f64) -> f32 {
        self.scale.apply([&value], |_| 0.0).sum()
    }
}
