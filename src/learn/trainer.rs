//! The default trainer: Levenberg-Marquardt on the filter's residuals, with the process noise lowered stage by stage.
//!
//! Weights have a fixed Gaussian prior, and the noise is re-estimated as the fit improves, so the strength of the
//! regularisation follows the noise. Steps bend along the valley by geodesic acceleration (Transtrum and Sethna,
//! 2012). A step that does not lower the loss, as when the model blows up, is never taken.

use super::filter::Filter;
use super::noise::{Fit, NoiseEstimator};
use super::problem::TrainingProblem;
use crate::error::Result;
use crate::math::dot;
use crate::optim::{Curvature, LevenbergMarquardt};
use crate::problem::{Prior, Transform};
use faer::{Col, Mat};

struct Stage {
    process_noise: f64,
    most_iterations: usize,
}

/// The first stage finds the shape of the terms and the last polishes them. Those between only keep the way open.
const STAGES: [Stage; 5] = [
    Stage::new(10.0, 40),
    Stage::new(0.3, 10),
    Stage::new(0.01, 10),
    Stage::new(3e-4, 6),
    Stage::new(0.0, 30),
];
/// A stage has settled when an iteration gains less than this in deviance, and changes no noise by this share.
const SETTLED_GAIN: f64 = 0.1;
const SETTLED_NOISE: f64 = 0.05;
/// A free run is kept unless twice the log of the evidence against it passes this...
pub const STRONG_EVIDENCE: f64 = 20.0;
/// ...and it misses the data by more than this share of their scale.
const VISIBLE_ERROR: f64 = 0.03;

/// The first damping of a fit from random weights, which must not leap, and of one that begins near its optimum.
const DAMPING_FROM_AFAR: f64 = 100.0;
const DAMPING_FROM_NEARBY: f64 = 1.0;
/// The least factor by which an iteration lowers the noise, likewise. A slow fall lets the prior settle what the data
/// leave open.
const NOISE_FALL_FROM_AFAR: f64 = 0.7;
const NOISE_FALL_FROM_NEARBY: f64 = 0.1;
/// However many parameters the data determine, this share of their degrees of freedom is taken to be left.
const LEAST_FREEDOM: f64 = 0.1;
/// The spread that holds a parameter still during a step.
const HELD: f64 = 1e-12;

/// Unless the study gives a tolerance, the solver's error may be this share of the noise, within the bounds below.
const TOLERANCE_OF_NOISE: f64 = 0.1;
const TIGHTEST_TOLERANCE: f64 = 3e-5;
const LOOSEST_TOLERANCE: f64 = 1e-2;
/// If the first run blows up, it is tried this many times more, each time with this many times the steps.
const RETRIES: usize = 2;
const RETRY_FACTOR: u32 = 8;

impl Stage {
    const fn new(process_noise: f64, most_iterations: usize) -> Self {
        Self {
            process_noise,
            most_iterations,
        }
    }
}

pub struct Trainer<'a> {
    pub filter: Filter<'a>,
    pub fit: Fit,
    /// The centre and the sd of each parameter's prior.
    anchors: Vec<f64>,
    spreads: Vec<f64>,
    prior: Prior,
    optimiser: LevenbergMarquardt,
    estimator: NoiseEstimator,
    stage: usize,
    iterations: usize,
    /// The stage that explained the data best.
    best: Option<Fit>,
}

impl<'a> Trainer<'a> {
    /// `noise` is where the estimate of the noise begins, as a share of each output's scale.
    pub fn new(problem: &'a TrainingProblem, parameters: Vec<f64>, noise: f64) -> Result<Self> {
        let filter = first_filter(problem, &parameters, noise)?;
        Ok(Self {
            anchors: problem.anchors(&parameters),
            spreads: problem.spreads(),
            prior: Prior::new(&problem.model),
            optimiser: LevenbergMarquardt::new(DAMPING_FROM_AFAR),
            estimator: NoiseEstimator::new(&filter, NOISE_FALL_FROM_AFAR),
            fit: Fit::new(&filter, parameters),
            filter,
            stage: 0,
            iterations: 0,
            best: None,
        })
    }

