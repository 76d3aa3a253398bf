//! A scenario beside a posterior that the page already has, with no fit.

use super::format::{Files, Study};
use super::observed::{self, Observed};
use super::variants::Amender;
use crate::error::{Error, Result};
use crate::infer;
use crate::math::Seed;
use crate::model::Model;
use crate::report::Report;
use crate::table::Table;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct WhatIf {
    /// The study that was fitted.
    pub text: String,
    pub files: Files,
    /// Rows of its table `draws`.
    pub draws: Table,
    /// The scenario's name and lines.
    pub name: String,
    pub lines: String,
}

impl Task for WhatIf {
    const NAME: &'static str = "what if";
    /// With only what the scenario adds.
    type Output = Report;

    async fn run(self, context: &Context) -> Result<Report> {
        let context = &context.watched_by(drop);
        let study = Study::parse(&self.text)?;
        let model = Model::parse(&study.model)?;
        let observed = Observed::of(&study, &model, &self.files, context).await?;
        let observed =
            &observed.ok_or_else(|| Error::new("The study has no data, and so no posterior."))?;
        let (study, model) = study.on_calendar(model, Some(observed))?;
        let amender = Amender {
            study: &study,
            observed,
            files: &self.files,
            context,
        };
        let scenario = amender.scenario(&self.name, &self.lines).await?;
        let simulator = observed::simulator(&study, model, Some(observed))?;
        let settings = study.infer.clone().unwrap_or_default();
        infer::what_if(
            &simulator,
            &observed.series,
            &settings,
            Seed(study.seed),
            &self.draws,
            scenario,
            context,
        )
        .await
    }
}
