//! The engine's own formulas, written in the model language and built straight into a graph.
//!
//! A formula is an expression, which definitions may precede: `u = x/mean; log(u) - u`.

use super::syntax::{self, Expr, Kind, Operator};
use super::{Binary, Function, Graph, Node, Op, Tail, Unary, Variable};

/// Builds a formula, with its names standing for the given nodes. Panics if it is not valid.
pub fn expand(graph: &mut Graph, formula: &str, names: &[(&str, Node)]) -> Node {
    let mut scope = Scope {
        graph,
        names: names.to_vec(),
    };
    let mut parts = formula.split(';');
    let result = parts.next_back().unwrap_or_default();
    for definition in parts {
        let (name, text) = definition.split_once('=').expect("a definition has a name");
        let node = scope.text(text);
        scope.names.push((name.trim(), node));
    }
    scope.text(result)
}

struct Scope<'a> {
    graph: &'a mut Graph,
    /// A later name hides an earlier one.
    names: Vec<(&'a str, Node)>,
}

impl Scope<'_> {
    fn text(&mut self, text: &str) -> Node {
        let expression =
            syntax::parse_expression(text.trim()).expect("the engine's formulas are valid");
        self.expression(&expression)
    }

    fn expression(&mut self, expression: &Expr) -> Node {
        match &expression.kind {
            Kind::Number(value) => self.graph.constant(*value),
            Kind::Name(name) => self.name(name),
            Kind::Group(inner) => self.expression(inner),
            Kind::Negate(inner) => {
                let inner = self.expression(inner);
                self.graph.unary(Unary::Negate, inner)
            }
            Kind::Power(base, exponent) => {
                let base = self.expression(base);
                let exponent = self.expression(exponent);
                self.graph.power(base, exponent)
            }
            Kind::Chain(first, rest) => {
                let first = self.expression(first);
                let rest = rest
                    .iter()
                    .map(|(operator, part)| (*operator, self.expression(part)));
                let rest: Vec<_> = rest.collect();
                chain(self.graph, first, &rest)
            }
            Kind::Call(name, arguments) => {
                let operands = arguments
                    .iter()
                    .map(|argument| self.expression(&argument.value));
                let operands: Vec<_> = operands.collect();
                call(self.graph, &name.text, &operands)
            }
            Kind::List(_) | Kind::Date(_) => panic!("the engine's formulas have no lists or dates"),
        }
    }

    fn name(&mut self, name: &str) -> Node {
        match self.names.iter().rfind(|(known, _)| *known == name) {
            Some(&(_, node)) => node,
            None if name == "t" => self.graph.variable(Variable::Time),
            None if name == "pi" => self.graph.constant(std::f64::consts::PI),
            None => panic!("a formula uses `{name}`, which it was not given"),
        }
    }
}

/// A run of operators of one precedence. Comparisons chain as in mathematics: `a < b < c` means `a < b` and `b < c`.
pub(super) fn chain(graph: &mut Graph, first: Node, rest: &[(Operator, Node)]) -> Node {
    let mut left = first;
    let mut all_hold = None;
    for &(operator, right) in rest {
        let result = operate(graph, operator, left, right);
        if operator.compares() {
            all_hold = Some(all_hold.map_or(result, |earlier| graph.multiply(earlier, result)));
            left = right;
        } else {
            left = result;
        }
    }
    all_hold.unwrap_or(left)
}

pub(super) fn operate(graph: &mut Graph, operator: Operator, left: Node, right: Node) -> Node {
    match operator {
        Operator::Add => graph.add(left, right),
        Operator::Subtract => graph.subtract(left, right),
        Operator::Multiply => graph.multiply(left, right),
        Operator::Divide => graph.divide(left, right),
        Operator::Less => graph.binary(Binary::Less, left, right),
        Operator::LessOrEqual => graph.binary(Binary::LessOrEqual, left, right),
        Operator::Greater => graph.binary(Binary::Less, right, left),
        Operator::GreaterOrEqual => graph.binary(Binary::LessOrEqual, right, left),
        Operator::Equal => graph.binary(Binary::Equal, left, right),
        Operator::NotEqual => {
            let equal = graph.binary(Binary::Equal, left, right);
            let zero = graph.constant(0.0);
            graph.binary(Binary::Equal, equal, zero)
        }
        Operator::And => {
            let [left, right] = [left, right].map(|test| truth(graph, test));
            graph.multiply(left, right)
        }
        Operator::Or => {
            let [left, right] = [left, right].map(|test| truth(graph, test));
            graph.binary(Binary::Max, left, right)
        }
    }
}

