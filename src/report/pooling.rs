//! What the check of pooled unknowns finds.

pub use super::pooled::Pooled;
use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::with_separators;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pooling {
    Alike {
        /// How many of the `replicates` were tested.
        compared: usize,
        replicates: usize,
    },
    /// The unknown in which they differ most.
    Differ(Pooled),
}

impl Verdict for Pooling {
    fn name(&self) -> &str {
        "pooling"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Alike { .. })
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Alike { .. } => None,
            Self::Differ(pooled) => Some(Remedy::Hierarchy(pooled.clone())),
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Alike {
                compared,
                replicates,
            } => {
                let which = match compared < replicates {
                    true => format!(
                        "Among {compared} of the {} replicates",
                        with_separators(replicates)
                    ),
                    false => "Among the replicates".into(),
                };
                format!("{which}, no unknown that they share differs by more than noise explains.")
            }
            Self::Differ(pooled) => {
                let name = &pooled.name;
                let stem = pooled.stem();
                format!(
                    "The replicates differ by more than the model's noise explains, most of all in `{name}`, which the \
                     model makes them share. So its interval is too narrow. To let it vary, write `{}`, and give those \
                     two names priors.",
                    pooled.line(&format!("{stem}_typical"), &format!("{stem}_spread"))
                )
            }
        }
    }
}
