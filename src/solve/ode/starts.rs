//! The first states of a run, whatever its dynamics.

use super::steady::SteadyStarts;
use crate::kernel::Kernel;
use crate::model::{Model, Signature};
use crate::solve::{Failure, Schedule, with_sensitivities};

pub struct Starts<const N: usize> {
    kernel: Kernel<N>,
    steady: Option<Box<SteadyStarts>>,
}

impl<const N: usize> Starts<N> {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = model.graph.clone();
        let outputs =
            with_sensitivities(&mut graph, &model.starts(), model.states.len(), directions);
        let signature = Signature {
            passed: &[],
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            kernel: Kernel::interpreted(&graph, &signature, &outputs),
            steady: SteadyStarts::new(model, directions).map(Box::new),
        }
    }

    /// Writes the states and their sensitivities, and says in which lanes the model has no steady state.
    pub fn write(
        &mut self,
        values: &[[f64; N]],
        schedule: &Schedule,
        states: &mut [[f64; N]],
    ) -> [Option<Failure>; N] {
        self.kernel.fix(values);
        schedule.write_clock(schedule.start, None, self.kernel.live());
        self.kernel.call(&[], &[], states);
        let Some(steady) = &mut self.steady else {
            return [None; N];
        };
        let states = &mut states[..self.kernel.outputs()];
        std::array::from_fn(|lane| {
            let of_lane = |rows: &[[f64; N]]| Vec::from_iter(rows.iter().map(|row| row[lane]));
            let clock = of_lane(self.kernel.live());
            let starts = steady.starts(&of_lane(values), &clock, &of_lane(states));
            for (state, &start) in states.iter_mut().zip(starts.iter().flatten()) {
                state[lane] = start;
            }
            starts.as_ref().err().map(|&failure| Failure {
                time: schedule.start,
                ..failure
            })
        })
    }
}
