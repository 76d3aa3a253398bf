//! Which rates cannot be negative, because they only add, multiply and divide counts and coefficients that are not.

use super::network::{Network, degrees_in_states};
use crate::model::{Binary, Degree, Function, Node, Op, Unary, Variable};
use indexmap::IndexSet;

pub struct Signs {
    /// The rates that could be negative whatever the coefficients are.
    pub doubtful_rates: Vec<Node>,
    /// Expressions of no state. Unless one of them is negative, no other rate is.
    pub coefficients: Vec<Node>,
}

impl Signs {
    pub fn of(network: &Network) -> Self {
        let degrees = degrees_in_states(&network.graph, &network.rates);
        let mut doubtful_rates = Vec::new();
        let mut all = IndexSet::new();
        for &rate in &network.rates {
            match coefficients(network, rate, &degrees) {
                Some(own) => all.extend(own),
                None => doubtful_rates.push(rate),
            }
        }
        Self {
            doubtful_rates,
            coefficients: all.into_iter().collect(),
        }
    }
}

/// Nothing if the rate is doubtful.
fn coefficients(network: &Network, rate: Node, degrees: &[Degree]) -> Option<Vec<Node>> {
    let mut found = Vec::new();
    let mut parts = IndexSet::from([rate]);
    let mut next = 0;
    while let Some(&part) = parts.get_index(next) {
        next += 1;
        match network.graph.op(part) {
            Op::Constant(bits) if f64::from_bits(bits).is_sign_negative() => return None,
            Op::Constant(_) => {}
            _ if degrees[part.index()] == Degree::Constant => found.push(part),
            Op::Variable(Variable::State(state)) if network.is_count[state] => {}
            Op::Unary(Unary::Abs, _) | Op::Call(Function::Exp, ..) => {}
            Op::Binary(binary, ..) if binary.compares() => {}
            Op::Binary(
                Binary::Add | Binary::Multiply | Binary::Divide | Binary::Min | Binary::Max,
                a,
                b,
            )
            | Op::Select(_, a, b) => parts.extend([a, b]),
            Op::Unary(Unary::Sqrt, base) | Op::Call(Function::Power, base, _) => {
                parts.extend([base])
            }
            _ => return None,
        }
    }
    Some(found)
}
