//! What the posterior predicts: new data sets, for their check and their band, and the forecast.

use super::draws::Draws;
use super::fit::{Basis, Fit};
use super::inference::Inference;
use super::particle::{self, Filtered};
use super::{bands, checks};
use crate::error::Result;
use crate::model::Dynamics;
use crate::problem::Form;
use crate::report::Report;
use crate::simulate::Record;

/// Enough data sets for the ends of a 95% band, where one is drawn.
const SERIES_REPLICATES: usize = 400;
/// Enough for the check alone.
const OTHER_REPLICATES: usize = 200;

/// The predictive check and, where rows have times, the `predictive` and `forecast` tables.
pub async fn predict(inference: &Inference<'_>, fit: &Fit, report: &mut Report) -> Result<()> {
    let draws = &fit.sample.draws;
    if let Basis::Particle(filtered) = &fit.basis {
        return from_filter(inference, filtered, draws, report).await;
    }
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

/// The bands follow the path that the data took, and the check ranks each row among draws given the rows before it.
async fn from_filter(
    inference: &Inference<'_>,
    filtered: &Filtered,
    draws: &Draws,
    report: &mut Report,
) -> Result<()> {
    let Inference {
        simulator,
        observed,
        settings,
        seed,
        context,
        ..
    } = inference;
    let extended = bands::at_forecast_times(simulator, settings.until);
    let count = inference
        .affordable(SERIES_REPLICATES)
        .max(2 * checks::FEWEST_REPLICATES);
    extended.size_of_run(count, Record::States)?;
    let conditions = extended.problem.conditions.iter();
    let shown = conditions.map(|it| it.schedule.times.clone()).collect();
    let paths =
        particle::paths(filtered, draws, shown, count, seed.stage("paths"), context).await?;
    let mut states = Vec::new();
    let mut smoothed = Vec::new();
    let mut predicted = Vec::new();
    for path in paths {
        states.push(path.states);
        smoothed.push(observed.with_gaps(&path.smoothed));
        predicted.push(path.predicted);
    }
    fill_failures(&mut predicted);
    let check = checks::predictive(observed, &predicted, &mut seed.stage("ties").rng());
    report.checks.push(check);
    if !states.is_empty() {
        let band = bands::predictive(simulator, observed, &smoothed);
        inference.publish(report, "predictive", band);
        let forecast = bands::table(&extended, &simulator.model().state_names(), &states);
        inference.publish(report, "forecast", forecast);
    }
    Ok(())
}

/// The data show that the real run got as far as each row, so a prediction that failed takes another set's.
fn fill_failures(sets: &mut [Vec<f64>]) {
    for place in 0..sets.first().map_or(0, Vec::len) {
        let sound: Vec<_> = sets
            .iter()
            .map(|set| set[place])
            .filter(|it| it.is_finite())
            .collect();
        let failed = sets.iter_mut().filter(|set| !set[place].is_finite());
        for (set, &value) in failed.zip(sound.iter().cycle()) {
            set[place] = value;
        }
    }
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
