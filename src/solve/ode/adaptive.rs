//! Runs of an ordinary equation, from one smooth stretch to the next. Several share their steps, and fail as one.

use super::integrator::Integrator;
use super::moving::MovingSwitches;
use super::stages::Vector;
use super::starts::Starts;
use super::surfaces::{Surfaces, has_surfaces};
use crate::kernel::Kernel;
use crate::math::Seed;
use crate::model::{Model, Variable};
use crate::solve::events::Events;
use crate::solve::moving_events::Due;
use crate::solve::switches::Switches;
use crate::solve::{Cause, Failure, MAX_STEPS, Method, Propagator, Schedule, Side};

/// After this many evaluations, a run that would take too many at its rate so far is given up.
const EVALUATIONS_TO_JUDGE: u64 = 3_000_000;
const EVALUATIONS_IN_STEP: f64 = 6.0;
/// An event that comes again within this many negligible times is chattering, and would soon be missed.
const CHATTER: f64 = 10.0;

pub struct Ode<const N: usize = 1> {
    starts: Starts<N>,
    events: Events<N>,
    /// Gives the test of each `when`, if there are any.
    tests: Option<Kernel<N>>,
    integrator: Integrator<N>,
    switches: Switches<N>,
    moving: MovingSwitches<N>,
    /// Where the present stretch ends.
    limit: f64,
    /// The time last asked for, and the solution then.
    time: f64,
    side: Side,
    solution: Vector,
    failure: Option<Failure>,
    evaluations_before: u64,
}

/// The states whose changes are observed.
fn differenced_states(model: &Model) -> Vec<usize> {
    let observations = model.observations.iter();
    let roots = observations.flat_map(|observation| observation.outcome.nodes());
    let variables = model.graph.variables(&roots.copied().collect::<Vec<_>>());
    let states = variables.into_iter().filter_map(|variable| match variable {
        Variable::Previous { state, .. } => Some(state),
        _ => None,
    });
    states.collect()
}

impl<const N: usize> Ode<N> {
    /// Follows the states' sensitivities to the unknowns listed in `directions`.
    ///
    /// Several lanes must be [able to share their steps](Self::can_share_steps).
    pub fn new(model: &Model, method: Method, tolerance: f64, directions: &[usize]) -> Self {
        let surfaces = Surfaces::new(model, directions);
        let moving = MovingSwitches::new(model, directions);
        assert!(N == 1 || (moving.is_empty() && surfaces.gaps.is_empty()));
        let tests = (!surfaces.tests.is_empty())
            .then(|| (surfaces.equations).kernel(Kernel::interpreted, &surfaces.tests));
        let integrator = Integrator::new(surfaces, method, tolerance, &differenced_states(model));
        Self {
            starts: Starts::new(model, directions),
            events: Events::new(model, directions),
            tests,
            switches: Switches::new(model),
            moving,
            limit: 0.0,
            time: 0.0,
            side: Side::Before,
            solution: Vector::new(integrator.system.size),
            failure: None,
            evaluations_before: 0,
            integrator,
        }
    }

    /// They cannot if a switch is set off by the states, or moves with one of `directions`.
    pub fn can_share_steps(model: &Model, directions: &[usize]) -> bool {
        !has_surfaces(model) && MovingSwitches::<N>::new(model, directions).is_empty()
    }

    /// The states, then each direction's sensitivities.
    pub fn solution(&self) -> &[f64] {
        &self.solution[..self.integrator.system.size]
    }

    /// Has `watcher` shown the time and the solution after each step, and again after each event.
    pub fn watch_steps(&mut self, watcher: impl FnMut(f64, &[f64]) + 'static) {
        let room = Vector::new(self.integrator.system.size);
        self.integrator.watcher = Some((Box::new(watcher), room));
    }

    /// The side of the present time that the run is on.
    pub fn side(&self) -> Side {
        if self.time < self.limit {
            Side::After
        } else {
            self.side
        }
    }

    pub fn turned_stiff(&self) -> bool {
        self.integrator.schemes.is_stiff()
    }

    /// Begins the stretch that starts at the integrator's time.
    fn enter(&mut self, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.integrator.time;
        let system = &mut self.integrator.system;
        system.clock.enter(time, schedule);
        let scheduled = schedule.next_stop(time, self.switches.all());
        self.limit = scheduled.min(self.events.next_own(time));
        system.inside = (
            time + schedule.margin(time),
            self.limit - schedule.margin(self.limit),
        );
        self.integrator.restart()
    }

    /// Passes the stop that ends a stretch.
    fn cross(&mut self, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.integrator.time;
        let margin = schedule.margin(time);
        self.integrator.finish_step();
        let mut motion = Vec::new();
        // A switch that moves is crossed on its own, since an event or an input that changes here does not move with it.
        if time > schedule.start
            && let Some(delays) = self.moving.delays(time, margin)
        {
            self.integrator.remember_rates();
            self.integrator.system.inside = (time + margin, f64::INFINITY);
            self.integrator.restart()?;
            self.integrator.shift_sensitivities(&delays)?;
            motion = delays;
        }
        while let Some(due) = self.events.take_due(time, Side::After, schedule) {
            if due.delays.iter().all(|&delay| delay == 0.0) {
                self.apply(&due, schedule);
            } else {
                self.enter(schedule)?;
                self.jump(&due, schedule)?;
                motion = due.delays;
            }
        }
        self.enter(schedule)?;
        self.react(&motion, schedule)
    }

