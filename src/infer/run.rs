//! One inference from end to end: the fit, again with a finer solver if that matters, and then its checks.

use super::checks;
use super::draws::Draws;
use super::fit::{Basis, Fit};
use super::inference::Inference;
use super::questions::Questions;
use super::reference::Reference;
use super::refinement::refined_fit;
use super::route::{ExactKind, Route};
use super::settings::Settings;
use super::tracer::Tracer;
use super::variant::Variants;
use super::{cost, curves, horizon, prediction, reweighting};
use crate::data::Series;
use crate::error::Result;
use crate::math::{Seed, in_words};
use crate::problem::Form;
use crate::report::neural::{DataInRange, Reweighted};
use crate::report::{self, Check, Estimator, Finding, Kind, Report};
use crate::simulate::Simulator;
use crate::table::Table;
use crate::work::Context;

/// The prior's table is only for figures, so a model with many unknowns keeps fewer of its draws there.
const MOST_PRIOR_NUMBERS: usize = 200_000;
const FEWEST_PRIOR_ROWS: usize = 500;

/// The posterior of the simulator's unknowns given `series`. Costly checks run only with `all_checks`.
pub async fn run(
    simulator: &Simulator,
    series: &Series,
    settings: &Settings,
    variants: &Variants,
    seed: Seed,
    all_checks: bool,
    context: &Context,
) -> Result<Report> {
    settings.check()?;
    horizon::check_until(simulator, settings.until)?;
    let mut inference = Inference::new(simulator, series, settings, seed, context)?;
    let route = Route::choose(
        &inference.simulator.problem,
        &inference.observed.series,
        settings,
    )?;
    cost::check_memory(simulator.model(), settings, route)?;
    let questions = Questions::new(&inference, route, simulator, series, variants)?;
    let mut report = Report::default();
    let prior = inference.prior()?;
    let shown = (MOST_PRIOR_NUMBERS / prior.quantities.len()).max(FEWEST_PRIOR_ROWS);
    inference.publish(
        &mut report,
        "prior",
        prior.add_to(Table::new()).thinned(shown),
    );

    let mut fit = refined_fit(&mut inference, route, &mut report).await?;
    let weighing = weigh_learned(&inference, &mut fit, &mut report);
    let weighed = context.stage("check", "Checking", weighing).await?;
    if !matches!(fit.basis, Basis::Exact(_)) {
        let lost = checks::lost_runs(&inference, &fit.sample.draws);
        report
            .checks
            .extend(context.stage("check", "Checking", lost).await?);
    }
    check_draws(&inference, &fit, &weighed, &prior, &mut report);
    let tracer = Tracer::new(&inference, Some(&fit.basis), weighed.reference.as_ref());
    let simulated = check_by_simulation(&tracer, &fit, &weighed, all_checks, &mut report);
    context.stage("check", "Checking", simulated).await?;

    let draws = &fit.sample.draws;
    curves::add_curves(&inference, draws, &mut report);
    if let (Route::Exact(kind), None) = (route, report.fatal_check()) {
        let pooling = checks::pooling(&inference, kind, draws, &prior);
        let pooling = context.stage("check", "Checking", pooling).await?;
        report.checks.extend(pooling);
    }
    questions.answer(&tracer, &fit, &mut report).await?;
    let estimates = draws.estimates(&checks::uninformed(draws, &prior));
    let is_refuted = report.fatal_check().is_some();
    report.headline = headline(estimates.sentence, &report);
    report.kind = Kind::Infer(report::Inference {
        method: method(&inference, route, &fit),
        sampler: fit.sample.sampler,
        unquoted: if is_refuted { 0 } else { estimates.unquoted },
    });
    Ok(report)
}

/// What a learned posterior was set beside, and what that showed.
#[derive(Default)]
struct Weighed<'a> {
    reference: Option<Reference<'a>>,
    finding: Option<Reweighted>,
}

