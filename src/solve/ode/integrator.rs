//! Step control: how long each step is, whether it is kept, and when the stiff method takes over.
//!
//! Error is relative to each state's own size, so the units of a model do not matter and a population is followed
//! accurately through a trough of 1e-13. Only the states are controlled, so sensitivities do not change the steps.
//! Lanes share their steps, so each is at least as accurate as it would be alone.

use super::scheme::{Interpolant, Scheme};
use super::stages::{MOST_STAGES, Stages, Vector};
use super::system::System;
use super::{rodas, tsit5};
use crate::solve::{Cause, Failure, Method};

/// Below this share of its own peak, a state's error is absolute. Otherwise rounding could stall the solver.
const FLOOR: f64 = 1e-8;
/// How many steps may lie between two times that are asked for.
const MOST_STEPS: u32 = 500_000;
/// How many steps in a row at the edge of stability, each a small share of the span, show a problem to be stiff.
const STIFF_AFTER: u32 = 15;

pub struct Integrator<const N: usize> {
    pub stages: Stages,
    /// The time at `stages.end`.
    pub time: f64,
    pub stiff: bool,
    last_step: f64,
    next_step: f64,
    span: f64,
    method: Method,
    scale: Scale<N>,
    /// That of the method, and the stiff one, each built when it is first needed.
    schemes: [Option<Box<dyn Scheme<N>>>; 2],
    /// For the last step.
    interpolant: Option<Interpolant>,
    steps_at_edge: u32,
}

struct Scale<const N: usize> {
    tolerance: f64,
    peaks: Vec<f64>,
    /// For each lane, what rounding its largest state would hide.
    roundings: [f64; N],
    /// The reciprocal of each state's allowed error.
    weights: Vec<f64>,
}

impl<const N: usize> Scale<N> {
    /// The largest error, as a share of what is allowed, of a step between these solutions. NaN if any is NaN.
    #[inline]
    fn measure(&mut self, error: &[f64], begin: &[f64], end: &[f64]) -> f64 {
        let mut worst = [0.0; N];
        let mut total = [0.0; N];
        let solutions = rows::<N>(begin).iter().zip(rows::<N>(end));
        let scales = self
            .weights
            .as_chunks_mut::<N>()
            .0
            .iter_mut()
            .zip(rows::<N>(&self.peaks));
        for (((weights, &peaks), (&begin, &end)), &error) in
            scales.zip(solutions).zip(rows::<N>(error))
        {
            let mut own = [0.0; N];
            for lane in 0..N {
                let size = larger(end[lane].abs(), begin[lane].abs()) + FLOOR * peaks[lane];
                own[lane] = 1.0 / (self.tolerance * size + self.roundings[lane]);
                let share = (error[lane] * own[lane]).abs();
                (worst[lane], total[lane]) = (
                    larger(worst[lane], share),
                    total[lane] + (share + end[lane] * 0.0),
                );
            }
            *weights = own;
        }
        let worst = worst.into_iter().fold(0.0, larger);
        let total = total.into_iter().sum::<f64>();
        if total.is_nan() { total } else { worst }
    }
}

#[inline(always)]
fn rows<const N: usize>(values: &[f64]) -> &[[f64; N]] {
    values.as_chunks().0
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a < b { b } else { a }
}

/// error^(-3/16) within 7%, which is near enough to the fifth root. A number's bits are nearly its logarithm, and the
/// next step need not wait for a root.
#[inline]
fn rough_growth(error: f64) -> f64 {
    const ONE: u64 = 1.0_f64.to_bits();
    f64::from_bits(ONE + ONE / 16 * 3 - error.to_bits() / 16 * 3 - (1 << 47))
}

impl<const N: usize> Integrator<N> {
    pub fn new(states: usize, size: usize, method: Method, tolerance: f64) -> Self {
        let scale = Scale {
            tolerance,
            roundings: [0.0; N],
            peaks: vec![0.0; N * states],
            weights: vec![0.0; N * states],
        };
        Self {
            stages: Stages::new(N * size),
            time: 0.0,
            stiff: false,
            last_step: 0.0,
            next_step: 0.0,
            span: 0.0,
            method,
            scale,
            schemes: [None, None],
            interpolant: None,
            steps_at_edge: 0,
        }
    }

