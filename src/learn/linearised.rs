//! Expressions evaluated together with those of their partial derivatives that are not zero.

use super::problem::TrainingProblem;
use crate::kernel::Kernel;
use crate::model::{Graph, Node, Signature, Variable};

pub struct Linearised {
    kernel: Kernel<1>,
    values: usize,
    /// The derivatives by the variables that are passed, and after them those by the unknowns.
    by_passed: Vec<Partial>,
    by_unknowns: Vec<Partial>,
}

struct Partial {
    expression: usize,
    variable: usize,
}

/// The derivatives of one number by a run's augmented states, and by its own unknowns.
pub struct Cotangent {
    pub states: Vec<f64>,
    pub unknowns: Vec<f64>,
}

impl Cotangent {
    pub fn zero(problem: &TrainingProblem) -> Self {
        Self {
            states: vec![0.0; problem.augmented_states()],
            unknowns: vec![0.0; problem.model.unknowns.len()],
        }
    }

    pub fn clear(&mut self) {
        self.states.fill(0.0);
        self.unknowns.fill(0.0);
    }
}

impl Linearised {
    /// `graph` is the model's or has grown from it. `roots` are in the model's own states, while the states that are
    /// passed are in the solver's coordinates.
    pub fn new(
        problem: &TrainingProblem,
        mut graph: Graph,
        passed: &[Variable],
        roots: &[Node],
    ) -> Self {
        let roots = problem.in_solver_coordinates(&mut graph, roots);
        let fixed = problem.model.unknown_variables();
        let mut outputs = roots.clone();
        let by_passed = add_partials(&mut graph, &roots, passed, &mut outputs);
        let by_unknowns = add_partials(&mut graph, &roots, &fixed, &mut outputs);
        let signature = Signature {
            passed,
            fixed: &fixed,
            live: &problem.model.clock_variables(),
        };
        Self {
            kernel: Kernel::new(&graph, &signature, &outputs),
            values: roots.len(),
            by_passed,
            by_unknowns,
        }
    }

    /// The length of a record: the values, then the derivatives.
    pub fn length(&self) -> usize {
        self.values + self.by_passed.len() + self.by_unknowns.len()
    }

    pub fn fix(&mut self, unknowns: &[f64]) {
        self.kernel.fix_one(unknowns);
    }

    /// Where the time and the inputs are written.
    #[inline]
    pub fn clock(&mut self) -> &mut [[f64; 1]] {
        self.kernel.live()
    }

    #[inline]
    pub fn evaluate(&mut self, passed: &[f64], record: &mut [f64]) {
        self.kernel.call_one(passed, record);
    }

    /// Given the expressions' cotangents, adds to those of the passed variables and of the unknowns.
    #[inline]
    pub fn pull_back(
        &self,
        record: &[f64],
        from: &[f64],
        passed: &mut [f64],
        unknowns: &mut [f64],
    ) {
        let (by_passed, by_unknowns) = record[self.values..].split_at(self.by_passed.len());
        for (partial, slope) in self.by_passed.iter().zip(by_passed) {
            passed[partial.variable] += from[partial.expression] * slope;
        }
        for (partial, slope) in self.by_unknowns.iter().zip(by_unknowns) {
            unknowns[partial.variable] += from[partial.expression] * slope;
        }
    }
}

/// Appends to `outputs` each derivative of `roots` that is not zero, and says which they are.
fn add_partials(
    graph: &mut Graph,
    roots: &[Node],
    variables: &[Variable],
    outputs: &mut Vec<Node>,
) -> Vec<Partial> {
    let used = graph.variables(roots);
    let mut partials = Vec::new();
    for (variable, own) in variables.iter().enumerate() {
        if !used.contains(own) {
            continue;
        }
        for (expression, node) in graph.partials(roots, *own).into_iter().enumerate() {
            if graph.value(node) != Some(0.0) {
                outputs.push(node);
                partials.push(Partial {
                    expression,
                    variable,
                });
            }
        }
    }
    partials
}
