//! Whether the evidence for each rival model can be trusted.

use super::verdict::Verdict;
use crate::math::significant;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    Sound {
        /// The largest standard error of a log evidence.
        error: f64,
    },
    /// One of the rival's own checks failed, with this message.
    Unfitted {
        model: String,
        reason: String,
    },
    Noisy {
        model: String,
        error: f64,
    },
}

impl Verdict for Comparison {
    fn name(&self) -> &str {
        "comparison"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Sound { .. })
    }

    fn message(&self) -> String {
        match self {
            Self::Sound { error } => format!(
                "Every rival's chains converged, and no log evidence has a standard error above {}.",
                significant(*error, 1)
            ),
            Self::Unfitted { model, reason } => {
                format!(
                    "The fit of the rival `{model}` cannot be trusted, so neither can the comparison. {reason}"
                )
            }
            Self::Noisy { model, error } => format!(
                "The log evidence of the rival `{model}` has a standard error of {}, which is too rough to weigh it by. Compare by `elpd`, or ask for more `draws`.",
                significant(*error, 2)
            ),
        }
    }
}
