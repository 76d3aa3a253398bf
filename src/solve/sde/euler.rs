//! One Euler-Maruyama step as expressions, arranged so that what is steady through a run is computed only once.

use crate::model::{Binary, Degree, Graph, Model, Node, Op, Unary, Variable};

/// Each state after one step.
pub fn stepped(model: &Model, graph: &mut Graph) -> Vec<Node> {
    let step = graph.variable(Variable::Step);
    let zero = graph.constant(0.0);
    let root_of_step = graph.unary(Unary::Sqrt, step);
    let rates = with_reciprocals(graph, &model.rates());
    let mut states: Vec<_> = model
        .state_variables()
        .into_iter()
        .map(|state| graph.variable(state))
        .collect();
    let drifts = graph.substitute(&rates, |_, variable| {
        matches!(variable, Variable::Noise(_)).then_some(zero)
    });
    let one = graph.constant(1.0);
    add_terms(graph, &mut states, &drifts, step, one);
    for noise in (0..model.noises).map(Variable::Noise) {
        let diffusions = graph.partials(&rates, noise);
        let z = graph.variable(noise);
        add_terms(graph, &mut states, &diffusions, root_of_step, z);
    }
    states
}

/// Whether a node that `roots` need keeps its value through a run.
fn steadiness(graph: &Graph, roots: &[Node]) -> impl Fn(Node) -> bool + use<> {
    let degrees = graph.degrees(roots, |variable| match variable {
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    });
    move |node| degrees[node.index()] == Degree::Constant
}

/// `roots` with each division by a steady number turned into a product, which is several times quicker.
fn with_reciprocals(graph: &mut Graph, roots: &[Node]) -> Vec<Node> {
    let is_steady = steadiness(graph, roots);
    let one = graph.constant(1.0);
    graph.transform(roots, |graph, node, new| match graph.op(node) {
        Op::Binary(Binary::Divide, a, b) if is_steady(b) && !is_steady(a) => {
            let reciprocal = graph.divide(one, new(b));
            graph.multiply(new(a), reciprocal)
        }
        _ => graph.rebuilt(node, new),
    })
}

/// Adds `term * steady * varying` to each state. The term's own steady factors join `steady`, and its sign stays
/// outside, so that what leaves one state for another is computed once.
fn add_terms(graph: &mut Graph, states: &mut [Node], terms: &[Node], steady: Node, varying: Node) {
    let is_steady = steadiness(graph, terms);
    let one = graph.constant(1.0);
    for (state, &term) in states.iter_mut().zip(terms) {
        let mut factor = steady;
        let mut rest = term;
        let mut is_negative = false;
        while rest != one {
            let peeled;
            (peeled, rest) = match graph.op(rest) {
                _ if is_steady(rest) => (rest, one),
                Op::Binary(Binary::Multiply, a, b) if is_steady(a) => (a, b),
                Op::Binary(Binary::Multiply, a, b) if is_steady(b) => (b, a),
                Op::Unary(Unary::Negate, a) => {
                    is_negative = !is_negative;
                    (one, a)
                }
                _ => break,
            };
            factor = graph.multiply(factor, peeled);
        }
        let rest = graph.multiply(rest, varying);
        let change = graph.multiply(factor, rest);
        *state = if is_negative {
            graph.subtract(*state, change)
        } else {
            graph.add(*state, change)
        };
    }
}
