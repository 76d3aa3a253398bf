//! How the deviation moves from each stop to the next: z becomes F z, plus normal noise of covariance Q.
//!
//! F' = A F and Q' = A Q + Q Aᵀ + G Gᵀ are solved as a model of their own, from F = I and Q = 0. Its states are F − I,
//! which does not decay to nothing over a long gap, and the lower triangle of Q.

use super::linear::{Linear, Matrix};
use super::records::Records;
use crate::math::{Seed, sorted};
use crate::model::{Graph, Model, Node, State, Variable};
use crate::solve::{Cause, Failure, Ode, Propagator, Schedule, Settings, Side};

pub struct Transitions {
    /// Each holds F, row after row, and then the lower triangle of Q.
    pub records: Records,
    model: Model,
    /// Whether a transition depends on nothing but the length of its gap.
    is_autonomous: bool,
    ode: Ode<1>,
    noisy: Vec<usize>,
    /// For each of the solver's states, the state of the user's model whose row it is in.
    owners: Vec<usize>,
    /// The solution at the start of a gap.
    zeros: Vec<f64>,
}

/// Which transitions a condition needs.
pub struct Gaps {
    /// The times that they lead to, in order, each on its side of any event.
    pub stops: Vec<(f64, Side)>,
    /// For each stop, the record of the transition that leads to it.
    pub records: Vec<usize>,
    /// For autonomous transitions, a run from 0 through each distinct length. One solve then gives them all.
    lengths: Option<Schedule>,
}

impl Transitions {
    pub fn new(linear: &Linear, solver: &Settings, with_gradient: bool) -> Self {
        let size = linear.noisy.len();
        let rows = square(size).chain(triangle(size)).map(|(row, _)| row);
        let owners: Vec<_> = rows.map(|row| linear.noisy[row]).collect();
        let mut model = moment_model(linear, &owners);
        let is_autonomous = is_autonomous(&model);
        if is_autonomous {
            model.events.clear();
            model.inputs.clear();
        }
        let unknowns = if with_gradient {
            model.graph.unknowns(&model.motion())
        } else {
            Vec::new()
        };
        let records = Records::new(owners.len(), unknowns);
        Self {
            ode: Ode::new(
                &model,
                solver.method,
                solver.tolerance_of_many(),
                &records.unknowns,
            ),
            zeros: vec![0.0; records.size()],
            noisy: linear.noisy.clone(),
            records,
            model,
            is_autonomous,
            owners,
        }
    }

    pub fn gaps(&self, start: f64, stops: Vec<(f64, Side)>) -> Gaps {
        if !self.is_autonomous {
            return Gaps {
                records: (0..stops.len()).collect(),
                stops,
                lengths: None,
            };
        }
        let mut gaps = Vec::new();
        let mut before = start;
        for &(time, _) in &stops {
            gaps.push(time - before);
            before = time;
        }
        let mut lengths = sorted(gaps.iter().copied());
        lengths.dedup();
        let record = |gap: &f64| lengths.partition_point(|length| length < gap);
        Gaps {
            stops,
            records: gaps.iter().map(record).collect(),
            lengths: Some(Schedule::new(&self.model, 0.0, lengths, Vec::new())),
        }
    }

    /// Fills the records.
    pub fn solve(
        &mut self,
        values: &[[f64; 1]],
        schedule: &Schedule,
        gaps: &Gaps,
    ) -> Result<(), Failure> {
        self.records.clear();
        if let Some(schedule) = &gaps.lengths {
            self.ode.begin(values, schedule, Seed(0));
            for &length in &schedule.times {
                self.record(length, Side::Before, schedule)?;
            }
        } else {
            self.ode.begin(values, schedule, Seed(0));
            for &(time, side) in &gaps.stops {
                self.record(time, side, schedule)?;
                self.ode.restore(0, &self.zeros, schedule);
            }
        }
        Ok(())
    }

