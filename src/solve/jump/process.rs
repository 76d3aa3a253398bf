//! The propagator of reactions as jumps.

use super::counts::Counts;
use super::direct::{Direct, any_left};
use super::flows::Flows;
use super::leaps::Leaps;
use super::network::{Network, Terms};
use crate::math::{Rng, Seed};
use crate::model::{Model, Variable};
use crate::solve::events::Events;
use crate::solve::{
    Cause, Clock, Failure, Propagator, Resumable, Schedule, Side, Starts, Switches,
};

/// How many single events pass before it is asked again whether a lane should leap.
const EVENTS_BETWEEN_REVIEWS: u64 = 128;
/// Asking costs about ten events, so it waits longer once the answer has been no in every lane.
const EVENTS_AFTER_A_REFUSAL: u64 = 1024;
/// Work is counted in events. A leap or a trial of a slice takes about as long as this many.
const COSTLY_STEP: u64 = 32;
/// A few milliseconds of work.
const WORK_BETWEEN_PAUSES: u64 = 1 << 16;
/// A lane's pace is judged over this much work. It fails if at that pace it would need over `MOST_WORK` to finish.
const WORK_BETWEEN_AUDITS: u64 = 1 << 21;
const MOST_WORK: f64 = 1e9;
/// Above this, not every whole number is a float.
const LARGEST_COUNT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// As shares of the run: the longest slice where anything flows, so that little can hide between its probes, and the
/// shortest, which crosses a switch whose time is not known.
const LONGEST_SLICE: f64 = 1.0 / 64.0;
const SHORTEST_SLICE: f64 = 1e-10;
/// The next slice aims at this share of the allowed change, and is within this factor of the last.
const SAFETY: f64 = 0.8;
const MOST_GROWTH: f64 = 4.0;

pub struct Jumps<const N: usize> {
    direct: Direct<N>,
    leaps: Leaps<N>,
    flows: Flows<N>,
    terms: Terms<N>,
    counts: Counts,
    starts: Starts<N>,
    events: Events<N>,
    switches: Switches<N>,
    clock: Clock,
    /// Whether anything but the reactions themselves changes a rate or a state.
    has_flows: bool,
    rng: Rng,
    /// Where the present slice begins.
    time: f64,
    /// Where it ends, if one is being crossed.
    slice_end: Option<f64>,
    /// The length to try for the next, and the lane that limited the last.
    next_length: f64,
    limiting_lane: usize,
    /// Whether to try a leap before the next single events.
    may_leap: bool,
    /// The time of the next event that has not happened.
    next_event: f64,
    work: u64,
    audit: Audit<N>,
    failures: [Option<Failure>; N],
}

/// How things stood when the lanes' pace was last judged.
struct Audit<const N: usize> {
    work: u64,
    times: [f64; N],
    /// The work spent since then on choosing slices.
    slicing: u64,
}

impl<const N: usize> Jumps<N> {
    /// `tolerance` is the square of the share by which a rate may change within a leap or a slice.
    /// Panics unless the model has reactions.
    pub fn new(model: &Model, tolerance: f64) -> Self {
        let network = Network::new(model);
        let share = tolerance.sqrt();
        let is_clock = |it: &Variable| network.clock_variables.contains(it);
        Self {
            direct: Direct::new(&network),
            leaps: Leaps::new(&network, share),
            flows: Flows::new(model, &network, share),
            terms: Terms::new(&network),
            counts: Counts::new(model),
            starts: Starts::new(model, &[]),
            events: Events::new(model, &[]),
            switches: Switches::among(model, network.graph.clone(), &network.terms()),
            clock: Clock::default(),
            has_flows: !network.drifts.is_empty()
                || network.graph.variables(&network.rates).iter().any(is_clock),
            rng: Seed(0).rng(),
            time: 0.0,
            slice_end: None,
            next_length: f64::INFINITY,
            limiting_lane: 0,
            may_leap: false,
            next_event: f64::INFINITY,
            work: 0,
            audit: Audit::at(0.0, 0),
            failures: [None; N],
        }
    }

