//! Carries a block of lanes along a grid of equal steps.
//!
//! A given step has one grid, from the start. Any other has a new one for each stretch between two times that matter.

use super::grid::Grid;
use super::increments::Increments;
use super::kernels::Kernels;
use super::split::SplitStep;
use super::stepping::{Halving, Stepping};
use super::stops::Stops;
use super::truncation::Truncation;
use crate::kernel::Aligned;
use crate::math::Seed;
use crate::model::Model;
use crate::solve::events::Events;
use crate::solve::propagator::steps_across;
use crate::solve::{Cause, Failure, Guide, Propagator, Resumable, Samples, Schedule, Side, Starts};
use std::ops::Range;

/// About how many numbers the trail holds: few enough to stay in the nearest cache.
const TRAIL: usize = 1536;
/// Its whole steps are enough to share the cost of each turn of the outer loop, and no more than a short run takes.
const SHORTEST_TRAIL: usize = 4;
const LONGEST_TRAIL: usize = 64;

/// Who else takes part in a move.
enum Visitor<'a, const N: usize> {
    Nobody,
    /// Is shown the states after each step.
    Watcher(&'a mut dyn FnMut(Samples<N>)),
    /// Steers each whole step.
    Guide(&'a mut dyn Guide<N>),
}

impl<const N: usize> Visitor<'_, N> {
    fn show(&mut self, samples: Samples<N>) {
        if let Self::Watcher(watch) = self {
            watch(samples);
        }
    }
}

pub struct Sde<const N: usize> {
    stepping: Stepping,
    kernels: Kernels<N>,
    truncation: Truncation<N>,
    starts: Starts<N>,
    events: Events<N>,
    /// Whether each step is followed by a look at the tests of `when`.
    is_tested: bool,
    /// How many steps of each lane's run have set off an event that changed it.
    reactions: [u32; N],
    stops: Stops<N>,
    increments: Increments<N>,
    split: SplitStep<N>,
    grid: Grid,
    /// The last point of the grid that has been reached.
    index: u64,
    /// The states before a run of steps and after each of them, so that noises are made and states looked at in bulk.
    trail: Aligned<f64, N>,
    /// How many of the trail's steps have been taken.
    taken: usize,
    /// The states at `time`, as others see them.
    shown: Vec<[f64; N]>,
    steps: u64,
    time: f64,
    /// The next stop that every lane has.
    limit: f64,
    failures: [Option<Failure>; N],
}

impl<const N: usize> Sde<N> {
    pub fn new(model: &Model, stepping: Stepping) -> Self {
        let states = model.states.len();
        let room = (TRAIL / (N * states).max(1)).clamp(SHORTEST_TRAIL, LONGEST_TRAIL);
        let whole_steps = 1 << room.ilog2();
        let (kernels, truncation) = Kernels::new(model, stepping);
        Self {
            stepping,
            kernels,
            truncation,
            starts: Starts::new(model, &[]),
            events: Events::new(model, &[]),
            is_tested: !model.tests().is_empty(),
            reactions: [0; N],
            stops: Stops::new(model, stepping),
            increments: Increments::new(model.noises, whole_steps),
            split: SplitStep::new(states, model.noises),
            grid: Grid::default(),
            index: 0,
            trail: Aligned::zeros((2 * whole_steps + 1) * states),
            taken: 0,
            shown: vec![[0.0; N]; states],
            steps: 0,
            time: 0.0,
            limit: 0.0,
            failures: [None; N],
        }
    }

    /// How many instructions a step runs.
    pub fn instructions(&self) -> usize {
        self.kernels.instructions()
    }

    /// Changes the step of the runs that are begun from now on.
    pub fn set_step(&mut self, step: f64) {
        self.stepping.step = step;
    }

    /// Whether steps go on without setting off any `when`, as they must for the error of the scheme alone.
    pub fn ignore_tests(&mut self, ignores: bool) {
        self.is_tested = self.events.has_tests() && !ignores;
    }

