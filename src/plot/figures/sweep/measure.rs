//! What a sweep measures of each case, and how each kind of measure is summarised.

use crate::math::{mean, sorted};
use crate::plot::figure::extent;

/// Fewer seconds or megabytes than this are only the machine's noise.
const LEAST_COST: f64 = 0.25;
/// So are costs that differ by less than this factor.
const LEAST_COST_RATIO: f64 = 1.05;

/// The measures of the `sweep` table, as `docs/sweeps.md` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An unknown's posterior median.
    Median,
    /// The width of its interval.
    Width,
    /// The relative error of its median.
    Error,
    /// Whether its interval holds the truth.
    Covered,
    TrainingRmse,
    HeldOutRmse,
    /// When a forecast broke down. It is missing if that never happened.
    BreakdownTime,
    /// The machine's time or memory.
    Cost,
    /// The share of held-out data within a forecast's band.
    Coverage,
    /// Any other number, such as a state's mean.
    Other,
}

impl Kind {
    /// A column is either named in full, or is a name of the user's with one of our endings. No such name can
    /// therefore be mistaken for a measure.
    fn of_column(column: &str) -> Self {
        let ending = column.rsplit_once('_').map(|(_, ending)| ending);
        match (column, ending) {
            ("seconds" | "megabytes", _) => Self::Cost,
            ("coverage", _) => Self::Coverage,
            ("training_rmse", _) => Self::TrainingRmse,
            ("rmse" | "formula_rmse", _) => Self::HeldOutRmse,
            ("breakdown_time" | "formula_breakdown_time", _) => Self::BreakdownTime,
            (_, Some("median")) => Self::Median,
            (_, Some("width")) => Self::Width,
            (_, Some("error")) => Self::Error,
            (_, Some("covered")) => Self::Covered,
            _ => Self::Other,
        }
    }

    /// One run that blew up would swamp a mean of these.
    pub fn is_skewed(self) -> bool {
        matches!(
            self,
            Self::TrainingRmse | Self::HeldOutRmse | Self::BreakdownTime
        )
    }

    /// Lower ranks are drawn first.
    fn rank(self) -> u8 {
        match self {
            Self::Error => 0,
            Self::Width => 1,
            Self::TrainingRmse => 3,
            _ => 2,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Measure<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub values: &'a [f64],
}

/// The columns that are worth drawing, the most telling first.
pub fn worth_drawing<'a>(columns: impl Iterator<Item = (&'a str, &'a [f64])>) -> Vec<Measure<'a>> {
    let mut measures: Vec<_> = columns
        .filter(|(_, values)| values.iter().any(|value| value.is_finite()))
        .map(|(name, values)| Measure {
            name,
            kind: Kind::of_column(name),
            values,
        })
        .collect();
    if measures.iter().any(|measure| measure.kind != Kind::Cost) {
        measures.retain(|measure| !measure.is_machine_noise());
    }
    // An estimate itself says little beside its error.
    if measures.iter().any(|measure| measure.kind == Kind::Error) {
        measures.retain(|measure| measure.kind != Kind::Median);
    }
    measures.sort_by_key(|measure| measure.kind.rank());
    measures
}

impl Measure<'_> {
    pub fn extent(&self) -> Option<[f64; 2]> {
        extent(self.values.iter().copied())
    }

    /// Whether it is a number of the model's that no case changed. A coverage of 1 throughout is a finding.
    pub fn is_constant(&self) -> bool {
        let is_same = |pair: &[f64]| pair[0] == pair[1];
        self.kind == Kind::Other && self.values.len() > 1 && self.values.windows(2).all(is_same)
    }

    fn is_machine_noise(&self) -> bool {
        let varies = |[low, high]: [f64; 2]| high > LEAST_COST && high > LEAST_COST_RATIO * low;
        self.kind == Kind::Cost && !self.extent().is_some_and(varies)
    }

    /// The mean of these rows, or their median if the measure is skewed. NaN if there is nothing to show.
    pub fn centre(&self, rows: &[usize]) -> f64 {
        let known = sorted(rows.iter().map(|&row| self.values[row]));
        if !self.kind.is_skewed() {
            return mean(&known);
        }
        // A missing breakdown time is later than any.
        let count = match self.kind {
            Kind::BreakdownTime => rows.len(),
            _ => known.len(),
        };
        let ranked = |index: usize| known.get(index).copied().unwrap_or(f64::NAN);
        (ranked(count.saturating_sub(1) / 2) + ranked(count / 2)) / 2.0
    }
}
