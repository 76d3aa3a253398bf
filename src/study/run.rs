//! A whole study, from its text to its result. Every way in comes through here.

use super::{Files, Study, sweep};
use crate::error::Result;
use crate::report::Report;
use crate::work::{Context, Task};
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub text: String,
    pub files: Files,
    /// Also runs the costly checks.
    pub all_checks: bool,
}

impl Task for Run {
    const NAME: &'static str = "run";
    type Output = Report;

    async fn run(self, context: &Context) -> Result<Report> {
        self.boxed(context).await
    }
}

impl Run {
    /// A future is compiled in the crate that polls it. Unboxed, each program and test would compile the engine again.
    #[inline(never)]
    fn boxed(self, context: &Context) -> LocalBoxFuture<'_, Result<Report>> {
        Box::pin(self.report(context))
    }

    async fn report(self, context: &Context) -> Result<Report> {
        context.memo().set_aside();
        let study = Study::parse(&self.text)?;
        let mut report = match &study.sweep {
            Some(section) => {
                sweep::run(&self.text, section, &self.files, self.all_checks, context).await?
            }
            None => study.run(&self.files, self.all_checks, context).await?,
        };
        report.seconds = context.seconds();
        report.borrowed_from = context.memo().foreign_build();
        report.notes.extend(report.borrowed_from.iter().map(|build| {
            format!(
                "These numbers rest on a bank or network that Isocline {build} saved. This is {}, which may give \
                 others without that file.",
                crate::BUILD
            )
        }));
        Ok(report)
    }
}
