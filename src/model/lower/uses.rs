//! Statements that use names and define none: rates, constraints and observations.

use super::lowering::{Lowering, is_fixed, is_for_dynamics, is_momentary, is_unknown};
use crate::error::Result;
use crate::model::syntax::{Argument, Expr, Form, Kind, Name, Statement};
use crate::model::{
    Binary, Cycles, Degree, Function, Named, Node, Observation, Op, Outcome, Variable,
};

impl Lowering<'_> {
    pub(super) fn rate(&mut self, name: &Name, expression: &Expr) -> Result<()> {
        let rate = self.rate_node(expression)?;
        let state = self.state_named(name)?;
        self.model.states[state].rate = rate;
        Ok(())
    }

    pub(super) fn rate_node(&mut self, expression: &Expr) -> Result<Node> {
        let rate = self.restricted(expression, "A rate", is_for_dynamics)?;
        self.check_floors(rate, expression)?;
        let is_noise = |variable| matches!(variable, Variable::Noise(_));
        let degrees = self.model.graph.degrees(&[rate], |variable| {
            if is_noise(variable) {
                Degree::Affine
            } else {
                Degree::Constant
            }
        });
        if degrees[rate.index()] == Degree::Other {
            return Err(self
                .error(&expression.bytes, "White noise must enter a rate linearly.")
                .hint("Add it times a size, as in `x' = -x + s*w`. For noise inside a function, use `ou(...)`."));
        }
        Ok(rate)
    }

    /// Refuses a `floor` whose jumps no solver would be told of.
    fn check_floors(&mut self, rate: Node, expression: &Expr) -> Result<()> {
        let model = &mut self.model;
        for node in model.graph.needed(&[rate]) {
            let moves = |variable: &Variable| match *variable {
                Variable::Input(input) => model.inputs[input].interpolated,
                other => !is_fixed(other),
            };
            if matches!(model.graph.op(node), Op::Call(Function::Floor, ..))
                && model.depends(&[node], moves)
                && !model.graph.jumps_at_landmarks(node)
            {
                let message = "In a rate, `floor` and `mod` must jump at evenly spaced times, as `mod(t - lag, 24)` does, since a solver is told of no other jumps.";
                let error = self.error(&expression.bytes, message);
                return Err(
                    error.hint("Write each jump with `if`, or use them in an event or a map.")
                );
            }
        }
        Ok(())
    }

    pub(super) fn constraint(&mut self, test: &Expr) -> Result<()> {
        let node = self.restricted(test, "A constraint", is_unknown)?;
        let name = self.source[test.bytes.clone()].to_string();
        let graph = &self.model.graph;
        let orders = |node| {
            matches!(
                graph.op(node),
                Op::Binary(Binary::Less | Binary::LessOrEqual, ..)
            )
        };
        if graph.value(node).is_none() && !graph.needed(&[node]).into_iter().any(orders) {
            let error = self.error(&test.bytes, "A constraint must be an inequality.");
            return Err(error.hint("Write, for example, `require a + b <= 1`."));
        }
        self.model.constraints.push(Named {
            name,
            place: self.place(&test.bytes),
            node,
        });
        Ok(())
    }

    pub(super) fn observation(&mut self, statement: &Statement) -> Result<()> {
        let observable =
            |variable| is_momentary(variable) || matches!(variable, Variable::Previous { .. });
        let (column, outcome) = match &statement.form {
            Form::ObserveFrom(column, law) => (
                column,
                Outcome::From(self.law(law, "An observation", observable)?),
            ),
            Form::Observe(
                columns,
                Expr {
                    kind: Kind::Call(callee, arguments),
                    ..
                },
            ) if callee.text == "cycles" => {
                return self.cycles(columns, callee, arguments);
            }
            Form::Observe(columns, value) if columns.len() == 1 => (
                &columns[0],
                Outcome::Exactly(self.restricted(value, "An observation", observable)?),
            ),
            _ => {
                let error = self.error(
                    &statement.bytes,
                    "Only `cycles` gives several columns at once.",
                );
                return Err(error.hint("Give each column an `observe` line of its own."));
            }
        };
        self.check_column(
            column,
            &self.model.observed_columns(),
            self.model.cycles.is_some(),
        )?;
        let outcome = self.with_own_lags(outcome);
        let place = self.place(&column.bytes);
        self.model.observations.push(Observation {
            column: column.text.clone(),
            place,
            outcome,
            is_censored: [false; 2],
        });
        Ok(())
    }

    fn check_column(
        &self,
        column: &Name,
        earlier: &[String],
        mixed_with_cycles: bool,
    ) -> Result<()> {
        let error = |message: String, hint| Err(self.error(&column.bytes, message).hint(hint));
        let name = &column.text;
        if mixed_with_cycles {
            error(
                "`cycles` cannot be combined with another `observe` line.".into(),
                "Keep one or the other.",
            )
        } else if earlier.contains(name) {
            error(
                format!("The column `{name}` is observed twice."),
                "Remove or rename one of them.",
            )
        } else if self
            .model
            .unknowns
            .iter()
            .any(|unknown| &unknown.name == name)
        {
            error(
                format!("`{name}` is both an unknown and a data column."),
                "Rename one of them.",
            )
        } else {
            Ok(())
        }
    }

    fn cycles(&mut self, columns: &[Name], callee: &Name, arguments: &[Argument]) -> Result<()> {
        let usage = "Write `observe a, b, period = cycles(x, y, cross = 0.2, via = 0.2)`.";
        let names: Vec<_> = columns.iter().map(|column| column.text.clone()).collect();
        for (index, column) in columns.iter().enumerate() {
            self.check_column(
                column,
                &names[..index],
                !self.model.observed_columns().is_empty(),
            )?;
        }
        let columns = names.try_into().map_err(|_| {
            self.error(
                &callee.bytes,
                "`cycles` gives three columns: two amplitudes and the period.",
            )
            .hint(usage)
        })?;
        let values = self
            .bind(callee, arguments, &["x", "y", "cross", "via"], &[])?
            .0;
        if self.model.states.is_empty() {
            return Err(self
                .error(&callee.bytes, "`cycles` needs a model with states.")
                .hint("Add their rates."));
        }
        let signals = [
            self.signal(values[0], "A cycle")?,
            self.signal(values[1], "A cycle")?,
        ];
        let cross = self.number(values[2], "`cross`")?;
        let via = self.number(values[3], "`via`")?;
        self.model.cycles = Some(Cycles {
            columns,
            place: self.place(&callee.bytes),
            signals,
            cross,
            via,
        });
        Ok(())
    }
}
