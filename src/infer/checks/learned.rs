//! The checks of a learned likelihood, in the order that they run.

use super::{agreement, calibration};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::draws::Draws;
use crate::infer::neural::Learned;
use crate::infer::particle;
use crate::infer::posterior::Posterior;
use crate::infer::route::{ExactKind, Route};
use crate::report::neural::{Reweighted, Yardstick};
use crate::report::{Finding, Report, Verdict};

/// Those that simulate or train again run only with `all_checks`.
pub async fn learned_likelihood(
    inference: &Inference<'_>,
    learned: &Learned,
    draws: &Draws,
    reweighted: Option<Reweighted>,
    all_checks: bool,
    report: &mut Report,
) -> Result<()> {
    let mut is_measured = reweighted.is_some();
    if let Some(finding) = reweighted {
        let is_corrected = finding.is_corrected();
        report.checks.push(Finding::Reweighted(finding).into());
        // The other checks are of the flow, which the draws no longer rest on.
        if is_corrected {
            return Ok(());
        }
    }
    if inference.settings.compare {
        is_measured = compare(inference, draws, report).await?;
    }
    // Disagreement only hints at an error, so it is of no use once the error has been measured.
    if !is_measured && (all_checks || learned.emulator.members() > 1) {
        report
            .checks
            .push(agreement::within_ensemble(inference, learned, draws).await?);
    }
    if all_checks && inference.observed.cells.len() > calibration::MOST_CELLS {
        report.notes.push(
            "There are too many rows to simulate them many times, so calibration was not tested."
                .into(),
        );
    } else if all_checks {
        let ranks = calibration::Ranks::simulate(inference, learned, draws).await?;
        report.checks.push(ranks.check());
        inference.publish(report, "calibration", ranks.table());
    }
    Ok(())
}

/// Says whether it could. Without an exact likelihood or a filter that works, the result stands, with a note.
async fn compare(inference: &Inference<'_>, draws: &Draws, report: &mut Report) -> Result<bool> {
    let reference = match inference.reference() {
        Ok(Route::Exact(kind)) => {
            let note = "The posterior is compared with that of a Kalman filter, which is exact for this model.";
            report
                .notes
                .extend((kind == ExactKind::Kalman).then(|| note.into()));
            let sample = Posterior::exact(inference, kind).sample(inference).await?;
            Ok((sample.draws, kind.yardstick()))
        }
        Ok(_) => {
            let draws = by_filter(inference, report).await?;
            draws.map(|draws| (draws, Yardstick::Particle))
        }
        Err(reason) => Err(reason.into()),
    };
    match &reference {
        Ok((exact, yardstick)) => {
            inference.publish(report, "exact_draws", exact.table());
            let check = agreement::with_exact(draws, exact, *yardstick);
            report.checks.push(check);
        }
        Err(reason) => report.notes.push(format!(
            "There is no exact posterior to compare with, because {reason}."
        )),
    }
    Ok(reference.is_ok())
}

/// The draws of a particle filter, or why there are none to trust, as a clause.
async fn by_filter(
    inference: &Inference<'_>,
    report: &mut Report,
) -> Result<std::result::Result<Draws, String>> {
    Ok(match particle::sample(inference).await? {
        Ok((sample, filtered))
            if filtered.finding.passed() && sample.convergence.shortfall() <= 1.0 =>
        {
            let note = "The posterior is compared with that of a particle filter, whose likelihood has no bias.";
            report.notes.push(note.into());
            Ok(sample.draws)
        }
        Ok(_) => Err("the draws of a particle filter did not converge".into()),
        Err(breakdown) => Err(format!(
            "a particle filter cannot be used: {}",
            breakdown.reason()
        )),
    })
}
