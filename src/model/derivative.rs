//! Derivatives, forward and in reverse, as further nodes of the graph. Zeros fold away, so sparse models stay sparse.
//!
//! Where a formula has a finite value, so does its derivative. A root or a power of 0 is given a slope of 0 in place of
//! an infinite one, and a kink takes its slope from the right, where a state that cannot be negative lives.

use super::{Binary, Function, Graph, Node, Op, Tail, Unary, Variable, expand};

/// Relative to the argument. Near the cube root of the precision, where rounding and truncation errors balance.
const DIFFERENCE_STEP: f64 = 1e-5;
/// A tail with a large shape bends within a small share of its arguments, so its step is shorter.
const TAIL_STEP: f64 = 1e-6;

/// The derivative of one of several roots by one unknown.
pub struct Partial {
    pub root: usize,
    pub unknown: usize,
    pub node: Node,
}

impl Graph {
    /// The rates of change of `roots` when each variable changes at the rate that `seed` gives, or not at all.
    pub fn tangents(
        &mut self,
        roots: &[Node],
        mut seed: impl FnMut(&mut Self, Variable) -> Option<Node>,
    ) -> Vec<Node> {
        let zero = self.constant(0.0);
        let unbounded = self.unbounded(roots);
        self.transform(roots, |graph, node, tangent| match graph.op(node) {
            Op::Variable(variable) => seed(graph, variable).unwrap_or(zero),
            _ => graph.tangent(node, tangent, &unbounded),
        })
    }

    /// For each of `targets`, the derivative by it of the sum of `roots` times their `seeds`. A target is taken as given,
    /// whatever it depends on itself.
    pub fn cotangents(&mut self, roots: &[Node], seeds: &[Node], targets: &[Node]) -> Vec<Node> {
        let zero = self.constant(0.0);
        let unbounded = self.unbounded(roots);
        let needed = self.needed(roots);
        let mut is_target = vec![false; self.size()];
        targets.iter().for_each(|it| is_target[it.index()] = true);
        let mut leads_to_target = is_target.clone();
        for &node in &needed {
            let mut operands = self.op(node).operands();
            leads_to_target[node.index()] |= operands.any(|it| leads_to_target[it.index()]);
        }
        let mut sums = vec![zero; self.size()];
        for (root, &seed) in roots.iter().zip(seeds) {
            sums[root.index()] = self.add(sums[root.index()], seed);
        }
        for node in needed.into_iter().rev().filter(|it| !is_target[it.index()]) {
            let own = sums[node.index()];
            let operands: indexmap::IndexSet<_> = self.op(node).operands().collect();
            for operand in operands
                .into_iter()
                .filter(|it| leads_to_target[it.index()])
            {
                // A rule is linear in the operand's tangent, so it carries a cotangent the other way too.
                let only = |it: Node| if it == operand { own } else { zero };
                let part = self.tangent(node, &only, &unbounded);
                sums[operand.index()] = self.add(sums[operand.index()], part);
            }
        }
        targets.iter().map(|target| sums[target.index()]).collect()
    }

