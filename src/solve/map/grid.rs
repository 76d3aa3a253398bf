//! A map has values only at its steps.

use crate::error::{Error, Result};
use crate::math::significant;
use crate::model::Model;
use crate::solve::Schedule;

/// A time this near a step, as a share of one, is at it. A file may give a twelfth of a year as 0.083.
const ROUNDING: f64 = 0.01;

/// How many steps have been taken by `time`.
pub fn steps_by(time: f64, start: f64, step: f64) -> u64 {
    ((time - start) / step + ROUNDING) as u64
}

/// Refuses rows and events that fall between the steps of a model that is a map.
pub fn check_on_steps(model: &Model, schedule: &Schedule) -> Result<()> {
    let Some(map) = &model.map else {
        return Ok(());
    };
    let is_between = |time: &&f64| {
        let steps = (**time - schedule.start) / map.step;
        steps > 0.0 && (steps - steps.round()).abs() >= ROUNDING
    };
    let error = |what: &str, time: f64| {
        let [time, start, step] = [time, schedule.start, map.step].map(|it| significant(it, 10));
        Error::new(format!(
            "The {what} at t = {time} falls between the map's steps, which are {step} apart from t = {start}."
        ))
    };
    if let Some(&time) = schedule.times.iter().find(is_between) {
        let hint = "Give the map a step that divides the rows' spacing, as in `x(t + 0.5) = ...`, or leave that row out.";
        return Err(error("row", time).hint(hint));
    }
    let mut occurrences = schedule.occurrences().iter();
    if let Some(occurrence) = occurrences.find(|it| is_between(&&it.time)) {
        return Err(error("event", occurrence.time)
            .at(model.events[occurrence.event].place)
            .hint("Move it to a step."));
    }
    Ok(())
}