    /// How often a `when` has changed each lane since the start.
    pub fn reactions(&self) -> [u32; N] {
        self.reactions
    }

    /// Has the runs that were begun go on from these states at any time, after its events, with the noise of `seed`.
    pub fn resume(
        &mut self,
        time: f64,
        states: &[[f64; N]],
        halving: Halving,
        schedule: &Schedule,
        seed: Seed,
    ) {
        self.stepping.halving = halving;
        self.reset(time, seed);
        let present = self.present();
        self.trail[present].copy_from_slice(states);
        self.events.resume(time, Side::After, schedule, states);
        self.enter(schedule);
        self.show();
    }

    fn reset(&mut self, time: f64, seed: Seed) {
        self.increments.begin(seed, self.stepping.halving);
        self.split.begin(seed);
        self.taken = self.increments.steps();
        self.steps = 0;
        self.set_time(time);
    }

    /// Lays a new grid from `time`, with every lane sound.
    fn set_time(&mut self, time: f64) {
        let Stepping { step, halving, .. } = self.stepping;
        self.split.close();
        self.stops.rewind();
        self.grid = Grid::new(time, step / halving.parts() as f64);
        self.index = 0;
        self.time = time;
        self.limit = time;
        self.failures = [None; N];
    }

    /// Where the present states are in the trail.
    fn present(&self) -> Range<usize> {
        let states = self.shown.len();
        self.taken * states..(self.taken + 1) * states
    }

    /// Begins the stretch that starts now.
    fn enter(&mut self, schedule: &Schedule) {
        self.kernels.clock.enter(self.time, schedule);
        let shared = self.stops.shared_after(self.time, schedule);
        self.limit = shared.min(self.events.next_own(self.time));
    }

    fn reach(&mut self, time: f64, side: Side, schedule: &Schedule, visitor: &mut Visitor<N>) {
        while self.limit < time || (self.limit == time && side == Side::After) {
            self.move_to(self.limit, schedule, visitor);
            self.pass_events(Side::After, schedule);
            self.enter(schedule);
        }
        self.move_to(time, schedule, visitor);
        if self.limit == time && side != Side::Before {
            self.pass_events(side, schedule);
        }
        self.show();
    }

    fn pass_events(&mut self, side: Side, schedule: &Schedule) {
        let present = self.present();
        let states = &mut self.trail[present];
        if self.events.next(self.time.next_down(), schedule) == self.time {
            self.truncation.apply(states);
        }
        self.events.pass(self.time, side, schedule, states);
    }

    /// Applies the events that the step just taken has set off. They see the states within their bounds.
    fn react(&mut self, schedule: &Schedule) {
        let present = self.present();
        self.shown.copy_from_slice(&self.trail[present.clone()]);
        self.truncation.apply(&mut self.shown);
        // A given step makes the model a map, whose tests are taken as they are written.
        let step = match self.stepping.is_given {
            true => 0.0,
            false => self.grid.step,
        };
        let times = [self.grid.time(self.index); N];
        let has_changed = self.events.react(times, step, schedule, &mut self.shown);
        for lane in (0..N).filter(|&lane| has_changed[lane]) {
            let mut differs = false;
            for (state, shown) in self.trail[present.clone()].iter_mut().zip(&self.shown) {
                differs |= std::mem::replace(&mut state[lane], shown[lane]) != shown[lane];
            }
            self.reactions[lane] += u32::from(differs);
        }
    }

    /// Moves on to a time that is no later than the limit.
    fn move_to(&mut self, time: f64, schedule: &Schedule, visitor: &mut Visitor<N>) {
        if time <= self.time {
            return;
        }
        let last = self.lay_grid(time, schedule);
        while self.index < last {
            let now = self.grid.time(self.index) + self.grid.tolerance;
            let clear = if self.split.is_open() {
                self.index
            } else {
                self.grid.index(self.stops.any_own_after(now, schedule))
            };
            if self.is_tested {
                self.tested_step(clear > self.index, schedule, visitor);
            } else if clear > self.index {
                self.whole_steps(clear.min(last), visitor);
            } else {
                self.finish_split_step(schedule, visitor);
            }
        }
        if self.stepping.is_given && time > self.grid.time(self.index) + self.grid.tolerance {
            self.split_until(time, schedule);
        }
        self.time = time;
    }

