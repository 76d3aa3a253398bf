//! Full truncation (Lord, Koekkoek and van Dijk, 2010), for states that the equations keep within bounds.
//!
//! A step may still take such a state past its bound. It is stored there, which biases less than moving it back, but
//! the rates and everything outside the solver see it at the bound.

use super::equations::{Equations, sizes, steadiness};
use crate::model::interval::{ANY, Interval, NON_NEGATIVE};
use crate::model::{Binary, Function, Graph, Kinetics, Model, Node, Op, Unary, Variable};
use crate::solve::Schedule;

#[derive(Clone)]
pub struct Truncation<const N: usize> {
    bounded: Vec<Bounded>,
    /// The states that must start at or above zero for the conditional bounds to hold.
    premises: Vec<usize>,
    /// In each lane, the least value of a state whose bound is conditional: zero, or minus infinity.
    pub floor: [f64; N],
}

/// A state that is never negative.
#[derive(Clone, Copy)]
struct Bounded {
    state: usize,
    /// That is so only in a run whose starts, inputs and times are not negative.
    is_conditional: bool,
    /// Infinity, but for a share or the like.
    ceiling: f64,
}

impl<const N: usize> Truncation<N> {
    /// A given step leaves a state without noise of its own as it is, so that a map by Euler's method is exact.
    pub fn new(model: &Model, equations: &Equations, is_step_given: bool) -> Self {
        let of_variable = |variable| model.support_of(variable);
        let starts: Vec<_> = (model.starts().into_iter())
            .map(|start| model.graph.interval(start, &of_variable))
            .collect();
        // `cir` truncates its own state.
        let starting = |end: usize| {
            let states = model.states.iter().zip(&starts);
            let each = states.map(|(state, start)| !state.fluctuation && start[end] >= 0.0);
            each.collect()
        };
        let surely = model.non_negative_states(starting(0), &|_| ANY);
        let possibly = model.non_negative_states(starting(1), &|_| NON_NEGATIVE);
        let premises: Vec<_> = (0..starts.len()).filter(|&state| possibly[state]).collect();
        let mut bounded = Vec::new();
        for &state in &premises {
            let has_noise = equations.of_state(state).next().is_some();
            if equations.is_logged[state] || (is_step_given && !has_noise) {
                continue;
            }
            let ceiling = has_noise.then(|| ceiling(model, state, &surely)).flatten();
            bounded.push(Bounded {
                state,
                is_conditional: !surely[state],
                ceiling: ceiling.unwrap_or(f64::INFINITY),
            });
        }
        // The Langevin equation alone would carry a species below zero, by the noise of the reactions that make it.
        let is_langevin = (model.reactions.iter()).any(|it| it.kinetics == Kinetics::Diffusion);
        for state in 0..starts.len() {
            if is_langevin && model.is_count(state) {
                bounded.retain(|other| other.state != state);
                bounded.push(Bounded {
                    state,
                    is_conditional: false,
                    ceiling: f64::INFINITY,
                });
            }
        }
        Self {
            bounded,
            premises,
            floor: [0.0; N],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bounded.is_empty()
    }

    /// Has the equations see each state within its bounds. `floor` stands for [`Self::floor`].
    pub fn rewrite(&self, graph: &mut Graph, equations: &mut Equations, floor: Variable) {
        let within_bounds = |graph: &mut Graph, variable| {
            let mut all = self.bounded.iter();
            let bounded = all.find(|bounded| variable == Variable::State(bounded.state))?;
            let stored = graph.variable(variable);
            let floor = if bounded.is_conditional {
                graph.variable(floor)
            } else {
                graph.constant(0.0)
            };
            let mut value = graph.binary(Binary::Max, stored, floor);
            if bounded.ceiling.is_finite() {
                let ceiling = graph.constant(bounded.ceiling);
                value = graph.binary(Binary::Min, value, ceiling);
            }
            Some(value)
        };
        equations.rewrite(|terms| graph.substitute(terms, within_bounds));
        guard_roots(graph, equations);
    }

    /// Finds the lanes in which the conditional bounds hold, given the first states of their runs.
    pub fn begin(&mut self, states: &[[f64; N]], schedule: &Schedule) {
        if !self.bounded.iter().any(|bounded| bounded.is_conditional) {
            return;
        }
        let mut inputs = schedule.inputs.iter().flat_map(|input| &input.values);
        let clock_allows = schedule.start >= 0.0 && inputs.all(|&value| value >= 0.0);
        for (lane, floor) in self.floor.iter_mut().enumerate() {
            let mut starts = self.premises.iter().map(|&state| states[state][lane]);
            let holds = clock_allows && starts.all(|start| start >= 0.0);
            *floor = if holds { 0.0 } else { f64::NEG_INFINITY };
        }
    }

    /// Brings stored states within their bounds.
    pub fn apply(&self, states: &mut [[f64; N]]) {
        for bounded in &self.bounded {
            let floors = if bounded.is_conditional {
                self.floor
            } else {
                [0.0; N]
            };
            for (value, floor) in states[bounded.state].iter_mut().zip(floors) {
                *value = Binary::Min.apply(Binary::Max.apply(*value, floor), bounded.ceiling);
            }
        }
    }
}

/// A constant c that appears in the state's rate as `c - x`, and that the state provably never passes.
fn ceiling(model: &Model, state: usize, is_non_negative: &[bool]) -> Option<f64> {
    let own = Variable::State(state);
    let rate = model.states[state].rate;
    let nodes = model.graph.needed(&[rate]).into_iter();
    let mut candidates = nodes.filter_map(|node| match model.graph.op(node) {
        Op::Binary(Binary::Subtract, a, b) if model.graph.op(b) == Op::Variable(own) => {
            model.graph.value(a)
        }
        _ => None,
    });
    candidates.find(|&ceiling| {
        let of_variable = |variable| -> Interval {
            match variable {
                _ if variable == own => [0.0, ceiling],
                Variable::State(other) if is_non_negative[other] => NON_NEGATIVE,
                _ => model.support_of(variable),
            }
        };
        let mut graph = model.graph.clone();
        let at_ceiling = graph.substitute(&[rate], |graph, variable| {
            (variable == own).then(|| graph.constant(ceiling))
        });
        let greatest = |node: Node| graph.interval(node, &of_variable)[1];
        let after_events = model.events.iter().map(|event| event.states[state]);
        let mut set_to = after_events.chain(model.states[state].start);
        is_non_negative[state]
            && greatest(at_ceiling[0]) <= 0.0
            && set_to.all(|value| greatest(value) <= ceiling)
    })
}

/// A noise whose size is the root of a flow, or another fractional power, is silent where a step makes that negative.
fn guard_roots(graph: &mut Graph, equations: &mut Equations) {
    let sizes = sizes(&equations.diffusions);
    let is_steady = steadiness(graph, &sizes);
    let needs_guard = |&node: &Node| {
        let radicand = match graph.op(node) {
            Op::Unary(Unary::Sqrt, radicand) => radicand,
            Op::Call(Function::Power, base, exponent)
                if graph.value(exponent).is_none_or(|it| it.fract() != 0.0) =>
            {
                base
            }
            _ => return false,
        };
        !is_steady(radicand) && graph.interval(radicand, &|_| ANY)[0] < 0.0
    };
    let roots: Vec<_> = graph
        .needed(&sizes)
        .into_iter()
        .filter(needs_guard)
        .collect();
    let zero = graph.constant(0.0);
    equations.rewrite(|terms| {
        graph.transform(terms, |graph, node, new| {
            let op = graph.op(node);
            let Some(radicand) = op.operands().next().filter(|_| roots.contains(&node)) else {
                return graph.rebuilt(node, new);
            };
            let guarded = graph.binary(Binary::Max, new(radicand), zero);
            graph.rebuilt(node, &|operand| {
                if operand == radicand {
                    guarded
                } else {
                    new(operand)
                }
            })
        })
    });
}
