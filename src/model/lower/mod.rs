//! From statements to a [`Model`]: names are declared, ordered by what they need, and then lowered into the graph.

mod calls;
mod definitions;
mod expression;
mod names;
mod uses;

pub use expression::FUNCTIONS;

use super::parts::MAX_UNKNOWNS;
use super::syntax::{self, Expr, Form, Statement};
use super::{Graph, Model, Node, Variable};
use crate::error::{Error, Place, Result, Text};
use crate::math::with_separators;
use indexmap::IndexMap;
use std::ops::Range;

const MAX_STATES: usize = 64;
const MAX_NODES: usize = 100_000;

struct Lowering<'a> {
    source: &'a str,
    text: Text,
    /// Where each line begins, so that placing a name does not mean reading the text from its top.
    line_starts: Vec<usize>,
    model: Model,
    /// What each name that has been lowered stands for. A start is under `x(0)`.
    values: IndexMap<String, Node>,
    /// Every name that the text defines.
    declared: IndexMap<String, Declared<'a>>,
}

#[derive(Clone, Copy)]
struct Declared<'a> {
    statement: &'a Statement,
    /// Which unknown it is, if it is one.
    unknown: Option<usize>,
}

/// Also lowers `more` expressions, with the model's names in scope.
pub fn lower(
    source: &str,
    text: Text,
    statements: &[Statement],
    more: &[Expr],
) -> Result<(Model, Vec<Node>)> {
    if statements.is_empty() {
        return Err(Error::new("The model is empty.")
            .hint("Start with a rate and a start: `x' = -x; x(0) = 1`."));
    }
    let mut lowering = Lowering::new(source, text, Graph::default());
    lowering.declare(statements)?;
    for statement in lowering.order()? {
        lowering.define(statement)?;
    }
    for statement in statements {
        match &statement.form {
            Form::Rate(name, rate) => lowering.rate(name, rate)?,
            Form::Require(test) => lowering.constraint(test)?,
            Form::Observe(..) | Form::ObserveFrom(..) => lowering.observation(statement)?,
            Form::At { times, changes } => lowering.event(times, changes)?,
            _ => {}
        }
        lowering.check_size(statement)?;
    }
    let more = more
        .iter()
        .map(|expression| lowering.restricted(expression, "A formula", is_momentary));
    let more = more.collect::<Result<_>>()?;
    Ok((lowering.finish()?, more))
}

/// Builds one of the engine's own formulas, with its names standing for the given nodes.
pub fn expand(graph: &mut Graph, formula: &str, names: &[(&str, Node)]) -> Node {
    let mut lowering = Lowering::new(formula, Text::Model, std::mem::take(graph));
    lowering.values = names
        .iter()
        .map(|&(name, node)| (name.into(), node))
        .collect();
    let node =
        syntax::parse_expression(formula).and_then(|expression| lowering.expression(&expression));
    *graph = lowering.model.graph;
    node.expect("the engine's formulas are valid")
}

impl<'a> Lowering<'a> {
    fn new(source: &'a str, text: Text, graph: Graph) -> Self {
        let line_starts = std::iter::once(0)
            .chain(source.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        let model = Model {
            graph,
            ..Model::default()
        };
        Self {
            source,
            text,
            line_starts,
            model,
            values: IndexMap::new(),
            declared: IndexMap::new(),
        }
    }

    fn place(&self, bytes: &Range<usize>) -> Place {
        let line = self
            .line_starts
            .partition_point(|&start| start <= bytes.start);
        let start = self.line_starts[line - 1];
        let within = Place::of(
            self.text,
            &self.source[start..],
            bytes.start - start..bytes.end - start,
        );
        Place {
            line: line as u32,
            ..within
        }
    }

    fn error(&self, bytes: &Range<usize>, message: impl Into<String>) -> Error {
        Error::new(message).at(self.place(bytes))
    }

    fn check_size(&self, statement: &Statement) -> Result<()> {
        let counts = [
            (self.model.states.len(), MAX_STATES, "states"),
            (self.model.unknowns.len(), MAX_UNKNOWNS, "unknowns"),
            (self.model.draws.len(), MAX_UNKNOWNS, "draws"),
            (self.model.noises, MAX_UNKNOWNS, "noises"),
            (self.model.graph.size(), MAX_NODES, "operations"),
        ];
        counts
            .into_iter()
            .find(|(count, limit, _)| count > limit)
            .map_or(Ok(()), |(_, limit, what)| {
                let message = format!(
                    "The model has more than the limit of {} {what}.",
                    with_separators(limit)
                );
                Err(self
                    .error(&statement.bytes, message)
                    .hint("Make it smaller."))
            })
    }

    /// Lowers an expression that may depend only on the variables that `allowed` accepts. `role` opens the error.
    fn restricted(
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
            Variable::Noise(_) => (
                "white noise".into(),
                "Noise belongs in a rate: `x' = -x + s*w`.".into(),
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

    fn number(&mut self, expression: &Expr, role: &str) -> Result<f64> {
        let node = self.restricted(expression, role, |_| false)?;
        Ok(self
            .model
            .graph
            .value(node)
            .expect("an expression without variables is folded"))
    }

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
        self.model
            .constants
            .sort_by_key(|constant| constant.bytes.start);
        self.model
            .reported
            .sort_by_key(|formula| (formula.place.line, formula.place.column));
        Ok(self.model)
    }
}

fn is_unknown(variable: Variable) -> bool {
    matches!(variable, Variable::Unknown(_))
}

/// Whether the variable has a plain value at each moment of a run.
fn is_momentary(variable: Variable) -> bool {
    !matches!(
        variable,
        Variable::Noise(_) | Variable::Previous { .. } | Variable::Term(_)
    )
}
