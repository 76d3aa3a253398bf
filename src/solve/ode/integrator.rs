//! Step control: how long each step is, whether it is kept, and when the stiff method takes over.
//!
//! Lanes share their steps, so each is at least as accurate as it would be alone.

use super::control::ErrorControl;
use super::scheme::Interpolant;
use super::schemes::Schemes;
use super::signs::{Extent, Signs};
use super::stages::{Stages, Vector};
use super::surfaces::Surfaces;
use super::switching::{Cut, Switching};
use super::system::System;
use super::underflow::Underflow;
use crate::solve::{Cause, Failure, Method};

/// How many steps may be tried between two times that are asked for.
const MOST_STEPS: u32 = 500_000;
/// How many of those may be the shortest that time can tell apart.
const MOST_FORCED: u32 = 100;
/// And how many may balance spent states. A chain that sets out behind a root takes hundreds at a tight tolerance.
const MOST_BALANCED: u32 = 2000;
/// The usual bounds on how a step's length follows from the last, and the usual margin below what its error allows.
const MOST_GROWTH: f64 = 5.0;
const LEAST_GROWTH: f64 = 0.2;
const SAFETY: f64 = 0.9;
/// A step this much too short for a stop is stretched to land on it.
const STRETCH: f64 = 1.01;
/// The first step, as a share of the quickest time scale at the start, and at least as a share of the span.
const FIRST_STEP: f64 = 0.05;
const LEAST_FIRST_STEP: f64 = 1e-9;
/// The shortest step, in roundings of the time, and near time zero as a share of the span.
const SHORTEST_ROUNDINGS: f64 = 8.0;
const SHORTEST_SHARE: f64 = 1e-22;
/// A time is negligible below this many tolerances of the time elapsed.
const NEGLIGIBLE_TIME: f64 = 0.1;
/// States are checked for running out once steps are shorter than this many negligible times.
const RUNNING_OUT: f64 = 100.0;
/// Peaks and growth rates change slowly beside the steps, and rounding seldom matters, so neither is checked each step.
const STEPS_BETWEEN_REVIEWS: u32 = 8;
const STEPS_BETWEEN_ROUNDING_CHECKS: u32 = 128;
/// A plain step covers about 5 e-folds times the tolerance's fifth root. A state above this many is what holds it back.
const LIMITING_EFOLDS: f64 = 1.5;
/// The stiff method covers fewer where a fast state depends on a slow one by a power.
const LIMITING_STIFF_EFOLDS: f64 = 0.3;
/// Over more e-folds than this, a step's estimate understates its error in proportion.
const ESTIMATED_EFOLDS: f64 = 2.0;

/// Is shown a time, and the solution then.
pub type Watcher = Box<dyn FnMut(f64, &[f64])>;

pub struct Integrator<const N: usize> {
    pub system: System<N>,
    /// Outside a step, `end` and its rates are scaled by any integrating factor until [`Self::finish_step`].
    pub stages: Stages,
    /// The time at `stages.end`.
    pub time: f64,
    pub schemes: Schemes<N>,
    pub(super) control: ErrorControl<N>,
    pub(super) signs: Signs<N>,
    underflow: Underflow,
    pub(super) switching: Option<Switching<N>>,
    /// Whether the model has a `when`, for which the solver stops at each surface that it crosses.
    pub(super) has_tests: bool,
    /// The derivatives of the time of the crossing that it has stopped at.
    pub(super) crossed: Option<Vec<f64>>,
    /// For the last step.
    pub(super) interpolant: Option<Interpolant>,
    pub(super) last_step: f64,
    next_step: f64,
    /// The time from which elapsed time is counted, which is one first step before the start.
    origin: f64,
    pub(super) span: f64,
    /// When the last review was, and how many steps have been kept in this run.
    reviewed: f64,
    pub(super) steps: u32,
    is_near_zero: bool,
    /// Room for the end of a step in its own scale.
    unscaled: Vector,
    /// The rates just before a switch.
    pub(super) rates_before: Vector,
    /// With room for the solution that it is shown.
    pub(super) watcher: Option<(Watcher, Vector)>,
}

/// The steps tried on the way to one target, and how many of them were forced or balanced.
#[derive(Default)]
struct Effort {
    tried: u32,
    forced: u32,
    balanced: u32,
}

/// error^(-3/16) within 7%, which is near enough to the fifth root. A number's bits are nearly its logarithm, and the
/// next step need not wait for a root.
#[inline]
fn rough_growth(error: f64) -> f64 {
    const ONE: u64 = 1.0_f64.to_bits();
    f64::from_bits(ONE + ONE / 16 * 3 - error.to_bits() / 16 * 3 - (1 << 47))
}

