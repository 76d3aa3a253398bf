//! The propagator of a delay equation: adaptive steps that land on each discontinuity and its echoes.

use super::breaks::Breaks;
use super::control::ErrorControl;
use super::equations::Equations;
use crate::math::Seed;
use crate::model::Model;
use crate::solve::events::Events;
use crate::solve::moving_events::Due;
use crate::solve::ode::MovingSwitches;
use crate::solve::tsit5::{A2, A3, A4, A5, A6, B, C, ERROR};
use crate::solve::{Cause, Failure, Propagator, Schedule, Side, Starts, Switches};

/// How many steps may be tried between two times that are asked for.
const MOST_STEPS: u32 = 200_000;
/// The usual bounds on how a step's length follows from the last, and the usual margin below what its error allows.
const MOST_GROWTH: f64 = 5.0;
const LEAST_GROWTH: f64 = 0.2;
const SAFETY: f64 = 0.9;
/// The first step, as a share of the span. Error control soon corrects it.
const FIRST_STEP: f64 = 1e-3;
/// A step that is longer than a delay reads its own polynomial, and is repeated at most this often until that settles.
const MOST_PASSES: usize = 6;
/// Stages keep this many of the schedule's margins from a step's ends, so that they see a discontinuity from inside.
const INSET_MARGINS: f64 = 2.0;
/// A step of this many insets is kept whatever its error, to get across a switch that the states set off.
const SHORTEST_INSETS: f64 = 64.0;
/// A state that fails beyond this size has blown up, and one that fails below it has met an undefined rate.
const BLOWN_UP: f64 = 1e12;
/// The tests of `when` are read this many times in a step, so that a brief excursion is seen.
const LOOKS: u32 = 16;
/// As a share of the span: the step after such an event, and the time within which it must not come again.
const STEP_AFTER_EVENT: f64 = 1e-7;
const CHATTER: f64 = 1e-6;

pub struct Dde {
    equations: Equations,
    starts: Starts<1>,
    events: Events<1>,
    /// The events so far whose times move with the unknowns, as their first echoes then do.
    moved: Vec<Due<1>>,
    switches: Switches<1>,
    moving_switches: MovingSwitches<1>,
    breaks: Breaks,
    control: ErrorControl,
    states: usize,
    /// The solution at `reached`, and at the end of the step being tried.
    solution: Vec<f64>,
    end: Vec<f64>,
    /// Each stage's. The first is that at `reached`.
    rates: [Vec<f64>; 7],
    errors: Vec<f64>,
    reached: f64,
    /// The next time that no step may cross, and whether it is the schedule's and not only an echo.
    stop: f64,
    is_scheduled: bool,
    next_step: f64,
    span: f64,
    /// The time last asked for, and the solution there.
    time: f64,
    output: Vec<[f64; 1]>,
    failure: Option<Failure>,
    watcher: Option<Watcher>,
}

type Watcher = Box<dyn FnMut(f64, &[f64])>;

impl Dde {
    /// It also follows the states' sensitivities to the unknowns in `directions`.
    pub fn new(model: &Model, tolerance: f64, directions: &[usize]) -> Self {
        let states = model.states.len();
        let zeros = vec![0.0; states * (1 + directions.len())];
        Self {
            equations: Equations::new(model, directions),
            starts: Starts::new(model, directions),
            events: Events::new(model, directions),
            moved: Vec::new(),
            switches: Switches::new(model),
            moving_switches: MovingSwitches::new(model, directions),
            breaks: Breaks::default(),
            control: ErrorControl::new(states, zeros.len(), tolerance),
            states,
            solution: zeros.clone(),
            end: zeros.clone(),
            rates: std::array::from_fn(|_| zeros.clone()),
            output: vec![[0.0]; zeros.len()],
            errors: zeros,
            reached: 0.0,
            stop: 0.0,
            is_scheduled: true,
            next_step: 0.0,
            span: 0.0,
            time: 0.0,
            failure: None,
            watcher: None,
        }
    }

    /// Shows `watcher` the time and the states after each step.
    pub fn watch_steps(&mut self, watcher: impl FnMut(f64, &[f64]) + 'static) {
        self.watcher = Some(Box::new(watcher));
    }

    fn inset(&self, schedule: &Schedule) -> f64 {
        let size = self.reached.abs().max(schedule.start.abs());
        INSET_MARGINS * schedule.margin(size + self.longest_delay())
    }

    fn longest_delay(&self) -> f64 {
        self.equations.lengths().iter().copied().fold(0.0, f64::max)
    }

    fn fail(&self, component: usize, cause: Cause) -> Failure {
        Failure {
            time: self.reached,
            state: component % self.states,
            cause,
        }
    }

