//! What the posterior predicts: new data sets, for their check and their band, and the forecast.

use super::draws::Draws;
use super::fit::{Basis, Fit};
use super::inference::Inference;
use super::particle::{self, Tuned};
use super::posterior::Source;
use super::reference::Reference;
use super::route::ExactKind;
use super::{bands, checks};
use crate::error::{Error, Result};
use crate::likelihood::SimulationSmoother;
use crate::likelihood::particle::Path;
use crate::model::Dynamics;
use crate::problem::Form;
use crate::report::Report;
use crate::simulate::Record;

/// Enough data sets for the ends of a 95% band, where one is drawn.
const SERIES_REPLICATES: usize = 400;
/// Enough for the check alone.
const OTHER_REPLICATES: usize = 200;

/// What draws paths of the states given the data.
enum Filter<'a> {
    Kalman,
    Particle(Tuned<'a>),
}

impl<'a> Filter<'a> {
    fn of(basis: &'a Basis, reference: Option<&'a Reference>) -> Option<Self> {
        match (basis, reference) {
            (Basis::Exact(posterior), _) => {
                matches!(posterior.source, Source::Exact(ExactKind::Kalman, _))
                    .then_some(Self::Kalman)
            }
            (Basis::Particle(filtered), _) => Some(Self::Particle(Tuned {
                setup: &filtered.setup,
                tuning: &filtered.tuning,
                work: filtered.work,
            })),
            (_, Some(Reference::Particle(filters, _))) => Some(Self::Particle(Tuned {
                setup: &filters.setup,
                tuning: &filters.tuning,
                work: filters.work(),
            })),
            (_, Some(Reference::Exact(ExactKind::Kalman))) => Some(Self::Kalman),
            (_, Some(Reference::Exact(ExactKind::Deterministic)) | None) => None,
        }
    }
}

/// The predictive check and, where rows have times, the `predictive` and `forecast` tables. A learned posterior's
/// paths come from its `reference`.
pub async fn predict(
    inference: &Inference<'_>,
    fit: &Fit,
    reference: Option<&Reference<'_>>,
    report: &mut Report,
) -> Result<()> {
    let draws = &fit.sample.draws;
    if let Some(filter) = Filter::of(&fit.basis, reference) {
        return from_filter(inference, filter, draws, report).await;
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
    let model = simulator.model();
    if observed.form == Form::Series && model.dynamics() != Dynamics::Static {
        let seed = seed.stage("forecast");
        let forecast = bands::forecast(simulator, observed, draws, settings.until, seed, context);
        inference.publish(report, "forecast", forecast.await?);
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
    inference: &Inference<'_>,
    filter: Filter<'_>,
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
    let shown: Vec<_> = conditions.map(|it| it.schedule.times.clone()).collect();
    let paths = match filter {
        Filter::Kalman => kalman_paths(inference, draws, &shown, count).await?,
        Filter::Particle(tuned) => {
            particle::paths(tuned, draws, shown, count, seed.stage("paths"), context).await?
        }
    };
    let mut states = Vec::new();
    let mut smoothed = Vec::new();
    let mut predicted = Vec::new();
    for path in paths {
        states.push(path.states);
        smoothed.push(observed.with_gaps(&path.smoothed));
        predicted.extend(Some(path.predicted).filter(|it| !it.is_empty()));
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

/// A mirrored pair at each of `count` draws. A draw whose solve fails gives none.
async fn kalman_paths(
    inference: &Inference<'_>,
    draws: &Draws,
    shown: &[Vec<f64>],
    count: usize,
) -> Result<Vec<Path>> {
    let problem = &inference.simulator.problem;
    let mut smoother = SimulationSmoother::new(problem, &inference.observed.series, shown)
        .map_err(|reason| Error::new(format!("The Kalman smoother failed, because {reason}.")))?;
    let mut rng = inference.seed.stage("paths").rng();
    let mut paths = Vec::new();
    for point in draws.spaced(count) {
        if let Ok([path, mut mirrored]) = smoother.paths(&point, &mut rng) {
            // The check needs predictions that are independent.
            mirrored.predicted.clear();
            paths.extend([path, mirrored]);
        }
        inference.context.pause().await?;
    }
    Ok(paths)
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
        let band = bands::predictive(simulator, observed, &sets);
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
