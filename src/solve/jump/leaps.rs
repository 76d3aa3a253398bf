//! Tau-leaping by the weak trapezoidal method, which is of second order (Anderson and Koyama, 2012).
//!
//! A leap is so short that no rate, and no state that a rate reads, can change by more than a small share. That is
//! judged by the gross flow through each state, which also keeps a leap stable where large flows balance.

use super::direct::Frame;
use super::network::{Network, Terms};
use crate::kernel::Kernel;
use crate::math::{Rng, variates};
use crate::model::{Binary, Graph, Node, Variable, expand};
use crate::solve::Clock;

/// A leap's two Poisson draws for a reaction take about as long as this many single events.
const EVENTS_WORTH_A_LEAP: f64 = 64.0;
/// A bias is the square of the share, and shows against noise of one over the root of the count. So the share shrinks
/// with the fourth root of a count above 625, until it is a thirtieth of itself.
const TIGHTENING: &str = "min(max(sqrt(sqrt(abs(x)))/5, 1), 30)";

pub struct Leaps<const N: usize> {
    /// It gives the longest leap, and the total rate.
    bound: Kernel<N>,
    changes: Vec<Vec<(usize, f64)>>,
    first_rates: Vec<[f64; N]>,
    means: Vec<[f64; N]>,
    firings: Vec<[f64; N]>,
    before_leap: Vec<[f64; N]>,
    before_stage: Vec<[f64; N]>,
    middle_drifts: Vec<[f64; N]>,
}

impl<const N: usize> Leaps<N> {
    pub fn new(network: &Network, share: f64) -> Self {
        let mut graph = network.graph.clone();
        let outputs = [
            longest_leap(&mut graph, network, share),
            graph.sum(&network.rates),
        ];
        let rows = |count: usize| vec![[0.0; N]; count];
        Self {
            bound: network.kernel(&graph, &outputs),
            changes: network.changes.clone(),
            first_rates: rows(network.rates.len()),
            means: rows(network.rates.len()),
            firings: rows(network.rates.len()),
            before_leap: rows(network.states.len()),
            before_stage: rows(network.states.len()),
            middle_drifts: rows(network.drifts.len()),
        }
    }

    pub fn fix(&mut self, values: &[[f64; N]]) {
        self.bound.fix(values);
    }

    pub fn set_time(&mut self, time: f64, clock: &Clock) {
        clock.write(time, self.bound.live());
    }

    /// Takes one leap in each lane where that is quicker than single events, and says which those were.
    pub fn leap(&mut self, frame: Frame<N>, terms: &mut Terms<N>, rng: &mut Rng) -> [bool; N] {
        let mut outputs = [[0.0; N]; 2];
        self.bound.call(frame.states, &[], &mut outputs);
        let [longest, totals] = outputs;
        let lengths: [f64; N] =
            std::array::from_fn(|lane| Binary::Min.apply(longest[lane], frame.left[lane]));
        let worth = EVENTS_WORTH_A_LEAP * self.changes.len() as f64;
        let mut leaping = std::array::from_fn(|lane| lengths[lane] * totals[lane].max(0.0) > worth);
        if !leaping.contains(&true) {
            return leaping;
        }
        terms.evaluate(frame.states);
        for (lane, leaps) in leaping.iter_mut().enumerate() {
            *leaps &= terms.fault(lane).is_none();
        }
        self.before_leap.copy_from_slice(frame.states);
        self.first_rates.copy_from_slice(terms.rates());
        // The first half goes at the first rates, and the second at those that the middle's extrapolate to.
        for is_second in [false, true] {
            let rates = terms.rates().iter().zip(&self.first_rates);
            for (means, (now, first)) in self.means.iter_mut().zip(rates) {
                *means = std::array::from_fn(|it| (now[it] - first[it] / 2.0) * lengths[it]);
            }
            if is_second {
                let drifts = &terms.flows()[..self.middle_drifts.len()];
                self.middle_drifts.copy_from_slice(drifts);
            }
            self.take_half(frame.states, &mut leaping, terms, rng);
        }
        for lane in (0..N).filter(|&lane| leaping[lane]) {
            frame.left[lane] -= lengths[lane];
            for (integral, drift) in frame.integrals.iter_mut().zip(&self.middle_drifts) {
                integral[lane] += lengths[lane] * drift[lane];
            }
        }
        leaping
    }

