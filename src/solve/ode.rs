//! Runs of an ordinary equation, from one smooth stretch to the next. Several share their steps, and fail as one.

use super::integrator::Integrator;
use super::stages::Vector;
use super::system::{Jumps, System};
use super::{Cause, Course, Failure, MAX_STEPS, Method, Path, with_sensitivities};
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Signature};

/// After this many evaluations, a run whose pace would take it past the limit of steps is given up.
const PACE_KNOWN: u64 = 3_000_000;

pub struct Ode<const N: usize = 1> {
    system: System<N>,
    jumps: Jumps<N>,
    integrator: Integrator<N>,
    landmark_kernel: Kernel<N>,
    /// For each landmark: its interval, its time, and that time's derivative in each direction.
    landmarks: Vec<[f64; N]>,
    directions: usize,
    /// Where the present stretch ends.
    limit: f64,
    /// The time last asked for, and the solution then.
    time: f64,
    solution: Vector,
    failure: Option<Failure>,
    evaluations_before: u64,
}

impl<const N: usize> Ode<N> {
    /// Follows the states' sensitivities to the unknowns listed in `directions`, which only a single lane may have.
    pub fn new(model: &Model, method: Method, tolerance: f64, directions: &[usize]) -> Self {
        assert!(N == 1 || directions.is_empty());
        let mut graph = model.graph.clone();
        let states = model.states.len();
        let size = states * (1 + directions.len());
        let mut outputs = Vec::new();
        for landmark in graph.landmarks(&model.rates()) {
            outputs.push(landmark.every);
            outputs.extend(with_sensitivities(
                &mut graph,
                &[landmark.time],
                states,
                directions,
            ));
        }
        let signature = Signature {
            fixed: &model.run_variables(),
            ..Signature::default()
        };
        Self {
            landmark_kernel: Kernel::interpreted(&graph, &signature, &outputs),
            landmarks: vec![[0.0; N]; outputs.len()],
            system: System::new(model, &mut graph, directions),
            jumps: Jumps::new(model, &mut graph, directions),
            integrator: Integrator::new(states, size, method, tolerance),
            directions: directions.len(),
            limit: 0.0,
            time: 0.0,
            solution: Vector::new(N * size),
            failure: None,
            evaluations_before: 0,
        }
    }

    /// The states, then each direction's sensitivities.
    pub fn solution(&self) -> &[f64] {
        &self.solution[..N * self.system.states * (1 + self.directions)]
    }

    pub fn turned_stiff(&self) -> bool {
        self.integrator.stiff
    }

    /// Begins the stretch that starts at the integrator's time.
    fn enter(&mut self, course: &Course) -> Result<(), Failure> {
        let time = self.integrator.time;
        let span = course.end() - course.start;
        let inputs_end = self.system.clock.enter(time, course);
        let next_event = self.jumps.apply(
            time,
            &self.system.clock,
            self.integrator.stages.end.as_chunks_mut().0,
        );
        // Landmarks are computed, so they may be a few roundings away from the switches that they mark.
        let margin = |time: f64| 16.0 * f64::EPSILON * time.abs().max(1e-6 * span).min(f64::MAX);
        let lanes = |landmark: &[[f64; N]]| landmark[0].into_iter().zip(landmark[1]);
        let next_landmarks = self
            .landmarks
            .chunks(2 + self.directions)
            .flat_map(lanes)
            .map(|(every, at)| match every.abs() {
                0.0 => at,
                every => at + (((time + margin(time) - at) / every).floor() + 1.0) * every,
            });
        self.limit = next_landmarks
            .filter(|&next| next > time)
            .fold(inputs_end.min(next_event), f64::min);
        self.system.inside = (time + margin(time), self.limit - margin(self.limit));
        self.integrator.restart(&mut self.system)
    }

    /// A switch whose time depends on an unknown moves the states by the jump in their rates, times how far it moves.
    fn cross(&mut self, course: &Course) -> Result<(), Failure> {
        let time = self.integrator.time;
        let states = self.system.states;
        self.solution.copy_from_slice(self.integrator.rates());
        self.enter(course)?;
        let is_moving = |landmark: &&[f64]| {
            landmark[1] == time && landmark[2..].iter().any(|&slope| slope != 0.0)
        };
        let mut landmarks = self
            .landmarks
            .chunks(2 + self.directions)
            .map(<[_]>::as_flattened);
        let Some(landmark) = landmarks.find(is_moving).filter(|_| self.directions > 0) else {
            return Ok(());
        };
        self.solution
            .iter_mut()
            .zip(self.integrator.rates())
            .for_each(|(before, after)| *before -= after);
        for (block, slope) in self.integrator.stages.end[states..]
            .chunks_mut(states)
            .zip(&landmark[2..])
        {
            block
                .iter_mut()
                .zip(self.solution.iter())
                .for_each(|(sensitivity, jump)| *sensitivity += jump * slope);
        }
        self.integrator.restart(&mut self.system)
    }

    /// How many evaluations the whole run would take at its pace so far.
    fn foreseen_evaluations(&self, course: &Course) -> f64 {
        self.evaluations() as f64
            * ((course.end() - course.start) / (self.integrator.time - course.start)).max(1.0)
    }

    fn reach(&mut self, time: f64, course: &Course) -> Result<(), Failure> {
        loop {
            self.integrator
                .advance(&mut self.system, time.min(self.limit), self.limit)?;
            if self.evaluations() > PACE_KNOWN
                && self.foreseen_evaluations(course) > 6.0 * MAX_STEPS
            {
                return Err(Failure {
                    time: self.integrator.time,
                    state: 0,
                    cause: Cause::TooManySteps,
                });
            } else if time < self.limit {
                self.integrator.solution_at(time, &mut self.solution);
                return Ok(());
            }
            self.cross(course)?;
        }
    }
}

impl<const N: usize> Path<N> for Ode<N> {
    fn begin(&mut self, values: &[[f64; N]], course: &Course, _: Seed) {
        self.time = course.start;
        self.evaluations_before = self.system.evaluations;
        self.system.fix(values);
        self.landmark_kernel.fix(values);
        self.landmark_kernel.call(&[], &[], &mut self.landmarks);
        let span = course.end() - course.start;
        self.integrator
            .reset(course.start, if span > 0.0 { span } else { 1.0 });
        self.jumps.begin(
            values,
            course,
            &mut self.system.clock,
            self.integrator.stages.end.as_chunks_mut().0,
        );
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

    fn time(&self) -> f64 {
        self.time
    }

    fn evaluations(&self) -> u64 {
        self.system.evaluations - self.evaluations_before
    }

    fn states(&self) -> &[[f64; N]] {
        self.solution().as_chunks().0
    }

    fn failure(&self, _: usize) -> Option<Failure> {
        self.failure
    }
}
