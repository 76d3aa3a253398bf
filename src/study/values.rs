//! The values that `[simulate]` gives the unknowns, and how well the model fits the data there.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::likelihood::particle::{Particle, Setup};
use crate::likelihood::{Exact, Kalman, Likelihood};
use crate::math::{Seed, in_words, rounded, sd, significant};
use crate::mcmc::log_sum_exp;
use crate::model::{Dynamics, Model, Random, split_level, written_name};
use crate::problem::{Prior, Problem};
use crate::simulate::Simulator;
use crate::table::{Table, Tables};
use crate::work::Context;
use indexmap::{IndexMap, IndexSet};

/// Few enough to drop a computed quantile's rounding.
const LEVEL_FIGURES: usize = 12;

/// A particle filter's log likelihood is the mean of this many runs, each of this much work, which take about a second.
const FILTER_RUNS: usize = 10;
const FILTER_WORK: f64 = 5e5;

pub type Values = IndexMap<String, f64>;

/// The value given for an unknown. One for `x(0)` serves each replicate that has none of its own.
pub fn given(values: &Values, name: &str) -> Option<f64> {
    let value = values.get(name).or(values.get(split_level(name).0));
    value.copied()
}

/// Each unknown at its given value, or else at its prior median. That of a level is given the population's values.
pub fn point(model: &Model, prior: &mut Prior, values: &Values) -> Result<Vec<f64>> {
    let is_complete = prior.names.iter().all(|name| given(values, name).is_some());
    let mut point = if is_complete {
        vec![0.0; prior.names.len()]
    } else {
        prior.medians()?
    };
    for (value, name) in point.iter_mut().zip(&prior.names) {
        *value = given(values, name).unwrap_or(*value);
    }
    place_levels(model, prior, &[values], &Values::new(), &mut point)?;
    Ok(point)
}

/// Has each level and knot follow the values that its prior depends on, unless one of `fixed` gives it its own. It goes
/// where the share of its prior that `shares` names lies below it, or else to the median.
pub fn place_levels(
    model: &Model,
    prior: &mut Prior,
    fixed: &[&Values],
    shares: &Values,
    point: &mut [f64],
) -> Result<()> {
    let share_of = |unknown: usize| {
        let name = &model.unknowns[unknown].name;
        let is_free = fixed.iter().all(|values| given(values, name).is_none());
        let median = model.is_effect(unknown).then_some(0.5);
        shares.get(name).copied().or(median).filter(|_| is_free)
    };
    let shares: Vec<_> = (0..point.len()).map(share_of).collect();
    if shares.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut placed = point.to_vec();
    prior
        .sampler
        .fill_with(&mut placed, |unknown, law, arguments| {
            let quantile = |share| rounded(law.quantile(arguments, share), LEVEL_FIGURES);
            shares[unknown].map_or(point[unknown], quantile)
        });
    for &unknown in model.prior_order.iter().filter(|&&it| shares[it].is_some()) {
        if !placed[unknown].is_finite() {
            let Random {
                name, place, law, ..
            } = &model.unknowns[unknown];
            let error = Error::new(format!("At these values, `{name}` has no prior.")).at(*place);
            return Err(error.hint(format!(
                "In `{}`, {}. For levels that do not differ, give them all one value.",
                law.family.name, law.family.valid.1
            )));
        }
        point[unknown] = placed[unknown];
    }
    Ok(())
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
///
/// The levels or knots of one name are spoken of together, but for those that `values` names.
pub fn describe(unknowns: &[String], point: &[f64], values: &Values) -> String {
    let mut chosen = IndexSet::new();
    let mut ranges = IndexMap::<&str, [f64; 2]>::new();
    for (name, &value) in unknowns.iter().zip(point) {
        let mut names = [&name[..], split_level(name).0].into_iter();
        if let Some(key) = names.find(|&key| values.contains_key(key)) {
            chosen.insert(format!("{key} = {}", significant(value, 4)));
        } else {
            let [low, high] = ranges.entry(written_name(name)).or_insert([value; 2]);
            *low = value.min(*low);
            *high = value.max(*high);
        }
    }
    let medians =
        ranges
            .into_iter()
            .map(|(name, ends)| match ends.map(|end| significant(end, 4)) {
                [low, high] if low == high => format!("{name} = {low}"),
                [low, high] => format!("{name} from {low} to {high}"),
            });
    let medians = medians.collect::<Vec<_>>().join(", ");
    let chosen = Vec::from_iter(chosen);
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

/// The table `fit` from a particle filter, if one applies and can be afforded.
pub async fn filtered_fit(
    simulator: &Simulator,
    series: &Series,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Option<Table>> {
    let problem = &simulator.problem;
    if problem.model.observations.is_empty() || Setup::obstacle(problem, series).is_some() {
        return Ok(None);
    }
    let setup = Setup::new(problem, series, simulator.stepping());
    let tuned = Particle::tuned(setup, point, FILTER_WORK, seed.stage("tuning"), context);
    let Some(mut likelihood) = tuned.await? else {
        return Ok(None);
    };
    let points = vec![point.to_vec(); FILTER_RUNS];
    let logs = likelihood
        .log_likelihoods(&points, seed.stage("filter"), context)
        .await?;
    let runs = FILTER_RUNS as f64;
    let fit = Table::new()
        .with_numbers("log_likelihood", vec![log_sum_exp(&logs) - libm::log(runs)])
        .with_numbers("log_likelihood_se", vec![sd(&logs) / runs.sqrt()]);
    Ok(Some(fit))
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
