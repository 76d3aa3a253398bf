//! Carries a solution over the moments at which its rates jump: a switch that its states set off, or a state running out.
//!
//! Ordinary steps stop just short of such a moment, and one step of Euler's method covers the rest of the way.

use super::integrator::Integrator;
use super::stages::Stages;
use crate::solve::Failure;

/// A spent state is taken to zero once it would get there within this many negligible times.
const RUN_OUT: f64 = 10.0;

impl<const N: usize> Integrator<N> {
    /// Crosses a switch, if one is within reach.
    pub(super) fn cross_surface(&mut self, limit: f64) -> Result<bool, Failure> {
        let reach = |straight_for| self.switch_reach(straight_for).min(limit - self.time);
        let switching = self.switching.as_ref();
        let Some(crossing) = switching.and_then(|switching| switching.imminent(reach)) else {
            return Ok(false);
        };
        self.euler_step(crossing.delay, limit);
        let switching = self.switching.as_mut().expect("it found the crossing");
        let delays = switching.cross(&crossing, &mut self.system, self.time, &mut self.stages.end);
        self.evaluate_rates()?;
        self.shift_sensitivities(&delays)?;
        self.crossed = self.has_tests.then_some(delays);
        Ok(true)
    }

    /// Takes a state to zero, if one is about to run out.
    pub(super) fn run_out(&mut self, limit: f64) -> Result<bool, Failure> {
        let within = (RUN_OUT * self.negligible_time()).min(limit - self.time);
        let spent = self.signs.running_out(
            &mut self.system,
            &self.stages,
            &self.control,
            self.time,
            within,
        );
        let Some((place, delay)) = spent else {
            return Ok(false);
        };
        self.euler_step(delay, limit);
        let width = N * self.system.states;
        let end = &mut self.stages.end[..self.system.size];
        let slopes = end[place..].iter().step_by(width).skip(1);
        let delays: Vec<_> = slopes
            .map(|slope| -slope / self.rates_before[place])
            .collect();
        end[place] = 0.0;
        // Others that run out at the same moment may have been carried just past zero.
        let has_run_out = |&other: &usize| {
            let is_past = end[other] * self.signs.signs[other] < 0.0;
            other == place || (is_past && self.control.is_spent(other, end[other]))
        };
        let run_out: Vec<_> = (0..width).filter(has_run_out).collect();
        for &place in &run_out {
            end[place] = 0.0;
        }
        self.restart()?;
        self.shift_sensitivities(&delays)?;
        for place in run_out {
            let own = self.stages.end[place..self.system.size].iter_mut();
            own.step_by(width).for_each(|value| *value = 0.0);
        }
        self.evaluate_rates()?;
        Ok(true)
    }

    /// Takes a negligible step that neither scheme can, because a root's slope near zero is too steep for them.
    ///
    /// It is Euler's, but implicit in each state that is spent. Gives its error as 0, or as NaN if it has no value.
    pub(super) fn balance_spent_states(&mut self, step: f64) -> f64 {
        let Stages {
            begin,
            end,
            rates,
            scratch,
            ..
        } = &mut self.stages;
        end.combine(Some(begin), step, [1.0], rates);
        let width = N * self.system.states;
        for place in 0..width {
            if self.signs.signs[place] <= 0.0 || !self.control.is_spent(place, begin[place]) {
                continue;
            }
            let explicit = end[place];
            let mut implied = |value: f64| {
                end[place] = value;
                self.system.rates(self.time, step, end, scratch);
                begin[place] + step * scratch[place]
            };
            let most = implied(0.0);
            let value = bisect(most.max(0.0), |value| implied(value) < value);
            let has_inflow = most > begin[place];
            if has_inflow && value < 0.5 * most {
                self.schemes.turn_stiff();
            }
            if (value - explicit).abs() > 0.5 * value && self.system.size > width {
                // A state that is held in balance passes its sensitivities on, as it does its outflow.
                end[place] = 0.0;
                self.system
                    .rates(self.time, step, end, &mut self.rates_before);
                end[place] = begin[place].max(value);
                self.system.rates(self.time, step, end, scratch);
                let flow = |state: usize| scratch[state] - self.rates_before[state];
                for block in end[width..self.system.size].chunks_exact_mut(width) {
                    let passed = block[place] / flow(place);
                    for (state, sensitivity) in block.iter_mut().enumerate() {
                        *sensitivity -= if passed.is_finite() {
                            passed * flow(state)
                        } else {
                            0.0
                        };
                    }
                }
            }
            end[place] = value;
        }
        self.interpolant = None;
        let (end, rates) = self.stages.end_and_rates();
        self.system.rates(self.time, step, end, rates);
        0.0 * rates[..width].iter().sum::<f64>()
    }

    fn euler_step(&mut self, step: f64, limit: f64) {
        self.remember_rates();
        self.stages.roll();
        let Stages {
            begin, end, rates, ..
        } = &mut self.stages;
        end.combine(Some(begin), step, [1.0], rates);
        self.interpolant = Some(|stages, step, share, out| {
            out.combine(Some(&stages.begin), step, [share], &stages.rates);
        });
        self.last_step = step;
        self.time = limit.min(self.time + step);
    }

    /// Keeps the present rates, for [`Self::shift_sensitivities`].
    pub fn remember_rates(&mut self) {
        self.rates_before.copy_from_slice(self.stages.end_rates());
    }

    /// A switch that an unknown delays moves the states by the jump in their rates, times that delay: the saltation.
    ///
    /// `delays` holds the derivative of the switch's time in each direction.
    pub fn shift_sensitivities(&mut self, delays: &[f64]) -> Result<(), Failure> {
        if delays.iter().all(|&delay| delay == 0.0) {
            return Ok(());
        }
        let states = self.system.states;
        let (end, after) = self.stages.end_and_rates();
        for (block, delay) in end[states..].chunks_exact_mut(states).zip(delays) {
            for (state, sensitivity) in block.iter_mut().enumerate() {
                *sensitivity += (self.rates_before[state] - after[state]) * delay;
            }
        }
        self.evaluate_rates()
    }
}

/// The last number from 0 to `most` that is not too large. Halving the range of its bits finds it at any scale.
fn bisect(most: f64, mut is_too_large: impl FnMut(f64) -> bool) -> f64 {
    let mut low = 0;
    let mut high = most.abs().to_bits();
    while high - low > 1 {
        let middle = low.midpoint(high);
        if is_too_large(f64::from_bits(middle)) {
            high = middle;
        } else {
            low = middle;
        }
    }
    f64::from_bits(low)
}
