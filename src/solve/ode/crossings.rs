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
