//! A series as a network sees it: at each row, what came before, and the values to predict.
//!
//! A *record* is a series' present cells, column after column. Simulations share the data's times and gaps, so which
//! cells make up a window is worked out once. A value is given as its *innovation*: its distance from a straight-line
//! guess from the value before, in that guess's sds over all simulations. This takes most of a gap's effect away.

use crate::data::Series;
use crate::flow::Scales;
use crate::math::{mean, sd};
use crate::nn::Lanes;
use crate::nn::lanes::{cells_mut, set_row};
use indexmap::IndexMap;
use ndarray::{Array2, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

/// A window holds this many of each column's latest innovations.
const LAGS: usize = 4;
/// A column's inputs: its latest value, then those innovations.
pub const PAST: usize = 1 + LAGS;
/// Only this many columns have their gaps described. Others mostly share them.
const TIMED_COLUMNS: usize = 4;

/// For each cell, its scaled value, and the width on that scale of what rounds to it.
pub type Record = Vec<[f32; 2]>;

/// The scale of each column, and how many cells it has.
#[derive(Clone, Serialize, Deserialize)]
pub struct Columns(Vec<(Scales, usize)>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Windows {
    pub columns: Columns,
    /// For each row and column.
    spots: Array2<Spot>,
    /// For each cell.
    guesses: Vec<Guess>,
    /// For each row, what does not depend on the values.
    timing: Array2<f32>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spot {
    /// The place in a record of this cell, or of the next if this one is missing.
    place: u32,
    /// How many earlier cells its replicate has in its column.
    earlier: u32,
    is_present: bool,
}

/// innovation = gain × (value − slope × the value before − offset)
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Guess {
    slope: f32,
    offset: f32,
    /// Zero for a cell that is the same in every simulation.
    gain: f32,
}

/// One column's values to predict, for a block of windows.
#[derive(Clone, Default)]
pub struct Targets {
    pub innovation: Lanes,
    /// The variance that rounding adds to the innovation.
    pub grain: Lanes,
    /// One where there is a value to predict, and otherwise zero.
    pub weight: Lanes,
}

impl Columns {
    /// `sample` holds the cells of some simulated records, whose columns have these `lengths`.
    pub fn fit(sample: &[Vec<f64>], lengths: impl Iterator<Item = usize>) -> Self {
        let mut end = 0;
        let column = |length: usize| {
            end += length;
            let values: Vec<f64> = sample
                .iter()
                .flat_map(|cells| &cells[end - length..end])
                .copied()
                .collect();
            let matrix = ArrayView1::from(&values).insert_axis(Axis(1));
            let choices = [Scales::fit(matrix, true), Scales::fit_straight(matrix)];
            let [bent, straight] =
                choices.map(|scale| (predictability(&scale, &values, length), scale));
            (
                if straight.0 > bent.0 {
                    straight.1
                } else {
                    bent.1
                },
                length,
            )
        };
        Self(lengths.map(column).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn record(&self, cells: &[f64]) -> Record {
        let scales = self
            .0
            .iter()
            .flat_map(|(scale, length)| std::iter::repeat_n(scale, *length));
        let both = |(scale, value): (&Scales, &f64)| {
            let at = |place: f64| scale.apply([value], |_| place).sum::<f32>();
            [
                at(0.0),
                if scale.is_discrete() {
                    at(0.5) - at(-0.5)
                } else {
                    0.0
                },
            ]
        };
        scales.zip(cells).map(both).collect()
    }
}

impl Windows {
    /// `records` are simulated on the pattern of the `names` columns of `series`.
    pub fn new(series: &Series, names: &[String], columns: Columns, records: &[Record]) -> Self {
        let time = |row: usize| series.times.as_ref().map_or(row as f64, |times| times[row]);
        let mut spots = Array2::default((series.rows(), names.len()));
        // Cells that follow the same gap share a guess. A replicate's first cell has one of its own.
        let mut gaps = Vec::new();
        let mut kinds = Vec::new();
        let mut known = IndexMap::new();
        for (column, name) in names.iter().enumerate() {
            for (index, group) in series.groups.iter().enumerate() {
                let first = gaps.len();
                let mut before = group.start;
                for row in group.rows.clone() {
                    let earlier = (gaps.len() - first) as u32;
                    let is_present = !series.columns[name][row].is_nan();
                    spots[[row, column]] = Spot {
                        place: gaps.len() as u32,
                        earlier,
                        is_present,
                    };
                    if is_present {
                        let gap = time(row) - std::mem::replace(&mut before, time(row));
                        let kind = if earlier == 0 {
                            Err(index)
                        } else {
                            Ok((libm::log(gap) * 1e3).round() as i64)
                        };
                        kinds.push((known.insert_full((column, kind), ()).0, earlier > 0));
                        gaps.push(gap);
                    }
                }
            }
        }
        let mut windows = Self {
            columns,
            spots,
            guesses: guesses(&kinds, records),
            timing: Array2::zeros((0, 0)),
        };
        windows.timing = windows.describe(series, time, &gaps, records);
        windows
    }

    /// Each row's time, gaps and guesses, leaving out whatever is the same for every row or repeats another input.
    fn describe(
        &self,
        series: &Series,
        time: impl Fn(usize) -> f64,
        gaps: &[f64],
        records: &[Record],
    ) -> Array2<f32> {
        let groups = series.groups.iter().enumerate();
        let rows: Vec<_> = groups
            .flat_map(|(index, group)| group.rows.clone().map(move |row| (index, group, row)))
            .collect();
        let mut scaled: Vec<Vec<f64>> = vec![
            rows.iter()
                .map(|&(_, group, row)| time(row) - group.start)
                .collect(),
            rows.iter().map(|&(index, ..)| index as f64).collect(),
        ];
        let mut plain = vec![
            rows.iter()
                .map(|&(_, group, row)| 3.0 / (1 << (row - group.rows.start).min(20)) as f64)
                .collect(),
        ];
        for spots in self.spots.columns().into_iter().take(TIMED_COLUMNS) {
            let of = |lag: u32, value: &dyn Fn(usize, Guess) -> f64| -> Vec<f64> {
                let places = spots.iter().map(|spot| {
                    ((spot.place - lag.min(spot.earlier)) as usize).min(gaps.len() - 1)
                });
                places
                    .map(|place| value(place, self.guesses[place]))
                    .collect()
            };
            scaled.extend((0..LAGS as u32).map(|lag| of(lag, &|place, _| gaps[place].sqrt())));
            scaled.extend(
                (0..2).map(|lag| of(lag, &|_, guess| libm::log(guess.gain.max(0.1).into()))),
            );
            scaled.push(of(0, &|_, guess| guess.slope.into()));
            plain.push(
                spots
                    .iter()
                    .map(|spot| f64::from(spot.is_present))
                    .collect(),
            );
            plain.push(of(0, &|_, guess| {
                (guess.offset * guess.gain).clamp(-4.0, 4.0).into()
            }));
            // What doses and covariates do to every simulation alike.
            let usual = |place| {
                records
                    .iter()
                    .take(2000)
                    .map(|record| f64::from(self.innovation(record, place)))
                    .collect()
            };
            plain.push(of(0, &|place, _| {
                Vec::as_slice(&usual(place)).iter().sum::<f64>() / records.len().min(2000) as f64
            }));
        }
        // A replicate's first rows differ in everything, which one input says already.
        let settled: Vec<usize> = (0..rows.len())
            .filter(|&at| rows[at].2 - rows[at].1.rows.start > LAGS)
            .collect();
        let standardised = scaled.into_iter().filter_map(|values| {
            let usual = if settled.len() < 2 {
                values.clone()
            } else {
                settled.iter().map(|&at| values[at]).collect()
            };
            let centre = mean(&usual);
            let spread = sd(&usual);
            (spread > 1e-3 * centre.abs()).then(|| {
                values
                    .iter()
                    .map(|value| ((value - centre) / spread).clamp(-5.0, 5.0))
                    .collect()
            })
        });
        let mut kept = Vec::<Vec<f64>>::new();
        for values in standardised.chain(
            plain
                .into_iter()
                .filter(|values: &Vec<f64>| sd(values) > 0.05),
        ) {
            if !kept.contains(&values) {
                kept.push(values);
            }
        }
        Array2::from_shape_fn((rows.len(), kept.len()), |(row, index)| {
            kept[index][row] as f32
        })
    }

    pub fn count(&self) -> usize {
        self.spots.nrows()
    }

    /// How many inputs a window makes: each column's past, then the timing.
    pub fn width(&self) -> usize {
        self.columns.count() * PAST + self.timing.ncols()
    }

    #[inline]
    fn innovation(&self, record: &[[f32; 2]], place: usize) -> f32 {
        let Guess {
            slope,
            offset,
            gain,
        } = self.guesses[place];
        gain * (record[place][0] - slope * record[place.saturating_sub(1)][0] - offset)
    }

    /// Writes one window of a record into one row of a block.
    #[inline]
    pub fn write(
        &self,
        record: &[[f32; 2]],
        window: usize,
        inputs: &mut [Lanes],
        targets: &mut [Targets],
        row: usize,
    ) {
        let (pasts, timing) = inputs.split_at_mut(targets.len() * PAST);
        for ((past, targets), spot) in pasts
            .as_chunks_mut::<PAST>()
            .0
            .iter_mut()
            .zip(targets)
            .zip(self.spots.row(window))
        {
            let place = spot.place as usize;
            let earlier = spot.earlier as usize;
            cells_mut(&mut past[0])[row] = if earlier > 0 {
                record[place - 1][0]
            } else {
                0.0
            };
            for (lag, lanes) in past.iter_mut().enumerate().skip(1) {
                cells_mut(lanes)[row] = if earlier >= lag {
                    self.innovation(record, place - lag)
                } else {
                    0.0
                };
            }
            let gain = if spot.is_present {
                self.guesses[place].gain
            } else {
                0.0
            };
            let (innovation, width) = if gain > 0.0 {
                (self.innovation(record, place), gain * record[place][1])
            } else {
                (0.0, 0.0)
            };
            cells_mut(&mut targets.innovation)[row] = innovation;
            cells_mut(&mut targets.grain)[row] = width * width / 12.0;
            cells_mut(&mut targets.weight)[row] = f32::from(gain > 0.0);
        }
        set_row(
            timing,
            row,
            self.timing
                .row(window)
                .as_slice()
                .expect("a row is contiguous"),
        );
    }

    /// Whether windows from a file are over a record of this many cells.
    pub fn fits(&self, cells: usize) -> bool {
        let lengths = self
            .columns
            .0
            .iter()
            .map(|(scale, length)| (scale.width() == 1).then_some(*length as u64));
        let is_inside = |spot: &Spot| {
            spot.earlier <= spot.place
                && u64::from(spot.place) + u64::from(spot.is_present) <= cells as u64
        };
        lengths
            .map(|length| length.filter(|&length| length <= cells as u64))
            .sum::<Option<u64>>()
            == Some(cells as u64)
            && (self.guesses.len() == cells && self.spots.iter().all(is_inside))
            && (!self.spots.is_empty()
                && self.spots.dim() == (self.timing.nrows(), self.columns.count()))
    }
}

/// The log likelihood of records of this `length`, if on this scale each changes by normal steps of a size of its own.
/// All records together have heavy tails whenever the noise level is unknown, which is no reason to bend the scale.
fn predictability(scale: &Scales, values: &[f64], length: usize) -> f64 {
    let place = |index: usize| (index as f64 * 0.618_033_988_749_895).fract() - 0.5;
    let each = values.chunks(length).map(|values| {
        let scaled: Vec<f64> = (0..length)
            .map(|at| {
                scale
                    .apply([&values[at]], |_| place(at))
                    .sum::<f32>()
                    .into()
            })
            .collect();
        let steps: Vec<f64> = scaled.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let slopes: f64 = (1..length)
            .map(|at| scale.log_slope([&values[at]], |_| place(at)))
            .sum();
        slopes - steps.len() as f64 * libm::log(sd(&steps).max(1e-6))
    });
    each.sum()
}

/// Each cell's least-squares guess. `kinds` gives each cell's kind, and whether it has a cell before it.
fn guesses(kinds: &[(usize, bool)], records: &[Record]) -> Vec<Guess> {
    let mut sums = vec![[0.0; 6]; kinds.len()];
    for record in records {
        for (place, &(kind, follows)) in kinds.iter().enumerate() {
            let x = if follows {
                f64::from(record[place - 1][0])
            } else {
                0.0
            };
            let y = f64::from(record[place][0]);
            sums[kind]
                .iter_mut()
                .zip([1.0, x, y, x * x, x * y, y * y])
                .for_each(|(sum, term)| *sum += term);
        }
    }
    let guess = |&(kind, _): &(usize, bool)| {
        let [_, x, y, xx, xy, yy] = sums[kind].map(|sum| sum / sums[kind][0]);
        let slope = if xx - x * x > 1e-9 {
            (xy - x * y) / (xx - x * x)
        } else {
            0.0
        };
        let variance = yy - y * y - slope * (xy - x * y);
        let gain = if variance > 1e-10 {
            1.0 / variance.sqrt()
        } else {
            0.0
        };
        Guess {
            slope: slope as f32,
            offset: (y - slope * x) as f32,
            gain: gain as f32,
        }
    };
    kinds.iter().map(guess).collect()
}
