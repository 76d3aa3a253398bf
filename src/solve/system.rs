//! A model's equations as kernels, with forward sensitivities if they are wanted.
//!
//! With n states, the vector that is solved for holds the states and then, for each direction, the n derivatives of
//! the states with respect to that unknown. Each of these is a row of lanes.

use super::{Clock, Course};
use crate::kernel::Kernel;
use crate::model::{Graph, Model, Node, Signature, Variable};

/// The rate at which `variable` changes with `unknown`, whose sensitivities are the `block`th, if they are followed.
pub fn sensitivity_seed(
    graph: &mut Graph,
    variable: Variable,
    unknown: usize,
    offset: Option<usize>,
) -> Option<Node> {
    match variable {
        Variable::State(index) => Some(graph.variable(Variable::State(offset? + index))),
        Variable::Previous(index) => Some(graph.variable(Variable::Previous(offset? + index))),
        _ => (variable == Variable::Unknown(unknown)).then(|| graph.constant(1.0)),
    }
}

/// `roots`, followed by their derivatives in each direction.
pub fn with_sensitivities(
    graph: &mut Graph,
    roots: &[Node],
    states: usize,
    directions: &[usize],
) -> Vec<Node> {
    let mut all = roots.to_vec();
    for (block, &unknown) in (1..).zip(directions) {
        all.extend(graph.tangents(roots, |graph, variable| {
            sensitivity_seed(graph, variable, unknown, Some(block * states))
        }));
    }
    all
}

/// The kernels that start a run and apply its events.
pub struct Jumps<const N: usize> {
    start: Kernel<N>,
    events: Vec<Kernel<N>>,
    /// Each event's time and kernel, in order of time and then of the text.
    schedule: Vec<(f64, usize)>,
    scratch: Vec<[f64; N]>,
}

impl<const N: usize> Jumps<N> {
    pub fn new(model: &Model, graph: &mut Graph, directions: &[usize]) -> Self {
        let size = model.states.len() * (1 + directions.len());
        let passed: Vec<_> = (0..size).map(Variable::State).collect();
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        let mut kernel = |roots: &[Node]| {
            let outputs = with_sensitivities(graph, roots, model.states.len(), directions);
            Kernel::interpreted(graph, &signature, &outputs)
        };
        let timed = model
            .events
            .iter()
            .enumerate()
            .flat_map(|(at, event)| event.times.iter().map(move |&time| (time, at)));
        let mut schedule: Vec<_> = timed.collect();
        schedule.sort_by(|a, b| a.0.total_cmp(&b.0));
        let events = model
            .events
            .iter()
            .map(|event| kernel(&event.states))
            .collect();
        Self {
            start: kernel(&model.starts()),
            events,
            schedule,
            scratch: vec![[0.0; N]; size],
        }
    }

    pub fn begin(
        &mut self,
        values: &[[f64; N]],
        course: &Course,
        clock: &mut Clock,
        states: &mut [[f64; N]],
    ) {
        self.events
            .iter_mut()
            .chain([&mut self.start])
            .for_each(|kernel| kernel.fix(values));
        clock.enter(course.start, course);
        clock.write(course.start, self.start.live());
        self.start.call(&self.scratch, &[], states);
    }

    /// Applies the events that fall at `time`, and returns the time of the next.
    pub fn apply(&mut self, time: f64, clock: &Clock, states: &mut [[f64; N]]) -> f64 {
        for &(when, event) in
            &self.schedule[self.schedule.partition_point(|&(when, _)| when < time)..]
        {
            if when > time {
                return when;
            }
            let size = self.scratch.len();
            self.scratch.copy_from_slice(&states[..size]);
            clock.write(time, self.events[event].live());
            self.events[event].call(&self.scratch, &[], states);
        }
        f64::INFINITY
    }
}

/// The right-hand side of an ordinary equation, over one smooth stretch of time.
pub struct System<const N: usize> {
    pub states: usize,
    pub clock: Clock,
    /// Times are held just inside the stretch, so that a switch at either end is seen from this side.
    pub inside: (f64, f64),
    pub evaluations: u64,
    rates: Kernel<N>,
    /// What the stiff method builds its own kernels from, if it is ever needed.
    pub(super) values: Vec<[f64; N]>,
    pub(super) model: Model,
    pub(super) directions: Vec<usize>,
}

impl<const N: usize> System<N> {
    pub fn new(model: &Model, graph: &mut Graph, directions: &[usize]) -> Self {
        let states = model.states.len();
        let outputs = with_sensitivities(graph, &model.rates(), states, directions);
        let passed: Vec<_> = (0..outputs.len()).map(Variable::State).collect();
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            states,
            clock: Clock::default(),
            inside: (f64::NEG_INFINITY, f64::INFINITY),
            evaluations: 0,
            rates: Kernel::new(graph, &signature, &outputs),
            values: Vec::new(),
            model: model.clone(),
            directions: directions.to_vec(),
        }
    }

    pub fn fix(&mut self, values: &[[f64; N]]) {
        values.clone_into(&mut self.values);
        self.rates.fix(values);
    }

    #[inline]
    pub fn held_inside(&self, time: f64) -> f64 {
        if time < self.inside.0 {
            self.inside.0
        } else if time > self.inside.1 {
            self.inside.1
        } else {
            time
        }
    }

    #[inline]
    pub fn rates(&mut self, time: f64, y: &[f64], out: &mut [f64]) {
        self.evaluations += 1;
        self.clock.write(self.held_inside(time), self.rates.live());
        self.rates.call_flat(y, out);
    }
}
