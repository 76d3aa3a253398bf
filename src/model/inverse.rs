//! An equation solved for one of its variables, as further nodes of the graph.

use super::{Binary, Degree, Function, Graph, Node, Op, Unary, Variable, expand};

impl Graph {
    /// The value of `variable` at which `root` equals `value`, found by undoing one operation after another.
    ///
    /// Wherever `root` has a slope, no other value gives the same. If none gives `value`, the result is some number that
    /// does not, or NaN. Nothing if an operation cannot be undone, as when the variable is in both factors of a product.
    pub fn solved_for(&mut self, variable: Variable, root: Node, value: Node) -> Option<Node> {
        let degrees = self.degrees(&[root], |other| match other == variable {
            true => Degree::Affine,
            false => Degree::Constant,
        });
        let is_given = |node: Node| degrees[node.index()] == Degree::Constant;
        let mut node = root;
        let mut value = value;
        while degrees[node.index()] == Degree::Other {
            let (inner, other, formula) = match self.op(node) {
                Op::Unary(Unary::Negate, a) => (a, a, "-value"),
                Op::Unary(Unary::Sqrt, a) => (a, a, "value^2"),
                // The log of a negative number would take a slow path.
                Op::Call(Function::Exp, a, _) => (a, a, "log(max(value, 1e-300))"),
                Op::Call(Function::Log, a, _) => (a, a, "exp(value)"),
                Op::Binary(binary, a, b) if is_given(b) => (a, b, undoing(binary)?[0]),
                Op::Binary(binary, a, b) if is_given(a) => (b, a, undoing(binary)?[1]),
                Op::Select(test, yes, no) if is_given(test) && is_given(no) => (yes, no, "value"),
                Op::Select(test, yes, no) if is_given(test) && is_given(yes) => (no, yes, "value"),
                _ => return None,
            };
            value = expand(self, formula, &[("value", value), ("other", other)]);
            node = inner;
        }
        let slope = self.partials(&[node], variable)[0];
        let zero = self.constant(0.0);
        let offset = self.substitute(&[node], |_, other| (other == variable).then_some(zero))[0];
        let rise = self.subtract(value, offset);
        (self.value(slope) != Some(0.0)).then(|| self.divide(rise, slope))
    }
}

/// The first operand and the second, each given the result and the other operand.
fn undoing(binary: Binary) -> Option<[&'static str; 2]> {
    match binary {
        Binary::Add => Some(["value - other"; 2]),
        Binary::Subtract => Some(["value + other", "other - value"]),
        Binary::Multiply => Some(["value/other"; 2]),
        Binary::Divide => Some(["value*other", "other/value"]),
        Binary::Min | Binary::Max => Some(["value"; 2]),
        Binary::Less | Binary::LessOrEqual | Binary::Equal => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `t` that is found from the formula's value at t = 0.7.
    fn recovered(formula: &str) -> Option<f64> {
        let mut graph = Graph::default();
        let root = expand(&mut graph, formula, &[]);
        let value = graph.substitute(&[root], |graph, _| Some(graph.constant(0.7)))[0];
        let solution = graph.solved_for(Variable::Time, root, value)?;
        graph.value(solution)
    }

    #[test]
    fn a_chain_of_operations_is_undone_and_a_fold_is_not() {
        for formula in [
            "3*t - (1 - t)/4",
            "2 + 5*exp(-0.3*t)",
            "4 - 3/(1 + sqrt(t))",
            "-log(max(2*t, 0.1))/3 - 1",
        ] {
            assert!(
                (recovered(formula).unwrap() - 0.7).abs() < 1e-12,
                "{formula}"
            );
        }
        for formula in [
            "t^2",
            "t*exp(-t)",
            "abs(t)",
            "sin(t)",
            "t > 0",
            "t - t",
            "3",
        ] {
            assert_eq!(recovered(formula), None, "{formula}");
        }
    }
}
