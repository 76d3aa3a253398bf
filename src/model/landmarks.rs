//! The times at which a model's own formulas do something sudden, so that a solver cannot step over them.
//!
//! A switch such as `t > 5`, or the centre of a pulse such as `exp(-((t - 5)/0.01)^2)`, lies where an expression that
//! is affine in time passes zero on its way into a nonlinear operation. Periodic pulses peak at the quarter turns of
//! a sine or cosine.
//!
//! The `floor` of such a line is a step, which rises each time that the line passes a whole number. A line with steps
//! in it, as `mod(t, 24) - 12` is, passes zero at evenly spaced times: one for each value of the steps.

use super::{Binary, Degree, Function, Graph, Node, Op, Variable};
use indexmap::IndexSet;

/// Two intervals have a common measure if it leaves less than this share of the longer over.
const ROUNDING: f64 = 1e-9;
/// A common measure that is less than this share of the shorter would call for too many stops.
const FINEST_MEASURE: f64 = 1e-3;

/// A time, as an expression in the unknowns and draws.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Landmark {
    pub time: Node,
    /// The interval at which it recurs, of either sign, or zero.
    pub every: Node,
}

/// The values at which a line does something sudden.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Levels {
    Zero,
    QuarterTurns,
    WholeNumbers,
}

/// Stands for a step, since no rate has a variable of this kind.
fn step(index: usize) -> Variable {
    Variable::Observed(index)
}

fn degree_in_time(variable: Variable) -> Degree {
    match variable {
        Variable::Time | Variable::Observed(_) => Degree::Affine,
        Variable::Unknown(_) | Variable::Draw(_) => Degree::Constant,
        _ => Degree::Other,
    }
}

impl Graph {
    pub fn landmarks(&mut self, rates: &[Node]) -> Vec<Landmark> {
        let (rates, floored) = self.with_steps(rates);
        let roots = [&rates[..], &floored].concat();
        let degrees = self.degrees(&roots, degree_in_time);
        let of = |node: Node| degrees[node.index()];
        let lines = floored.into_iter().filter(|&it| of(it) == Degree::Affine);
        let mut crossings: IndexSet<_> = lines.map(|line| (line, Levels::WholeNumbers)).collect();
        for node in self.needed(&roots) {
            match self.op(node) {
                op if of(node) != Degree::Other
                    || op.operands().map(of).max() != Some(Degree::Affine) => {}
                Op::Binary(binary, a, b)
                    if binary.compares() || matches!(binary, Binary::Min | Binary::Max) =>
                {
                    crossings.insert((self.subtract(a, b), Levels::Zero));
                }
                op => {
                    let levels = match op {
                        Op::Call(Function::Sin | Function::Cos, ..) => Levels::QuarterTurns,
                        _ => Levels::Zero,
                    };
                    crossings.extend(
                        op.operands()
                            .filter(|&a| of(a) == Degree::Affine)
                            .map(|a| (a, levels)),
                    );
                }
            }
        }
        let landmarks: IndexSet<_> = crossings
            .into_iter()
            .filter_map(|(line, levels)| self.landmark(line, levels))
            .collect();
        landmarks.into_iter().collect()
    }

    /// Whether a `floor` or a comparison jumps only at landmarks, provided that any `floor` within it does.
    pub fn jumps_at_landmarks(&mut self, node: Node) -> bool {
        let (line, levels) = match self.op(node) {
            Op::Call(Function::Floor, a, _) => (a, Levels::WholeNumbers),
            Op::Binary(_, a, b) => (self.subtract(a, b), Levels::Zero),
            _ => return false,
        };
        if !self.is_of_time(line) {
            return false;
        }
        let line = self.with_steps(&[line]).0[0];
        let is_affine = self.degrees(&[line], degree_in_time)[line.index()] == Degree::Affine;
        !self.variables(&[line]).contains(&Variable::Time)
            || (is_affine && self.landmark(line, levels).is_some())
    }

    /// Whether it changes with the time, and with nothing else that changes in a run.
    fn is_of_time(&self, node: Node) -> bool {
        let degrees = self.variables(&[node]).into_iter().map(degree_in_time);
        degrees.max() == Some(Degree::Affine)
    }

    /// `roots` with a [`step`] in place of each `floor` of the time, and what each is the floor of.
    fn with_steps(&mut self, roots: &[Node]) -> (Vec<Node>, Vec<Node>) {
        let mut floors = self.needed(roots);
        floors.retain(|&node| {
            matches!(self.op(node), Op::Call(Function::Floor, ..)) && self.is_of_time(node)
        });
        if floors.is_empty() {
            return (roots.to_vec(), Vec::new());
        }
        let mut floored = Vec::new();
        let images = self.transform(roots, |graph, node, new| {
            match (floors.binary_search(&node), graph.op(node)) {
                (Ok(index), Op::Call(_, a, _)) => {
                    floored.push(new(a));
                    graph.variable(step(index))
                }
                _ => graph.rebuilt(node, new),
            }
        });
        (images, floored)
    }

    /// Nothing if the line moves only by its steps, or reaches its levels at no even spacing.
    fn landmark(&mut self, line: Node, levels: Levels) -> Option<Landmark> {
        let zero = self.constant(0.0);
        let slope = self.partials(&[line], Variable::Time)[0];
        let mut steps = self.variables(&[line]);
        steps.retain(|variable| matches!(variable, Variable::Observed(_)));
        if !steps.is_empty() && self.value(slope) == Some(0.0) {
            return None;
        }
        let intercept = self.substitute(&[line], |_, variable| {
            (degree_in_time(variable) == Degree::Affine).then_some(zero)
        })[0];
        let to_go = self.subtract(zero, intercept);
        let mut rises = self.jacobian(&[line], &steps);
        match levels {
            Levels::Zero => {}
            Levels::QuarterTurns => rises = vec![self.constant(std::f64::consts::FRAC_PI_2)],
            Levels::WholeNumbers => rises.push(self.constant(1.0)),
        }
        rises.retain(|&rise| self.value(rise) != Some(0.0));
        let mut rise = rises.pop().unwrap_or(zero);
        for other in rises {
            rise = self.constant(common_measure(self.value(rise)?, self.value(other)?)?);
        }
        Some(Landmark {
            time: self.divide(to_go, slope),
            every: if rise == zero {
                zero
            } else {
                self.divide(rise, slope)
            },
        })
    }
}

/// The greatest number of which both are whole multiples, by Euclid's algorithm.
fn common_measure(first: f64, second: f64) -> Option<f64> {
    let shorter = first.abs().min(second.abs());
    let longer = first.abs().max(second.abs());
    let mut measure = longer;
    let mut rest = shorter;
    while rest > ROUNDING * longer {
        (measure, rest) = (rest, (measure - rest * (measure / rest).round()).abs());
    }
    // Dividing afresh sheds the rounding of the remainders.
    let parts = (shorter / measure).round();
    (parts >= 1.0 && parts * FINEST_MEASURE <= 1.0).then(|| shorter / parts)
}
