//! Training by a list of phases, on the squared error of one free run, as Devgupta and others (2024) do.

use super::innovation::error_of;
use super::linearised::Cotangent;
use super::mesh::Mesh;
use super::problem::TrainingProblem;
use super::settings::{Phase, Settings};
use super::stepper::{Divergence, Stepper};
use crate::error::Result;
use crate::optim::{Descent, Point, add_scaled};

/// The loss of a free run through the training window, with its gradient by the discrete adjoint.
pub struct FreeRun<'a> {
    stepper: Stepper<'a>,
    /// What each output's error is multiplied by.
    weights: Vec<f64>,
    /// The derivatives of the loss by one row's outputs.
    by_outputs: Vec<f64>,
    /// For each point, the derivatives of its rows' loss by the augmented states.
    by_states: Vec<f64>,
    cotangent: Cotangent,
    divergence: Divergence,
}

impl<'a> FreeRun<'a> {
    /// If `scaled`, each error counts as a share of its output's scale.
    pub fn new(problem: &'a TrainingProblem, scaled: bool) -> Self {
        let root_of_count = (problem.cells().count() as f64).sqrt();
        let scale = |scale: f64| if scaled { scale } else { 1.0 };
        let weights = problem.outputs.iter();
        let weights = weights.map(|output| 1.0 / (root_of_count * scale(output.scale)));
        let points = problem.meshes.iter().map(|mesh| mesh.trained).max();
        Self {
            stepper: Stepper::new(problem),
            weights: weights.collect(),
            by_outputs: vec![0.0; problem.outputs.len()],
            by_states: vec![0.0; points.unwrap_or(0) * problem.augmented_states()],
            cotangent: Cotangent::zero(problem),
            divergence: Divergence::by_the_end(problem),
        }
    }

    /// The mean squared error. Writes its gradient.
    pub fn loss(&mut self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let mut loss = 0.0;
        self.stepper.set(parameters);
        gradient.fill(0.0);
        for (replicate, mesh) in self.stepper.problem.meshes.iter().enumerate() {
            self.stepper.select(replicate);
            self.cotangent.clear();
            loss += self.forward(mesh);
            if !loss.is_finite() {
                return f64::INFINITY;
            }
            self.backward(mesh, gradient);
        }
        if gradient.iter().sum::<f64>().is_finite() {
            loss
        } else {
            f64::INFINITY
        }
    }

    /// One replicate's part of the loss.
    fn forward(&mut self, mesh: &Mesh) -> f64 {
        let size = self.stepper.states.len();
        let mut loss = 0.0;
        for (index, point) in mesh.training().iter().enumerate() {
            self.stepper.forward(index);
            let mut states = self.stepper.states.iter();
            if let Some(state) = states.position(|state| !state.is_finite()) {
                let time = point.time;
                self.divergence = Divergence { time, state };
                return f64::INFINITY;
            }
            for row in point.rows.clone() {
                loss += self.observe(mesh, row);
            }
            let kept = &mut self.by_states[index * size..];
            for (kept, slope) in kept.iter_mut().zip(&mut self.cotangent.states) {
                *kept = std::mem::take(slope);
            }
        }
        loss
    }

    /// One row's part of the loss, whose derivatives are added to the cotangent.
    fn observe(&mut self, mesh: &Mesh, row: usize) -> f64 {
        let outputs = &self.stepper.problem.outputs;
        let mut loss = 0.0;
        for (index, predicted) in self.stepper.observe(row).iter().enumerate() {
            let value = outputs[index].values[row];
            let weight = self.weights[index];
            let error = if value.is_nan() {
                0.0
            } else {
                error_of(*predicted, value, outputs[index].censoring(row)) * weight
            };
            loss += error * error;
            self.by_outputs[index] = 2.0 * error * weight;
        }
        let observer = &mut self.stepper.observer;
        observer.pull_back(mesh, row, &self.by_outputs, &mut self.cotangent);
        loss
    }

    fn backward(&mut self, mesh: &Mesh, gradient: &mut [f64]) {
        let problem = self.stepper.problem;
        let size = self.stepper.states.len();
        for (index, point) in mesh.training().iter().enumerate().rev() {
            let states = &mut self.cotangent.states;
            for (state, place) in problem.kept_in(point.slot) {
                states[state] += std::mem::take(&mut states[place]);
            }
            add_scaled(states, 1.0, &self.by_states[index * size..]);
            self.stepper.backward(index, &mut self.cotangent, gradient);
        }
        self.stepper.drain_unknowns(&mut self.cotangent, gradient);
    }
}

pub struct Recipe<'a> {
    run: FreeRun<'a>,
    settings: &'a Settings,
    descent: Descent,
    point: Point,
    /// The best point so far, which is the result.
    pub best: Point,
    phase: usize,
    /// How many steps of that phase have been taken.
    taken: u32,
}

impl<'a> Recipe<'a> {
    pub fn new(
        problem: &'a TrainingProblem,
        settings: &'a Settings,
        parameters: Vec<f64>,
    ) -> Result<Self> {
        let mut run = FreeRun::new(problem, settings.scaled);
        let mut gradient = parameters.clone();
        let loss = run.loss(&parameters, &mut gradient);
        if !loss.is_finite() {
            return Err(run.divergence.explain(problem));
        }
        let descent = descent(&settings.phases[0], settings, parameters.len());
        let point = Point {
            parameters,
            gradient,
            loss,
        };
        Ok(Self {
            run,
            settings,
            descent,
            best: point.clone(),
            point,
            phase: 0,
            taken: 0,
        })
    }

    fn phase(&self) -> &'a Phase {
        &self.settings.phases[self.phase]
    }

    pub fn label(&self) -> &'static str {
        self.phase().optimiser.label()
    }

    pub fn loss(&self) -> f64 {
        self.point.loss
    }

    /// Takes one of the phases' steps, of which some must be left.
    pub fn advance(&mut self) {
        let parameters = self.point.parameters.len();
        if self.taken == self.phase().steps {
            self.phase += 1;
            self.taken = 0;
            self.descent = descent(self.phase(), self.settings, parameters);
        }
        self.descent.step(&mut self.point, |point| {
            point.loss = self.run.loss(&point.parameters, &mut point.gradient)
        });
        self.taken += 1;
        if self.point.loss < self.best.loss {
            self.best.parameters.copy_from_slice(&self.point.parameters);
            self.best.gradient.copy_from_slice(&self.point.gradient);
            self.best.loss = self.point.loss;
        } else if !self.point.loss.is_finite() {
            // The run blew up: go back, forget the momentum that led there, and halve the rate.
            self.point = self.best.clone();
            let rate = self.descent.rate / 2.0;
            self.descent = Descent::new(self.phase().optimiser, rate, parameters);
        }
    }
}

fn descent(phase: &Phase, settings: &Settings, parameters: usize) -> Descent {
    let rate = phase.rate.unwrap_or(settings.rate);
    Descent::new(phase.optimiser, rate, parameters)
}
