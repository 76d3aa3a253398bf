//! Where a series' cells are in a record, and a first guess at each from the one before.
//!
//! Simulations share the data's times and gaps, so this is worked out once. A value is given to a network as its
//! *innovation*: its distance from a straight-line guess from the value before, in that guess's sds over all
//! simulations. This takes most of a gap's effect away.

use super::record::{Cell, Record};
use crate::data::Series;
use indexmap::IndexSet;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// A window holds this many of each column's latest innovations.
pub const LAGS: usize = 4;
/// Gaps count as equal if they agree to one part in this many.
const GAP_RESOLUTION: f64 = 1e3;
/// Scaled values with a smaller variance than these are constant but for rounding: before a guess, and about it.
const LEAST_VARIANCE: f64 = 1e-9;
const LEAST_RESIDUAL_VARIANCE: f64 = 1e-10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    /// For each row and column.
    pub positions: Array2<Position>,
    /// For each cell of a record.
    pub regressions: Vec<Regression>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    /// The place in a record of this cell, or of the next if this one is missing.
    pub place: u32,
    /// How many earlier cells its replicate has in its column.
    pub earlier: u32,
    pub is_present: bool,
}

/// innovation = gain × (value − slope × the value before − offset)
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Regression {
    pub slope: f32,
    pub offset: f32,
    /// Zero for a cell that is the same in every simulation.
    pub gain: f32,
}

/// What comes before a cell. The cells of a column that have the same share a regression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Predecessor {
    Start { replicate: usize },
    Cell { rounded_log_gap: i64 },
}

/// Which regression a cell has, and whether there is a cell before it to regress on.
struct Membership {
    regression: usize,
    follows_cell: bool,
}

/// A row's time, or its number if rows have none.
pub fn time(series: &Series, row: usize) -> f64 {
    series.times.as_ref().map_or(row as f64, |times| times[row])
}

impl Layout {
    /// `records` are simulated on the pattern of the `names` columns of `series`. Gives the gap before each cell too.
    pub fn new(series: &Series, names: &[String], records: &[Record]) -> (Self, Vec<f64>) {
        let mut positions = Array2::default((series.rows(), names.len()));
        let mut gaps = Vec::new();
        let mut memberships = Vec::new();
        let mut known = IndexSet::new();
        for (column, name) in names.iter().enumerate() {
            for (replicate, group) in series.groups.iter().enumerate() {
                let first = gaps.len();
                let mut last_time = group.start;
                for row in group.rows.clone() {
                    let earlier = (gaps.len() - first) as u32;
                    let is_present = !series.columns[name][row].is_nan();
                    positions[[row, column]] = Position {
                        place: gaps.len() as u32,
                        earlier,
                        is_present,
                    };
                    if !is_present {
                        continue;
                    }
                    let gap = time(series, row) - last_time;
                    last_time = time(series, row);
                    let predecessor = match earlier {
                        0 => Predecessor::Start { replicate },
                        _ => Predecessor::Cell {
                            rounded_log_gap: (libm::log(gap) * GAP_RESOLUTION).round() as i64,
                        },
                    };
                    let (regression, _) = known.insert_full((column, predecessor));
                    memberships.push(Membership {
                        regression,
                        follows_cell: earlier > 0,
                    });
                    gaps.push(gap);
                }
            }
        }
        let regressions = regressions(&memberships, records);
        (
            Self {
                positions,
                regressions,
            },
            gaps,
        )
    }

    #[inline]
    pub fn innovation(&self, record: &[Cell], place: usize) -> f32 {
        let Regression {
            slope,
            offset,
            gain,
        } = self.regressions[place];
        let before = record[place.saturating_sub(1)].value;
        gain * (record[place].value - slope * before - offset)
    }

    /// Whether one from a file is over a record of this many cells.
    pub fn fits(&self, cells: usize) -> bool {
        let is_inside = |position: &Position| {
            let end = u64::from(position.place) + u64::from(position.is_present);
            position.earlier <= position.place && end <= cells as u64
        };
        self.regressions.len() == cells
            && !self.positions.is_empty()
            && self.positions.iter().all(is_inside)
    }
}

/// Each cell's regression, by least squares over all the cells that share it.
fn regressions(memberships: &[Membership], records: &[Record]) -> Vec<Regression> {
    let mut sums = vec![[0.0; 6]; memberships.len()];
    for record in records {
        for (place, membership) in memberships.iter().enumerate() {
            let x = if membership.follows_cell {
                f64::from(record[place - 1].value)
            } else {
                0.0
            };
            let y = f64::from(record[place].value);
            let terms = [1.0, x, y, x * x, x * y, y * y];
            for (sum, term) in sums[membership.regression].iter_mut().zip(terms) {
                *sum += term;
            }
        }
    }
    memberships
        .iter()
        .map(|it| least_squares(sums[it.regression]))
        .collect()
}

/// From the sums of 1, x, y, x², xy and y².
fn least_squares(sums: [f64; 6]) -> Regression {
    let [_, x, y, xx, xy, yy] = sums.map(|sum| sum / sums[0]);
    let variance = xx - x * x;
    let covariance = xy - x * y;
    let slope = if variance > LEAST_VARIANCE {
        covariance / variance
    } else {
        0.0
    };
    let residual_variance = yy - y * y - slope * covariance;
    let gain = if residual_variance > LEAST_RESIDUAL_VARIANCE {
        1.0 / residual_variance.sqrt()
    } else {
        0.0
    };
    Regression {
        slope: slope as f32,
        offset: (y - slope * x) as f32,
        gain: gain as f32,
    }
}
