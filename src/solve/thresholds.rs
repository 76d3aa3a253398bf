//! The tests of a model's `when` lines. An event happens each time that its test comes to hold.

use super::Schedule;
use crate::kernel::Kernel;
use crate::model::{Binary, Dynamics, Graph, Model, Node, Op, Signature, Variable, expand};

/// A path that is seen only at its steps misses crossings between them. Bringing the threshold nearer by this many sds
/// of a step's noise makes up for that (Broadie, Glasserman and Kou, 1997; Gobet and Menozzi, 2010).
const OVERSHOOT: f64 = 0.5826;

pub struct Thresholds<const N: usize> {
    /// The index among the model's events of each test.
    events: Vec<usize>,
    kernel: Kernel<N>,
    /// What each test gave when it was last read.
    pub truths: Vec<[f64; N]>,
    /// Where each has set its event off, and has held ever since.
    held: Vec<[bool; N]>,
}

impl<const N: usize> Thresholds<N> {
    /// Nothing if the model has no `when`.
    pub fn new(model: &Model) -> Option<Self> {
        let mut tests = Some(model.tests()).filter(|tests| !tests.is_empty())?;
        let mut graph = model.graph.clone();
        let step = Variable::Auxiliary(model.inputs.len());
        if model.dynamics() == Dynamics::Stochastic {
            tests = corrected(model, &mut graph, &tests, step);
        }
        let signature = Signature {
            passed: &model.state_variables(),
            fixed: &model.run_variables(),
            live: &[model.clock_and_slopes(), vec![step]].concat(),
        };
        let events = 0..model.events.len();
        let events = events.filter(|&event| model.events[event].test().is_some());
        Some(Self {
            events: events.collect(),
            kernel: Kernel::new(&graph, &signature, &tests),
            truths: vec![[0.0; N]; tests.len()],
            held: vec![[false; N]; tests.len()],
        })
    }

    /// Sets the run's variables. No test holds before the start.
    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.kernel.fix(values);
        self.forget();
    }

    pub fn forget(&mut self) {
        self.held.fill([false; N]);
    }

    /// Reads the tests. `step` is the length of the random step that led here, or zero to take them as they are written.
    pub fn read(&mut self, times: [f64; N], step: f64, schedule: &Schedule, states: &[[f64; N]]) {
        let live = self.kernel.live();
        schedule.write_clock(times[0], None, live);
        live[0] = times;
        live[live.len() - 1] = [step; N];
        self.kernel.call(states, &[], &mut self.truths);
    }

    /// Whether any test has come to hold.
    pub fn is_any_new(&self) -> bool {
        let truths = self.truths.as_flattened().iter();
        let mut pairs = truths.zip(self.held.as_flattened());
        pairs.any(|(&truth, &held)| holds(truth) && !held)
    }

    /// Each event whose test has come to hold, with the lanes in which it has. They then count as having happened.
    pub fn take_new(&mut self) -> Vec<(usize, [bool; N])> {
        let mut new = Vec::new();
        for ((&event, truths), held) in self.events.iter().zip(&self.truths).zip(&mut self.held) {
            let before = std::mem::replace(held, truths.map(holds));
            let lanes: [bool; N] = std::array::from_fn(|lane| held[lane] && !before[lane]);
            if lanes.contains(&true) {
                new.push((event, lanes));
            }
        }
        new
    }
}

fn holds(truth: f64) -> bool {
    truth.abs() > 0.0
}

/// The variance that white noise adds to an expression in a unit of time.
pub fn variance_rate(model: &Model, graph: &mut Graph, node: Node) -> Node {
    let mut squares = Vec::new();
    for noise in 0..model.noises {
        let sizes = graph.partials(&model.rates(), Variable::Noise(noise));
        let size = graph.tangents(&[node], |_, variable| match variable {
            Variable::State(state) => Some(sizes[state]),
            _ => None,
        });
        squares.push(graph.multiply(size[0], size[0]));
    }
    graph.sum(&squares)
}

/// `tests`, with each comparison brought nearer to holding by the noise of a `step`.
fn corrected(model: &Model, graph: &mut Graph, tests: &[Node], step: Variable) -> Vec<Node> {
    graph.transform(tests, |graph, node, new| {
        let Op::Binary(comparison @ (Binary::Less | Binary::LessOrEqual), a, b) = graph.op(node)
        else {
            return graph.rebuilt(node, new);
        };
        let gap = graph.subtract(b, a);
        let names = [
            ("variance", variance_rate(model, graph, gap)),
            ("step", graph.variable(step)),
            ("overshoot", graph.constant(OVERSHOOT)),
            ("b", new(b)),
        ];
        let formula = "b + if(step, overshoot*sqrt(step*variance), 0)";
        let raised = expand(graph, formula, &names);
        graph.binary(comparison, new(a), raised)
    })
}
