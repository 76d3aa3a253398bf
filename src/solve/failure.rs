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
    /// The delay to blame is negative, or not a number.
    NegativeDelay,
    /// Too many steps, where there is no stiff method to turn to.
    TooStiffForDelays,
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
