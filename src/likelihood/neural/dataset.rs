//! Data as a flow sees them.

use crate::flow::golden_sequence;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Runs of feature rows. NaN is missing.
#[derive(Serialize, Deserialize)]
pub struct Dataset {
    pub width: usize,
    pub runs: Vec<Vec<f64>>,
    /// How many runs had to succeed for there to be these data.
    pub trials: usize,
}

impl Dataset {
    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.len() / self.width).sum()
    }

    pub fn each_row(&self) -> impl Iterator<Item = &[f64]> {
        self.runs.iter().flat_map(|run| run.chunks(self.width))
    }

    /// About `wanted` of its rows, taken evenly. Not for rows that depend on the one before.
    pub fn thinned(&self, wanted: usize) -> Self {
        let share = (wanted as f64 / self.rows() as f64).min(1.0);
        let mut kept = Vec::new();
        for (index, row) in self.each_row().enumerate() {
            if golden_sequence(index) < share {
                kept.extend(row);
            }
        }
        Self {
            width: self.width,
            runs: vec![kept],
            trials: (share * self.trials as f64).round() as usize,
        }
    }

    /// Each distinct set of columns that some row has values in.
    pub fn patterns(&self) -> Vec<Vec<usize>> {
        let distinct: BTreeSet<_> = self.each_row().map(pattern).collect();
        distinct.into_iter().filter(|it| !it.is_empty()).collect()
    }
}

/// The places at which a row has values.
pub fn pattern(row: &[f64]) -> Vec<usize> {
    (0..row.len())
        .filter(|&place| !row[place].is_nan())
        .collect()
}
