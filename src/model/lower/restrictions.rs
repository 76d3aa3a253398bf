//! What an expression may depend on, where it stands.

use super::lowering::Lowering;
use crate::error::Result;
use crate::model::syntax::Expr;
use crate::model::{Node, Variable};

impl Lowering<'_> {
    /// Lowers an expression that may depend only on the variables that `allowed` accepts. `role` opens the error.
    pub(super) fn restricted(
        &mut self,
        expression: &Expr,
        role: &str,
        allowed: fn(Variable) -> bool,
    ) -> Result<Node> {
        let node = self.expression(expression)?;
        let Some(variable) = self
            .model
            .graph
            .variables(&[node])
            .into_iter()
            .find(|&variable| !allowed(variable))
        else {
            return Ok(node);
        };
        let model = &self.model;
        let (what, hint) = match variable {
            Variable::State(index) => {
                let name = &model.states[index].name;
                (
                    format!("the state `{name}`, which changes"),
                    format!("For its value at the start, write `{name}(0)`."),
                )
            }
            Variable::Unknown(index) => (
                format!("the unknown `{}`", model.unknowns[index].name),
                "Use a number.".into(),
            ),
            Variable::Draw(index) => (
                format!("the draw `{}`", model.draws[index].name),
                "Use a number.".into(),
            ),
            Variable::Input(index) => (
                format!("the input `{}`", model.inputs[index].name),
                "Use a number.".into(),
            ),
            Variable::Delayed { .. } => {
                ("a delay".into(), "Delays belong in rates and maps.".into())
            }
            Variable::StepDraw(_) | Variable::Noise(_) if model.map.is_some() => (
                "what is drawn during a step".into(),
                "Keep it in a state, as in `kept(t + 1) = z`, and use that.".into(),
            ),
            Variable::StepDraw(_) | Variable::Noise(_) => (
                "white noise".into(),
                "Noise belongs in a rate: `x' = -x + s*w`.".into(),
            ),
            Variable::Settled(index) => {
                let name = &model.states[index].name;
                (
                    format!("`{name}(0)`, which is steady"),
                    format!(
                        "Only another start can. Keep it in a state: `base' = 0; base(0) = {name}(0)`."
                    ),
                )
            }
            Variable::Measure(index) => (
                format!(
                    "`{}`, which is known only once a run has ended",
                    model.measures[index].formula.name
                ),
                "It can stand only in a `report` line, and not as the time of another value."
                    .into(),
            ),
            Variable::Term(_) => ("a network".into(), "Networks belong in rates.".into()),
            Variable::Previous { .. } => {
                ("`change`".into(), "It belongs in an `observe` line.".into())
            }
            Variable::Time | Variable::Observed(_) | Variable::Step | Variable::Auxiliary(_) => {
                ("time".into(), "Use a number.".into())
            }
        };
        Err(self
            .error(
                &expression.bytes,
                format!("{role} cannot depend on {what}."),
            )
            .hint(hint))
    }

    pub(super) fn number(&mut self, expression: &Expr, role: &str) -> Result<f64> {
        let node = self.restricted(expression, role, |_| false)?;
        Ok(self
            .model
            .graph
            .value(node)
            .expect("an expression without variables is folded"))
    }
}
