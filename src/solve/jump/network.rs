//! A model's reactions and its other equations as expressions, and the kernel that evaluates them all.

use crate::kernel::Kernel;
use crate::model::{Binary, Degree, Graph, Model, Node, Op, Signature, Variable};
use crate::solve::{Cause, Clock};

pub struct Network {
    pub graph: Graph,
    pub states: Vec<Variable>,
    /// Whether each is a count, and so is never negative.
    pub is_count: Vec<bool>,
    pub run_variables: Vec<Variable>,
    pub clock_variables: Vec<Variable>,
    /// Each reaction's rate, which is zero where it would take a state below zero.
    pub rates: Vec<Node>,
    /// Each reaction's change in each state that it changes.
    pub changes: Vec<Vec<(usize, f64)>>,
    /// The states that have equations of their own, and the drift of each.
    pub drifts: Vec<(usize, Node)>,
    pub diffusions: Vec<Diffusion>,
}

/// How much one white noise moves one state.
#[derive(Clone, Copy)]
pub struct Diffusion {
    pub state: usize,
    pub noise: usize,
    pub size: Node,
}

impl Network {
    /// Panics unless the model has reactions.
    pub fn new(model: &Model) -> Self {
        let reactions = model.reactions.as_ref().expect("the model has reactions");
        let mut graph = model.graph.clone();
        let zero = graph.constant(0.0);
        let mut rates = Vec::new();
        for reaction in &reactions.list {
            let rate = with_steady_factors_first(&mut graph, reaction.rate);
            rates.push(reaction.propensity(&mut graph, rate, &|state| model.is_count(state)));
        }
        let mut drifts = Vec::new();
        let mut diffusions = Vec::new();
        for (state, &own) in reactions.drifts.iter().enumerate() {
            if own == zero {
                continue;
            }
            let silent = |_: &mut Graph, it| matches!(it, Variable::Noise(_)).then_some(zero);
            drifts.push((state, graph.substitute(&[own], silent)[0]));
            for noise in 0..model.noises {
                let size = graph.partials(&[own], Variable::Noise(noise))[0];
                if size != zero {
                    diffusions.push(Diffusion { state, noise, size });
                }
            }
        }
        Self {
            graph,
            states: model.state_variables(),
            is_count: (0..model.states.len())
                .map(|state| model.is_count(state))
                .collect(),
            run_variables: model.run_variables(),
            clock_variables: model.clock_variables(),
            rates,
            changes: reactions.list.iter().map(|it| it.changes.clone()).collect(),
            drifts,
            diffusions,
        }
    }

    /// The rates, then the drifts, then the sizes of the diffusions.
    pub fn terms(&self) -> Vec<Node> {
        let mut terms = self.rates.clone();
        terms.extend(self.drifts.iter().map(|&(_, drift)| drift));
        terms.extend(self.diffusions.iter().map(|diffusion| diffusion.size));
        terms
    }

    /// How much a reaction changes a state.
    pub fn change(&self, reaction: usize, state: usize) -> f64 {
        let mut changes = self.changes[reaction].iter();
        changes.find(|it| it.0 == state).map_or(0.0, |it| it.1)
    }

    /// A kernel of the states and the clock.
    pub fn kernel<const N: usize>(&self, graph: &Graph, outputs: &[Node]) -> Kernel<N> {
        let signature = Signature {
            passed: &self.states,
            fixed: &self.run_variables,
            live: &self.clock_variables,
        };
        Kernel::new(graph, &signature, outputs)
    }
}

/// By each node's index. What is constant is steady through a slice.
pub fn degrees_in_states(graph: &Graph, roots: &[Node]) -> Vec<Degree> {
    graph.degrees(roots, |variable| match variable {
        Variable::State(_) => Degree::Other,
        _ => Degree::Constant,
    })
}

/// The same product with all that is steady through a run in one factor, which a kernel then computes only once.
fn with_steady_factors_first(graph: &mut Graph, rate: Node) -> Node {
    let degrees = degrees_in_states(graph, &[rate]);
    let is_steady = |node: Node| degrees[node.index()] == Degree::Constant;
    let mut steady = graph.constant(1.0);
    let mut varying = steady;
    let mut pending = vec![rate];
    let mut splits = 0;
    while let Some(node) = pending.pop() {
        splits += 1;
        match graph.op(node) {
            _ if is_steady(node) => steady = graph.multiply(steady, node),
            // Products of shared products could have more factors than the graph has nodes.
            _ if splits > degrees.len() => return rate,
            Op::Binary(Binary::Multiply, a, b) => pending.extend([a, b]),
            Op::Binary(Binary::Divide, a, b) if is_steady(b) => {
                steady = graph.divide(steady, b);
                pending.push(a);
            }
            _ => varying = graph.multiply(varying, node),
        }
    }
    graph.multiply(steady, varying)
}

/// The values of [`Network::terms`] in every lane.
pub struct Terms<const N: usize> {
    kernel: Kernel<N>,
    pub values: Vec<[f64; N]>,
    reactions: usize,
}

impl<const N: usize> Terms<N> {
    pub fn new(network: &Network) -> Self {
        let terms = network.terms();
        Self {
            kernel: network.kernel(&network.graph, &terms),
            values: vec![[0.0; N]; terms.len()],
            reactions: network.rates.len(),
        }
    }

    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.kernel.fix(values);
    }

    pub fn set_time(&mut self, time: f64, clock: &Clock) {
        clock.write(time, self.kernel.live());
    }

    pub fn evaluate(&mut self, states: &[[f64; N]]) {
        self.kernel.call(states, &[], &mut self.values);
    }

    pub fn rates(&self) -> &[[f64; N]] {
        &self.values[..self.reactions]
    }

    /// The drifts, and after them the sizes of the diffusions.
    pub fn flows(&self) -> &[[f64; N]] {
        &self.values[self.reactions..]
    }

    /// The first reaction whose rate cannot be one, and why.
    pub fn fault(&self, lane: usize) -> Option<(usize, Cause)> {
        let mut rates = self.rates().iter().map(|rate| rate[lane]).enumerate();
        rates.find_map(|(reaction, rate)| match rate {
            0.0..f64::INFINITY => None,
            ..0.0 => Some((reaction, Cause::NegativeRate)),
            _ => Some((reaction, Cause::UndefinedRate)),
        })
    }
}
