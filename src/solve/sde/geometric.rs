//! States whose drift and noise both have the state as a factor are stepped in their logarithm.
//!
//! Such a state then keeps its sign at any step, and geometric Brownian motion is exact.

use super::equations::Equations;
use crate::model::{Binary, Graph, Node, Op, Unary, Variable};
use indexmap::IndexMap;

/// Gives each such state the equation of its logarithm, by Itô's formula: d log x = (a/x − Σ (b/x)²/2) dt + Σ b/x dW.
pub fn take_logs(graph: &mut Graph, equations: &mut Equations) {
    let states = 0..equations.drifts.len();
    let candidates: Vec<_> = states
        .filter(|&state| equations.of_state(state).next().is_some())
        .filter(|&state| !feeds_another(graph, equations, state))
        .collect();
    let half = graph.constant(0.5);
    for state in candidates {
        let mut terms = vec![equations.drifts[state]];
        terms.extend(equations.of_state(state).map(|diffusion| diffusion.size));
        let Some(quotients) = quotients(graph, &terms, state) else {
            continue;
        };
        let mut drift = quotients[0];
        let diffusions = equations.diffusions.iter_mut();
        let own = diffusions.filter(|diffusion| diffusion.state == state);
        for (diffusion, &size) in own.zip(&quotients[1..]) {
            diffusion.size = size;
            let variance = graph.multiply(size, size);
            let correction = graph.multiply(half, variance);
            drift = graph.subtract(drift, correction);
        }
        equations.drifts[state] = drift;
        equations.is_logged[state] = true;
    }
}

/// Whether a noise of this state moves another by an amount that depends on this one, as in a flow between the two.
/// Only steps in the states themselves conserve their total.
fn feeds_another(graph: &Graph, equations: &Equations, state: usize) -> bool {
    let shared = equations
        .by_noise()
        .filter(|diffusions| diffusions.iter().any(|it| it.state == state));
    let others: Vec<_> = shared
        .flatten()
        .filter(|diffusion| diffusion.state != state)
        .map(|diffusion| diffusion.size)
        .collect();
    graph.variables(&others).contains(&Variable::State(state))
}

/// Each of `terms` with the state cancelled from it, if the state is a factor of them all.
fn quotients(graph: &mut Graph, terms: &[Node], state: usize) -> Option<Vec<Node>> {
    let mut found = IndexMap::<Node, Node>::new();
    for node in graph.needed(terms) {
        let of = |operand: Node| found.get(&operand).copied();
        let quotient = match graph.op(node) {
            Op::Variable(variable) if variable == Variable::State(state) => {
                Some(graph.constant(1.0))
            }
            Op::Constant(_) if graph.value(node) == Some(0.0) => Some(node),
            Op::Unary(Unary::Negate, a) => of(a).map(|a| graph.unary(Unary::Negate, a)),
            Op::Binary(binary @ (Binary::Add | Binary::Subtract), a, b) => {
                of(a).zip(of(b)).map(|(a, b)| graph.binary(binary, a, b))
            }
            Op::Binary(Binary::Multiply, a, b) => match of(a) {
                Some(a) => Some(graph.multiply(a, b)),
                None => of(b).map(|b| graph.multiply(a, b)),
            },
            Op::Binary(Binary::Divide, a, b) => of(a).map(|a| graph.divide(a, b)),
            Op::Select(test, yes, no) => {
                let branches = of(yes).zip(of(no));
                branches.map(|(yes, no)| graph.select(test, yes, no))
            }
            _ => None,
        };
        found.extend(quotient.map(|quotient| (node, quotient)));
    }
    terms.iter().map(|term| found.get(term).copied()).collect()
}
