//! Events that the run would miss, and rows that fall on one.

use super::start;
use super::subject::Subject;
use crate::data::{self, FIRST_ROW};
use crate::error::{Error, Result};
use crate::math::{in_words, sorted, with_separators};
use crate::model::{Event, Model};
use crate::solve::{Occurrence, Schedule};
use crate::study::times::time_text;
use crate::table::Calendar;

/// How many times a sentence lists before it counts the rest.
const LISTED_TIMES: usize = 4;

/// One of an event's known times, in a run that starts at `start`.
#[derive(Clone, Copy)]
struct Happening {
    time: f64,
    start: f64,
}

/// Asks about an event before the first row, refuses one that can never happen, and tells of the rest.
pub fn outside_the_run(subject: &Subject) -> Result<Vec<String>> {
    let model = subject.model;
    let schedules = subject.conditions.iter().map(|it| &it.schedule);
    let earliest = subject.earliest_start();
    let latest = schedules
        .clone()
        .map(|it| it.start)
        .fold(earliest, f64::max);
    let mut known = vec![Vec::new(); model.events.len()];
    for schedule in schedules {
        for &Occurrence { time, event, .. } in schedule.occurrences() {
            let start = schedule.start;
            known[event].push(Happening { time, start });
        }
    }
    let events = || model.events.iter().zip(&known);
    let is_early = |it: &&Happening| it.time < it.start;
    let given = subject.mapping.start.as_ref();

    if subject.may_ask && given.is_none() {
        let all = events()
            .flat_map(|(event, known)| known.iter().filter(is_early).map(move |it| (it, event)));
        let first = all
            .min_by(|(a, _), (b, _)| a.time.total_cmp(&b.time).then(b.start.total_cmp(&a.start)));
        if let Some((&Happening { time, start }, event)) = first {
            let what = format!("The event at t = {} comes", subject.time_text(time));
            ask_for_start(subject, event, &what, time, start)?;
        }
        // Nobody means the tail of a prior that reaches below zero.
        for event in model.events.iter().filter(|_| !subject.has_epoch()) {
            let time = earliest_time(model, event).max(0.0);
            if time < latest {
                ask_for_start(subject, event, "This event may come", time, latest)?;
            }
        }
    }

    let never_happens = |(event, known): &(&Event, &Vec<Happening>)| {
        !known.is_empty() && known.iter().all(|it| is_early(&it)) && !model.is_moving(event)
    };
    let is_accepted = given.is_some_and(|start| start.0 == FIRST_ROW) || model.cycles.is_some();
    if let Some((event, _)) = events().find(never_happens).filter(|_| !is_accepted) {
        let message = format!(
            "This event never happens: the run starts at t = {}.",
            subject.time_text(earliest)
        );
        return Err(Error::new(message).at(event.place).hint(
            "`t` is the data's own time. Move the event, or set an earlier `start` under `[data]`.",
        ));
    }

    let run = if earliest == latest {
        "the run"
    } else {
        "a replicate"
    };
    let calendar = subject.series.calendar;
    let mut notes = Vec::new();
    for (event, known) in events() {
        let early = known.iter().filter(is_early);
        let start = early.clone().map(|it| it.start).fold(earliest, f64::max);
        notes.extend(missed(event, early.map(|it| it.time), run, start, calendar));
        notes.extend(may_be_missed(model, event, run, latest, calendar));
    }
    notes.extend(events().filter_map(|(event, known)| after_the_rows(subject, event, known)));
    notes.extend(
        model
            .events
            .iter()
            .filter_map(|it| without_doses(subject, it)),
    );
    Ok(notes)
}

/// `what` begins the sentence.
fn ask_for_start(subject: &Subject, event: &Event, what: &str, time: f64, row: f64) -> Result<()> {
    let earliest = subject.earliest_start();
    let zero = match subject.has_epoch() {
        // An event that is nearer an epoch than the rows is on another clock, and no start would mend that.
        true if time < earliest / 2.0 => return Ok(()),
        true => f64::INFINITY,
        false => 0.0,
    };
    let message = format!(
        "{what} before the first row, at t = {}. Does the run start early enough to include it?",
        subject.time_text(row)
    );
    Err(start::question(subject, message, time.min(earliest).min(zero)).at(event.place))
}

/// The earliest time that the priors allow an `at t = ...` whose time is not known, or infinity.
fn earliest_time(model: &Model, event: &Event) -> f64 {
    let is_unknown = model.is_moving(event) && event.dose().is_none();
    let timings = event.timings().iter().filter(|_| is_unknown);
    let times = timings.map(|&timing| model.bounds_of(timing)[0]);
    times.fold(f64::INFINITY, f64::min)
}

fn may_be_missed(
    model: &Model,
    event: &Event,
    run: &str,
    start: f64,
    calendar: Option<Calendar>,
) -> Option<String> {
    (earliest_time(model, event) < start).then(|| {
        format!(
            "If the event on line {} comes before {run} starts, at t = {}, that run goes without it.",
            event.place.line,
            time_text(start, calendar)
        )
    })
}

fn after_the_rows(subject: &Subject, event: &Event, known: &[Happening]) -> Option<String> {
    let last = subject.last_row();
    let late = known.iter().map(|it| it.time).filter(|&time| time > last);
    Some(format!(
        "At t = {}, the event on line {} comes after the last row, at t = {}, so it affects no fit.",
        listed(late, subject.series.calendar)?,
        event.place.line,
        subject.time_text(last)
    ))
}

fn without_doses(subject: &Subject, event: &Event) -> Option<String> {
    let input = event.dose()?;
    let mut doses = subject.conditions.iter().flat_map(|it| &it.schedule.doses);
    doses.all(|dose| dose.inputs[input] == 0.0).then(|| {
        format!(
            "No row has a number other than 0 for `{}`, so the event on line {} never happens.",
            subject.model.inputs[input].name, event.place.line
        )
    })
}

/// The notes on events before the start of a run that has no timed data.
pub fn before(model: &Model, start: f64) -> Vec<String> {
    let notes = |event: &Event| {
        let early = event.times().iter().copied().filter(|&time| time < start);
        [
            missed(event, early, "the run", start, None),
            may_be_missed(model, event, "the run", start, None),
        ]
    };
    model.events.iter().flat_map(notes).flatten().collect()
}

fn missed(
    event: &Event,
    times: impl Iterator<Item = f64>,
    run: &str,
    start: f64,
    calendar: Option<Calendar>,
) -> Option<String> {
    Some(format!(
        "At t = {}, the event on line {} comes before {run} starts, at t = {}, so that run goes without it.",
        listed(times, calendar)?,
        event.place.line,
        time_text(start, calendar)
    ))
}

/// The times in words, if there are any.
fn listed(times: impl Iterator<Item = f64>, calendar: Option<Calendar>) -> Option<String> {
    let mut times = sorted(times);
    times.dedup();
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
            .map(|event| model.changes_any(event, &reads))
            .collect();
        for (condition, row, line) in subject.values_of(column) {
            let time = condition.schedule.times[row];
            let mut events = unordered(&condition.schedule, time, line);
            let Some(event) = events.find(|&event| changes[event]) else {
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

/// The events at a row's time that the order of the file puts neither before nor after its line.
fn unordered(schedule: &Schedule, time: f64, line: u32) -> impl Iterator<Item = usize> {
    let events = schedule.occurrences_at(time);
    let follows_a_dose = events.iter().filter_map(|it| it.line).any(|it| it < line);
    let is_open = move |it: &&Occurrence| it.line.map_or(!follows_a_dose, |own| own == line);
    events.iter().filter(is_open).map(|it| it.event)
}
