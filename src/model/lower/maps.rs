//! Maps: each state's next value, and what is drawn at each step.

use super::lowering::{Lowering, is_for_dynamics};
use crate::error::Result;
use crate::math::significant;
use crate::model::syntax::{Expr, Form, Kind, Name, Statement};
use crate::model::{Map, Random, Variable, expand};

impl Lowering<'_> {
    /// Makes the model a map if it has a map's statements. Its step is needed before any delay is lowered.
    pub(super) fn declare_map(&mut self, statements: &[Statement]) -> Result<()> {
        let step = statements
            .iter()
            .find_map(|statement| match &statement.form {
                Form::Next { step, .. } => Some(step),
                _ => None,
            });
        let misfit = statements.iter().find(|statement| match &statement.form {
            Form::Rate(..) | Form::Reaction { .. } => step.is_some(),
            Form::Define(
                _,
                Expr {
                    kind: Kind::Call(callee, _),
                    ..
                },
            ) => step.is_some() && ["cir", "ou"].contains(&&callee.text[..]),
            Form::StepDraw(..) => step.is_none(),
            _ => false,
        });
        match (step, misfit) {
            (None, None) => {}
            (None, Some(draw)) => {
                let error = self.error(&draw.bytes, "Only a map has steps to draw at.");
                return Err(error
                    .hint("Remove `each step` for one draw a run, or use `noise()` in a rate."));
            }
            (Some(_), Some(continuous)) => {
                let message = "This moves in continuous time, but the model is a map, whose states all step together.";
                let error = self.error(&continuous.bytes, message);
                return Err(error.hint("Write every state as `x(t + 1) = ...`, or none."));
            }
            (Some(step), None) => {
                let states = self.model.states.iter();
                let next = states.map(|state| state.value).collect();
                self.model.map = Some(Map {
                    step: self.length_of_step(step)?,
                    next,
                    draws: Vec::new(),
                });
            }
        }
        Ok(())
    }

    fn length_of_step(&mut self, step: &Expr) -> Result<f64> {
        let mut has_names = false;
        step.walk(&mut |part| has_names |= matches!(part.kind, Kind::Name(_)));
        let length = if has_names {
            0.0
        } else {
            self.number(step, "A map's step")?
        };
        if length > 0.0 {
            return Ok(length);
        }
        let error = self.error(&step.bytes, "A map's step is a number above 0.");
        Err(error.hint("Write, for example, `x(t + 1)` or `x(t + 0.5)`."))
    }

    fn map(&mut self) -> &mut Map {
        self.model.map.as_mut().expect("the map is declared")
    }

    pub(super) fn next(&mut self, name: &Name, step: &Expr, value: &Expr) -> Result<()> {
        let length = self.map().step;
        if self.length_of_step(step)? != length {
            let first = significant(length, 10);
            let message = format!("A map's states step together, and the first steps by {first}.");
            let error = self.error(&step.bytes, message);
            return Err(error.hint(format!("Write `{}(t + {first})`.", name.text)));
        }
        let state = self.state_named(name)?;
        let next = self.restricted(value, "A map", is_for_dynamics)?;
        self.map().next[state] = next;
        let names = [
            ("next", next),
            ("now", self.model.states[state].value),
            ("length", self.model.graph.constant(length)),
        ];
        self.model.states[state].rate =
            expand(&mut self.model.graph, "(next - now)/length", &names);
        Ok(())
    }

    pub(super) fn step_draw(&mut self, name: &Name, law: &Expr) -> Result<()> {
        let law = self.law(law, "A draw", is_for_dynamics)?;
        let draw = Random {
            name: name.text.clone(),
            place: self.place(&name.bytes),
            law,
            start_of: None,
        };
        let variable = Variable::StepDraw(self.map().draws.len());
        self.map().draws.push(draw);
        let node = self.model.graph.variable(variable);
        self.values.insert(name.text.clone(), node);
        Ok(())
    }
}
