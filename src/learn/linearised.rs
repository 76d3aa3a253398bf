//! Expressions evaluated together with those of their partial derivatives that are not zero.
//!
//! Their variables are the solver's states, the terms and the unknowns, in that order, and cotangents are laid out likewise.

use super::Problem;
use crate::kernel::Kernel;
use crate::model::{Graph, Node, Signature, Variable};
use crate::solve::Clock;

pub struct Linearised {
    kernel: Kernel<1>,
    values: usize,
    /// The expression and the variable of each derivative.
    entries: Vec<(usize, usize)>,
}

impl Linearised {
    /// `roots` are in the model's own states, and `graph` is the model's or has grown from it.
    pub fn new(problem: &Problem, graph: &Graph, roots: &[Node]) -> Self {
        let model = &problem.model;
        let mut graph = graph.clone();
        let roots = &problem.of_solver_states(&mut graph, roots);
        let fixed = model.unknown_variables();
        let passed: Vec<_> = model
            .state_variables()
            .into_iter()
            .chain((0..model.terms().count()).map(Variable::Term))
            .collect();
        let mut outputs = roots.to_vec();
        let mut entries = Vec::new();
        let used = graph.variables(roots);
        for (column, &variable) in passed
            .iter()
            .chain(&fixed)
            .enumerate()
            .filter(|(_, variable)| used.contains(variable))
        {
            for (row, partial) in graph.partials(roots, variable).into_iter().enumerate() {
                if graph.value(partial) != Some(0.0) {
                    outputs.push(partial);
                    entries.push((row, column));
                }
            }
        }
        let kernel = Kernel::new(
            &graph,
            &Signature {
                passed: &passed,
                fixed: &fixed,
                live: &model.clock_variables(),
            },
            &outputs,
        );
        Self {
            kernel,
            values: roots.len(),
            entries,
        }
    }

    /// The length of a record: the values, then the derivatives.
    pub fn length(&self) -> usize {
        self.values + self.entries.len()
    }

    pub fn fix(&mut self, unknowns: &[f64]) {
        self.kernel.fix_one(unknowns);
    }

    #[inline]
    pub fn evaluate(
        &mut self,
        time: f64,
        clock: &Clock,
        states_and_terms: &[f64],
        record: &mut [f64],
    ) {
        clock.write(time, self.kernel.live());
        self.kernel.call_one(states_and_terms, record);
    }

    /// Adds to the variables' cotangents, given the expressions'.
    #[inline]
    pub fn pull_back(&self, record: &[f64], from: &[f64], onto: &mut [f64]) {
        for (&(row, column), partial) in self.entries.iter().zip(&record[self.values..]) {
            onto[column] += from[row] * partial;
        }
    }
}
