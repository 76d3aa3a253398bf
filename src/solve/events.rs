//! Applies a run's events: those that its schedule knows, those whose times are its own, and those that its states set off.

use super::moving_events::{Due, MovingEvents};
use super::thresholds::Thresholds;
use super::{Cause, Failure, Schedule, Side, with_sensitivities};
use crate::kernel::Kernel;
use crate::model::{Event, Model, Signature, Variable};

/// Events that have set each other off this many times at one instant will do so for ever.
const MOST_ROUNDS: usize = 100;

pub struct Events<const N: usize> {
    /// Each gives the states and their sensitivities after its event, and then how fast the clock changes those states.
    kernels: Vec<Kernel<N>>,
    after: Vec<[f64; N]>,
    size: usize,
    moving: MovingEvents<N>,
    thresholds: Option<Thresholds<N>>,
    /// The time last asked about, and how many of its events have happened.
    time: f64,
    passed: usize,
    /// When each event that has a test last happened.
    last_times: Vec<f64>,
    /// The events that the last call of [`Self::pass`] or [`Self::react`] applied.
    pub applied: Vec<usize>,
    /// Why the start or an event has ended a lane, whose states are then NaN.
    pub failures: [Option<Failure>; N],
}

impl<const N: usize> Events<N> {
    pub fn new(model: &Model, directions: &[usize]) -> Self {
        let mut graph = model.graph.clone();
        let states = model.states.len();
        let size = states * (1 + directions.len());
        let passed: Vec<_> = (0..size).map(Variable::State).collect();
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_and_slopes(),
        };
        let kernel = |event: &Event| {
            let mut outputs = with_sensitivities(&mut graph, &event.states, states, directions);
            if !directions.is_empty() {
                outputs.extend(graph.clock_rates(&event.states));
            }
            Kernel::interpreted(&graph, &signature, &outputs)
        };
        Self {
            kernels: model.events.iter().map(kernel).collect(),
            after: vec![[0.0; N]; size + states],
            size,
            moving: MovingEvents::new(model, directions),
            thresholds: Thresholds::new(model),
            time: f64::NAN,
            passed: 0,
            last_times: vec![f64::NEG_INFINITY; model.events.len()],
            applied: Vec::new(),
            failures: [None; N],
        }
    }

    /// Sets the run's variables. `states` are its first, and `failures` say in which lanes there are none.
    pub fn begin(
        &mut self,
        values: &[[f64; N]],
        schedule: &Schedule,
        states: &mut [[f64; N]],
        failures: [Option<Failure>; N],
    ) {
        for kernel in &mut self.kernels {
            kernel.fix(values);
        }
        if let Some(thresholds) = &mut self.thresholds {
            thresholds.fix(values);
        }
        self.time = f64::NAN;
        self.last_times.fill(f64::NEG_INFINITY);
        self.failures = [None; N];
        let of_times = self.moving.fix(values, schedule);
        for (lane, (of_start, of_time)) in failures.into_iter().zip(of_times).enumerate() {
            if let Some(failure) = of_start.or(of_time) {
                self.fail(lane, failure, states);
            }
        }
    }

    /// Goes back or on to one side of `time`, where the lanes have these states.
    pub fn resume(&mut self, time: f64, side: Side, schedule: &Schedule, states: &[[f64; N]]) {
        self.time = time;
        self.passed = side.passed();
        for (lane, failure) in self.failures.iter_mut().enumerate() {
            failure.take_if(|_| !states[0][lane].is_nan());
        }
        let Some(thresholds) = &mut self.thresholds else {
            return;
        };
        if time == schedule.start && side == Side::Before {
            thresholds.forget();
        } else {
            thresholds.read([time; N], 0.0, schedule, states);
            thresholds.take_new();
        }
    }

    fn fail(&mut self, lane: usize, failure: Failure, states: &mut [[f64; N]]) {
        self.failures[lane].get_or_insert(failure);
        for state in &mut states[..self.size] {
            state[lane] = f64::NAN;
        }
    }

    /// The time of any lane's first event after `time` that the schedule does not know, or infinity.
    pub fn next_own(&self, time: f64) -> f64 {
        let next = self.moving.all().get(self.moving.count_by(time));
        next.map_or(f64::INFINITY, |due| due.time)
    }

    /// The first time after `time` at which anything is to be applied, or infinity. Tests are first read at the start.
    pub fn next(&self, time: f64, schedule: &Schedule) -> f64 {
        let time = time.max(schedule.start.next_down());
        match self.thresholds {
            Some(_) if time < schedule.start => schedule.start,
            _ => schedule.next_event(time).min(self.next_own(time)),
        }
    }

    /// The next event that comes at `time` and before this `side` of it. It then counts as having happened.
    pub fn take_due(&mut self, time: f64, side: Side, schedule: &Schedule) -> Option<Due<N>> {
        if time != self.time {
            self.time = time;
            self.passed = 0;
        }
        let known = schedule.occurrences_at(time);
        let due = match known.get(self.passed) {
            _ if self.passed >= side.passed() => return None,
            Some(occurrence) => Due {
                time,
                event: occurrence.event,
                dose: occurrence.dose,
                lanes: [true; N],
                delays: Vec::new(),
            },
            None => {
                let later = &self.moving.all()[self.moving.count_by(time.next_down())..];
                let next = later.get(self.passed - known.len());
                next.filter(|due| due.time == time)?.clone()
            }
        };
        self.passed += 1;
        Some(due)
    }

    /// If the event moves, its caller must [`Due::carry`] the sensitivities up to it and back from it.
    pub fn apply(&mut self, due: &Due<N>, schedule: &Schedule, states: &mut [[f64; N]]) {
        let states = &mut states[..self.size];
        let kernel = &mut self.kernels[due.event];
        schedule.write_clock(due.time, due.dose, kernel.live());
        kernel.call(states, &[], &mut self.after);
        let (after, clock_rates) = self.after.split_at(self.size);
        for (state, after) in states.iter_mut().zip(after) {
            for lane in (0..N).filter(|&lane| due.lanes[lane]) {
                state[lane] = after[lane];
            }
        }
        due.carry(states.as_flattened_mut(), clock_rates.as_flattened(), 1.0);
    }

    /// Applies the events at `time` that come before this `side` of it, and then any that the states set off.
    pub fn pass(&mut self, time: f64, side: Side, schedule: &Schedule, states: &mut [[f64; N]]) {
        self.applied.clear();
        while let Some(due) = self.take_due(time, side, schedule) {
            self.apply(&due, schedule, states);
            self.applied.push(due.event);
        }
        self.set_off([time; N], 0.0, schedule, states);
    }

    #[inline]
    pub fn has_tests(&self) -> bool {
        self.thresholds.is_some()
    }

    /// For a solver that finds for itself when a test comes to hold. Panics if the model has none.
    pub fn thresholds(&mut self) -> &mut Thresholds<N> {
        self.thresholds.as_mut().expect("the model has a `when`")
    }

    /// Applies the events whose tests have come to hold, and says in which lanes. Each lane is at its own time, and has
    /// come there by a random `step` of this length, or of none.
    pub fn react(
        &mut self,
        times: [f64; N],
        step: f64,
        schedule: &Schedule,
        states: &mut [[f64; N]],
    ) -> [bool; N] {
        self.applied.clear();
        self.set_off(times, step, schedule, states)
    }

    fn set_off(
        &mut self,
        times: [f64; N],
        mut step: f64,
        schedule: &Schedule,
        states: &mut [[f64; N]],
    ) -> [bool; N] {
        let mut has_changed = [false; N];
        for round in 0..=MOST_ROUNDS {
            let Some(thresholds) = &mut self.thresholds else {
                break;
            };
            thresholds.read(times, std::mem::take(&mut step), schedule, states);
            let new = thresholds.take_new();
            if new.is_empty() {
                break;
            }
            for (event, lanes) in new {
                self.applied.push(event);
                for lane in (0..N).filter(|&lane| lanes[lane]) {
                    has_changed[lane] = true;
                    let due = Due {
                        time: times[lane],
                        event,
                        dose: None,
                        lanes: std::array::from_fn(|other| other == lane),
                        delays: Vec::new(),
                    };
                    self.apply(&due, schedule, states);
                    if round == MOST_ROUNDS {
                        self.fail(lane, chattering(event, due.time), states);
                    }
                }
            }
        }
        has_changed
    }

    /// Takes note that a test has set an event off, and fails if it last did so within a `negligible` time.
    pub fn note_time(&mut self, event: usize, time: f64, negligible: f64) -> Result<(), Failure> {
        match time - std::mem::replace(&mut self.last_times[event], time) > negligible {
            true => Ok(()),
            false => Err(chattering(event, time)),
        }
    }
}

fn chattering(event: usize, time: f64) -> Failure {
    Failure {
        time,
        state: event,
        cause: Cause::EventChatters,
    }
}
