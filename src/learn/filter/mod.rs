//! Runs the model through its data, letting each observation nudge the states, as an extended Kalman filter does.
//!
//! The residuals are the errors of prediction just before each nudge (Ljung's prediction-error method). With much
//! `slack` they are errors over one step, as in multiple shooting, and cannot blow up or settle on a flat line. With
//! none they are the errors of a free run. States that are not observed are corrected through those that are.
//! The gains are held fixed while a step is tried, so the Jacobian is exact.

mod replay;

use super::guess::rms;
use super::problem::{Output, Problem};
use super::stepper::Stepper;
use crate::math::dot;
use faer::{Mat, MatRef};

pub struct Filter<'a> {
    pub stepper: Stepper<'a>,
    /// The variance that a typical interval adds to each state, as a multiple of the noise's.
    pub slack: f64,
    /// The sd of each output's noise, where the output is at its mean level.
    pub noise: Vec<f64>,
    /// For each value trained on, in order: its output, its residual, its predicted sd, and its gain for each state.
    pub outputs: Vec<usize>,
    pub residuals: Vec<f64>,
    pub sds: Vec<f64>,
    gains: Vec<f64>,
    /// The derivative of each prediction, over its sd, with respect to the parameters: one column for each value.
    pub jacobian: Mat<f64>,
    /// The derivative of each state with respect to the parameters, state after state, and room for the next.
    sensitivities: [Vec<f64>; 2],
    covariance: Vec<f64>,
    transition: Vec<f64>,
    cotangent: Vec<f64>,
    selector: Vec<f64>,
    typical_interval: f64,
}

/// What the filter knows at a moment, after its observations.
pub struct Knowledge<'b> {
    pub replicate: usize,
    pub moment: usize,
    pub states: &'b [f64],
    pub outputs: &'b [f64],
    /// One column for each state.
    pub sensitivities: MatRef<'b, f64>,
    pub covariance: &'b [f64],
}

/// Where the run left the finite numbers.
#[derive(Clone, Copy)]
pub struct Lost {
    pub time: f64,
    pub state: usize,
}

impl Output {
    /// The noise's variance at a prediction, over that at the mean level. A wild prediction must not excuse itself.
    fn relative_variance(&self, predicted: f64, value: f64) -> f64 {
        // A count of zero is still uncertain.
        let one = f64::from(self.power == 1);
        let size = (predicted.clamp(value.abs() / 3.0, value.abs() * 3.0 + one) + one)
            / (self.level.abs() + one);
        [1.0, size, size * size][usize::from(self.power)]
    }
}

impl<'a> Filter<'a> {
    pub fn new(problem: &'a Problem, noise: Vec<f64>) -> Self {
        let stepper = Stepper::new(problem);
        let states = problem.model.states.len();
        let cells = problem.cells();
        let parameters = problem.parameters();
        let windows = problem.timelines.iter().map(|timeline| {
            (
                timeline.cut() - timeline.condition.schedule.start,
                timeline.trained - 1,
            )
        });
        let (span, intervals) = windows.fold((0.0, 0), |(span, intervals), own| {
            (span + own.0, intervals + own.1)
        });
        Self {
            slack: 0.0,
            noise,
            outputs: vec![0; cells],
            residuals: vec![0.0; cells],
            sds: vec![1.0; cells],
            gains: vec![0.0; cells * states],
            jacobian: Mat::zeros(parameters, cells),
            sensitivities: [(); 2].map(|()| vec![0.0; states * parameters]),
            covariance: vec![0.0; states * states],
            transition: vec![0.0; 2 * states * states],
            cotangent: vec![0.0; stepper.variables()],
            selector: vec![0.0; problem.outputs.len()],
            typical_interval: span / intervals as f64,
            stepper,
        }
    }

    /// The noise as a share of each output's scale, averaged.
    pub fn relative_noise(&self) -> f64 {
        rms(self
            .noise
            .iter()
            .zip(&self.stepper.problem.outputs)
            .map(|(noise, output)| noise / output.scale))
    }