    /// Applies some of the events at the stop that ends a stretch, and stays there.
    fn cross_partly(&mut self, side: Side, schedule: &Schedule) -> Result<(), Failure> {
        let time = self.integrator.time;
        self.integrator.finish_step();
        while let Some(due) = self.events.take_due(time, side, schedule) {
            self.apply(&due, schedule);
        }
        if self.tests.is_some() {
            self.enter(schedule)?;
            self.limit = time;
        }
        self.react(&[], schedule)
    }

    fn apply(&mut self, due: &Due<N>, schedule: &Schedule) {
        let states = self.integrator.stages.end.as_chunks_mut().0;
        self.events.apply(due, schedule, states);
    }

    /// Applies an event whose time may move with the unknowns. The integrator's rates are right before and after.
    fn jump(&mut self, due: &Due<N>, schedule: &Schedule) -> Result<(), Failure> {
        self.carry(due, 1.0);
        self.apply(due, schedule);
        self.integrator.restart()?;
        self.carry(due, -1.0);
        self.integrator.evaluate_rates()
    }

    fn carry(&mut self, due: &Due<N>, sign: f64) {
        let width = N * self.integrator.system.states;
        let (solution, rates) = self.integrator.stages.end_and_rates();
        due.carry(solution, &rates[..width], sign);
    }

    /// Applies the events whose tests have come to hold, at a time with these derivatives.
    #[inline]
    fn react(&mut self, delays: &[f64], schedule: &Schedule) -> Result<(), Failure> {
        while let Some(tests) = &mut self.tests {
            let time = self.integrator.time;
            let thresholds = self.events.thresholds();
            tests.fix(&self.integrator.system.values);
            self.integrator.system.write_clock(time, tests);
            let truths = thresholds.truths.as_flattened_mut();
            tests.call_flat(&self.integrator.stages.end, truths);
            let new = thresholds.take_new();
            if new.is_empty() {
                break;
            }
            self.integrator.show_to_watcher();
            for (event, lanes) in new {
                let negligible = CHATTER * self.integrator.negligible_time();
                self.events.note_time(event, time, negligible)?;
                let due = Due {
                    time,
                    event,
                    dose: None,
                    lanes,
                    delays: delays.to_vec(),
                };
                self.jump(&due, schedule)?;
            }
            self.integrator.show_to_watcher();
            if let Some(switching) = &mut self.integrator.switching {
                switching.allow_crossings();
            }
        }
        Ok(())
    }

    /// How many evaluations the whole run would take at its pace so far.
    fn foreseen_evaluations(&self, schedule: &Schedule) -> f64 {
        self.evaluations() as f64
            * ((schedule.end() - schedule.start) / (self.integrator.time - schedule.start)).max(1.0)
    }

    fn reach(&mut self, time: f64, side: Side, schedule: &Schedule) -> Result<(), Failure> {
        loop {
            self.integrator.advance(time.min(self.limit), self.limit)?;
            if self.evaluations() > EVALUATIONS_TO_JUDGE
                && self.foreseen_evaluations(schedule) > EVALUATIONS_IN_STEP * MAX_STEPS
            {
                return Err(Failure {
                    time: self.integrator.time,
                    state: 0,
                    cause: Cause::TooManySteps,
                });
            } else if let Some(delays) = self.integrator.crossed.take() {
                self.react(&delays, schedule)?;
                continue;
            } else if time < self.limit || (time == self.limit && side != Side::After) {
                if time == self.limit && side != Side::Before {
                    self.cross_partly(side, schedule)?;
                }
                self.integrator.solution_at(time, &mut self.solution);
                return Ok(());
            }
            self.cross(schedule)?;
            self.integrator.show_to_watcher();
        }
    }
}

impl<const N: usize> Propagator<N> for Ode<N> {
    fn begin(&mut self, values: &[[f64; N]], schedule: &Schedule, _: Seed) {
        self.time = schedule.start;
        self.evaluations_before = self.integrator.system.evaluations;
        self.moving.fix(values);
        let span = Some(schedule.span()).filter(|&span| span > 0.0);
        self.integrator
            .reset(values, schedule.start, span.unwrap_or(1.0));
        self.switches.fix(values);
        let states = self.integrator.stages.end.as_chunks_mut().0;
        let failures = self.starts.write(values, schedule, states);
        self.events.begin(values, schedule, states, failures);
        self.limit = schedule.start;
        self.failure = self.events.failures.into_iter().flatten().next();
        self.advance(schedule.start, Side::Before, schedule);
    }

    #[inline]
    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) {
        if self.failure.is_none() && self.integrator.system.states > 0 {
            self.failure = self.reach(time, side, schedule).err();
        }
        if self.failure.is_some() {
            self.solution.fill(f64::NAN);
        }
        self.time = time;
        self.side = side;
    }

    fn time(&self) -> f64 {
        self.time
    }

    fn evaluations(&self) -> u64 {
        self.integrator.system.evaluations - self.evaluations_before
    }

    fn states(&self) -> &[[f64; N]] {
        self.solution().as_chunks().0
    }

    fn restore(&mut self, lane: usize, saved: &[f64], schedule: &Schedule) {
        for (state, &value) in self.solution.as_chunks_mut::<N>().0.iter_mut().zip(saved) {
            state[lane] = value;
        }
        self.integrator.replace(self.time, &self.solution);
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
