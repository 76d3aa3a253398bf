//! Noticing that a column's noise grows with its level, when no `observe` line has said how it arises.

use super::names::Names;
use super::problem::TrainingProblem;
use super::scaling::rms;
use super::trained::Trained;
use crate::math::{mean, significant};

/// Errors at the highest third of a column's levels must have this many times the variance of those at the lowest.
const UNEVEN: f64 = 6.0;
/// Errors below this share of a column's scale are the fit's own, and no noise.
const NOISELESS: f64 = 0.01;
/// The sd of the logarithm of the noise's size. The first fit can be out by a factor of ten, if the data guided it.
const PRIOR_WIDTH: f64 = 2.0;

/// Two lines for the model.
pub struct AssumedLaw {
    pub prior: String,
    pub observation: String,
}

struct Pair {
    fitted: f64,
    error: f64,
}

/// Lognormal noise of unknown size for each positive column that a fit misses most where it is high.
pub fn suspected_laws(source: &str, problem: &TrainingProblem, fit: &Trained) -> Vec<AssumedLaw> {
    let mut names = Names::new(source);
    let laws = problem.outputs.iter().enumerate().map(|(index, output)| {
        let size = significant(relative_noise(problem, fit, index)?, 2);
        let sigma = names.fresh("sigma");
        let name = &output.name;
        Some(AssumedLaw {
            prior: format!("{sigma} ~ lognormal(log({size}), {PRIOR_WIDTH})"),
            observation: format!("observe {name} ~ lognormal(log({name}), {sigma})"),
        })
    });
    laws.flatten().collect()
}

/// A column's noise as a share of its level, if it has no law and its noise seems to grow.
fn relative_noise(problem: &TrainingProblem, fit: &Trained, index: usize) -> Option<f64> {
    let output = &problem.outputs[index];
    if output.observation.is_some() || output.values.iter().any(|&value| value <= 0.0) {
        return None;
    }
    let mut pairs = Vec::new();
    for cell in problem
        .cells()
        .filter(|cell| cell.output == index && cell.censoring.is_none())
    {
        let fitted = fit.forecast.outputs[cell.row * problem.outputs.len() + index];
        let error = cell.value - fitted;
        pairs.extend(error.is_finite().then_some(Pair { fitted, error }));
    }
    pairs.sort_by(|a, b| a.fitted.total_cmp(&b.fitted));
    let third = pairs.len() / 3;
    let low = &pairs[..third];
    let high = &pairs[pairs.len() - third..];
    let noise = |pairs: &[Pair]| rms(pairs.iter().map(|pair| pair.error));
    let values: Vec<_> = high.iter().map(|pair| pair.fitted + pair.error).collect();
    let least = (UNEVEN.sqrt() * noise(low)).max(NOISELESS * output.scale);
    (noise(high) > least).then(|| noise(high) / mean(&values))
}
