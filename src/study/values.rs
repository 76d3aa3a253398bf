//! The values that `[simulate]` gives the unknowns, and how well the model fits the data there.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::likelihood::{Exact, Kalman, Likelihood};
use crate::math::{Seed, in_words, significant};
use crate::model::{Dynamics, split_level};
use crate::problem::{Prior, Problem};
use crate::table::{Table, Tables};
use crate::work::Context;
use indexmap::IndexMap;

pub type Values = IndexMap<String, f64>;

/// The value given for an unknown. One for `x(0)` serves each replicate that has none of its own.
pub fn given(values: &Values, name: &str) -> Option<f64> {
    let value = values.get(name).or(values.get(split_level(name).0));
    value.copied()
}

/// Each unknown at its given value, or else at its prior median.
pub fn point(prior: &mut Prior, values: &Values) -> Result<Vec<f64>> {
    let is_complete = prior.names.iter().all(|name| given(values, name).is_some());
    let mut point = if is_complete {
        vec![0.0; prior.names.len()]
    } else {
        prior.medians()?
    };
    for (value, name) in point.iter_mut().zip(&prior.names) {
        *value = given(values, name).unwrap_or(*value);
    }
    Ok(point)
}

/// Refuses a value that is not finite, or that is for none of the unknowns.
pub fn check(values: &Values, unknowns: &[String]) -> Result<()> {
    for (name, value) in values {
        let is_named = |unknown: &String| unknown == name || split_level(unknown).0 == name;
        if !unknowns.iter().any(is_named) {
            let message =
                format!("`values` under `[simulate]` names `{name}`, which is not an unknown.");
            return Err(Error::new(message)
                .hint(
                    "Only a name with a prior takes a value here. Change a constant in the model.",
                )
                .suggest(name, unknowns.iter().map(String::as_str)));
        }
        if !value.is_finite() {
            return Err(Error::new(format!(
                "The value of `{name}` under `[simulate]` must be a finite number."
            )));
        }
    }
    Ok(())
}

/// The end of a sentence that says where the model was run. Empty if it has no unknowns.
pub fn describe(unknowns: &[String], point: &[f64], values: &Values) -> String {
    let mut chosen = Vec::new();
    let mut medians = Vec::new();
    for (name, &value) in unknowns.iter().zip(point) {
        let text = format!("{name} = {}", significant(value, 4));
        match given(values, name) {
            Some(_) => chosen.push(text),
            None => medians.push(text),
        }
    }
    let medians = medians.join(", ");
    match (chosen.is_empty(), medians.is_empty()) {
        (true, true) => String::new(),
        (true, false) => format!(", with each unknown at its prior median: {medians}"),
        (false, true) => format!(", with {}", in_words(chosen)),
        (false, false) => format!(
            ", with {}, and each other unknown at its prior median: {medians}",
            chosen.join(", ")
        ),
    }
}

fn exact_likelihood(problem: &Problem, series: &Series) -> Option<Box<dyn Likelihood>> {
    if problem.model.observations.is_empty() {
        return None;
    }
    Some(match problem.model.dynamics() {
        Dynamics::Stochastic => Box::new(Kalman::new(problem, series).ok()?),
        _ => Box::new(Exact::new(problem, series).ok()?),
    })
}

/// The tables `fit` and `gradient`, from the likelihood of Infer's exact method. Empty if the model has none.
pub async fn fit(
    problem: &Problem,
    series: &Series,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Tables> {
    let model = &problem.model;
    let mut tables = Tables::new();
    // These numbers are read as the answer, like a single trajectory.
    let mut accurate = problem.clone();
    accurate.solver.tolerance = Some(problem.solver.tolerance_of_one());
    let Some(mut likelihood) = exact_likelihood(&accurate, series) else {
        return Ok(tables);
    };
    let points = [point.to_vec()];
    let log_likelihood = likelihood.log_likelihoods(&points, seed, context).await?;
    let fit = Table::new().with_numbers("log_likelihood", log_likelihood);
    tables.insert("fit".into(), fit);

    let mut gradient = vec![0.0; point.len()];
    if !point.is_empty()
        && let Some(total) = likelihood.with_gradient(point, &mut gradient)
    {
        if !total.is_finite() {
            gradient.fill(f64::NAN);
        }
        let table = Table::new()
            .with_text("name", model.unknown_names())
            .with_numbers("value", gradient);
        tables.insert("gradient".into(), table);
    }
    Ok(tables)
}