    /// The root mean square of the errors behind these residuals, each as a share of its output's scale.
    pub fn relative_error(&self, residuals: &[f64]) -> f64 {
        let scales = self
            .outputs
            .iter()
            .map(|&output| self.stepper.problem.outputs[output].scale);
        let errors = residuals
            .iter()
            .zip(&self.sds)
            .zip(scales)
            .map(|((residual, sd), scale)| residual * sd / scale);
        if residuals.iter().all(|residual| residual.is_finite()) {
            rms(errors)
        } else {
            f64::INFINITY
        }
    }

    /// The root mean square of one output's residuals.
    pub fn spread_of(&self, output: usize, residuals: &[f64]) -> f64 {
        rms(residuals
            .iter()
            .zip(&self.outputs)
            .filter(|(_, own)| **own == output)
            .map(|(residual, _)| *residual))
    }

    /// Minus twice the log likelihood, with each output's noise at its best, and no less than `least` of its scale.
    pub fn deviance(&self, least: f64) -> f64 {
        let outputs = self.stepper.problem.outputs.iter().enumerate();
        let spreads: Vec<_> = outputs
            .map(|(index, output)| (self.spread_of(index, &self.residuals), least * output.scale))
            .collect();
        self.sds
            .iter()
            .zip(&self.outputs)
            .map(|(sd, &output)| {
                2.0 * libm::log(libm::hypot(sd * spreads[output].0, spreads[output].1))
            })
            .sum()
    }

    /// Sets the gains, residuals and Jacobian at these parameters.
    pub fn tune(&mut self, parameters: &[f64]) -> Result<(), Lost> {
        self.run(parameters, false, &mut |_| ())
    }

    /// Like [`Self::tune`], showing `visit` each moment. If `onward`, the run goes on freely past the training window.
    pub fn run(
        &mut self,
        parameters: &[f64],
        onward: bool,
        visit: &mut dyn FnMut(Knowledge),
    ) -> Result<(), Lost> {
        let problem = self.stepper.problem;
        let count = self.stepper.problem.model.states.len();
        let relative = self.relative_noise();
        let wander = |state: usize| {
            let output = problem
                .output_of(state)
                .filter(|_| problem.log_units[state].is_none());
            output.map_or(relative * problem.solver_scale(state), |output| {
                self.noise[output]
            })
        };
        let wander: Vec<_> = (0..problem.own_states)
            .map(|state| self.slack * wander(state).powi(2) / self.typical_interval)
            .collect();
        let mut cell = 0;
        self.stepper.set(parameters);
        for (replicate, timeline) in problem.timelines.iter().enumerate() {
            self.stepper.select(replicate);
            self.covariance.fill(0.0);
            self.sensitivities[0].fill(0.0);
            for (index, moment) in (if onward {
                &timeline.moments
            } else {
                timeline.training()
            })
            .iter()
            .enumerate()
            {
                self.propagate(index);
                let interval = index
                    .checked_sub(1)
                    .map_or(self.typical_interval, |before| {
                        moment.time - timeline.moments[before].time
                    });
                wander.iter().enumerate().for_each(|(state, wander)| {
                    self.covariance[state * (count + 1)] += wander * interval
                });
                for row in moment.rows.clone().filter(|_| index < timeline.trained) {
                    for (output, column) in problem
                        .outputs
                        .iter()
                        .enumerate()
                        .filter(|(_, column)| !column.values[row].is_nan())
                    {
                        self.absorb(cell, output, column.values[row], moment.time);
                        cell += 1;
                    }
                }
                let states = &self.stepper.states[..count];
                match (0..count).find(|&state| {
                    states[state].is_nan()
                        || states[state].abs() > 1e60 * problem.solver_scale(state)
                }) {
                    Some(state) if index < timeline.trained => {
                        return Err(Lost {
                            time: moment.time,
                            state,
                        });
                    }
                    Some(_) => break,
                    None => self.stepper.observe(moment.time),
                }
                let sensitivities = MatRef::from_column_major_slice(
                    &self.sensitivities[0],
                    parameters.len(),
                    count,
                );
                let states = &self.stepper.states[..count];
                let outputs = &self.stepper.observed[..problem.outputs.len()];
                visit(Knowledge {
                    replicate,
                    moment: index,
                    states,
                    outputs,
                    sensitivities,
                    covariance: &self.covariance,
                });
            }
        }
        if self.residuals.iter().all(|residual| residual.is_finite()) {
            Ok(())
        } else {
            Err(Lost {
                time: problem.timelines[0].cut(),
                state: 0,
            })
        }
    }

