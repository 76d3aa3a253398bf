//! The preview as a task, and the lesser one that the poster draws first.

use super::backdrop::{Backdrop, needs_no_data};
use super::prior_curves::prior_curves;
use super::run::Previewed;
use crate::error::{Error, Kind, Result};
use crate::math::fingerprint;
use crate::model::Model;
use crate::report::Report;
use crate::study::format::{Files, Study, Verb};
use crate::study::observed::Observed;
use crate::study::review;
use crate::table::{Tables, add_dates};
use crate::work::{Context, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::rc::Rc;
use web_time::Duration;

/// How long a study that nobody has touched may keep the page busy.
pub const MOMENT: Duration = Duration::from_millis(1500);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Preview {
    pub text: String,
    pub files: Files,
    /// Values for some of the unknowns. The rest are as `[simulate]` or the data's truth has them, or at their prior median.
    pub values: IndexMap<String, f64>,
    /// Where further orbits in the phase plane begin.
    pub starts: Vec<[f64; 2]>,
    /// Nobody has touched the study, which may be a stranger's, so it gets only a moment.
    pub unasked: bool,
    /// A slider is moving, so simulated data, which can take longer than a frame, are left out.
    pub hurried: bool,
    /// The model as it was before sliders moved its constants. The run lasts as long as that one's did.
    pub before_sliding: Option<String>,
}

/// A preview that one program hands to another, with what it is of.
#[derive(Serialize, Deserialize)]
pub struct Glimpse {
    pub build: String,
    pub text: String,
    pub tables: Tables,
}

impl Preview {
    /// How an unasked preview ends when its moment is over.
    pub fn waiting() -> Error {
        Error::of(
            Kind::Waiting,
            "This study takes more than a moment to preview, so it is waiting for you.",
        )
    }

    /// The data and the run alone, unless the data are a file that is not a plain table. It reaches neither the whole
    /// reader, the review of the rows nor the solvers for many runs, which keeps the poster small.
    pub async fn first_plot(&self, context: &Context) -> Result<Previewed> {
        let context = &self.limited(context);
        let study = Study::parse_for_first_plot(&self.text)?;
        let observe = async |study: &Study, model: &Model| {
            Observed::if_plain(study, model, &self.files, context).await
        };
        let backdrop = Backdrop::of(study, self.hurried, observe).await?;
        let mut previewed = self.draw(&backdrop, context).await?;
        add_dates(&mut previewed.tables);
        Ok(previewed)
    }

    fn limited(&self, context: &Context) -> Context {
        match self.unasked {
            true => context.within(MOMENT, Self::waiting()),
            false => context.clone(),
        }
    }

    /// Stands for all that a backdrop depends on.
    fn key(&self) -> u128 {
        let files = self.files.iter();
        let hashes = files.map(|(name, bytes)| (name, xxhash_rust::xxh3::xxh3_128(bytes)));
        let hashes: Vec<_> = hashes.collect();
        fingerprint(&(&self.text, &self.before_sliding, hashes, self.hurried))
    }

    async fn backdrop(&self, context: &Context) -> Result<Backdrop> {
        let mut study = Study::parse(&self.text)?;
        let before = self.before_sliding.clone().map(|model| Study {
            model,
            ..study.clone()
        });
        if let Some(span) = before.and_then(|before| before.natural_span(Verb::Simulate)) {
            study.hold_span(span);
        }
        let observe = async |study: &Study, model: &Model| {
            Observed::of(study, model, &self.files, context).await
        };
        Backdrop::of(study, self.hurried, observe).await
    }

    /// The backdrop, unless its rows raise a question, with what its priors allow.
    async fn reviewed_backdrop(&self, context: &Context) -> Result<Backdrop> {
        let mut backdrop = self.backdrop(context).await?;
        let Backdrop { study, model, .. } = &backdrop;
        // Any other fault stops only a run, so that a model can still be drawn while it is being written.
        if let Err(error) = review::review(study, model, backdrop.observed.as_deref())
            && error.is_question()
            && !needs_no_data(study, model)
        {
            return Err(error);
        }
        if let Some(runnable) = &backdrop.runnable
            && study.verb() == Verb::Infer
        {
            let curves = prior_curves(runnable, context).await?;
            backdrop.shown.tables.extend(curves);
        }
        Ok(backdrop)
    }

    async fn draw(&self, backdrop: &Backdrop, context: &Context) -> Result<Previewed> {
        let mut previewed = backdrop.shown.clone();
        if let Some(runnable) = &backdrop.runnable {
            let run = runnable.add_run(&self.values, &self.starts, &mut previewed, context);
            run.await?;
        }
        Ok(previewed)
    }
}

impl Task for Preview {
    const NAME: &'static str = "preview";
    type Output = Previewed;

    async fn run(self, context: &Context) -> Result<Previewed> {
        let context = &self.limited(context);
        let backdrop: Rc<Backdrop> = context
            .reuse(&self.key(), self.reviewed_backdrop(context))
            .await?;
        let previewed = self.draw(&backdrop, context).await?;
        let mut report = Report {
            tables: previewed.tables,
            ..Report::default()
        };
        if let Some(observed) = &backdrop.observed {
            review::add_held_inputs(&backdrop.model, &observed.series, &mut report);
        }
        add_dates(&mut report.tables);
        Ok(Previewed {
            tables: report.tables,
            ..previewed
        })
    }
}
