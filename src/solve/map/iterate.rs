//! The propagator of a map. Between two steps, its states are those of the earlier.

use super::draws::StepDraw;
use super::grid::steps_by;
use super::lags::Lags;
use super::streams::Streams;
use crate::kernel::{Aligned, Kernel};
use crate::math::{Lattice, Normals, Seed};
use crate::model::{Model, Signature, Variable};
use crate::solve::events::Events;
use crate::solve::{
    Cause, Clock, Failure, Guide, Propagator, Resumable, Samples, Schedule, Side, Starts,
    StepProposal,
};
use wide::f64x4;

/// Normal numbers are made for this many steps at once, which keeps their loops long and their memory in the cache.
const STEPS_OF_NOISE: usize = 32;

pub struct Iterated<const N: usize> {
    step: f64,
    kernel: Kernel<N>,
    draws: Vec<StepDraw<N>>,
    lags: Lags<N>,
    starts: Starts<N>,
    events: Events<N>,
    clock: Clock,
    /// The states, the delayed states, and then the draws.
    passed: Vec<[f64; N]>,
    /// What those stand for.
    variables: Vec<Variable>,
    next: Vec<[f64; N]>,
    /// Laid out like `passed`, for the steps that a guide tries.
    trial: Vec<[f64; N]>,
    noise: Noise<N>,
    streams: Streams,
    time: f64,
    /// How many steps have been taken.
    taken: u64,
    /// The time of the next event that has not happened.
    next_event: f64,
    failures: [Option<Failure>; N],
}

/// Standard normal numbers, a row for each of the model's noises at each step.
struct Noise<const N: usize> {
    normals: Normals,
    rows: Aligned<f32, N>,
    rows_a_step: usize,
    steps_used: usize,
}

impl<const N: usize> Noise<N> {
    #[inline]
    fn of_next_step(&mut self) -> &mut [[f32; N]] {
        if self.steps_used == STEPS_OF_NOISE {
            self.normals.fill(self.rows.as_flattened_mut());
            self.steps_used = 0;
        }
        self.steps_used += 1;
        &mut self.rows[(self.steps_used - 1) * self.rows_a_step..][..self.rows_a_step]
    }
}

impl<const N: usize> Iterated<N> {
    /// Panics unless the model is a map.
    pub fn new(model: &Model) -> Self {
        let map = model.map.as_ref().expect("the model is a map");
        let mut graph = model.graph.clone();
        let read = graph.variables(&[&map.next[..], &model.rates_in_full()].concat());
        let lags = Lags::new(model, map.step, &read);
        let mut passed = model.state_variables();
        passed.extend(lags.variables());
        passed.extend((0..map.draws.len()).map(Variable::StepDraw));
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        let draws = map.draws.iter();
        let draws = draws.map(|draw| StepDraw::new(&draw.law, &mut graph, &signature));
        Self {
            step: map.step,
            draws: draws.collect(),
            kernel: Kernel::new(&graph, &signature, &map.next),
            lags,
            starts: Starts::new(model, &[]),
            events: Events::new(model, &[]),
            clock: Clock::default(),
            passed: vec![[0.0; N]; passed.len()],
            trial: vec![[0.0; N]; passed.len()],
            variables: passed,
            next: vec![[0.0; N]; map.next.len()],
            noise: Noise {
                normals: Normals::new(Seed(0)),
                rows: Aligned::zeros(STEPS_OF_NOISE * model.noises),
                rows_a_step: model.noises,
                steps_used: STEPS_OF_NOISE,
            },
            streams: Streams::new(Seed(0)),
            time: 0.0,
            taken: 0,
            next_event: f64::INFINITY,
            failures: [None; N],
        }
    }

    /// The time of the last step taken.
    fn time_of_states(&self, schedule: &Schedule) -> f64 {
        schedule.start + self.taken as f64 * self.step
    }

