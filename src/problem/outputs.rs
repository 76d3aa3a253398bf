//! The times at which a condition's rows look at the states, and the states that they must look back to.

use super::Condition;
use crate::math::sorted;
use std::ops::Range;

pub struct Outputs {
    /// Ascending, each once.
    pub times: Vec<OutputTime>,
    lags: usize,
    /// For each row and then each lag, the index in `times` of its origin, or of the row itself if it has none.
    origins: Vec<usize>,
    depth: usize,
}

pub struct OutputTime {
    pub time: f64,
    /// Empty where the time is only the origin of a change.
    pub rows: Range<usize>,
}

impl Outputs {
    pub fn new(condition: &Condition) -> Self {
        let row_times = &condition.schedule.times;
        let mut all = sorted(
            row_times
                .iter()
                .chain(condition.origins.iter().flatten())
                .copied(),
        );
        all.dedup();
        let mut outputs = Self {
            times: Vec::new(),
            lags: condition.origins.len(),
            origins: Vec::new(),
            depth: 1,
        };
        let mut first = 0;
        for (index, &time) in all.iter().enumerate() {
            let count = row_times[first..]
                .iter()
                .take_while(|&&other| other == time)
                .count();
            let rows = first..first + count;
            first = rows.end;
            for row in rows.clone() {
                for origins in &condition.origins {
                    let origin = if origins[row].is_nan() {
                        time
                    } else {
                        origins[row]
                    };
                    let origin = all.partition_point(|&other| other < origin);
                    outputs.depth = outputs.depth.max(index - origin + 1);
                    outputs.origins.push(origin);
                }
            }
            outputs.times.push(OutputTime { time, rows });
        }
        outputs
    }

    pub fn rows(&self) -> usize {
        self.times.last().map_or(0, |last| last.rows.end)
    }

    /// How many of the latest times a row may need.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// For each lag, the index of the time that a row's change is measured from.
    #[inline]
    pub fn origins(&self, row: usize) -> &[usize] {
        &self.origins[row * self.lags..][..self.lags]
    }
}

/// The states at the latest output times.
#[derive(Default)]
pub struct History<const N: usize> {
    /// A ring, whose length in times is a power of two.
    values: Vec<[f64; N]>,
    size: usize,
    mask: usize,
}

impl<const N: usize> History<N> {
    /// Makes room for what the rows of `outputs` need, with `size` states at each time.
    pub fn prepare(&mut self, outputs: &Outputs, size: usize) {
        let depth = outputs.depth.next_power_of_two();
        self.values.resize(depth * size, [0.0; N]);
        self.size = size;
        self.mask = depth - 1;
    }

    #[inline]
    pub fn record(&mut self, index: usize, states: &[[f64; N]]) {
        let first = (index & self.mask) * self.size;
        self.values[first..][..self.size].copy_from_slice(states);
    }

    #[inline]
    pub fn at(&self, index: usize) -> &[[f64; N]] {
        &self.values[(index & self.mask) * self.size..][..self.size]
    }

    /// Every state of every time that is held, for a smoother to correct.
    pub fn values_mut(&mut self) -> &mut [[f64; N]] {
        &mut self.values
    }
}
