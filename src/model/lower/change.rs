//! `change`, and the interval that each observation's looks back over.

use super::lowering::{Change, Lowering};
use crate::error::Result;
use crate::model::syntax::{Argument, Expr, Kind, Name};
use crate::model::{Lag, Model, Node, Outcome, Over, Variable};

impl Lowering<'_> {
    /// Until an observation takes it up, the `lag` of what this gives is an index of [`Lowering::changes`].
    pub(super) fn change(
        &mut self,
        call: &Expr,
        callee: &Name,
        arguments: &[Argument],
    ) -> Result<Node> {
        if let [_, Argument { name: None, value }] = arguments {
            let named = format!("over = {}", &self.source[value.bytes.clone()]);
            let error = self.error(&value.bytes, "The interval of a `change` is given by name.");
            return Err(error.hint(format!("Write `{named}`.")).fix(named));
        }
        let (values, options) = self.bind(callee, arguments, &["x"], &["over"])?;
        let now = self.restricted(values[0], "`change`", |variable| {
            matches!(
                variable,
                Variable::State(_) | Variable::Unknown(_) | Variable::Draw(_)
            )
        })?;
        let over = options[0].map_or(Ok(Over::Regular), |over| self.over(over))?;
        let lag = self.changes.len();
        self.changes.push(Change {
            over,
            bytes: call.bytes.clone(),
        });
        let graph = &mut self.model.graph;
        let before = graph.substitute(&[now], |graph, variable| match variable {
            Variable::State(state) => Some(graph.variable(Variable::Previous { lag, state })),
            _ => None,
        });
        Ok(graph.subtract(now, before[0]))
    }

    fn over(&mut self, over: &Expr) -> Result<Over> {
        if matches!(&over.kind, Kind::Name(name) if name == "gap") {
            if self.declared.contains_key("gap") {
                let message = "Here `gap` means the time since the column's last value, but the model defines a `gap` too.";
                return Err(self
                    .error(&over.bytes, message)
                    .hint("Give yours another name."));
            }
            return Ok(Over::Gap);
        }
        let length = self.number(over, "`over`")?;
        if length <= 0.0 {
            let error = self.error(
                &over.bytes,
                "`over` is a length of time, so it must be above 0.",
            );
            return Err(
                error.hint("For the change since the column's last value, write `over = gap`.")
            );
        }
        Ok(Over::Fixed(length))
    }

    /// Gives the next observation lags of its own for its changes, since each column has its own rows.
    pub(super) fn with_own_lags(&mut self, mut outcome: Outcome) -> Outcome {
        let Model {
            graph,
            lags,
            observations,
            ..
        } = &mut self.model;
        let observation = observations.len();
        let own = graph.substitute(outcome.nodes(), |graph, variable| {
            let Variable::Previous { lag: change, state } = variable else {
                return None;
            };
            let Change { over, bytes } = &self.changes[change];
            let is_same = |lag: &Lag| lag.observation == observation && lag.over == *over;
            let lag = lags.iter().position(is_same).unwrap_or(lags.len());
            if lag == lags.len() {
                lags.push(Lag {
                    observation,
                    over: *over,
                    calls: Vec::new(),
                });
            }
            if !lags[lag].calls.contains(bytes) {
                lags[lag].calls.push(bytes.clone());
            }
            Some(graph.variable(Variable::Previous { lag, state }))
        });
        match &mut outcome {
            Outcome::Exactly(node) => *node = own[0],
            Outcome::From(law) => law.arguments = own,
        }
        outcome
    }
}
