//! Findings on whole runs: whether those of a grid or a sweep finished, and whether a link's gave its author's numbers.

use super::verdict::Verdict;
use crate::error::Error;
use crate::math::{count, in_words, with_separators};
use serde::{Deserialize, Serialize};

/// The runs of a grid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Runs {
    Finished,
    Failed { count: usize, first: Error },
}

impl Verdict for Runs {
    fn name(&self) -> &str {
        "runs"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Finished)
    }

    fn message(&self) -> String {
        match self {
            Self::Finished => "Every run finished.".into(),
            Self::Failed { count, first } => format!(
                "{} of the runs failed, and the `runs` table says where. {}",
                with_separators(count),
                first.message
            ),
        }
    }
}

/// The cases of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cases {
    Finished,
    Failed {
        count: usize,
        first: Error,
    },
    /// The user stopped it with this many still to finish.
    Stopped {
        left: usize,
    },
    /// Cases that differ only in one of these keys gave the same numbers.
    IdleKeys(Vec<String>),
}

impl Verdict for Cases {
    fn name(&self) -> &str {
        match self {
            Self::Finished | Self::Failed { .. } => "cases",
            Self::Stopped { .. } => "stopped",
            Self::IdleKeys(_) => "keys",
        }
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Finished)
    }

    fn message(&self) -> String {
        match self {
            Self::Finished => "Every case ran to its end.".into(),
            Self::Failed { count, first } => format!(
                "{} of the cases failed, and the `status` column says why. The first: {first}",
                with_separators(count)
            ),
            Self::Stopped { left } => format!(
                "The tables and figures lack {} that had not finished. Run the sweep again for all of them.",
                count(*left, "case")
            ),
            Self::IdleKeys(keys) => format!(
                "Varying {} changed nothing: every value gave the same numbers. Check that the task uses it, or try values farther apart.",
                in_words(keys.iter().map(|key| format!("`{key}`")))
            ),
        }
    }
}

/// A rerun of a link, beside its author's run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reproduced {
    Exactly,
    /// The numbers differ though the engine is the same, which is a fault of ours.
    DifferentNumbers,
    /// The numbers differ, and so do the engines.
    DifferentEngines {
        author: String,
        reader: String,
    },
}

impl Verdict for Reproduced {
    fn name(&self) -> &str {
        "reproduced"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Exactly)
    }

    fn message(&self) -> String {
        match self {
            Self::Exactly => "This run reproduced the author's numbers exactly.".into(),
            Self::DifferentNumbers => {
                "This run did not reproduce the author's numbers, though the engine is the same. \
                 Please report it, with the link and the name of your browser."
                    .into()
            }
            Self::DifferentEngines { author, reader } => format!(
                "This run did not reproduce the author's numbers exactly. They came from Isocline \
                 {author}, and this is {reader}."
            ),
        }
    }
}
