//! A fit that is made again, with a finer solver, for as long as the solver's error matters.

use super::checks::{self, Accuracy};
use super::fit::{Basis, Fit};
use super::inference::Inference;
use super::route::Route;
use crate::error::Result;
use crate::report::{Check, Finding, Report};
use std::rc::Rc;

/// Fits until the solver's error no longer matters, or can be made no smaller. Only the last fit is reported.
pub async fn refined_fit(
    inference: &mut Inference<'_>,
    route: Route,
    report: &mut Report,
) -> Result<Fit> {
    let before = report.clone();
    let mut refinement = None;
    loop {
        let fit = Fit::new(inference, route, report).await?;
        let numerics = checks::numerics(inference, &fit);
        match inference
            .context
            .stage("check", "Checking", numerics)
            .await?
        {
            Some(Accuracy::Refine { simulator, note }) => {
                inference.simulator = Rc::new(simulator);
                inference.refinements += 1;
                refinement = Some(note);
                report.clone_from(&before);
                continue;
            }
            Some(Accuracy::Checked(check)) => report.checks.push(check),
            None => {}
        }
        report.notes.extend(refinement);
        return Ok(fit);
    }
}

/// A fit whose own tables nobody sees, and the first of its checks that failed.
pub async fn side_fit(inference: &mut Inference<'_>) -> Result<(Fit, Option<Check>)> {
    let route = Route::choose(
        &inference.simulator.problem,
        &inference.observed.series,
        inference.settings,
    )?;
    let mut report = Report::default();
    let fit = refined_fit(inference, route, &mut report).await?;
    if let Basis::Particle(filtered) = &fit.basis {
        report
            .checks
            .push(Finding::Filter(filtered.finding.clone()).into());
    }
    if !inference.settings.method.is_baseline() {
        report
            .checks
            .push(fit.sample.convergence.check(&fit.sample.draws));
    }
    let failure = report.failed_checks().next().cloned();
    Ok((fit, failure))
}