    /// Leaves `terms` evaluated at the new states. A lane that cannot go there is put back, and no longer leaps.
    fn take_half(
        &mut self,
        states: &mut [[f64; N]],
        leaping: &mut [bool; N],
        terms: &mut Terms<N>,
        rng: &mut Rng,
    ) {
        self.before_stage.copy_from_slice(states);
        for lane in (0..N).filter(|&lane| leaping[lane]) {
            for (firings, means) in self.firings.iter_mut().zip(&self.means) {
                firings[lane] = variates::poisson(means[lane].max(0.0), rng).unwrap_or(f64::NAN);
            }
            self.fire(lane, states);
        }
        terms.evaluate(states);
        for lane in 0..N {
            if !leaping[lane] || terms.fault(lane).is_none() {
                continue;
            }
            // A rate such as `k*(1 - G)` allows one event and turns negative after two.
            for (firings, means) in self.firings.iter_mut().zip(&self.means) {
                if means[lane] < 1.0 {
                    firings[lane] = firings[lane].min(1.0);
                }
            }
            copy_lane(lane, &self.before_stage, states);
            self.fire(lane, states);
            terms.evaluate(states);
            if terms.fault(lane).is_some() {
                copy_lane(lane, &self.before_leap, states);
                leaping[lane] = false;
            }
        }
    }

    /// No reaction fires more often than what it uses up allows.
    fn fire(&self, lane: usize, states: &mut [[f64; N]]) {
        for (changes, firings) in self.changes.iter().zip(&self.firings) {
            let mut firings = firings[lane];
            for &(state, change) in changes {
                if change < 0.0 && states[state][lane] + firings * change < 0.0 {
                    firings = (states[state][lane] / -change).floor().max(0.0);
                }
            }
            for &(state, change) in changes {
                states[state][lane] += firings * change;
            }
        }
    }
}

fn copy_lane<const N: usize>(lane: usize, from: &[[f64; N]], to: &mut [[f64; N]]) {
    for (to, from) in to.iter_mut().zip(from) {
        to[lane] = from[lane];
    }
}

fn longest_leap(graph: &mut Graph, network: &Network, share: f64) -> Node {
    let zero = graph.constant(0.0);
    let share = graph.constant(share);
    let reactions = 0..network.rates.len();
    let is_changed = |state| reactions.clone().any(|it| network.change(it, state) != 0.0);
    let state_of = |variable| match variable {
        Variable::State(state) if is_changed(state) => Some(state),
        _ => None,
    };
    // A reaction that has nothing to act on yet may be very quick once it has.
    let with_one_more = graph.substitute(&network.rates, |graph, variable| {
        state_of(variable)?;
        let x = graph.variable(variable);
        Some(expand(graph, "x + 1", &[("x", x)]))
    });
    let mut sizes = Vec::new();
    for (&rate, more) in network.rates.iter().zip(with_one_more) {
        let names = [("rate", rate), ("more", more)];
        let size = "if(rate < abs(more), abs(more), rate)";
        sizes.push(expand(graph, size, &names));
    }
    // The greatest relative speed of any state or rate.
    let mut speed = zero;
    let mut flows = vec![zero; network.states.len()];
    let read = graph.variables(&network.terms());
    for state in read.into_iter().filter_map(state_of) {
        let mut flow = zero;
        for (reaction, &size) in sizes.iter().enumerate() {
            let change = graph.constant(network.change(reaction, state).abs());
            let term = graph.multiply(change, size);
            flow = graph.add(flow, term);
        }
        let x = graph.variable(Variable::State(state));
        let tightening = expand(graph, TIGHTENING, &[("x", x)]);
        flows[state] = graph.multiply(tightening, flow);
        let names = [("speed", speed), ("flow", flows[state]), ("x", x)];
        speed = expand(graph, "max(speed, flow/(abs(x) + 1))", &names);
    }
    for (&rate, &size) in network.rates.iter().zip(&sizes) {
        let mut drift = zero;
        let mut nearby = zero;
        for state in graph.variables(&[rate]).into_iter().filter_map(state_of) {
            // Differences over a leap's reach, unlike derivatives, see a threshold coming.
            let x = graph.variable(Variable::State(state));
            let reach = expand(graph, "max(share*x, 1)", &[("share", share), ("x", x)]);
            for moved in ["x + reach", "max(x - reach, 0)"] {
                let moved = expand(graph, moved, &[("x", x), ("reach", reach)]);
                let is_own = |variable| variable == Variable::State(state);
                let other = graph.substitute(&[rate], |_, it| is_own(it).then_some(moved))[0];
                let names = [
                    ("rate", rate),
                    ("other", other),
                    ("reach", reach),
                    ("flow", flows[state]),
                    ("drift", drift),
                    ("nearby", nearby),
                ];
                let formula = "gap = abs(other - rate); drift + if(0 < gap, gap*flow/(2*reach), 0)";
                drift = expand(graph, formula, &names);
                nearby = expand(graph, "if(nearby < abs(other), abs(other), nearby)", &names);
            }
        }
        let names = [
            ("speed", speed),
            ("drift", drift),
            ("size", size),
            ("nearby", nearby),
        ];
        let formula = "own = drift/if(0 < size, size, nearby); if(speed < own, own, speed)";
        speed = expand(graph, formula, &names);
    }
    graph.divide(share, speed)
}
