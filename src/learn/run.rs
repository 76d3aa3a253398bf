//! The Learn verb: an ensemble, its forecast and scores, formulas, and all that in words.

use super::ensemble::{Ensemble, Training};
use super::formulas::{self, Recovered, Search};
use super::heteroscedasticity::suspected_laws;
use super::pooled::Pooled;
use super::problem::TrainingProblem;
use super::scores::{Reference, Scores};
use super::settings::Settings;
use super::terms::{Learned, Samples};
use super::{checks, words::Summary};
use crate::data::Series;
use crate::error::Result;
use crate::math::Seed;
use crate::model::Model;
use crate::report::Report;
use crate::solve;
use crate::table::Table;
use crate::work::{Context, Event};

/// What stays the same however the model is rewritten.
struct Learning<'a> {
    series: &'a Series,
    solver: &'a solve::Settings,
    settings: &'a Settings,
    seed: Seed,
    context: &'a Context,
}

/// One form of the model, and the ensemble that was trained on it.
struct Candidate {
    source: String,
    /// The `observe` lines that were added to the user's text.
    assumed_laws: Vec<String>,
    problem: TrainingProblem,
    ensemble: Ensemble,
}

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
    let library = settings.library.iter();
    let library = library.map(|text| formulas::from_user(source, text));
    let library = library.collect::<Result<Vec<_>>>()?;
    let points = problem.meshes[0].points.iter();
    let truth = truth(&points.map(|point| point.time).collect::<Vec<_>>()).await?;
    context.report(Event::Replace("training".into(), training_table(&problem)));

    let mut best = Candidate {
        source: source.into(),
        assumed_laws: Vec::new(),
        ensemble: learning.train(&problem, "Training").await?,
        problem,
    };
    if settings.phases.is_empty() {
        learning.try_growing_noise(&mut best).await?;
        learning.try_logarithms(&mut best).await?;
    }
    learning.conclude(best, library, truth.as_ref()).await
}

impl Learning<'_> {
    fn problem(&self, source: &str, logs: bool) -> Result<TrainingProblem> {
        let model = Model::parse_dated(source, self.series.calendar)?;
        TrainingProblem::with_logs(model, self.series, self.solver, self.settings, logs)
    }

    async fn train(&self, problem: &TrainingProblem, label: &str) -> Result<Ensemble> {
        let training = Training {
            problem,
            settings: self.settings,
            seed: self.seed,
        };
        let ensemble = training.run(self.context);
        self.context.stage("train", label, ensemble).await
    }

    async fn try_growing_noise(&self, best: &mut Candidate) -> Result<()> {
        let laws = suspected_laws(&best.source, &best.problem, best.ensemble.best());
        if laws.is_empty() || best.ensemble.is_stopped() {
            return Ok(());
        }
        let mut source = format!("{}\n", best.source.trim_end());
        for law in &laws {
            source += &format!("{}\n{}\n", law.prior, law.observation);
        }
        let rival = self.problem(&source, false)?;
        let label = "Training again, with other noise";
        if self.challenge(best, rival, label).await {
            best.source = source;
            best.assumed_laws = laws.into_iter().map(|law| law.observation).collect();
        }
        Ok(())
    }

    async fn try_logarithms(&self, best: &mut Candidate) -> Result<()> {
        if best.ensemble.is_stopped() || !best.ensemble.is_inadequate() {
            return Ok(());
        }
        let rival = self.problem(&best.source, true)?;
        if rival.has_logs() {
            let label = "Training again, on logarithms";
            self.challenge(best, rival, label).await;
        }
        Ok(())
    }

    /// Trains on a rival problem, which takes the place of the best if its evidence is much the stronger.
    async fn challenge(&self, best: &mut Candidate, rival: TrainingProblem, label: &str) -> bool {
        // The first fit's loss curve is replaced, not added to.
        self.context
            .report(Event::Replace("loss".into(), Table::new()));
        match self.train(&rival, label).await {
            Ok(ensemble) if ensemble.is_better_than(&best.ensemble) => {
                best.problem = rival;
                best.ensemble = ensemble;
                true
            }
            _ => {
                best.ensemble.members[0].stopped = self.context.pause().await.is_err();
                false
            }
        }
    }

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
        Ok(Report {
            headline: summary.headline(checks[0].passed),
            notes: summary.notes(),
            checks,
            tables: tables.into_iter().collect(),
            ..Report::default()
        })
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
