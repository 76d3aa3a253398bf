//! What each row says of the deviation: each cell is its value on the mean path, plus a linear function of the
//! deviation, plus normal noise.

use super::linear::Linear;
use super::records::Records;
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Signature, Variable};
use crate::problem::{Condition, History, Outputs};
use crate::solve::{Failure, Ode, Propagator, Settings, sensitivity_seed};

pub struct Measurements {
    /// One for each row.
    pub records: Records,
    pub layouts: Vec<Layout>,
    /// Follows the mean.
    ode: Ode<1>,
    /// Gives a record.
    kernel: Kernel<1>,
    /// The states that `kernel` reads.
    variables: Vec<Variable>,
    history: History<1>,
    passed: Vec<f64>,
    record: Vec<f64>,
}

/// Where a column is in a record.
pub struct Layout {
    /// The index of its value on the mean path. Its sd comes next, and then a coefficient for each term.
    pub first: usize,
    pub terms: Vec<Term>,
    pub is_exact: bool,
}

/// One of the noisy states, now or at the origin of a change.
#[derive(Clone, Copy)]
pub struct Term {
    pub lag: Option<usize>,
    /// Its index among the noisy states.
    pub state: usize,
}

impl Measurements {
    pub fn new(linear: &Linear, solver: &Settings, with_gradient: bool) -> Self {
        let model = &linear.mean;
        let mut graph = model.graph.clone();
        let zero = graph.constant(0.0);
        let mut roots = Vec::new();
        let mut layouts = Vec::new();
        for column in &linear.columns {
            let first = roots.len();
            roots.extend([column.mean, column.sd.unwrap_or(zero)]);
            let mut terms = Vec::new();
            for variable in graph.variables(&[column.mean]) {
                if let Some(term) = Term::of(variable, &linear.noisy) {
                    terms.push(term);
                    roots.extend(graph.partials(&[column.mean], variable));
                }
            }
            layouts.push(Layout {
                first,
                terms,
                is_exact: column.sd.is_none(),
            });
        }

        let mut directions = Vec::new();
        let mut unknowns = Vec::new();
        if with_gradient {
            let dynamics = model.motion();
            directions = graph.unknowns(&dynamics);
            unknowns = graph.unknowns(&[dynamics, roots.clone()].concat());
        }
        let mut outputs = roots.clone();
        for &unknown in &unknowns {
            let block = directions.iter().position(|&own| own == unknown);
            let offset = block.map(|block| (block + 1) * model.states.len());
            outputs.extend(graph.tangents(&roots, |graph, variable| {
                sensitivity_seed(graph, variable, unknown, offset)
            }));
        }
        let mut variables = graph.variables(&outputs);
        variables.retain(|it| matches!(it, Variable::State(_) | Variable::Previous { .. }));
        let signature = Signature {
            passed: &variables,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            records: Records::new(roots.len(), unknowns),
            layouts,
            ode: Ode::new(
                model,
                solver.method,
                solver.tolerance_of_many(),
                &directions,
            ),
            kernel: Kernel::new(&graph, &signature, &outputs),
            history: History::default(),
            passed: vec![0.0; variables.len()],
            record: vec![0.0; outputs.len()],
            variables,
        }
    }

    /// Fills the records.
    pub fn solve(
        &mut self,
        values: &[[f64; 1]],
        condition: &Condition,
        outputs: &Outputs,
    ) -> Result<(), Failure> {
        let schedule = &condition.schedule;
        self.records.clear();
        self.kernel.fix(values);
        self.ode.begin(values, schedule, Seed(0));
        self.history.prepare(outputs, self.ode.states().len());
        for (now, output) in outputs.times.iter().enumerate() {
            self.ode.advance(output.time, output.side, schedule);
            if let Some(failure) = self.ode.failure(0) {
                return Err(failure);
            }
            self.history.record(now, self.ode.states());
            for row in output.rows.clone() {
                for (value, variable) in self.passed.iter_mut().zip(&self.variables) {
                    let (time, state) = match *variable {
                        Variable::State(state) => (now, state),
                        Variable::Previous { lag, state } => (outputs.origins(row)[lag], state),
                        _ => unreachable!("only states are passed"),
                    };
                    *value = self.history.at(time)[state][0];
                }
                condition.write_clock(row, self.kernel.live());
                self.kernel.call_one(&self.passed, &mut self.record);
                self.records.push(&self.record);
            }
        }
        Ok(())
    }
}

impl Term {
    fn of(variable: Variable, noisy: &[usize]) -> Option<Self> {
        let (lag, state) = match variable {
            Variable::State(state) => (None, state),
            Variable::Previous { lag, state } => (Some(lag), state),
            _ => return None,
        };
        let state = noisy.iter().position(|&own| own == state)?;
        Some(Self { lag, state })
    }
}
