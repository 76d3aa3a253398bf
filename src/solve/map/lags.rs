//! The past values that a map reads, each state's in a ring.

use crate::kernel::Kernel;
use crate::model::{Model, Signature, Variable};

pub struct Lags<const N: usize> {
    /// The rings, one after another. A state's value at step k is at k modulo its ring's length.
    pub past: Vec<[f64; N]>,
    rings: Vec<Ring>,
    reads: Vec<Read>,
    /// Each state's history, at the time that is its one live variable.
    histories: Kernel<N>,
}

struct Ring {
    state: usize,
    has_history: bool,
    /// Where it lies in the past values.
    offset: usize,
    length: usize,
}

struct Read {
    variable: Variable,
    ring: usize,
    steps_back: usize,
}

impl<const N: usize> Lags<N> {
    /// For the delayed states among `variables`.
    pub fn new(model: &Model, step: f64, variables: &[Variable]) -> Self {
        let mut rings = Vec::<Ring>::new();
        let mut reads = Vec::new();
        for &variable in variables {
            let Variable::Delayed { delay, state } = variable else {
                continue;
            };
            let length = model.graph.value(model.delays[delay].length);
            let steps_back = (length.expect("a map's delays are numbers") / step).round() as usize;
            let known = rings.iter().position(|ring| ring.state == state);
            let ring = known.unwrap_or(rings.len());
            if known.is_none() {
                rings.push(Ring {
                    state,
                    has_history: model.states[state].history.is_some(),
                    offset: 0,
                    length: 0,
                });
            }
            rings[ring].length = rings[ring].length.max(steps_back);
            reads.push(Read {
                variable,
                ring,
                steps_back,
            });
        }
        let mut total = 0;
        for ring in &mut rings {
            ring.offset = total;
            total += ring.length;
        }
        let histories = rings
            .iter()
            .filter_map(|ring| model.states[ring.state].history);
        let signature = Signature {
            passed: &[],
            fixed: &model.run_variables(),
            live: &[Variable::Time],
        };
        Self {
            past: vec![[0.0; N]; total],
            histories: Kernel::interpreted(
                &model.graph,
                &signature,
                &histories.collect::<Vec<_>>(),
            ),
            rings,
            reads,
        }
    }

    /// What [`Self::advance`] writes, in order.
    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.reads.iter().map(|read| read.variable)
    }

    /// Fills the rings with the times before `start`.
    pub fn begin(&mut self, values: &[[f64; N]], start: f64, step: f64, starts: &[[f64; N]]) {
        self.histories.fix(values);
        let mut outputs = vec![[0.0; N]; self.histories.outputs()];
        let longest = self.rings.iter().map(|ring| ring.length).max();
        for steps_back in 1..=longest.unwrap_or(0) {
            self.histories.live()[0] = [start - steps_back as f64 * step; N];
            self.histories.call(&[], &[], &mut outputs);
            let mut outputs = outputs.iter();
            for ring in &self.rings {
                let history = ring.has_history.then(|| outputs.next()).flatten();
                if let Some(slot) = ring.length.checked_sub(steps_back) {
                    self.past[ring.offset + slot] = *history.unwrap_or(&starts[ring.state]);
                }
            }
        }
    }

    /// Writes the delayed values that the step with this index reads, and keeps the states that it starts from.
    #[inline]
    pub fn advance(&mut self, index: u64, states: &[[f64; N]], delayed: &mut [[f64; N]]) {
        let slot = |ring: &Ring, ahead: usize| {
            ring.offset + ((index + ahead as u64) % ring.length as u64) as usize
        };
        for (read, value) in self.reads.iter().zip(delayed) {
            let ring = &self.rings[read.ring];
            *value = self.past[slot(ring, ring.length - read.steps_back)];
        }
        for ring in &self.rings {
            self.past[slot(ring, 0)] = states[ring.state];
        }
    }
}