    /// Forgets the last run. `span` is roughly how long this one will be.
    pub fn reset(&mut self, time: f64, span: f64) {
        self.time = time;
        self.span = span;
        self.next_step = f64::INFINITY;
        self.stiff = self.method == Method::Stiff;
        self.steps_at_edge = 0;
        self.scale.peaks.fill(0.0);
        self.scale.roundings = [1e-290; N];
    }

    /// Starts from `stages.end`, which may have jumped, as may the rates.
    pub fn restart(&mut self, system: &mut System<N>) -> Result<(), Failure> {
        let Stages {
            end,
            rates: [.., rate],
            ..
        } = &mut self.stages;
        system.rates(self.time, end, rate);
        let states = || end.iter().zip(rate.iter()).take(N * system.states);
        if let Some(state) = states().position(|(y, rate)| !(y + rate).is_finite()) {
            return Err(Failure {
                time: self.time,
                state: state / N,
                cause: Cause::Undefined,
            });
        }
        if self.next_step.is_infinite() {
            let quickest = states()
                .filter(|(y, _)| **y != 0.0)
                .map(|(y, rate)| (y / rate).abs())
                .fold(self.span, f64::min);
            self.next_step = (0.05 * quickest).max(1e-9 * self.span);
        }
        self.note_peaks();
        Ok(())
    }

    fn note_peaks(&mut self) {
        let mut largest = [0.0; N];
        for (peaks, &end) in self
            .scale
            .peaks
            .as_chunks_mut::<N>()
            .0
            .iter_mut()
            .zip(rows::<N>(&self.stages.end))
        {
            *peaks = std::array::from_fn(|lane| larger(peaks[lane], end[lane].abs()));
            largest = std::array::from_fn(|lane| larger(largest[lane], peaks[lane]));
        }
        self.scale.roundings = largest.map(|peak| peak * f64::EPSILON * 1e-2 + 1e-290);
    }

    /// Steps until `target` is reached or passed, and never past `limit`.
    pub fn advance(
        &mut self,
        system: &mut System<N>,
        target: f64,
        limit: f64,
    ) -> Result<(), Failure> {
        let mut steps = 0;
        let mut forced = 0_u32;
        while self.time < target {
            let limit = if self.scheme(system).0.interpolant().is_none() {
                target.min(limit)
            } else {
                limit
            };
            // A step this short is kept whatever its error, to get across a kink or away from an exact zero.
            // It grows as more are needed, since rounding can make a switch flicker for a while.
            let shortest = (8.0 * f64::EPSILON * self.time.abs()).max(1e-22 * self.span)
                * f64::from(1 << (forced / 4).min(16));
            self.stages.roll();
            let mut most_growth = 5.0;
            let (step, lands) = loop {
                let wanted = self.next_step.max(shortest);
                let lands = wanted * 1.01 >= limit - self.time;
                let step = if lands { limit - self.time } else { wanted };
                let error = self.attempt(system, step);
                let kept = error <= 1.0 || (wanted == shortest && !error.is_nan());
                let growth = if error.is_nan() {
                    0.2
                } else {
                    (0.9 * rough_growth(error)).clamp(0.2, most_growth)
                };
                self.next_step = if kept && lands && growth > 1.0 {
                    wanted.max(step * growth)
                } else {
                    step * growth
                };
                steps += 1;
                forced += u32::from(wanted == shortest);
                if forced > 100 || steps > MOST_STEPS {
                    return Err(self.failure(forced > 100));
                } else if kept {
                    break (step, lands);
                }
                most_growth = 1.0;
            };
            self.last_step = step;
            self.time = if lands { limit } else { self.time + step };
            self.note_peaks();
            if self.steps_at_edge >= STIFF_AFTER && self.time < target {
                self.stiff = true;
            } else if !self.stiff && self.method == Method::Auto && step < 1e-3 * self.span {
                let at_edge = tsit5::is_at_stability_edge(&self.stages, step, &self.scale.weights);
                self.steps_at_edge = if at_edge {
                    self.steps_at_edge + 2
                } else {
                    self.steps_at_edge.saturating_sub(1)
                };
            }
        }
        Ok(())
    }

    #[inline]
    fn scheme(&mut self, system: &System<N>) -> (&mut dyn Scheme<N>, &mut Stages) {
        let method = if self.stiff {
            Method::Stiff
        } else {
            self.method
        };
        (
            self.schemes[usize::from(self.stiff)]
                .get_or_insert_with(|| match method {
                    Method::Stiff => Box::new(rodas::Rodas::new(system)),
                    _ => Box::new(tsit5::Tsit5::new(system)),
                })
                .as_mut(),
            &mut self.stages,
        )
    }

