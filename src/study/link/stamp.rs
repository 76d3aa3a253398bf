//! Whether a link's reader got the numbers of its author.

use crate::report::runs::Reproduced;
use crate::report::{Check, Finding, Report};
use serde::{Deserialize, Serialize};

/// What the author's run gave, so that a reader's can be compared with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub digest: String,
    /// Costly checks add tables, so a rerun must make the same choice.
    pub all_checks: bool,
    pub engine: String,
}

impl Stamp {
    pub fn of(report: &Report, all_checks: bool) -> Self {
        let borrowed = report
            .borrowed_from
            .as_ref()
            .map(|build| format!(" with stages saved by {build}"));
        Self {
            digest: report.digest(),
            all_checks,
            engine: crate::BUILD.to_owned() + &borrowed.unwrap_or_default(),
        }
    }

    /// Whether a rerun of the linked study gave the author's numbers.
    pub fn verdict(&self, rerun: &Report) -> Check {
        let own = Self::of(rerun, self.all_checks);
        let finding = if self.digest == own.digest {
            Reproduced::Exactly
        } else if self.engine == own.engine {
            Reproduced::DifferentNumbers
        } else {
            Reproduced::DifferentEngines {
                author: self.engine.clone(),
                reader: own.engine,
            }
        };
        Finding::Reproduced(finding).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::Table;

    #[test]
    fn the_verdict_tells_the_same_numbers_from_others() {
        let stamp = Stamp {
            engine: "0.0.1".into(),
            ..Stamp::of(&Report::default(), false)
        };
        let mut other = Report::default();
        other
            .tables
            .insert("data".into(), Table::new().with_numbers("x", [1.0]));
        assert!(stamp.verdict(&Report::default()).passed);
        assert!(!stamp.verdict(&other).passed && stamp.verdict(&other).message().contains("0.0.1"));
        let borrowed = Stamp::of(
            &Report {
                borrowed_from: Some("0.0.2".into()),
                ..Report::default()
            },
            false,
        );
        assert!(
            borrowed
                .verdict(&other)
                .message()
                .contains("with stages saved by 0.0.2")
        );
    }
}
