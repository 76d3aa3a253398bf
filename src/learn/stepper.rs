//! From one point of a mesh to the next, and back again by the discrete adjoint.
//!
//! Steps are fixed during a fit, so the loss is a smooth function of the parameters and its gradient is exact. Going
//! forward pushes records on a stack, and going back pops them. Once the stack has grown, nothing allocates.

use super::field::copy;
use super::linearised::{Cotangent, Linearised};
use super::mesh::Mesh;
use super::observer::Observer;
use super::problem::TrainingProblem;
use super::runge_kutta::{RungeKutta, Step};
use super::switches::MovingSwitches;
use crate::error::Error;
use crate::model::Node;
use crate::problem::{Prior, Transform};
use crate::solve::{Cause, Clock, Failure};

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
        Self {
            problem,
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
            self.apply(self.jumps.len() - 1, now.time);
        } else {
            let before = &mesh.points[point - 1];
            for (state, place) in self.problem.kept_in(before.slot) {
                self.states[place] = self.states[state];
            }
            self.clock.enter(before.time, &mesh.condition.schedule);
            let steps = self.steps[self.replicate][point];
            let mut time = before.time;
            for stop in self.switches.between(before.time, now.time) {
                let switch = self.switches.time(stop);
                self.integrate(time, switch, steps);
                self.record_both_sides(switch);
                time = switch;
            }
            self.integrate(time, now.time, steps);
        }
        for &event in &now.events {
            self.apply(event, now.time);
        }
    }

    /// Pulls a cotangent back across what [`Self::forward`] did for a point after it filled its slot, and pops those
    /// records. The states' part is replaced; the unknowns' part and the weights' `gradient` are added to.
    pub fn backward(&mut self, point: usize, cotangent: &mut Cotangent, gradient: &mut [f64]) {
        let points = &self.mesh().points;
        for &event in points[point].events.iter().rev() {
            self.pull_back_jump(event, cotangent);
        }
        if point == 0 {
            return self.pull_back_jump(self.jumps.len() - 1, cotangent);
        }
        let steps = self.steps[self.replicate][point];
        let from = points[point - 1].time;
        let mut time = points[point].time;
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
        for side in [time - margin, time + margin] {
            let at = self.push(self.method.field.record_length());
            let field = &mut self.method.field;
            copy(&self.states, field.states_mut());
            field.evaluate(side, &self.clock, &mut self.stack[at..]);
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

    fn apply(&mut self, jump: usize, time: f64) {
        let count = self.problem.states();
        let at = self.push(self.jumps[jump].length());
        self.clock.enter(time, &self.mesh().condition.schedule);
        let jump = &mut self.jumps[jump];
        self.clock.write(time, jump.clock());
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

/// The kernel that sets every state to a new value.
fn jump(problem: &TrainingProblem, values: &[Node]) -> Linearised {
    let mut graph = problem.model.graph.clone();
    let pairs = problem.coordinates.iter().zip(values);
    let solved = pairs.map(|(coordinate, &value)| coordinate.solved_node(&mut graph, value));
    let solved: Vec<_> = solved.collect();
    Linearised::new(problem, graph, &problem.model.state_variables(), &solved)
}