    fn iterate(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        mut guide: Option<&mut (dyn Guide<N> + '_)>,
    ) {
        let last = steps_by(time, schedule.start, self.step);
        loop {
            if self.next_event.is_finite() {
                self.apply_events(time, side, schedule);
            }
            if self.taken >= last {
                break;
            }
            self.take_step(schedule, guide.as_deref_mut(), None);
        }
        self.time = time;
    }

    fn take_step(
        &mut self,
        schedule: &Schedule,
        guide: Option<&mut (dyn Guide<N> + '_)>,
        proposal: Option<&mut dyn StepProposal<N>>,
    ) {
        let time = self.time_of_states(schedule);
        let (states, rest) = self.passed.split_at_mut(self.next.len());
        self.lags.advance(self.taken, states, rest);
        if !schedule.inputs.is_empty() {
            // Rounding must not leave a step just before the row whose inputs it is to read.
            self.clock.enter(schedule.snapped(time), schedule);
        }
        let noises = self.noise.of_next_step();
        for row in noises.iter_mut() {
            let Some(spread) = self.streams.lattice.normals() else {
                break;
            };
            row.copy_from_slice(&spread[..N]);
        }
        let first_draw = self.passed.len() - self.draws.len();
        let mut draw = |index: usize, passed: &mut [[f64; N]], noises: &[[f32; N]]| {
            let draw = &mut self.draws[index];
            self.clock.write(time, draw.kernel.live());
            passed[first_draw + index] = draw.draw(passed, noises, &mut self.streams);
        };
        let draws = 0..self.passed.len() - first_draw;
        self.clock.write(time, self.kernel.live());
        if let Some(proposal) = proposal {
            for index in draws.clone().filter(|&it| !proposal.is_dependent(it)) {
                draw(index, &mut self.passed, noises);
            }
            proposal.propose(self.kernel.live(), &mut self.passed, noises);
            for index in draws.filter(|&it| proposal.is_dependent(it)) {
                draw(index, &mut self.passed, noises);
            }
        } else {
            draws.for_each(|index| draw(index, &mut self.passed, noises));
        }
        if let Some(guide) = guide {
            let states = self.next.len();
            let trial = &mut self.trial;
            trial.copy_from_slice(&self.passed);
            guide.steer(&self.passed[..states], noises, &mut |from, noises, to| {
                trial[..states].copy_from_slice(&from[..states]);
                self.kernel.call(trial, noises, to);
            });
        }
        self.kernel.call(&self.passed, noises, &mut self.next);
        if self.passed.len() == self.next.len() {
            std::mem::swap(&mut self.passed, &mut self.next);
        } else {
            for (state, next) in self.passed.iter_mut().zip(&self.next) {
                *state = *next;
            }
        }
        self.taken += 1;
        if self.events.has_tests() {
            let times = [schedule.snapped(self.time_of_states(schedule)); N];
            self.events.react(times, 0.0, schedule, &mut self.passed);
        }
        self.note_failures(schedule);
    }

    /// Applies the events of the last step taken. If that is the step of `time`, those past this `side` of it wait.
    fn apply_events(&mut self, time: f64, side: Side, schedule: &Schedule) {
        let is_last = self.taken == steps_by(time, schedule.start, self.step);
        while steps_by(self.next_event, schedule.start, self.step) <= self.taken {
            let now = self.next_event;
            let side = match side {
                _ if !is_last => Side::After,
                Side::Before => return,
                Side::Amid(_) if now > time => return,
                Side::Amid(_) if now < time => Side::After,
                side => side,
            };
            self.events.pass(now, side, schedule, &mut self.passed);
            self.note_failures(schedule);
            if side != Side::After {
                return;
            }
            self.next_event = self.events.next(now, schedule);
        }
    }

    #[inline]
    fn note_failures(&mut self, schedule: &Schedule) {
        // Zero where all is finite, and NaN elsewhere. The compiler would leave a plainer loop scalar in wasm.
        let mut flags = f64x4::ZERO;
        let mut is_sound = true;
        for row in &self.passed {
            let (fours, rest) = row.as_chunks::<4>();
            for &four in fours {
                flags |= f64x4::from_array(four) * f64x4::ZERO;
            }
            is_sound &= rest.iter().all(|value| value.is_finite());
        }
        if !is_sound || flags.is_nan().to_bitmask() != 0 {
            self.fail_lanes(schedule);
        }
    }

    #[cold]
    fn fail_lanes(&mut self, schedule: &Schedule) {
        let time = self.time_of_states(schedule);
        let (rest, draws) = self.passed.split_at(self.passed.len() - self.draws.len());
        let states = &rest[..self.next.len()];
        for (lane, failure) in self.failures.iter_mut().enumerate() {
            let is_faulty = |row: &[f64; N]| !row[lane].is_finite();
            let of_draw = draws.iter().position(is_faulty).map(|draw| Failure {
                time: time - self.step,
                state: draw,
                cause: Cause::InvalidDraw,
            });
            let of_state = states.iter().position(is_faulty).map(|state| Failure {
                time,
                state,
                cause: match states[state][lane].is_nan() {
                    true => Cause::Undefined,
                    false => Cause::BlewUp,
                },
            });
            *failure = failure.or(of_draw).or(of_state);
        }
        for lane in (0..N).filter(|&lane| self.failures[lane].is_some()) {
            self.passed.iter_mut().for_each(|row| row[lane] = f64::NAN);
        }
    }
}

impl<const N: usize> Propagator<N> for Iterated<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed) {
        self.kernel.fix(values);
        for draw in &mut self.draws {
            draw.kernel.fix(values);
        }
        self.passed.fill([0.0; N]);
        let failures = self.starts.write(values, schedule, &mut self.passed);
        self.events
            .begin(values, schedule, &mut self.passed, failures);
        self.lags
            .begin(values, schedule.start, self.step, &self.passed);
        self.noise.normals = Normals::new(seed);
        self.noise.steps_used = STEPS_OF_NOISE;
        self.streams.reseed(seed.stage("draws"));
        self.time = schedule.start;
        self.taken = 0;
        self.next_event = self.events.next(f64::NEG_INFINITY, schedule);
        self.failures = [None; N];
        self.note_failures(schedule);
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        self.iterate(time, side, schedule, None);
    }

