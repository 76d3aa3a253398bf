//! Cuts a recording into the rows of its cycles.

use super::rows::{Observed, Recording};
use crate::data::{self, Series};
use crate::error::{Error, Result};
use crate::model::Cycles;
use crate::simulate::cut_recording;
use crate::table::Table;

/// Gaps that agree to so many figures differ only by the rounding of their times.
const GAP_FIGURES: usize = 6;

pub fn signal_names(cycles: &Cycles) -> [String; 2] {
    cycles.signals.each_ref().map(|signal| signal.name.clone())
}

impl Observed {
    pub(super) fn cut(cycles: &Cycles, recording: Series) -> Result<Self> {
        let times = recording.times.as_deref().unwrap_or_default();
        let [x, y] = signal_names(cycles).map(|name| &recording.columns[&name]);
        let mut found = Vec::new();
        let mut groups = Vec::new();
        let mut gaps = Vec::new();
        for group in &recording.groups {
            let samples = group.rows.clone().map(|row| [times[row], x[row], y[row]]);
            let samples: Vec<_> = samples
                .filter(|sample| !sample.iter().any(|value| value.is_nan()))
                .collect();
            gaps.extend(
                samples
                    .windows(2)
                    .map(|pair| pair[1][0] - pair[0][0])
                    .filter(|&gap| gap > 0.0),
            );
            let before = found.len();
            found.extend(cut_recording(cycles, samples));
            groups.extend((found.len() > before).then(|| data::Group {
                rows: before..found.len(),
                start: 0.0,
                ..group.clone()
            }));
        }
        if found.is_empty() {
            let [x, y] = signal_names(cycles);
            let hint = format!(
                "`{y}` must fall through {} twice, with `{x}` above {} in between.",
                cycles.cross, cycles.via
            );
            return Err(Error::new("The recording holds no complete cycle.")
                .at(cycles.place)
                .hint(hint));
        }
        // Even sampling is one gap, so that the simulations serve any recording at that spacing.
        gaps.iter_mut()
            .for_each(|gap| *gap = crate::math::rounded(*gap, GAP_FIGURES));
        if gaps.iter().all(|&gap| gap == gaps[0]) {
            gaps.truncate(1);
        }
        let columns = (0..3).map(|at| {
            (
                cycles.columns[at].clone(),
                found.iter().map(|cycle| cycle.row()[at]).collect(),
            )
        });
        let mut series = Series {
            groups,
            notes: recording.notes.clone(),
            ..Series::new(None, columns.collect())
        };
        series.notes.push(format!(
            "Complete cycles in the recording: {}. Simulations are sampled as it was.",
            found.len()
        ));
        let bounds: Vec<_> = found
            .iter()
            .flat_map(|cycle| [cycle.begin, cycle.end])
            .collect();
        let cycles = Table::from_rows(&["start", "end"], &bounds);
        Ok(Self {
            series,
            recording: Some(Recording {
                series: recording,
                cycles,
                gaps,
            }),
            ..Self::default()
        })
    }
}
