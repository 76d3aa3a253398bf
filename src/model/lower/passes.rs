//! The passes over a model's statements, in order.

use super::lowering::{Lowering, is_momentary};
use crate::error::{Error, Result, Text};
use crate::math::sort_by_key;
use crate::model::syntax::{Expr, Form, Statement};
use crate::model::{Model, Node};
use crate::table::Calendar;

/// Also lowers `more` expressions, with the model's names in scope.
pub fn lower(
    source: &str,
    text: Text,
    calendar: Option<Calendar>,
    span: Option<[f64; 2]>,
    statements: &[Statement],
    more: &[Expr],
) -> Result<(Model, Vec<Node>)> {
    if statements.is_empty() {
        return Err(Error::new("The model is empty.")
            .hint("Start with a rate and a start: `x' = -x; x(0) = 1`."));
    }
    let mut lowering = Lowering::new(source, text, calendar);
    lowering.span = span;
    lowering.declare(statements)?;
    lowering.declare_map(statements)?;
    for statement in lowering.order()? {
        lowering.define(statement)?;
    }
    for statement in statements {
        match &statement.form {
            Form::Rate(name, rate) => lowering.rate(name, rate)?,
            Form::Next { state, step, value } => lowering.next(state, step, value)?,
            Form::History(name, value) => lowering.history(name, value)?,
            Form::Require(test) => lowering.constraint(test)?,
            Form::Observe(..) | Form::ObserveFrom(..) => lowering.observation(statement)?,
            Form::At { occasion, changes } => lowering.event(occasion, changes)?,
            _ => {}
        }
        lowering.check_size(statement)?;
    }
    lowering.reactions(statements)?;
    lowering.reports()?;
    lowering.settle_delays(statements)?;
    lowering.check_steady()?;
    lowering.check_levels()?;
    let more = more
        .iter()
        .map(|expression| lowering.restricted(expression, "A formula", is_momentary));
    let more = more.collect::<Result<_>>()?;
    Ok((lowering.finish()?, more))
}

impl Lowering<'_> {
    fn finish(mut self) -> Result<Model> {
        if let Some(state) = self.model.states.iter().find(|state| state.start.is_none())
            && self.model.networks.is_empty()
        {
            let name = &state.name;
            return Err(Error::new(format!("The state `{name}` has no start."))
                .at(state.place)
                .hint(format!(
                    "Add `{name}(0) = 1`, or `{name}(0) ~ lognormal(0, 1)` if it is unknown."
                )));
        }
        sort_by_key(&mut self.model.constants, |constant| constant.bytes.start);
        sort_by_key(&mut self.model.reported, |formula| {
            (formula.place.line, formula.place.column)
        });
        Ok(self.model)
    }
}