    fn set_time(&mut self, time: f64, next_event: f64) {
        self.time = time;
        self.next_event = next_event;
        self.slice_end = None;
        self.audit = Audit::at(time, self.work);
        self.failures = [None; N];
    }

    /// Moves towards `time` until the work done has reached `most_work`. Says whether it has arrived.
    fn reach(&mut self, time: f64, side: Side, schedule: &Schedule, most_work: u64) -> bool {
        while self.work < most_work {
            if self.work >= self.audit.work + WORK_BETWEEN_AUDITS {
                self.fail_slow_lanes(time.max(schedule.end()));
            }
            if let Some(end) = self.slice_end {
                match self.events.has_tests() {
                    true => self.take_tested_step(end, schedule),
                    false => self.take_steps(end),
                }
                if !any_left(self.direct.left()) {
                    self.leave_slice(end);
                }
            } else if self.next_event <= self.time && (self.time < time || side == Side::After) {
                self.apply_events(Side::After, schedule);
                self.next_event = self.events.next(self.next_event, schedule);
            } else if self.time < time {
                self.enter_slice(time.min(self.next_event), schedule);
            } else {
                if self.next_event <= self.time && side != Side::Before {
                    self.apply_events(side, schedule);
                }
                return true;
            }
        }
        false
    }

    fn enter_slice(&mut self, mut end: f64, schedule: &Schedule) {
        if self.has_flows && self.failures.contains(&None) {
            self.clock.enter(self.time, schedule);
            end = end.min(schedule.next_stop(self.time, self.switches.all()));
            end = self.end_of_slice(end, schedule.span().max(end - schedule.start));
            let middle = self.time.midpoint(end);
            self.direct.set_time(middle, &self.clock);
            self.leaps.set_time(middle, &self.clock);
            self.terms.set_time(middle, &self.clock);
            let frame = self.direct.frame();
            self.flows
                .enter(frame, end - self.time, &mut self.terms, &mut self.rng);
        }
        let left = self.direct.frame().left;
        for (left, failure) in left.iter_mut().zip(&self.failures) {
            *left = if failure.is_none() {
                end - self.time
            } else {
                0.0
            };
        }
        self.slice_end = Some(end);
    }

    /// As near to `limit` as the flows allow.
    fn end_of_slice(&mut self, limit: f64, span: f64) -> f64 {
        let shortest = (SHORTEST_SLICE * span).max(self.time.next_up() - self.time);
        loop {
            let wanted = self.next_length.min(LONGEST_SLICE * span).max(shortest);
            let end = limit.min(self.time + wanted);
            let slice = [self.time, end - self.time];
            let states = self.direct.states();
            let excess = self
                .flows
                .excess(states, slice, &self.clock, &mut self.terms);
            self.work += COSTLY_STEP;
            self.audit.slicing += COSTLY_STEP;
            let sound = (0..N).filter(|&lane| self.failures[lane].is_none());
            self.limiting_lane =
                (sound.max_by(|&a, &b| excess[a].total_cmp(&excess[b]))).unwrap_or(0);
            let excess = excess[self.limiting_lane];
            // A slice that a stop has cut short says nothing against a longer one.
            if end < limit || excess > SAFETY {
                let factor = (SAFETY / excess).clamp(1.0 / MOST_GROWTH, MOST_GROWTH);
                self.next_length = slice[1] * factor;
            }
            if excess <= 1.0 || wanted <= shortest {
                return end;
            }
        }
    }

