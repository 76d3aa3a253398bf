//! From the states of a run to its data rows.

use super::batch::Lanes;
use super::{Record, Status};
use crate::kernel::Kernel;
use crate::math::Rng;
use crate::model::{Law, Model, Node, Op, Outcome, Signature, Variable};
use crate::solve::{Clock, Course, Path, Samples};

pub struct Observer<const N: usize> {
    kernel: Kernel<N>,
    columns: Vec<Column>,
    /// The states now, then at the time before.
    passed: Vec<[f64; N]>,
    outputs: Vec<[f64; N]>,
    arguments: Vec<f64>,
    clock: Clock,
    /// Where the two signals of a cycle are plain states, their indices.
    plain_signals: Option<[usize; 2]>,
}

/// A column takes one of the kernel's outputs or, with a law, one for whether its arguments are valid and one for each.
struct Column {
    law: Option<Law>,
    is_change: bool,
}

/// The variables of a row's states now and at the time before, `size` of each.
pub fn row_variables(size: usize) -> Vec<Variable> {
    (0..size)
        .map(Variable::State)
        .chain((0..size).map(Variable::Previous))
        .collect()
}

/// Sets the clock for a row. Without states, inputs are looked up by row and not by time.
pub fn set_clock<const N: usize>(
    clock: &mut Clock,
    course: &Course,
    row: usize,
    has_states: bool,
    live: &mut [[f64; N]],
) {
    let time = course.times[row];
    let key = if has_states { time } else { row as f64 };
    clock.enter(key, course);
    clock.write(key, live);
    live[0] = [time; N];
}

impl<const N: usize> Observer<N> {
    pub fn new(model: &Model, record: Record) -> Self {
        let mut graph = model.graph.clone();
        let (mut outputs, mut columns): (Vec<Node>, _) = (Vec::new(), Vec::new());
        match record {
            Record::States => outputs.extend(model.states.iter().map(|state| state.value)),
            Record::Cycles(_) => outputs.extend(
                model
                    .cycles
                    .iter()
                    .flat_map(|cycles| &cycles.signals)
                    .map(|signal| signal.node),
            ),
            Record::Observations | Record::Centres => {
                for observation in &model.observations {
                    let mut column = Column {
                        law: None,
                        is_change: model.is_change(&observation.outcome),
                    };
                    match &observation.outcome {
                        Outcome::Exactly(node) => outputs.push(*node),
                        Outcome::From(law) if record == Record::Centres => {
                            outputs.push(law.centre(&mut graph))
                        }
                        Outcome::From(law) => {
                            outputs.push(law.valid(&mut graph));
                            outputs.extend(&law.arguments);
                            column.law = Some(law.clone());
                        }
                    }
                    columns.push(column);
                }
            }
        }
        if columns.is_empty() {
            columns.resize_with(outputs.len(), || Column {
                law: None,
                is_change: false,
            });
        }
        let plain_signals = match outputs
            .iter()
            .map(|&node| graph.op(node))
            .collect::<Vec<_>>()[..]
        {
            [
                Op::Variable(Variable::State(x)),
                Op::Variable(Variable::State(y)),
            ] => Some([x, y]),
            _ => None,
        };
        let passed = row_variables(model.states.len());
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            kernel: Kernel::new(&graph, &signature, &outputs),
            columns,
            passed: vec![[0.0; N]; passed.len()],
            outputs: vec![[0.0; N]; outputs.len()],
            arguments: Vec::new(),
            clock: Clock::default(),
            plain_signals,
        }
    }

    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.kernel.fix(values);
    }

    pub fn remember(&mut self, states: &[[f64; N]]) {
        self.passed[..states.len()].copy_from_slice(states);
        self.passed[states.len()..].copy_from_slice(states);
    }

    /// Samples that hold the two signals of a cycle, and where those are in each row.
    pub fn signals<'a>(
        &'a mut self,
        states: Samples<'a, N>,
        course: &Course,
    ) -> (Samples<'a, N>, [usize; 2]) {
        if let Some(places) = self.plain_signals {
            return (states, places);
        }
        self.outputs.resize(2 * states.rows, [0.0; N]);
        for ((time, states), signals) in states.iter().zip(self.outputs.chunks_exact_mut(2)) {
            self.passed[..states.len()].copy_from_slice(states);
            self.clock.enter(time, course);
            self.clock.write(time, self.kernel.live());
            self.kernel.call(&self.passed, &[], signals);
        }
        (
            Samples {
                values: &self.outputs,
                ..states
            },
            [0, 1],
        )
    }

    /// Adds a row to every lane. A change has no value at the start, since no time has passed.
    pub fn record(
        &mut self,
        path: &impl Path<N>,
        course: &Course,
        row: usize,
        rng: &mut Rng,
        lanes: &mut Lanes<N>,
    ) {
        let states = path.states();
        let time = course.times[row];
        if row == 0 || time > course.times[row - 1] {
            self.passed.copy_within(..states.len(), states.len());
            self.passed[..states.len()].copy_from_slice(states);
        }
        set_clock(
            &mut self.clock,
            course,
            row,
            !states.is_empty(),
            self.kernel.live(),
        );
        self.kernel.call(&self.passed, &[], &mut self.outputs);
        for (lane, (status, rows)) in lanes.statuses.iter_mut().zip(&mut lanes.rows).enumerate() {
            if let (Status::Ok, Some(failure)) = (*status, path.failure(lane)) {
                *status = Status::Failed(failure);
            }
            let mut outputs = self.outputs.iter().map(|output| output[lane]);
            for (index, column) in self.columns.iter().enumerate() {
                let mut value = outputs.next().expect("each column has an output");
                if let Some(law) = &column.law {
                    self.arguments.clear();
                    self.arguments
                        .extend(outputs.by_ref().take(law.arguments.len()));
                    let is_valid =
                        value != 0.0 && self.arguments.iter().all(|argument| !argument.is_nan());
                    value = if is_valid {
                        law.sample(&self.arguments, rng)
                    } else {
                        f64::NAN
                    };
                }
                let is_absent = column.is_change && time == course.start;
                if !value.is_finite() && !is_absent && *status == Status::Ok {
                    *status = Status::Unobservable(index);
                }
                rows.push(if is_absent || !value.is_finite() {
                    f64::NAN
                } else {
                    value
                });
            }
        }
    }
}
