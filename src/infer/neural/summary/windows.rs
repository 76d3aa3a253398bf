//! A series as a network sees it: at each row, what came before, and the values to predict.

use super::layout::{LAGS, Layout, Position, Regression};
use super::record::{Cell, Columns, Record};
use super::timing;
use crate::data::Series;
use crate::nn::Lanes;
use crate::nn::lanes::{cells_mut, set_row};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// A column's inputs: its latest value, and then its latest innovations.
pub const PAST: usize = 1 + LAGS;

#[derive(Clone, Serialize, Deserialize)]
pub struct Windows {
    pub columns: Columns,
    layout: Layout,
    /// For each row, the inputs that do not depend on the values.
    timing: Array2<f32>,
}

/// One column's values to predict, for a block of windows.
#[derive(Clone, Default)]
pub struct Targets {
    pub innovation: Lanes,
    /// What rounding adds to the innovation's variance.
    pub rounding_variance: Lanes,
    /// One where there is a value to predict, and otherwise zero.
    pub weight: Lanes,
}

impl Windows {
    /// `records` are simulated on the pattern of the `names` columns of `series`.
    pub fn new(series: &Series, names: &[String], columns: Columns, records: &[Record]) -> Self {
        let (layout, gaps) = Layout::new(series, names, records);
        Self {
            columns,
            timing: timing::inputs(series, &layout, &gaps, records),
            layout,
        }
    }

    pub fn count(&self) -> usize {
        self.layout.positions.nrows()
    }

    /// How many inputs a window makes: each column's past, then the timing.
    pub fn width(&self) -> usize {
        self.columns.count() * PAST + self.timing.ncols()
    }

    /// Writes one window of a record into one row of a block.
    #[inline]
    pub fn write(
        &self,
        record: &[Cell],
        window: usize,
        inputs: &mut [Lanes],
        targets: &mut [Targets],
        row: usize,
    ) {
        let (pasts, timing) = inputs.split_at_mut(targets.len() * PAST);
        let (pasts, _) = pasts.as_chunks_mut::<PAST>();
        let columns = pasts.iter_mut().zip(targets);
        for ((past, targets), &position) in columns.zip(self.layout.positions.row(window)) {
            self.write_past(record, position, past, row);
            self.write_target(record, position, targets, row);
        }
        let inputs = self.timing.row(window);
        set_row(timing, row, inputs.as_slice().expect("a row is contiguous"));
    }

    /// What lies before the replicate's start is zero.
    #[inline(always)]
    fn write_past(
        &self,
        record: &[Cell],
        position: Position,
        past: &mut [Lanes; PAST],
        row: usize,
    ) {
        let place = position.place as usize;
        let earlier = position.earlier as usize;
        cells_mut(&mut past[0])[row] = if earlier > 0 {
            record[place - 1].value
        } else {
            0.0
        };
        for (lag, lanes) in past.iter_mut().enumerate().skip(1) {
            cells_mut(lanes)[row] = if earlier >= lag {
                self.layout.innovation(record, place - lag)
            } else {
                0.0
            };
        }
    }

    #[inline(always)]
    fn write_target(&self, record: &[Cell], position: Position, targets: &mut Targets, row: usize) {
        let place = position.place as usize;
        let gain = if position.is_present {
            self.layout.regressions[place].gain
        } else {
            0.0
        };
        let (innovation, width) = if gain > 0.0 {
            (
                self.layout.innovation(record, place),
                gain * record[place].width,
            )
        } else {
            (0.0, 0.0)
        };
        cells_mut(&mut targets.innovation)[row] = innovation;
        // The variance of a uniform number.
        cells_mut(&mut targets.rounding_variance)[row] = width * width / 12.0;
        cells_mut(&mut targets.weight)[row] = f32::from(gain > 0.0);
    }

    /// Whether windows from a file are over a record of this many cells.
    pub fn fits(&self, cells: usize) -> bool {
        self.columns.fits(cells) && self.layout.fits(cells)
    }
}

impl Store for Windows {
    type Stored = schema::Windows;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        let Layout {
            positions,
            regressions,
        } = &self.layout;
        schema::Windows {
            columns: self.columns.store(arrays),
            rows: self.count(),
            places: arrays.put_each(positions.iter().map(|it| it.place)),
            earlier: arrays.put_each(positions.iter().map(|it| it.earlier)),
            present: arrays.put_each(positions.iter().map(|it| u8::from(it.is_present))),
            slopes: arrays.put_each(regressions.iter().map(|it| it.slope)),
            offsets: arrays.put_each(regressions.iter().map(|it| it.offset)),
            gains: arrays.put_each(regressions.iter().map(|it| it.gain)),
            timing_inputs: self.timing.ncols(),
            timing: arrays.put_each(self.timing.iter().copied()),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let columns: Columns = Store::restore(stored.columns, arrays)?;
        let positions = zip_exactly(
            arrays.take(stored.places)?,
            arrays.take(stored.earlier)?,
            arrays.take(stored.present)?,
            |place, earlier, present| Position {
                place,
                earlier,
                is_present: present != 0,
            },
        )?;
        let regressions = zip_exactly(
            arrays.take(stored.slopes)?,
            arrays.take(stored.offsets)?,
            arrays.take(stored.gains)?,
            |slope, offset, gain| Regression {
                slope,
                offset,
                gain,
            },
        )?;
        let positions = Array2::from_shape_vec((stored.rows, columns.count()), positions).ok()?;
        let timing = arrays.take(stored.timing)?;
        Some(Self {
            columns,
            layout: Layout {
                positions,
                regressions,
            },
            timing: Array2::from_shape_vec((stored.rows, stored.timing_inputs), timing).ok()?,
        })
    }
}

/// None unless the three are of one length.
fn zip_exactly<A, B, C, T>(
    a: Vec<A>,
    b: Vec<B>,
    c: Vec<C>,
    join: impl Fn(A, B, C) -> T,
) -> Option<Vec<T>> {
    if a.len() != b.len() || a.len() != c.len() {
        return None;
    }
    let triples = a.into_iter().zip(b).zip(c);
    Some(triples.map(|((a, b), c)| join(a, b, c)).collect())
}
