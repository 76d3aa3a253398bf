//! The Learn verb: an ensemble, its forecast and scores, formulas, and all that in words.

use super::candidates::{Candidate, Learning};
use super::ensemble::Ensemble;
use super::formulas::{self, Recovered, Search};
use super::pooled::Pooled;
use super::problem::TrainingProblem;
use super::scores::{Reference, Scores};
use super::settings::Settings;
use super::terms::{Learned, Samples};
use super::{checks, reports, words::Summary};
use crate::analysis::backtest::Backtest;
use crate::data::Series;
use crate::error::Result;
use crate::math::Seed;
use crate::report::Report;
use crate::solve;
use crate::table::Table;
use crate::work::{Context, Event};

/// `truth` gives the true states at some times, if they are known.
pub async fn run(
    source: &str,
    series: &Series,
    solver: &solve::Settings,
    settings: &Settings,
    seed: Seed,
    truth: impl AsyncFnOnce(&[f64]) -> Result<Option<Table>>,
    context: &Context,
) -> Result<Report> {
    let learning = Learning {
        series,
        solver,
        settings,
        seed,
        context,
    };
    let problem = learning.problem(source, false)?;
    reports::check(&problem, series.calendar)?;
    let columns = problem.outputs.iter().map(|it| it.name.clone()).collect();
    let backtest = settings
        .backtest
        .map(|it| Backtest::new(series, columns, it, "learn"));
    let backtest = backtest.transpose()?;
    let library = settings.library.iter();
    let library = library.map(|text| formulas::from_user(source, text));
    let library = library.collect::<Result<Vec<_>>>()?;
    let points = problem.meshes[0].points.iter();
    let truth = truth(&points.map(|point| point.time).collect::<Vec<_>>()).await?;
    context.report(Event::Replace("training".into(), training_table(&problem)));

    let best = learning.best_candidate(source, problem).await?;
    let mut report = learning.conclude(best, library, truth.as_ref()).await?;
    if let Some(backtest) = backtest {
        learning.backtest(&backtest, source, &mut report).await?;
    }
    Ok(report)
}

impl Learning<'_> {
    async fn conclude(
        &self,
        mut best: Candidate,
        library: Vec<String>,
        truth: Option<&Table>,
    ) -> Result<Report> {
        let stopped = best.ensemble.is_stopped();
        let trained = best.ensemble.members.len();
        let curve = best.ensemble.first().curve.clone();
        best.ensemble = best.ensemble.supported(&best.problem);
        let (problem, ensemble) = (&best.problem, &best.ensemble);
        let mut pooled = ensemble.pooled();
        let samples = Samples::new(problem, &pooled);
        let learned = Learned::all(problem, &ensemble.members, &samples);
        self.context
            .report(Event::Replace("forecast".into(), pooled.table(problem)));

        let mut recovered = None;
        if self.settings.formulas && !stopped {
            recovered = self
                .seek_formulas(&best, library, samples, &learned)
                .await?;
        }
        let recovered = recovered.as_ref();
        if let Some(rival) = recovered.filter(|own| own.rivals(ensemble.first())) {
            pooled.widen_to(&rival.pooled());
        }
        let scores = scores(problem, &pooled, recovered, truth);

        let mut tables = vec![
            ("forecast".into(), pooled.table(problem)),
            ("training".into(), training_table(problem)),
            ("loss".into(), curve),
        ];
        tables.extend(pooled.expected(problem).map(|own| ("expected".into(), own)));
        tables.extend(learned.iter().flat_map(Learned::grids));
        tables.extend(recovered.iter().flat_map(|own| own.tables(&problem.model)));
        tables.push(("scores".into(), scores.table()));
        if !problem.model.unknowns.is_empty() {
            tables.push(("fitted".into(), fitted_table(problem, ensemble, recovered)));
        }
        let checks = checks::all(problem, ensemble, &pooled, &scores);
        let summary = Summary {
            problem,
            ensemble,
            trained,
            stopped,
            assumed_laws: &best.assumed_laws,
            recovered,
            scores: &scores,
        };
        let mut report = Report {
            headline: summary.headline(checks[0].passed),
            notes: summary.notes(),
            checks,
            tables: tables.into_iter().collect(),
            ..Report::default()
        };
        reports::add_reports(problem, ensemble, &mut report);
        Ok(report)
    }

    /// Nothing if no formula can follow the data, or the search is stopped.
    async fn seek_formulas(
        &self,
        best: &Candidate,
        library: Vec<String>,
        samples: Samples,
        learned: &[Learned<'_>],
    ) -> Result<Option<Recovered>> {
        let network = best.ensemble.first();
        let search = Search {
            source: best.source.clone(),
            series: self.series.clone(),
            settings: self.settings.clone(),
            problem: best.problem.clone(),
            library,
            samples,
            targets: learned.iter().flat_map(Learned::along_path).collect(),
            unknowns: network.unknowns.clone(),
            error: network.error,
            free_error: network.free_error,
        };
        let search = self.context.run(search);
        match self
            .context
            .stage("formulas", "Seeking formulas", search)
            .await
        {
            Err(error) if error.is_stopped() => Ok(None),
            outcome => outcome,
        }
    }
}

fn scores(
    problem: &TrainingProblem,
    networks: &Pooled,
    recovered: Option<&Recovered>,
    truth: Option<&Table>,
) -> Scores {
    let judge = |own: &Recovered| Reference::new(&own.problem, truth).judge(&own.pooled());
    Scores {
        formula: recovered.map(judge),
        ..Scores::new(&Reference::new(problem, truth), networks, truth.is_some())
    }
}

fn training_table(problem: &TrainingProblem) -> Table {
    Table::new()
        .with_text("name", ["until"])
        .with_numbers("value", [problem.meshes[0].cut()])
}

/// The unknowns' values beside the networks, and beside the formulas.
fn fitted_table(
    problem: &TrainingProblem,
    ensemble: &Ensemble,
    recovered: Option<&Recovered>,
) -> Table {
    let names = problem.model.unknown_names();
    let with_networks = (0..names.len()).map(|at| ensemble.median(|member| member.fitted(at)));
    let with_formulas = names.iter().map(|name| {
        let value = recovered.and_then(|recovered| recovered.fitted(name));
        value.unwrap_or(f64::NAN)
    });
    Table::new()
        .with_text("name", &names)
        .with_numbers("network", with_networks)
        .with_numbers("formula", with_formulas)
}
