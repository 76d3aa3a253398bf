//! One fit's run from the start to the end of the forecast, and how uncertain it is.

use super::Problem;
use super::filter::{Filter, Knowledge, Lost};
use super::trainer::scale_rows;
use crate::optim::Curvature;
use faer::MatRef;
use serde::{Deserialize, Serialize};

/// How many variances are found at once. One product of matrices is far quicker than many of vectors.
const BATCH: usize = 64;

/// Moment after moment of each timeline in turn. NaN from where a run blows up.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Forecast {
    pub states: Vec<f64>,
    pub variances: Vec<f64>,
    pub outputs: Vec<f64>,
}

impl Forecast {
    /// Without the uncertainty of the parameters.
    pub fn plain(filter: &mut Filter, parameters: &[f64]) -> Result<Self, Lost> {
        let problem = filter.stepper.problem;
        let mut forecast = Self::blank(problem);
        filter.run(parameters, true, &mut |known| {
            _ = forecast.record(problem, &known)
        })?;
        Ok(forecast)
    }

    /// Solved twice as finely as it was trained. The variance is that of the linearised posterior, with the
    /// filter's own and the square of what the finer solving changed.
    pub fn with_variances(filter: &mut Filter, parameters: &[f64]) -> Result<Self, Lost> {
        let problem = filter.stepper.problem;
        let spreads = filter.stepper.problem.spreads();
        for (steps, timeline) in filter.stepper.steps.iter_mut().zip(&problem.timelines) {
            let (trained, ahead) = steps.split_at_mut(timeline.trained);
            let most = trained.iter().copied().max().unwrap_or(1);
            ahead.iter_mut().for_each(|steps| *steps = most.max(*steps));
        }
        let coarse = Self::plain(filter, parameters)?;
        let mut jacobian = filter.jacobian.clone();
        scale_rows(&mut jacobian, &spreads);
        let posterior = Curvature::new(jacobian.as_ref()).posterior();

        let mut forecast = Self::blank(problem);
        let mut places = Vec::new();
        let mut waiting = Vec::new();
        let mut variances = Vec::new();
        let mut flush = |waiting: &mut Vec<f64>, columns: usize| {
            let mut functions =
                MatRef::from_column_major_slice(waiting, spreads.len(), columns).to_owned();
            scale_rows(&mut functions, &spreads);
            variances.extend(
                posterior
                    .as_ref()
                    .map_or(vec![f64::INFINITY; columns], |it| {
                        it.variances(functions.as_ref())
                    }),
            );
            waiting.clear();
        };
        filter
            .stepper
            .steps
            .iter_mut()
            .flatten()
            .for_each(|steps| *steps *= 2);
        filter.run(parameters, true, &mut |known| {
            let first = forecast.record(problem, &known) * known.states.len();
            for (state, sensitivity) in known.sensitivities.col_iter().enumerate() {
                places.push((
                    first + state,
                    problem.in_own_units(state, known.states[state])[1],
                ));
                waiting.extend(sensitivity.iter());
                if places.len() % BATCH == 0 {
                    flush(&mut waiting, BATCH);
                }
            }
        })?;
        flush(&mut waiting, places.len() % BATCH);
        for ((place, slope), variance) in places.into_iter().zip(variances) {
            forecast.variances[place] += variance * slope * slope
                + (forecast.states[place] - coarse.states[place])
                    .powi(2)
                    .max(0.0);
        }
        Ok(forecast)
    }

    fn blank(problem: &Problem) -> Self {
        let moments: usize = problem
            .timelines
            .iter()
            .map(|timeline| timeline.moments.len())
            .sum();
        let states = vec![f64::NAN; moments * problem.model.states.len()];
        Self {
            variances: states.clone(),
            states,
            outputs: vec![f64::NAN; moments * problem.outputs.len()],
        }
    }

    /// Returns the moment's place among all the timelines'.
    fn record(&mut self, problem: &Problem, known: &Knowledge) -> usize {
        let at = known.moment
            + problem.timelines[..known.replicate]
                .iter()
                .map(|timeline| timeline.moments.len())
                .sum::<usize>();
        let count = known.states.len();
        self.outputs[at * known.outputs.len()..][..known.outputs.len()]
            .copy_from_slice(known.outputs);
        for (state, (&solved, variance)) in known
            .states
            .iter()
            .zip(known.covariance.iter().step_by(count + 1))
            .enumerate()
        {
            let [value, slope] = problem.in_own_units(state, solved);
            self.states[at * count + state] = value;
            self.variances[at * count + state] = variance * slope * slope;
        }
        at
    }
}