    /// One step of a model with a `when`. A watcher is shown the states after its events.
    fn tested_step(&mut self, is_whole: bool, schedule: &Schedule, visitor: &mut Visitor<N>) {
        let partaker = match visitor {
            Visitor::Watcher(_) => &mut Visitor::Nobody,
            _ => &mut *visitor,
        };
        if is_whole {
            self.whole_steps(self.index + 1, partaker);
        } else {
            self.finish_split_step(schedule, partaker);
        }
        self.react(schedule);
        let time = self.grid.time(self.index);
        visitor.show(Samples::one(time, &self.trail[self.present()]));
    }

    /// Readies the grid for a move to `time`, and gives the last index that the move reaches.
    fn lay_grid(&mut self, time: f64, schedule: &Schedule) -> u64 {
        if self.stepping.is_given {
            self.grid.allow_for_rounding(time, schedule);
            return self.grid.index(time);
        }
        let length = time - self.time;
        let count = steps_across(length, self.stepping.step) * self.stepping.halving.parts() as u64;
        self.grid = Grid::new(self.time, length / count as f64);
        self.grid.allow_for_rounding(time, schedule);
        self.index = 0;
        count
    }

    /// Starts the trail afresh if it is full.
    fn make_room(&mut self) {
        if self.taken == self.increments.steps() {
            let present = self.present();
            self.trail.copy_within(present, 0);
            self.increments.refill();
            self.taken = 0;
        }
    }

    /// Takes whole steps up to this index of the grid.
    fn whole_steps(&mut self, last: u64, visitor: &mut Visitor<N>) {
        let grid = self.grid;
        let width = self.shown.len();
        let noises_a_step = self.increments.noises();
        self.kernels.fix_step(&grid);
        self.steps += last - self.index;
        let mut index = self.index;
        while index < last {
            self.make_room();
            let rows = (last - index).min((self.increments.steps() - self.taken) as u64) as usize;
            let first = self.present().end;
            let (past, fresh) = self.trail[..first + rows * width].split_at_mut(first);
            let mut states = &past[first - width..];
            let mut noises = self.increments.starting_at(self.taken);
            for next in fresh.chunks_exact_mut(width) {
                if let Visitor::Guide(guide) = visitor {
                    guide.steer(
                        states,
                        &mut noises[..noises_a_step],
                        &mut |from, noises, to| {
                            self.kernels.whole_step(&grid, index, from, noises, to);
                        },
                    );
                }
                self.kernels.whole_step(&grid, index, states, noises, next);
                states = next;
                noises = &mut noises[noises_a_step..];
                index += 1;
            }
            self.taken += rows;
            visitor.show(Samples {
                values: fresh,
                rows,
                last_time: grid.time(index),
                step: grid.step,
            });
        }
        self.index = index;
    }

    /// Takes the pieces of the present step that end by `time`.
    fn split_until(&mut self, time: f64, schedule: &Schedule) {
        if !self.split.is_open() {
            self.make_room();
            let noises = self.increments.starting_at(self.taken);
            self.split.open(&self.grid, self.index, noises);
            let present = self.present();
            self.trail.copy_within(present.clone(), present.end);
            self.taken += 1;
            self.steps += 1;
        }
        let present = self.present();
        let states = &mut self.trail[present];
        let stop_after = |lane, time| self.stops.own_after(lane, time, schedule).min(self.limit);
        self.split
            .advance(time, &self.grid, &mut self.kernels, states, stop_after);
    }

