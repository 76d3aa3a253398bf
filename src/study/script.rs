//! A run for a script: from a study's text or link to tables as CSV, so that the page's thread converts nothing.

use super::export::all_as_csv;
use super::link::{Link, Stamp, meaning};
use super::{Files, Run};
use crate::error::Result;
use crate::report::{Report, StatedCheck};
use crate::work::{Context, Event, Task};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Script {
    /// The text of a study, or a link.
    pub source: String,
    /// These take the place of a link's files of the same names.
    pub files: Files,
    /// Unless it is given, a link runs as its author ran it.
    pub all_checks: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub headline: String,
    pub notes: Vec<String>,
    pub tables: IndexMap<String, String>,
    pub checks: Vec<StatedCheck>,
    pub seconds: IndexMap<String, f64>,
    pub digest: String,
    /// Whether the numbers are the author's, for a link that records them.
    pub reproduced: Option<bool>,
}

impl Outcome {
    pub fn of(report: &Report, reproduced: Option<bool>) -> Self {
        let tables = report
            .tables
            .iter()
            .map(|(name, table)| (name.clone(), table.to_csv()))
            .collect();
        Self::with(report, tables, report.digest(), reproduced)
    }

    fn with(
        report: &Report,
        tables: IndexMap<String, String>,
        digest: String,
        reproduced: Option<bool>,
    ) -> Self {
        Self {
            headline: report.headline_above_tables(),
            notes: report.all_notes().cloned().collect(),
            tables,
            checks: report.stated_checks(),
            seconds: report.seconds.clone(),
            digest,
            reproduced,
        }
    }
}

impl Script {
    pub fn link(self) -> Result<Link> {
        if !Link::recognises(&self.source) {
            return Ok(Link::new(self.source, self.files));
        }
        let mut link = Link::decode(&self.source)?;
        for (name, bytes) in self.files {
            if link.files.insert(name, bytes.clone()) != Some(bytes) {
                link.stamp = None;
            }
        }
        Ok(link)
    }
}

impl Task for Script {
    const NAME: &'static str = "script";
    /// The stamp comes with the [`meaning`] of what was run.
    type Output = (Outcome, (u128, Stamp));

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let asked = self.all_checks;
        let link = self.link()?;
        let key = meaning(&link.text, &link.files);
        let Link { text, files, stamp } = link;
        let all_checks = asked
            .or(stamp.as_ref().map(|stamp| stamp.all_checks))
            .unwrap_or(false);
        // A script is shown no table until the end.
        let outer = context.clone();
        let context = &context.watched_by(move |event| match event {
            Event::Append(..) | Event::Replace(..) => {}
            event => outer.report(event),
        });
        let report = Run {
            text,
            files,
            all_checks,
        }
        .run(context)
        .await?;
        let own_stamp = Stamp::of(&report, all_checks);
        let reproduced = stamp
            .filter(|stamp| stamp.all_checks == all_checks)
            .map(|it| it.digest == own_stamp.digest);
        let tables = all_as_csv(&report.tables, context).await;
        Ok((
            Outcome::with(&report, tables, own_stamp.digest.clone(), reproduced),
            (key, own_stamp),
        ))
    }
}