    /// Each step is shown, whatever interval is asked for.
    fn stream(
        &mut self,
        time: f64,
        _: f64,
        schedule: &Schedule,
        visit: &mut dyn FnMut(Samples<N>),
    ) {
        for step in self.taken + 1..=steps_by(time, schedule.start, self.step) {
            let now = schedule.snapped(schedule.start + step as f64 * self.step);
            self.advance(now, Side::After, schedule);
            visit(Samples::one(now, self.states()));
        }
        self.advance(time, Side::After, schedule);
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn states(&self) -> &[[f64; N]] {
        &self.passed[..self.next.len()]
    }

    fn restore(&mut self, lane: usize, saved: &[f64], _: &Schedule) {
        let (states, scratch) = self.passed.split_at_mut(self.next.len());
        for (row, value) in states.iter_mut().zip(saved) {
            row[lane] = *value;
        }
        scratch.iter_mut().for_each(|row| row[lane] = 0.0);
        self.failures[lane] = None;
        self.events.failures[lane] = None;
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.events.failures[lane].or(self.failures[lane])
    }

    fn evaluations(&self) -> u64 {
        self.taken
    }
}

impl<const N: usize> Resumable<N> for Iterated<N> {
    fn saved_rows(&self) -> usize {
        self.next.len() + self.lags.past.len()
    }

    fn save(&self, block: &mut [[f64; N]]) {
        let (states, past) = block.split_at_mut(self.next.len());
        states.copy_from_slice(self.states());
        past.copy_from_slice(&self.lags.past);
    }

    fn load(&mut self, time: f64, side: Side, block: &[[f64; N]], schedule: &Schedule) {
        let (states, past) = block.split_at(self.next.len());
        let (own, scratch) = self.passed.split_at_mut(states.len());
        own.copy_from_slice(states);
        scratch.fill([0.0; N]);
        self.lags.past.copy_from_slice(past);
        self.time = time;
        self.taken = steps_by(time, schedule.start, self.step);
        self.events.resume(time, side, schedule, states);
        // Events are on steps, so those of any other step are over half a step away.
        let passed = match side {
            Side::Before => self.time_of_states(schedule) - self.step / 2.0,
            Side::Amid(_) => time.next_down(),
            Side::After => self.time_of_states(schedule) + self.step / 2.0,
        };
        self.next_event = self.events.next(passed, schedule);
        self.failures = [None; N];
        self.note_failures(schedule);
    }

    fn can_be_guided(&self) -> bool {
        self.draws.is_empty()
    }

    fn advance_guided(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        guide: &mut dyn Guide<N>,
    ) {
        self.iterate(time, side, schedule, Some(guide));
    }

    fn lattice(&mut self) -> Option<&mut Lattice> {
        Some(&mut self.streams.lattice)
    }

    fn step_variables(&self) -> &[Variable] {
        &self.variables
    }

    fn advance_proposed(
        &mut self,
        time: f64,
        side: Side,
        schedule: &Schedule,
        proposal: &mut dyn StepProposal<N>,
    ) {
        let last = steps_by(time, schedule.start, self.step);
        if self.taken < last {
            let before = schedule.start + (last - 1) as f64 * self.step;
            self.advance(before, Side::After, schedule);
            self.take_step(schedule, None, Some(proposal));
        }
        self.advance(time, side, schedule);
    }
}
