//! Runs of an ordinary equation, from one smooth stretch to the next. Several share their steps, and fail as one.

use super::integrator::Integrator;
use super::stages::Vector;
use super::system::System;
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Signature};
use crate::solve::events::Events;
use crate::solve::switches::Switches;
use crate::solve::{
    Cause, Failure, MAX_STEPS, Method, Propagator, Schedule, Side, with_sensitivities,
};

/// After this many evaluations, a run whose pace would take it past the limit of steps is given up.
const PACE_KNOWN: u64 = 3_000_000;

pub struct Ode<const N: usize = 1> {
    system: System<N>,
    events: Events<N>,
    integrator: Integrator<N>,
    switches: Switches<N>,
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
            switches: Switches::new(model),
            landmark_kernel: Kernel::interpreted(&graph, &signature, &outputs),
            landmarks: vec![[0.0; N]; outputs.len()],
            system: System::new(model, &mut graph, directions),
            events: Events::new(model, directions),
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

    /// The side of the present time that the run is on.
    pub fn side(&self) -> Side {
        if self.time < self.limit {
            Side::After
        } else {
            Side::Before
        }
    }

    pub fn turned_stiff(&self) -> bool {
        self.integrator.stiff
    }

    /// Begins the stretch that starts at the integrator's time.
    fn enter(&mut self, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.integrator.time;
        self.system.clock.enter(time, schedule);
        self.limit = schedule.next_stop(time, self.switches.all());
        self.system.inside = (
            time + schedule.margin(time),
            self.limit - schedule.margin(self.limit),
        );
        self.integrator.restart(&mut self.system)
    }

    /// A switch whose time depends on an unknown moves the states by the jump in their rates, times how far it moves.
    fn cross(&mut self, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.integrator.time;
        let states = self.system.states;
        self.solution.copy_from_slice(self.integrator.rates());
        self.events
            .apply(time, schedule, self.integrator.stages.end.as_chunks_mut().0);
        self.enter(schedule)?;
        let is_moving = |landmark: &&[f64]| {
            landmark[1] == time && landmark[2..].iter().any(|&slope| slope != 0.0)
        };
        let mut landmarks = self
            .landmarks
            .chunks(2 + self.directions)
            .map(<[_]>::as_flattened);
        let Some(landmark) = landmarks
            .find(is_moving)
            .filter(|_| self.directions > 0 && time > schedule.start)
        else {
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
    fn foreseen_evaluations(&self, schedule: &Schedule) -> f64 {
        self.evaluations() as f64
            * ((schedule.end() - schedule.start) / (self.integrator.time - schedule.start)).max(1.0)
    }

    fn reach(&mut self, time: f64, side: Side, schedule: &Schedule) -> Result<(), Failure> {
        loop {
            self.integrator
                .advance(&mut self.system, time.min(self.limit), self.limit)?;
            if self.evaluations() > PACE_KNOWN
                && self.foreseen_evaluations(schedule) > 6.0 * MAX_STEPS
            {
                return Err(Failure {
                    time: self.integrator.time,
                    state: 0,
                    cause: Cause::TooManySteps,
                });
            } else if time < self.limit || (time == self.limit && side == Side::Before) {
                self.integrator.solution_at(time, &mut self.solution);
                return Ok(());
            }
            self.cross(schedule)?;
        }
    }
}

impl<const N: usize> Propagator<N> for Ode<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, _: Seed) {
        self.time = schedule.start;
        self.evaluations_before = self.system.evaluations;
        self.system.fix(values);
        self.landmark_kernel.fix(values);
        self.landmark_kernel.call(&[], &[], &mut self.landmarks);
        let span = schedule.end() - schedule.start;
        self.integrator
            .reset(schedule.start, if span > 0.0 { span } else { 1.0 });
        self.switches.fix(values);
        self.events.begin(
            values,
            schedule,
            self.integrator.stages.end.as_chunks_mut().0,
        );
        self.limit = schedule.start;
        self.failure = None;
        self.advance(schedule.start, Side::Before, schedule);
    }

    #[inline]
    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        if self.failure.is_none() && self.system.states > 0 {
            self.failure = self.reach(time, side, schedule).err();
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

    fn restore(&mut self, lane: usize, saved: &[f64], schedule: &Schedule) {
        for (state, &value) in self.solution.as_chunks_mut::<N>().0.iter_mut().zip(saved) {
            state[lane] = value;
        }
        self.integrator.stages.end.copy_from_slice(&self.solution);
        self.integrator.time = self.time;
        self.failure = if self.time < self.limit {
            self.enter(schedule).err()
        } else {
            None
        };
    }

    fn failure(&self, _: usize) -> Option<Failure> {
        self.failure
    }
}
