//! The times that a model's own formulas single out, at the values of a run.

use super::Switch;
use crate::kernel::Kernel;
use crate::model::{Graph, Model, Node, Signature};

pub struct Switches<const N: usize> {
    /// Gives each landmark's time and then its interval.
    kernel: Kernel<N>,
    outputs: Vec<[f64; N]>,
    switches: Vec<Switch>,
    depend_on_the_run: bool,
}

impl<const N: usize> Switches<N> {
    pub fn new(model: &Model) -> Self {
        Self::among(model, model.graph.clone(), &model.rates_and_tests())
    }

    /// Those of any expressions in a graph that extends the model's.
    pub fn among(model: &Model, mut graph: Graph, roots: &[Node]) -> Self {
        let landmarks = graph.landmarks(roots);
        let nodes: Vec<_> = landmarks
            .iter()
            .flat_map(|landmark| [landmark.time, landmark.every])
            .collect();
        let signature = Signature {
            fixed: &model.run_variables(),
            ..Signature::default()
        };
        Self {
            kernel: Kernel::interpreted(&graph, &signature, &nodes),
            outputs: vec![[0.0; N]; nodes.len()],
            switches: Vec::new(),
            depend_on_the_run: !graph.variables(&nodes).is_empty(),
        }
    }

    /// Whether the time of any depends on an unknown or a draw.
    pub fn depend_on_the_run(&self) -> bool {
        self.depend_on_the_run
    }

    /// Sets the run's variables.
    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.kernel.fix(values);
        self.kernel.call(&[], &[], &mut self.outputs);
        self.switches.clear();
        for [times, intervals] in self.outputs.as_chunks().0 {
            let lanes = times.iter().zip(intervals);
            self.switches.extend(lanes.map(|(&time, &every)| Switch {
                time,
                every: every.abs(),
            }));
        }
        self.switches.dedup();
    }

    /// Those of every lane, since lanes share their steps.
    pub fn all(&self) -> &[Switch] {
        &self.switches
    }
}

/// The switches whose times depend on no unknown.
pub fn known_switches(model: &Model) -> Vec<Switch> {
    known_switches_of(model, &model.rates())
}

/// The same, of any of its expressions.
pub fn known_switches_of(model: &Model, roots: &[Node]) -> Vec<Switch> {
    let mut graph = model.graph.clone();
    let landmarks = graph.landmarks(roots);
    let known = landmarks.into_iter().filter_map(|landmark| {
        Some(Switch {
            time: graph.value(landmark.time)?,
            every: graph.value(landmark.every)?.abs(),
        })
    });
    known.collect()
}
