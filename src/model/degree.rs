//! Which expressions are affine in some of their variables.

use super::{Binary, Graph, Node, Op, Unary, Variable};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degree {
    Constant,
    Affine,
    Other,
}

impl Graph {
    /// The degree of each node that `roots` need, by its index, given the degree of each variable.
    pub fn degrees(&self, roots: &[Node], of_variable: impl Fn(Variable) -> Degree) -> Vec<Degree> {
        let mut degrees = vec![Degree::Constant; self.size()];
        for node in self.needed(roots) {
            let op = self.op(node);
            let is_constant = |operand: Node| degrees[operand.index()] == Degree::Constant;
            let highest = op
                .operands()
                .map(|operand| degrees[operand.index()])
                .max()
                .unwrap_or(Degree::Constant);
            degrees[node.index()] = match op {
                Op::Variable(variable) => of_variable(variable),
                Op::Unary(Unary::Negate, _) | Op::Binary(Binary::Add | Binary::Subtract, ..) => {
                    highest
                }
                Op::Binary(Binary::Multiply | Binary::Divide, _, b) if is_constant(b) => highest,
                Op::Binary(Binary::Multiply, a, _) | Op::Select(a, ..) if is_constant(a) => highest,
                _ if highest == Degree::Constant => highest,
                _ => Degree::Other,
            };
        }
        degrees
    }
}
