//! Findings on a particle filter, and the reasons that it could not be used.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::error::Error;
use crate::math::{in_words, significant, with_separators};
use serde::{Deserialize, Serialize};

/// Past this sd of the log likelihood, under one estimate in fifty is effective.
pub const MOST_NOISE: f64 = 2.0;
/// The limit that Vehtari and others (2024) advise for the shape of the weights' tail.
pub const MOST_TAIL_SHAPE: f64 = 0.7;

/// How well the filter did at the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub particles: usize,
    /// The sd of its log likelihood.
    pub noise: f64,
    /// How many of its estimates the draws rest on.
    pub runs: usize,
    /// The shape of the upper tail of their importance weights.
    pub tail_shape: f64,
    pub hardest: Row,
}

/// A row of the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Empty unless there are replicates.
    pub group: String,
    /// Its time in words, as in "t = 5".
    pub time: String,
    /// Each column that has a value.
    pub cells: Vec<(String, f64)>,
}

/// Why a filter gave no posterior.
#[derive(Clone, Debug, PartialEq)]
pub enum Breakdown {
    /// No run from the prior got past this row. `is_exact` if one of its cells is observed with `=`.
    Unreachable { row: Row, is_exact: bool },
    /// The most particles that can be afforded leave too much noise.
    Degenerate {
        particles: usize,
        noise: f64,
        hardest: Row,
    },
}

impl Row {
    fn words(&self) -> String {
        let cell =
            |(name, value): &(String, f64)| format!("`{name}` is {}", significant(*value, 6));
        let group = match &self.group[..] {
            "" => String::new(),
            name => format!(" of replicate {name}"),
        };
        let cells = in_words(self.cells.iter().map(cell));
        format!("the row at {}{group}, where {cells}", self.time)
    }
}

impl Breakdown {
    /// As a clause.
    pub fn reason(&self) -> String {
        match self {
            Self::Unreachable { row, .. } => format!(
                "no particle reaches {}, at any value that was drawn from the prior",
                row.words()
            ),
            Self::Degenerate {
                particles,
                noise,
                hardest,
            } => {
                let effect = match noise.is_finite() {
                    true => format!("its log likelihood has an sd of {}", significant(*noise, 2)),
                    false => "it often loses them all".into(),
                };
                format!(
                    "it degenerates: with the {} particles that can be afforded, {effect}, and the fewest come near {}",
                    with_separators(*particles),
                    hardest.words()
                )
            }
        }
    }

    pub fn error(&self) -> Error {
        let error = Error::new(format!(
            "The particle filter cannot be used, because {}.",
            self.reason()
        ));
        error.hint(match self {
            Self::Unreachable { is_exact: true, .. } => {
                "A particle must hit a column that is observed with `=` exactly. Check that row, or observe the column through a distribution."
            }
            Self::Unreachable { is_exact: false, .. } => {
                "Check that row for a count where the mean is 0 or a value outside its distribution's range, or widen the priors."
            }
            Self::Degenerate { .. } => {
                "Check that row for an outlier, allow more noise in the model or its observations, or use `method = \"neural\"`."
            }
        })
    }
}

impl Verdict for Filter {
    fn name(&self) -> &str {
        "filter"
    }

    fn passed(&self) -> bool {
        self.noise <= MOST_NOISE && self.tail_shape <= MOST_TAIL_SHAPE
    }

    fn remedy(&self) -> Option<Remedy> {
        (self.noise <= MOST_NOISE).then_some(Remedy::MoreDraws)
    }

    fn message(&self) -> String {
        let particles = with_separators(self.particles);
        let runs = with_separators(self.runs);
        let noise = format!(
            "With {particles} particles, the log likelihood has an sd of {:.2} at the posterior",
            self.noise
        );
        if self.passed() {
            format!(
                "{noise}, and the weights of its {runs} estimates have a light tail (shape {:.2}).",
                self.tail_shape
            )
        } else if self.noise <= MOST_NOISE {
            format!(
                "A few of the filter's {runs} estimates outweigh the rest (tail shape {:.2}), so part of the \
                 posterior may be missing. Ask for more `draws`, or narrow the priors.",
                self.tail_shape
            )
        } else {
            format!(
                "{noise}, which is too much to trust. The fewest come near {}. Check it for an outlier, or allow \
                 more noise in the model or its observations.",
                self.hardest.words()
            )
        }
    }
}
