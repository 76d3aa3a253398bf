//! What of a condition's way through the filter does not depend on the unknowns.

use crate::problem::{Condition, Outputs};
use crate::solve::Side;
use std::ops::Range;

pub struct Plan {
    pub condition: Condition,
    pub outputs: Outputs,
    /// The first ends at the start.
    pub legs: Vec<Leg>,
    /// The times at which paths are recorded.
    pub shown: Vec<f64>,
    /// The observed columns, row after row.
    cells: Vec<f64>,
    columns: usize,
    /// The index of its first row among those of all the conditions.
    pub first_row: usize,
}

/// The particles' move from one time at which they may be resampled to the next.
pub struct Leg {
    pub from: f64,
    pub to: f64,
    /// The side of the events at its end that its rows see.
    pub side: Side,
    /// The sides on which it begins and ends. Between two legs that end at one time, some events there are still to come.
    pub first_side: Side,
    pub last_side: Side,
    /// The index of its end among the output times, if it is one.
    pub output: Option<usize>,
    /// The rows at its end.
    pub rows: Range<usize>,
    /// The shown times that are after `from`, and not after `to`.
    pub shown: Range<usize>,
}

impl Plan {
    /// `shown` ascends.
    pub fn new(condition: &Condition, cells: &[f64], first_row: usize, shown: Vec<f64>) -> Self {
        let outputs = Outputs::new(condition);
        let start = condition.schedule.start;
        let mut ends = Vec::new();
        if outputs.times[0].time > start {
            ends.push((start, None));
        }
        let times = outputs.times.iter().enumerate();
        ends.extend(times.map(|(index, output)| (output.time, Some(index))));
        let horizon = shown
            .last()
            .filter(|&&last| last > condition.schedule.end());
        ends.extend(horizon.map(|&horizon| (horizon, None)));

        let mut legs = Vec::<Leg>::new();
        for (index, &(to, output)) in ends.iter().enumerate() {
            let side = output.map_or(condition.side, |index| outputs.times[index].side);
            let is_last = ends.get(index + 1).is_none_or(|next| next.0 > to);
            let first_shown = legs.last().map_or(0, |leg| leg.shown.end);
            legs.push(Leg {
                from: legs.last().map_or(start, |leg| leg.to),
                to,
                side,
                first_side: legs.last().map_or(Side::Before, |leg| leg.last_side),
                last_side: if is_last { Side::After } else { side },
                output,
                rows: output.map_or(0..0, |index| outputs.times[index].rows.clone()),
                shown: first_shown
                    ..shown.partition_point(|&time| time < to || (time == to && is_last)),
            });
        }
        Self {
            condition: condition.clone(),
            outputs,
            legs,
            shown,
            cells: cells.to_vec(),
            columns: cells.len() / condition.rows(),
            first_row,
        }
    }

    pub fn cells(&self, row: usize) -> &[f64] {
        &self.cells[row * self.columns..][..self.columns]
    }

    /// Whether any of a row's cells is measured or censored.
    pub fn has_value(&self, row: usize) -> bool {
        let cells = self.condition.with_limits(row, self.cells(row));
        cells.iter().any(|cell| !cell.is_nan())
    }

    /// For how many of the latest output times a particle must remember its states, to give the rows' changes.
    pub fn remembered_times(&self) -> usize {
        match self.condition.origins.len() {
            0 => 0,
            _ => self.outputs.depth(),
        }
    }
}