    /// One leap in the lanes that gain by it, and some single events if any other lane has time left.
    fn take_steps(&mut self, end: f64) {
        let mut needs_events = true;
        let mut most_events = EVENTS_BETWEEN_REVIEWS;
        if self.may_leap {
            let frame = self.direct.frame();
            let leapt = self.leaps.leap(frame, &mut self.terms, &mut self.rng);
            let left = self.direct.left();
            needs_events = (0..N).any(|lane| left[lane] > 0.0 && !leapt[lane]);
            self.may_leap = leapt.contains(&true);
            if self.may_leap {
                self.work += COSTLY_STEP;
                self.fail_unbounded_lanes(LARGEST_COUNT, end);
            } else {
                most_events = EVENTS_AFTER_A_REFUSAL;
            }
        }
        if needs_events {
            let taken = self.direct.run(most_events);
            self.work += taken;
            self.may_leap |= taken >= EVENTS_BETWEEN_REVIEWS;
            if self.direct.has_met_a_fault() {
                self.fail_faulty_rates(end);
            }
        }
    }

    /// A model with a `when` never leaps, since any one reaction may set that off.
    fn take_tested_step(&mut self, end: f64, schedule: &Schedule) {
        self.direct.run_one();
        self.work += 1;
        if self.direct.has_met_a_fault() {
            self.fail_faulty_rates(end);
        }
        let times = std::array::from_fn(|lane| self.time_of(lane, end));
        let states = self.direct.frame().states;
        if self
            .events
            .react(times, 0.0, schedule, states)
            .contains(&true)
        {
            self.settle_counts(Some(&self.events.applied.clone()));
        }
    }

    fn leave_slice(&mut self, end: f64) {
        if self.has_flows {
            let frame = self.direct.frame();
            self.flows
                .leave(frame, end - self.time, &mut self.terms, &mut self.rng);
            self.fail_unbounded_lanes(f64::MAX, end);
        }
        self.time = end;
        self.slice_end = None;
    }

    fn apply_events(&mut self, side: Side, schedule: &Schedule) {
        let states = self.direct.frame().states;
        self.events.pass(self.next_event, side, schedule, states);
        self.settle_counts(Some(&self.events.applied.clone()));
    }

    fn settle_counts(&mut self, events: Option<&[usize]>) {
        for lane in 0..N {
            let states = self.direct.frame().states;
            let fault = self.counts.settle(states, lane, events, &mut self.rng);
            if let Some((state, cause)) = fault {
                self.fail(lane, self.time, state, cause);
            } else if let Some(earlier) = self.failures[lane] {
                // An event may have set its states.
                self.fail(lane, earlier.time, earlier.state, earlier.cause);
            }
        }
        self.fail_unbounded_lanes(f64::MAX, self.time);
    }

    /// How far a lane has come in the slice that ends at `end`.
    fn time_of(&self, lane: usize, end: f64) -> f64 {
        match self.slice_end {
            Some(_) => end - self.direct.left()[lane].max(0.0),
            None => self.time,
        }
    }

    /// Only a lane's first failure is kept.
    #[cold]
    fn fail(&mut self, lane: usize, time: f64, state: usize, cause: Cause) {
        self.failures[lane].get_or_insert(Failure { time, state, cause });
        let frame = self.direct.frame();
        frame.states.iter_mut().for_each(|row| row[lane] = f64::NAN);
        frame.left[lane] = 0.0;
    }

    fn fail_unbounded_lanes(&mut self, largest: f64, end: f64) {
        let is_bounded = |value: f64| value.abs() <= largest;
        let values = self.direct.states().as_flattened().iter();
        if values.fold(true, |all, &value| all & is_bounded(value)) {
            return;
        }
        for lane in 0..N {
            let states = self.direct.states();
            let is_faulty = |(state, row): &(usize, &[f64; N])| {
                !row[lane].is_finite() || (!is_bounded(row[lane]) && self.counts.includes(*state))
            };
            if let Some((state, row)) = states.iter().enumerate().find(is_faulty) {
                let cause = match row[lane].is_nan() {
                    true => Cause::Undefined,
                    false => Cause::BlewUp,
                };
                self.fail(lane, self.time_of(lane, end), state, cause);
            }
        }
    }

