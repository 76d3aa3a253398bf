//! The review, in the order in which its questions are asked.

use super::subject::Subject;
use super::{changes, events, inputs, start};
use crate::error::Result;
use crate::model::Model;
use crate::problem::Condition;
use crate::study::format::Study;
use crate::study::observed::Observed;

/// The notes, or the first question. The start comes first, since the later answers depend on it.
pub fn review(study: &Study, model: &Model, observed: Option<&Observed>) -> Result<Vec<String>> {
    let (Some(observed), Some(data)) = (observed, &study.data) else {
        return Ok(events::before(model, 0.0));
    };
    let series = observed.in_time();
    if series.times.is_none() {
        return Ok(events::before(model, 0.0));
    }
    let conditions =
        (0..series.groups.len()).map(|group| Condition::of_group(model, series, group));
    let subject = Subject {
        source: &study.model,
        model,
        verb: study.verb(),
        series,
        mapping: &data.mapping,
        conditions: conditions.collect::<Result<_>>()?,
        may_ask: observed.truth.is_none() && model.cycles.is_none(),
    };
    start::origin(&subject)?;
    let mut notes = events::outside_the_run(&subject)?;
    notes.extend(start::review(&subject)?);
    events::on_rows(&subject)?;
    notes.extend(changes::review(&subject)?);
    notes.extend(inputs::review(&subject));
    Ok(notes)
}
