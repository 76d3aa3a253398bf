//! The sizes of the terms that an expression is computed from, which set the size of its error.
//!
//! A small difference of large terms has their magnitude, and not its own. This is a running error bound (Higham,
//! Accuracy and Stability of Numerical Algorithms, section 3.3), in units of the variables' relative error.

use super::interval::NON_NEGATIVE;
use super::{Binary, Function, Graph, Model, Node, Op, Outcome, Unary, Variable, expand};

/// The share of its magnitude by which the solver's error may carry an argument out of its range: ten default tolerances.
const SOLVER_ERROR: f64 = 1e-5;

impl Model {
    /// Moves each observation's arguments back to the end of their range where the solver's error alone has carried them
    /// past it, as it can `N - S - R` below 0 or `R/N` above 1.
    pub fn allow_for_solver_error(&mut self) {
        let graph = &mut self.graph;
        for observation in &mut self.observations {
            let Outcome::From(law) = &mut observation.outcome else {
                continue;
            };
            for (argument, range) in law.arguments.iter_mut().zip(law.family.ranges) {
                if let &Some(range) = range {
                    *argument = graph.held_within(*argument, range);
                }
            }
        }
    }
}

impl Graph {
    pub fn magnitudes(&mut self, roots: &[Node]) -> Vec<Node> {
        self.transform(roots, |graph, node, of| {
            let (formula, a, b) = match graph.op(node) {
                Op::Unary(Unary::Negate | Unary::Abs, a) => return of(a),
                Op::Select(test, yes, no) => return graph.select(test, of(yes), of(no)),
                Op::Binary(Binary::Add | Binary::Subtract, a, b) => return graph.add(of(a), of(b)),
                Op::Binary(Binary::Multiply, a, b) => {
                    let [first, second] = [(a, b), (b, a)].map(|(varied, held)| {
                        let size = graph.unary(Unary::Abs, held);
                        graph.multiply(of(varied), size)
                    });
                    return graph.binary(Binary::Max, first, second);
                }
                Op::Binary(Binary::Divide, a, b) => ("of_a/abs(b)", a, b),
                Op::Binary(Binary::Min | Binary::Max, a, b) => ("if(x == a, of_a, of_b)", a, b),
                Op::Call(Function::Sin | Function::Cos, a, b) => ("max(abs(x), of_a)", a, b),
                Op::Call(Function::Tanh, a, b) => ("min(of_a, 1)", a, b),
                Op::Call(Function::Log, a, b) => ("abs(x) + of_a/a", a, b),
                Op::Call(Function::Exp, a, b) => ("x*max(of_a, 1)", a, b),
                Op::Call(Function::Power, a, b) => ("if(a, abs(x/a)*of_a, 0)", a, b),
                Op::Unary(Unary::Sqrt, a) => ("if(a, of_a/x, 0)", a, a),
                _ => return graph.unary(Unary::Abs, node),
            };
            let names = [
                ("x", node),
                ("a", a),
                ("b", b),
                ("of_a", of(a)),
                ("of_b", of(b)),
            ];
            expand(graph, formula, &names)
        })
    }

    /// `node`, or the end of the range if it lies past that by no more than the solver's error.
    fn held_within(&mut self, node: Node, [low, high]: [f64; 2]) -> Node {
        let is_state = |variable| matches!(variable, Variable::State(_));
        if !self.variables(&[node]).into_iter().any(is_state) {
            return node;
        }
        let magnitude = self.magnitudes(&[node])[0];
        let share = self.constant(SOLVER_ERROR);
        let margin = self.multiply(share, magnitude);
        // The solver itself keeps states from passing zero, and so whatever is built from them without a subtraction.
        let keeps_above = self.interval(node, &|_| NON_NEGATIVE)[0] >= low;
        let ends = [
            (low, !keeps_above, "if(end - margin < x < end, end, x)"),
            (high, high.is_finite(), "if(end < x < end + margin, end, x)"),
        ];
        let mut held = node;
        for (end, _, formula) in ends.into_iter().filter(|&(_, may_pass, _)| may_pass) {
            let names = [("x", held), ("end", self.constant(end)), ("margin", margin)];
            held = expand(self, formula, &names);
        }
        held
    }
}
