//! The times of a forecast.

use crate::error::{Error, Result};
use crate::math::{significant, sorted};
use crate::problem::{Condition, Problem};
use crate::simulate::Simulator;

/// A forecast has at least this many times, unless there are many replicates.
const TIMES: f64 = 200.0;
/// Many replicates share about this many times, but each keeps a few.
const TIMES_OF_ALL: f64 = 20.0 * TIMES;
const FEWEST_TIMES: f64 = 10.0;
/// To fall on closely spaced rows, a forecast may have up to this many times as many.
const MOST_REFINEMENT: f64 = 10.0;
/// A time within this many steps of the end is the end.
const ROUNDING: f64 = 1e-6;
/// Rows beyond the data are spaced more widely than theirs if a replicate would have more than this many.
const MOST_LATER_ROWS: f64 = 2000.0;
/// Unless `until` is given, the forecast goes on for this share of the data's span.
const BEYOND: f64 = 0.25;

/// The same runs, with rows at the forecast's times. Those divide the data's usual spacing, so that evenly spaced rows
/// are among them.
pub fn at_forecast_times(mut simulator: Simulator, until: Option<f64>) -> Simulator {
    let Problem {
        model, conditions, ..
    } = &mut simulator.problem;
    let count = (TIMES_OF_ALL / conditions.len() as f64).clamp(FEWEST_TIMES, TIMES);
    for condition in conditions {
        let mut times = forecast_times(condition, until, count);
        if let Some(map) = &model.map {
            let start = condition.schedule.start;
            for time in &mut times {
                *time = start + ((*time - start) / map.step + ROUNDING).floor() * map.step;
            }
            times.dedup();
        }
        *condition = condition.at(model, times);
    }
    simulator
}

/// How long a forecast is, for a run from `start` whose last row is at `last`.
pub fn forecast_span(start: f64, last: f64, until: Option<f64>) -> f64 {
    match until {
        Some(until) => (until - start).max(0.0),
        None => (last - start) * (1.0 + BEYOND),
    }
}

/// At least `count` evenly spaced times, from the start to the forecast's end.
fn forecast_times(condition: &Condition, until: Option<f64>, count: f64) -> Vec<f64> {
    let schedule = &condition.schedule;
    let start = schedule.start;
    let span = forecast_span(start, schedule.end(), until);
    let usual_gap = usual_gap(condition).unwrap_or(span);
    let steps_per_gap = (count * usual_gap / span).ceil();
    let step = (usual_gap / steps_per_gap).max(span / (MOST_REFINEMENT * count));
    let steps = (span / step - ROUNDING).ceil() as u32;
    let before_end = (0..steps).map(|index| start + f64::from(index) * step);
    before_end.chain([start + span]).collect()
}

fn usual_gap(condition: &Condition) -> Option<f64> {
    let gaps = condition
        .schedule
        .times
        .windows(2)
        .map(|pair| pair[1] - pair[0]);
    let gaps = sorted(gaps.filter(|&gap| gap > 0.0));
    gaps.get(gaps.len() / 2).copied()
}

/// The times of further rows up to `until`, at the data's usual spacing.
pub fn later_rows(condition: &Condition, until: Option<f64>) -> Vec<f64> {
    let schedule = &condition.schedule;
    let last = schedule.end();
    let Some(ahead) = until.map(|until| until - last).filter(|&ahead| ahead > 0.0) else {
        return Vec::new();
    };
    let usual = usual_gap(condition).or(Some(schedule.span()).filter(|&span| span > 0.0));
    let usual = usual.unwrap_or(ahead);
    let spacing = usual * (ahead / usual / MOST_LATER_ROWS).ceil();
    let rows = (ahead / spacing + ROUNDING) as u32;
    (1..=rows)
        .map(|row| last + f64::from(row) * spacing)
        .collect()
}

/// Refuses a forecast that would end before it began.
pub fn check_until(simulator: &Simulator, until: Option<f64>) -> Result<()> {
    let start = simulator
        .problem
        .conditions
        .iter()
        .map(|condition| condition.schedule.start)
        .fold(f64::INFINITY, f64::min);
    match until {
        Some(until) if until <= start => {
            let error = Error::new(format!(
                "`infer.until` is {until}, but the data start at {}.",
                significant(start, 6)
            ));
            Err(error.hint("Give the forecast's end in the data's own time."))
        }
        _ => Ok(()),
    }
}
