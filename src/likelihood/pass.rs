//! The exact likelihood of each condition, with its gradient by sensitivities if that is wanted.

use super::row_sums::RowSums;
use super::rows::{Derivatives, RowTerm};
use super::side_by_side::SideBySide;
use crate::math::Seed;
use crate::model::{Dynamics, Model};
use crate::problem::{Condition, Outputs, Problem};
use crate::solve::{Dde, Failure, Iterated, Ode, Propagator, Sde, Settings, Stepping, augmented};

/// Is shown a condition's index and its sums, and says whether to go on.
pub type Visit<'a> = &'a mut dyn FnMut(usize, &RowSums) -> bool;

/// One way through every condition's rows.
pub struct Pass {
    propagator: Box<dyn Propagator<1>>,
    side_by_side: Option<SideBySide>,
    /// The conditions that have no lane there.
    alone: Vec<usize>,
    /// For each condition.
    outputs: Vec<Outputs>,
    rows: RowSums,
}

impl Pass {
    pub fn new(problem: &Problem, cells: &[f64], term: RowTerm) -> Self {
        let model = &problem.model;
        let derivatives = if term == RowTerm::WithGradient {
            derivatives(model)
        } else {
            Derivatives::default()
        };
        let outputs: Vec<_> = problem.conditions.iter().map(Outputs::new).collect();
        let side_by_side = match term {
            RowTerm::Validity { .. } => None,
            _ => SideBySide::new(problem, &outputs, &derivatives.directions),
        };
        let mut has_lane = vec![false; outputs.len()];
        for block in side_by_side.iter().flat_map(|it| &it.blocks) {
            block.members.iter().for_each(|&it| has_lane[it] = true);
        }
        Self {
            propagator: propagator(model, &problem.solver, &derivatives.directions),
            side_by_side,
            alone: (0..outputs.len()).filter(|&it| !has_lane[it]).collect(),
            outputs,
            rows: RowSums::new(problem, cells, term, &derivatives),
        }
    }

    /// Why the last condition that was solved alone failed, if it did.
    pub fn failure(&self) -> Option<Failure> {
        self.propagator.failure(0)
    }

    /// Shows `visit` every condition, in no set order.
    pub fn run(&mut self, problem: &Problem, point: &[f64], visit: Visit) {
        let conditions = &problem.conditions;
        let mut failed = Vec::new();
        if let Some(together) = &mut self.side_by_side {
            for block in 0..together.blocks.len() {
                if !together.solve(block, conditions, point) {
                    failed.extend(&together.blocks[block].members);
                    continue;
                }
                for (lane, &index) in together.blocks[block].members.iter().enumerate() {
                    self.rows.begin(&conditions[index], point);
                    for (now, states) in together.path(lane).enumerate() {
                        self.rows.add(index, &self.outputs[index], now, states);
                    }
                    if !visit(index, &self.rows) {
                        return;
                    }
                }
            }
        }
        failed.extend(&self.alone);
        self.run_alone(problem, &failed, point, visit);
    }

    /// Shows `visit` the conditions with these indices.
    pub fn run_alone(&mut self, problem: &Problem, indices: &[usize], point: &[f64], visit: Visit) {
        let conditions = &problem.conditions;
        for &index in indices {
            let Condition { schedule, .. } = &conditions[index];
            self.rows.begin(&conditions[index], point);
            self.propagator.begin(&self.rows.values, schedule, Seed(0));
            for (now, output) in self.outputs[index].times.iter().enumerate() {
                self.propagator.advance(output.time, output.side, schedule);
                self.rows
                    .add(index, &self.outputs[index], now, self.propagator.states());
                if !self.rows.total.is_finite() {
                    break;
                }
            }
            if self.propagator.failure(0).is_some() {
                self.rows.total = f64::NEG_INFINITY;
            }
            if !visit(index, &self.rows) {
                return;
            }
        }
    }
}

/// A step that is given makes the model a map, and the likelihood is that map's.
fn propagator(model: &Model, solver: &Settings, directions: &[usize]) -> Box<dyn Propagator<1>> {
    if model.dynamics() == Dynamics::Delay {
        return Box::new(Dde::new(model, solver.tolerance_of_many(), directions));
    }
    if model.dynamics() == Dynamics::Map {
        return Box::new(Iterated::new(&augmented(model, directions)));
    }
    match solver.step.filter(|_| solver.has_fixed_steps(model)) {
        Some(step) => {
            let stepping = Stepping::given(solver.scheme(), step);
            Box::new(Sde::new(&augmented(model, directions), stepping))
        }
        None => Box::new(Ode::new(
            model,
            solver.method,
            solver.tolerance_of_many(),
            directions,
        )),
    }
}

fn derivatives(model: &Model) -> Derivatives {
    let mut roots = model.motion();
    let directions = model.graph.unknowns(&roots);
    let observations = model.observations.iter();
    roots.extend(observations.flat_map(|observation| observation.outcome.nodes()));
    Derivatives {
        directions,
        unknowns: model.graph.unknowns(&roots),
        by_states: false,
    }
}
