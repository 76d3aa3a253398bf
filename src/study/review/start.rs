//! Whether the starts that a model gives belong to the first row, or to time 0.

use super::subject::Subject;
use crate::data::{self, FIRST_ROW};
use crate::error::{Error, Result};
use crate::math::significant;
use crate::model::syntax::{Operator, Token, tokens};
use crate::model::{Model, Op, State, Trigger, Variable};

pub fn review(subject: &Subject) -> Result<Option<String>> {
    let starts = subject.series.groups.iter().map(|group| group.start);
    let first = starts.filter(|&start| start != 0.0).reduce(f64::min);
    let is_dated = subject.series.is_dated;
    if subject.mapping.start.is_some()
        || (first.is_none() && !is_dated)
        || is_at_rest(subject.model)
    {
        return Ok(None);
    }
    let time = subject.time_text(first.unwrap_or(0.0));
    let note = |state: &State| {
        let name = &state.name;
        let row = if is_dated {
            String::new()
        } else {
            format!(", t = {time}")
        };
        format!(
            "`{name}(0)` is taken at the first row{row}. If it belongs to another time, set `start` under `[data]`."
        )
    };
    let Some(state) = known_start(subject) else {
        // An estimate is right at whatever time it is for, but its name suggests t = 0.
        let is_misnamed = !is_dated && !subject.has_epoch();
        return Ok(subject
            .model
            .states
            .first()
            .filter(|_| is_misnamed)
            .map(note));
    };
    let name = &state.name;
    let could_be_zero = subject.earliest_start() >= 0.0
        && subject.mapping.from.is_none()
        && !is_dated
        && !subject.has_epoch();
    if subject.may_ask && could_be_zero {
        return Err(question(
            subject,
            format!(
                "The first row is at t = {time}. Is `{name}(0)` the value at t = 0, or at that row?"
            ),
            0.0,
        )
        .at(state.place));
    }
    Ok(Some(note(state)))
}

/// Asks what `t` counts from, if the model names times and the study starts on a date before its rows.
pub fn origin(subject: &Subject) -> Result<()> {
    let model = subject.model;
    let mapping = subject.mapping;
    let start = subject.earliest_start();
    let timed = [model.rates_and_their_terms(), model.tests()].concat();
    let mut events = model.events.iter();
    let names_times = events.any(|event| matches!(event.trigger, Trigger::At { .. }))
        || model.depends(&timed, |it| *it == Variable::Time);
    let is_moot = !names_times || reads_time_only_beside_dates(subject.source);
    if is_moot || start >= 0.0 || mapping.start_date().is_none() || mapping.origin.is_some() {
        return Ok(());
    }
    let message = format!(
        "The run starts {} days before the first date in the data. Does the model's `t` count from the start, or from that date?",
        significant(-start, 3)
    );
    let choices = [
        data::set("Count from the start", &["origin"], "start"),
        data::set("Count from the first date", &["origin"], "first"),
    ];
    Err(data::ask(message, choices))
}

/// Whether each `t` in a model is set against a date, as in `t < 2020-03-23`, so that its origin cancels.
fn reads_time_only_beside_dates(source: &str) -> bool {
    let tokens: Vec<_> = tokens(source).collect();
    let token = |at: usize| tokens.get(at).map(|(token, _)| *token);
    let is_date = |at: usize| token(at) == Some(Token::Date);
    let cancels = |at: usize| {
        use Operator::{Add, Divide, Multiply};
        matches!(token(at), Some(Token::Operator(sign)) if !matches!(sign, Add | Multiply | Divide))
    };
    // An event's list of times runs up to its colon.
    let lists_dates = |at: usize| {
        let times = (at..tokens.len()).take_while(|&at| token(at) != Some(Token::Colon));
        let is_interval = |at: usize| &source[tokens[at - 1].1.clone()] == "every";
        times.step_by(2).all(|at| is_date(at) || is_interval(at))
    };
    let mut times = (0..tokens.len()).filter(|&at| &source[tokens[at].1.clone()] == "t");
    times.all(|at| match token(at + 1) {
        Some(Token::Equals) => lists_dates(at + 2),
        _ => {
            (cancels(at + 1) && is_date(at + 2)) || (at >= 2 && cancels(at - 1) && is_date(at - 2))
        }
    })
}

/// The question whether the run starts at an `earlier` time or at the first row.
pub fn question(subject: &Subject, message: String, earlier: f64) -> Error {
    let label = format!("Start at t = {}", subject.time_text(earlier));
    let whole = earlier as i64;
    let early = if whole as f64 == earlier {
        data::set(label, &["start"], whole)
    } else {
        data::set(label, &["start"], earlier)
    };
    let late = data::set("Start at the first row", &["start"], FIRST_ROW);
    data::ask(message, [early, late])
}

/// A state whose start says something about one moment, so that it matters which.
fn known_start<'a>(subject: &Subject<'a>) -> Option<&'a State> {
    let model = subject.model;
    let free = free_unknowns(model);
    let is_known = |&(index, state): &(usize, &State)| {
        let is_given = !state.fluctuation && !model.starts_steady(index);
        let Some(start) = state.start.filter(|_| is_given) else {
            return false;
        };
        let variables = model.graph.variables(&[start]);
        let is_free = !variables.is_empty() && variables.iter().all(|it| free.contains(it));
        let is_zero = model.graph.value(start) == Some(0.0);
        !(is_free || is_zero && is_accumulator(subject, index))
    };
    let mut states = model.states.iter().enumerate();
    states.find(is_known).map(|(_, state)| state)
}

/// Whether a state only keeps a tally: no rate reads it, and the data see no more than its changes.
fn is_accumulator(subject: &Subject, index: usize) -> bool {
    let model = subject.model;
    let level = Variable::State(index);
    let is_previous =
        |it: &Variable| matches!(it, Variable::Previous { state, .. } if *state == index);
    let sees_level = |reads: &[Variable]| reads.contains(&level) && !reads.iter().any(is_previous);
    let measured = subject.measured();
    let is_seen = if measured.is_empty() {
        subject.series.column(&model.states[index].name).is_some()
    } else {
        measured.iter().any(|(_, reads)| sees_level(reads))
    };
    !is_seen && !model.depends(&model.rates_and_their_terms(), |it| *it == level)
}

/// The unknowns that are nothing but a state's start, and so can take its value at any time.
fn free_unknowns(model: &Model) -> Vec<Variable> {
    let moving = model.graph.variables(&model.rates_and_their_terms());
    let starts = model.states.iter().filter_map(|state| state.start);
    let free = starts.filter_map(|start| match model.graph.op(start) {
        Op::Variable(variable @ Variable::Unknown(index)) => {
            let is_own = model.unknowns[index].start_of.is_some();
            (is_own || !moving.contains(&variable)).then_some(variable)
        }
        _ => None,
    });
    free.collect()
}

/// Whether nothing moves until an event comes, as before a first dose.
fn is_at_rest(model: &Model) -> bool {
    let mut graph = model.graph.clone();
    let rates = graph.substitute(&model.rates(), |_, variable| match variable {
        Variable::State(index) if !model.starts_steady(index) => model.states[index].start,
        _ => None,
    });
    let has_settled = |state: usize| {
        let own = model.states[state].value;
        let mut starts = model.steady.iter().flat_map(|steady| &steady.starts);
        starts.any(|&start| start == (state, own))
            && !graph.variables(&[rates[state]]).contains(&Variable::Time)
    };
    (0..rates.len()).all(|state| graph.value(rates[state]) == Some(0.0) || has_settled(state))
}
