//! The default trainer: Levenberg-Marquardt on the filter's residuals, with the slack taken in stage by stage.
//!
//! Weights have a fixed Gaussian prior, and the noise is re-estimated as the fit improves, so the strength of the
//! regularisation follows the noise. Steps bend along the valley by geodesic acceleration (Transtrum and Sethna,
//! 2012). A step that does not lower the loss, as when the model blows up, is never taken.

use super::filter::{Filter, Lost};
use super::problem::Problem;
use crate::error::{Error, Result};
use crate::math::dot;
use crate::optim::Curvature;
use crate::simulate::{Prior, Transform};
use crate::solve::{Cause, Failure};
use faer::{Col, ColRef};
use serde::{Deserialize, Serialize};

/// Each stage's slack, and the most iterations that it may take.
const STAGES: [(f64, usize); 5] = [(10.0, 40), (0.3, 10), (0.01, 10), (3e-4, 6), (0.0, 30)];
/// The least noise that is assumed, as a share of an output's scale.
pub const LEAST_NOISE: f64 = 2e-5;
/// A free run is kept unless twice the log of the evidence against it passes this...
pub const STRONG_EVIDENCE: f64 = 20.0;
/// ...and it misses the data by more than this share of their scale.
const VISIBLE_ERROR: f64 = 0.03;

/// Where training stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub parameters: Vec<f64>,
    pub noise: Vec<f64>,
    pub slack: f64,
    /// Minus twice the log of the evidence, by Laplace's approximation.
    pub cost: f64,
}

pub struct Trainer<'a> {
    pub filter: Filter<'a>,
    pub fit: Fit,
    anchors: Vec<f64>,
    spreads: Vec<f64>,
    prior: Prior,
    damping: f64,
    /// The least factor by which the noise may fall in one iteration.
    shrink: f64,
    stage: usize,
    iterations: usize,
    /// The stage that explained the data best.
    best: Option<Fit>,
}

impl Lost {
    pub fn explain(self, problem: &Problem) -> Error {
        let error = Failure {
            time: self.time,
            state: self.state,
            cause: Cause::BlewUp,
        }
        .explain(&problem.model);
        error.hint("It does so before anything is learned, so check the known terms, their constants and the starts.")
    }
}

impl<'a> Trainer<'a> {
    /// `noise` is where the estimate of the noise begins, as a share of each output's scale.
    pub fn new(problem: &'a Problem, parameters: Vec<f64>, noise: f64) -> Result<Self> {
        let noise: Vec<_> = problem
            .outputs
            .iter()
            .map(|output| noise * output.scale)
            .collect();
        let mut filter = Filter::new(problem, noise.clone());
        filter.slack = STAGES[0].0;
        // Known terms may be too stiff for the first steps. Gains are needed to find out, and steps to set the gains.
        for _ in 0..2 {
            if filter.tune(&parameters).is_err() {
                filter
                    .stepper
                    .steps
                    .iter_mut()
                    .flatten()
                    .for_each(|steps| *steps *= 8);
            }
        }
        filter.refine(&parameters, 1e-2);
        filter
            .tune(&parameters)
            .map_err(|lost| lost.explain(problem))?;
        let fit = Fit {
            parameters,
            noise,
            slack: filter.slack,
            cost: f64::INFINITY,
        };
        Ok(Self {
            anchors: problem.anchors(&fit.parameters),
            filter,
            fit,
            spreads: problem.spreads(),
            prior: Prior::new(&problem.model),
            damping: 100.0,
            shrink: 0.7,
            stage: 0,
            iterations: 0,
            best: None,
        })
    }

    /// For a model without networks, whose first unknowns are thought to be at `known` and the rest at their medians.
    pub fn near(problem: &'a Problem, known: &[f64], noise: f64) -> Result<Self> {
        let mut prior = Prior::new(&problem.model);
        let mut point = prior.quantiles(0.5);
        let mut free = vec![0.0; problem.parameters()];
        point[..known.len()].copy_from_slice(known);
        Transform::new(&mut prior).to_free(&point, &mut free);
        Ok(Self {
            damping: 1.0,
            shrink: 0.1,
            ..Self::new(problem, free, noise)?
        })
    }

    /// Takes up a fit that was made earlier.
    pub fn at(problem: &'a Problem, fit: &Fit) -> Result<Self> {
        let mut trainer = Self {
            fit: fit.clone(),
            ..Self::new(problem, fit.parameters.clone(), 1.0)?
        };
        trainer.refine();
        trainer.retune();
        Ok(trainer)
    }

    fn refine(&mut self) {
        self.filter.noise.clone_from(&self.fit.noise);
        self.filter.refine(
            &self.fit.parameters,
            (0.1 * self.filter.relative_noise()).clamp(3e-5, 1e-2),
        );
    }

    pub fn progress(&self) -> f64 {
        let total =
            |stages: &[(f64, usize)]| stages.iter().map(|stage| stage.1).sum::<usize>() as f64;
        ((total(&STAGES[..self.stage]) + self.iterations as f64) / total(&STAGES)).min(1.0)
    }

    /// The mean square of the errors of prediction, each as a share of its output's scale.
    pub fn loss(&self) -> f64 {
        self.filter.relative_error(&self.filter.residuals).powi(2)
    }

