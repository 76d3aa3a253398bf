//! Keeps each state on its own side of zero, unless the equations themselves carry it across.
//!
//! Nothing is assumed from a model's form. When a step takes a state past zero, its rate at zero shows whether the true
//! solution could have followed.

use super::control::ErrorControl;
use super::stages::{Stages, Vector};
use super::system::System;

/// Below this size a state has underflowed. It leaves room for a step of many e-folds above the subnormal numbers.
pub const UNDERFLOW: f64 = 1e-250;
/// A step that crossed a barrier is tried again to this share of the way there, by the secant.
const APPROACH: f64 = 0.9;
/// It is not cut below this share of itself, since the secant is rough.
const LEAST_SHARE: f64 = 0.1;
/// How many times its allowed error an interpolated value may be past zero through error alone.
const INTERPOLATION_ERROR: f64 = 16.0;

/// The step that is being judged.
#[derive(Clone, Copy)]
pub struct Extent {
    pub time: f64,
    pub step: f64,
    /// It is too short for an error within it to matter.
    pub is_negligible: bool,
    /// It is that short for a state that is only now leaving zero.
    pub may_be_onset: bool,
}

pub struct Signs<const N: usize> {
    /// For each state, the sign that it has kept so far, or 0 if it has had both.
    pub signs: Vec<f64>,
    probe: Vector,
    /// The rates at the last probe.
    rates: Vector,
}

impl<const N: usize> Signs<N> {
    pub fn new(states: usize, size: usize) -> Self {
        Self {
            signs: vec![1.0; N * states],
            probe: Vector::new(N * size),
            rates: Vector::new(N * size),
        }
    }

    pub fn reset(&mut self) {
        self.signs.fill(1.0);
    }

    /// Takes note of the signs of a solution that has just been set.
    pub fn note(&mut self, solution: &[f64], peaks: &[f64]) {
        for (place, peak) in peaks.iter().enumerate().take(self.signs.len()) {
            if solution[place] * self.signs[place] < 0.0 {
                self.let_cross(place, *peak != 0.0);
            }
        }
    }

    fn let_cross(&mut self, place: usize, has_moved: bool) {
        self.signs[place] = if has_moved { 0.0 } else { -self.signs[place] };
    }

    /// Whether any state that has kept its sign is at zero, past it, or has underflowed.
    #[inline]
    pub fn any_near_zero(&self, solution: &[f64]) -> bool {
        let pairs = self.signs.iter().zip(solution);
        pairs.fold(false, |any, (sign, value)| {
            any | (value * sign < UNDERFLOW * sign.abs())
        })
    }

    /// Judges the states that a step took past zero. If one cannot go there, gives the share of the step to try instead.
    ///
    /// Such a state is set to zero instead, if the step is negligible, or if it is past zero only by rounding.
    pub fn judge(
        &mut self,
        system: &mut System<N>,
        stages: &mut Stages,
        control: &ErrorControl<N>,
        extent: Extent,
    ) -> Option<f64> {
        let mut retry = None;
        let mut place = 0;
        while place < self.signs.len() {
            let begin = stages.begin[place] * self.signs[place];
            let end = stages.end[place] * self.signs[place];
            let share = if begin > 0.0 {
                begin / (begin - end)
            } else {
                1.0
            };
            if end >= 0.0 {
                place += 1;
                continue;
            } else if -end <= control.floors[place] {
                stages.end[place] = 0.0;
            } else if !self.is_barrier(system, stages, place, extent, share) {
                self.let_cross(place, begin > 0.0 || control.peaks[place] != 0.0);
                // Those that this one drives may be free to cross as well.
                retry = None;
                place = 0;
                continue;
            } else if extent.is_negligible || (extent.may_be_onset && begin == 0.0) {
                stages.end[place] = 0.0;
            } else {
                let shorter = if begin > 0.0 { APPROACH * share } else { 0.0 };
                retry = Some(shorter.max(LEAST_SHARE).min(retry.unwrap_or(1.0)));
            }
            place += 1;
        }
        retry
    }

    /// Whether the rate at zero, this share of the way through the step, fails to carry a state across.
    fn is_barrier(
        &mut self,
        system: &mut System<N>,
        stages: &Stages,
        place: usize,
        Extent { time, step, .. }: Extent,
        share: f64,
    ) -> bool {
        for (at, value) in self.probe.iter_mut().enumerate() {
            *value = stages.begin[at] + share * (stages.end[at] - stages.begin[at]);
        }
        for (value, sign) in self.probe.iter_mut().zip(&self.signs) {
            if *value * sign < 0.0 {
                *value = 0.0;
            }
        }
        self.probe[place] = 0.0;
        system.rates(time, share * step, &self.probe, &mut self.rates);
        let crosses = self.rates[place] * self.signs[place] < 0.0;
        !crosses
    }

    /// The first state that is all but spent, would reach zero `within` this time at its present rate, and would then
    /// have next to no inflow. Gives its place and that time.
    pub fn running_out(
        &mut self,
        system: &mut System<N>,
        stages: &Stages,
        control: &ErrorControl<N>,
        time: f64,
        mut within: f64,
    ) -> Option<(usize, f64)> {
        let mut first = None;
        for place in 0..self.signs.len() {
            let delay = -stages.end[place] / stages.end_rates()[place];
            let is_near = delay > 0.0 && delay <= within;
            if self.signs[place] != 0.0 && is_near && control.is_spent(place, stages.end[place]) {
                self.probe.copy_from_slice(&stages.end);
                self.probe[place] = 0.0;
                system.rates(time, 0.0, &self.probe, &mut self.rates);
                let inflow = -self.rates[place] / stages.end_rates()[place];
                if (0.0..=control.tolerance).contains(&inflow) {
                    first = Some((place, delay));
                    within = delay;
                }
            }
        }
        first
    }

    /// Sets to zero any interpolated state that is past it by no more than the error of interpolation.
    #[inline]
    pub fn clamp(&self, solution: &mut [f64], weights: &[f64]) {
        for ((value, sign), weight) in solution.iter_mut().zip(&self.signs).zip(weights) {
            if *value * sign < 0.0 && value.abs() * weight < INTERPOLATION_ERROR {
                *value = 0.0;
            }
        }
    }
}