    /// For a model without networks, whose first unknowns are thought to be at `known` and the rest at their medians.
    pub fn near(problem: &'a TrainingProblem, known: &[f64], noise: f64) -> Result<Self> {
        let mut prior = Prior::new(&problem.model);
        let mut point = prior.quantiles(0.5);
        point[..known.len()].copy_from_slice(known);
        let mut free = vec![0.0; problem.parameters()];
        Transform::new(&mut prior).to_free(&point, &mut free);
        let mut trainer = Self::new(problem, free, noise)?;
        trainer.optimiser = LevenbergMarquardt::new(DAMPING_FROM_NEARBY);
        trainer.estimator.fastest_fall = NOISE_FALL_FROM_NEARBY;
        Ok(trainer)
    }

    /// Takes up a fit that was made earlier.
    pub fn at(problem: &'a TrainingProblem, fit: &Fit) -> Result<Self> {
        let mut trainer = Self::new(problem, fit.parameters.clone(), 1.0)?;
        trainer.fit = fit.clone();
        trainer.refine();
        trainer.retune();
        Ok(trainer)
    }

    pub fn progress(&self) -> f64 {
        let total = |stages: &[Stage]| {
            let iterations = stages.iter().map(|stage| stage.most_iterations);
            iterations.sum::<usize>() as f64
        };
        ((total(&STAGES[..self.stage]) + self.iterations as f64) / total(&STAGES)).min(1.0)
    }

    /// The mean square of the errors of prediction, each as a share of its output's scale.
    pub fn loss(&self) -> f64 {
        self.filter.relative_error(&self.filter.residuals).powi(2)
    }

    /// One iteration. False once training is over, and [`Self::fit`] is the result.
    pub fn advance(&mut self) -> bool {
        let before = self.fit.clone();
        let mut is_stage_over = self.iterate();
        self.iterations += 1;
        if !self.retune() {
            self.fit = before;
            self.retune();
            is_stage_over = true;
        }
        is_stage_over |= self.iterations == STAGES[self.stage].most_iterations;
        !is_stage_over || self.next_stage()
    }

    /// Goes on with less process noise. False if there is none left, or the data refute having less than they had.
    fn next_stage(&mut self) -> bool {
        let earlier = self.best.take().filter(|best| best.cost < self.fit.cost);
        let best = earlier.unwrap_or_else(|| self.fit.clone());
        let is_refuted =
            self.fit.cost > best.cost + STRONG_EVIDENCE && self.loss().sqrt() > VISIBLE_ERROR;
        if !is_refuted {
            if self.stage + 1 == STAGES.len() {
                return false;
            }
            self.stage += 1;
            self.iterations = 0;
            self.refine();
            self.fit.process_noise = STAGES[self.stage].process_noise;
            if self.retune() {
                self.best = Some(best);
                return true;
            }
        }
        self.fit = best;
        self.retune();
        false
    }

    fn refine(&mut self) {
        self.filter.noise.clone_from(&self.fit.noise);
        let suited = TOLERANCE_OF_NOISE * self.filter.relative_noise();
        let suited = suited.clamp(TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE);
        let given = self.filter.problem().solver.settings.tolerance;
        self.filter
            .refine(&self.fit.parameters, given.unwrap_or(suited), false);
    }

    fn retune(&mut self) -> bool {
        self.fit.tune(&mut self.filter)
    }