    fn run_to(&mut self, time: f64, side: Side, schedule: &Schedule) -> Result<(), Failure> {
        let mut tried = 0;
        loop {
            let is_at_stop = self.reached == self.stop;
            if self.reached > time || (self.reached == time && !(is_at_stop && side == Side::After))
            {
                if self.reached == time && is_at_stop && side != Side::Before {
                    let states = self.solution.as_chunks_mut().0;
                    self.events.pass(time, side, schedule, states);
                }
                return self.events.failures[0].map_or(Ok(()), Err);
            }
            if is_at_stop {
                self.cross(schedule);
                continue;
            }
            let from = self.reached;
            self.step(&mut tried, schedule)?;
            let is_cut = self.events.has_tests() && self.cut_at_threshold(from, schedule);
            self.show_to_watcher();
            if is_cut {
                self.react(schedule)?;
                self.show_to_watcher();
            }
        }
    }

    fn show_to_watcher(&mut self) {
        if let Some(watcher) = &mut self.watcher {
            self.end.copy_from_slice(&self.solution);
            self.control.clamp(&mut self.end);
            watcher(self.reached, &self.end[..self.states]);
        }
    }

    /// Goes back to the first time in the last step at which a test came to hold, if there is one before the stop.
    fn cut_at_threshold(&mut self, from: f64, schedule: &Schedule) -> bool {
        let mut before = from;
        for left in (0..LOOKS).rev() {
            let mut after =
                self.reached - (self.reached - from) * f64::from(left) / f64::from(LOOKS);
            if !self.is_set_off(after, schedule) {
                self.events.thresholds().take_new();
                before = after;
                continue;
            }
            while before.next_up() < after && after - before > schedule.margin(after) {
                let middle = before.midpoint(after);
                match self.is_set_off(middle, schedule) {
                    true => after = middle,
                    false => before = middle,
                }
            }
            if after == self.stop {
                return false;
            }
            self.is_set_off(after, schedule);
            self.solution.copy_from_slice(&self.end);
            self.reached = after;
            return true;
        }
        false
    }

    /// Whether a test has come to hold by a time in the last step. It leaves the solution then in `end`.
    fn is_set_off(&mut self, time: f64, schedule: &Schedule) -> bool {
        let mut last_step = usize::MAX;
        let moment = self.equations.past.at(time, &mut last_step);
        for (component, value) in self.end.iter_mut().enumerate() {
            *value = moment.value(component);
        }
        let thresholds = self.events.thresholds();
        thresholds.read([time], 0.0, schedule, self.end.as_chunks().0);
        thresholds.is_any_new()
    }

    /// Applies the events that the states have set off, and goes on from there.
    fn react(&mut self, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.reached;
        let states = self.solution.as_chunks_mut().0;
        self.events.react([time], 0.0, schedule, states);
        for event in self.events.applied.clone() {
            self.events.note_time(event, time, CHATTER * self.span)?;
        }
        let margin = 2.0 * self.inset(schedule);
        self.breaks.echo(time, 0, self.equations.lengths(), margin);
        self.next_step = STEP_AFTER_EVENT * self.span;
        self.restart(schedule);
        Ok(())
    }

    /// Does what happens at the stop that has been reached, and finds the next.
    fn cross(&mut self, schedule: &Schedule) {
        let time = self.reached;
        let inset = self.inset(schedule);
        let is_start = time == schedule.start;
        let mut order = if is_start || self.events.next(time.next_down(), schedule) == time {
            0
        } else if self.is_scheduled {
            1
        } else {
            u8::MAX
        };
        let mut motion = self.moving_switches.delays(time, inset);
        while let Some(echo) = self.breaks.take_by(time + inset) {
            order = order.min(echo.order);
            if echo.order == 1 && motion.is_none() {
                let mut gradient = self.equations.length_gradient(echo.delay);
                let source = echo.time - self.equations.lengths()[echo.delay];
                let moved = self
                    .moved
                    .iter()
                    .find(|it| (it.time - source).abs() <= inset);
                for (slope, delay) in gradient
                    .iter_mut()
                    .zip(moved.iter().flat_map(|it| &it.delays))
                {
                    *slope += delay;
                }
                motion = gradient
                    .iter()
                    .any(|&slope| slope != 0.0)
                    .then_some(gradient);
            }
        }
        if let Some(gradient) = motion.filter(|_| !is_start) {
            self.jump_sensitivities(&gradient, inset);
        }
        while let Some(due) = self.events.take_due(time, Side::After, schedule) {
            let moves = !is_start && due.delays.iter().any(|&delay| delay != 0.0);
            if moves {
                self.carry(&due, 1.0, inset);
            }
            let states = self.solution.as_chunks_mut().0;
            self.events.apply(&due, schedule, states);
            if moves {
                self.carry(&due, -1.0, inset);
                self.moved.push(due);
            }
        }
        let states = self.solution.as_chunks_mut().0;
        if self.events.react([time], 0.0, schedule, states) == [true] {
            order = 0;
        }
        self.breaks
            .echo(time, order, self.equations.lengths(), 2.0 * inset);
        self.restart(schedule);
    }