impl<const N: usize> Integrator<N> {
    /// `differenced` lists the states whose changes are observed.
    pub fn new(surfaces: Surfaces, method: Method, tolerance: f64, differenced: &[usize]) -> Self {
        let states = surfaces.equations.rates.len();
        let size = surfaces.equations.passed().len();
        Self {
            system: System::new(surfaces.equations.clone()),
            stages: Stages::new(N * size),
            time: 0.0,
            schemes: Schemes::new(method),
            control: ErrorControl::new(states, size, tolerance, differenced),
            signs: Signs::new(states, size),
            underflow: Underflow::new(N * states),
            has_tests: !surfaces.tests.is_empty(),
            crossed: None,
            switching: (!surfaces.gaps.is_empty()).then(|| Switching::new(surfaces)),
            interpolant: None,
            last_step: 0.0,
            next_step: 0.0,
            origin: 0.0,
            span: 0.0,
            reviewed: 0.0,
            steps: 0,
            is_near_zero: false,
            unscaled: Vector::new(N * size),
            rates_before: Vector::new(N * size),
            watcher: None,
        }
    }

    /// Forgets the last run. `values` are the next one's variables, and `span` is roughly how long it will be.
    pub fn reset(&mut self, values: &[[f64; N]], time: f64, span: f64) {
        self.system.values[..values.len()].copy_from_slice(values);
        self.system.enter_regime(0);
        self.system.factor.reset();
        self.time = time;
        self.span = span;
        self.reviewed = time;
        self.steps = 0;
        self.crossed = None;
        self.last_step = f64::INFINITY;
        self.next_step = f64::INFINITY;
        self.schemes.reset();
        self.control.reset();
        self.signs.reset();
        self.underflow.reset();
        if let Some(switching) = &mut self.switching {
            switching.reset();
        }
    }

    /// Has the next restart go on from this solution, at a time within the last step.
    pub fn replace(&mut self, time: f64, solution: &[f64]) {
        self.system.factor.turn_off();
        self.underflow.reset();
        self.stages.end.copy_from_slice(solution);
        self.time = time;
        // Steps without error would grow with each replacement, until times within them were lost to rounding.
        if self.next_step.is_finite() {
            self.next_step = self.next_step.min(self.span);
        }
    }

    /// Starts from `stages.end`, which may have jumped, as may the rates.
    pub fn restart(&mut self) -> Result<(), Failure> {
        if self.underflow.is_shifted() {
            self.underflow
                .rescale(&mut self.system, &mut self.stages.end);
        }
        if let Some(switching) = &mut self.switching {
            switching.settle(&mut self.system, self.time, &self.stages.end);
        }
        self.evaluate_rates()?;
        if self.next_step.is_infinite() {
            let time_scales = self.states().map(|(value, rate)| (value / rate).abs());
            let quickest = time_scales
                .filter(|&scale| scale > 0.0)
                .fold(self.span, f64::min);
            self.next_step = (FIRST_STEP * quickest).max(LEAST_FIRST_STEP * self.span);
            self.origin = self.time - self.next_step;
        }
        self.signs.note(&self.stages.end, &self.control.peaks);
        self.control.review(&self.stages.end, &self.signs.signs);
        self.is_near_zero = false;
        Ok(())
    }

    /// Each state's value and rate.
    fn states(&self) -> impl Iterator<Item = (f64, f64)> {
        let values = self.stages.end[..N * self.system.states].iter().copied();
        values.zip(self.stages.end_rates().iter().copied())
    }

    pub(super) fn evaluate_rates(&mut self) -> Result<(), Failure> {
        let (end, rates) = self.stages.end_and_rates();
        self.system.rates(self.time, 0.0, end, rates);
        let undefined = self
            .states()
            .position(|(value, rate)| !(value + rate).is_finite());
        undefined.map_or(
            Ok(()),
            |place| Err(self.failure_of(place, Cause::Undefined)),
        )
    }

    /// Gives the end of the last step its own scale, after which that step can no longer be interpolated.
    #[inline]
    pub fn finish_step(&mut self) {
        if self.system.factor.is_on() {
            let (end, rates) = self.stages.end_and_rates();
            self.system.factor.finish(self.last_step, end, rates);
            self.is_near_zero = self.signs.any_near_zero(end);
        }
    }

