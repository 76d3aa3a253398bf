//! One run of an ordinary equation, from one smooth stretch to the next.

use super::integrator::Integrator;
use super::stages::Vector;
use super::system::{Jumps, System};
use super::{Cause, Course, Failure, MAX_STEPS, Method, Path, steps_across, with_sensitivities};
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Signature};

pub struct Ode {
    system: System,
    jumps: Jumps<1>,
    integrator: Integrator,
    landmark_kernel: Kernel<1>,
    /// For each landmark: its interval, its time, and that time's derivative in each direction.
    landmarks: Vec<f64>,
    directions: usize,
    /// Where the present stretch ends.
    limit: f64,
    /// The time last asked for, and the solution then.
    time: f64,
    solution: Vector,
    failure: Option<Failure>,
    evaluations_before: u64,
}

impl Ode {
    /// Follows the states' sensitivities to the unknowns listed in `directions`.
    pub fn new(model: &Model, method: Method, tolerance: f64, directions: &[usize]) -> Self {
        let (mut graph, states) = (model.graph.clone(), model.states.len());
        let size = states * (1 + directions.len());
        let mut outputs = Vec::new();
        for landmark in graph.landmarks(&model.rates()) {
            outputs.push(landmark.every);
            outputs.extend(with_sensitivities(&mut graph, &[landmark.time], states, directions));
        }
        let signature = Signature { fixed: &model.run_variables(), ..Signature::default() };
        Self {
            landmark_kernel: Kernel::interpreted(&graph, &signature, &outputs),
            landmarks: vec![0.0; outputs.len()],
            system: System::new(model, &mut graph, directions),
            jumps: Jumps::new(model, &mut graph, directions),
            integrator: Integrator::new(states, size, method, tolerance),
            directions: directions.len(),
            limit: 0.0,
            time: 0.0,
            solution: Vector::new(size),
            failure: None,
            evaluations_before: 0,
        }
    }

    /// The states, then each direction's sensitivities.
    pub fn solution(&self) -> &[f64] {
        &self.solution[..self.system.states * (1 + self.directions)]
    }

    /// How many times the rates have been evaluated in this run.
    pub fn evaluations(&self) -> u64 {
        self.system.evaluations - self.evaluations_before
    }

    pub fn turned_stiff(&self) -> bool {
        self.integrator.stiff
    }

    /// Begins the stretch that starts at the integrator's time.
    fn enter(&mut self, course: &Course) -> Result<(), Failure> {
        let (time, span) = (self.integrator.time, course.end() - course.start);
        let inputs_end = self.system.clock.enter(time, course);
        let next_event = self.jumps.apply(time, &self.system.clock, self.integrator.stages.end.as_chunks_mut().0);
        // Landmarks are computed, so they may be a few roundings away from the switches that they mark.
        let margin = |time: f64| 16.0 * f64::EPSILON * time.abs().max(1e-6 * span).min(f64::MAX);
        let next_landmarks = self.landmarks.chunks(2 + self.directions).map(|landmark| match landmark[0].abs() {
            0.0 => landmark[1],
            every => landmark[1] + (((time + margin(time) - landmark[1]) / every).floor() + 1.0) * every,
        });
        self.limit = next_landmarks.filter(|&next| next > time).fold(inputs_end.min(next_event), f64::min);
        self.system.inside = (time + margin(time), self.limit - margin(self.limit));
        self.integrator.restart(&mut self.system)
    }

    /// A switch whose time depends on an unknown moves the states by the jump in their rates, times how far it moves.
    fn cross(&mut self, course: &Course) -> Result<(), Failure> {
        let (time, states) = (self.integrator.time, self.system.states);
        self.solution.copy_from_slice(self.integrator.rates());
        self.enter(course)?;
        let is_moving = |landmark: &&[f64]| landmark[1] == time && landmark[2..].iter().any(|&slope| slope != 0.0);
        let Some(landmark) = self.landmarks.chunks(2 + self.directions).find(is_moving) else { return Ok(()) };
        self.solution.iter_mut().zip(self.integrator.rates()).for_each(|(before, after)| *before -= after);
        for (block, slope) in self.integrator.stages.end[states..].chunks_mut(states).zip(&landmark[2..]) {
            block.iter_mut().zip(self.solution.iter()).for_each(|(sensitivity, jump)| *sensitivity += jump * slope);
        }
        self.integrator.restart(&mut self.system)
    }

    fn reach(&mut self, time: f64, course: &Course) -> Result<(), Failure> {
        loop {
            self.integrator.advance(&mut self.system, time.min(self.limit), self.limit)?;
            if self.evaluations() as f64 > 6.0 * MAX_STEPS {
                return Err(Failure { time: self.integrator.time, state: 0, cause: Cause::TooManySteps });
            } else if time < self.limit {
                self.integrator.solution_at(time, &mut self.solution);
                return Ok(());
            }
            self.cross(course)?;
        }
    }
}

impl Path<1> for Ode {
    fn begin(&mut self, values: &[[f64; 1]], course: &Course, _: Seed) {
        (self.time, self.evaluations_before) = (course.start, self.system.evaluations);
        self.system.fix(values.as_flattened());
        self.landmark_kernel.fix(values);
        self.landmark_kernel.call_one(&[], &mut self.landmarks);
        let span = course.end() - course.start;
        self.integrator.reset(course.start, if span > 0.0 { span } else { 1.0 });
        self.jumps.begin(values, course, &mut self.system.clock, self.integrator.stages.end.as_chunks_mut().0);
        self.failure = self.enter(course).err();
        self.advance(course.start, course);
    }

    #[inline]
    fn advance(&mut self, time: f64, course: &Course) {
        if self.failure.is_none() && self.system.states > 0 {
            self.failure = self.reach(time, course).err();
        }
        if self.failure.is_some() {
            self.solution.fill(f64::NAN);
        }
        self.time = time;
    }

    fn stream(&mut self, time: f64, step: f64, course: &Course, mut visit: impl FnMut(f64, &[[f64; 1]])) {
        let (from, count) = (self.time, steps_across(time - self.time, step));
        for left in (0..count).rev() {
            self.advance(time - (time - from) * left as f64 / count as f64, course);
            visit(self.time, self.states());
        }
    }

    fn states(&self) -> &[[f64; 1]] {
        self.solution().as_chunks().0
    }

    fn failure(&self, _: usize) -> Option<Failure> {
        self.failure
    }
}
