//! Fitting each rival, and the tables that set them side by side.

use super::pointwise::check_likelihood;
use super::scores::{Scores, total};
use super::verdict::{Scored, elpd_difference, sentence};
use crate::error::{Error, Result};
use crate::infer::fit::Fit;
use crate::infer::inference::Inference;
use crate::infer::observed::Observed;
use crate::infer::refinement::side_fit;
use crate::infer::route::Route;
use crate::infer::settings::Settings;
use crate::infer::variant::Variant;
use crate::math::{count, in_words, significant};
use crate::mcmc::log_sum_exp;
use crate::model::Outcome;
use crate::report::comparison::Comparison;
use crate::report::convergence::Convergence;
use crate::report::{Check, Finding, Report};
use crate::table::Table;
use crate::work::Event;
use indexmap::IndexSet;

/// With a larger standard error, a weight could be out by a factor of e.
const MOST_ERROR: f64 = 0.5;
/// A rival whose chains fail with an R-hat under this agrees with itself, and is fitted again with so many times the draws.
const NEARLY_MIXED: f64 = 1.02;
const LONGER: u64 = 4;

/// Refuses rivals whose likelihoods cannot be compared, before any is fitted.
pub fn check(rivals: &[Variant], settings: &Settings) -> Result<()> {
    let mut first = None;
    for rival in rivals {
        let route = Route::choose(&rival.simulator.problem, &rival.series, settings)?;
        check_likelihood(route, &format!("The rival `{}`", rival.name))?;
        let cells = observed_cells(rival)?;
        let (first, first_cells) = first.get_or_insert_with(|| (rival, cells.clone()));
        let extra = cells
            .difference(first_cells)
            .next()
            .map(|cell| (rival, *first, cell));
        let lacking = first_cells
            .difference(&cells)
            .next()
            .map(|cell| (*first, rival, cell));
        if let Some((one, other, (column, line))) = extra.or(lacking) {
            let error = Error::new(format!(
                "The rivals observe different rows: `{}` observes `{column}` on line {line} of the data, and `{}` does not.",
                one.name, other.name
            ));
            return Err(error.hint(
                "Evidence compares only models of the same values. Observe the same columns in each, or leave the row out with `omit`.",
            ));
        }
    }
    Ok(())
}

/// The column and the line of each value that a model's likelihood reads.
fn observed_cells(rival: &Variant) -> Result<IndexSet<(String, u32)>> {
    let observed = Observed::new(&rival.simulator, &rival.series)?;
    let mut cells = IndexSet::new();
    for (column, name) in observed.columns.iter().enumerate() {
        let rows = observed
            .places(column)
            .map(|place| place / observed.columns.len());
        cells.extend(rows.map(|row| (name.clone(), rival.series.line(name, row))));
    }
    Ok(cells)
}

/// Adds the tables `comparison` and `rival_parameters`, a check and a sentence. `fit` is of the model as it is.
pub async fn compare(
    inference: &Inference<'_>,
    fit: &Fit,
    rivals: &[Variant],
    report: &mut Report,
) -> Result<()> {
    let mut scored = Vec::new();
    let mut parameters = Table::new();
    let mut unfitted = None;
    for rival in rivals {
        let (scores, estimates, failure) = match rival.is_as_it_is {
            true => {
                let scores = inference
                    .context
                    .stage("compare", "Comparing", Scores::new(inference, fit))
                    .await?;
                (scores, estimates(fit), report.fatal_check().cloned())
            }
            false => fit_rival(inference, rival)
                .await
                .map_err(|error| about(rival, error))?,
        };
        unfitted = unfitted.or(failure.map(|check| Comparison::Unfitted {
            model: rival.name.clone(),
            reason: check.message(),
        }));
        let mut named =
            Table::new().with_text("model", std::iter::repeat_n(&rival.name, estimates.rows()));
        named.columns.extend(estimates.columns);
        parameters.append(named);
        scored.push(Scored {
            name: &rival.name,
            scores,
            weight: 0.0,
        });
    }
    let evidences: Vec<_> = scored.iter().map(|it| it.scores.evidence.value).collect();
    for rival in &mut scored {
        rival.weight = libm::exp(rival.scores.evidence.value - log_sum_exp(&evidences));
    }
    inference.publish(report, "comparison", table(&scored));
    inference.publish(report, "rival_parameters", parameters);

    let check = Check::from(Finding::Comparison(
        unfitted.unwrap_or_else(|| precision(&scored)),
    ));
    let mut ranked: Vec<_> = scored.iter().collect();
    ranked.sort_by(|a, b| b.scores.evidence.value.total_cmp(&a.scores.evidence.value));
    report
        .answers
        .extend(check.passed.then(|| sentence(&ranked)));
    report.checks.push(check);
    report.notes.extend(notes(rivals, &scored));
    Ok(())
}

