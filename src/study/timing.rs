//! Where a model's clock and its data's may not be the ones that the user had in mind.

use super::Study;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::significant;
use crate::model::Model;

/// Refuses an event that can never happen, and tells of what is only doubtful.
pub fn review(study: &Study, model: &Model, series: &Series) -> Result<Vec<String>> {
    let Some(times) = &series.times else {
        return Ok(Vec::new());
    };
    let first = series
        .groups
        .iter()
        .map(|group| group.start)
        .fold(f64::INFINITY, f64::min);
    let last = times.iter().copied().fold(first, f64::max);
    let [from, to] = [first, last].map(|time| significant(time, 8));
    if let Some(event) = model
        .events
        .iter()
        .find(|event| event.times.iter().all(|&time| time < first))
    {
        let error = Error::new(format!(
            "This event never happens: the run starts at t = {from}."
        ))
        .at(event.place);
        return Err(error.hint(
            "`t` is the data's own time. Move the event, or set an earlier `start` under `[data]`.",
        ));
    }
    let late = model
        .events
        .iter()
        .filter(|event| event.times.iter().all(|&time| time > last));
    let late = late.map(|event| {
        format!(
            "The event on line {} comes after the last row, at t = {to}, so it affects no fit.",
            event.place.line
        )
    });

    let is_given = study
        .data
        .as_ref()
        .is_some_and(|data| data.mapping.start.is_some());
    let fixed = model.states.iter().find(|state| {
        !state.fluctuation
            && state
                .start
                .is_some_and(|start| model.graph.value(start).is_some())
    });
    let moved = fixed.filter(|_| first != 0.0 && !is_given).map(|state| {
        format!(
            "`{}(0)` is taken at the first row, t = {from}. If it belongs to another time, set `start` under `[data]`.",
            state.name
        )
    });
    Ok(moved.into_iter().chain(late).collect())
}