    /// The tangent of one operation, given those of its operands.
    fn tangent(&mut self, node: Node, tangent: &dyn Fn(Node) -> Node, unbounded: &[bool]) -> Node {
        let zero = self.constant(0.0);
        match self.op(node) {
            op if op
                .operands()
                .all(|operand| self.value(tangent(operand)) == Some(0.0)) =>
            {
                zero
            }
            Op::Constant(_) | Op::Variable(_) => zero,
            Op::Unary(unary, a) => self.unary_tangent(unary, node, a, tangent(a)),
            // 1/(1 + exp(x)) is flat where exp(x) overflows, and so is 1/(1 + k/x) at x = 0.
            Op::Binary(Binary::Divide, a, b) if unbounded[b.index()] => {
                let db = self.finite_or_zero(tangent(b));
                self.binary_tangent(Binary::Divide, node, [a, b], [tangent(a), db])
            }
            Op::Binary(binary, a, b) => {
                self.binary_tangent(binary, node, [a, b], [tangent(a), tangent(b)])
            }
            Op::Call(function, a, b) => {
                let through = |graph: &mut Self, slope: Node, operand: Node| {
                    let product = graph.multiply(slope, tangent(operand));
                    // exp(-k/x) is flat at x = 0, however fast its argument moves.
                    if unbounded[operand.index()] {
                        graph.select(slope, product, zero)
                    } else {
                        product
                    }
                };
                let slope = self.slope(function, node, [a, b]);
                let through_first = through(self, slope, a);
                if function != Function::Power {
                    return through_first;
                }
                let slope = self.slope_by_exponent(node, a);
                let through_exponent = through(self, slope, b);
                self.add(through_first, through_exponent)
            }
            Op::Tail(tail, arguments) => self.tail_tangent(tail, arguments, arguments.map(tangent)),
            Op::Select(test, yes, no) => self.select(test, tangent(yes), tangent(no)),
        }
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

    /// The derivatives of `roots` by the unknowns that each depends on, unknown after unknown.
    pub fn sparse_jacobian(&mut self, roots: &[Node]) -> Vec<Partial> {
        let mut readers = Vec::<Vec<usize>>::new();
        for (index, &root) in roots.iter().enumerate() {
            for unknown in self.unknowns(&[root]) {
                readers.resize_with(readers.len().max(unknown + 1), Vec::new);
                readers[unknown].push(index);
            }
        }
        let mut partials = Vec::new();
        for (unknown, readers) in readers.into_iter().enumerate() {
            let own: Vec<_> = readers.iter().map(|&index| roots[index]).collect();
            let nodes = self.partials(&own, Variable::Unknown(unknown));
            let partial = |(root, node)| Partial {
                root,
                unknown,
                node,
            };
            partials.extend(readers.into_iter().zip(nodes).map(partial));
        }
        partials
    }

    /// For each node that `roots` need, by its index: whether ordinary values of the variables can make it infinite.
    /// Only there does a derivative pay for a guard.
    fn unbounded(&self, roots: &[Node]) -> Vec<bool> {
        let needed = self.needed(roots);
        let mut unbounded = vec![false; needed.last().map_or(0, |last| last.index() + 1)];
        for node in needed {
            unbounded[node.index()] = match self.op(node) {
                Op::Call(Function::Exp | Function::Log | Function::Power, ..) => true,
                Op::Call(Function::Sin | Function::Cos | Function::Tanh, ..) => false,
                Op::Binary(Binary::Divide, _, b) if self.value(b).is_none() => true,
                op => op.operands().any(|operand| unbounded[operand.index()]),
            };
        }
        unbounded
    }

    fn finite_or_zero(&mut self, value: Node) -> Node {
        let zero = self.constant(0.0);
        let nan_if_not_finite = self.subtract(value, value);
        self.select(nan_if_not_finite, zero, value)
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
                let half = self.constant(0.5);
                let elsewhere = self.divide(half, node);
                let slope = self.select(node, elsewhere, zero);
                self.multiply(slope, da)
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
            Binary::Subtract if da == db => self.constant(0.0),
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

    /// The slope of `node`, which calls `function`, by its first argument.
    fn slope(&mut self, function: Function, node: Node, [a, b]: [Node; 2]) -> Node {
        let zero = self.constant(0.0);
        let one = self.constant(1.0);
        match function {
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
            Function::Power => {
                // Dividing first keeps the slope finite for a base so small that its reciprocal overflows.
                let lower_power = self.divide(node, a);
                let elsewhere = self.multiply(b, lower_power);
                let slope = self.select(a, elsewhere, zero);
                let is_linear = self.binary(Binary::Equal, b, one);
                self.select(node, slope, is_linear)
            }
            Function::Atan => expand(self, "1/(1 + x^2)", &[("x", a)]),
            // Far out the two terms of the exponent cancel, and the series of Mills's ratio is the better.
            Function::LogNormalCdf => expand(
                self,
                "if(z < -100, 2/z^3 - 1/z - z, exp(-0.5*z^2 - log_cdf)*(1/sqrt(2*pi)))",
                &[("z", a), ("log_cdf", node)],
            ),
            Function::Floor => zero,
            Function::LogGamma => self.call(Function::Digamma, a),
            Function::StirlingError => self.call(Function::StirlingErrorSlope, a),
            // Only the stiff method's linearisation takes second derivatives, and for that this is close enough.
            Function::Digamma | Function::StirlingErrorSlope => {
                self.central_difference(a, DIFFERENCE_STEP, |graph, near| {
                    graph.call(function, near)
                })
            }
        }
    }

    /// The slope of `power` by its exponent.
    fn slope_by_exponent(&mut self, power: Node, base: Node) -> Node {
        let zero = self.constant(0.0);
        let log = self.call(Function::Log, base);
        let product = self.multiply(power, log);
        let slope = self.select(power, product, zero);
        self.select(base, slope, zero)
    }

    /// A tail's slope by a shape has no closed form. A tail is flat where an argument is 0 or infinite.
    fn tail_tangent(
        &mut self,
        tail: Tail,
        arguments: [Node; Tail::ARGUMENTS],
        tangents: [Node; Tail::ARGUMENTS],
    ) -> Node {
        let zero = self.constant(0.0);
        let mut total = zero;
        for (index, tangent) in tangents.into_iter().enumerate() {
            if self.value(tangent) == Some(0.0) {
                continue;
            }
            let slope = self.central_difference(arguments[index], TAIL_STEP, |graph, near| {
                let mut moved = arguments;
                moved[index] = near;
                graph.tail(tail, moved)
            });
            let slope = self.finite_or_zero(slope);
            let product = self.multiply(slope, tangent);
            let term = self.select(slope, product, zero);
            total = self.add(total, term);
        }
        total
    }

    fn central_difference(
        &mut self,
        x: Node,
        step: f64,
        function: impl Fn(&mut Self, Node) -> Node,
    ) -> Node {
        let [above, below] = [step, -step].map(|step| {
            let factor = self.constant(1.0 + step);
            let near = self.multiply(x, factor);
            function(self, near)
        });
        let rise = self.subtract(above, below);
        let width = self.constant(2.0 * step);
        let run = self.multiply(width, x);
        self.divide(rise, run)
    }
}