    /// One iteration. False once training is over, and [`Self::fit`] is the result.
    pub fn advance(&mut self) -> bool {
        let before = self.fit.clone();
        let settled = self.iterate();
        self.iterations += 1;
        if !self.retune() {
            self.fit = before;
            self.retune();
            self.iterations = usize::MAX;
        }
        if !settled && self.iterations < STAGES[self.stage].1 {
            return true;
        }
        let best = self
            .best
            .take()
            .filter(|best| best.cost < self.fit.cost)
            .unwrap_or_else(|| self.fit.clone());
        let is_refuted =
            self.fit.cost > best.cost + STRONG_EVIDENCE && self.loss().sqrt() > VISIBLE_ERROR;
        if !is_refuted && self.stage + 1 == STAGES.len() {
            return false;
        } else if !is_refuted {
            self.stage = self.stage + 1;
            self.iterations = 0;
            self.refine();
            self.fit.slack = STAGES[self.stage].0;
            if self.retune() {
                self.best = Some(best);
                return true;
            }
        }
        self.fit = best;
        self.retune();
        false
    }

    fn retune(&mut self) -> bool {
        self.filter.slack = self.fit.slack;
        self.filter.noise.clone_from(&self.fit.noise);
        self.filter.tune(&self.fit.parameters).is_ok()
    }

    /// Takes a step, if one helps, and re-estimates the noise. Returns whether both have settled.
    fn iterate(&mut self) -> bool {
        let mut jacobian = std::mem::replace(&mut self.filter.jacobian, faer::Mat::new());
        scale_rows(&mut jacobian, &self.spreads);
        let curvature = Curvature::new(jacobian.as_ref());
        let position = Col::from_fn(self.spreads.len(), |at| {
            (self.fit.parameters[at] - self.anchors[at]) / self.spreads[at]
        });
        let mut residuals = self.filter.residuals.clone();
        let gain = self.descend(&curvature, &position, &mut residuals);
        let (determined, complexity) = curvature
            .posterior()
            .map_or((0.0, f64::INFINITY), |factor| {
                (factor.determined(), factor.log_determinant())
            });
        self.filter.jacobian = jacobian;

        let logs: f64 = self.filter.sds.iter().map(|sd| 2.0 * libm::log(*sd)).sum();
        self.fit.cost =
            logs + dot(&residuals, &residuals) + position.squared_norm_l2() + complexity;
        let freedom = (1.0 - determined / residuals.len() as f64).max(0.1);
        let mut largest_change: f64 = 0.0;
        for (index, (noise, output)) in self
            .fit
            .noise
            .iter_mut()
            .zip(&self.filter.stepper.problem.outputs)
            .enumerate()
        {
            // Lowering the noise slowly lets the prior settle what the data leave open.
            let factor = (self.filter.spread_of(index, &residuals) / freedom.sqrt())
                .clamp(self.shrink, 10.0);
            let new = (*noise * factor).clamp(LEAST_NOISE * output.scale, 2.0 * output.scale);
            largest_change = largest_change.max((new / std::mem::replace(noise, new) - 1.0).abs());
        }
        gain < 0.1 && largest_change < 0.05
    }

    /// Raises the damping until a step lowers the loss. Returns by how much, and leaves the new `residuals`.
    fn descend(
        &mut self,
        curvature: &Curvature,
        position: &Col<f64>,
        residuals: &mut Vec<f64>,
    ) -> f64 {
        const PROBE: f64 = 0.1;
        let here = ColRef::from_slice(residuals).to_owned();
        let mut trial = residuals.clone();
        let loss = here.squared_norm_l2() + position.squared_norm_l2();
        for _ in 0..16 {
            if let Some(factor) = curvature.factor(1.0 + self.damping) {
                let velocity = factor.step(here.as_ref(), position.as_ref());
                self.try_at(&(position + &velocity * PROBE), &mut trial);
                let bend = (ColRef::from_slice(&trial) - &here
                    + curvature.predict(&velocity) * PROBE)
                    * (1.0 / (PROBE * PROBE));
                let correction = factor.step(bend.as_ref(), Col::zeros(position.nrows()).as_ref());
                let moved = position + &velocity + &correction;
                if correction.norm_l2() <= 0.5 * velocity.norm_l2()
                    && let Some(parameters) = self.try_at(&moved, &mut trial)
                    && let gain = loss - dot(&trial, &trial) - moved.squared_norm_l2()
                    && gain > 0.0
                {
                    self.fit.parameters = parameters;
                    *residuals = trial;
                    self.damping = (self.damping / 4.0).max(0.01);
                    return gain;
                }
            }
            self.damping = (self.damping * 4.0).max(1.0);
        }
        self.damping = 100.0;
        0.0
    }

    /// Writes the residuals at a position, and returns its parameters if the prior allows them.
    fn try_at(&mut self, position: &Col<f64>, residuals: &mut [f64]) -> Option<Vec<f64>> {
        let parameters: Vec<_> = position
            .iter()
            .zip(&self.spreads)
            .zip(&self.anchors)
            .map(|((at, spread), anchor)| anchor + at * spread)
            .collect();
        self.filter.replay(&parameters, residuals);
        let was_allowed = self
            .prior
            .log_density(self.filter.stepper.set(&self.fit.parameters))
            .is_finite();
        (self
            .prior
            .log_density(self.filter.stepper.set(&parameters))
            .is_finite()
            || !was_allowed)
            .then_some(parameters)
    }
}

/// Turns derivatives with respect to the parameters into those with respect to the parameters over their spreads.
pub fn scale_rows(matrix: &mut faer::Mat<f64>, spreads: &[f64]) {
    for column in 0..matrix.ncols() {
        matrix
            .col_as_slice_mut(column)
            .iter_mut()
            .zip(spreads)
            .for_each(|(entry, spread)| *entry *= spread);
    }
}
