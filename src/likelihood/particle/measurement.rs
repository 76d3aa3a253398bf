//! What a block of particles makes of a row: its density, its moments, and the arguments of its laws.

use super::lanes::Lanes;
use super::plan::{Leg, Plan};
use crate::kernel::{Kernel, LANES};
use crate::likelihood::rows::{RowTerm, cell_variables, row_total, without_data};
use crate::model::{Graph, Model, Node, Outcome, Signature, Variable};

pub struct Measurement {
    density: Kernel<LANES>,
    /// For each condition, the live variables of `density`, row after row.
    data: Vec<Vec<f64>>,
    /// Gives each column's centre and variance.
    moments: Option<Kernel<LANES>>,
    /// Gives each column's value if it is exact, and otherwise its law's arguments, or NaN if those are not valid.
    arguments: Option<Kernel<LANES>>,
    /// The states now, then at each lag's origin.
    passed: Vec<Lanes>,
    outputs: Vec<Lanes>,
}

/// A block at the end of a leg.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub plan: &'a Plan,
    pub leg: &'a Leg,
    /// Its states at the latest output times, in a ring.
    pub memory: &'a [Lanes],
}

impl Measurement {
    pub fn new(model: &Model, plans: &[Plan], has_moments: bool, has_arguments: bool) -> Self {
        let mut graph = model.graph.clone();
        let passed = [model.state_variables(), previous_variables(model)].concat();
        let total = row_total(model, RowTerm::Density, &mut graph);
        let (total, data_nodes) = without_data(&mut graph, total);
        let moments = moments(model, &mut graph);
        let arguments = arguments(model, &mut graph);
        let kernel = |live: &[Variable], outputs: &[Node]| {
            let signature = Signature {
                passed: &passed,
                fixed: &model.run_variables(),
                live,
            };
            Kernel::new(&graph, &signature, outputs)
        };
        let auxiliaries: Vec<_> = (0..data_nodes.len()).map(Variable::Auxiliary).collect();
        Self {
            density: kernel(&auxiliaries, &[total]),
            data: data_of_rows(model, &graph, &data_nodes, plans),
            moments: has_moments.then(|| kernel(&model.clock_variables(), &moments)),
            arguments: has_arguments.then(|| kernel(&model.clock_variables(), &arguments)),
            passed: vec![[0.0; LANES]; passed.len()],
            outputs: vec![[0.0; LANES]; moments.len().max(arguments.len())],
        }
    }

    /// Sets the run variables.
    pub fn fix(&mut self, values: &[Lanes]) {
        self.density.fix(values);
        for kernel in self.moments.iter_mut().chain(&mut self.arguments) {
            kernel.fix(values);
        }
    }

    /// Turns to a row, as particles with these states see it.
    pub fn look(&mut self, arrival: Arrival, row: usize, states: &[Lanes]) {
        let Arrival { plan, leg, memory } = arrival;
        let size = states.len();
        self.passed[..size].copy_from_slice(states);
        for (lag, &origin) in plan.outputs.origins(row).iter().enumerate() {
            let earlier = match Some(origin) == leg.output {
                true => states,
                false => &memory[origin * size % memory.len()..][..size],
            };
            self.passed[(lag + 1) * size..][..size].copy_from_slice(earlier);
        }
        for kernel in self.moments.iter_mut().chain(&mut self.arguments) {
            plan.condition.write_clock(row, kernel.live());
        }
    }

    /// The values of [`previous_variables`] in a row, for particles with these states.
    pub fn previous(&mut self, arrival: Arrival, row: usize, states: &[Lanes]) -> &[Lanes] {
        self.look(arrival, row, states);
        &self.passed[states.len()..]
    }

    /// Of the cells that have a law, in the row that was last looked at.
    pub fn log_density(&mut self, condition: usize, row: usize) -> &Lanes {
        let live = self.density.live();
        let data = &self.data[condition][row * live.len()..];
        for (lanes, &value) in live.iter_mut().zip(data) {
            *lanes = [value; LANES];
        }
        self.density.call(&self.passed, &[], &mut self.outputs);
        &self.outputs[0]
    }

    /// Each column's centre and variance.
    pub fn moments(&mut self) -> &[[Lanes; 2]] {
        let kernel = self.moments.as_mut().expect("moments were asked for");
        kernel.call(&self.passed, &[], &mut self.outputs);
        self.outputs.as_chunks().0
    }

    pub fn arguments(&mut self) -> &[Lanes] {
        let kernel = self.arguments.as_mut().expect("arguments were asked for");
        kernel.call(&self.passed, &[], &mut self.outputs);
        &self.outputs[..kernel.outputs()]
    }
}

fn moments(model: &Model, graph: &mut Graph) -> Vec<Node> {
    let observations = model.observations.iter();
    let pairs = observations.flat_map(|each| centre_and_variance(&each.outcome, graph));
    pairs.collect()
}

pub fn centre_and_variance(outcome: &Outcome, graph: &mut Graph) -> [Node; 2] {
    match outcome {
        Outcome::Exactly(node) => [*node, graph.constant(0.0)],
        Outcome::From(law) => [law.centre(graph), law.variance(graph)],
    }
}

/// The states at each lag's origin.
pub fn previous_variables(model: &Model) -> Vec<Variable> {
    let of_lag = |lag| (0..model.states.len()).map(move |state| Variable::Previous { lag, state });
    (0..model.lags.len()).flat_map(of_lag).collect()
}

fn arguments(model: &Model, graph: &mut Graph) -> Vec<Node> {
    let mut nodes = Vec::new();
    for observation in &model.observations {
        match &observation.outcome {
            Outcome::Exactly(node) => nodes.push(*node),
            Outcome::From(law) => {
                let valid = law.valid(graph);
                let invalid = graph.constant(f64::NAN);
                nodes.extend(
                    law.arguments
                        .iter()
                        .map(|&it| graph.select(valid, it, invalid)),
                );
            }
        }
    }
    nodes
}

/// For each condition, the values of `nodes`, which depend on the data alone, row after row.
fn data_of_rows(model: &Model, graph: &Graph, nodes: &[Node], plans: &[Plan]) -> Vec<Vec<f64>> {
    let signature = Signature {
        passed: &cell_variables(model),
        fixed: &[],
        live: &model.clock_variables(),
    };
    let mut kernel = Kernel::<1>::interpreted(graph, &signature, nodes);
    kernel.fix(&[]);
    let of_condition = |plan: &Plan| {
        let mut data = vec![0.0; plan.condition.rows() * nodes.len()];
        for row in 0..plan.condition.rows() {
            plan.condition.write_clock(row, kernel.live());
            let cells = plan.condition.with_limits(row, plan.cells(row));
            kernel.call_one(&cells, &mut data[row * nodes.len()..]);
        }
        data
    };
    plans.iter().map(of_condition).collect()
}
