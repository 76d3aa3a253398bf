//! How a forecast does after the training window, beside two that know nothing.
//!
//! The reference is the truth where the data were simulated, and otherwise the rows that were held out.

use super::innovation::error_of;
use super::pooled::Pooled;
use super::problem::{Located, TrainingProblem};
use crate::math::{mean, sd};
use crate::table::{Censoring, Table};

/// A forecast has broken down once an error passes this many of the reference's standard deviations.
const BREAKDOWN: f64 = 0.5;

/// How far one forecast is from the reference. NaN where there is nothing to judge by.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub training_rmse: f64,
    pub held_out_rmse: f64,
    /// The same with each error in its reference's standard deviations, so that no column's units drown another's.
    pub relative_rmse: f64,
    pub breakdown_time: f64,
    /// The share of the true states after training that lie within the band.
    pub coverage: f64,
}

pub struct Scores {
    pub network: Accuracy,
    pub formula: Option<Accuracy>,
    /// Of holding each replicate's last value, and of holding its mean.
    pub last_value: Accuracy,
    pub mean: Accuracy,
    pub against_truth: bool,
}

/// For each output, the values that a forecast is judged against.
pub struct Reference<'a> {
    problem: &'a TrainingProblem,
    outputs: Vec<Vec<Target>>,
}

struct Target {
    replicate: usize,
    time: f64,
    is_held_out: bool,
    place: Place,
    value: f64,
    censoring: Option<Censoring>,
}

/// Where a forecast keeps a quantity.
#[derive(Clone, Copy)]
enum Place {
    State(usize),
    Output(usize),
}

impl<'a> Reference<'a> {
    /// `truth` has the true states at each point of the first mesh. It serves for the states that are observed.
    pub fn new(problem: &'a TrainingProblem, truth: Option<&Table>) -> Self {
        let outputs = (0..problem.outputs.len()).map(|output| {
            let from_truth = truth.and_then(|truth| true_states(problem, output, truth));
            from_truth.unwrap_or_else(|| observed_values(problem, output))
        });
        Self {
            problem,
            outputs: outputs.collect(),
        }
    }

    pub fn judge(&self, forecast: &Pooled) -> Accuracy {
        let mut is_covered = Vec::new();
        for target in self.outputs.iter().flatten().filter(|own| own.is_held_out) {
            if let Place::State(at) = target.place {
                let error = (forecast.states[at] - target.value).abs();
                is_covered.push(f64::from(error <= forecast.half_widths[at]));
            }
        }
        let accuracy = self.accuracy(|_, target| match target.place {
            Place::State(at) => forecast.states[at],
            Place::Output(at) => forecast.outputs[at],
        });
        Accuracy {
            coverage: mean(&is_covered),
            ..accuracy
        }
    }

    /// Judges holding each output at a `summary` of the replicate's values that were trained on.
    pub fn judge_naive(&self, summary: fn(&[f64]) -> f64) -> Accuracy {
        let mut levels = Vec::new();
        for output in &self.problem.outputs {
            let replicates = self.problem.meshes.chunks(1);
            let values = replicates.map(|mesh| output.training_values(mesh).collect::<Vec<_>>());
            levels.push(values.map(|values| summary(&values)).collect::<Vec<_>>());
        }
        self.accuracy(|output, target| levels[output][target.replicate])
    }

    fn accuracy(&self, predict: impl Fn(usize, &Target) -> f64) -> Accuracy {
        let mut training = Vec::new();
        let mut held_out = Vec::new();
        let mut relative = Vec::new();
        let mut breakdown_time = f64::NAN;
        for (output, targets) in self.outputs.iter().enumerate() {
            let spread = sd(&targets.iter().map(|own| own.value).collect::<Vec<_>>());
            for target in targets {
                let error = error_of(predict(output, target), target.value, target.censoring).abs();
                let error = if error.is_nan() { f64::INFINITY } else { error };
                if !target.is_held_out {
                    training.push(error * error);
                    continue;
                }
                held_out.push(error * error);
                if spread > 0.0 {
                    relative.push((error / spread).powi(2));
                }
                if error > BREAKDOWN * spread {
                    breakdown_time = breakdown_time.min(target.time);
                }
            }
        }
        Accuracy {
            training_rmse: mean(&training).sqrt(),
            held_out_rmse: mean(&held_out).sqrt(),
            relative_rmse: mean(&relative).sqrt(),
            breakdown_time,
            coverage: f64::NAN,
        }
    }
}

impl Target {
    fn new(located: Located, place: Place, value: f64) -> Self {
        Self {
            replicate: located.replicate,
            time: located.point.time,
            is_held_out: !located.is_trained,
            place,
            value,
            censoring: None,
        }
    }
}

/// Nothing unless the output is a state that the truth has.
fn true_states(problem: &TrainingProblem, output: usize, truth: &Table) -> Option<Vec<Target>> {
    let state = (0..problem.states()).find(|&state| problem.output_of(state) == Some(output))?;
    let values = truth.numbers(&problem.model.states[state].name)?;
    let shown = problem.points().zip(values);
    let shown = shown.filter(|(located, _)| located.point.shown);
    let targets = shown.map(|(located, &value)| {
        let place = Place::State(located.index * problem.states() + state);
        Target::new(located, place, value)
    });
    Some(targets.collect())
}

fn observed_values(problem: &TrainingProblem, output: usize) -> Vec<Target> {
    let mut targets = Vec::new();
    for located in problem.points() {
        for row in located.point.rows.clone() {
            let place = Place::Output(row * problem.outputs.len() + output);
            let value = problem.outputs[output].values[row];
            targets.extend((!value.is_nan()).then(|| Target {
                censoring: problem.outputs[output].censoring(row),
                ..Target::new(located, place, value)
            }));
        }
    }
    targets
}

impl Scores {
    pub fn new(reference: &Reference, networks: &Pooled, against_truth: bool) -> Self {
        Self {
            network: reference.judge(networks),
            formula: None,
            last_value: reference.judge_naive(|values| values.last().copied().unwrap_or(f64::NAN)),
            mean: reference.judge_naive(mean),
            against_truth,
        }
    }

    /// The forecasts that were learned, by name.
    pub fn learned(&self) -> impl Iterator<Item = (&'static str, Accuracy)> {
        let formula = self.formula.map(|accuracy| ("formula", accuracy));
        std::iter::once(("network", self.network)).chain(formula)
    }

    pub fn table(&self) -> Table {
        let naive = [("last value", self.last_value), ("mean", self.mean)];
        let rows: Vec<_> = self.learned().chain(naive).collect();
        let column = |part: fn(&Accuracy) -> f64| rows.iter().map(move |(_, own)| part(own));
        Table::new()
            .with_text("forecast", rows.iter().map(|(name, _)| *name))
            .with_numbers("training_rmse", column(|own| own.training_rmse))
            .with_numbers("held_out_rmse", column(|own| own.held_out_rmse))
            .with_numbers("relative_rmse", column(|own| own.relative_rmse))
            .with_numbers("breakdown_time", column(|own| own.breakdown_time))
            .with_numbers("coverage", column(|own| own.coverage))
    }
}
