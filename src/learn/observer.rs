//! What a row expects of each output, given the augmented states.

use super::field::copy;
use super::linearised::{Cotangent, Linearised};
use super::mesh::Mesh;
use super::problem::TrainingProblem;
use crate::model::Variable;

pub struct Observer<'a> {
    problem: &'a TrainingProblem,
    centres: Linearised,
    variables: Vec<Variable>,
    /// The values of the variables at the row last observed.
    pub arguments: Vec<f64>,
    /// The outputs' values there, and then their derivatives.
    pub record: Vec<f64>,
    cotangents: Vec<f64>,
}

/// The states, now and at the origins of changes, that rows may read.
pub fn observed_variables(problem: &TrainingProblem) -> Vec<Variable> {
    let model = &problem.model;
    let mut variables = model.state_variables();
    for observation in &model.observations {
        for variable in model.graph.variables(observation.outcome.nodes()) {
            if matches!(variable, Variable::Previous { .. }) && !variables.contains(&variable) {
                variables.push(variable);
            }
        }
    }
    variables
}

impl<'a> Observer<'a> {
    pub fn new(problem: &'a TrainingProblem) -> Self {
        let variables = observed_variables(problem);
        let centres: Vec<_> = problem.outputs.iter().map(|output| output.centre).collect();
        let centres = Linearised::new(problem, problem.model.graph.clone(), &variables, &centres);
        Self {
            problem,
            arguments: vec![0.0; variables.len()],
            record: vec![0.0; centres.length()],
            cotangents: vec![0.0; variables.len()],
            centres,
            variables,
        }
    }

    pub fn fix(&mut self, unknowns: &[f64]) {
        self.centres.fix(unknowns);
    }

    /// Evaluates the outputs at a row of the series, into [`Self::record`].
    pub fn observe(&mut self, mesh: &Mesh, row: usize, states: &[f64]) {
        let count = self.problem.states();
        copy(&states[..count], &mut self.arguments);
        for at in count..self.variables.len() {
            self.arguments[at] = states[self.source(at, mesh, row)];
        }
        mesh.write_clock(row, self.centres.clock());
        self.centres.evaluate(&self.arguments, &mut self.record);
    }

    /// Adds to a cotangent, given the outputs' at the row last observed.
    pub fn pull_back(&mut self, mesh: &Mesh, row: usize, from: &[f64], onto: &mut Cotangent) {
        self.centres
            .pull_back(&self.record, from, &mut self.cotangents, &mut onto.unknowns);
        for at in 0..self.variables.len() {
            onto.states[self.source(at, mesh, row)] += std::mem::take(&mut self.cotangents[at]);
        }
    }

    /// The augmented state that one of the variables is, for a row.
    #[inline]
    fn source(&self, variable: usize, mesh: &Mesh, row: usize) -> usize {
        let Variable::Previous { lag, state } = self.variables[variable] else {
            return variable;
        };
        let mut kept = self.problem.kept_in(mesh.origin(row, lag));
        let kept = kept.find(|&(own, _)| own == state);
        kept.map_or(state, |(_, place)| place)
    }
}
