//! What the posterior predicts: new data sets, for their check and their band, and the forecast.

use super::draws::Draws;
use super::inference::Inference;
use super::{bands, checks};
use crate::error::Result;
use crate::model::Dynamics;
use crate::problem::Form;
use crate::report::Report;

/// Enough data sets for the ends of a 95% band, where one is drawn.
const SERIES_REPLICATES: usize = 400;
/// Enough for the check alone.
const OTHER_REPLICATES: usize = 200;

/// The predictive check and, where rows have times, the `predictive` and `forecast` tables.
pub async fn predict(inference: &Inference<'_>, draws: &Draws, report: &mut Report) -> Result<()> {
    replicate(inference, draws, report).await?;
    let Inference {
        simulator,
        observed,
        settings,
        seed,
        context,
        ..
    } = inference;
    if observed.form == Form::Series && simulator.model().dynamics() != Dynamics::Static {
        let seed = seed.stage("forecast");
        let forecast = bands::forecast(simulator, observed, draws, settings.until, seed, context);
        inference.publish(report, "forecast", forecast.await?);
    }
    Ok(())
}

async fn replicate(inference: &Inference<'_>, draws: &Draws, report: &mut Report) -> Result<()> {
    let Inference {
        simulator,
        observed,
        seed,
        context,
        ..
    } = inference;
    let wanted = match observed.form {
        Form::Series => SERIES_REPLICATES,
        Form::Rows | Form::Cycles => OTHER_REPLICATES,
    };
    let points = draws.spaced(inference.affordable(wanted));
    if points.len() < checks::FEWEST_REPLICATES {
        report.notes.push(
            "There are too many rows to simulate them again, so there is no predictive check."
                .into(),
        );
        return Ok(());
    }
    let sets = observed
        .replicate(simulator, &points, seed.stage("predictive"), context)
        .await?;
    let sets: Vec<_> = sets.into_iter().flatten().collect();
    let mut rng = seed.stage("ties").rng();
    report
        .checks
        .push(checks::predictive(observed, &sets, &mut rng));
    if simulator.model().is_timed() {
        let band = bands::predictive(simulator, observed, &sets);
        inference.publish(report, "predictive", band);
    }
    Ok(())
}
