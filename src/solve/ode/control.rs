//! How much error a step may have.
//!
//! Error is relative to each state's own size, however small, so the units of a model do not matter and no state's size
//! loosens another's tolerance. It is absolute only where relative accuracy cannot be had. Sensitivities change
//! the steps only where they would otherwise be unstable.

use super::factor::IntegratingFactor;
use super::stages::Stages;
use super::system::System;

/// No error is too large if it is below this, which lies under every size at which a state is still followed.
const LEAST_ERROR: f64 = 1e-265;
/// A state that has had both signs is followed down to this share of its peak, and no further as it rings down.
const OSCILLATION_FLOOR: f64 = 1e-30;
/// How many roundings of a rate's terms an error estimate can gather from its stages.
const RATE_ROUNDINGS: f64 = 100.0;
/// Likewise for the state itself, where its change is controlled.
const STATE_ROUNDINGS: f64 = 64.0;
/// Rounding is ignored while it is below this share of the allowed error.
const NEGLIGIBLE: f64 = 0.01;
/// A state's first step away from zero is trusted only if it is this short beside the state's own time scale.
const ONSET_STIFFNESS: f64 = 0.1;
/// A steep root can throw the stiff method far off. Where there is one, that step may go no more than this many times as
/// far as the rates at its ends would take it.
const ONSET_OVERSHOOT: f64 = 4.0;

pub struct ErrorControl<const N: usize> {
    pub tolerance: f64,
    /// The error allowed in what is good to second order, or is only a small part of the answer.
    pub loose_tolerance: f64,
    /// The largest size of each state and sensitivity at any review.
    pub peaks: Vec<f64>,
    /// The absolute error that each state is allowed besides its relative one.
    pub floors: Vec<f64>,
    /// The reciprocal of each state's allowed error in the last step.
    pub weights: Vec<f64>,
    /// Whether the rounding of some rate is near its state's allowed error.
    pub is_rounding: bool,
    /// Whether the sensitivities, and not the states, held the last step back.
    pub is_held_by_sensitivities: bool,
    roundings: Vec<f64>,
    /// The places of the states whose changes are observed.
    differenced: Vec<usize>,
    conditioning: Vec<f64>,
}

impl<const N: usize> ErrorControl<N> {
    pub fn new(states: usize, size: usize, tolerance: f64, differenced: &[usize]) -> Self {
        let width = N * states;
        let lanes = |&state: &usize| N * state..N * (state + 1);
        Self {
            tolerance,
            loose_tolerance: 0.1 * tolerance.sqrt(),
            peaks: vec![0.0; N * size],
            floors: vec![0.0; width],
            weights: vec![0.0; width],
            is_rounding: false,
            is_held_by_sensitivities: false,
            roundings: vec![0.0; width],
            differenced: differenced.iter().flat_map(lanes).collect(),
            conditioning: vec![0.0; 2 * width],
        }
    }

    pub fn reset(&mut self) {
        self.peaks.fill(0.0);
        self.floors.fill(LEAST_ERROR);
        self.roundings.fill(0.0);
        self.weights.fill(0.0);
        self.is_rounding = false;
    }

    /// The largest error of the step just tried, as a share of what is allowed. NaN if anything is not a number.
    #[inline(always)]
    pub fn measure(&mut self, stages: &Stages, factor: &IntegratingFactor) -> f64 {
        let mut worst = [0.0; N];
        let mut total = [0.0; N];
        let solutions = rows::<N>(&stages.begin).iter().zip(rows::<N>(&stages.end));
        let weights = self.weights.as_chunks_mut::<N>().0.iter_mut();
        let scales = weights.zip(rows::<N>(&self.floors));
        for (((weights, &floors), (&begin, &end)), &error) in
            scales.zip(solutions).zip(rows::<N>(&stages.error))
        {
            let mut own = [0.0; N];
            for lane in 0..N {
                let size = larger(end[lane].abs(), begin[lane].abs());
                own[lane] = 1.0 / (self.tolerance * size + floors[lane]);
                let share = (error[lane] * own[lane]).abs();
                worst[lane] = larger(worst[lane], share);
                total[lane] += share + end[lane] * 0.0;
            }
            *weights = own;
        }
        let mut worst = worst.into_iter().fold(0.0, larger);
        for &place in &self.differenced {
            if factor.growth_of(place).is_none() {
                worst = larger(worst, self.error_of_change(stages, place));
            }
        }
        if self.peaks.len() > self.floors.len() {
            let at_rest = self.error_at_rest(stages);
            self.is_held_by_sensitivities = at_rest > larger(worst, NEGLIGIBLE);
            worst = larger(worst, at_rest);
        }
        let total = total.into_iter().sum::<f64>();
        if total.is_nan() { total } else { worst }
    }