async fn fit_rival(
    inference: &Inference<'_>,
    rival: &Variant,
) -> Result<(Scores, Table, Option<Check>)> {
    let outer = inference.context.clone();
    let name = rival.name.clone();
    let context = inference.context.watched_by(move |event| match event {
        Event::Stage(label) => outer.report(Event::Stage(format!("{label}: {name}"))),
        Event::Append(..) | Event::Replace(..) => {}
        other => outer.report(other),
    });
    let longer = Settings {
        draws: LONGER * inference.settings.draws,
        ..inference.settings.clone()
    };
    let with = |settings| {
        Inference::new(
            &rival.simulator,
            &rival.series,
            settings,
            inference.seed,
            &context,
        )
    };
    let mut own = with(inference.settings)?;
    let (mut fit, mut failure) = side_fit(&mut own).await?;
    if failure.as_ref().is_some_and(lacks_only_draws)
        && let Ok(again) = with(&longer)
    {
        own = again;
        (fit, failure) = side_fit(&mut own).await?;
    }
    let scores = context
        .stage("compare", "Comparing", Scores::new(&own, &fit))
        .await?;
    Ok((scores, estimates(&fit), failure))
}

fn lacks_only_draws(check: &Check) -> bool {
    matches!(check.finding, Finding::Convergence(Convergence::Unmixed { rhat, .. }) if rhat < NEARLY_MIXED)
}

fn estimates(fit: &Fit) -> Table {
    fit.sample
        .draws
        .parameters(&fit.sample.convergence.diagnoses)
}

/// The error's place is in a text that the user never sees.
fn about(rival: &Variant, error: Error) -> Error {
    Error {
        message: format!("In the rival `{}`: {}", rival.name, error.message),
        place: None,
        ..error
    }
}

fn precision(scored: &[Scored]) -> Comparison {
    let error = |rival: &Scored| rival.scores.evidence.error.abs();
    // Without its sign, a NaN sorts above any number.
    let worst = scored
        .iter()
        .max_by(|a, b| error(a).total_cmp(&error(b)))
        .expect("there are rivals");
    match error(worst) {
        error @ ..=MOST_ERROR => Comparison::Sound { error },
        error => Comparison::Noisy {
            model: worst.name.into(),
            error,
        },
    }
}

fn table(scored: &[Scored]) -> Table {
    let elpd = |rival: &Scored| total(&rival.scores.elpd());
    let best = scored
        .iter()
        .max_by(|a, b| elpd(a)[0].total_cmp(&elpd(b)[0]))
        .expect("there are rivals");
    let shapes = |rival: &Scored| {
        rival
            .scores
            .rows
            .iter()
            .map(|it| it.pareto_k)
            .fold(f64::NEG_INFINITY, f64::max)
    };
    let rivals = || scored.iter();
    Table::new()
        .with_text("model", rivals().map(|it| it.name))
        .with_numbers("log_evidence", rivals().map(|it| it.scores.evidence.value))
        .with_numbers(
            "log_evidence_se",
            rivals().map(|it| it.scores.evidence.error),
        )
        .with_numbers("elpd", rivals().map(|it| elpd(it)[0]))
        .with_numbers("elpd_se", rivals().map(|it| elpd(it)[1]))
        .with_numbers("weight", rivals().map(|it| it.weight))
        .with_numbers(
            "elpd_difference",
            rivals().map(|it| elpd_difference(it, best)[0]),
        )
        .with_numbers(
            "elpd_difference_se",
            rivals().map(|it| elpd_difference(it, best)[1]),
        )
        .with_numbers("pareto_k", rivals().map(shapes))
}

fn notes(rivals: &[Variant], scored: &[Scored]) -> Vec<String> {
    let models = || rivals.iter().map(|it| it.simulator.model());
    let mut notes = vec!["A rival's weight is its chance given the data, if all were equally likely before and one of them is right.".to_string()];
    notes.push(match (models().any(|it| it.is_random()), models().all(|it| it.is_random())) {
        (false, _) => "`elpd` scores each row given all the others, by Pareto-smoothed importance sampling.",
        (true, true) => "The dynamics are random, so `elpd` scores each row given the rows before it.",
        (true, false) => "Where a rival's dynamics are random, `elpd` scores each row given the rows before it. Elsewhere it is given all the others, which is easier. So compare those two kinds only by their evidence.",
    }.into());
    let unreliable = scored
        .iter()
        .filter(|it| it.scores.unreliable > 0)
        .map(|it| {
            let worst = it
                .scores
                .rows
                .iter()
                .map(|row| row.pareto_k)
                .fold(0.0, f64::max);
            format!(
                "{} under `{}` (k up to {})",
                count(it.scores.unreliable, "row"),
                it.name,
                significant(worst, 2)
            )
        });
    let unreliable: Vec<_> = unreliable.collect();
    if !unreliable.is_empty() {
        notes.push(format!(
            "Some rows sway their fit too much to be left out by reweighting, so `elpd` may be too high: {}. The evidence does not rest on it.",
            in_words(unreliable)
        ));
    }
    let observations = || models().flat_map(|it| &it.observations);
    let is_count = |outcome: &Outcome| matches!(outcome, Outcome::From(law) if law.family.whole);
    let mut counted = observations().filter(|it| is_count(&it.outcome));
    if let Some(mixed) = counted
        .find(|own| observations().any(|it| it.column == own.column && !is_count(&it.outcome)))
    {
        notes.push(format!(
            "Some rivals give `{}` a chance and others a density. Those compare fairly only where the noise is well over 1.",
            mixed.column
        ));
    }
    notes
}