    fn carry(&mut self, due: &Due<1>, sign: f64, inset: f64) {
        let rates = &mut self.rates[0];
        self.equations
            .evaluate(self.reached + 2.0 * inset, &self.solution, rates);
        due.carry(&mut self.solution, &rates[..self.states], sign);
    }

    /// Where the rates jump at a time that moves with the unknowns, the sensitivities jump by (f⁻ − f⁺) ∂time.
    fn jump_sensitivities(&mut self, gradient: &[f64], inset: f64) {
        let [before, after, ..] = &mut self.rates;
        self.equations
            .evaluate(self.reached - 2.0 * inset, &self.solution, before);
        self.equations
            .evaluate(self.reached + 2.0 * inset, &self.solution, after);
        let blocks = self.solution.chunks_exact_mut(self.states).skip(1);
        for (block, slope) in blocks.zip(gradient) {
            for (state, sensitivity) in block.iter_mut().enumerate() {
                *sensitivity += (before[state] - after[state]) * slope;
            }
        }
    }

    /// Goes on from `reached`, where the solution and its rates may have jumped.
    fn restart(&mut self, schedule: &Schedule) {
        let inset = self.inset(schedule);
        self.control.note(&self.solution);
        self.equations.clock.enter(self.reached, schedule);
        // A delay of nearly nothing reads the present, so that must be in the past already.
        self.rates.iter_mut().for_each(|rates| rates.fill(0.0));
        self.equations
            .past
            .push(self.reached, 1.0, &self.solution, &self.rates);
        self.equations.evaluate(
            self.reached + 2.0 * inset,
            &self.solution,
            &mut self.rates[0],
        );
        self.equations.past.pop();
        let scheduled = schedule.next_stop(self.reached, self.switches.all());
        let scheduled = scheduled.min(self.events.next_own(self.reached));
        self.is_scheduled = scheduled <= self.breaks.next() + inset;
        self.stop = if self.is_scheduled {
            scheduled
        } else {
            self.breaks.next()
        };
    }

    /// Takes one step, as long as its error allows.
    fn step(&mut self, tried: &mut u32, schedule: &Schedule) -> Result<(), Failure> {
        let inset = self.inset(schedule);
        let shortest = SHORTEST_INSETS * inset;
        let mut most_growth = MOST_GROWTH;
        loop {
            let wanted = self.next_step.clamp(shortest, self.span.max(shortest));
            let lands = wanted + shortest >= self.stop - self.reached;
            let length = if lands {
                self.stop - self.reached
            } else {
                wanted
            };
            let (error, culprit) = self.attempt(length, inset);
            *tried += 1;
            let is_forced = wanted == shortest;
            if error.is_nan() && is_forced {
                let has_grown = self.solution[culprit].abs() > BLOWN_UP;
                let cause = if has_grown {
                    Cause::BlewUp
                } else {
                    Cause::Undefined
                };
                return Err(self.fail(culprit, cause));
            } else if *tried > MOST_STEPS {
                return Err(self.fail(culprit, Cause::TooStiffForDelays));
            }
            let growth = if error.is_nan() {
                LEAST_GROWTH
            } else {
                SAFETY * libm::pow(error, -0.2)
            };
            self.next_step = length * growth.clamp(LEAST_GROWTH, most_growth);
            if error <= 1.0 || is_forced {
                if lands && growth >= 1.0 {
                    self.next_step = self.next_step.max(wanted);
                }
                let horizon = self.reached - self.longest_delay() - shortest;
                self.equations.past.forget_before(horizon);
                self.reached = if lands {
                    self.stop
                } else {
                    self.reached + length
                };
                std::mem::swap(&mut self.solution, &mut self.end);
                self.rates.swap(0, 6);
                self.control.note(&self.solution);
                return Ok(());
            }
            self.equations.past.pop();
            most_growth = 1.0;
        }
    }

