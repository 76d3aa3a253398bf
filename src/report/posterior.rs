//! Findings on a posterior's draws: how they stand to the prior.

pub use super::edge::{Edge, Side};
use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::{in_words, significant};
use serde::{Deserialize, Serialize};

/// How far the data have moved the unknowns from their priors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contraction {
    All {
        least_narrowed: String,
        /// Its 95% interval's width, as a share of its prior's.
        width: f64,
    },
    Partial {
        informed: usize,
        uninformed: Vec<String>,
    },
    /// No unknown has moved, but a sum or difference of two has.
    InCombination,
    Nothing,
}

impl Verdict for Contraction {
    fn name(&self) -> &str {
        "contraction"
    }

    fn passed(&self) -> bool {
        !matches!(self, Self::Nothing)
    }

    fn message(&self) -> String {
        match self {
            Self::All {
                least_narrowed,
                width,
            } if *width > 1.0 => format!(
                "The data inform every unknown. They move {least_narrowed} without narrowing it."
            ),
            Self::All {
                least_narrowed,
                width,
            } => format!(
                "The data inform every unknown. The least narrowed, {least_narrowed}, has {}% of \
                 its prior's width.",
                significant(100.0 * width, 2)
            ),
            Self::Partial {
                informed,
                uninformed,
            } => format!(
                "The data inform {informed} of the {} unknowns. For {}, the posterior repeats the \
                 prior.",
                informed + uninformed.len(),
                in_words(uninformed)
            ),
            Self::InCombination => "The data constrain the unknowns only in combination.".into(),
            Self::Nothing => {
                "The posterior is no different from the prior. Check that the observed columns \
                 depend on the unknowns, or add rows."
                    .into()
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PriorEdge {
    Clear,
    /// The posterior reaches ends past which values would mean nothing, such as a rate's 0.
    AtNaturalBound(Vec<Edge>),
    /// The posterior reaches these ends, as it should when the truth is near them.
    Touching(Vec<Edge>),
    /// The data push the posterior against these ends, or far into these tails.
    Pressed(Vec<Edge>),
}

impl Verdict for PriorEdge {
    fn name(&self) -> &str {
        "prior edge"
    }

    fn passed(&self) -> bool {
        !matches!(self, Self::Pressed(_))
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Pressed(edges) => Some(Remedy::WiderPriors(edges.clone())),
            _ => None,
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Clear => "No unknown is piled at an end of its prior.".into(),
            Self::Touching(edges) => format!(
                "The posterior is cut short with {}, but not pressed against it. Widen the prior \
                 unless that end is certain.",
                in_words(edges.iter().map(Edge::phrase))
            ),
            Self::AtNaturalBound(edges) => format!(
                "The posterior reaches {}, which is taken to be a natural bound.",
                in_words(
                    edges
                        .iter()
                        .map(|edge| format!("{} = {}", edge.unknown, edge.end))
                )
            ),
            Self::Pressed(edges) => {
                let mut message = format!(
                    "The posterior is piled up with {}, so the data ask for values that the prior \
                     all but rules out. Widen the prior, or check the data's units.",
                    in_words(edges.iter().map(Edge::phrase))
                );
                if edges
                    .iter()
                    .any(|edge| edge.side == Side::Upper && edge.end == 1.0)
                {
                    message += " For a proportion, which cannot pass 1, write `beta(1, 1)`.";
                }
                message
            }
        }
    }
}
