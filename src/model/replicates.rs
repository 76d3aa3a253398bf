//! Replicates share every unknown but their starts.
//!
//! The equations always name the first replicate's starts. To run another, its own values are put in their places.

use super::parts::MAX_UNKNOWNS;
use super::{Model, Named, Node, Variable};
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};

/// An unknown that the equations name, and the copy of it that stands in its place in one replicate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub unknown: usize,
    pub copy: usize,
}

impl Model {
    /// Gives each named replicate its own copy of every unknown start, as `x(0)[name]`, and returns the bindings of each.
    pub fn replicate(&mut self, names: &[&str]) -> Result<Vec<Vec<Binding>>> {
        let starts: Vec<_> = self
            .prior_order
            .iter()
            .copied()
            .filter(|&at| self.unknowns[at].start_of.is_some())
            .collect();
        if names.len() < 2 || starts.is_empty() {
            return Ok(vec![Vec::new(); names.len()]);
        }
        if self.unknowns.len() + starts.len() * (names.len() - 1) > MAX_UNKNOWNS {
            let message = format!(
                "With starts for {} replicates, there are over {MAX_UNKNOWNS} unknowns.",
                names.len()
            );
            return Err(Error::new(message)
                .hint("Keep fewer replicates, or share a start: `x(0) = x0; x0 ~ ...`."));
        }
        let uses_start = |formula: &&Named| {
            self.depends(
                &[formula.node],
                |variable| matches!(variable, Variable::Unknown(at) if starts.contains(at)),
            )
        };
        let constraints: Vec<_> = self
            .constraints
            .iter()
            .filter(uses_start)
            .cloned()
            .collect();
        let reported: Vec<_> = self.reported.iter().filter(uses_start).cloned().collect();
        let label = |name: &mut String, replicate: &str| *name = format!("{name}[{replicate}]");
        let mut bindings = vec![Vec::new()];
        for replicate in &names[1..] {
            let copies: Vec<_> = starts.iter().copied().zip(self.unknowns.len()..).collect();
            for &(start, copy) in &copies {
                let mut unknown = self.unknowns[start].clone();
                unknown.law.arguments = self.with_copies(&unknown.law.arguments, &copies);
                label(&mut unknown.name, replicate);
                self.unknowns.push(unknown);
                self.prior_order.push(copy);
            }
            for constraint in &constraints {
                let node = self.with_copies(&[constraint.node], &copies)[0];
                self.constraints.push(Named {
                    node,
                    ..constraint.clone()
                });
            }
            for mut formula in reported.clone() {
                formula.node = self.with_copies(&[formula.node], &copies)[0];
                label(&mut formula.name, replicate);
                self.reported.push(formula);
            }
            bindings.push(
                copies
                    .into_iter()
                    .map(|(unknown, copy)| Binding { unknown, copy })
                    .collect(),
            );
        }
        starts
            .iter()
            .for_each(|&start| label(&mut self.unknowns[start].name, names[0]));
        let firsts = self
            .reported
            .iter_mut()
            .filter(|formula| reported.iter().any(|own| own.name == formula.name));
        firsts.for_each(|formula| label(&mut formula.name, names[0]));
        Ok(bindings)
    }

    fn with_copies(&mut self, roots: &[Node], copies: &[(usize, usize)]) -> Vec<Node> {
        self.graph.substitute(roots, |graph, variable| {
            let copy = copies
                .iter()
                .find(|(start, _)| variable == Variable::Unknown(*start))?
                .1;
            Some(graph.variable(Variable::Unknown(copy)))
        })
    }
}