    /// Takes a step, if one helps, and re-estimates the noise. Returns whether both have settled.
    fn iterate(&mut self) -> bool {
        let noise_penalty = self.hold_noise_unknowns();
        let mut jacobian = std::mem::replace(&mut self.filter.jacobian, Mat::new());
        scale_rows(&mut jacobian, &self.spreads);
        let curvature = Curvature::new(jacobian.as_ref());
        let position = Col::from_fn(self.spreads.len(), |at| {
            (self.fit.parameters[at] - self.anchors[at]) / self.spreads[at]
        });
        let mut residuals = self.filter.residuals.clone();
        let gain = self.descend(&curvature, &position, &mut residuals);
        let (determined, complexity) = match curvature.posterior() {
            Some(factor) => (factor.determined(), factor.log_determinant()),
            None => (0.0, f64::INFINITY),
        };
        self.filter.jacobian = jacobian;

        let logs = self.filter.log_variance();
        let penalty = position.squared_norm_l2() + noise_penalty;
        self.fit.cost = logs + dot(&residuals, &residuals) + penalty + complexity;
        let freedom = (1.0 - determined / residuals.len() as f64).max(LEAST_FREEDOM);
        let change = self
            .estimator
            .update(&mut self.filter, &mut self.fit, &residuals, freedom);
        gain < SETTLED_GAIN && change < SETTLED_NOISE
    }

    /// Residuals say nothing of the noise's unknowns, so a step would only draw them to their priors' medians. Keeps
    /// them where they are, and returns what their prior then leaves out of the cost.
    fn hold_noise_unknowns(&mut self) -> f64 {
        let first = self.filter.problem().weights();
        let mut penalty = 0.0;
        for at in self.filter.laws.noise_unknowns.iter().map(|at| first + at) {
            self.anchors[at] = self.fit.parameters[at];
            self.spreads[at] = HELD;
            penalty += self.anchors[at].powi(2);
        }
        penalty
    }

    /// Moves to where the loss is lower and the prior allows. Returns by how much, and leaves the new `residuals`.
    fn descend(
        &mut self,
        curvature: &Curvature,
        position: &Col<f64>,
        residuals: &mut [f64],
    ) -> f64 {
        let parameters_at = |position: &Col<f64>| -> Vec<f64> {
            let parameter = |at: usize| self.anchors[at] + position[at] * self.spreads[at];
            (0..position.nrows()).map(parameter).collect()
        };
        let mut is_allowed = |filter: &mut Filter, parameters: &[f64]| {
            let unknowns = filter.stepper.set(parameters);
            self.prior.log_density(unknowns).is_finite()
        };
        let was_allowed = is_allowed(&mut self.filter, &self.fit.parameters);
        let evaluate = |position: &Col<f64>, residuals: &mut [f64]| {
            let parameters = parameters_at(position);
            self.filter.replay(&parameters, residuals);
            !was_allowed || is_allowed(&mut self.filter, &parameters)
        };
        let step = self
            .optimiser
            .step(curvature, position, residuals, evaluate);
        let Some((moved, gain)) = step else {
            return 0.0;
        };
        self.fit.parameters = parameters_at(&moved);
        gain
    }
}

/// A filter of the first stage, tuned at these parameters, with steps that can follow the known terms.
fn first_filter<'a>(
    problem: &'a TrainingProblem,
    parameters: &[f64],
    relative_noise: f64,
) -> Result<Filter<'a>> {
    let noise = problem.outputs.iter();
    let noise = noise.map(|output| relative_noise * output.scale);
    let mut filter = Filter::new(problem, noise.collect());
    filter.process_noise = STAGES[0].process_noise;
    // Gains are needed to refine the steps, and steps that do not blow up to set the gains.
    for _ in 0..RETRIES {
        if filter.tune(parameters).is_ok() || problem.solver.settings.step.is_some() {
            break;
        }
        filter.stepper.multiply_steps(RETRY_FACTOR);
    }
    filter.stated_noise = filter.laws.typical_sds(filter.stepper.set(parameters));
    filter.refine(parameters, LOOSEST_TOLERANCE, false);
    match filter.tune(parameters) {
        Ok(()) => Ok(filter),
        Err(divergence) => Err(divergence.explain(problem)),
    }
}

/// Turns derivatives with respect to the parameters into those with respect to the parameters over their spreads.
pub fn scale_rows(matrix: &mut Mat<f64>, spreads: &[f64]) {
    for column in 0..matrix.ncols() {
        for (entry, spread) in matrix.col_as_slice_mut(column).iter_mut().zip(spreads) {
            *entry *= spread;
        }
    }
}
