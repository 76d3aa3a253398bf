//! The times at which a condition's rows look at the states, and the states that they must look back to.

use super::Condition;
use crate::math::sorted;
use crate::solve::Side;
use std::ops::Range;

pub struct Outputs {
    /// Ascending. A time comes again for each further side of its events that a row sees.
    pub times: Vec<OutputTime>,
    lags: usize,
    /// For each row and then each lag, the index in `times` of its origin, or of the row itself if it has none.
    origins: Vec<usize>,
    depth: usize,
}

pub struct OutputTime {
    pub time: f64,
    pub side: Side,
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
        for time in all {
            loop {
                let is_now = |row: &usize| row_times[*row] == time;
                let own = (first..row_times.len()).take_while(is_now);
                let side = own
                    .clone()
                    .next()
                    .map_or(condition.side, |row| condition.side_of(row));
                let count = own
                    .clone()
                    .take_while(|&row| condition.side_of(row) == side)
                    .count();
                let rows = first..first + count;
                first = rows.end;
                outputs.push(condition, OutputTime { time, side, rows });
                if row_times.get(first) != Some(&time) {
                    break;
                }
            }
        }
        outputs
    }

    /// A change is measured from the last look at the time of its origin.
    fn push(&mut self, condition: &Condition, output: OutputTime) {
        let index = self.times.len();
        for row in output.rows.clone() {
            for origins in &condition.origins {
                let origin = match origins[row] {
                    time if time < output.time => {
                        self.times.partition_point(|it| it.time <= time) - 1
                    }
                    _ => index,
                };
                self.depth = self.depth.max(index - origin + 1);
                self.origins.push(origin);
            }
        }
        self.times.push(output);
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
