//! Populations followed by their logarithms.
//!
//! One that crashes far below the noise recovers after a time that is set by how far it fell. To learn that, its rate
//! must vanish with it, and no nudge may take it below zero. So the solver's state is u = log(x/unit), with
//! u' = x'/x, and a term in its rate is the network's output times x/unit.

use super::Problem;
use super::problem::training_values;
use crate::model::{Graph, Node, Variable, expand};

/// Data that go further below zero than this share of their sd are not a population's, even with noise.
const MOST_NEGATIVE: f64 = 1.0;

impl Problem {
    /// Takes the logarithm of each state that is seen to be positive, and whose known terms vanish with it.
    pub(super) fn take_logs(&mut self) {
        for state in (0..self.own_states).filter(|state| !self.remembered.contains(state)) {
            let Some(output) = self.output_of(state).map(|output| &self.outputs[output]) else {
                continue;
            };
            let is_positive = output.level > 0.0
                && training_values(&output.values, &self.timelines)
                    .all(|value| value > -MOST_NEGATIVE * output.scale)
                && self.model.states[state]
                    .start
                    .and_then(|start| self.model.graph.value(start))
                    .is_none_or(|it| it > 0.0);
            let unit = libm::hypot(output.level, output.scale);
            let Some(factors) = self.factors_for(state).filter(|_| is_positive) else {
                continue;
            };
            self.log_units[state] = Some(unit);
            for [network, term, input] in factors {
                self.networks[network].factors[term].push((input, unit));
            }
        }
    }

    /// The terms that must be multiplied by a state for its rate to vanish with it, if that is enough: each as its
    /// network, its place there, and the input that is the state.
    fn factors_for(&self, state: usize) -> Option<Vec<[usize; 3]>> {
        let model = &self.model;
        let mut graph = self.model.graph.clone();
        let mut without = |node: Node, gone: &[Variable]| {
            let left = graph.substitute(&[node], |graph, variable| {
                gone.contains(&variable).then(|| graph.constant(0.0))
            })[0];
            (left, graph.variables(&[left]), graph.value(left))
        };
        let (at_zero, used, _) = without(model.states[state].rate, &[Variable::State(state)]);
        let terms = model
            .networks
            .iter()
            .enumerate()
            .flat_map(|(at, own)| (0..own.terms.len()).map(move |term| (at, term)));
        let factors = terms
            .enumerate()
            .filter(|(index, _)| used.contains(&Variable::Term(*index)))
            .map(|(_, (at, term))| {
                let inputs = &model.networks[at].inputs;
                Some([
                    at,
                    term,
                    inputs
                        .iter()
                        .position(|input| input.node == model.states[state].value)?,
                ])
            });
        let factors = factors.collect::<Option<_>>()?;
        let all_terms: Vec<_> = (0..model.terms().count()).map(Variable::Term).collect();
        (without(at_zero, &all_terms).2 == Some(0.0)).then_some(factors)
    }

    pub fn has_logs(&self) -> bool {
        self.log_units.iter().any(Option::is_some)
    }

    /// How much the solver's state typically varies.
    pub fn solver_scale(&self, state: usize) -> f64 {
        if self.log_units[state].is_some() {
            1.0
        } else {
            self.scales[state]
        }
    }

    /// The value that the solver's state stands for, and its slope.
    pub fn in_own_units(&self, state: usize, solved: f64) -> [f64; 2] {
        self.log_units[state].map_or([solved, 1.0], |unit| [unit * libm::exp(solved); 2])
    }

    /// Expressions of the model's states, as expressions of the solver's.
    pub fn of_solver_states(&self, graph: &mut Graph, roots: &[Node]) -> Vec<Node> {
        graph.substitute(roots, |graph, variable| {
            let Variable::State(state) = variable else {
                return None;
            };
            let names = [
                ("unit", graph.constant(self.log_units[state]?)),
                ("u", graph.variable(variable)),
            ];
            Some(expand(graph, "unit*exp(u)", &names))
        })
    }

    /// One expression for each state, with `formula` applied to those of the logged states. It may use that expression
    /// as `own`, the state as `x`, and its `unit`.
    pub fn where_logged(&self, graph: &mut Graph, formula: &str, each: &[Node]) -> Vec<Node> {
        let changed = each
            .iter()
            .zip(&self.log_units)
            .zip(&self.model.states)
            .map(|((&own, unit), state)| {
                let Some(unit) = *unit else { return own };
                let names = [
                    ("own", own),
                    ("x", state.value),
                    ("unit", graph.constant(unit)),
                ];
                expand(graph, formula, &names)
            });
        changed.collect()
    }
}
