//! The surfaces at which a model's rates switch, such as `v = 0` in `if(v > 0, 1, -1)`, as expressions.
//!
//! Each comparison is replaced by a variable that says which side the solution is on, so the rates are smooth through
//! every step. Where both sides lead back to the surface, the solution slides along it, at the mixture of the two sides'
//! rates that keeps it there (Filippov, 1988, Differential Equations with Discontinuous Righthand Sides).

use super::equations::Equations;
use super::rewrite::{with_finite_slopes, with_signs_compared};
use crate::model::{Binary, Degree, Graph, Model, Node, Op, Variable, expand};
use indexmap::IndexSet;

/// A surface's gap and the gap's rate, and then two margins, each with its rate and its magnitude.
///
/// The present regime holds while the margins are positive. In a slide, the first is lost by leaving upwards.
pub const READINGS: usize = 8;

pub struct Surfaces {
    /// With no surface slid along.
    pub equations: Equations,
    /// For each surface, the difference between what is compared, which is positive above it.
    pub gaps: Vec<Node>,
    /// For each surface, the state that it holds at a constant level, if it is of that kind.
    pub levels: Vec<Option<usize>>,
    /// The test of each `when`, made of the surfaces' sides.
    pub tests: Vec<Node>,
}

/// Whether a model has any surface, or any `when`.
pub fn has_surfaces(model: &Model) -> bool {
    !model.tests().is_empty() || !compared(&with_signs_compared(model)).is_empty()
}

/// The pairs of things that the rates and the tests compare, but for those whose switches the schedule knows the times of.
fn compared(model: &Model) -> IndexSet<(Node, Node)> {
    let mut graph = model.graph.clone();
    let rates = model.rates_and_tests();
    let in_time = graph.degrees(&rates, |variable| match variable {
        Variable::Time => Degree::Affine,
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    });
    let moves = |variable: &Variable| match *variable {
        Variable::Input(input) => model.inputs[input].interpolated,
        other => matches!(
            other,
            Variable::Time | Variable::State(_) | Variable::Delayed { .. }
        ),
    };
    let mut pairs = IndexSet::new();
    for node in graph.needed(&rates) {
        if let Op::Binary(Binary::Less | Binary::LessOrEqual, a, b) = graph.op(node)
            && in_time[a.index()].max(in_time[b.index()]) == Degree::Other
            && model.depends(&[node], moves)
            && !pairs.contains(&(b, a))
            && !graph.jumps_at_landmarks(node)
        {
            let is_state = matches!(graph.op(b), Op::Variable(Variable::State(_)));
            if !pairs.contains(&(a, b)) {
                pairs.insert(if is_state { (b, a) } else { (a, b) });
            }
        }
    }
    pairs
}

