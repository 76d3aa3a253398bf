//! The kernels that start a run and apply its events.

use super::{Clock, Schedule, with_sensitivities};
use crate::kernel::Kernel;
use crate::model::{Model, Node, Signature, Variable};

pub struct Events<const N: usize> {
    start: Kernel<N>,
    events: Vec<Kernel<N>>,
    before: Vec<[f64; N]>,
    clock: Clock,
}

impl<const N: usize> Events<N> {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = model.graph.clone();
        let size = model.states.len() * (1 + directions.len());
        let passed: Vec<_> = (0..size).map(Variable::State).collect();
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        let mut kernel = |roots: &[Node]| {
            let outputs = with_sensitivities(&mut graph, roots, model.states.len(), directions);
            Kernel::interpreted(&graph, &signature, &outputs)
        };
        Self {
            events: model
                .events
                .iter()
                .map(|event| kernel(&event.states))
                .collect(),
            start: kernel(&model.starts()),
            before: vec![[0.0; N]; size],
            clock: Clock::default(),
        }
    }

    /// Sets the run's variables, and writes its first states.
    pub fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, states: &mut [[f64; N]]) {
        for kernel in self.events.iter_mut().chain([&mut self.start]) {
            kernel.fix(values);
        }
        self.clock.enter(schedule.start, schedule);
        self.clock.write(schedule.start, self.start.live());
        self.start.call(&self.before, &[], states);
    }

    /// Applies the events that fall at `time`.
    pub fn apply(&mut self, time: f64, schedule: &Schedule, states: &mut [[f64; N]]) {
        let size = self.before.len();
        for event in schedule.events_at(time) {
            self.before.copy_from_slice(&states[..size]);
            self.clock.enter(time, schedule);
            self.clock.write(time, self.events[event].live());
            self.events[event].call(&self.before, &[], states);
        }
    }
}
