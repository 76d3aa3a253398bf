//! The log density of each row given the states, several rows at a time.
//!
//! What depends on the data alone, such as the factorial of a count, is computed once and not at each point.

use crate::kernel::Kernel;
use crate::model::{Degree, Graph, Law, Model, Node, Op, Outcome, Signature, Variable, expand};
use crate::problem::{Condition, History, Outputs};
use crate::solve::sensitivity_seed;

/// How many rows one call takes. Fewer would not fill the vectors of `log`, and more would be wasted on short series.
pub const BLOCK: usize = 8;

/// Which derivatives are wanted.
#[derive(Default)]
pub struct Derivatives {
    /// The unknowns that the states have sensitivities to.
    pub directions: Vec<usize>,
    /// Those that the density depends on, in any way.
    pub unknowns: Vec<usize>,
    /// Those by the states themselves, for an adjoint.
    pub by_states: bool,
}

/// What is computed for each row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowTerm {
    Density,
    WithGradient,
    /// Zero, or minus infinity if this observation has a value and its law has an argument that is not valid.
    Validity {
        observation: usize,
    },
}

pub struct RowDensity {
    /// Gives the log density, then its derivative by each unknown.
    kernel: Kernel<BLOCK>,
    /// Gives the live variables of `kernel`, from a row's time, inputs and cells.
    data_kernel: Kernel<1>,
    /// The states that `kernel` reads.
    variables: Vec<Variable>,
    passed: Vec<[f64; BLOCK]>,
    outputs: Vec<[f64; BLOCK]>,
    fixed: Vec<[f64; BLOCK]>,
}

impl RowDensity {
    pub fn new(model: &Model, term: RowTerm, derivatives: &Derivatives) -> Self {
        let mut graph = model.graph.clone();
        let total = row_total(model, term, &mut graph);
        let (total, data_nodes) = without_data(&mut graph, total);
        let mut outputs = vec![total];
        for &unknown in &derivatives.unknowns {
            let block = derivatives
                .directions
                .iter()
                .position(|&direction| direction == unknown);
            let offset = block.map(|block| (block + 1) * model.states.len());
            outputs.extend(graph.tangents(&[total], |graph, variable| {
                sensitivity_seed(graph, variable, unknown, offset)
            }));
        }
        let mut variables = graph.variables(&outputs);
        variables
            .retain(|variable| matches!(variable, Variable::State(_) | Variable::Previous { .. }));
        if derivatives.by_states {
            outputs.extend(graph.jacobian(&[total], &variables));
        }
        let live: Vec<_> = (0..data_nodes.len()).map(Variable::Auxiliary).collect();
        let signature = Signature {
            passed: &variables,
            fixed: &model.run_variables(),
            live: &live,
        };

        let data_signature = Signature {
            passed: &cell_variables(model),
            fixed: &[],
            live: &model.clock_variables(),
        };
        let mut data_kernel = Kernel::interpreted(&graph, &data_signature, &data_nodes);
        data_kernel.fix(&[]);
        Self {
            kernel: Kernel::new(&graph, &signature, &outputs),
            data_kernel,
            passed: vec![[0.0; BLOCK]; variables.len()],
            outputs: vec![[0.0; BLOCK]; outputs.len()],
            fixed: Vec::new(),
            variables,
        }
    }

    /// What [`Self::evaluate`] needs of a condition's data, block after block. `cells` are its own, row after row.
    pub fn prepare(&mut self, condition: &Condition, cells: &[f64]) -> Vec<[f64; BLOCK]> {
        let width = self.data_kernel.outputs();
        let mut data = vec![[0.0; BLOCK]; condition.rows().div_ceil(BLOCK) * width];
        let mut values = vec![0.0; width];
        for (row, cells) in cells.chunks(cells.len() / condition.rows()).enumerate() {
            condition.write_clock(row, self.data_kernel.live());
            self.data_kernel
                .call_one(&condition.with_limits(row, cells), &mut values);
            for (lanes, &value) in data[row / BLOCK * width..].iter_mut().zip(&values) {
                // Spare lanes repeat the last row, so that they raise no slow special cases.
                lanes[row % BLOCK..].fill(value);
            }
        }
        data
    }

    pub fn fix(&mut self, values: &[[f64; 1]]) {
        self.fixed.clear();
        self.fixed
            .extend(values.iter().map(|&[value]| [value; BLOCK]));
        self.kernel.fix(&self.fixed);
    }

    /// Takes in the states that a row sees. `now` is the index of its output time.
    #[inline]
    pub fn load(&mut self, row: usize, now: usize, outputs: &Outputs, history: &History<1>) {
        let present = history.at(now);
        for (lanes, variable) in self.passed.iter_mut().zip(&self.variables) {
            lanes[row % BLOCK] = match *variable {
                Variable::Previous { lag, state } => {
                    history.at(outputs.origins(row)[lag])[state][0]
                }
                Variable::State(state) => present[state][0],
                _ => unreachable!("only states are passed"),
            };
        }
    }

