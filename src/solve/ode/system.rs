//! A model's rates as a kernel, with forward sensitivities if they are wanted.

use crate::kernel::Kernel;
use crate::model::{Graph, Model, Signature, Variable};
use crate::solve::{Clock, with_sensitivities};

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