/// 1 where `if` would take the test as true, and otherwise 0.
fn truth(graph: &mut Graph, test: Node) -> Node {
    if matches!(graph.op(test), Op::Binary(binary, ..) if binary.compares()) {
        return test;
    }
    let [yes, no] = [1.0, 0.0].map(|value| graph.constant(value));
    graph.select(test, yes, no)
}

/// Panics unless there is a function of this name that takes so many operands.
pub(super) fn call(graph: &mut Graph, name: &str, operands: &[Node]) -> Node {
    let zero = graph.constant(0.0);
    match (name, operands) {
        ("exp", &[x]) => graph.call(Function::Exp, x),
        ("log", &[x]) => graph.call(Function::Log, x),
        ("sqrt", &[x]) => graph.unary(Unary::Sqrt, x),
        ("abs", &[x]) => graph.unary(Unary::Abs, x),
        ("sin", &[x]) => graph.call(Function::Sin, x),
        ("cos", &[x]) => graph.call(Function::Cos, x),
        ("atan", &[x]) => graph.call(Function::Atan, x),
        ("tanh", &[x]) => graph.call(Function::Tanh, x),
        ("lgamma", &[x]) => graph.call(Function::LogGamma, x),
        ("floor", &[x]) => graph.call(Function::Floor, x),
        ("stirling_error", &[x]) => graph.call(Function::StirlingError, x),
        ("log_near_one", &[ratio, excess]) => log_near_one(graph, ratio, excess),
        ("log_one_minus_exp", &[x]) => log_one_minus_exp(graph, x),
        ("log_normal_cdf", &[z]) => graph.call(Function::LogNormalCdf, z),
        ("log_gamma_below", &[shape, x]) => graph.tail(Tail::GammaBelow, [shape, x, zero, zero]),
        ("log_gamma_above", &[shape, x]) => graph.tail(Tail::GammaAbove, [shape, x, zero, zero]),
        ("log_beta_below", &[a, b, odds]) => graph.tail(Tail::BetaBelow, [a, b, odds, zero]),
        ("log_beta_binomial_below", &[trials, a, b, hits]) => {
            graph.tail(Tail::BetaBinomialBelow, [trials, a, b, hits])
        }
        ("log_mix", &[first, second, weight]) => log_mix(graph, [first, second], weight),
        ("min", &[a, b]) => extreme(graph, Binary::Min, a, b),
        ("max", &[a, b]) => extreme(graph, Binary::Max, a, b),
        ("if", &[test, yes, no]) => graph.select(test, yes, no),
        _ => panic!("no function `{name}` takes {} operands", operands.len()),
    }
}

/// The log of `ratio`, to full precision even near 1, given `excess` = `ratio` - 1 from before any rounding.
///
/// Near 1 the subtraction here is exact, so the second term puts back what rounding took from `ratio`.
fn log_near_one(graph: &mut Graph, ratio: Node, excess: Node) -> Node {
    expand(
        graph,
        "log(ratio) + if(abs(excess) < 0.5, excess - (ratio - 1), 0)",
        &[("ratio", ratio), ("excess", excess)],
    )
}

/// For a negative `x`. The tanh keeps the digits that the subtraction would lose near 0.
fn log_one_minus_exp(graph: &mut Graph, x: Node) -> Node {
    expand(graph, "log(tanh(-x/2)*(1 + exp(x)))", &[("x", x)])
}

/// The log of a mixture of two probabilities, given their logs and the second's weight.
fn log_mix(graph: &mut Graph, [first, second]: [Node; 2], weight: Node) -> Node {
    let formula = "
        top = max(first, second);
        sum = (1 - weight)*exp(first - top) + weight*exp(second - top);
        if(top == -1/0, top, top + log(sum))";
    let names = [("first", first), ("second", second), ("weight", weight)];
    expand(graph, formula, &names)
}

/// A constant goes second, because only a NaN in the first place is passed on, and a failed run must stay failed.
fn extreme(graph: &mut Graph, binary: Binary, a: Node, b: Node) -> Node {
    if graph.value(a).is_some() {
        graph.binary(binary, b, a)
    } else {
        graph.binary(binary, a, b)
    }
}
