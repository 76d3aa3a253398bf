//! Gillespie's direct method (1977) as one kernel without branches. A call gives each lane its next event.
//!
//! Each lane keeps its own time, as what is left of the slice. Once that is spent, further calls change nothing.

use super::network::Network;
use crate::kernel::{Aligned, Kernel};
use crate::math::{Exponentials, Seed};
use crate::model::{Binary, Graph, Node, Signature, Variable, expand};
use crate::solve::Clock;

/// Random numbers are made for this many events at once, which keeps their loops long and their memory in the cache.
const EVENTS_AHEAD: usize = 32;
/// After the states and the integrals, a frame has the time left, the least of the rates and a uniform number.
const LAST_ROWS: usize = 3;

pub struct Direct<const N: usize> {
    kernel: Kernel<N>,
    /// The run's variables and then the clock's, which stand still through a slice.
    fixed: Vec<[f64; N]>,
    first_clock: usize,
    /// The present frame, and the one that events pass through on their way back to it.
    frames: Aligned<f64, N>,
    states: usize,
    width: usize,
    source: Exponentials,
    waits: Aligned<f32, N>,
    choices: Vec<[i32; N]>,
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
        let outputs = next_frame(&mut graph, network, &passed);
        let fixed = [&network.run_variables[..], &network.clock_variables].concat();
        let signature = Signature {
            passed: &passed,
            fixed: &fixed,
            live: &[],
        };
        Self {
            kernel: Kernel::new(&graph, &signature, &outputs),
            fixed: vec![[0.0; N]; fixed.len()],
            first_clock: network.run_variables.len(),
            frames: Aligned::zeros(2 * passed.len()),
            states: network.states.len(),
            width: passed.len(),
            source: Exponentials::new(Seed(0)),
            waits: Aligned::zeros(EVENTS_AHEAD),
            choices: vec![[0; N]; EVENTS_AHEAD],
            used: EVENTS_AHEAD,
        }
    }

    pub fn begin(&mut self, values: &[[f64; N]], seed: Seed) {
        self.fixed[..self.first_clock].copy_from_slice(values);
        self.kernel.fix(&self.fixed);
        self.source = Exponentials::new(seed);
        self.used = EVENTS_AHEAD;
    }

    pub fn set_time(&mut self, time: f64, clock: &Clock) {
        clock.write(time, &mut self.fixed[self.first_clock..]);
        self.kernel.fix(&self.fixed);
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

    /// Takes up to about `most` events in each lane, and returns how many.
    pub fn run(&mut self, most: u64) -> u64 {
        let (present, other) = self.frames.split_at_mut(self.width);
        let mut taken = 0;
        loop {
            if self.used == EVENTS_AHEAD {
                let waits = self.waits.as_flattened_mut();
                self.source.fill(waits, self.choices.as_flattened_mut());
                self.used = 0;
            }
            let mut event = |from: &mut [[f64; N]], to: &mut [[f64; N]]| {
                from[self.width - 1] = self.choices[self.used].map(f64::from);
                self.kernel.call(from, &self.waits[self.used..], to);
                self.used += 1;
            };
            event(present, other);
            event(other, present);
            taken += 2;
            if taken >= most || !any_left(&present[self.width - LAST_ROWS]) {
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

/// The rows of a frame after one event, but for its uniform number.
fn next_frame(graph: &mut Graph, network: &Network, passed: &[Variable]) -> Vec<Node> {
    let rows: Vec<_> = passed.iter().map(|&row| graph.variable(row)).collect();
    let (moving, &[left, _, bits]) = rows.split_last_chunk().expect("a frame has these");
    let (states, integrals) = moving.split_at(network.states.len());
    let mut total = graph.constant(0.0);
    let mut cumulative = Vec::new();
    for &rate in &network.rates {
        total = graph.add(total, rate);
        cumulative.push(total);
    }
    // The total comes first, since a minimum passes on only its first operand's NaN.
    let rates = network.rates.iter();
    let least = rates.fold(total, |least, &rate| graph.binary(Binary::Min, least, rate));
    let mut names = vec![
        ("left", left),
        ("bits", bits),
        ("total", total),
        ("least", least),
        ("exponential", graph.variable(Variable::Noise(0))),
    ];
    // A lane with a negative rate waits for ever, so that its states are there to be examined.
    let wait = expand(graph, "exponential/abs(total*(0 <= least))", &names);
    let still_left = graph.subtract(left, wait);
    names.extend([("wait", wait), ("still_left", still_left)]);
    // The event is that of the first reaction whose cumulative rate passes the mark. Past the end the mark is
    // huge, so none does. That takes fewer instructions than a choice.
    let mark = "max(-1e300*still_left, (bits*0.5^32 + (0.5 + 0.5^33))*total)";
    let mark = expand(graph, mark, &names);
    let passes = cumulative.iter();
    let passes: Vec<_> = passes
        .map(|&sum| graph.binary(Binary::Less, mark, sum))
        .collect();
    let mut outputs = Vec::new();
    for (state, &before) in states.iter().enumerate() {
        let mut change = graph.constant(0.0);
        for (reaction, &has_passed) in passes.iter().enumerate() {
            let later = (reaction + 1 < passes.len()).then(|| network.change(reaction + 1, state));
            let size = graph.constant(network.change(reaction, state) - later.unwrap_or(0.0));
            let term = graph.multiply(size, has_passed);
            change = graph.add(change, term);
        }
        outputs.push(graph.add(before, change));
    }
    let elapsed = expand(graph, "max(min(wait, left), 0)", &names);
    for (&integral, &(_, drift)) in integrals.iter().zip(&network.drifts) {
        let gain = graph.multiply(elapsed, drift);
        outputs.push(graph.add(integral, gain));
    }
    outputs.extend([still_left, least]);
    outputs
}
