//! Delays, and the histories that they read before the start.

use super::lowering::{Lowering, is_fixed};
use crate::error::Result;
use crate::math::significant;
use crate::model::syntax::{Expr, Form, Name, Operator, Statement};
use crate::model::{Delay, Node, Variable};

/// A delay within this share of a whole number of a map's steps is that number.
const STEP_ROUNDING: f64 = 1e-9;
/// A map keeps each delayed state's value at each of these steps, in every run.
const MOST_STEPS_BACK: f64 = 10_000.0;

impl Lowering<'_> {
    /// What `name` was at `t` with these shifts. Nothing if it is the same at all times, so that a `*` must be missing.
    pub(super) fn delayed(
        &mut self,
        call: &Expr,
        name: &Name,
        shifts: &[(Operator, Expr)],
    ) -> Result<Option<Node>> {
        let now = self.values[&name.text];
        let variables = self.model.graph.variables(&[now]);
        let is_constant = |it| is_fixed(it) || matches!(it, Variable::Settled(_));
        if variables.iter().copied().all(is_constant) {
            return Ok(None);
        }
        let length = self.length_of_delay(call, shifts)?;
        if self.model.graph.value(length) == Some(0.0) {
            return Ok(Some(now));
        }
        let can_be_delayed = |it| is_fixed(it) || matches!(it, Variable::State(_) | Variable::Time);
        if !variables.into_iter().all(can_be_delayed) {
            let message = format!(
                "`{}` cannot be delayed, since it reads an input, noise, a network or another delay.",
                name.text
            );
            let error = self.error(&call.bytes, message);
            return Err(error.hint("Only states, and formulas of states and `t`, have a past."));
        }
        let place = self.place(&call.bytes);
        let delays = &mut self.model.delays;
        let known = delays.iter().position(|delay| delay.length == length);
        let delay = known.unwrap_or(delays.len());
        if known.is_none() {
            delays.push(Delay { place, length });
        }
        let earlier = |graph: &mut crate::model::Graph, variable| match variable {
            Variable::State(state) => Some(graph.variable(Variable::Delayed { delay, state })),
            Variable::Time => {
                let time = graph.variable(Variable::Time);
                Some(graph.subtract(time, length))
            }
            _ => None,
        };
        Ok(Some(self.model.graph.substitute(&[now], earlier)[0]))
    }

    fn length_of_delay(&mut self, call: &Expr, shifts: &[(Operator, Expr)]) -> Result<Node> {
        let mut length = self.model.graph.constant(0.0);
        for (operator, shift) in shifts {
            let shift = match self.model.map {
                Some(_) => self.restricted(shift, "A delay in a map", |_| false)?,
                None => self.restricted(shift, "A delay", is_fixed)?,
            };
            length = match operator {
                Operator::Subtract => self.model.graph.add(length, shift),
                _ => self.model.graph.subtract(length, shift),
            };
        }
        let Some(value) = self.model.graph.value(length) else {
            return Ok(length);
        };
        let text = &self.source[call.bytes.clone()];
        let error = |fault: String| self.error(&call.bytes, format!("`{text}` {fault}."));
        if value < 0.0 {
            let hint = match self.model.map {
                Some(_) => "To use a next value twice, give its formula a name.",
                None => "A delay is written `x(t - tau)`, with `tau` above 0.",
            };
            return Err(error("has a negative delay, so it lies in the future".into()).hint(hint));
        }
        if let Some(map) = &self.model.map {
            let steps = value / map.step;
            if (steps - steps.round()).abs() > STEP_ROUNDING * steps {
                let step = significant(map.step, 10);
                let error = error(format!(
                    "falls between the map's steps, which are {step} apart"
                ));
                return Err(error.hint("Make the delay a whole number of steps."));
            }
            if steps > MOST_STEPS_BACK {
                return Err(error("looks back past the limit of 10,000 steps".into()));
            }
        }
        Ok(length)
    }

    pub(super) fn history(&mut self, name: &Name, value: &Expr) -> Result<()> {
        let state = self.state_named(name)?;
        let node = self.restricted(value, "A history", |it| {
            is_fixed(it) || it == Variable::Time
        })?;
        let state = &mut self.model.states[state];
        state.history = Some(node);
        state.start.get_or_insert(node);
        Ok(())
    }

    /// Forgets the delays if the dynamics read none, and refuses a history that would then be ignored.
    pub(super) fn settle_delays(&mut self, statements: &[Statement]) -> Result<()> {
        let read = self.model.graph.variables(&self.model.rates_in_full());
        let delayed = read.into_iter().filter_map(|variable| match variable {
            Variable::Delayed { state, .. } => Some(state),
            _ => None,
        });
        let delayed: Vec<_> = delayed.collect();
        if delayed.is_empty() {
            self.model.delays.clear();
        }
        for statement in statements {
            if let Form::History(name, _) = &statement.form
                && !delayed.contains(&self.state_named(name)?)
            {
                let x = &name.text;
                let message = format!("Nothing reads the past of `{x}`, so it needs no history.");
                let error = self.error(&statement.bytes, message);
                return Err(
                    error.hint(format!("For its value at the start, write `{x}(0) = ...`."))
                );
            }
        }
        Ok(())
    }
}
