//! Runs a model that does not read the clock for ever longer times, until nothing changes.
//!
//! The sensitivities are carried along. They settle to the derivatives that the implicit function theorem gives where
//! the equilibrium is isolated, and to the right ones where it depends on the way there.

use super::integrator::Integrator;
use super::stages::Vector;
use super::surfaces::Surfaces;
use crate::kernel::Kernel;
use crate::model::{Model, Signature, Variable};
use crate::solve::{Cause, Failure, Method, with_sensitivities};

/// It matters only where the way there decides the end, since the stiff method's long steps converge on an equilibrium.
const TOLERANCE: f64 = 1e-7;
/// The solver is told that a run lasts this many of the quickest time scale, which sets its first and shortest steps.
const NOMINAL_SPAN: f64 = 1000.0;
/// Each round is twice as long as the last. These cover any ratio of time scales, and a decay as slow as a root of time.
const MOST_ROUNDS: usize = 120;
/// A few hundredths of a second. A damped oscillation needs this many if it takes a hundred turns to lose an e-fold.
const MOST_EVALUATIONS: u64 = 1_000_000;
/// A state is at rest if a round changes it by less than this share, and by no more than the round before did.
const AT_REST: f64 = 1e-9;
/// Or if it moves no faster than rounding would move it: by this share in the quickest time scale, up to the second.
const ROUNDING: f64 = 1e-14;
const MOST_ROUNDING: f64 = 1e-6;
/// A state that is falling, and is below this share of its peak, has settled to zero.
const VANISHED: f64 = 1e-12;
/// Two rounds at rest, whose lengths in a map have no common factor, cannot both be whole cycles.
const ROUNDS_AT_REST: usize = 2;
/// Sensitivities are at rest within this share of their peaks. One that is all rounding is given up after so many rounds.
const SENSITIVITY_AT_REST: f64 = 1e-7;
const MOST_ROUNDS_AT_REST: usize = 14;
/// A state that ends the last round this many times above its earlier peak is growing, and not oscillating.
const GROWING: f64 = 1.2;

pub struct Settling {
    motion: Motion,
    /// How many states the text has. They come first.
    states: usize,
    /// The solution after the last round.
    solution: Vector,
}

enum Motion {
    Flow {
        integrator: Box<Integrator<1>>,
        time_scale: f64,
    },
    /// The kernel gives each state's change over a step's length.
    Map {
        kernel: Box<Kernel<1>>,
        step: f64,
        taken: u64,
    },
}

/// What the rounds so far have shown of one number.
#[derive(Clone, Copy)]
struct Track {
    value: f64,
    change: f64,
    peak: f64,
    is_at_rest: bool,
    has_vanished: bool,
    is_growing: bool,
}

impl Settling {
    pub fn new(model: &Model, states: usize, directions: &[usize]) -> Self {
        let size = model.states.len() * (1 + directions.len());
        let motion = match &model.map {
            Some(map) => {
                let mut graph = model.graph.clone();
                let width = model.states.len();
                let rates = with_sensitivities(&mut graph, &model.rates(), width, directions);
                let signature = Signature {
                    passed: &Vec::from_iter((0..size).map(Variable::State)),
                    fixed: &model.run_variables(),
                    live: &[],
                };
                Motion::Map {
                    kernel: Box::new(Kernel::new(&graph, &signature, &rates)),
                    step: map.step,
                    taken: 0,
                }
            }
            None => {
                let surfaces = Surfaces::new(model, directions);
                Motion::Flow {
                    integrator: Box::new(Integrator::new(surfaces, Method::Stiff, TOLERANCE, &[])),
                    time_scale: 1.0,
                }
            }
        };
        Self {
            motion,
            states,
            solution: Vector::new(size),
        }
    }

    /// The solution that the run with these variables settles to.
    pub fn run(&mut self, values: &[f64], from: &[f64]) -> Result<Vec<f64>, Failure> {
        let mut tracks: Vec<_> = from.iter().map(|&value| Track::new(value)).collect();
        self.solution[..from.len()].copy_from_slice(from);
        let mut outcome = self.begin(values);
        let last_evaluation = self.evaluations() + MOST_EVALUATIONS;
        let mut rounds_at_rest = 0;
        for round in 0..MOST_ROUNDS {
            let length = libm::exp2(round as f64);
            outcome = outcome.and_then(|()| self.go_on(length));
            if outcome.is_err() {
                break;
            }
            let rounding = (ROUNDING * length).min(MOST_ROUNDING);
            for (track, &value) in tracks.iter_mut().zip(self.solution.iter()) {
                track.follow(value, rounding);
            }
            let (states, others) = tracks.split_at(self.states);
            let are_at_rest = states.iter().all(|track| track.is_at_rest);
            rounds_at_rest = if are_at_rest { rounds_at_rest + 1 } else { 0 };
            let has_settled = |track: &Track| track.change <= SENSITIVITY_AT_REST * track.peak;
            if rounds_at_rest >= MOST_ROUNDS_AT_REST
                || (rounds_at_rest >= ROUNDS_AT_REST && others.iter().all(has_settled))
            {
                let last = |track: &Track| if track.has_vanished { 0.0 } else { track.value };
                return Ok(tracks.iter().map(last).collect());
            } else if self.evaluations() > last_evaluation {
                break;
            }
        }
        Err(diagnosis(&tracks[..self.states], outcome.err()))
    }