impl Surfaces {
    /// The fixed variables are the run's, then each surface's side as -1, 0 or 1, and then each input's slope.
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let model = &with_signs_compared(model);
        let pairs = compared(model);
        let mut graph = model.graph.clone();
        let mut roots = model.rates_and_tests();
        roots.extend(pairs.iter().map(|&(a, b)| graph.subtract(a, b)));
        if !pairs.is_empty() {
            roots = with_sides(&mut graph, &roots, &pairs);
        }
        let gaps = roots.split_off(roots.len() - pairs.len());
        let tests = roots.split_off(model.states.len());
        let steep = with_finite_slopes(model, &mut graph, &roots);
        let slopes = if pairs.is_empty() {
            0
        } else {
            model.inputs.len()
        };
        let mut fixed = model.run_variables();
        fixed.extend((0..pairs.len() + slopes).map(Variable::Auxiliary));
        let varies = |variable: &Variable| !model.run_variables().contains(variable);
        let level = |&(a, b): &(Node, Node)| match graph.op(a) {
            Op::Variable(Variable::State(state)) if !model.depends(&[b], varies) => Some(state),
            _ => None,
        };
        Self {
            levels: pairs.iter().map(level).collect(),
            gaps,
            tests,
            equations: Equations {
                graph,
                has_steep_roots: steep.is_some(),
                rates: steep.unwrap_or(roots),
                fixed,
                clock: model.clock_variables(),
                directions: directions.to_vec(),
            },
        }
    }

    /// The equations while the solution slides along these surfaces, and every surface's [`READINGS`].
    pub fn regime(&self, sliding: &[usize]) -> (Equations, Vec<Node>) {
        let mut equations = self.equations.clone();
        let graph = &mut equations.graph;
        let states = equations.rates.len();
        // The rates, and then the two margins of each slide so far, which a later slide mixes just as it does the rates.
        let mut mixed = equations.rates.clone();
        for &surface in sliding {
            let [above, below] = [1.0, -1.0].map(|side| {
                let side = graph.constant(side);
                graph.substitute(&mixed, |_, variable| {
                    (variable == Variable::Auxiliary(surface)).then_some(side)
                })
            });
            let gap = self.gaps[surface];
            let [from_above, from_below] =
                [&above, &below].map(|rates| self.rate_of(graph, gap, rates));
            let pulls = [("above", from_above), ("below", from_below)];
            let share = expand(graph, "if(below, below/(below - above), 0)", &pulls);
            for ((node, above), below) in mixed.iter_mut().zip(above).zip(below) {
                let names = [("share", share), ("above", above), ("below", below)];
                if above != below {
                    *node = expand(
                        graph,
                        "if(share, below + share*(above - below), below)",
                        &names,
                    );
                }
            }
            if let Some(state) = self.levels[surface] {
                mixed[state] = graph.constant(0.0);
            }
            mixed.extend([expand(graph, "-above", &pulls), from_below]);
        }
        let slides = mixed.split_off(states);
        let mut readings = Vec::new();
        for (surface, &gap) in self.gaps.iter().enumerate() {
            readings.extend([gap, self.rate_of(graph, gap, &mixed)]);
            let margins = match sliding.iter().position(|&other| other == surface) {
                Some(slide) => slides.as_chunks().0[slide],
                None => {
                    let side = graph.variable(Variable::Auxiliary(surface));
                    [graph.multiply(side, gap), graph.constant(1.0)]
                }
            };
            for margin in margins {
                readings.extend([margin, self.rate_of(graph, margin, &mixed)]);
                readings.extend(graph.magnitudes(&[margin]));
            }
        }
        equations.rates = mixed;
        (equations, readings)
    }

    /// How fast `node` changes along a solution with these rates.
    fn rate_of(&self, graph: &mut Graph, node: Node, rates: &[Node]) -> Node {
        graph.tangents(&[node], |graph, variable| match variable {
            Variable::State(state) => Some(rates[state]),
            Variable::Time => Some(graph.constant(1.0)),
            Variable::Input(input) => {
                Some(graph.variable(Variable::Auxiliary(self.gaps.len() + input)))
            }
            _ => None,
        })[0]
    }
}

/// `roots`, with each comparison of one of these pairs made of that surface's side instead.
fn with_sides(graph: &mut Graph, roots: &[Node], pairs: &IndexSet<(Node, Node)>) -> Vec<Node> {
    let zero = graph.constant(0.0);
    graph.transform(roots, |graph, node, new| {
        if let Op::Binary(comparison @ (Binary::Less | Binary::LessOrEqual), a, b) = graph.op(node)
        {
            if let Some(surface) = pairs.get_index_of(&(a, b)) {
                let side = graph.variable(Variable::Auxiliary(surface));
                return graph.binary(comparison, side, zero);
            } else if let Some(surface) = pairs.get_index_of(&(b, a)) {
                let side = graph.variable(Variable::Auxiliary(surface));
                return graph.binary(comparison, zero, side);
            }
        }
        graph.rebuilt(node, new)
    })
}
