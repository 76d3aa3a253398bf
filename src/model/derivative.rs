//! Forward-mode derivatives, as further nodes of the graph. Zeros fold away, so sparse models stay sparse.

use super::{Binary, Function, Graph, Node, Op, Unary, Variable, expand};

impl Graph {
    /// The rates of change of `roots` when each variable changes at the rate that `seed` gives, or not at all.
    pub fn tangents(
        &mut self,
        roots: &[Node],
        mut seed: impl FnMut(&mut Self, Variable) -> Option<Node>,
    ) -> Vec<Node> {
        let zero = self.constant(0.0);
        self.transform(roots, |graph, node, tangent| match graph.op(node) {
            Op::Variable(variable) => seed(graph, variable).unwrap_or(zero),
            op if op
                .operands()
                .all(|operand| graph.value(tangent(operand)) == Some(0.0)) =>
            {
                zero
            }
            Op::Constant(_) => zero,
            Op::Unary(unary, a) => graph.unary_tangent(unary, node, a, tangent(a)),
            Op::Binary(binary, a, b) => {
                graph.binary_tangent(binary, node, [a, b], [tangent(a), tangent(b)])
            }
            Op::Call(function, a, b) => {
                graph.call_tangent(function, node, [a, b], [tangent(a), tangent(b)])
            }
            Op::Select(test, yes, no) => graph.select(test, tangent(yes), tangent(no)),
        })
    }

    /// The partial derivatives of `roots` with respect to one variable.
    pub fn partials(&mut self, roots: &[Node], with_respect_to: Variable) -> Vec<Node> {
        self.tangents(roots, |graph, variable| {
            (variable == with_respect_to).then(|| graph.constant(1.0))
        })
    }

    /// The partial derivatives of `roots`, all of them for one variable and then for the next.
    pub fn jacobian(&mut self, roots: &[Node], variables: &[Variable]) -> Vec<Node> {
        variables
            .iter()
            .flat_map(|&variable| self.partials(roots, variable))
            .collect()
    }

    fn unary_tangent(&mut self, unary: Unary, node: Node, a: Node, da: Node) -> Node {
        let zero = self.constant(0.0);
        match unary {
            Unary::Negate => self.unary(Unary::Negate, da),
            Unary::Abs => {
                let negative = self.binary(Binary::Less, a, zero);
                let reversed = self.unary(Unary::Negate, da);
                self.select(negative, reversed, da)
            }
            Unary::Sqrt | Unary::RoughSqrt => {
                let twice = self.add(node, node);
                let slope = self.divide(da, twice);
                // A state resting at zero must not turn its zero sensitivity into 0/0.
                self.select(da, slope, zero)
            }
        }
    }

    fn binary_tangent(
        &mut self,
        binary: Binary,
        node: Node,
        [a, b]: [Node; 2],
        [da, db]: [Node; 2],
    ) -> Node {
        match binary {
            Binary::Add | Binary::Subtract => self.binary(binary, da, db),
            Binary::Multiply => {
                let parts = [self.multiply(da, b), self.multiply(a, db)];
                self.sum(&parts)
            }
            Binary::Divide => {
                let moved = self.multiply(node, db);
                let one = self.constant(1.0);
                // One reciprocal serves every direction.
                let numerator = self.subtract(da, moved);
                let reciprocal = self.divide(one, b);
                self.multiply(numerator, reciprocal)
            }
            Binary::Min | Binary::Max => {
                let is_first = self.binary(Binary::Equal, node, a);
                self.select(is_first, da, db)
            }
            Binary::Less | Binary::LessOrEqual | Binary::Equal => self.constant(0.0),
        }
    }

    fn call_tangent(
        &mut self,
        function: Function,
        node: Node,
        [a, b]: [Node; 2],
        [da, db]: [Node; 2],
    ) -> Node {
        let zero = self.constant(0.0);
        let one = self.constant(1.0);
        let slope = match function {
            Function::Exp => node,
            Function::Log => self.divide(one, a),
            Function::Sin => self.call(Function::Cos, a),
            Function::Cos => {
                let sine = self.call(Function::Sin, a);
                self.unary(Unary::Negate, sine)
            }
            Function::Tanh => {
                let square = self.multiply(node, node);
                self.subtract(one, square)
            }
            Function::LogGamma => self.call(Function::Digamma, a),
            // Only the stiff method's linearisation takes second derivatives, and a central difference is close enough.
            Function::Digamma => {
                let [above, below] = ["x*(1 + 1e-5)", "x*(1 - 1e-5)"].map(|near| {
                    let near = expand(self, near, &[("x", a)]);
                    self.call(Function::Digamma, near)
                });
                expand(
                    self,
                    "(above - below)/(2e-5*x)",
                    &[("above", above), ("below", below), ("x", a)],
                )
            }
            Function::Power => {
                // d a^b = a^b (b da/a + log a db), which at a = 0 is da if b = 1 and is otherwise taken as 0.
                let ratio = self.divide(b, a);
                let log = self.call(Function::Log, a);
                let parts = [self.multiply(ratio, da), self.multiply(log, db)];
                let relative = self.sum(&parts);
                let linear = self.binary(Binary::Equal, b, one);
                let elsewhere = self.multiply(node, relative);
                let at_zero = self.select(linear, da, zero);
                return self.select(a, elsewhere, at_zero);
            }
        };
        self.multiply(slope, da)
    }
}