    /// Tries one step from `stages.begin`, and returns its error as a share of what is allowed.
    #[inline]
    fn attempt(&mut self, system: &mut System<N>, step: f64) -> f64 {
        let time = self.time;
        let (scheme, stages) = self.scheme(system);
        scheme.attempt(system, stages, time, step);
        self.interpolant = scheme.interpolant();
        self.scale
            .measure(&self.stages.error, &self.stages.begin, &self.stages.end)
    }

    /// Blames the state that was changing fastest for its size when the solver gave up.
    fn failure(&self, stalled: bool) -> Failure {
        let Stages {
            begin,
            rates,
            error,
            ..
        } = &self.stages;
        let states = 0..self.scale.peaks.len();
        let speed = |&state: &usize| {
            (rates[0][state] / (begin[state].abs() + FLOOR * self.scale.peaks[state] + 1e-290))
                .abs()
        };
        let state = states
            .clone()
            .max_by(|a, b| speed(a).total_cmp(&speed(b)))
            .unwrap_or(0);
        let at_peak = begin[state].abs() >= self.scale.peaks[state];
        let (state, cause) = match states.into_iter().find(|&state| error[state].is_nan()) {
            _ if !stalled => (state, Cause::TooManySteps),
            _ if begin[state].abs() > 1e100 || (at_peak && speed(&state) * self.span > 1e9) => {
                (state, Cause::BlewUp)
            }
            undefined => (undefined.unwrap_or(state), Cause::Undefined),
        };
        Failure {
            time: self.time,
            state: state / N,
            cause,
        }
    }

    /// The solution at a time within the last step.
    #[inline]
    pub fn solution_at(&self, time: f64, out: &mut Vector) {
        match self.interpolant.filter(|_| time < self.time) {
            Some(interpolate) => interpolate(
                &self.stages,
                self.last_step,
                1.0 - (self.time - time) / self.last_step,
                out,
            ),
            None => out.combine(Some(&self.stages.end), 0.0, [], &self.stages.rates),
        }
    }

    /// The rates at `stages.end`.
    pub fn rates(&self) -> &[f64] {
        &self.stages.rates[MOST_STAGES - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    /// The errors at the end of, and a third of the way through, the last of `count` equal steps across [0, 2].
    fn errors(method: Method, count: u32, time_slip: f64) -> [f64; 2] {
        let model = Model::parse("x' = -x^2*cos(t); x(0) = 1").unwrap();
        let exact = |time: f64| 1.0 / (1.0 + libm::sin(time));
        let mut system = System::<1>::new(&model, &mut model.graph.clone(), &[]);
        let mut solver = Integrator::new(1, 1, method, 1e-13);
        system.fix(&[]);
        solver.reset(0.0, 2.0);
        solver.stages.end[0] = 1.0;
        solver.restart(&mut system).unwrap();
        solver.last_step = 2.0 / f64::from(count);
        for done in 0..count {
            solver.stages.roll();
            solver.time = (f64::from(done) + time_slip) * solver.last_step;
            solver.attempt(&mut system, solver.last_step);
        }
        solver.time = 2.0;
        [2.0, 2.0 - solver.last_step * 2.0 / 3.0].map(|time| {
            let mut out = Vector::new(1);
            solver.solution_at(time, &mut out);
            (out[0] - exact(time)).abs()
        })
    }

    fn orders(method: Method, time_slip: f64) -> [f64; 2] {
        let [coarse, fine] = [64, 128].map(|count| errors(method, count, time_slip));
        [0, 1].map(|at| libm::log2(coarse[at] / fine[at]))
    }

    #[test]
    fn tsit5_and_its_interpolant_converge_at_order_five() {
        let found = orders(Method::Tsit5, 0.0);
        assert!(
            found.iter().all(|order| (4.6..6.2).contains(order)),
            "{found:?}"
        );
        assert!(
            orders(Method::Tsit5, 0.001)[0] < 1.5,
            "stages at slightly wrong times must show"
        );
    }

    #[test]
    fn the_stiff_method_converges_at_order_five() {
        let found = orders(Method::Stiff, 0.0)[0];
        assert!((4.7..5.6).contains(&found), "{found}");
        assert!(
            orders(Method::Stiff, 0.001)[0] < 1.5,
            "stages at slightly wrong times must show"
        );
    }
}
