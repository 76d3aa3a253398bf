//! How quickly a model moves, so that default steps and spans suit its units.

use crate::error::Result;
use crate::kernel::Kernel;
use crate::math::{Seed, quantile, round_step, sorted};
use crate::model::{Model, Signature};
use crate::problem::{AncestralSampler, Points, Prior};
use crate::solve::{Clock, Schedule, Starts};

/// The time scale is that of the quickest tenth of this many points of the prior.
const POINTS: usize = 32;
const SHARE_OF_PRIOR: f64 = 0.9;
/// How many points of the prior are followed beyond the start, and for how many steps.
const PILOTS: usize = 4;
const PILOT_STEPS: usize = 400;
/// A pilot that speeds up by more than this is blowing up, which no step would mend.
const RUNAWAY: f64 = 1e4;
/// A pilot's step is this share of its time scale, which keeps the midpoint method stable.
const PILOT_STEP: f64 = 0.2;
/// A nominal step still has ten in each time scale after the model has sped up by this much.
const TOLERATED_SPEED_UP: f64 = 10.0;

/// With this many nominal steps in a time scale, samples miss the peak of a smooth cycle by about 1e-5 of it.
const STEPS_IN_A_TIME_SCALE: f64 = 100.0;
/// Enough to draw a run whose time scale is longer than itself.
const FEWEST_NOMINAL_STEPS: f64 = 500.0;
/// About a tenth of a second. A run takes more only if it is asked to, or would otherwise be unstable.
pub const MOST_AUTOMATIC_STEPS: f64 = 1e7;
/// For a model with neither a time scale nor a span.
const FALLBACK_STEP: f64 = 0.01;

fn seed() -> Seed {
    Seed(0).stage("time scale")
}

/// The points that stand for the prior. They do not depend on a study's seed, so neither does its step.
pub fn pilot_points(model: &Model) -> Result<Points> {
    Prior::new(model).draw(POINTS, seed())
}

/// The reciprocal of the quickest rate at the start, across most of the prior. With `look_ahead`, also the time scale
/// that a step must suit, which is shorter if the model speeds up more than tenfold as it runs without its noise.
///
/// The rate is the largest of sqrt|J[i][j] J[j][i]| for the Jacobian J of the drift, which does not depend on the
/// units of any state and is close to the largest eigenvalue.
pub fn estimate(model: &Model, schedule: &Schedule, points: &Points, look_ahead: bool) -> [f64; 2] {
    let mut drift = Drift::new(model, schedule);
    let mut draws = AncestralSampler::of_draws(model);
    let mut rng = seed().item(0).rng();
    let mut at_start = Vec::new();
    let mut later = 0.0_f64;
    for (index, point) in points.iter().enumerate() {
        let mut values = point[..model.run_unknowns()].to_vec();
        values.resize(values.len() + model.draws.len(), 0.0);
        draws.fill(&mut values, &mut rng);
        let states = drift.begin(&values);
        at_start.push(drift.evaluate(schedule.start, &states));
        if look_ahead && index < PILOTS && at_start[index] > 0.0 {
            later = later.max(drift.quickest_ahead(states, at_start[index]));
        }
    }
    let at_start = quantile(&sorted(at_start), SHARE_OF_PRIOR);
    [
        1.0 / at_start,
        1.0 / at_start.max(later / TOLERATED_SPEED_UP),
    ]
}

/// A model without its noise.
struct Drift<'a> {
    schedule: &'a Schedule,
    starts: Starts<1>,
    kernel: Kernel<1>,
    clock: Clock,
    states: usize,
    /// The rates, then their Jacobian.
    outputs: Vec<f64>,
}

impl<'a> Drift<'a> {
    fn new(model: &Model, schedule: &'a Schedule) -> Self {
        let mut graph = model.graph.clone();
        let passed = model.state_variables();
        let rates = model.drift(&mut graph);
        let outputs = [rates.clone(), graph.jacobian(&rates, &passed)].concat();
        let signature = Signature {
            passed: &passed,
            fixed: &model.run_variables(),
            live: &model.clock_variables(),
        };
        Self {
            schedule,
            starts: Starts::new(model, &[]),
            kernel: Kernel::interpreted(&graph, &signature, &outputs),
            clock: Clock::default(),
            states: passed.len(),
            outputs: vec![0.0; outputs.len()],
        }
    }

    /// Sets the run's variables, and gives its first states.
    fn begin(&mut self, values: &[f64]) -> Vec<f64> {
        let mut states = vec![0.0; self.states];
        self.kernel.fix_one(values);
        let lanes = states.as_chunks_mut().0;
        self.starts
            .write(values.as_chunks().0, self.schedule, lanes);
        states
    }

    /// Leaves the rates in the outputs, and gives the quickest rate of change.
    fn evaluate(&mut self, time: f64, states: &[f64]) -> f64 {
        self.clock.enter(time, self.schedule);
        self.clock.write(time, self.kernel.live());
        self.kernel.call_one(states, &mut self.outputs);
        let count = self.states;
        let entries = &self.outputs[self.states..];
        let rates = (0..entries.len()).map(|at| {
            (entries[at] * entries[at % count * count + at / count])
                .abs()
                .sqrt()
        });
        rates.filter(|rate| rate.is_finite()).fold(0.0, f64::max)
    }

    /// The quickest rate along a rough run by the midpoint method, or zero if that runs away.
    fn quickest_ahead(&mut self, mut states: Vec<f64>, first: f64) -> f64 {
        let mut time = self.schedule.start;
        let mut quickest = first;
        let end = self.schedule.end();
        let moved = |states: &[f64], rates: &[f64], step: f64| -> Vec<f64> {
            states
                .iter()
                .zip(rates)
                .map(|(state, rate)| state + step * rate)
                .collect()
        };
        for _ in 0..PILOT_STEPS {
            let rate = self.evaluate(time, &states);
            if rate > RUNAWAY * first || states.iter().any(|state| !state.is_finite()) {
                return 0.0;
            } else if time > end && end > self.schedule.start {
                break;
            }
            let step = PILOT_STEP / rate.max(first);
            self.evaluate(
                time + step / 2.0,
                &moved(&states, &self.outputs, step / 2.0),
            );
            states = moved(&states, &self.outputs, step);
            time += step;
            quickest = quickest.max(rate);
        }
        quickest
    }
}

/// A round step from the time scale alone, and from the span if that is known.
pub fn nominal_step(time_scale: f64, span: f64) -> f64 {
    round_step(match time_scale / STEPS_IN_A_TIME_SCALE {
        step if span > 0.0 => step.clamp(span / MOST_AUTOMATIC_STEPS, span / FEWEST_NOMINAL_STEPS),
        step if step.is_finite() => step,
        _ => FALLBACK_STEP,
    })
}