    fn finish_split_step(&mut self, schedule: &Schedule, visitor: &mut Visitor<N>) {
        let end = self.grid.time(self.index + 1);
        self.split_until(end, schedule);
        self.split.close();
        self.index += 1;
        visitor.show(Samples::one(end, &self.trail[self.present()]));
    }

    /// Sets the states that others see.
    fn show(&mut self) {
        let present = self.present();
        self.shown.copy_from_slice(&self.trail[present]);
        if self.split.is_open() {
            self.split
                .read(self.time, &self.grid, &mut self.kernels, &mut self.shown);
        }
        self.note_failures();
        self.truncation.apply(&mut self.shown);
    }

    fn note_failures(&mut self) {
        let values = self.shown.as_flattened().iter();
        if values.fold(true, |all, value| all & value.is_finite()) {
            return;
        }
        let present = self.present();
        for (lane, failure) in self.failures.iter_mut().enumerate() {
            if let Some(state) = self.shown.iter().position(|state| !state[lane].is_finite()) {
                failure.get_or_insert(Failure {
                    time: self.time,
                    state,
                    cause: Cause::Unstable,
                });
                for state in self
                    .shown
                    .iter_mut()
                    .chain(&mut self.trail[present.clone()])
                {
                    state[lane] = f64::NAN;
                }
            }
        }
    }
}

impl<const N: usize> Propagator<N> for Sde<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed) {
        self.stops.fix(values, self.stepping.step);
        self.reset(schedule.start, seed);
        self.reactions = [0; N];
        let present = self.present();
        let states = &mut self.trail[present];
        let failures = self.starts.write(values, schedule, states);
        self.events.begin(values, schedule, states, failures);
        self.truncation.begin(states, schedule);
        self.kernels.fix(values, self.truncation.floor);
        self.show();
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        self.reach(time, side, schedule, &mut Visitor::Nobody);
    }

    fn stream(
        &mut self,
        time: f64,
        _: f64,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        if self.truncation.is_empty() {
            return self.reach(time, Side::After, schedule, &mut Visitor::Watcher(visit));
        }
        let truncation = self.truncation.clone();
        let mut values = Vec::new();
        let mut truncated = |samples: Samples<N>| {
            samples.values.clone_into(&mut values);
            for states in values.chunks_exact_mut(samples.width()) {
                truncation.apply(states);
            }
            visit(Samples {
                values: &values,
                ..samples
            });
        };
        self.reach(
            time,
            Side::After,
            schedule,
            &mut Visitor::Watcher(&mut truncated),
        );
    }

    fn restore(&mut self, lane: usize, saved: &[f64], _: &Schedule) {
        let present = self.present();
        for states in [&mut self.trail[present], &mut self.shown[..]] {
            for (state, &value) in states.iter_mut().zip(saved) {
                state[lane] = value;
            }
        }
        self.split.restart(lane);
        self.failures[lane] = None;
        self.events.failures[lane] = None;
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn evaluations(&self) -> u64 {
        self.steps
    }

    fn states(&self) -> &[[f64; N]] {
        &self.shown
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.events.failures[lane].or(self.failures[lane])
    }
}

/// A given step's grid starts again wherever a block is loaded.
impl<const N: usize> Resumable<N> for Sde<N> {
    fn save(&self, block: &mut [[f64; N]]) {
        // Between steps, a state that is past its bound is kept there.
        block.copy_from_slice(match self.split.is_open() {
            true => &self.shown,
            false => &self.trail[self.present()],
        });
    }

    fn load(&mut self, time: f64, side: Side, block: &[[f64; N]], schedule: &Schedule) {
        self.set_time(time);
        let present = self.present();
        self.trail[present].copy_from_slice(block);
        self.events.resume(time, side, schedule, block);
        if side == Side::After {
            self.enter(schedule);
        }
        self.show();
    }

    fn can_be_guided(&self) -> bool {
        true
    }

    fn advance_guided(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        guide: &mut dyn Guide<N>,
    ) {
        self.reach(time, side, schedule, &mut Visitor::Guide(guide));
    }
}
