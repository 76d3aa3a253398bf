//! The times at which a model's own formulas do something sudden, so that a solver cannot step over them.
//!
//! A switch such as `t > 5`, or the centre of a pulse such as `exp(-((t - 5)/0.01)^2)`, lies where an expression that
//! is affine in time passes zero on its way into a nonlinear operation. Periodic pulses peak at the quarter turns of
//! a sine or cosine.

use super::{Binary, Degree, Function, Graph, Node, Op, Variable};
use indexmap::IndexSet;

/// A time, as an expression in the unknowns and draws.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Landmark {
    pub time: Node,
    /// The interval at which it recurs, of either sign, or zero.
    pub every: Node,
}

impl Graph {
    pub fn landmarks(&mut self, rates: &[Node]) -> Vec<Landmark> {
        let degrees = self.degrees(rates, |variable| match variable {
            Variable::Time => Degree::Affine,
            Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
            _ => Degree::Other,
        });
        let of = |node: Node| degrees[node.index()];
        let mut crossings = IndexSet::new();
        for node in self.needed(rates) {
            match self.op(node) {
                op if of(node) != Degree::Other
                    || op.operands().map(of).max() != Some(Degree::Affine) => {}
                Op::Binary(binary, a, b)
                    if binary.compares() || matches!(binary, Binary::Min | Binary::Max) =>
                {
                    crossings.insert((self.subtract(a, b), false));
                }
                op => {
                    let turns = matches!(op, Op::Call(Function::Sin | Function::Cos, ..));
                    crossings.extend(
                        op.operands()
                            .filter(|&a| of(a) == Degree::Affine)
                            .map(|a| (a, turns)),
                    );
                }
            }
        }
        let landmarks: IndexSet<_> = crossings
            .into_iter()
            .map(|(line, turns)| self.landmark(line, turns))
            .collect();
        landmarks.into_iter().collect()
    }

    fn landmark(&mut self, line: Node, turns: bool) -> Landmark {
        let zero = self.constant(0.0);
        let slope = self.partials(&[line], Variable::Time)[0];
        let intercept = self.substitute(&[line], |_, variable| {
            (variable == Variable::Time).then_some(zero)
        })[0];
        let to_go = self.subtract(zero, intercept);
        let turn = self.constant(std::f64::consts::FRAC_PI_2);
        Landmark {
            time: self.divide(to_go, slope),
            every: if turns {
                self.divide(turn, slope)
            } else {
                zero
            },
        }
    }
}