    /// The log densities of the block that ends with the row last loaded, and then their derivatives.
    #[inline]
    pub fn evaluate(&mut self, last_row: usize, data: &[[f64; BLOCK]]) -> &[[f64; BLOCK]] {
        let last = last_row % BLOCK;
        if last + 1 < BLOCK {
            for lanes in &mut self.passed {
                let value = lanes[last];
                lanes[last..].fill(value);
            }
        }
        let live = self.kernel.live();
        let width = live.len();
        live.copy_from_slice(&data[last_row / BLOCK * width..][..width]);
        self.kernel.call(&self.passed, &[], &mut self.outputs);
        &self.outputs
    }

    /// Of the block last evaluated, if they were asked for: each state that it reads, and the derivatives by it.
    pub fn by_states(&self) -> impl Iterator<Item = (Variable, &[f64; BLOCK])> {
        let first = self.outputs.len() - self.variables.len();
        self.variables.iter().copied().zip(&self.outputs[first..])
    }
}

/// What [`Condition::with_limits`] gives the values of.
pub fn cell_variables(model: &Model) -> Vec<Variable> {
    (0..3 * model.observations.len())
        .map(Variable::Observed)
        .collect()
}

/// The sum over a row's cells that are not missing. A censored cell has the log of its chance in place of a density.
pub fn row_total(model: &Model, term: RowTerm, graph: &mut Graph) -> Node {
    let mut terms = Vec::new();
    for (index, observation) in model.observations.iter().enumerate() {
        let first_limit = model.observations.len() + 2 * index;
        let cells = [
            (Cell::Value, index, true),
            (Cell::AtMost, first_limit, observation.is_censored[0]),
            (Cell::AtLeast, first_limit + 1, observation.is_censored[1]),
        ];
        for (cell, place, _) in cells.into_iter().filter(|&(.., occurs)| occurs) {
            let x = graph.variable(Variable::Observed(place));
            let density = match (term, &observation.outcome) {
                (RowTerm::Validity { observation }, Outcome::From(law)) if observation == index => {
                    Some(log_validity(law, graph))
                }
                (RowTerm::Validity { .. }, _) => None,
                (_, outcome) => cell.log_density(outcome, graph, x),
            };
            terms.extend(density.map(|density| {
                expand(
                    graph,
                    "if(x == x, density, 0)",
                    &[("x", x), ("density", density)],
                )
            }));
        }
    }
    graph.sum(&terms)
}

/// What a number in the data says of the value.
#[derive(Clone, Copy)]
enum Cell {
    Value,
    AtMost,
    AtLeast,
}

impl Cell {
    /// Nothing for a value that is observed with `=`, which a filter must steer to.
    fn log_density(self, outcome: &Outcome, graph: &mut Graph, x: Node) -> Option<Node> {
        Some(match (self, outcome) {
            (Self::Value, Outcome::From(law)) => law.log_density(graph, x),
            (Self::AtMost, Outcome::From(law)) => law.log_at_most(graph, x),
            (Self::AtLeast, Outcome::From(law)) => law.log_at_least(graph, x),
            (Self::Value, Outcome::Exactly(_)) => return None,
            (Self::AtMost, &Outcome::Exactly(value)) => expand(
                graph,
                "if(value <= x, 0, -1/0)",
                &[("value", value), ("x", x)],
            ),
            (Self::AtLeast, &Outcome::Exactly(value)) => expand(
                graph,
                "if(value >= x, 0, -1/0)",
                &[("value", value), ("x", x)],
            ),
        })
    }
}

fn log_validity(law: &Law, graph: &mut Graph) -> Node {
    let names = [
        ("valid", law.valid(graph)),
        ("all", graph.sum(&law.arguments)),
    ];
    expand(graph, "log(valid*(all == all))", &names)
}

/// `root` with an auxiliary variable in place of each largest part that depends on the data alone, and those parts.
pub fn without_data(graph: &mut Graph, root: Node) -> (Node, Vec<Node>) {
    let degrees = graph.degrees(&[root], |variable| match variable {
        Variable::Time | Variable::Input(_) | Variable::Observed(_) => Degree::Constant,
        _ => Degree::Other,
    });
    let is_data = |node: Node| degrees[node.index()] == Degree::Constant;
    let users = graph
        .needed(&[root])
        .into_iter()
        .filter(|&node| !is_data(node));
    let mut parts: Vec<_> = users
        .flat_map(|node| graph.op(node).operands())
        .chain([root])
        .collect();
    parts.retain(|&node| is_data(node) && !matches!(graph.op(node), Op::Constant(_)));
    parts.sort_unstable();
    parts.dedup();
    let images = graph.transform(&[root], |graph, node, new| {
        match parts.binary_search(&node) {
            Ok(index) => graph.variable(Variable::Auxiliary(index)),
            Err(_) if is_data(node) => node,
            Err(_) => graph.rebuilt(node, new),
        }
    });
    (images[0], parts)
}
