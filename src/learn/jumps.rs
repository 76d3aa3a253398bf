//! What sets every state at once: the start, and each event.

use super::linearised::{Cotangent, Linearised};
use super::problem::TrainingProblem;
use crate::kernel::Kernel;
use crate::model::{Graph, Node, Signature, Variable};
use crate::solve::{Schedule, Starts};

/// The kernel that sets every state to a new value.
pub fn jump(problem: &TrainingProblem, values: &[Node]) -> Linearised {
    let mut graph = problem.model.graph.clone();
    let solved = solved(problem, &mut graph, values);
    Linearised::new(problem, graph, &problem.model.state_variables(), &solved)
}

/// The kernel of how fast those new values change with the time of the jump.
pub fn clock_rates(problem: &TrainingProblem, values: &[Node]) -> Kernel<1> {
    let model = &problem.model;
    let mut graph = model.graph.clone();
    let solved = solved(problem, &mut graph, values);
    let rates = graph.clock_rates(&solved);
    let rates = problem.in_solver_coordinates(&mut graph, &rates);
    let signature = Signature {
        passed: &model.state_variables(),
        fixed: &model.unknown_variables(),
        live: &model.clock_and_slopes(),
    };
    Kernel::interpreted(&graph, &signature, &rates)
}

fn solved(problem: &TrainingProblem, graph: &mut Graph, values: &[Node]) -> Vec<Node> {
    let pairs = problem.coordinates.iter().zip(values);
    let solved = pairs.map(|(coordinate, &value)| coordinate.solved_node(graph, value));
    solved.collect()
}

/// The start of a model that settles first. No network takes part in that, so its sensitivities are followed forwards.
pub struct SettledStart {
    starts: Starts<1>,
    directions: Vec<usize>,
    /// The states, and then their sensitivities.
    solution: Vec<[f64; 1]>,
    /// From the states to the solver's coordinates.
    coordinates: Linearised,
    record: Vec<f64>,
}

impl SettledStart {
    /// Nothing if no start is steady.
    pub fn new(problem: &TrainingProblem) -> Option<Self> {
        let model = &problem.model;
        model.steady.as_ref()?;
        let directions = model.graph.unknowns(&model.motion());
        let mut graph = model.graph.clone();
        let passed: Vec<_> = (0..problem.states()).map(Variable::Auxiliary).collect();
        let values: Vec<_> = passed.iter().map(|&it| graph.variable(it)).collect();
        let solved = solved(problem, &mut graph, &values);
        let coordinates = Linearised::new(problem, graph, &passed, &solved);
        Some(Self {
            starts: Starts::new(model, &directions),
            solution: vec![[0.0]; problem.states() * (1 + directions.len())],
            record: vec![0.0; coordinates.length()],
            coordinates,
            directions,
        })
    }

    /// Finds the start of the run with these variables. It is NaN if the model does not settle.
    pub fn fix(&mut self, values: &[[f64; 1]], schedule: &Schedule) {
        if self.starts.write(values, schedule, &mut self.solution) != [None] {
            self.solution.fill([f64::NAN]);
        }
        self.coordinates
            .evaluate(self.solution.as_flattened(), &mut self.record);
    }

    /// In the solver's coordinates.
    pub fn states(&self) -> &[f64] {
        &self.record[..self.solution.len() / (1 + self.directions.len())]
    }

    /// Moves the states' part of a cotangent to the unknowns'.
    pub fn pull_back(&self, cotangent: &mut Cotangent) {
        let count = self.states().len();
        let mut by_states = vec![0.0; count];
        self.coordinates
            .pull_back(&self.record, &cotangent.states, &mut by_states, &mut []);
        cotangent.states[..count].fill(0.0);
        let blocks = self.solution.as_flattened().chunks(count).skip(1);
        for (&unknown, block) in self.directions.iter().zip(blocks) {
            let terms = block.iter().zip(&by_states);
            cotangent.unknowns[unknown] += terms.map(|(a, b)| a * b).sum::<f64>();
        }
    }
}