    /// Carries the states, their sensitivities and their covariance to a moment, with one adjoint pass for each state.
    fn propagate(&mut self, moment: usize) {
        let count = self.stepper.problem.model.states.len();
        let parameters = self.jacobian.nrows();
        let [old, new] = &mut self.sensitivities;
        let (transition, product) = self.transition.split_at_mut(count * count);
        self.stepper.top = 0;
        self.stepper.forward(moment);
        for (state, row) in transition.chunks_mut(count).enumerate() {
            let gradient = &mut new[state * parameters..][..parameters];
            gradient.fill(0.0);
            self.cotangent.fill(0.0);
            self.cotangent[state] = 1.0;
            self.stepper
                .backward(moment, self.stepper.top, &mut self.cotangent, gradient);
            self.stepper.settle(&mut self.cotangent, gradient);
            row.copy_from_slice(&self.cotangent[..count]);
            add_mixture(gradient, row, old);
        }
        std::mem::swap(old, new);
        if self.slack > 0.0 {
            product.fill(0.0);
            product
                .chunks_mut(count)
                .zip(transition.chunks(count))
                .for_each(|(out, row)| add_mixture(out, row, &self.covariance));
            for (at, entry) in self.covariance.iter_mut().enumerate() {
                *entry = dot(
                    &product[at / count * count..][..count],
                    &transition[at % count * count..],
                );
            }
        }
    }

    /// Records one value's residual and Jacobian, and nudges the states towards it.
    fn absorb(&mut self, cell: usize, output: usize, value: f64, time: f64) {
        let count = self.stepper.problem.model.states.len();
        let parameters = self.jacobian.nrows();
        self.stepper.observe(time);
        self.cotangent.fill(0.0);
        self.selector[output] = 1.0;
        self.stepper
            .pull_back_outputs(&self.stepper.observed, &self.selector, &mut self.cotangent);
        self.selector[output] = 0.0;
        let gradient = self.jacobian.col_as_slice_mut(cell);
        gradient.fill(0.0);
        self.stepper.settle(&mut self.cotangent, gradient);
        let slopes = &self.cotangent[..count];
        let gains = &mut self.gains[cell * count..][..count];
        let predicted = self.stepper.observed[output];
        add_mixture(gradient, slopes, &self.sensitivities[0]);

        gains
            .iter_mut()
            .zip(self.covariance.chunks(count))
            .for_each(|(gain, row)| *gain = dot(row, slopes));
        let noise = self.noise[output].powi(2)
            * self.stepper.problem.outputs[output].relative_variance(predicted, value);
        let variance = noise + dot(gains, slopes).max(0.0);
        gains.iter_mut().for_each(|gain| *gain /= variance);
        // A nudge to a logarithm must raise the state no further than the same nudge to the state itself would.
        for (gain, _) in gains
            .iter_mut()
            .zip(&self.stepper.problem.log_units)
            .filter(|(_, unit)| unit.is_some())
        {
            let nudge = *gain * (value - predicted);
            *gain *= if nudge > 0.0 {
                libm::log1p(nudge) / nudge
            } else {
                1.0
            };
        }
        for (state, &gain) in gains.iter().enumerate().filter(|(_, gain)| **gain != 0.0) {
            self.stepper.states[state] += gain * (value - predicted);
            add_mixture(
                &mut self.sensitivities[0][state * parameters..][..parameters],
                &[-gain],
                gradient,
            );
            add_mixture(
                &mut self.covariance[state * count..][..count],
                &[-gain * variance],
                gains,
            );
        }
        let sd = variance.sqrt();
        gradient.iter_mut().for_each(|entry| *entry *= 1.0 / sd);
        self.outputs[cell] = output;
        self.sds[cell] = sd;
        self.residuals[cell] = (value - predicted) / sd;
    }
}

/// `out += sum(amounts[i] * rows[i])`, where `rows` holds rows as long as `out`.
fn add_mixture(out: &mut [f64], amounts: &[f64], rows: &[f64]) {
    for (&amount, row) in amounts
        .iter()
        .zip(rows.chunks_exact(out.len().max(1)))
        .filter(|(amount, _)| **amount != 0.0)
    {
        out.iter_mut()
            .zip(row)
            .for_each(|(out, entry)| *out += amount * entry);
    }
}
