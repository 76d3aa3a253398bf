//! From one point of a mesh to the next, and back again by the discrete adjoint.
//!
//! Steps are fixed during a fit, so the loss is a smooth function of the parameters and its gradient is exact. Going
//! forward pushes records on a stack, and going back pops them. Once the stack has grown, nothing allocates.

use super::field::copy;
use super::jumps::{SettledStart, clock_rates, jump};
use super::linearised::{Cotangent, Linearised};
use super::mesh::Mesh;
use super::observer::Observer;
use super::problem::TrainingProblem;
use super::runge_kutta::{RungeKutta, Step};
use super::switches::MovingSwitches;
use crate::error::Error;
use crate::kernel::Kernel;
use crate::problem::{Prior, Transform};
use crate::solve::{Cause, Clock, Failure, MovingEvents};
use std::ops::Range;

/// The least and the most of a step by which its stages keep from its ends.
const LEAST_MARGIN: f64 = 1e-9;
const MOST_MARGIN: f64 = 0.25;
/// Doubling stops at this many steps in one interval, or at the second number if the study gives a tolerance.
const MOST_STEPS: u32 = 256;
const MOST_STEPS_FOR_TOLERANCE: u32 = 4096;

pub struct Stepper<'a> {
    pub problem: &'a TrainingProblem,
    /// How many steps lead up to each point of each mesh.
    pub steps: Vec<Vec<u32>>,
    /// The present augmented states, in the solver's coordinates.
    pub states: Vec<f64>,
    pub observer: Observer<'a>,
    /// How much of the stack is in use.
    pub top: usize,
    stack: Vec<f64>,
    method: RungeKutta,
    switches: MovingSwitches,
    /// One for each of the model's events, and a last for its starts.
    jumps: Vec<Linearised>,
    jump_cotangents: Vec<f64>,
    settled_start: Option<SettledStart>,
    moving: MovingEvents<1>,
    /// The unknowns that those events' times depend on.
    timing_unknowns: Vec<usize>,
    /// For each event that moves, how fast what it sets changes with its time.
    clock_rates: Vec<Option<Kernel<1>>>,
    /// Whether the present run's events have valid times.
    has_valid_times: bool,
    clock: Clock,
    transform: Transform,
    /// Each unknown's value, and its slope with respect to its parameter.
    unknowns: Vec<f64>,
    slopes: Vec<f64>,
    /// The present replicate, and its own values of the unknowns.
    replicate: usize,
    pub own_unknowns: Vec<f64>,
}

/// Where a run left the finite numbers.
#[derive(Clone, Copy)]
pub struct Divergence {
    pub time: f64,
    pub state: usize,
}

impl Divergence {
    /// For a run whose states stayed finite, while what was made of them did not.
    pub fn by_the_end(problem: &TrainingProblem) -> Self {
        Self {
            time: problem.meshes[0].cut(),
            state: 0,
        }
    }

    pub fn explain(self, problem: &TrainingProblem) -> Error {
        let failure = Failure {
            time: self.time,
            state: self.state,
            cause: Cause::BlewUp,
        };
        let hint = match problem.solver.settings.step {
            Some(_) => {
                "`step` under `[solver]` may be too long. If not, check the known terms, their constants and the starts."
            }
            None => {
                "It does so before anything is learned, so check the known terms, their constants and the starts."
            }
        };
        failure.explain(&problem.model).hint(hint)
    }
}

impl<'a> Stepper<'a> {
    pub fn new(problem: &'a TrainingProblem) -> Self {
        let model = &problem.model;
        let starts = model.starts();
        let events = model.events.iter().map(|event| &event.states);
        let jumps = events.chain([&starts]).map(|to| jump(problem, to));
        let steps = problem.meshes.iter();
        let steps = steps.map(|mesh| problem.solver.first_steps(mesh));
        let unknowns = vec![0.0; model.unknowns.len()];
        let timings = model.events.iter().flat_map(|event| event.timing_nodes());
        let timing_unknowns = model.graph.unknowns(&timings.collect::<Vec<_>>());
        let clock_rates = model.events.iter().map(|event| {
            model
                .is_moving(event)
                .then(|| clock_rates(problem, &event.states))
        });
        Self {
            problem,
            settled_start: SettledStart::new(problem),
            moving: MovingEvents::new(model, &timing_unknowns),
            timing_unknowns,
            clock_rates: clock_rates.collect(),
            has_valid_times: true,
            steps: steps.collect(),
            states: vec![0.0; problem.augmented_states()],
            observer: Observer::new(problem),
            top: 0,
            stack: Vec::new(),
            method: RungeKutta::new(problem),
            switches: MovingSwitches::new(problem),
            jumps: jumps.collect(),
            jump_cotangents: vec![0.0; problem.states()],
            clock: Clock::default(),
            transform: Transform::new(&mut Prior::new(model)),
            slopes: unknowns.clone(),
            own_unknowns: unknowns.clone(),
            unknowns,
            replicate: 0,
        }
    }

