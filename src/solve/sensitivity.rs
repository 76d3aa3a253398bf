//! Forward sensitivities, as further states.
//!
//! With n states, the vector that is solved for holds the states and then, for each direction, the n derivatives of
//! the states with respect to that unknown.

use crate::model::{Graph, Node, Variable};

/// The rate at which `variable` changes with `unknown`, whose sensitivities begin at `offset` if they are followed.
pub fn sensitivity_seed(
    graph: &mut Graph,
    variable: Variable,
    unknown: usize,
    offset: Option<usize>,
) -> Option<Node> {
    match variable {
        Variable::State(state) => Some(graph.variable(Variable::State(offset? + state))),
        Variable::Previous { lag, state } => Some(graph.variable(Variable::Previous {
            lag,
            state: offset? + state,
        })),
        _ => (variable == Variable::Unknown(unknown)).then(|| graph.constant(1.0)),
    }
}

/// `roots`, followed by their derivatives in each direction.
pub fn with_sensitivities(
    graph: &mut Graph,
    roots: &[Node],
    states: usize,
    directions: &[usize],
) -> Vec<Node> {
    let mut all = roots.to_vec();
    for (block, &unknown) in (1..).zip(directions) {
        let offset = Some(block * states);
        all.extend(graph.tangents(roots, |graph, variable| {
            sensitivity_seed(graph, variable, unknown, offset)
        }));
    }
    all
}
