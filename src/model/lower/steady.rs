//! `x(0) = steady`, and the starts that are made of such a one.

use super::lowering::{Lowering, is_known_at_start};
use crate::error::{Error, Result};
use crate::model::syntax::{Expr, Kind, STEADY};
use crate::model::{Node, Steady, Variable};

impl Lowering<'_> {
    /// Gives a state its start, and returns what `x(0)` stands for.
    pub(super) fn start(&mut self, state: usize, value: &Expr) -> Result<Node> {
        let is_allowed = |it| is_known_at_start(it) || matches!(it, Variable::Settled(_));
        let settled = Variable::Settled(state);
        let (before, node) = match &value.kind {
            Kind::Name(name) if name == STEADY && !self.declared.contains_key(STEADY) => {
                self.steady().bare.push(state);
                let graph = &mut self.model.graph;
                (graph.constant(0.0), graph.variable(settled))
            }
            Kind::Call(callee, arguments) if callee.text == STEADY => {
                let from = self.bind(callee, arguments, &["from"], &[])?.0[0];
                let from = self.restricted(from, "A start", is_allowed)?;
                (from, self.model.graph.variable(settled))
            }
            _ => {
                let node = self.restricted(value, "A start", is_allowed)?;
                (node, node)
            }
        };
        let model = &mut self.model;
        if !model.depends(&[node], |it| matches!(it, Variable::Settled(_))) {
            model.states[state].start = Some(node);
            return Ok(node);
        }
        let before = model.graph.substitute(&[before], |_, it| match it {
            Variable::Settled(other) => model.states[other].start,
            _ => None,
        });
        let after = model.graph.substitute(&[node], |graph, it| match it {
            Variable::Settled(other) => Some(graph.variable(Variable::State(other))),
            _ => None,
        });
        model.states[state].start = Some(before[0]);
        self.steady().starts.push((state, after[0]));
        Ok(node)
    }

    fn steady(&mut self) -> &mut Steady {
        self.model.steady.get_or_insert_default()
    }

    /// Once the rates are known.
    pub(super) fn check_steady(&mut self) -> Result<()> {
        let model = &mut self.model;
        let Some(steady) = &mut model.steady else {
            return Ok(());
        };
        steady.states = model.states.len();
        for (state, start) in steady.starts.clone() {
            let mut graph = model.graph.clone();
            let rates = model.drift(&mut graph);
            let upstream = graph.upstream(&rates, &[start]);
            let roots: Vec<_> = upstream.iter().map(|&state| rates[state]).collect();
            let is_term = |it: &Variable| matches!(it, Variable::Term(_));
            if graph.variables(&roots).iter().any(is_term) {
                let state = &model.states[state];
                let name = &state.name;
                let message = format!(
                    "`{name}(0)` cannot be steady, because what `{name}` settles to depends on a network."
                );
                let hint = "Leave that start out, and Learn fits it.";
                return Err(Error::new(message).at(state.place).hint(hint));
            }
        }
        Ok(())
    }
}
