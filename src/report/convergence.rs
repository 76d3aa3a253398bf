//! Findings on the chains: whether they converged, and what went wrong in the trajectories of NUTS.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::with_separators;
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
        nuts: NutsUse,
    },
    /// The quantity that is furthest from its limits.
    Unmixed {
        quantity: String,
        rhat: f64,
        effective_draws: f64,
        nuts: NutsUse,
    },
    /// The chains agree, but too many of their transitions diverged.
    Diverged(Transitions),
    /// The chains agree, but have missed a tail of this unknown that holds much of its variance.
    Unvisited { quantity: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NutsUse {
    Unused,
    /// It made the draws.
    Drew(Transitions),
    /// Its last attempt went like this, and Metropolis did better.
    Abandoned(Transitions),
}

/// How many transitions of NUTS followed warm-up, kept as draws or not, and how many of them had each fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transitions {
    pub count: usize,
    /// The energy error grew without bound, or the trajectory met a point with no density.
    pub diverged: usize,
    /// The tree reached its greatest depth. That is slow, but not wrong.
    pub saturated: usize,
}

impl std::ops::AddAssign for Transitions {
    fn add_assign(&mut self, more: Self) {
        self.count += more.count;
        self.diverged += more.diverged;
        self.saturated += more.saturated;
    }
}

impl Transitions {
    fn clause(self) -> String {
        let number = |count| match count {
            0 => "none".into(),
            _ => with_separators(count),
        };
        format!(
            "{} of {} transitions diverged, and {} saturated the tree's depth",
            number(self.diverged),
            with_separators(self.count),
            number(self.saturated)
        )
    }
}

impl NutsUse {
    /// With a space before it, or empty.
    fn sentence(self) -> String {
        match self {
            Self::Unused => String::new(),
            Self::Drew(transitions) => format!(" In NUTS, {}.", transitions.clause()),
            Self::Abandoned(transitions) => format!(
                " Metropolis took over from NUTS, in which {}.",
                transitions.clause()
            ),
        }
    }
}

impl Verdict for Convergence {
    fn name(&self) -> &str {
        "convergence"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Converged { .. })
    }

    fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::Unmixed { .. } | Self::Unvisited { .. }).then_some(Remedy::MoreDraws)
    }

    fn message(&self) -> String {
        match self {
            Self::Converged {
                chains,
                draws,
                rhat,
                effective_draws,
                nuts,
            } => format!(
                "The {chains} chains agree (R-hat at most {rhat:.3}), and their {} draws are worth \
                 {} independent ones.{}",
                with_separators(draws),
                with_separators(*effective_draws as u64),
                nuts.sentence()
            ),
            Self::Unmixed {
                quantity,
                rhat,
                effective_draws,
                nuts,
            } => format!(
                "The chains have not converged, even when run longer: {quantity} has an R-hat of \
                 {rhat:.3} and {} effective draws.{} Ask for more `draws`, narrow the priors, or \
                 fix an unknown that the data cannot tell from another.",
                with_separators(*effective_draws as u64),
                nuts.sentence()
            ),
            Self::Unvisited { quantity } => format!(
                "The posterior of {quantity} has a long, low tail that the chains did not reach, \
                 so its sd is too small. Ask for more `draws`, or narrow its prior if values far \
                 from the estimate are not plausible."
            ),
            Self::Diverged(transitions) => format!(
                "In NUTS, {}, so part of the posterior may be missing. Keep noise levels away from \
                 zero with their priors, or smooth any sudden switch in the model.",
                transitions.clause()
            ),
        }
    }
}