    /// Steps until `target` is reached or passed, or until [`Self::crossed`] is set, and never past `limit`.
    #[inline]
    pub fn advance(&mut self, target: f64, limit: f64) -> Result<(), Failure> {
        let mut effort = Effort::default();
        while self.time < target {
            let was_scaled = self.system.factor.is_on();
            self.finish_step();
            if self.is_near_zero || self.underflow.is_shifted() {
                self.rescale()?;
            }
            if self.switching.is_some() && self.cross_surface(limit)? {
                if self.has_tests {
                    break;
                }
                continue;
            }
            if self.last_step < RUNNING_OUT * self.negligible_time() && self.run_out(limit)? {
                continue;
            }
            self.steps = self.steps.wrapping_add(1);
            if was_scaled || self.steps.is_multiple_of(STEPS_BETWEEN_REVIEWS) {
                self.review();
            }
            self.step(target, limit, &mut effort)?;
            self.show_to_watcher();
            let is_short_of_target = self.time < target;
            self.schemes.note_step(
                &self.stages,
                self.last_step,
                self.span,
                &self.control,
                is_short_of_target,
            );
        }
        Ok(())
    }

    #[inline]
    pub(super) fn show_to_watcher(&mut self) {
        if self.watcher.is_some() {
            self.show_solution();
        }
    }

    #[inline(never)]
    fn show_solution(&mut self) {
        if let Some((mut watcher, mut solution)) = self.watcher.take() {
            self.solution_at(self.time, &mut solution);
            watcher(self.time, &solution[..self.system.size]);
            self.watcher = Some((watcher, solution));
        }
    }

