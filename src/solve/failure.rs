//! Why a run could not go on.

use crate::error::Error;
use crate::math::significant;
use crate::model::Model;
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
    /// For these three, a reaction is the one to blame.
    NegativeRate,
    UndefinedRate,
    TooManyJumps,
    /// The clock or the states' own equations change the rates of jumps too quickly to follow.
    TooManySlices,
    /// The start or an event left a count so.
    NegativeCount,
    FractionalCount,
}

impl Failure {
    pub fn explain(&self, model: &Model) -> Error {
        let time = significant(self.time, 4);
        let (name, place) = match self.cause {
            Cause::InvalidDraw => {
                let draw = &model.step_draws()[self.state];
                (&draw.name, draw.place)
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
