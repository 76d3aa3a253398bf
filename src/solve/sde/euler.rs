//! One Euler-Maruyama step as expressions, arranged so that what is steady through a run is computed only once.

use super::equations::{Equations, sizes, steadiness};
use crate::model::{Binary, Graph, Node, Op, Unary, Variable};

/// Each state after one step: x + step × drift + √step × Σ diffusion × z.
pub fn stepped(graph: &mut Graph, equations: &Equations) -> Vec<Node> {
    let step = graph.variable(Variable::Step);
    let root_of_step = graph.unary(Unary::Sqrt, step);
    let one = graph.constant(1.0);
    let terms = [equations.drifts.clone(), sizes(&equations.diffusions)].concat();
    let is_steady = steadiness(graph, &terms);
    let mut states = Vec::new();
    for (state, &drift) in equations.drifts.iter().enumerate() {
        let before = graph.variable(Variable::State(state));
        states.push(add_term(graph, &is_steady, before, drift, step, one));
    }
    for diffusion in &equations.diffusions {
        let z = graph.variable(Variable::Noise(diffusion.noise));
        let state = &mut states[diffusion.state];
        *state = add_term(graph, &is_steady, *state, diffusion.size, root_of_step, z);
    }
    states
}

/// `sum + term * steady * varying`. The term's own steady factors join `steady`, and its sign stays outside, so that
/// what leaves one state for another is computed once.
fn add_term(
    graph: &mut Graph,
    is_steady: &impl Fn(Node) -> bool,
    sum: Node,
    term: Node,
    steady: Node,
    varying: Node,
) -> Node {
    let one = graph.constant(1.0);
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
    if is_negative {
        graph.subtract(sum, change)
    } else {
        graph.add(sum, change)
    }
}