async fn weigh_learned<'a>(
    inference: &'a Inference<'a>,
    fit: &mut Fit,
    report: &mut Report,
) -> Result<Weighed<'a>> {
    let mut weighed = Weighed::default();
    if fit.learned().is_some() {
        weighed.reference = Reference::at(inference, &fit.sample.draws).await?;
    }
    if let Some(reference) = &mut weighed.reference {
        weighed.finding = reweighting::reweigh(inference, reference, fit, report).await?;
    }
    Ok(weighed)
}

/// The checks and notes that need nothing more to be run.
fn check_draws(
    inference: &Inference,
    fit: &Fit,
    weighed: &Weighed,
    prior: &Draws,
    report: &mut Report,
) {
    let sample = &fit.sample;
    let draws = &sample.draws;
    // Only the solver has been checked so far. A posterior that it has shaped says nothing of the priors.
    let is_shaped_by_solver = report.failed_checks().next().is_some();
    if let Some(learned) = fit.learned() {
        // Only a posterior whose data are in range is weighed, and a correction may move it off the flow's peak.
        let check = match weighed.finding {
            Some(_) => Finding::DataInRange(DataInRange::Within).into(),
            None => checks::resemblance(&inference.observed, learned, draws),
        };
        report.checks.push(check);
    }
    if let Basis::Particle(filtered) = &fit.basis {
        report
            .checks
            .push(Finding::Filter(filtered.finding.clone()).into());
    }
    if !inference.settings.method.is_baseline() {
        report.checks.push(sample.convergence.check(draws));
    }
    if report.fatal_check().is_none() {
        report.checks.push(checks::contraction(draws, prior));
    }
    let edge = checks::prior_edge(inference.simulator.model(), draws, prior);
    if edge.passed || !is_shaped_by_solver {
        report.checks.push(edge);
    }

    let sampler = sample.sampler.name();
    report
        .notes
        .push(format!("The draws are by {sampler} sampling."));
    if sample.modes > 1 {
        report.notes.push(
            "The posterior has separate modes, each drawn in its due share. A median may fall \
             between them."
                .into(),
        );
    }
    if sample.has_long_tail {
        report.notes.push(
            "The posterior has a long, low tail, which is drawn in its due share. An interval \
             describes it better than an sd."
                .into(),
        );
    }
    report.notes.extend(checks::trade_offs(draws));
}

async fn check_by_simulation(
    tracer: &Tracer<'_>,
    fit: &Fit,
    weighed: &Weighed<'_>,
    all_checks: bool,
    report: &mut Report,
) -> Result<()> {
    let draws = &fit.sample.draws;
    let inference = tracer.inference;
    if all_checks || inference.observed.form != Form::Cycles {
        prediction::predict(tracer, draws, report).await?;
    }
    let has_likelihood = !inference.settings.method.is_baseline();
    if let Some(learned) = fit.learned()
        && has_likelihood
        && report.fatal_check().is_none()
    {
        let finding = weighed.finding.clone();
        checks::learned_likelihood(inference, learned, draws, finding, all_checks, report).await?;
    }
    Ok(())
}

fn method(inference: &Inference, route: Route, fit: &Fit) -> report::Method {
    match (route, fit.learned()) {
        (Route::Exact(ExactKind::Kalman), _) => report::Method::Kalman,
        (Route::Particle, None) => report::Method::Particle,
        (_, None) => report::Method::Exact,
        _ if inference.settings.method.is_baseline() => report::Method::Baseline,
        (_, Some(learned)) => report::Method::Neural {
            estimator: if learned.emulator.inverted {
                Estimator::Posterior
            } else {
                Estimator::Likelihood
            },
            has_exact: inference.reference().is_ok(),
        },
    }
}

fn headline(estimates: String, report: &Report) -> String {
    if report.fatal_check().is_some() {
        // Checks run from causes to effects, so this names a failed solve and not the chains that it stopped.
        let cause = report.failed_checks().next().expect("one has failed");
        return format!("There is no estimate to trust. {}", cause.message());
    }
    let failed: Vec<_> = report.failed_checks().map(Check::name).collect();
    let noun = match failed.len() {
        0 => return estimates,
        1 => "check",
        _ => "checks",
    };
    format!(
        "The {} {noun} failed, so read this with care. {estimates}",
        in_words(failed)
    )
}
