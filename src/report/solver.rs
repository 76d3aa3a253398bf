//! Findings on whether the solver's error, or its failures, have shaped a posterior.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::error::Error;
use crate::math::{in_words, significant, with_separators};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Solver {
    /// No failure borders the posterior, and a tighter tolerance moves no mean by more than this many sds.
    Accurate { shift: f64 },
    /// A tighter tolerance moves this quantity's mean by this many sds.
    Inaccurate {
        quantity: String,
        shift: f64,
        tolerance: f64,
        /// Whether the study set the tolerance.
        is_given: bool,
    },
    /// Under a tighter tolerance most solves fail, so the error of this one is not known.
    Unconfirmed { tolerance: f64 },
    /// The posterior is cut off by values at which the solve fails.
    FailedSolves(Example),
    /// It is cut off by values that give an observation's distribution an argument that it cannot take.
    InvalidArguments(Example),
    /// The solver gave up on this many of the runs that were simulated at the posterior.
    LostRuns {
        lost: usize,
        runs: usize,
        first: Example,
    },
}

/// One place where a run fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// Each unknown's name and value.
    pub values: Vec<(String, f64)>,
    pub cause: Error,
}

/// Enough to tell a point from the posterior's middle, and to simulate there.
const FIGURES: usize = 4;
/// A sentence quotes no more unknowns than this.
const MOST_QUOTED: usize = 8;

impl Example {
    pub fn new(names: Vec<String>, point: &[f64], cause: Error) -> Self {
        Self {
            values: names.into_iter().zip(point.iter().copied()).collect(),
            cause,
        }
    }

    fn sentences(&self) -> String {
        let quote =
            |(name, value): &(String, f64)| format!("{name} = {}", significant(*value, FIGURES));
        let mut values: Vec<_> = self.values.iter().take(MOST_QUOTED).map(quote).collect();
        if self.values.len() > MOST_QUOTED {
            values.push(format!("{} more", self.values.len() - MOST_QUOTED));
        }
        let mut text = format!("One is at {}. {}", in_words(values), self.cause.message);
        if let Some(hint) = &self.cause.hint {
            text += &format!(" {hint}");
        }
        text
    }
}

impl Verdict for Solver {
    fn name(&self) -> &str {
        "solver"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Accurate { .. })
    }

    fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::Inaccurate { is_given: true, .. })
            .then_some(Remedy::AutomaticTolerance)
    }

    fn message(&self) -> String {
        const REQUIRE: &str = "If such values are impossible, rule them out with `require`.";
        match self {
            Self::Accurate { shift } => format!(
                "No failed solve borders the posterior, and a tighter tolerance moves no mean by \
                 more than {:.2} sd.",
                (100.0 * shift).ceil().max(1.0) / 100.0
            ),
            Self::Inaccurate {
                quantity,
                shift,
                tolerance,
                is_given,
            } => format!(
                "At a tolerance of {}, the solver's error moves the mean of {quantity} by {} sd or \
                 more. {}",
                significant(*tolerance, 2),
                significant(*shift, 2),
                if *is_given {
                    "Remove `tolerance` under `[solver]`, or make it smaller."
                } else {
                    "The solver can do no better, as happens when a long run is chaotic. Fit a \
                     shorter stretch of the data."
                }
            ),
            Self::Unconfirmed { tolerance } => format!(
                "The solver's error at a tolerance of {} could not be measured, because it fails \
                 at a tighter one. Set another `tolerance` under `[solver]`, and see whether the \
                 estimates move.",
                significant(*tolerance, 2)
            ),
            Self::FailedSolves(example) => format!(
                "The posterior is cut off by points where the solver fails, though the data do not \
                 rule them out. {} {REQUIRE}",
                example.sentences()
            ),
            Self::InvalidArguments(example) => format!(
                "The posterior is cut off by points where the likelihood is not defined, though \
                 the data do not rule them out. {} {REQUIRE}",
                example.sentences()
            ),
            Self::LostRuns { lost, runs, first } => format!(
                "The solver lost {} of {} runs at the posterior, which counts against the values \
                 where it loses more. {}",
                with_separators(lost),
                with_separators(runs),
                first.sentences()
            ),
        }
    }
}
