//! Whether it is clear what interval each value of a `change` covers.

use super::subject::Subject;
use crate::error::{Choice, Error, Place, Result, Text};
use crate::math::{count, significant};
use crate::model::{Lag, Over};
use crate::problem::Cadence;
use crate::study::format::Verb;

/// An interval that is written with so many figures still reaches back to the row that it was taken from.
const LENGTH_FIGURES: usize = 6;

pub fn review(subject: &Subject) -> Result<Vec<String>> {
    let model = subject.model;
    let mut notes = Vec::new();
    for lag in model.lags.iter().filter(|lag| lag.over == Over::Regular) {
        let column = &model.observations[lag.observation].column;
        match doubtful_cadence(subject, column) {
            Some(cadence) if subject.may_ask => return Err(question(subject, lag, cadence)),
            Some(_) => notes.push(format!(
                "The values of `{column}` are not evenly spaced, so each is the change since the last."
            )),
            None => {}
        }
    }
    for observation in 0..model.observations.len() {
        if model.lags.iter().any(|lag| lag.observation == observation) {
            notes.extend(unusable(subject, observation)?);
        }
    }
    Ok(notes)
}

/// The cadence of the first replicate in which it is neither regular nor a single row.
fn doubtful_cadence(subject: &Subject, column: &str) -> Option<Cadence> {
    let series = subject.series;
    let mut cadences =
        (0..series.groups.len()).map(|group| Cadence::of_column(series, group, column));
    cadences.find(|cadence| matches!(cadence, Cadence::Uneven { .. } | Cadence::Sparse { .. }))
}

fn question(subject: &Subject, lag: &Lag, cadence: Cadence) -> Error {
    let model = subject.model;
    let column = &model.observations[lag.observation].column;
    let text = |length: f64| significant(length, LENGTH_FIGURES);
    let (finding, mut lengths) = match cadence {
        Cadence::Uneven {
            shortest,
            usual,
            longest,
        } => (
            format!(
                "The gaps between the values of `{column}` vary, from {} to {}.",
                text(shortest),
                text(longest)
            ),
            vec![text(usual), text(shortest)],
        ),
        Cadence::Sparse { table, own } => {
            let own = own.filter(|own| !own.is_monthly).map(|own| text(own.usual));
            let finding = match &own {
                Some(own) => format!(
                    "`{column}` has a value every {own}, in a table with a row every {}.",
                    text(table)
                ),
                None => format!("`{column}` is blank in many of its table's rows."),
            };
            (finding, own.into_iter().chain([text(table)]).collect())
        }
        Cadence::Regular(_) | Cadence::Single => unreachable!("these leave no doubt"),
    };
    lengths.dedup();

    // A length that suits this column would be forced on any other that uses the same call.
    let shares_call = |other: &&Lag| {
        other.observation != lag.observation
            && other.calls.iter().any(|call| lag.calls.contains(call))
    };
    let mut others = model
        .lags
        .iter()
        .filter(shares_call)
        .map(|other| &model.observations[other.observation].column);
    let rival = others.find(|other| doubtful_cadence(subject, other) != Some(cadence));
    if rival.is_some() {
        lengths.clear();
    }

    let mut answers: Vec<_> = lengths
        .into_iter()
        .map(|length| (format!("a time of {length} before its row"), length))
        .collect();
    answers.push(("all the time since the last value".into(), "gap".into()));
    let call = &lag.calls[0];
    let mut choices = Vec::new();
    let mut typed = Vec::new();
    for (meaning, over) in answers {
        let label = format!("Each covers {meaning}");
        choices.push(Choice::rewrite_model(
            label,
            &rewritten(subject.source, lag, &over),
        ));
        typed.push(format!(
            "`{}` ({meaning})",
            with_over(&subject.source[call.clone()], &over)
        ));
    }
    let error = Error::new(format!("{finding} What time does each value cover?"))
        .at(Place::of(Text::Model, subject.source, call.clone()))
        .ask(choices)
        .typed_answers(format!("In the model, write {}.", typed.join(" or ")));
    match rival {
        Some(other) => error.hint(format!(
            "`{other}` uses the same `change`. To give `{column}` a length with `over`, write one for each."
        )),
        None => error,
    }
}

/// The model, with `over` in each of a lag's calls.
fn rewritten(source: &str, lag: &Lag, over: &str) -> String {
    let mut calls = lag.calls.clone();
    calls.sort_by_key(|call| call.start);
    let mut text = source.to_owned();
    for call in calls.into_iter().rev() {
        text.replace_range(call.clone(), &with_over(&source[call], over));
    }
    text
}

/// `call` ends with its closing bracket.
fn with_over(call: &str, over: &str) -> String {
    let open = call.strip_suffix(')').unwrap_or(call);
    format!("{}, over = {over})", open.trim_end())
}

/// The note on values whose interval begins before the start. It is an error if that leaves nothing to fit.
fn unusable(subject: &Subject, observation: usize) -> Result<Option<String>> {
    let model = subject.model;
    let column = &model.observations[observation].column;
    let rows = subject.values_of(column);
    let mut early =
        rows.filter(|(condition, row, _)| !condition.can_observe(model, observation, *row));
    let Some((condition, row, _)) = early.next() else {
        return Ok(None);
    };
    let number = 1 + early.count();
    let start = subject.time_text(condition.schedule.start);
    let remedy = "set an earlier `start` under `[data]`.";
    if number == subject.values_of(column).count() && subject.verb != Verb::Simulate {
        let message =
            format!("Every value of `{column}` covers time before the run starts, at t = {start}.");
        let error = Error::new(message).at(model.observations[observation].place);
        return Err(error.hint(format!("Check `over`, or {remedy}")));
    }
    let time = subject.time_text(condition.schedule.times[row]);
    Ok(Some(if number == 1 {
        format!(
            "The value of `{column}` at t = {time} is left out, because it covers time before the start. To use it, {remedy}"
        )
    } else {
        format!(
            "{} of `{column}`, the first at t = {time}, are left out, because they cover time before the start. To use them, {remedy}",
            count(number, "value")
        )
    }))
}
