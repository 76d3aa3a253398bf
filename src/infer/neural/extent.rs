//! The range of an observed column over the valid runs, which the data are checked against.

use super::runs;
use crate::flow::Scales;
use crate::simulate::{Bank, Status};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use ndarray::{ArrayView1, Axis};
use std::rc::Rc;

/// A value may lie beyond the range by this share of it, on the column's own scale.
const MARGIN: f32 = 0.1;
/// In spreads. A constant column needs room for rounding, and one with heavy tails must not excuse everything.
const LEAST_MARGIN: f32 = 1e-6;
const MOST_MARGIN: f32 = 1.0;

#[derive(Clone)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
    scale: Scales,
}

impl Extent {
    pub fn of_columns(banks: &[Rc<Bank>]) -> Vec<Self> {
        let width = banks[0].columns.len();
        let of_column = |column| {
            let valid = runs::all(banks).filter(|run| run.status == Status::Ok);
            let values: Vec<f64> = valid.flat_map(|run| run.column(column, width)).collect();
            Self::of(&values)
        };
        (0..width).map(of_column).collect()
    }

    fn of(values: &[f64]) -> Self {
        Self {
            low: values.iter().copied().fold(f64::NAN, f64::min),
            high: values.iter().copied().fold(f64::NAN, f64::max),
            scale: Scales::fit(ArrayView1::from(values).insert_axis(Axis(1)), false),
        }
    }

    /// Whether a value is beyond the range by more than one more simulation could well have been.
    pub fn excludes(&self, value: f64) -> bool {
        let scale = |value: f64| self.scale.apply([&value], |_| 0.0).sum::<f32>();
        let [low, high, scaled] = [self.low, self.high, value].map(scale);
        let margin = (MARGIN * (high - low)).clamp(LEAST_MARGIN, MOST_MARGIN);
        let is_outside = value < self.low || value > self.high;
        let is_past_margin = scaled < low - margin || scaled > high + margin;
        let is_off_scale = scaled.abs() >= Scales::FARTHEST;
        is_outside && (is_past_margin || is_off_scale)
    }
}

impl Store for Extent {
    type Stored = schema::Extent;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Extent {
            low: schema::Real(self.low),
            high: schema::Real(self.high),
            scale: self.scale.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            low: stored.low.0,
            high: stored.high.0,
            scale: Store::restore(stored.scale, arrays)?,
        })
    }
}
