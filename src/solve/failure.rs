//! Why a run could not go on.

use crate::error::Error;
use crate::math::{significant, with_separators};
use crate::model::{MAX_REPEATS, Model};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub time: f64,
    /// The state most to blame, unless the cause names something else.
    pub state: usize,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    BlewUp,
    Undefined,
    /// Euler's method left the finite numbers, which a smaller step may cure.
    Unstable,
    TooManySteps,
    /// Switches that the states set off follow each other ever more quickly.
    Chatters,
    /// The law of a map's draw, which is then the one to blame, had an argument that is not valid.
    InvalidDraw,
    /// The delay to blame is negative, or not a number.
    NegativeDelay,
    /// Too many steps, where there is no stiff method to turn to.
    TooStiffForDelays,
    /// For these three, a reaction is the one to blame.
    NegativeRate,
    UndefinedRate,
    TooManyJumps,
    /// The clock or the states' own equations change the rates of jumps too quickly to follow.
    TooManySlices,
    /// The start or an event left a count so.
    NegativeCount,
    FractionalCount,
    /// For these two, an event is the one to blame.
    EventChatters,
    InvalidEventTime,
    /// These four befall the model on its way to a steady start.
    GrowsAtRest,
    NeverAtRest,
    UndefinedAtRest,
    /// The state is part of a conserved total that nothing gives.
    UndeterminedAtRest,
}

impl Failure {
    pub fn explain(&self, model: &Model) -> Error {
        let time = significant(self.time, 4);
        let (name, place) = match self.cause {
            Cause::InvalidDraw => {
                let draw = &model.step_draws()[self.state];
                (&draw.name, draw.place)
            }
            Cause::NegativeDelay => (&String::new(), model.delays[self.state].place),
            Cause::EventChatters | Cause::InvalidEventTime => {
                (&String::new(), model.events[self.state].place)
            }
            Cause::NegativeRate | Cause::UndefinedRate | Cause::TooManyJumps => {
                let reactions = model.reactions.as_ref().expect("a reaction is to blame");
                let reaction = &reactions.list[self.state];
                (&reaction.text, reaction.place)
            }
            _ => {
                let state = &model.states[self.state];
                (&state.name, state.place)
            }
        };
        let (message, hint) = match self.cause {
            Cause::BlewUp => (
                format!("The model blows up: `{name}` grows without bound near t = {time}."),
                "Check the signs in its rate, or add a term that limits its growth.",
            ),
            Cause::Undefined => (
                format!("`{name}` or its rate is not a finite number at t = {time}."),
                "Look for a division by zero, or the log or root of a negative number.",
            ),
            Cause::Unstable => (
                format!("The model blows up: `{name}` is no longer a finite number by t = {time}."),
                "Check the signs in its rate, and for the log or root of a negative number. If `step` is set under `[solver]`, remove it or make it smaller.",
            ),
            Cause::TooManySteps => (
                format!("The solver needs too many steps to follow `{name}` past t = {time}."),
                "Shorten the run, or leave `method` under `[solver]` unset.",
            ),
            Cause::InvalidDraw => (
                format!(
                    "`{name}` cannot be drawn at t = {time}, since {}.",
                    model.step_draws()[self.state].law.family.valid.1
                ),
                "Look for a state that has become negative, or a probability above 1.",
            ),
            Cause::NegativeDelay => (
                "This delay is negative, so it would read the future.".into(),
                "Give it a prior that keeps it above 0, such as a `lognormal`.",
            ),
            Cause::TooStiffForDelays => (
                format!("The solver needs too many steps to follow `{name}` past t = {time}."),
                "With a delay there is no stiff method. Replace a very quick state by its equilibrium, or make a switch gradual.",
            ),
            Cause::NegativeRate => (
                format!("The rate of `{name}` is negative by t = {time}."),
                "A reaction cannot run backwards as jumps. Write what the rate subtracts as a reaction of its own.",
            ),
            Cause::UndefinedRate => (
                format!("The rate of `{name}` is not a finite number by t = {time}."),
                "Look for a division by a count that has reached zero, or the log or root of a negative number.",
            ),
            Cause::TooManyJumps => (
                format!("`{name}` happens too often to be followed past t = {time}."),
                "Shorten the run, replace very quick reactions by their equilibrium, or run the reactions as rates.",
            ),
            Cause::TooManySlices => (
                format!(
                    "The rates change too quickly between jumps to be followed past t = {time}."
                ),
                "Look for a state that grows without bound, or replace a very quick state by its equilibrium.",
            ),
            Cause::NegativeCount => (
                format!("The count `{name}` is set to a negative number at t = {time}."),
                "Check its start and the events. An event can take no more than there is with `max(..., 0)`.",
            ),
            Cause::FractionalCount => (
                format!(
                    "The count `{name}` is set to a fraction at t = {time}, but jumps need whole numbers."
                ),
                "Round it with `floor(...)`.",
            ),
            Cause::EventChatters => (
                format!(
                    "This event happens again and again without end near t = {time}, so the run cannot get past that time."
                ),
                "Have it take the states clear of its test, or end the run sooner. To hold a state at a limit, stop its rate there with `if`.",
            ),
            Cause::InvalidEventTime => (
                format!(
                    "This event has no valid times. They must be numbers, with `every` above 0, at most {} repeats, and `after` not negative.",
                    with_separators(MAX_REPEATS)
                ),
                "Give the unknowns in them priors that keep to that, such as a `lognormal`.",
            ),
            Cause::GrowsAtRest => (
                format!(
                    "The model has no steady state to start from: `{name}` grows without bound."
                ),
                "Check the signs in its rate, or add a term that limits it. If nothing should, give the starts as numbers or unknowns.",
            ),
            Cause::NeverAtRest => (
                format!(
                    "The model has no steady state to start from: `{name}` keeps oscillating, and never settles."
                ),
                "Give the starts as numbers or unknowns. If the model rests until a stimulus, begin that with an event or with `if(t > 0, ...)`.",
            ),
            Cause::UndefinedAtRest => (
                format!(
                    "No steady state could be found: on the way to one, `{name}` or its rate is not a finite number."
                ),
                "Say where the state settles from, as in `x(0) = steady(10)`.",
            ),
            Cause::UndeterminedAtRest => (
                format!(
                    "The model has many steady states: where `{name}` settles depends on an amount that is conserved, and nothing gives that."
                ),
                "Give the total as a value to settle from, as in `A(0) = steady(10); B(0) = steady`.",
            ),
            Cause::Chatters => (
                format!(
                    "A switch in the model flips to and fro without end near t = {time}, so `{name}` cannot be followed."
                ),
                "Make the switch gradual, for example with `tanh` in place of `if`.",
            ),
        };
        Error::new(message).hint(hint).at(place)
    }
}
