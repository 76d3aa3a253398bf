//! Gillespie's direct method (1977) as one kernel without branches. A call gives each lane its next event.
//!
//! Each lane keeps its own time, as what is left of the slice. Once that is spent, further calls change nothing.

use super::network::Network;
use super::signs::Signs;
use crate::kernel::{Aligned, Kernel};
use crate::math::{Exponentials, Seed};
use crate::model::{Binary, Graph, Node, Signature, Variable, expand};
use crate::solve::Clock;

/// Random numbers are made for this many events at once, which keeps their loops long and their memory in the cache.
const EVENTS_AHEAD: usize = 32;
/// Once so many have been taken, a few that change nothing cost less than looking for the end after each pair.
const MANY_EVENTS: u64 = 128;
const EVENTS_BETWEEN_LOOKS: u64 = 16;
/// After the states and the integrals, a frame has the time left, the least of the rates and a uniform number.
const LAST_ROWS: usize = 3;

pub struct Direct<const N: usize> {
    /// It stops a lane at any negative rate.
    guarded: Kernel<N>,
    /// It watches only the rates that could be negative while no coefficient is, which saves a quarter of the work.
    trusting: Kernel<N>,
    coefficients: Kernel<N>,
    coefficient_values: Vec<[f64; N]>,
    is_trusting: bool,
    /// The run's variables and then the clock's, which stand still through a slice.
    fixed: Vec<[f64; N]>,
    first_clock: usize,
    /// The present frame, and the one that events pass through on their way back to it.
    frames: Aligned<f64, N>,
    states: usize,
    width: usize,
    source: Exponentials,
    waits: Aligned<f32, N>,
    choices: Aligned<f64, N>,
    used: usize,
}

/// Where the lanes stand.
pub struct Frame<'a, const N: usize> {
    pub states: &'a mut [[f64; N]],
    /// The integral of each drift over the slice so far.
    pub integrals: &'a mut [[f64; N]],
    /// The time left in the slice. It is not above zero in a lane that has reached the end.
    pub left: &'a mut [f64; N],
}

impl<const N: usize> Direct<N> {
    pub fn new(network: &Network) -> Self {
        let mut graph = network.graph.clone();
        let mut passed = network.states.clone();
        passed.extend((0..network.drifts.len() + LAST_ROWS).map(Variable::Auxiliary));
        let signs = Signs::of(network);
        let guarded = next_frame(&mut graph, network, &passed, &network.rates);
        let trusting = next_frame(&mut graph, network, &passed, &signs.doubtful_rates);
        let fixed = [&network.run_variables[..], &network.clock_variables].concat();
        let signature = Signature {
            passed: &passed,
            fixed: &fixed,
            live: &[],
        };
        Self {
            guarded: Kernel::new(&graph, &signature, &guarded),
            trusting: Kernel::new(&graph, &signature, &trusting),
            coefficients: Kernel::interpreted(&graph, &signature, &signs.coefficients),
            coefficient_values: vec![[0.0; N]; signs.coefficients.len()],
            is_trusting: false,
            fixed: vec![[0.0; N]; fixed.len()],
            first_clock: network.run_variables.len(),
            frames: Aligned::zeros(2 * passed.len()),
            states: network.states.len(),
            width: passed.len(),
            source: Exponentials::new(Seed(0)),
            waits: Aligned::zeros(EVENTS_AHEAD),
            choices: Aligned::zeros(EVENTS_AHEAD),
            used: EVENTS_AHEAD,
        }
    }

    pub fn begin(&mut self, values: &[[f64; N]], seed: Seed) {
        self.fixed[..self.first_clock].copy_from_slice(values);
        self.fix();
        self.source = Exponentials::new(seed);
        self.used = EVENTS_AHEAD;
    }

    pub fn set_time(&mut self, time: f64, clock: &Clock) {
        clock.write(time, &mut self.fixed[self.first_clock..]);
        self.fix();
    }

    fn fix(&mut self) {
        self.coefficients.fix(&self.fixed);
        self.coefficients
            .call(&self.frames, &[], &mut self.coefficient_values);
        let mut values = self.coefficient_values.as_flattened().iter();
        // Dividing by minus zero gives minus infinity.
        self.is_trusting = values.all(|&value| value >= 0.0 && value.is_sign_positive());
        match self.is_trusting {
            true => self.trusting.fix(&self.fixed),
            false => self.guarded.fix(&self.fixed),
        }
    }

    pub fn states(&self) -> &[[f64; N]] {
        &self.frames[..self.states]
    }

    pub fn left(&self) -> &[f64; N] {
        &self.frames[self.width - LAST_ROWS]
    }

