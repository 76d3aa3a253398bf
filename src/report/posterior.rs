//! Findings on a posterior's draws: whether the chains converged, and how the draws stand to the prior.

use super::verdict::Verdict;
use crate::math::{in_words, significant, with_separators};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Convergence {
    Converged {
        chains: usize,
        draws: usize,
        /// The greatest of any quantity.
        rhat: f64,
        /// The least of any quantity.
        effective_draws: f64,
    },
    /// The quantity that is furthest from its limits.
    Unmixed {
        quantity: String,
        rhat: f64,
        effective_draws: f64,
    },
    Divergent {
        divergences: usize,
    },
}

impl Verdict for Convergence {
    fn name(&self) -> &str {
        "convergence"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Converged { .. })
    }

    fn message(&self) -> String {
        match self {
            Self::Converged {
                chains,
                draws,
                rhat,
                effective_draws,
            } => format!(
                "The {chains} chains agree (R-hat at most {rhat:.3}), and their {} draws are worth \
                 {} independent ones.",
                with_separators(draws),
                with_separators(*effective_draws as u64)
            ),
            Self::Unmixed {
                quantity,
                rhat,
                effective_draws,
            } => format!(
                "The chains have not converged, even when run longer: {quantity} has an R-hat of \
                 {rhat:.3} and {} effective draws. Ask for more `draws`, narrow the priors, or fix \
                 an unknown that the data cannot tell from another.",
                with_separators(*effective_draws as u64)
            ),
            Self::Divergent { divergences } => format!(
                "{divergences} draws followed a divergence, so part of the posterior may be \
                 missing. Keep noise levels away from zero with their priors, or smooth any sudden \
                 switch in the model."
            ),
        }
    }
}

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
    /// The posterior reaches these ends, as it should when the truth is near them.
    Touching(Vec<Edge>),
    /// The data push the posterior against these ends, or far into these tails.
    Pressed(Vec<Edge>),
}

/// One end of an unknown's prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub unknown: String,
    pub side: Side,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Lower,
    Upper,
}

impl Edge {
    fn phrase(&self) -> String {
        let side = match self.side {
            Side::Lower => "lower",
            Side::Upper => "upper",
        };
        format!("{} at the {side} end of its prior", self.unknown)
    }
}

impl Verdict for PriorEdge {
    fn name(&self) -> &str {
        "prior edge"
    }

    fn passed(&self) -> bool {
        !matches!(self, Self::Pressed(_))
    }

    fn message(&self) -> String {
        match self {
            Self::Clear => "No unknown is piled at an end of its prior.".into(),
            Self::Touching(edges) => format!(
                "The posterior is cut short with {}, but not pressed against it. Widen the prior \
                 unless that end is certain.",
                in_words(edges.iter().map(Edge::phrase))
            ),
            Self::Pressed(edges) => format!(
                "The posterior is piled up with {}, so the data ask for values that the prior all \
                 but rules out. Widen the prior, or check the data's units.",
                in_words(edges.iter().map(Edge::phrase))
            ),
        }
    }
}