    fn mesh(&self) -> &'a Mesh {
        &self.problem.meshes[self.replicate]
    }

    /// Sets the parameters, and returns the unknowns' values.
    pub fn set(&mut self, parameters: &[f64]) -> &[f64] {
        let own = &mut self.method.field.weights;
        let (weights, free) = parameters.split_at(own.len());
        own.copy_from_slice(weights);
        self.transform.to_point(free, &mut self.unknowns);
        self.transform.slopes(free, &mut self.slopes);
        &self.unknowns
    }

    /// Turns to a replicate, whose first point comes next.
    pub fn select(&mut self, replicate: usize) {
        self.replicate = replicate;
        let mesh = self.mesh();
        mesh.bind(&self.unknowns, &mut self.own_unknowns);
        self.method.field.fix(&self.own_unknowns);
        self.switches.fix(&self.own_unknowns, mesh);
        self.observer.fix(&self.own_unknowns);
        for jump in &mut self.jumps {
            jump.fix(&self.own_unknowns);
        }
        for kernel in self.clock_rates.iter_mut().flatten() {
            kernel.fix_one(&self.own_unknowns);
        }
        let values = self.own_unknowns[..self.problem.model.run_unknowns()]
            .as_chunks()
            .0;
        let schedule = &mesh.condition.schedule;
        self.has_valid_times = self.moving.fix(values, schedule) == [None];
        if let Some(start) = &mut self.settled_start {
            start.fix(values, schedule);
        }
        self.states.fill(0.0);
        self.top = 0;
    }

    pub fn multiply_steps(&mut self, factor: u32) {
        for steps in self.steps.iter_mut().flatten() {
            *steps *= factor;
        }
    }

    /// Moves the states to a point, from the one before it or from nothing.
    pub fn forward(&mut self, point: usize) {
        let mesh = self.mesh();
        let now = &mesh.points[point];
        if point == 0 {
            self.start();
        } else {
            let before = &mesh.points[point - 1];
            for (state, place) in self.problem.kept_in(before.slot) {
                self.states[place] = self.states[state];
            }
            self.clock.enter(before.time, &mesh.condition.schedule);
        }
        let steps = self.steps[self.replicate][point];
        let mut time = mesh.points[point.saturating_sub(1)].time;
        for event in self.moving_events_to(point) {
            let next = self.moving.all()[event].time;
            self.travel(time, next, steps);
            self.apply_moving(event);
            time = next;
        }
        self.travel(time, now.time, steps);
        for it in &now.events {
            self.apply(it.event, it.time, it.dose);
        }
    }

    /// Pulls a cotangent back across what [`Self::forward`] did for a point after it filled its slot, and pops those
    /// records. The states' part is replaced; the unknowns' part and the weights' `gradient` are added to.
    pub fn backward(&mut self, point: usize, cotangent: &mut Cotangent, gradient: &mut [f64]) {
        let points = &self.mesh().points;
        for occurrence in points[point].events.iter().rev() {
            self.pull_back_jump(occurrence.event, cotangent);
        }
        let steps = self.steps[self.replicate][point];
        let mut time = points[point].time;
        for event in self.moving_events_to(point).rev() {
            let earlier = self.moving.all()[event].time;
            self.pull_back_travel(earlier, time, steps, cotangent, gradient);
            self.pull_back_moving(event, cotangent);
            time = earlier;
        }
        let from = points[point.saturating_sub(1)].time;
        self.pull_back_travel(from, time, steps, cotangent, gradient);
        match &self.settled_start {
            _ if point > 0 => {}
            Some(start) => start.pull_back(cotangent),
            None => self.pull_back_jump(self.jumps.len() - 1, cotangent),
        }
    }

    fn start(&mut self) {
        match &self.settled_start {
            Some(start) => copy(start.states(), &mut self.states),
            None => self.apply(self.jumps.len() - 1, self.mesh().start(), None),
        }
        self.clock
            .enter(self.mesh().start(), &self.mesh().condition.schedule);
        if !self.has_valid_times {
            self.states.fill(f64::NAN);
        }
    }

    /// The events with times of their own that lie on the way to a point, or at it.
    #[inline]
    fn moving_events_to(&self, point: usize) -> Range<usize> {
        let points = &self.mesh().points;
        let from = match point {
            0 => points[0].time.next_down(),
            _ => points[point - 1].time,
        };
        self.moving.count_by(from)..self.moving.count_by(points[point].time)
    }

    /// Takes so many steps in each part of an interval that its switches leave.
    fn travel(&mut self, mut time: f64, to: f64, steps: u32) {
        for stop in self.switches.between(time, to) {
            let switch = self.switches.time(stop);
            self.integrate(time, switch, steps);
            self.record_both_sides(switch);
            time = switch;
        }
        self.integrate(time, to, steps);
    }

    fn pull_back_travel(
        &mut self,
        from: f64,
        mut time: f64,
        steps: u32,
        cotangent: &mut Cotangent,
        gradient: &mut [f64],
    ) {
        for stop in self.switches.between(from, time).rev() {
            let switch = self.switches.time(stop);
            self.pull_back_steps(switch, time, steps, cotangent, gradient);
            self.pull_back_switch(stop, cotangent);
            time = switch;
        }
        self.pull_back_steps(from, time, steps, cotangent, gradient);
    }

    /// Moves forward like [`Self::forward`], having doubled the steps until doubling them again would move no state
    /// by more than `tolerance` of its size. Returns whether that was achieved.
    pub fn forward_refined(&mut self, point: usize, tolerance: f64) -> bool {
        let most = match self.problem.solver.settings.tolerance {
            Some(_) => MOST_STEPS_FOR_TOLERANCE,
            None => MOST_STEPS,
        };
        let before = self.states.clone();
        let original = self.steps[self.replicate][point];
        let mut steps = original;
        let mut coarse = self.scaled_solution(point, &before, steps);
        let mut is_met = steps == 0 || before.iter().any(|state| !state.is_finite());
        while !is_met {
            let fine = self.scaled_solution(point, &before, 2 * steps);
            let agree = |(coarse, fine): (&f64, &f64)| {
                (coarse - fine).abs() <= tolerance * fine.abs().max(1.0)
            };
            is_met = coarse.iter().zip(&fine).all(agree);
            if is_met || steps >= most {
                break;
            }
            steps *= 2;
            coarse = fine;
        }
        // More steps are no cure for a blow-up.
        if coarse.iter().any(|state| !state.is_finite()) {
            steps = original;
        }
        self.scaled_solution(point, &before, steps);
        is_met
    }

    /// Goes to a point from the states `before` in so many steps, which it keeps. Returns each state over its scale.
    fn scaled_solution(&mut self, point: usize, before: &[f64], steps: u32) -> Vec<f64> {
        self.states.copy_from_slice(before);
        self.top = 0;
        self.steps[self.replicate][point] = steps;
        self.forward(point);
        let scaled = |state: usize| self.states[state] / self.problem.solver_scale(state);
        (0..self.problem.states()).map(scaled).collect()
    }

    /// Evaluates the outputs of a row at the present states, into the observer's record.
    pub fn observe(&mut self, row: usize) -> &[f64] {
        self.observer.observe(self.mesh(), row, &self.states);
        &self.observer.record[..self.problem.outputs.len()]
    }

    /// Moves the unknowns' part of a cotangent into the gradient of the parameters.
    pub fn drain_unknowns(&self, cotangent: &mut Cotangent, gradient: &mut [f64]) {
        let by_free = &mut gradient[self.method.field.weights.len()..];
        for (own, amount) in cotangent.unknowns.iter_mut().enumerate() {
            let unknown = self.mesh().condition.binding(own);
            by_free[unknown] += std::mem::take(amount) * self.slopes[unknown];
        }
    }

    /// Makes room for a record, and returns where it begins.
    #[inline]
    fn push(&mut self, length: usize) -> usize {
        self.top += length;
        if self.stack.len() < self.top {
            self.stack.resize(self.top, 0.0);
        }
        self.top - length
    }

    fn integrate(&mut self, from: f64, to: f64, steps: u32) {
        if to == from {
            return;
        }
        let length = (to - from) / f64::from(steps);
        let schedule = &self.mesh().condition.schedule;
        let margin = schedule.margin(from.abs().max(to.abs()));
        let margin = (margin / length).clamp(LEAST_MARGIN, MOST_MARGIN);
        for done in 0..steps {
            let step = Step {
                time: from + f64::from(done) * length,
                length,
                margin,
            };
            let at = self.push(self.method.record_length());
            let record = &mut self.stack[at..];
            self.method
                .forward(step, &self.clock, &mut self.states, record);
        }
    }

    fn pull_back_steps(
        &mut self,
        from: f64,
        to: f64,
        steps: u32,
        cotangent: &mut Cotangent,
        gradient: &mut [f64],
    ) {
        if to == from {
            return;
        }
        let length = (to - from) / f64::from(steps);
        for _ in 0..steps {
            self.top -= self.method.record_length();
            let record = &self.stack[self.top..];
            self.method.backward(length, record, cotangent, gradient);
        }
    }

    /// Pushes the rates just before a switch, and then those just after it.
    fn record_both_sides(&mut self, time: f64) {
        let margin = self.mesh().condition.schedule.margin(time);
        self.record_rates(time - margin);
        self.record_rates(time + margin);
    }

    fn record_rates(&mut self, time: f64) {
        let at = self.push(self.method.field.record_length());
        let field = &mut self.method.field;
        copy(&self.states, field.states_mut());
        field.evaluate(time, &self.clock, &mut self.stack[at..]);
    }

    /// Pops a record of this length, which begins with a rate for each state, and weighs those by a cotangent.
    fn pop_rates(&mut self, length: usize, cotangent: &Cotangent) -> f64 {
        self.top -= length;
        let rates = &self.stack[self.top..][..self.problem.states()];
        rates
            .iter()
            .zip(&cotangent.states)
            .map(|(a, b)| a * b)
            .sum()
    }

    /// Applies an event that moves. Pushes the rates before it, its jump, that jump's own rates, and the rates after it.
    fn apply_moving(&mut self, index: usize) {
        let schedule = &self.mesh().condition.schedule;
        let due = &self.moving.all()[index];
        let (event, time, dose) = (due.event, due.time, due.dose);
        let just_after = time + schedule.margin(time);
        let before = self.states.clone();
        self.record_rates(just_after);
        self.apply(event, time, dose);
        let at = self.push(self.problem.states());
        let kernel = self.clock_rates[event].as_mut().expect("the event moves");
        schedule.write_clock(time, dose, kernel.live());
        kernel.call_one(&before, &mut self.stack[at..]);
        self.record_rates(just_after);
    }

    fn pull_back_moving(&mut self, index: usize, cotangent: &mut Cotangent) {
        let length = self.method.field.record_length();
        let after = self.pop_rates(length, cotangent);
        let own = self.pop_rates(self.problem.states(), cotangent);
        self.pull_back_jump(self.moving.all()[index].event, cotangent);
        let by_time = self.pop_rates(length, cotangent) + own - after;
        let delays = &self.moving.all()[index].delays;
        for (&unknown, delay) in self.timing_unknowns.iter().zip(delays) {
            cotangent.unknowns[unknown] += by_time * delay;
        }
    }

    fn pull_back_switch(&mut self, stop: usize, cotangent: &mut Cotangent) {
        let length = self.method.field.record_length();
        self.top -= 2 * length;
        let (before, after) = self.stack[self.top..].split_at(length);
        let states = 0..self.problem.states();
        let jumps = states.map(|state| cotangent.states[state] * (before[state] - after[state]));
        self.switches
            .pull_back(stop, jumps.sum(), &mut cotangent.unknowns);
    }

    fn apply(&mut self, jump: usize, time: f64, dose: Option<usize>) {
        let count = self.problem.states();
        let at = self.push(self.jumps[jump].length());
        let schedule = &self.mesh().condition.schedule;
        let jump = &mut self.jumps[jump];
        schedule.write_clock(time, dose, jump.clock());
        jump.evaluate(&self.states[..count], &mut self.stack[at..]);
        copy(&self.stack[at..][..count], &mut self.states);
    }

    fn pull_back_jump(&mut self, jump: usize, cotangent: &mut Cotangent) {
        let jump = &self.jumps[jump];
        self.top -= jump.length();
        for (after, state) in self.jump_cotangents.iter_mut().zip(&mut cotangent.states) {
            *after = std::mem::take(state);
        }
        jump.pull_back(
            &self.stack[self.top..],
            &self.jump_cotangents,
            &mut cotangent.states,
            &mut cotangent.unknowns,
        );
    }
}
