//! Roughly how long a study will take, judged from its size before any of it runs.

use super::observed::{self, Observed};
use super::{Files, Study, Verb, sweep};
use crate::error::{Error, Result};
use crate::model::Model;
use crate::work::{Context, Task};
use crate::{infer, learn};
use serde::{Deserialize, Serialize};

/// How many of a sweep's families are sized. The rest are taken to be like them.
const MOST_SIZED: usize = 48;

#[derive(Clone, Serialize, Deserialize)]
pub struct Estimate {
    pub text: String,
    pub files: Files,
    pub workers: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimated {
    pub cases: usize,
    pub seconds: f64,
}

impl Task for Estimate {
    const NAME: &'static str = "estimate";
    type Output = Estimated;

    async fn run(self, context: &Context) -> Result<Estimated> {
        // Sizing makes each case's data, and nobody has asked for long work yet.
        let context = &context.within(
            super::preview::MOMENT,
            Error::new("The study is too large to size quickly."),
        );
        let study = Study::parse(&self.text)?;
        let Some(section) = &study.sweep else {
            return Ok(Estimated {
                cases: 1,
                seconds: self.seconds(&study, context).await?.iter().sum(),
            });
        };
        let cases = sweep::expand(&self.text, section.repeats.unwrap_or(1))?;
        let families = sweep::families(&cases);
        let mut total = 0.0;
        let mut sized = 0.0;
        for family in families.iter().step_by(families.len().div_ceil(MOST_SIZED)) {
            if let Ok(study) = &cases[family[0]].study
                && let Ok([once, each]) = self.seconds(study, context).await
            {
                total += once + each * family.len() as f64;
                sized += 1.0;
            }
            if context.pause().await.is_err() {
                break;
            }
        }
        let side_by_side = self.workers.clamp(1, cases.len()) as f64;
        Ok(Estimated {
            cases: cases.len(),
            seconds: total * families.len() as f64 / f64::max(sized, 1.0) / side_by_side,
        })
    }
}

impl Estimate {
    /// On one worker: the work that other data could reuse, and the rest.
    async fn seconds(&self, study: &Study, context: &Context) -> Result<[f64; 2]> {
        let model = Model::parse(&study.model)?;
        let observed = Observed::of(study, &model, &self.files, context).await?;
        let (study, model) = study.on_calendar(model, observed.as_deref())?;
        let study = &study;
        Ok(match (observed, &study.infer, &study.learn) {
            (Some(observed), _, Some(settings)) => [
                0.0,
                learn::seconds(
                    &learn::TrainingProblem::new(model, &observed.series, &study.solver, settings)?,
                    settings,
                ),
            ],
            (Some(observed), Some(settings), _) if study.verb() == Verb::Infer => infer::seconds(
                &observed::simulator(study, model, Some(&observed))?,
                &observed.series,
                settings,
            ),
            (observed, ..) => [
                0.0,
                super::simulation::seconds(
                    observed::simulator(study, model, observed.as_deref())?,
                    &study.simulate.clone().unwrap_or_default(),
                )?,
            ],
        })
    }
}