    fn rescale(&mut self) -> Result<(), Failure> {
        if self
            .underflow
            .rescale(&mut self.system, &mut self.stages.end)
        {
            self.restart()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn review(&mut self) {
        let (end, rates) = self.stages.end_and_rates();
        if self.control.is_rounding || self.steps.is_multiple_of(STEPS_BETWEEN_ROUNDING_CHECKS) {
            let step = self.next_step.min(self.span);
            self.control
                .allow_for_rounding(&mut self.system, end, self.time, step);
        }
        self.control.review(end, &self.signs.signs);
        let elapsed = self.time - std::mem::replace(&mut self.reviewed, self.time);
        let is_stiff = self.schemes.is_stiff();
        let efolds = if is_stiff {
            LIMITING_STIFF_EFOLDS
        } else {
            LIMITING_EFOLDS
        };
        let least_growth = efolds / (rough_growth(self.control.tolerance) * self.next_step);
        self.system
            .factor
            .turn_on(end, rates, elapsed, least_growth, is_stiff);
        self.next_step = self.next_step.min(self.system.factor.longest_step());
    }

    /// A time too short to matter.
    #[inline]
    pub(super) fn negligible_time(&self) -> f64 {
        let negligible = NEGLIGIBLE_TIME * self.control.tolerance * (self.time - self.origin);
        negligible.max(self.shortest_step())
    }

    #[inline]
    fn shortest_step(&self) -> f64 {
        (SHORTEST_ROUNDINGS * f64::EPSILON * self.time.abs()).max(SHORTEST_SHARE * self.span)
    }

    /// How near a switch must be for one step of Euler's method to reach it, if its approach is straight for so long.
    pub(super) fn switch_reach(&self, straight_for: f64) -> f64 {
        let step = self.next_step.min(self.span);
        (self.control.loose_tolerance * step.min(straight_for))
            .max(self.negligible_time().min(step))
    }

    /// Takes one step, as long as its error, the switches and the states' signs allow.
    #[inline]
    fn step(&mut self, target: f64, limit: f64, effort: &mut Effort) -> Result<(), Failure> {
        self.interpolant = self.schemes.interpolant();
        let mut stop = if self.interpolant.is_some() {
            limit
        } else {
            target
        };
        // A step this short is kept whatever its error, to get across a kink. It grows as more are needed, since
        // rounding can make a switch flicker for a while.
        let shortest = self.shortest_step() * f64::from(1 << (effort.forced / 4).min(16));
        let onset = self.control.loose_tolerance * (target - self.time);
        let mut most_growth = MOST_GROWTH;
        self.stages.roll();
        loop {
            let wanted = self.next_step.max(shortest);
            let lands = wanted * STRETCH >= stop - self.time;
            let step = if lands { stop - self.time } else { wanted };
            let is_forced = wanted == shortest;
            effort.tried += 1;
            effort.forced += u32::from(is_forced);
            let mut error = self.attempt(step, step <= onset);
            let has_failed = error > 1.0 || error.is_nan();
            if has_failed
                && step <= self.negligible_time()
                && self.system.equations().has_steep_roots
            {
                effort.balanced += 1;
                error = self.balance_spent_states(step);
            }
            let has_stalled = effort.forced > MOST_FORCED || effort.balanced > MOST_BALANCED;
            if has_stalled || effort.tried > MOST_STEPS {
                return Err(self.failure(has_stalled));
            }
            let growth = if error.is_nan() {
                LEAST_GROWTH
            } else {
                (SAFETY * rough_growth(error)).clamp(LEAST_GROWTH, most_growth)
            };
            let is_accurate = error <= 1.0 || (is_forced && !error.is_nan());
            if !is_accurate {
                self.next_step = step * growth;
                most_growth = 1.0;
                continue;
            }
            match self.obstacle(step, is_forced, step <= onset) {
                Some(Cut::At {
                    share,
                    straight_for,
                }) => {
                    let short_of_it = (share * step - 0.5 * self.switch_reach(straight_for))
                        .max(0.5 * share * step);
                    stop = self.time + short_of_it.max(0.5 * self.negligible_time());
                }
                Some(Cut::Unresolved(share)) => {
                    self.next_step = share * step;
                    most_growth = 1.0;
                }
                None => {
                    let was_cut = lands && growth >= 1.0;
                    self.next_step = (step * growth).max(if was_cut { wanted } else { 0.0 });
                    self.last_step = step;
                    self.time = if lands { stop } else { self.time + step };
                    if let Some(switching) = &mut self.switching {
                        switching.keep_step();
                    }
                    return Ok(());
                }
            }
        }
    }

    /// Tries one step from `stages.begin`, and returns its error as a share of what is allowed.
    #[inline]
    fn attempt(&mut self, step: f64, may_be_onset: bool) -> f64 {
        let scheme = self.schemes.choose(&mut self.system);
        scheme.attempt(&mut self.system, &mut self.stages, self.time, step);
        let error = self.measure(step);
        if may_be_onset && error > 1.0 {
            self.measure_without_onsets(step)
        } else {
            error
        }
    }

    #[cold]
    fn measure_without_onsets(&mut self, step: f64) -> f64 {
        // The stiff method is misled by a steep slope at the step's beginning, and the explicit one by any within it.
        if self.schemes.is_stiff() {
            self.unscaled.copy_from_slice(&self.stages.begin);
        } else {
            self.unscale_end(step);
        }
        self.control.forgive_onsets(
            &mut self.system,
            &mut self.stages,
            &self.unscaled,
            self.time,
            step,
        );
        self.measure(step)
    }

    #[inline(always)]
    fn measure(&mut self, step: f64) -> f64 {
        let factor = &self.system.factor;
        let error = self.control.measure(&self.stages, factor);
        if factor.is_on() {
            error * (factor.fastest() * step / ESTIMATED_EFOLDS).max(1.0)
        } else {
            error
        }
    }

    fn unscale_end(&mut self, step: f64) {
        self.unscaled.copy_from_slice(&self.stages.end);
        self.system.factor.unscale(step, &mut self.unscaled);
    }

    /// Whether an accurate step has passed a switch, or taken a state where it cannot go.
    #[inline]
    fn obstacle(&mut self, step: f64, is_forced: bool, may_be_onset: bool) -> Option<Cut> {
        self.is_near_zero = self.signs.any_near_zero(&self.stages.end);
        if self.switching.is_none() && !self.is_near_zero {
            return None;
        }
        let is_negligible = is_forced || step <= self.negligible_time();
        self.unscale_end(step);
        if let Some(switching) = &mut self.switching {
            let cut = switching.judge(&self.system, self.time, step, &self.unscaled);
            if cut.is_some() {
                return cut.filter(|_| !is_negligible);
            }
        }
        let extent = Extent {
            time: self.time,
            step,
            is_negligible,
            may_be_onset,
        };
        let share = self
            .signs
            .judge(&mut self.system, &mut self.stages, &self.control, extent);
        share.map(Cut::Unresolved)
    }

    /// The solution at a time within the last step.
    #[inline]
    pub fn solution_at(&self, time: f64, out: &mut Vector) {
        let offset = self.last_step - (self.time - time);
        match self.interpolant.filter(|_| time < self.time) {
            Some(interpolate) => {
                interpolate(&self.stages, self.last_step, offset / self.last_step, out);
                self.signs.clamp(out, &self.control.weights);
            }
            None => out.combine(Some(&self.stages.end), 0.0, [], &self.stages.rates),
        }
        self.system.factor.unscale(offset, out);
        if self.underflow.is_shifted() {
            self.underflow.unshift(out);
        }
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
        let mut solver = Integrator::<1>::new(Surfaces::new(&model, &[]), method, 1e-13, &[]);
        solver.reset(&[], 0.0, 2.0);
        solver.stages.end[0] = 1.0;
        solver.restart().unwrap();
        solver.last_step = 2.0 / f64::from(count);
        for done in 0..count {
            solver.stages.roll();
            solver.time = (f64::from(done) + time_slip) * solver.last_step;
            solver.attempt(solver.last_step, false);
        }
        solver.time = 2.0;
        solver.interpolant = solver.schemes.interpolant();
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
