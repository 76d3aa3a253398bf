//! One fit's run from the start to the end of the forecast, and how uncertain it is.

use super::draws::{Draw, Drawing};
use super::filter::{Estimate, Filter, Refined};
use super::problem::TrainingProblem;
use super::stepper::Divergence;
use super::trainer::scale_rows;
use crate::optim::Curvature;
use faer::MatRef;
use serde::{Deserialize, Serialize};

/// How many variances are found at once. One product of matrices is far quicker than many of vectors.
const BATCH: usize = 64;

/// NaN from where a run blows up.
#[derive(Clone, Serialize, Deserialize)]
pub struct Forecast {
    /// The states at each of the problem's points in turn.
    pub states: Vec<f64>,
    pub variances: Vec<f64>,
    /// The outputs at each row of the series in turn.
    pub outputs: Vec<f64>,
    /// Empty unless the problem asks for them.
    pub draws: Vec<Draw>,
    /// The most that halving the steps moves a state within the training window, as a share of its scale.
    pub solver_error: f64,
    /// A time at which the study's tolerance could not be met.
    pub tolerance_missed_at: Option<f64>,
}

impl Forecast {
    /// Without the uncertainty of the parameters.
    pub fn plain(filter: &mut Filter, parameters: &[f64]) -> Result<Self, Divergence> {
        let problem = filter.problem();
        let mut forecast = Self::blank(problem);
        filter.forecast(parameters, &mut |known| forecast.record(problem, &known))?;
        Ok(forecast)
    }

    /// Solved twice as finely as it was trained, unless the study gives the step. The variance is that of the
    /// linearised posterior, with the filter's own and the square of what halving the steps changes.
    pub fn with_variances(filter: &mut Filter, parameters: &[f64]) -> Result<Self, Divergence> {
        let solver = &filter.problem().solver;
        if solver.settings.step.is_none() {
            let tolerance_missed_at = refine_ahead(filter, parameters)?;
            let coarse = Self::plain(filter, parameters)?;
            filter.stepper.multiply_steps(2);
            let mut forecast = Self::with_posterior(filter, parameters)?;
            forecast.add_solver_error(filter.problem(), &coarse);
            forecast.tolerance_missed_at = tolerance_missed_at;
            return Ok(forecast);
        }
        let given = filter.stepper.steps.clone();
        if solver.step_of_map().is_none() {
            filter.stepper.multiply_steps(2);
        }
        let fine = Self::plain(filter, parameters)?;
        filter.stepper.steps = given;
        let mut forecast = Self::with_posterior(filter, parameters)?;
        forecast.add_solver_error(filter.problem(), &fine);
        Ok(forecast)
    }

    /// The posterior's curvature comes from the Jacobian that the filter holds.
    fn with_posterior(filter: &mut Filter, parameters: &[f64]) -> Result<Self, Divergence> {
        let problem = filter.problem();
        let spreads = problem.spreads();
        let mut jacobian = filter.jacobian.clone();
        scale_rows(&mut jacobian, &spreads);
        let posterior = Curvature::new(jacobian.as_ref()).posterior();

        // Each state's place in the forecast, and its gradient, until there are enough for a batch.
        let mut places = Vec::new();
        let mut gradients = Vec::new();
        let flush = |forecast: &mut Self, places: &mut Vec<usize>, gradients: &mut Vec<f64>| {
            let functions = MatRef::from_column_major_slice(gradients, spreads.len(), places.len());
            let mut functions = functions.to_owned();
            scale_rows(&mut functions, &spreads);
            let variances = match &posterior {
                Some(posterior) => posterior.variances(functions.as_ref()),
                None => vec![f64::INFINITY; places.len()],
            };
            for (place, variance) in places.drain(..).zip(variances) {
                forecast.variances[place] += variance;
            }
            gradients.clear();
        };
        let mut forecast = Self::blank(problem);
        let drawn = posterior.as_ref().filter(|_| problem.has_draws);
        let mut drawing = drawn.map(|posterior| Drawing::new(filter, parameters, posterior));
        filter.forecast(parameters, &mut |known| {
            forecast.record(problem, &known);
            drawing.iter_mut().for_each(|it| it.record(&known));
            for (state, sensitivity) in known
                .sensitivities
                .col_iter()
                .take(problem.states())
                .enumerate()
            {
                let slope = problem.coordinates[state].slope(known.states[state]);
                places.push(known.index * problem.states() + state);
                gradients.extend(sensitivity.iter().map(|entry| entry * slope));
                if places.len() == BATCH {
                    flush(&mut forecast, &mut places, &mut gradients);
                }
            }
        })?;
        flush(&mut forecast, &mut places, &mut gradients);
        forecast.draws = drawing.map_or_else(Vec::new, |it| it.draws);
        Ok(forecast)
    }

    /// `other` was solved with steps twice or half as long.
    fn add_solver_error(&mut self, problem: &TrainingProblem, other: &Self) {
        for located in problem.points() {
            for (state, scale) in problem.scales.iter().enumerate() {
                let at = located.index * problem.states() + state;
                let error = (self.states[at] - other.states[at]).abs();
                if error.is_nan() {
                    continue;
                }
                self.variances[at] += error * error;
                if located.is_trained {
                    self.solver_error = self.solver_error.max(error / scale);
                }
            }
        }
    }

    fn blank(problem: &TrainingProblem) -> Self {
        let states = vec![f64::NAN; problem.points().count() * problem.states()];
        Self {
            variances: states.clone(),
            states,
            outputs: vec![f64::NAN; problem.rows() * problem.outputs.len()],
            draws: Vec::new(),
            solver_error: 0.0,
            tolerance_missed_at: None,
        }
    }

    fn record(&mut self, problem: &TrainingProblem, known: &Estimate) {
        let outputs = &mut self.outputs[known.first_row * problem.outputs.len()..];
        outputs[..known.outputs.len()].copy_from_slice(known.outputs);
        for (state, coordinate) in problem.coordinates.iter().enumerate() {
            let at = known.index * problem.states() + state;
            let solved = known.states[state];
            self.states[at] = coordinate.state(solved);
            self.variances[at] = known.variances[state] * coordinate.slope(solved).powi(2);
        }
    }
}

/// Gives the forecast's intervals as many steps as training needed, and all intervals what the study's tolerance
/// needs. Returns a time at which that cannot be met.
fn refine_ahead(filter: &mut Filter, parameters: &[f64]) -> Result<Option<f64>, Divergence> {
    let problem = filter.problem();
    for (steps, mesh) in filter.stepper.steps.iter_mut().zip(&problem.meshes) {
        let (trained, ahead) = steps.split_at_mut(mesh.trained);
        let most = trained.iter().copied().max().unwrap_or(1);
        for steps in ahead {
            *steps = most.max(*steps);
        }
    }
    let Some(tolerance) = problem.solver.settings.tolerance else {
        return Ok(None);
    };
    filter.tune(parameters)?;
    Ok(match filter.refine(parameters, tolerance, true) {
        Refined::WithinTolerance => None,
        Refined::NotAt(time) => Some(time),
    })
}
