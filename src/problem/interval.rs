//! The interval that a `change` covers, and so the time from which each row's is measured.

use super::cadence::{Cadence, ColumnTimes, Spacing};
use crate::model::Over;
use crate::solve::Schedule;
use serde::{Deserialize, Serialize};

/// An origin within this share of its interval of a row, an event or the start is at it. Six figures give a length so well.
const SAME_TIME: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Interval {
    /// The column's own spacing.
    Regular(Spacing),
    Fixed(f64),
    /// Since the column's last value, or else the start.
    Gap,
}

impl Interval {
    /// Where the cadence leaves a plain `change` in doubt, a study that reads its data has asked before it comes here.
    pub fn new(over: Over, cadence: impl FnOnce() -> Cadence) -> Self {
        match over {
            Over::Fixed(length) => Self::Fixed(length),
            Over::Gap => Self::Gap,
            Over::Regular => match cadence() {
                Cadence::Regular(spacing) => Self::Regular(spacing),
                _ => Self::Gap,
            },
        }
    }

    /// For each row, when its interval begins. NaN if that is before the start.
    pub fn origins(self, schedule: &Schedule, column: &ColumnTimes) -> Vec<f64> {
        let start = schedule.start;
        let events: Vec<_> = schedule.occurrences().iter().map(|it| it.time).collect();
        let marks = [&column.own[..], &column.table, &[start]];
        let back_by = |time: f64, length: f64| {
            let origin = time - length;
            let rounding = schedule.margin(time).max(SAME_TIME * length);
            let is_same = |mark: f64| (mark - origin).abs() <= rounding;
            let mut lists = marks.into_iter().chain([&events[..]]);
            lists
                .find_map(|marks| nearest(marks, origin, is_same))
                .unwrap_or(origin)
        };
        let origin = |time: f64| match self {
            Self::Fixed(length) => back_by(time, length),
            Self::Regular(spacing) => {
                let is_a_step_back = |mark: f64| spacing.allows(time - mark);
                let row = |marks| nearest(marks, time - spacing.usual, is_a_step_back);
                let row = marks.into_iter().find_map(row);
                row.unwrap_or_else(|| back_by(time, spacing.usual))
            }
            Self::Gap => {
                let earlier = column.own.partition_point(|&other| other < time);
                column.own[..earlier].last().copied().unwrap_or(start)
            }
        };
        let within_run = |&time: &f64| match origin(time) {
            origin if (start..time).contains(&origin) => origin,
            _ => f64::NAN,
        };
        schedule.times.iter().map(within_run).collect()
    }
}

/// Of the two ascending marks on either side of `time`, the nearer one that is accepted.
fn nearest(marks: &[f64], time: f64, accepts: impl Fn(f64) -> bool) -> Option<f64> {
    let after = marks.partition_point(|&mark| mark < time);
    let neighbours = &marks[after.saturating_sub(1)..marks.len().min(after + 1)];
    let accepted = neighbours.iter().copied().filter(|&mark| accepts(mark));
    accepted.min_by(|a, b| (a - time).abs().total_cmp(&(b - time).abs()))
}
