//! The same run again with the gains held fixed: to try other parameters, or finer steps.

use super::Filter;
use crate::learn::stepper::Stepper;

impl Filter<'_> {
    /// Makes [`Self::replay`] a free run.
    pub fn forget_gains(&mut self) {
        self.gains.fill(0.0);
    }

    /// The residuals at other parameters, with the gains as they are. Far quicker than tuning.
    pub fn replay(&mut self, parameters: &[f64], residuals: &mut [f64]) {
        self.replay_with(parameters, residuals, |stepper, _, moment| {
            stepper.forward(moment)
        });
    }

    fn replay_with(
        &mut self,
        parameters: &[f64],
        residuals: &mut [f64],
        mut forward: impl FnMut(&mut Stepper, usize, usize),
    ) {
        let problem = self.stepper.problem;
        let count = self.stepper.problem.model.states.len();
        let mut cells = residuals
            .iter_mut()
            .zip(&self.sds)
            .zip(self.gains.chunks(count));
        self.stepper.set(parameters);
        for (replicate, timeline) in problem.timelines.iter().enumerate() {
            self.stepper.select(replicate);
            for (index, moment) in timeline.training().iter().enumerate() {
                self.stepper.top = 0;
                forward(&mut self.stepper, replicate, index);
                let values = moment.rows.clone().flat_map(|row| {
                    problem
                        .outputs
                        .iter()
                        .map(move |output| output.values[row])
                        .enumerate()
                });
                for ((output, value), ((residual, sd), gains)) in values
                    .filter(|(_, value)| !value.is_nan())
                    .zip(cells.by_ref())
                {
                    self.stepper.observe(moment.time);
                    let error = value - self.stepper.observed[output];
                    self.stepper
                        .states
                        .iter_mut()
                        .zip(gains)
                        .for_each(|(state, gain)| *state += gain * error);
                    *residual = error / sd;
                }
            }
        }
    }

    /// Doubles the steps of each interval until doubling them again would move no state by more than `tolerance` of
    /// its scale, so that a network cannot profit from a coarse solver. Returns whether any changed.
    pub fn refine(&mut self, parameters: &[f64], tolerance: f64) -> bool {
        const MOST_STEPS: u32 = 256;
        let mut changed = false;
        let mut residuals = self.residuals.clone();
        self.replay_with(parameters, &mut residuals, |stepper, replicate, moment| {
            let before = stepper.states.clone();
            let original = stepper.steps[replicate][moment];
            let mut solve = |steps: u32| {
                stepper.states.copy_from_slice(&before);
                stepper.top = 0;
                stepper.steps[replicate][moment] = steps;
                stepper.forward(moment);
                let scaled = |state| stepper.states[state] / stepper.problem.solver_scale(state);
                (0..stepper.problem.scales.len())
                    .map(scaled)
                    .collect::<Vec<_>>()
            };
            let mut steps = original;
            let mut coarse = solve(original);
            while (1..MOST_STEPS).contains(&steps) {
                let fine = solve(2 * steps);
                if coarse
                    .iter()
                    .zip(&fine)
                    .all(|(coarse, fine)| (coarse - fine).abs() <= tolerance * fine.abs().max(1.0))
                {
                    break;
                }
                steps = 2 * steps;
                coarse = fine;
            }
            // More steps are no cure for a blow-up.
            let steps = if coarse.iter().all(|state| state.is_finite()) {
                steps
            } else {
                original
            };
            solve(steps);
            changed |= steps != original;
        });
        changed
    }
}
