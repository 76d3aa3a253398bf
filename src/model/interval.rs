//! Interval arithmetic: bounds that an expression keeps to, and the states that can never be negative.

use super::{Binary, Function, Graph, Model, Node, Op, Random, Unary, Variable};

/// The least and the greatest value.
pub type Interval = [f64; 2];

pub const ANY: Interval = [f64::NEG_INFINITY, f64::INFINITY];
pub const NON_NEGATIVE: Interval = [0.0, f64::INFINITY];

impl Graph {
    /// Bounds on `root` wherever it is a number, given bounds on each variable.
    pub fn interval(&self, root: Node, of_variable: &dyn Fn(Variable) -> Interval) -> Interval {
        let mut intervals = vec![ANY; root.index() + 1];
        for node in self.needed(&[root]) {
            let of = |operand: Node| intervals[operand.index()];
            let interval = match self.op(node) {
                Op::Constant(bits) => [f64::from_bits(bits); 2],
                Op::Variable(variable) => of_variable(variable),
                Op::Unary(unary, a) => of_unary(unary, of(a)),
                Op::Binary(Binary::Multiply, a, b) if a == b => {
                    of_unary(Unary::Abs, of(a)).map(|end| end * end)
                }
                Op::Binary(binary, a, b) => of_binary(binary, of(a), of(b)),
                Op::Call(function, a, b) => of_call(function, of(a), of(b)),
                Op::Tail(..) => ANY,
                Op::Select(_, yes, no) => hull([of(yes), of(no)].as_flattened()),
            };
            let is_ordered = interval[0] <= interval[1];
            intervals[node.index()] = if is_ordered { interval } else { ANY };
        }
        intervals[root.index()]
    }
}

fn hull(values: &[f64]) -> Interval {
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    [least, greatest]
}

fn of_unary(unary: Unary, [low, high]: Interval) -> Interval {
    match unary {
        Unary::Negate => [-high, -low],
        Unary::Abs => [low.max(-high).max(0.0), high.max(-low)],
        Unary::Sqrt | Unary::RoughSqrt => [low.max(0.0).sqrt(), high.sqrt()],
    }
}

fn of_binary(binary: Binary, a: Interval, b: Interval) -> Interval {
    // An infinite end is never reached, so zero times it is zero.
    let product = |x: f64, y: f64| if x == 0.0 || y == 0.0 { 0.0 } else { x * y };
    match binary {
        Binary::Add | Binary::Min | Binary::Max => [0, 1].map(|end| binary.apply(a[end], b[end])),
        Binary::Subtract => [a[0] - b[1], a[1] - b[0]],
        Binary::Multiply => hull(a.map(|x| b.map(|y| product(x, y))).as_flattened()),
        Binary::Divide if b[0] >= 0.0 => {
            of_binary(Binary::Multiply, a, [1.0 / b[1].abs(), 1.0 / b[0].abs()])
        }
        Binary::Divide => of_binary(Binary::Multiply, a, ANY),
        Binary::Less | Binary::LessOrEqual | Binary::Equal => [0.0, 1.0],
    }
}

fn of_call(function: Function, a: Interval, b: Interval) -> Interval {
    match function {
        Function::Exp | Function::Tanh | Function::Atan | Function::Floor => {
            a.map(|end| function.apply(end, end))
        }
        Function::Log => a.map(|end| libm::log(end.max(0.0))),
        Function::Sin | Function::Cos => [-1.0, 1.0],
        // A negative power of zero is infinite, so a run never gets there.
        Function::Power if a == [0.0; 2] && b[1] > 0.0 => a,
        Function::Power if a[0] >= 0.0 => NON_NEGATIVE,
        _ => ANY,
    }
}

impl Model {
    /// Bounds on an unknown or a draw, from its law. Any other variable may take any value.
    pub fn support_of(&self, variable: Variable) -> Interval {
        let of_random = |random: &Random| {
            let mut graph = self.graph.clone();
            let [low, high] = random.law.support(&mut graph);
            let inner = |variable| self.support_of(variable);
            [
                graph.interval(low, &inner)[0],
                graph.interval(high, &inner)[1],
            ]
        };
        match variable {
            Variable::Unknown(unknown) => of_random(&self.unknowns[unknown]),
            Variable::Draw(draw) => of_random(&self.draws[draw]),
            _ => ANY,
        }
    }

    /// Which states provably stay at or above zero, of those that `candidates` says start there.
    ///
    /// At zero, such a state has no noise and a rate that is not negative, and no event makes it negative.
    /// `of_other` bounds the time, the inputs and the networks' terms.
    pub fn non_negative_states(
        &self,
        mut candidates: Vec<bool>,
        of_other: &dyn Fn(Variable) -> Interval,
    ) -> Vec<bool> {
        let mut graph = self.graph.clone();
        let zero = graph.constant(0.0);
        // For each state, what must not be negative.
        let mut conditions = Vec::new();
        for (index, state) in self.states.iter().enumerate() {
            let mut nodes = graph.substitute(&[state.rate], |_, variable| {
                (variable == Variable::State(index)).then_some(zero)
            });
            nodes.extend(self.events.iter().map(|event| event.states[index]));
            conditions.push(nodes);
        }
        let run_variables = self.run_variables().into_iter();
        let supports: Vec<_> = run_variables.map(|each| self.support_of(each)).collect();
        loop {
            let of_variable = |variable| match variable {
                Variable::State(state) if candidates[state] => NON_NEGATIVE,
                Variable::State(_) | Variable::Noise(_) => ANY,
                Variable::Unknown(unknown) => supports[unknown],
                Variable::Draw(draw) => supports[self.unknowns.len() + draw],
                other => of_other(other),
            };
            let holds = |&node: &Node| graph.interval(node, &of_variable)[0] >= 0.0;
            let pairs = candidates.iter().zip(&conditions);
            let kept: Vec<_> = pairs
                .map(|(&is_candidate, nodes)| is_candidate && nodes.iter().all(holds))
                .collect();
            if kept == candidates {
                return kept;
            }
            candidates = kept;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_that_cannot_be_negative_are_told_from_those_that_can() {
        let cases: [(&str, &[bool]); 6] = [
            (
                "S' = -f; I' = f - I; f = b*(1 + 0.3*sin(t))*S*I; b ~ lognormal(0, 1)",
                &[true, true],
            ),
            (
                "S' = -f; I' = f - I; f = b*S*I; b ~ normal(0, 1)",
                &[true, true],
            ),
            ("S' = I; I' = -S", &[false, false]),
            (
                "S' = 1 - S + sqrt(S)*noise(); I' = -I + noise()",
                &[true, false],
            ),
            (
                "S' = -S^p; I' = (1 - p)*S; p ~ uniform(0.1, 1)",
                &[true, true],
            ),
            ("S' = -S; I' = S; at t = 1: S = S - 1", &[false, false]),
        ];
        for (text, expected) in cases {
            let model = Model::parse(&format!("{text}; S(0) = 1; I(0) = 1")).unwrap();
            let found = model.non_negative_states(vec![true; 2], &|_| ANY);
            assert_eq!(found, expected, "{text}");
        }
    }
}
