//! Training on the model as it was written, and again on other forms of it where those may do better.

use super::ensemble::{Ensemble, Training};
use super::heteroscedasticity::suspected_laws;
use super::problem::TrainingProblem;
use super::settings::Settings;
use crate::data::Series;
use crate::error::Result;
use crate::math::Seed;
use crate::model::Model;
use crate::solve;
use crate::table::Table;
use crate::work::{Context, Event};

/// What stays the same however the model is rewritten.
pub struct Learning<'a> {
    pub series: &'a Series,
    pub solver: &'a solve::Settings,
    pub settings: &'a Settings,
    pub seed: Seed,
    pub context: &'a Context,
}

/// One form of the model, and the ensemble that was trained on it.
pub struct Candidate {
    pub source: String,
    /// The `observe` lines that were added to the user's text.
    pub assumed_laws: Vec<String>,
    pub problem: TrainingProblem,
    pub ensemble: Ensemble,
}

impl Learning<'_> {
    /// `problem` is that of `source`.
    pub async fn best_candidate(
        &self,
        source: &str,
        problem: TrainingProblem,
    ) -> Result<Candidate> {
        let mut best = Candidate {
            source: source.into(),
            assumed_laws: Vec::new(),
            ensemble: self.train(&problem, "Training").await?,
            problem,
        };
        if self.settings.phases.is_empty() {
            self.try_growing_noise(&mut best).await?;
            self.try_logarithms(&mut best).await?;
        }
        Ok(best)
    }

    pub fn problem(&self, source: &str, logs: bool) -> Result<TrainingProblem> {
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
}