    pub fn frame(&mut self) -> Frame<'_, N> {
        let (moving, last) = self.frames.split_at_mut(self.width - LAST_ROWS);
        let (states, integrals) = moving.split_at_mut(self.states);
        Frame {
            states,
            integrals,
            left: &mut last[0],
        }
    }

    /// Whether some lane's rates were negative or not numbers at the last event. It has then stopped where it was.
    pub fn has_met_a_fault(&self) -> bool {
        let least = self.frames[self.width - LAST_ROWS + 1].iter();
        !least.fold(true, |all, &least| all & (least >= 0.0))
    }

    /// Takes one event in each lane. A run must take all of its events this way, or none.
    pub fn run_one(&mut self) {
        if self.used == EVENTS_AHEAD {
            let waits = self.waits.as_flattened_mut();
            self.source.fill(waits, self.choices.as_flattened_mut());
            self.used = 0;
        }
        let (present, other) = self.frames.split_at_mut(self.width);
        let kernel = match self.is_trusting {
            true => &mut self.trusting,
            false => &mut self.guarded,
        };
        present[self.width - 1] = self.choices[self.used];
        kernel.call(present, &self.waits[self.used..], other);
        present.copy_from_slice(other);
        self.used += 1;
    }

    /// Takes up to about `most` events in each lane, and returns how many.
    pub fn run(&mut self, most: u64) -> u64 {
        let (present, other) = self.frames.split_at_mut(self.width);
        let kernel = match self.is_trusting {
            true => &mut self.trusting,
            false => &mut self.guarded,
        };
        let mut taken = 0_u64;
        loop {
            if self.used == EVENTS_AHEAD {
                let waits = self.waits.as_flattened_mut();
                self.source.fill(waits, self.choices.as_flattened_mut());
                self.used = 0;
            }
            present[self.width - 1] = self.choices[self.used];
            kernel.call(present, &self.waits[self.used..], other);
            other[self.width - 1] = self.choices[self.used + 1];
            kernel.call(other, &self.waits[self.used + 1..], present);
            self.used += 2;
            taken += 2;
            let is_due = taken < MANY_EVENTS || taken.is_multiple_of(EVENTS_BETWEEN_LOOKS);
            if taken >= most || (is_due && !any_left(&present[self.width - LAST_ROWS])) {
                return taken;
            }
        }
    }
}

#[inline]
pub fn any_left<const N: usize>(left: &[f64; N]) -> bool {
    let masks = left
        .iter()
        .map(|&left| u64::from(left > 0.0).wrapping_neg());
    masks.fold(0, |any, mask| any | mask) != 0
}

/// The rows of a frame after one event, but for its uniform number. Only the rates in `watched` may be negative.
fn next_frame(
    graph: &mut Graph,
    network: &Network,
    passed: &[Variable],
    watched: &[Node],
) -> Vec<Node> {
    let rows: Vec<_> = passed.iter().map(|&row| graph.variable(row)).collect();
    let (moving, &[left, _, raised]) = rows.split_last_chunk().expect("a frame has these");
    let (states, integrals) = moving.split_at(network.states.len());
    let mut total = graph.constant(0.0);
    let mut cumulative = Vec::new();
    for &rate in &network.rates {
        total = graph.add(total, rate);
        cumulative.push(total);
    }
    // The total comes first, since a minimum passes on only its first operand's NaN.
    let rates = watched.iter();
    let least = rates.fold(total, |least, &rate| graph.binary(Binary::Min, least, rate));
    let mut names = vec![
        ("left", left),
        ("raised", raised),
        ("by", graph.constant(Exponentials::RAISED_BY)),
        ("total", total),
        ("least", least),
        ("exponential", graph.variable(Variable::Noise(0))),
    ];
    // A lane with a negative rate waits for ever, so that its states are there to be examined.
    let wait = match watched {
        [] => "exponential/abs(total)",
        _ => "exponential/abs(total*(0 <= least))",
    };
    let wait = expand(graph, wait, &names);
    let still_left = graph.subtract(left, wait);
    names.extend([("wait", wait), ("still_left", still_left)]);
    // The event is that of the first reaction whose cumulative rate passes the mark. Past the end the mark is
    // huge, so none does. That takes fewer instructions than a choice.
    let mark = "max(-1e300*still_left, (raised - by)*total)";
    let mark = expand(graph, mark, &names);
    let mut outputs = states.to_vec();
    let mut is_earlier = graph.constant(0.0);
    for (&sum, changes) in cumulative.iter().zip(&network.changes) {
        let has_passed = graph.binary(Binary::Less, mark, sum);
        let is_chosen = graph.subtract(has_passed, is_earlier);
        is_earlier = has_passed;
        for &(state, change) in changes {
            let size = graph.constant(change);
            let term = graph.multiply(size, is_chosen);
            outputs[state] = graph.add(outputs[state], term);
        }
    }
    let elapsed = expand(graph, "max(min(wait, left), 0)", &names);
    for (&integral, &(_, drift)) in integrals.iter().zip(&network.drifts) {
        let gain = graph.multiply(elapsed, drift);
        outputs.push(graph.add(integral, gain));
    }
    outputs.extend([still_left, least]);
    outputs
}
