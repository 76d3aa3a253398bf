//! Rewrites of a model's rates that keep their values, but for an instant or below any size that matters, and that take
//! away a point at which no solver could evaluate them.

use crate::model::interval::{ANY, NON_NEGATIVE};
use crate::model::{Binary, Function, Graph, Model, Node, Op, Unary, Variable, expand};

/// Below this, a root is replaced by its chord from zero.
const CHORD_END: f64 = 1e-200;

/// The model with each `v/abs(v)` or `abs(v)/v` in its rates written as comparisons, which the solver can locate.
pub fn with_signs_compared(model: &Model) -> Model {
    let mut model = model.clone();
    let rates = model.rates();
    let rates = model.graph.transform(&rates, |graph, node, new| {
        let node = graph.rebuilt(node, new);
        let Op::Binary(Binary::Divide, numerator, denominator) = graph.op(node) else {
            return node;
        };
        let signed = with_sign_for_factor(graph, numerator, denominator);
        signed.unwrap_or(node)
    });
    for (state, rate) in model.states.iter_mut().zip(rates) {
        state.rate = rate;
    }
    model
}

/// `product/divisor`, if the divisor and one of the product's factors are a number and its absolute value.
fn with_sign_for_factor(graph: &mut Graph, product: Node, divisor: Node) -> Option<Node> {
    let pairs = [(product, divisor), (divisor, product)];
    let is_size_of = |&(size, value): &(Node, Node)| graph.op(size) == Op::Unary(Unary::Abs, value);
    if let Some((_, value)) = pairs.into_iter().find(is_size_of) {
        return Some(expand(graph, "(v > 0) - (v < 0)", &[("v", value)]));
    }
    match graph.op(product) {
        Op::Unary(Unary::Negate, a) => {
            let signed = with_sign_for_factor(graph, a, divisor)?;
            Some(graph.unary(Unary::Negate, signed))
        }
        Op::Binary(Binary::Multiply, a, b) => [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
            let signed = with_sign_for_factor(graph, a, divisor)?;
            Some(graph.multiply(signed, b))
        }),
        _ => None,
    }
}

/// `rates` with each root of something that cannot be negative made a straight line near zero, if they have such a root.
///
/// It is also made odd. A stage that strays past zero then has a value, and the stiff method has the steep slope that holds a nearly
/// spent reactant in balance with a trickle of inflow.
pub fn with_finite_slopes(model: &Model, graph: &mut Graph, rates: &[Node]) -> Option<Vec<Node>> {
    let is_root = |node: &Node| {
        matches!(
            graph.op(*node),
            Op::Unary(Unary::Sqrt, _) | Op::Call(Function::Power, ..)
        )
    };
    graph.needed(rates).iter().find(|node| is_root(node))?;
    // A start or an input that is negative after all would otherwise have its root taken without complaint.
    let support = |variable| model.support_of(variable);
    let starts = model.starts().into_iter();
    let candidates = starts.map(|start| model.graph.interval(start, &support)[0] >= 0.0);
    let non_negative = model.non_negative_states(candidates.collect(), &|_| ANY);
    let bounds = |variable| match variable {
        Variable::State(state) if non_negative[state] => NON_NEGATIVE,
        other => model.support_of(other),
    };
    let rewritten = graph.transform(rates, |graph, node, new| {
        let (base, exponent) = match graph.op(node) {
            Op::Unary(Unary::Sqrt, base) => (new(base), graph.constant(0.5)),
            Op::Call(Function::Power, base, exponent) => (new(base), new(exponent)),
            _ => return graph.rebuilt(node, new),
        };
        let [lowest, highest] = graph.interval(exponent, &bounds);
        let is_state = |variable: &Variable| matches!(variable, Variable::State(_));
        let is_steep = (0.0..1.0).contains(&lowest) && highest > 0.0;
        let can_be_zero = graph.interval(base, &bounds)[0] == 0.0;
        if !(is_steep && can_be_zero && graph.variables(&[base]).iter().any(is_state)) {
            return graph.rebuilt(node, new);
        }
        let names = [
            ("x", base),
            ("p", exponent),
            ("end", graph.constant(CHORD_END)),
        ];
        let formula = "root = abs(x)^p; if(abs(x) < end, x*end^(p - 1), if(x < 0, -root, root))";
        expand(graph, formula, &names)
    });
    (rewritten != rates).then_some(rewritten)
}
