//! Training by a list of phases, on the squared error of one free run, as Devgupta and others (2024) do.

use super::filter::Lost;
use super::problem::Problem;
use super::stepper::Stepper;
use super::{Phase, Settings};
use crate::error::Result;
use crate::optim::{Descent, Point};

/// The loss of a free run through the training window, with its gradient by the discrete adjoint.
pub struct FreeRun<'a> {
    stepper: Stepper<'a>,
    /// What each output's error is multiplied by.
    weights: Vec<f64>,
    /// At each moment, the outputs' record and then their cotangents.
    observed: Vec<f64>,
    cotangent: Vec<f64>,
    lost: Option<Lost>,
}

impl<'a> FreeRun<'a> {
    /// If `scaled`, each error counts as a share of its output's scale.
    pub fn new(problem: &'a Problem, scaled: bool) -> Self {
        let stepper = Stepper::new(problem);
        let count = (problem.cells() as f64).sqrt();
        let weights = problem
            .outputs
            .iter()
            .map(|output| 1.0 / (count * if scaled { output.scale } else { 1.0 }))
            .collect();
        let moments = problem
            .timelines
            .iter()
            .map(|timeline| timeline.trained)
            .max()
            .unwrap_or(0);
        let observed = vec![0.0; moments * (stepper.observed.len() + problem.outputs.len())];
        Self {
            weights,
            observed,
            cotangent: vec![0.0; stepper.variables()],
            stepper,
            lost: None,
        }
    }

    /// The mean squared error. Writes its gradient.
    pub fn loss(&mut self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let Self {
            stepper,
            weights,
            observed,
            cotangent,
            lost,
        } = self;
        let problem = stepper.problem;
        let length = stepper.observed.len();
        let mut loss = 0.0;
        stepper.set(parameters);
        gradient.fill(0.0);
        for (replicate, timeline) in problem.timelines.iter().enumerate() {
            stepper.select(replicate);
            stepper.top = 0;
            for ((index, moment), record) in timeline
                .training()
                .iter()
                .enumerate()
                .zip(observed.chunks_mut(length + weights.len()))
            {
                stepper.forward(index);
                if let Some(state) = stepper.states.iter().position(|state| !state.is_finite()) {
                    *lost = Some(Lost {
                        time: moment.time,
                        state,
                    });
                    return f64::INFINITY;
                }
                stepper.observe(moment.time);
                let (record, pulls) = record.split_at_mut(length);
                super::field::copy(&stepper.observed, record);
                for (((pull, output), weight), predicted) in pulls
                    .iter_mut()
                    .zip(&problem.outputs)
                    .zip(&*weights)
                    .zip(&*record)
                {
                    let errors = output.values[moment.rows.clone()]
                        .iter()
                        .filter(|value| !value.is_nan())
                        .map(|value| (predicted - value) * weight);
                    (loss, *pull) = errors.fold((loss, 0.0), |(loss, pull), error| {
                        (loss + error * error, pull + 2.0 * error * weight)
                    });
                }
            }
            cotangent.fill(0.0);
            let mut top = stepper.top;
            for (index, record) in observed
                .chunks(length + weights.len())
                .enumerate()
                .take(timeline.trained)
                .rev()
            {
                stepper.pull_back_outputs(&record[..length], &record[length..], cotangent);
                top = stepper.backward(index, top, cotangent, gradient);
            }
            stepper.settle(cotangent, gradient);
        }
        if gradient.iter().sum::<f64>().is_finite() {
            loss
        } else {
            f64::INFINITY
        }
    }
}

impl Phase {
    fn descent(&self, default_rate: f64, parameters: usize) -> Descent {
        Descent::new(
            self.optimiser,
            self.rate.unwrap_or(default_rate),
            parameters,
        )
    }
}

pub struct Recipe<'a> {
    run: FreeRun<'a>,
    phases: &'a [Phase],
    rate: f64,
    descent: Descent,
    point: Point,
    /// The best point so far, which is the result.
    pub best: Point,
    phase: usize,
    step: u32,
}

impl<'a> Recipe<'a> {
    pub fn new(problem: &'a Problem, settings: &'a Settings, parameters: Vec<f64>) -> Result<Self> {
        let Settings {
            ref phases,
            rate,
            scaled,
            ..
        } = *settings;
        let mut run = FreeRun::new(problem, scaled);
        let mut gradient = parameters.clone();
        let loss = run.loss(&parameters, &mut gradient);
        if !loss.is_finite() {
            return Err(run
                .lost
                .unwrap_or(Lost {
                    time: problem.timelines[0].cut(),
                    state: 0,
                })
                .explain(problem));
        }
        let descent = phases[0].descent(rate, parameters.len());
        let point = Point {
            parameters,
            gradient,
            loss,
        };
        Ok(Self {
            run,
            phases,
            rate,
            descent,
            best: point.clone(),
            point,
            phase: 0,
            step: 0,
        })
    }

    pub fn label(&self) -> &'static str {
        self.phases[self.phase].optimiser.label()
    }

    pub fn loss(&self) -> f64 {
        self.point.loss
    }

    /// One step. False after the last.
    pub fn advance(&mut self) -> bool {
        if self.step == self.phases[self.phase].steps {
            self.phase = self.phase + 1;
            self.step = 0;
            self.descent = self.phases[self.phase].descent(self.rate, self.point.parameters.len());
        }
        self.descent.step(&mut self.point, |point| {
            point.loss = self.run.loss(&point.parameters, &mut point.gradient)
        });
        self.step += 1;
        if self.point.loss < self.best.loss {
            self.best.parameters.copy_from_slice(&self.point.parameters);
            self.best.gradient.copy_from_slice(&self.point.gradient);
            self.best.loss = self.point.loss;
        } else if !self.point.loss.is_finite() {
            // The run blew up: go back, forget the momentum that led there, and tread more lightly.
            self.point = self.best.clone();
            self.descent = Descent::new(
                self.phases[self.phase].optimiser,
                self.descent.rate / 2.0,
                self.point.parameters.len(),
            );
        }
        self.phase + 1 < self.phases.len() || self.step < self.phases[self.phase].steps
    }
}
