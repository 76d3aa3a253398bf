//! From the states of a run to its data rows.

use super::{Record, Status};
use crate::kernel::Kernel;
use crate::math::Rng;
use crate::model::{Law, Model, Node, Op, Outcome, Signature, Variable};
use crate::problem::{Condition, History, Outputs};
use crate::solve::{Clock, Propagator, Samples, Schedule};

pub struct Observer<const N: usize> {
    kernel: Kernel<N>,
    columns: Vec<Column>,
    pub history: History<N>,
    states: usize,
    /// The states now, then at each lag's origin.
    passed: Vec<[f64; N]>,
    outputs: Vec<[f64; N]>,
    arguments: Vec<f64>,
    clock: Clock,
    /// Where the two signals of a cycle are plain states, their indices.
    plain_signals: Option<[usize; 2]>,
}

/// A column takes one of the kernel's outputs or, with a law, one for whether its arguments are valid and one for each.
#[derive(Default)]
struct Column {
    law: Option<Law>,
    /// The model's lags that it looks back by.
    lags: Vec<usize>,
}

/// What has become of each lane of a block.
pub struct Lanes<const N: usize> {
    pub statuses: [Status; N],
    pub rows: [Vec<f64>; N],
}

impl<const N: usize> Default for Lanes<N> {
    fn default() -> Self {
        Self {
            statuses: [Status::Ok; N],
            rows: std::array::from_fn(|_| Vec::new()),
        }
    }
}

impl<const N: usize> Lanes<N> {
    pub fn clear(&mut self) {
        self.statuses.fill(Status::Ok);
        self.rows.iter_mut().for_each(Vec::clear);
    }
}

impl<const N: usize> Observer<N> {
    pub fn new(model: &Model, record: Record) -> Self {
        let mut graph = model.graph.clone();
        let mut outputs: Vec<Node> = Vec::new();
        let mut columns = Vec::new();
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
                for (index, observation) in model.observations.iter().enumerate() {
                    let lags =
                        (0..model.lags.len()).filter(|&lag| model.lags[lag].observation == index);
                    let mut column = Column {
                        law: None,
                        lags: lags.collect(),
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
            columns.resize_with(outputs.len(), Column::default);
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
        let states = model.states.len();
        let mut passed = model.state_variables();
        for lag in 0..model.lags.len() {
            passed.extend((0..states).map(|state| Variable::Previous { lag, state }));
        }
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            kernel: Kernel::new(&graph, &signature, &outputs),
            columns,
            history: History::default(),
            states,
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

    /// Turns to a condition with these output times.
    pub fn prepare(&mut self, outputs: &Outputs) {
        self.history.prepare(outputs, self.states);
    }

    /// Takes note of the states at an output time, and of any lane that has failed.
    pub fn look(&mut self, now: usize, propagator: &dyn Propagator<N>, lanes: &mut Lanes<N>) {
        let states = propagator.states();
        self.history.record(now, states);
        for (lane, status) in lanes.statuses.iter_mut().enumerate() {
            let is_suspect =
                *status == Status::Ok && states.first().is_some_and(|state| state[lane].is_nan());
            if is_suspect && let Some(failure) = propagator.failure(lane) {
                *status = Status::Failed(failure);
            }
        }
    }

    /// Samples that hold the two signals of a cycle, and where those are in each row.
    pub fn signals<'a>(
        &'a mut self,
        states: Samples<'a, N>,
        schedule: &Schedule,
    ) -> (Samples<'a, N>, [usize; 2]) {
        if let Some(places) = self.plain_signals {
            return (states, places);
        }
        self.outputs.resize(2 * states.rows, [0.0; N]);
        for ((time, states), signals) in states.iter().zip(self.outputs.chunks_exact_mut(2)) {
            self.passed[..states.len()].copy_from_slice(states);
            self.clock.enter(time, schedule);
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

    /// Adds a row to every lane. `now` is the index of its output time. A change with no origin is left missing.
    pub fn record(
        &mut self,
        condition: &Condition,
        outputs: &Outputs,
        now: usize,
        row: usize,
        rng: &mut Rng,
        lanes: &mut Lanes<N>,
    ) {
        for (block, &index) in [now].iter().chain(outputs.origins(row)).enumerate() {
            self.passed[block * self.states..][..self.states]
                .copy_from_slice(self.history.at(index));
        }
        condition.write_clock(row, self.kernel.live());
        self.kernel.call(&self.passed, &[], &mut self.outputs);
        for (lane, (status, rows)) in lanes.statuses.iter_mut().zip(&mut lanes.rows).enumerate() {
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
                let is_absent = column
                    .lags
                    .iter()
                    .any(|&lag| condition.origins[lag][row].is_nan());
                let is_wanted = !is_absent && !condition.is_only_a_dose(row);
                if !value.is_finite() && is_wanted && *status == Status::Ok {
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