    fn record(&mut self, time: f64, side: Side, schedule: &Schedule) -> Result<(), Failure> {
        self.ode.advance(time, side, schedule);
        if let Some(mut failure) = self.ode.failure(0) {
            if failure.cause != Cause::InvalidEventTime {
                failure.state = self.owners[failure.state];
            }
            return Err(failure);
        }
        let size = self.noisy.len();
        let record = self.records.push(self.ode.states().as_flattened());
        for state in 0..size {
            record[state * size + state] += 1.0;
        }
        Ok(())
    }
}

fn square(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |row| (0..size).map(move |column| (row, column)))
}

fn triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    square(size).filter(|(row, column)| column <= row)
}

/// Whether no rate reads the clock, and no event changes anything.
fn is_autonomous(model: &Model) -> bool {
    let clock = model.clock_variables();
    let states: Vec<_> = model.states.iter().map(|state| state.value).collect();
    !model.depends(&model.rates(), |variable| clock.contains(variable))
        && model.events.iter().all(|event| event.states == states)
}

/// The model whose states are F − I and the lower triangle of Q. It has the user's unknowns, inputs and events.
fn moment_model(linear: &Linear, owners: &[usize]) -> Model {
    let mut model = linear.mean.clone();
    let graph = &mut model.graph;
    let size = linear.noisy.len();
    let zero = graph.constant(0.0);
    let one = graph.constant(1.0);
    let states: Vec<_> = (0..owners.len())
        .map(|state| graph.variable(Variable::State(state)))
        .collect();
    let (change, covariance) = states.split_at(size * size);
    let change: Matrix = change.chunks(size).map(<[Node]>::to_vec).collect();
    let covariance = symmetric(size, covariance);

    let Linear {
        drift, diffusion, ..
    } = linear;
    let moved = product(graph, drift, &change);
    let spread = product(graph, drift, &covariance);
    let injected = product(graph, diffusion, &transposed(diffusion));
    let mut rates = Vec::new();
    for (i, j) in square(size) {
        rates.push(graph.add(drift[i][j], moved[i][j]));
    }
    for (i, j) in triangle(size) {
        rates.push(graph.sum(&[spread[i][j], spread[j][i], injected[i][j]]));
    }

    for (event, jump) in model.events.iter_mut().zip(&linear.jumps) {
        let moved = product(graph, jump, &change);
        let half = product(graph, jump, &covariance);
        let spread = product(graph, &half, &transposed(jump));
        event.states.clear();
        for (i, j) in square(size) {
            let own = graph.subtract(jump[i][j], if i == j { one } else { zero });
            event.states.push(graph.add(own, moved[i][j]));
        }
        event
            .states
            .extend(triangle(size).map(|(i, j)| spread[i][j]));
    }

    let state = |(index, &owner): (usize, &usize)| State {
        start: Some(zero),
        rate: rates[index],
        value: states[index],
        ..linear.mean.states[owner].clone()
    };
    model.states = owners.iter().enumerate().map(state).collect();
    model.steady = None;
    model.observations.clear();
    model.lags.clear();
    model
}

fn symmetric(size: usize, lower: &[Node]) -> Matrix {
    let mut matrix = vec![vec![lower[0]; size]; size];
    for ((i, j), &entry) in triangle(size).zip(lower) {
        matrix[i][j] = entry;
        matrix[j][i] = entry;
    }
    matrix
}

fn transposed(matrix: &Matrix) -> Matrix {
    let column = |index: usize| matrix.iter().map(|row| row[index]).collect();
    (0..matrix[0].len()).map(column).collect()
}

fn product(graph: &mut Graph, left: &Matrix, right: &Matrix) -> Matrix {
    let columns = transposed(right);
    let mut dot = |row: &[Node], column: &[Node]| {
        let pairs = row.iter().zip(column);
        let terms: Vec<_> = pairs.map(|(&a, &b)| graph.multiply(a, b)).collect();
        graph.sum(&terms)
    };
    left.iter()
        .map(|row| columns.iter().map(|column| dot(row, column)).collect())
        .collect()
}
