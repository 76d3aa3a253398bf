//! The rates of a delay equation and of its sensitivities, with what they read from the past.
//!
//! The derivative of x(t − τ) by an unknown is s(t − τ) − x'(t − τ) ∂τ, where s is the sensitivity of x.

use super::past::Past;
use crate::kernel::Kernel;
use crate::model::{Graph, Model, Node, Signature, Variable};
use crate::solve::{Clock, sensitivity_seed, with_sensitivities};

pub struct Equations {
    states: usize,
    /// The states and their sensitivities.
    width: usize,
    rates: Kernel<1>,
    /// The solution, and then for each read its state's value, sensitivities and slope.
    passed: Vec<f64>,
    reads: Vec<Read>,
    lengths_kernel: Kernel<1>,
    /// Each delay's length, and then their derivatives in each direction.
    lengths: Vec<f64>,
    delays: usize,
    /// The solution at the start, before any event.
    starts: Vec<f64>,
    start: f64,
    pub clock: Clock,
    pub past: Past,
    pub evaluations: u64,
}

/// One state at one delay.
struct Read {
    delay: usize,
    state: usize,
    /// Gives the history's value, sensitivities and slope.
    history: Option<Kernel<1>>,
    /// The step of the past that it last fell in.
    hint: usize,
}

impl Equations {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = model.graph.clone();
        let states = model.states.len();
        let width = states * (1 + directions.len());
        let fixed = model.run_variables();
        let signature = Signature {
            fixed: &fixed,
            live: &[Variable::Time],
            passed: &[],
        };
        let mut passed: Vec<_> = (0..width).map(Variable::State).collect();
        let mut reads = Vec::new();
        for variable in model.graph.variables(&model.rates()) {
            let Variable::Delayed { delay, state } = variable else {
                continue;
            };
            let components = (state..width).step_by(states);
            passed.extend(components.map(|state| Variable::Delayed { delay, state }));
            passed.push(slope_variable(states, delay, state));
            let history = model.states[state].history.map(|history| {
                let mut outputs = with_sensitivities(&mut graph, &[history], states, directions);
                outputs.extend(graph.partials(&[history], Variable::Time));
                Kernel::interpreted(&graph, &signature, &outputs)
            });
            reads.push(Read {
                delay,
                state,
                history,
                hint: 0,
            });
        }
        let lengths: Vec<_> = model.delays.iter().map(|delay| delay.length).collect();
        let lengths = with_sensitivities(&mut graph, &lengths, states, directions);
        let lengths_kernel = Kernel::interpreted(&graph, &signature, &lengths);
        let rates = rates_with_sensitivities(model, &mut graph, directions, &lengths);
        let signature = Signature {
            fixed: &fixed,
            live: &model.clock_variables(),
            passed: &passed,
        };
        Self {
            states,
            width,
            rates: Kernel::new(&graph, &signature, &rates),
            passed: vec![0.0; passed.len()],
            reads,
            lengths_kernel,
            lengths: vec![0.0; lengths.len()],
            delays: model.delays.len(),
            starts: vec![0.0; width],
            start: 0.0,
            clock: Clock::default(),
            past: Past::new(width),
            evaluations: 0,
        }
    }

    pub fn begin(&mut self, values: &[[f64; 1]], start: f64, starts: &[f64]) {
        self.rates.fix(values);
        for history in self
            .reads
            .iter_mut()
            .filter_map(|read| read.history.as_mut())
        {
            history.fix(values);
        }
        self.lengths_kernel.fix(values);
        self.lengths_kernel.call_one(&[], &mut self.lengths);
        self.starts.copy_from_slice(starts);
        self.start = start;
        self.past.clear();
        self.evaluations = 0;
    }

    pub fn lengths(&self) -> &[f64] {
        &self.lengths[..self.delays]
    }

    /// The derivative of a delay's length in each direction.
    pub fn length_gradient(&self, delay: usize) -> Vec<f64> {
        let all = self.lengths[delay..].iter().step_by(self.delays);
        all.skip(1).copied().collect()
    }

    /// The past must have a step unless every delay reaches back before the start.
    pub fn evaluate(&mut self, time: f64, solution: &[f64], rates: &mut [f64]) {
        self.evaluations += 1;
        let (own, delayed) = self.passed.split_at_mut(self.width);
        for (own, value) in own.iter_mut().zip(solution) {
            *own = *value;
        }
        let blocks = self.width / self.states;
        for (read, values) in self
            .reads
            .iter_mut()
            .zip(delayed.chunks_exact_mut(blocks + 1))
        {
            let then = time - self.lengths[read.delay];
            let components = (read.state..self.width).step_by(self.states);
            if then >= self.start {
                let moment = self.past.at(then, &mut read.hint);
                for (value, component) in values.iter_mut().zip(components) {
                    *value = moment.value(component);
                }
                values[blocks] = moment.slope(read.state);
            } else if let Some(history) = &mut read.history {
                history.live_one()[0] = then;
                history.call_one(&[], values);
            } else {
                for (value, component) in values.iter_mut().zip(components) {
                    *value = self.starts[component];
                }
                values[blocks] = 0.0;
            }
        }
        self.clock.write(time, self.rates.live());
        self.rates.call_one(&self.passed, rates);
    }
}

/// The rate of change that a delayed state had.
fn slope_variable(states: usize, delay: usize, state: usize) -> Variable {
    Variable::Auxiliary(delay * states + state)
}

/// `lengths` are the delays' with their derivatives.
fn rates_with_sensitivities(
    model: &Model,
    graph: &mut Graph,
    directions: &[usize],
    lengths: &[Node],
) -> Vec<Node> {
    let states = model.states.len();
    let rates = model.rates();
    let mut all = rates.clone();
    for (block, &unknown) in (1..).zip(directions) {
        all.extend(graph.tangents(&rates, |graph, variable| {
            let seed = sensitivity_seed(graph, variable, unknown, Some(block * states));
            let Variable::Delayed { delay, state } = variable else {
                return seed;
            };
            let slope = graph.variable(slope_variable(states, delay, state));
            let shift = graph.multiply(slope, lengths[block * model.delays.len() + delay]);
            Some(graph.subtract(seed?, shift))
        }));
    }
    all
}