    /// Tries a step, and adds it to the past. Returns its error as a share of what is allowed, and whose that is.
    fn attempt(&mut self, length: f64, inset: f64) -> (f64, usize) {
        let is_onset = length <= FIRST_STEP * self.control.tolerance.sqrt() * self.span;
        let overlaps = self
            .equations
            .lengths()
            .iter()
            .any(|&delay| delay < length - inset);
        // The first guess at the step is a straight line.
        let (first, later) = self.rates.split_first_mut().expect("there are stages");
        later
            .iter_mut()
            .for_each(|rates| rates.copy_from_slice(first));
        self.equations
            .past
            .push(self.reached, length, &self.solution, &self.rates);
        let mut unsettled = (0.0, 0);
        for pass in 0..if overlaps { MOST_PASSES } else { 1 } {
            self.errors.copy_from_slice(&self.end);
            self.evaluate_stages(length, inset);
            self.equations.past.pop();
            self.equations
                .past
                .push(self.reached, length, &self.solution, &self.rates);
            if pass > 0 {
                for (change, end) in self.errors.iter_mut().zip(&self.end) {
                    *change -= end;
                }
                unsettled = self
                    .control
                    .measure(&self.solution, &self.end, &self.errors, is_onset);
                if unsettled.0 <= LEAST_GROWTH || unsettled.0.is_nan() {
                    break;
                }
            }
        }
        self.errors.fill(0.0);
        add_stages(&mut self.errors, length, &ERROR, &self.rates);
        let error = self
            .control
            .measure(&self.solution, &self.end, &self.errors, is_onset);
        if unsettled.0 > error.0 {
            unsettled
        } else {
            error
        }
    }

    fn evaluate_stages(&mut self, length: f64, inset: f64) {
        let rows: [&[f64]; 6] = [&A2, &A3, &A4, &A5, &A6, &B];
        let latest = length - (2.0 * inset).min(length / 2.0);
        for (stage, (weights, share)) in (1..).zip(rows.iter().zip(C.iter().chain([&1.0]))) {
            for (end, begin) in self.end.iter_mut().zip(&self.solution) {
                *end = *begin;
            }
            add_stages(&mut self.end, length, weights, &self.rates);
            let time = self.reached + (share * length).min(latest);
            self.equations
                .evaluate(time, &self.end, &mut self.rates[stage]);
        }
    }

    fn write_output(&mut self) {
        let output = self.output.as_flattened_mut();
        if self.failure.is_some() {
            return output.fill(f64::NAN);
        }
        if self.time < self.reached {
            let mut last_step = usize::MAX;
            let moment = self.equations.past.at(self.time, &mut last_step);
            for (component, value) in output.iter_mut().enumerate() {
                *value = moment.value(component);
            }
        } else {
            output.copy_from_slice(&self.solution);
        }
        self.control.clamp(output);
    }
}

fn add_stages(sum: &mut [f64], length: f64, weights: &[f64], rates: &[Vec<f64>]) {
    for (weight, rates) in weights.iter().zip(rates) {
        for (sum, rate) in sum.iter_mut().zip(rates) {
            *sum += length * weight * rate;
        }
    }
}

impl Propagator<1> for Dde {
    fn begin(&mut self, values: &[[f64; 1]], schedule: &Schedule, _: Seed) {
        let states = self.solution.as_chunks_mut().0;
        let failures = self.starts.write(values, schedule, states);
        self.events.begin(values, schedule, states, failures);
        self.moved.clear();
        self.equations.begin(values, schedule.start, &self.solution);
        self.switches.fix(values);
        self.moving_switches.fix(values);
        self.breaks.clear();
        self.control.reset();
        self.reached = schedule.start;
        self.stop = schedule.start;
        self.time = schedule.start;
        self.span = if schedule.span() > 0.0 {
            schedule.span()
        } else {
            1.0
        };
        self.next_step = FIRST_STEP * self.span;
        let mut lengths = self.equations.lengths().iter();
        let negative = lengths.position(|length| !(0.0..f64::INFINITY).contains(length));
        self.failure = negative.map(|delay| Failure {
            time: schedule.start,
            state: delay,
            cause: Cause::NegativeDelay,
        });
        self.failure = self.failure.or(self.events.failures[0]);
        self.write_output();
    }

    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        if self.failure.is_none() {
            self.failure = self.run_to(time, side, schedule).err();
        }
        self.time = time;
        self.write_output();
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn states(&self) -> &[[f64; 1]] {
        &self.output
    }

    /// The past stays as it was, so this is a jump, as at an event.
    fn restore(&mut self, _: usize, saved: &[f64], schedule: &Schedule) {
        self.solution.copy_from_slice(saved);
        self.reached = self.time;
        self.failure = None;
        self.events.failures = [None];
        let margin = 2.0 * self.inset(schedule);
        self.breaks
            .echo(self.time, 0, self.equations.lengths(), margin);
        self.restart(schedule);
        self.write_output();
    }

    fn failure(&self, _: usize) -> Option<Failure> {
        self.events.failures[0].or(self.failure)
    }

    fn evaluations(&self) -> u64 {
        self.equations.evaluations
    }
}