    fn evaluations(&self) -> u64 {
        match &self.motion {
            Motion::Flow { integrator, .. } => integrator.system.evaluations,
            Motion::Map { taken, .. } => *taken,
        }
    }

    fn begin(&mut self, values: &[f64]) -> Result<(), Failure> {
        match &mut self.motion {
            Motion::Map { kernel, .. } => {
                kernel.fix_one(values);
                Ok(())
            }
            Motion::Flow {
                integrator,
                time_scale,
            } => {
                let values = values.as_chunks::<1>().0;
                let width = integrator.system.states;
                let mut conditioning = vec![0.0; 2 * width];
                let begin = |integrator: &mut Integrator<1>, span: f64| {
                    integrator.reset(values, 0.0, span);
                    integrator.replace(0.0, &self.solution);
                    integrator.restart()
                };
                begin(integrator, 1.0)?;
                let system = &mut integrator.system;
                system.conditioning(0.0, &self.solution, &mut conditioning);
                let scales = conditioning[width..].iter().map(|slope| 1.0 / slope.abs());
                let quickest = scales.filter(|scale| scale.is_normal()).reduce(f64::min);
                *time_scale = quickest.unwrap_or(1.0);
                begin(integrator, NOMINAL_SPAN * *time_scale)
            }
        }
    }

    /// For about so many time scales, or steps.
    fn go_on(&mut self, length: f64) -> Result<(), Failure> {
        match &mut self.motion {
            Motion::Flow {
                integrator,
                time_scale,
            } => {
                let end = integrator.time + length * *time_scale;
                integrator.advance(end, end)?;
                integrator.solution_at(end, &mut self.solution);
            }
            Motion::Map {
                kernel,
                step,
                taken,
            } => {
                let mut rates = vec![0.0; kernel.outputs()];
                for _ in 0..=length as u64 {
                    kernel.call_one(&self.solution, &mut rates);
                    for (value, rate) in self.solution.iter_mut().zip(&rates) {
                        *value += *step * rate;
                    }
                    *taken += 1;
                }
            }
        }
        let mut states = self.solution[..self.states].iter();
        states
            .position(|value| !value.is_finite())
            .map_or(Ok(()), |state| {
                Err(Failure {
                    time: 0.0,
                    state,
                    cause: Cause::Undefined,
                })
            })
    }
}

impl Track {
    fn new(value: f64) -> Self {
        Self {
            value,
            change: 0.0,
            peak: value.abs(),
            is_at_rest: false,
            has_vanished: false,
            is_growing: false,
        }
    }

    fn follow(&mut self, value: f64, rounding: f64) {
        let size = value.abs();
        let change = (value - self.value).abs();
        let has_vanished = size <= self.value.abs() && self.value.abs() <= VANISHED * self.peak;
        let is_slowing = change <= AT_REST * size && change <= self.change;
        *self = Self {
            value,
            change,
            peak: self.peak.max(size),
            is_at_rest: has_vanished || is_slowing || change <= rounding * size,
            has_vanished,
            is_growing: size > GROWING * self.peak,
        };
    }
}

/// Why the states did not settle, given how the solver failed if it did.
fn diagnosis(tracks: &[Track], failure: Option<Failure>) -> Failure {
    let growing = tracks.iter().position(|track| track.is_growing);
    let restless = tracks.iter().position(|track| !track.is_at_rest);
    let blamed = failure.map(|it| (it.cause, it.state.min(tracks.len() - 1)));
    let (cause, state) = match (blamed, growing) {
        (Some((Cause::BlewUp, state)), _) => (Cause::GrowsAtRest, state),
        (None | Some((Cause::Undefined, _)), Some(state)) => (Cause::GrowsAtRest, state),
        (Some((Cause::Undefined, state)), None) => (Cause::UndefinedAtRest, state),
        _ => (Cause::NeverAtRest, restless.unwrap_or(0)),
    };
    Failure {
        time: 0.0,
        state,
        cause,
    }
}
