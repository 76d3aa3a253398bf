//! How the times of a model's switches move with its unknowns.

use crate::kernel::Kernel;
use crate::model::{Model, Signature};
use crate::solve::with_sensitivities;

pub struct MovingSwitches<const N: usize> {
    /// Gives each switch's time and interval, and then their derivatives in each direction.
    kernel: Kernel<N>,
    outputs: Vec<[f64; N]>,
    directions: usize,
}

impl<const N: usize> MovingSwitches<N> {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = model.graph.clone();
        let mut outputs = Vec::new();
        if !directions.is_empty() {
            for landmark in graph.landmarks(&model.rates_and_tests()) {
                let roots = [landmark.time, landmark.every];
                let unknowns = graph.unknowns(&roots);
                if !unknowns.iter().any(|unknown| directions.contains(unknown)) {
                    continue;
                }
                outputs.extend(with_sensitivities(
                    &mut graph,
                    &roots,
                    model.states.len(),
                    directions,
                ));
            }
        }
        let signature = Signature {
            fixed: &model.run_variables(),
            ..Signature::default()
        };
        Self {
            kernel: Kernel::interpreted(&graph, &signature, &outputs),
            outputs: vec![[0.0; N]; outputs.len()],
            directions: directions.len(),
        }
    }

    /// Whether no switch moves.
    pub fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }

    pub fn fix(&mut self, values: &[[f64; N]]) {
        if !self.is_empty() {
            self.kernel.fix(values);
            self.kernel.call(&[], &[], &mut self.outputs);
        }
    }

    /// If a switch that moves lies within `margin` of `time`, the derivative of its time in each direction.
    pub fn delays(&self, time: f64, margin: f64) -> Option<Vec<f64>> {
        let pairs = self.outputs.as_flattened().as_chunks::<2>().0;
        pairs.chunks(1 + self.directions).find_map(|switch| {
            let [first, every] = switch[0];
            let recurrence = if every == 0.0 {
                0.0
            } else {
                ((time - first) / every).round()
            };
            let is_now = (first + recurrence * every - time).abs() <= margin;
            let delays = switch[1..]
                .iter()
                .map(|[first, every]| first + recurrence * every);
            (is_now && delays.clone().any(|delay| delay != 0.0)).then(|| delays.collect())
        })
    }
}
