//! The times at which a fit's solver stops: the data's rows, the forecast's, and whatever happens suddenly.

use super::Settings;
use crate::error::{Error, Result};
use crate::math::{evenly_spaced, quantile, rounded, significant, sorted};
use crate::model::Model;
use crate::problem::Condition;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const MOST_FORECAST_ROWS: f64 = 100_000.0;

/// One replicate's moments, from its start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timeline {
    pub name: String,
    pub condition: Condition,
    pub moments: Vec<Moment>,
    /// How many of the moments are trained on.
    pub trained: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Moment {
    pub time: f64,
    /// The data's rows at this time.
    pub rows: Range<usize>,
    /// Whether it is a row of the forecast.
    pub shown: bool,
    /// The model's events that happen now.
    pub events: Vec<usize>,
}

impl Timeline {
    /// `first_row` is where the replicate's rows begin among the data's.
    pub fn new(
        name: &str,
        condition: Condition,
        first_row: usize,
        model: &Model,
        settings: &Settings,
    ) -> Result<Self> {
        let times = &condition.schedule.times;
        let start = condition.schedule.start;
        let last = condition.schedule.end();
        let gaps = sorted(
            times
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .filter(|&gap| gap > 0.0),
        );
        let spacing = if gaps.is_empty() {
            (last - start).max(1.0)
        } else {
            rounded(quantile(&gaps, 0.5), 9)
        };
        let onward = ((last - start) / 2.0).min(0.99 * MOST_FORECAST_ROWS * spacing);
        let until = settings.until.unwrap_or(if settings.train < 1.0 {
            last
        } else {
            last + onward
        });
        if until <= start {
            return Err(Error::new(format!(
                "`learn.until` must be after the start, at t = {}.",
                significant(start, 10)
            )));
        } else if (until - last) / spacing > MOST_FORECAST_ROWS {
            return Err(
                Error::new("The forecast would pass the limit of 100,000 rows.")
                    .hint("Set an earlier `learn.until`."),
            );
        }
        let ahead = if until > last {
            evenly_spaced(last, until + 1e-6 * spacing, spacing)
        } else {
            Vec::new()
        };
        let shown = sorted(
            [start]
                .into_iter()
                .chain(times.iter().copied())
                .chain(ahead),
        );

        let mut graph = model.graph.clone();
        let switches = graph
            .landmarks(&model.rates())
            .into_iter()
            .filter_map(|landmark| graph.value(landmark.time));
        let knots = condition
            .schedule
            .inputs
            .iter()
            .flat_map(|signal| &signal.times)
            .chain(model.events.iter().flat_map(|event| &event.times));
        let sudden = switches
            .chain(knots.copied())
            .filter(|time| (start..until.max(last)).contains(time));
        let mut all = sorted(sudden.chain(shown.iter().copied()));
        all.dedup();
        let moments = all.into_iter().map(|time| Moment {
            time,
            rows: first_row + times.partition_point(|&row| row < time)
                ..first_row + times.partition_point(|&row| row <= time),
            shown: time <= until + 1e-6 * spacing
                && shown
                    .binary_search_by(|other| other.total_cmp(&time))
                    .is_ok(),
            events: (0..model.events.len())
                .filter(|&event| model.events[event].times.contains(&time))
                .collect(),
        });
        let moments: Vec<_> = moments.collect();
        let cut = times[0]
            + (settings.train + 1e-9) * (last - times[0])
            + 2.0 * f64::EPSILON * last.abs();
        let trained = moments
            .iter()
            .rposition(|moment| moment.time <= cut && !moment.rows.is_empty())
            .map_or(1, |last| last + 1);
        Ok(Self {
            name: name.into(),
            condition,
            moments,
            trained,
        })
    }

    pub fn training(&self) -> &[Moment] {
        &self.moments[..self.trained]
    }

    /// The time of the last row that is trained on.
    pub fn cut(&self) -> f64 {
        self.moments[self.trained - 1].time
    }
}
