//! One step of Platen's explicit scheme of weak order 2, as expressions (Kloeden and Platen, 1992, section 15.1).
//!
//! The drift is averaged over the two ends of an Euler step, as in Heun's method. Differences of the diffusion between
//! supporting values stand in for its derivatives, and fold away where it is constant. The variables that imitate Lévy
//! areas are left out: they cancel where the noises commute, and elsewhere their absence leaves an error of order 1.

use super::equations::{Diffusion, Equations, sizes};
use crate::model::{Function, Graph, Node, Unary, Variable, expand};

/// What stands for the clock variable with this index at the end of the step.
pub fn at_end(clock_variable: usize) -> Variable {
    Variable::Auxiliary(clock_variable)
}

/// Each state after one step.
pub fn stepped(graph: &mut Graph, equations: &Equations) -> Vec<Node> {
    let step = graph.variable(Variable::Step);
    let builder = Builder {
        equations,
        root_of_step: graph.unary(Unary::Sqrt, step),
        drifted: equations
            .drifts
            .iter()
            .map(|&drift| graph.multiply(step, drift))
            .collect(),
    };
    let mut euler = builder.drifted.clone();
    let mut kicks = Vec::new();
    for diffusion in &equations.diffusions {
        let scaled = graph.multiply(builder.root_of_step, diffusion.size);
        let z = graph.variable(Variable::Noise(diffusion.noise));
        let kick = graph.multiply(scaled, z);
        euler[diffusion.state] = graph.add(euler[diffusion.state], kick);
        kicks.push(kick);
    }
    let final_drifts = builder.evaluate(graph, &equations.drifts, &euler, End::Last);
    let half = graph.constant(0.5);
    let half_step = graph.multiply(half, step);
    let mut changes = Vec::new();
    for (&first, last) in equations.drifts.iter().zip(final_drifts) {
        let both = graph.add(first, last);
        changes.push(graph.multiply(half_step, both));
    }
    let corrections = builder.corrections(graph);
    let quarter = graph.constant(0.25);
    let weight = graph.multiply(quarter, builder.root_of_step);
    for ((diffusion, kick), correction) in equations.diffusions.iter().zip(kicks).zip(corrections) {
        let correction = graph.multiply(weight, correction);
        let change = &mut changes[diffusion.state];
        *change = graph.sum(&[*change, kick, correction]);
    }
    let states = changes.into_iter().enumerate();
    states
        .map(|(state, change)| builder.moved(graph, state, change))
        .collect()
}

/// The end of the step at which the clock is read.
#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
}

struct Builder<'a> {
    equations: &'a Equations,
    root_of_step: Node,
    /// The step times each drift.
    drifted: Vec<Node>,
}

impl Builder<'_> {
    /// A state after a change in the coordinate that it is stepped in.
    fn moved(&self, graph: &mut Graph, state: usize, change: Node) -> Node {
        let before = graph.variable(Variable::State(state));
        if self.equations.is_logged[state] {
            let factor = graph.call(Function::Exp, change);
            graph.multiply(before, factor)
        } else {
            graph.add(before, change)
        }
    }

    /// `terms` after these changes in the states.
    fn evaluate(&self, graph: &mut Graph, terms: &[Node], changes: &[Node], end: End) -> Vec<Node> {
        graph.substitute(terms, |graph, variable| match variable {
            Variable::State(state) => Some(self.moved(graph, state, changes[state])),
            Variable::Time if end == End::Last => Some(graph.variable(at_end(0))),
            Variable::Input(input) if end == End::Last => Some(graph.variable(at_end(1 + input))),
            _ => None,
        })
    }

    /// `terms` at the supporting values of one noise: one sd of its increment above the states, and one below.
    /// At the last end, the states have drifted too.
    fn either_side(
        &self,
        graph: &mut Graph,
        terms: &[Node],
        noise: &[Diffusion],
        end: End,
    ) -> [Vec<Node>; 2] {
        [Graph::add, Graph::subtract].map(|shift| {
            let mut changes = match end {
                End::First => vec![graph.constant(0.0); self.drifted.len()],
                End::Last => self.drifted.clone(),
            };
            for diffusion in noise {
                let sd = graph.multiply(self.root_of_step, diffusion.size);
                changes[diffusion.state] = shift(graph, changes[diffusion.state], sd);
            }
            self.evaluate(graph, terms, &changes, end)
        })
    }

    /// What each diffusion adds to its Euler term, in units of √step/4.
    fn corrections(&self, graph: &mut Graph) -> Vec<Node> {
        let diffusions = &self.equations.diffusions;
        let mut corrections = Vec::new();
        for noise in self.equations.by_noise() {
            let [above, below] = self.either_side(graph, &sizes(noise), noise, End::Last);
            for (index, diffusion) in noise.iter().enumerate() {
                let sides = [above[index], below[index]];
                corrections.push(correction(graph, diffusion, sides, diffusion.noise));
            }
        }
        for noise in self.equations.by_noise() {
            let along = noise[0].noise;
            let [above, below] = self.either_side(graph, &sizes(diffusions), noise, End::First);
            for (index, diffusion) in diffusions.iter().enumerate() {
                if diffusion.noise != along {
                    let cross = correction(graph, diffusion, [above[index], below[index]], along);
                    corrections[index] = graph.add(corrections[index], cross);
                }
            }
        }
        corrections
    }
}

/// The second and the first difference of a diffusion along a noise, each times the increments that it goes with.
fn correction(graph: &mut Graph, diffusion: &Diffusion, sides: [Node; 2], along: usize) -> Node {
    let formula = if sides == [diffusion.size; 2] {
        return graph.constant(0.0);
    } else if sides[0] == sides[1] {
        "2*(above - size)*z"
    } else if along == diffusion.noise {
        "(above + below - 2*size)*z + (above - below)*(z*z - 1)"
    } else {
        "(above + below - 2*size + (above - below)*other)*z"
    };
    let names = [
        ("above", sides[0]),
        ("below", sides[1]),
        ("size", diffusion.size),
        ("z", graph.variable(Variable::Noise(diffusion.noise))),
        ("other", graph.variable(Variable::Noise(along))),
    ];
    expand(graph, formula, &names)
}
