//! Steady starts. The model is run without noise or events, with its clock stopped, until it has settled.
//!
//! Running it, where a search for a root would not, keeps conserved totals and passes over equilibria that are unstable.

use super::settling::Settling;
use crate::kernel::Kernel;
use crate::model::{Model, Node, Signature, State, Steady, Variable};
use crate::solve::{Cause, Failure, with_sensitivities};

/// A state that rests at zero is tried again from here, in case it can grow. It is too small to change any total.
const TRACE: f64 = 1e-30;
/// A trace that ends above this has grown, and has not merely been passed from state to state.
const GROWN: f64 = 1e-20;

pub struct SteadyStarts {
    steady: Steady,
    /// How many states the model has.
    states: usize,
    /// The clock variables that the rates read. Each is one more state while the model settles.
    clocks: Vec<usize>,
    /// The states that have nothing to settle from, and that read no state that has.
    unanchored: Vec<usize>,
    settling: Settling,
    /// Gives the starts that wait, and their sensitivities, from the settled solution.
    kernel: Kernel<1>,
    /// Lanes often share their variables, so the last answer is kept with the variables and the clock that gave it.
    asked: Vec<f64>,
    answer: Result<Vec<f64>, Failure>,
}

impl SteadyStarts {
    /// Nothing if the model has none.
    pub fn new(model: &Model, directions: &[usize]) -> Option<Self> {
        let steady = model.steady.clone()?;
        let starts: Vec<_> = steady.starts.iter().map(|&(_, start)| start).collect();
        let (mut stopped, clocks) = with_clock_stopped(model, &starts);
        let width = stopped.states.len();
        let outputs = with_sensitivities(&mut stopped.graph, &starts, width, directions);
        let passed = (0..width * (1 + directions.len())).map(Variable::State);
        let signature = Signature {
            passed: &passed.collect::<Vec<_>>(),
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        let is_unanchored = |&state: &usize| {
            let own = [stopped.states[state].value];
            let upstream = stopped.graph.upstream(&stopped.rates(), &own);
            let mut others = upstream.iter().filter(|&&other| other < steady.states);
            others.all(|other| steady.bare.contains(other))
        };
        Some(Self {
            unanchored: steady.bare.iter().copied().filter(is_unanchored).collect(),
            settling: Settling::new(&stopped, steady.states, directions),
            kernel: Kernel::interpreted(&stopped.graph, &signature, &outputs),
            states: model.states.len(),
            steady,
            clocks,
            asked: Vec::new(),
            answer: Ok(Vec::new()),
        })
    }

    /// A run's first states and sensitivities, given those that it settles `from`.
    pub fn starts(
        &mut self,
        values: &[f64],
        clock: &[f64],
        from: &[f64],
    ) -> &Result<Vec<f64>, Failure> {
        let asked = [values, clock].concat();
        if asked != self.asked {
            self.asked = asked;
            self.answer = self.solve(values, clock, from);
        }
        &self.answer
    }

    fn solve(&mut self, values: &[f64], clock: &[f64], from: &[f64]) -> Result<Vec<f64>, Failure> {
        let mut solution = Vec::new();
        for (index, block) in from.chunks(self.states).enumerate() {
            solution.extend(block);
            let own = |&at: &usize| if index == 0 { clock[at] } else { 0.0 };
            solution.extend(self.clocks.iter().map(own));
        }
        let settled = self.settle(values, &solution)?;
        let mut outputs = vec![0.0; self.kernel.outputs()];
        self.kernel.fix_one(values);
        self.kernel.live_one().copy_from_slice(clock);
        self.kernel.call_one(&settled, &mut outputs);
        let mut starts = from.to_vec();
        let outputs = outputs.chunks(self.steady.starts.len());
        for (block, outputs) in starts.chunks_mut(self.states).zip(outputs) {
            for (&(state, _), &output) in self.steady.starts.iter().zip(outputs) {
                block[state] = output;
            }
        }
        Ok(starts)
    }

    fn settle(&mut self, values: &[f64], from: &[f64]) -> Result<Vec<f64>, Failure> {
        let first = self.settling.run(values, from);
        let base = match &first {
            Ok(settled) => &settled[..],
            Err(failure) if failure.cause == Cause::UndefinedAtRest => from,
            Err(failure) => return Err(*failure),
        };
        let mut at_zero = self.steady.bare.clone();
        at_zero.retain(|&state| base[state] == 0.0);
        if at_zero.is_empty() {
            return first;
        }
        let with = |states: &[usize], value: f64| {
            let mut solution = base.to_vec();
            states.iter().for_each(|&state| solution[state] = value);
            solution
        };
        let seeded = self.settling.run(values, &with(&at_zero, TRACE))?;
        if at_zero.iter().any(|&state| seeded[state].abs() > GROWN) {
            return Ok(seeded);
        }
        // A trace that stays is part of a total that nothing gives, unless it only decays more slowly as it gets smaller.
        at_zero.retain(|state| seeded[*state] != 0.0 && self.unanchored.contains(state));
        if !at_zero.is_empty()
            && let Ok(probed) = self.settling.run(values, &with(&at_zero, 1.0))
            && let Some(&state) = at_zero.iter().find(|&&state| probed[state] != 0.0)
        {
            return Err(Failure {
                time: 0.0,
                state,
                cause: Cause::UndeterminedAtRest,
            });
        }
        Ok(first.unwrap_or(seeded))
    }
}

/// The model as it settles, in which only the states that `starts` depend on move, and the clock variables that it reads.
fn with_clock_stopped(model: &Model, starts: &[Node]) -> (Model, Vec<usize>) {
    let mut stopped = model.clone();
    let graph = &mut stopped.graph;
    let zero = graph.constant(0.0);
    let mut rates = model.drift(graph);
    let upstream = graph.upstream(&rates, starts);
    for state in (0..rates.len()).filter(|state| !upstream.contains(state)) {
        rates[state] = zero;
    }
    let clock = model.clock_variables();
    let read = graph.variables(&rates);
    let clocks = (0..clock.len()).filter(|&at| read.contains(&clock[at]));
    let clocks: Vec<_> = clocks.collect();
    let rates = graph.substitute(&rates, |graph, variable| {
        let index = clocks.iter().position(|&at| clock[at] == variable)?;
        Some(graph.variable(Variable::State(model.states.len() + index)))
    });
    for (state, rate) in stopped.states.iter_mut().zip(rates) {
        state.rate = rate;
    }
    for &at in &clocks {
        stopped.states.push(State {
            start: Some(graph.variable(clock[at])),
            rate: zero,
            value: graph.variable(Variable::State(stopped.states.len())),
            ..model.states[0].clone()
        });
    }
    stopped.events.clear();
    stopped.inputs.clear();
    (stopped, clocks)
}
