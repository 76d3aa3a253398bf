//! Events that the run would miss, and rows that fall on one.

use super::start;
use super::subject::Subject;
use crate::data::{self, FIRST_ROW};
use crate::error::{Error, Result};
use crate::math::{in_words, sorted, with_separators};
use crate::model::{Event, Model, Op, Variable};
use crate::solve::Schedule;
use crate::study::times::time_text;
use crate::table::Calendar;

/// How many times a sentence lists before it counts the rest.
const LISTED_TIMES: usize = 4;

/// Asks about an event before the first row, refuses one that can never happen, and tells of the rest.
pub fn outside_the_run(subject: &Subject) -> Result<Vec<String>> {
    let model = subject.model;
    let schedules = subject
        .conditions
        .iter()
        .map(|condition| &condition.schedule);
    let by_start = |a: &&Schedule, b: &&Schedule| a.start.total_cmp(&b.start);
    let (Some(earliest), Some(latest)) = (
        schedules.clone().min_by(by_start),
        schedules.max_by(by_start),
    ) else {
        return Ok(Vec::new());
    };
    let is_before = |time: f64, schedule: &Schedule| schedule.snapped(time) < schedule.start;
    let given = subject.mapping.start.as_ref();

    let occurrences = model
        .events
        .iter()
        .flat_map(|event| event.times.iter().map(move |&time| (time, event)));
    if let Some((time, event)) = occurrences.min_by(|a, b| a.0.total_cmp(&b.0))
        && is_before(time, latest)
        && subject.may_ask
        && given.is_none()
        // An event that is nearer an epoch than the rows is on another clock, and no start would mend that.
        && !(subject.has_epoch() && time < earliest.start / 2.0)
    {
        let message = format!(
            "The event at t = {} comes before the first row, at t = {}. Does the run start early enough to include it?",
            subject.time_text(time),
            subject.time_text(latest.start)
        );
        let zero = if subject.has_epoch() {
            f64::INFINITY
        } else {
            0.0
        };
        return Err(
            start::question(subject, message, time.min(earliest.start).min(zero)).at(event.place),
        );
    }

    let never_happens = |event: &&Event| event.times.iter().all(|&time| is_before(time, earliest));
    let is_accepted = given.is_some_and(|start| start.0 == FIRST_ROW) || model.cycles.is_some();
    if let Some(event) = model
        .events
        .iter()
        .find(never_happens)
        .filter(|_| !is_accepted)
    {
        let message = format!(
            "This event never happens: the run starts at t = {}.",
            subject.time_text(earliest.start)
        );
        return Err(Error::new(message).at(event.place).hint(
            "`t` is the data's own time. Move the event, or set an earlier `start` under `[data]`.",
        ));
    }

    let run = if earliest.start == latest.start {
        "the run"
    } else {
        "a replicate"
    };
    let mut notes = missed(
        model,
        |time| is_before(time, latest),
        run,
        latest.start,
        subject.series.calendar,
    );
    notes.extend(after_the_rows(subject));
    Ok(notes)
}

fn after_the_rows(subject: &Subject) -> Vec<String> {
    let last = subject.last_row();
    let schedules = subject
        .conditions
        .iter()
        .map(|condition| &condition.schedule);
    let is_late = |time: f64| time > last && schedules.clone().all(|it| it.snapped(time) > last);
    let note = |event: &Event| {
        Some(format!(
            "At t = {}, the event on line {} comes after the last row, at t = {}, so it affects no fit.",
            listed(event, is_late, subject.series.calendar)?,
            event.place.line,
            subject.time_text(last)
        ))
    };
    subject.model.events.iter().filter_map(note).collect()
}

/// The notes on events before the start of a run that has no timed data.
pub fn before(model: &Model, start: f64) -> Vec<String> {
    missed(model, |time| time < start, "the run", start, None)
}

fn missed(
    model: &Model,
    is_early: impl Fn(f64) -> bool,
    run: &str,
    start: f64,
    calendar: Option<Calendar>,
) -> Vec<String> {
    let note = |event: &Event| {
        Some(format!(
            "At t = {}, the event on line {} comes before {run} starts, at t = {}, so that run goes without it.",
            listed(event, &is_early, calendar)?,
            event.place.line,
            time_text(start, calendar)
        ))
    };
    model.events.iter().filter_map(note).collect()
}

/// Those of an event's times that are chosen, in words, if there are any.
fn listed(
    event: &Event,
    is_chosen: impl Fn(f64) -> bool,
    calendar: Option<Calendar>,
) -> Option<String> {
    let times = sorted(event.times.iter().copied().filter(|&time| is_chosen(time)));
    let mut words: Vec<_> = times
        .iter()
        .copied()
        .take(LISTED_TIMES)
        .map(|time| time_text(time, calendar))
        .collect();
    if times.len() > LISTED_TIMES {
        words.push(format!(
            "{} more",
            with_separators(times.len() - LISTED_TIMES)
        ));
    }
    (!words.is_empty()).then(|| in_words(words))
}

/// Asks which side of an event a row at its time sees, if the event changes what the row measures.
pub fn on_rows(subject: &Subject) -> Result<()> {
    let model = subject.model;
    if !subject.may_ask || subject.mapping.at_events.is_some() || model.events.is_empty() {
        return Ok(());
    }
    for (column, reads) in subject.measured() {
        let changes: Vec<_> = model
            .events
            .iter()
            .map(|event| changes_any(model, event, &reads))
            .collect();
        for (condition, row, line) in subject.values_of(column) {
            let time = condition.schedule.times[row];
            let Some(event) = condition
                .schedule
                .events_at(time)
                .find(|&event| changes[event])
            else {
                continue;
            };
            let message = format!(
                "Line {line} of the data is at t = {}, when this event changes what `{column}` measures. \
                 Were such rows measured before the event, or after it?",
                subject.time_text(time)
            );
            let choices = [
                data::set("Just before the event", &["at_events"], "before"),
                data::set("Just after the event", &["at_events"], "after"),
            ];
            return Err(data::ask(message, choices).at(model.events[event].place));
        }
    }
    Ok(())
}

fn changes_any(model: &Model, event: &Event, variables: &[Variable]) -> bool {
    variables.iter().any(|&variable| match variable {
        Variable::State(index) => {
            let after = event.states.get(index);
            after.is_some_and(|&after| model.graph.op(after) != Op::Variable(variable))
        }
        _ => false,
    })
}