    /// A running total that is large may still change by little, and then that little is what is observed.
    #[inline]
    fn error_of_change(&self, stages: &Stages, place: usize) -> f64 {
        let change = (stages.end[place] - stages.begin[place]).abs();
        let rounding = STATE_ROUNDINGS * f64::EPSILON * stages.end[place].abs();
        stages.error[place].abs() / (self.loose_tolerance * change + rounding + self.floors[place])
    }

    /// A state that rests exactly has no error to show that a step is unstable, but its sensitivities do.
    #[inline]
    fn error_at_rest(&self, stages: &Stages) -> f64 {
        let width = self.floors.len();
        let mut worst = 0.0;
        for place in (0..width).filter(|&place| stages.error[place] == 0.0) {
            for at in (place + width..self.peaks.len()).step_by(width) {
                let size = larger(stages.begin[at].abs(), self.peaks[at]);
                if size > 0.0 && stages.begin[place] == stages.end[place] {
                    worst = larger(
                        worst,
                        stages.error[at].abs() / (self.loose_tolerance * size),
                    );
                }
            }
        }
        worst
    }

    /// Forgives the error of each state that left zero in a very short step, unless the step was too long to be stable.
    ///
    /// A state that sets out as a high power of time has the same relative error in a first step of any length. That
    /// error soon counts for nothing beside what the state grows to. Time scales are taken at `solution`.
    pub fn forgive_onsets(
        &mut self,
        system: &mut System<N>,
        stages: &mut Stages,
        solution: &[f64],
        time: f64,
        step: f64,
    ) {
        let width = self.floors.len();
        let is_onset = |place: usize| stages.begin[place] == 0.0 && stages.error[place] != 0.0;
        if !(0..width).any(is_onset) {
            return;
        }
        let is_steep = system.equations().has_steep_roots;
        system.conditioning(time + step, solution, &mut self.conditioning);
        for (place, slope) in self.conditioning[width..].iter().enumerate() {
            let fastest = larger(
                stages.rates[0][place].abs(),
                stages.end_rates()[place].abs(),
            );
            let is_plausible =
                !is_steep || stages.end[place].abs() <= ONSET_OVERSHOOT * step * fastest;
            let is_stable = step * slope.abs() < ONSET_STIFFNESS;
            if stages.begin[place] == 0.0 && is_plausible && is_stable {
                stages.error[place] = 0.0;
            }
        }
    }

    /// Allows each state the error that the rounding of its own rate would cause in a step of this length.
    pub fn allow_for_rounding(
        &mut self,
        system: &mut System<N>,
        solution: &[f64],
        time: f64,
        step: f64,
    ) {
        system.conditioning(time, solution, &mut self.conditioning);
        let (magnitudes, slopes) = self.conditioning.split_at(self.floors.len());
        for (place, rounding) in self.roundings.iter_mut().enumerate() {
            // A state that relaxes quickly forgets its errors as quickly.
            let memory = step.min(1.0 / slopes[place].abs());
            let error = RATE_ROUNDINGS * f64::EPSILON * magnitudes[place] * memory;
            let matters = error > NEGLIGIBLE * self.tolerance * solution[place].abs();
            *rounding = if matters && error.is_finite() {
                error
            } else {
                0.0
            };
        }
        self.is_rounding = self.roundings.iter().any(|&rounding| rounding > 0.0);
    }

    /// Whether a state is below the tolerance beside its own peak.
    pub fn is_spent(&self, place: usize, value: f64) -> bool {
        value.abs() <= self.tolerance * self.peaks[place]
    }

    /// Brings the peaks and the floors up to date. A sign is 0 for a state that has had both.
    pub fn review(&mut self, solution: &[f64], signs: &[f64]) {
        for (peak, value) in self.peaks.iter_mut().zip(solution) {
            *peak = larger(*peak, value.abs());
        }
        let known = self.peaks.iter().zip(signs).zip(&self.roundings);
        for (floor, ((peak, sign), rounding)) in self.floors.iter_mut().zip(known) {
            let ringing = (1.0 - sign.abs()) * OSCILLATION_FLOOR * peak;
            *floor = LEAST_ERROR + rounding + self.tolerance * ringing;
        }
    }
}

#[inline(always)]
fn rows<const N: usize>(values: &[f64]) -> &[[f64; N]] {
    values.as_chunks().0
}

/// One instruction, unlike `f64::max`.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a < b { b } else { a }
}
