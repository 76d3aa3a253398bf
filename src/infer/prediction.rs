//! What the posterior predicts: new data sets, for their check and their band, and the forecast.

use super::checks;
use super::draws::Draws;
use super::inference::Inference;
use super::tracer::{Filter, RUNS, Tracer};
use crate::analysis::band_table;
use crate::error::Result;
use crate::model::Dynamics;
use crate::problem::Form;
use crate::report::Report;

/// Enough data sets for the ends of a 95% band, where one is drawn.
const SERIES_REPLICATES: usize = 400;
/// Enough for the check alone.
const OTHER_REPLICATES: usize = 200;

/// The predictive check and, where rows have times, the `predictive` and `forecast` tables.
pub async fn predict(tracer: &Tracer<'_>, draws: &Draws, report: &mut Report) -> Result<()> {
    let inference = tracer.inference;
    if let Some(filter) = tracer.filter {
        return from_filter(tracer, filter, draws, report).await;
    }
    replicate(inference, draws, report).await?;
    let model = inference.simulator.model();
    if inference.observed.form == Form::Series && model.dynamics() != Dynamics::Static {
        let shown = inference.forecaster();
        let runs = tracer
            .states(
                &shown,
                &draws.spaced(RUNS),
                inference.seed.stage("forecast"),
            )
            .await?;
        let forecast = band_table(&shown.problem.conditions, &model.state_names(), &runs);
        inference.publish(report, "forecast", forecast);
        if model.is_random() {
            report.notes.push(without_filter(model.dynamics()));
        }
    }
    Ok(())
}

fn without_filter(dynamics: Dynamics) -> String {
    let forecast = match dynamics {
        Dynamics::Stochastic => "is by an ensemble Kalman smoother, which is approximate",
        _ => "runs freely from the start",
    };
    format!("No exact filter could follow these rows, so the forecast {forecast}.")
}

/// The bands follow the path that the data took, and the check ranks each row among draws given the rows before it.
async fn from_filter(
    tracer: &Tracer<'_>,
    filter: Filter<'_>,
    draws: &Draws,
    report: &mut Report,
) -> Result<()> {
    let inference = tracer.inference;
    let Inference {
        simulator,
        observed,
        seed,
        ..
    } = inference;
    let shown = inference.forecaster();
    let count = inference
        .affordable(SERIES_REPLICATES)
        .max(2 * checks::FEWEST_REPLICATES);
    let per_run = match filter {
        Filter::Kalman => 1,
        Filter::Particle(tuned) => tuned.paths_per_run(),
    };
    let points = draws.spaced(count.div_ceil(per_run));
    let paths = tracer
        .paths(&shown, &points, per_run, seed.stage("paths"))
        .await?;
    let mut states = Vec::new();
    let mut smoothed = Vec::new();
    let mut predicted = Vec::new();
    for path in paths.into_iter().flatten() {
        states.push(path.states);
        smoothed.push(observed.with_gaps(&path.smoothed));
        predicted.extend(Some(path.predicted).filter(|it| !it.is_empty()));
    }
    fill_failures(&mut predicted);
    let check = checks::predictive(observed, &predicted, &mut seed.stage("ties").rng());
    report.checks.push(check);
    if !states.is_empty() {
        let band = band_table(&simulator.problem.conditions, &observed.columns, &smoothed);
        inference.publish(report, "predictive", band);
        let forecast = band_table(
            &shown.problem.conditions,
            &simulator.model().state_names(),
            &states,
        );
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
    let mut check = checks::predictive(observed, &sets, &mut rng);
    if !check.passed && is_closely_fitted(inference) {
        let same = vec![points[points.len() / 2].clone(); points.len()];
        let again = observed.replicate(simulator, &same, seed.stage("one draw"), context);
        let again: Vec<_> = again.await?.into_iter().flatten().collect();
        check = checks::predictive(observed, &again, &mut rng);
    }
    report.checks.push(check);
    if simulator.model().is_timed() {
        let band = band_table(&simulator.problem.conditions, &observed.columns, &sets);
        inference.publish(report, "predictive", band);
    }
    Ok(())
}

/// Whether the unknowns are so many that the data lie nearer to their own fit than new data would, by over 2 sds of their
/// scatter. About a single draw of the posterior, sound data are distributed exactly as new ones are (Johnson, 2007).
fn is_closely_fitted(inference: &Inference) -> bool {
    let unknowns = inference.simulator.model().unknowns.len();
    let values = inference.observed.cells.iter().filter(|it| !it.is_nan());
    unknowns * unknowns > 2 * values.count()
}