    fn fail_faulty_rates(&mut self, end: f64) {
        self.terms.evaluate(self.direct.states());
        for lane in 0..N {
            if self.failures[lane].is_none()
                && let Some((reaction, cause)) = self.terms.fault(lane)
            {
                self.fail(lane, end, reaction, cause);
            }
        }
    }

    /// Fails the lanes that at their present pace would not reach `finish` in any reasonable time.
    #[cold]
    fn fail_slow_lanes(&mut self, finish: f64) {
        let end = self.slice_end.unwrap_or(self.time);
        let times: [f64; N] = std::array::from_fn(|lane| self.time_of(lane, end));
        let work = self.work - self.audit.work;
        // Lanes share their slices, so only the one that keeps those short is to blame for them.
        let is_slicing = self.audit.slicing > work / 2;
        self.terms.evaluate(self.direct.states());
        for (lane, time) in times.into_iter().enumerate() {
            let progress = time - self.audit.times[lane];
            let is_slow = (finish - time) * work as f64 > MOST_WORK * progress;
            if self.failures[lane].is_some() || !is_slow {
                continue;
            } else if let Some((reaction, cause)) = self.terms.fault(lane) {
                self.fail(lane, time, reaction, cause);
            } else if is_slicing && lane == self.limiting_lane {
                self.fail(lane, time, 0, Cause::TooManySlices);
            } else if !is_slicing && time < end {
                let rates = self.terms.rates();
                let quickest =
                    (0..rates.len()).max_by(|&a, &b| rates[a][lane].total_cmp(&rates[b][lane]));
                self.fail(lane, time, quickest.unwrap_or(0), Cause::TooManyJumps);
            }
        }
        self.audit = Audit {
            times,
            ..Audit::at(self.time, self.work)
        };
    }
}

impl<const N: usize> Audit<N> {
    fn at(time: f64, work: u64) -> Self {
        Self {
            work,
            times: [time; N],
            slicing: 0,
        }
    }
}

impl<const N: usize> Propagator<N> for Jumps<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, seed: Seed) {
        self.direct.begin(values, seed);
        self.leaps.fix(values);
        self.terms.fix(values);
        if self.has_flows {
            self.switches.fix(values);
        }
        self.rng = seed.stage("leaps").rng();
        self.work = 0;
        self.next_length = f64::INFINITY;
        self.may_leap = false;
        let states = self.direct.frame().states;
        let failures = self.starts.write(values, schedule, states);
        self.events.begin(values, schedule, states, failures);
        let first_event = self.events.next(f64::NEG_INFINITY, schedule);
        self.set_time(schedule.start, first_event);
        self.settle_counts(None);
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        self.reach(time, side, schedule, u64::MAX);
    }

    fn advance_briefly(&mut self, time: f64, side: Side, schedule: &Schedule) -> bool {
        self.reach(time, side, schedule, self.work + WORK_BETWEEN_PAUSES)
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn states(&self) -> &[[f64; N]] {
        self.direct.states()
    }

    fn restore(&mut self, lane: usize, saved: &[f64], _: &Schedule) {
        for (row, value) in self.direct.frame().states.iter_mut().zip(saved) {
            row[lane] = *value;
        }
        self.failures[lane] = None;
        self.events.failures[lane] = None;
    }

    fn failure(&self, lane: usize) -> Option<Failure> {
        self.events.failures[lane].or(self.failures[lane])
    }

    fn evaluations(&self) -> u64 {
        self.work
    }
}

impl<const N: usize> Resumable<N> for Jumps<N> {
    fn load(&mut self, time: f64, side: Side, block: &[[f64; N]], schedule: &Schedule) {
        let passed = match side {
            Side::After => time,
            _ => time.next_down(),
        };
        self.set_time(time, self.events.next(passed, schedule));
        self.events.resume(time, side, schedule, block);
        self.direct.frame().states.copy_from_slice(block);
        self.fail_unbounded_lanes(f64::MAX, time);
    }
}
