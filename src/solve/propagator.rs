//! What every kind of dynamics provides: a way to carry runs from one time to the next.

use super::{Failure, Schedule, Side};
use crate::math::{Lattice, Seed};
use crate::model::Variable;

/// A solver of `N` runs side by side, each in a lane.
pub trait Propagator<const N: usize> {
    /// Starts afresh, before any event at the start. `values` are the model's run variables.
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed);

    /// Moves on to `time`, which is no earlier than the last, and to this side of any event there.
    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule);

    /// As `advance`, but it may return early so that its caller can pause. It must then be called again with the same
    /// arguments, until it says that it has arrived.
    fn advance_briefly(&mut self, time: f64, side: Side, schedule: &Schedule) -> bool {
        self.advance(time, side, schedule);
        true
    }

    /// Moves on to `time`, showing `visit` the states at intervals of at most `step`.
    fn stream(
        &mut self,
        time: f64,
        step: f64,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        let length = time - self.time();
        let count = steps_across(length, step);
        for left in (0..count).rev() {
            self.advance(
                time - length * left as f64 / count as f64,
                Side::After,
                schedule,
            );
            visit(Samples::one(self.time(), self.states()));
        }
    }

    /// The time last asked for.
    fn time(&self) -> f64;

    /// The states, and then any sensitivities. NaN in a lane that has failed.
    fn states(&self) -> &[[f64; N]];

    /// Has a lane go on from these states at the present time. A lane that had failed is sound again.
    fn restore(&mut self, lane: usize, states: &[f64], schedule: &Schedule);

    fn failure(&self, lane: usize) -> Option<Failure>;

    /// How many times the rates have been evaluated in this run.
    fn evaluations(&self) -> u64;
}

/// A propagator of random runs that a particle filter can share among many blocks of them.
///
/// For each block in turn, the filter loads it at one row's time, advances it to the next row's, and saves it. In
/// between, it shuffles the lanes of the saved blocks.
pub trait Resumable<const N: usize>: Propagator<N> {
    /// How many rows a saved block has: one for each state, and then any for the past. It is fixed by `begin`.
    fn saved_rows(&self) -> usize {
        self.states().len()
    }

    /// Writes all that the lanes need to go on from the present time.
    fn save(&self, block: &mut [[f64; N]]) {
        block.copy_from_slice(self.states());
    }

    /// Goes back or on to one side of `time`, with lanes that were saved there. They keep the run
    /// variables of the last `begin`, and none has failed unless it holds NaN. The random streams are not rewound, so
    /// what happens next is independent of all that has happened before.
    fn load(&mut self, time: f64, side: Side, block: &[[f64; N]], schedule: &Schedule);

    /// Whether [`Self::advance_guided`] consults its guide. It must not, unless the model's `noise()` is all that is
    /// random in a step.
    fn can_be_guided(&self) -> bool {
        false
    }

    /// As `advance`, but `guide` may change the standard normal numbers of each step before it is taken.
    fn advance_guided(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        _guide: &mut dyn Guide<N>,
    ) {
        self.advance(time, side, schedule);
    }

    /// While a block is entered in this, the first noises and continuous draws come from it. Only a map has one.
    fn lattice(&mut self) -> Option<&mut Lattice> {
        None
    }

    /// What the rows that a [`StepProposal`] is passed stand for. Only a map has any.
    fn step_variables(&self) -> &[Variable] {
        &[]
    }

    /// As `advance`, but `proposal` may change the random numbers of a map's last step.
    fn advance_proposed(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        _proposal: &mut dyn StepProposal<N>,
    ) {
        self.advance(time, side, schedule);
    }
}

/// Replaces some of the noises and draws of one step of a map.
pub trait StepProposal<const N: usize> {
    /// Whether this draw's law reads any that may be replaced, so that it must be made afterwards.
    fn is_dependent(&self, draw: usize) -> bool;

    /// `clock` holds the model's clock variables. The step is then taken with what is left in the other two.
    fn propose(&mut self, clock: &[[f64; N]], passed: &mut [[f64; N]], noises: &mut [[f32; N]]);
}

/// Tries the coming step from these states with these noises, and writes the states after it. Nothing else changes.
pub type TrialStep<'a, const N: usize> =
    &'a mut dyn FnMut(&[[f64; N]], &[[f32; N]], &mut [[f64; N]]);

/// Steers runs towards the data.
pub trait Guide<const N: usize> {
    /// `noises` has a row for each of the model's, freshly drawn. The step is then taken with what is left in it.
    fn steer(&mut self, states: &[[f64; N]], noises: &mut [[f32; N]], step: TrialStep<N>);
}

/// Rows of values at evenly spaced times, one after another.
#[derive(Clone, Copy)]
pub struct Samples<'a, const N: usize> {
    pub values: &'a [[f64; N]],
    pub rows: usize,
    pub last_time: f64,
    pub step: f64,
}

impl<'a, const N: usize> Samples<'a, N> {
    pub fn one(time: f64, values: &'a [[f64; N]]) -> Self {
        Self {
            values,
            rows: 1,
            last_time: time,
            step: 0.0,
        }
    }

    pub fn width(&self) -> usize {
        self.values.len() / self.rows
    }

    /// Each row with its time.
    pub fn iter(self) -> impl Iterator<Item = (f64, &'a [[f64; N]])> {
        let width = self.width();
        (0..self.rows).map(move |row| {
            let time = self.last_time - (self.rows - 1 - row) as f64 * self.step;
            (time, &self.values[row * width..][..width])
        })
    }
}

/// A length within this share of a whole number of steps is that number, so that rounding never adds a step.
const STEP_ROUNDING: f64 = 1e-9;

/// How many equal steps of at most `step` cover `length`.
pub fn steps_across(length: f64, step: f64) -> u64 {
    (length / step * (1.0 - STEP_ROUNDING)).ceil() as u64
}
