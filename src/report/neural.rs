//! Findings on a likelihood that was learned from simulations.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::{in_words, significant};
use serde::{Deserialize, Serialize};

/// The level of the intervals whose coverage is reported, and the half-width of that interval for a standard normal.
const LEVEL: f64 = 0.95;
const NORMAL_QUANTILE: f64 = 1.96;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DataInRange {
    Within,
    /// The first such value of each column that has one.
    Outside(Vec<Outlier>),
    /// Each value is within its column's range, but no simulation has them together.
    Atypical {
        columns: Vec<String>,
    },
}

/// A value beyond all that were simulated for its column, which ran from `low` to `high`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlier {
    pub column: String,
    /// Of the data file.
    pub line: u32,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Outlier {
    fn sentence(&self) -> String {
        let [value, low, high] =
            [self.value, self.low, self.high].map(|value| significant(value, 3));
        format!(
            "`{}` is {value} on line {}, but the simulations gave only {low} to {high}.",
            self.column, self.line
        )
    }
}

impl Verdict for DataInRange {
    fn name(&self) -> &str {
        "data in range"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Within)
    }

    fn message(&self) -> String {
        let advice = "Check the data's units and columns, or widen the priors.";
        match self {
            Self::Within => "The data lie within what was simulated.".into(),
            Self::Outside(outliers) => {
                let sentences: Vec<_> = outliers.iter().map(Outlier::sentence).collect();
                format!(
                    "The data lie outside what was simulated. {} {advice}",
                    sentences.join(" ")
                )
            }
            Self::Atypical { columns } => format!(
                "The values of {} are each within the simulated range, but no simulation has them \
                 together. {advice}",
                in_words(columns.iter().map(|name| format!("`{name}`")))
            ),
        }
    }
}

/// `shift` is the furthest that any one flow moves a mean, in the posterior's sds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ensemble {
    Agrees { shift: f64 },
    Disagrees { unknown: String, shift: f64 },
}

impl Verdict for Ensemble {
    fn name(&self) -> &str {
        "ensemble"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Agrees { .. })
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(Remedy::MoreSimulations)
    }

    fn message(&self) -> String {
        match self {
            Self::Agrees { shift } => format!(
                "Separately trained flows agree: none moves an estimate by more than {shift:.2} of \
                 its sd."
            ),
            Self::Disagrees { unknown, shift } => format!(
                "Separately trained flows disagree about {unknown}, by {shift:.1} of its sd. Ask \
                 for more `simulations` or `rounds`."
            ),
        }
    }
}

/// `coverage` is the share of simulated data sets in which a 95% interval held the truth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Calibration {
    Calibrated {
        data_sets: usize,
        coverage: f64,
    },
    Miscalibrated {
        data_sets: usize,
        unknown: String,
        fault: Miscalibration,
        coverage: f64,
    },
    /// Too few runs near the posterior finished to test it with.
    RunsFailed,
}

/// What is wrong with an unknown's intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Miscalibration {
    High,
    Low,
    Wide,
    Narrow,
}

impl Verdict for Calibration {
    fn name(&self) -> &str {
        "calibration"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Calibrated { .. })
    }

    fn remedy(&self) -> Option<Remedy> {
        matches!(self, Self::Miscalibrated { .. }).then_some(Remedy::MoreSimulations)
    }

    fn message(&self) -> String {
        match self {
            Self::Calibrated {
                data_sets,
                coverage,
            } => {
                let standard_error = (LEVEL * (1.0 - LEVEL) / *data_sets as f64).sqrt();
                format!(
                    "In {data_sets} simulated data sets like yours, the 95% intervals held the \
                     truth {:.0}% of the time (95 ± {:.0} is expected).",
                    100.0 * coverage,
                    100.0 * NORMAL_QUANTILE * standard_error
                )
            }
            Self::Miscalibrated {
                data_sets,
                unknown,
                fault,
                coverage,
            } => {
                let fault = match fault {
                    Miscalibration::High => "high",
                    Miscalibration::Low => "low",
                    Miscalibration::Wide => "wide",
                    Miscalibration::Narrow => "narrow",
                };
                format!(
                    "In {data_sets} simulated data sets like yours, the intervals for {unknown} \
                     were too {fault}, and the 95% one held the truth {:.0}% of the time. Ask for \
                     more `simulations` or `rounds`.",
                    100.0 * coverage
                )
            }
            Self::RunsFailed => {
                "Most runs near the posterior fail, so its intervals could not be tested. Simulate \
                 the model there to see why."
                    .into()
            }
        }
    }
}

/// A neural posterior beside the exact one, at the unknown where they differ most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExactPosterior {
    Close(Discrepancy),
    Differs(Discrepancy),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discrepancy {
    pub unknown: String,
    /// Between the means, in exact sds.
    pub shift: f64,
    /// The neural sd over the exact one.
    pub ratio: f64,
}

impl Discrepancy {
    fn clause(&self) -> String {
        let Self {
            unknown,
            shift,
            ratio,
        } = self;
        format!("{unknown} is {shift:.2} sd away and {ratio:.2} times as wide")
    }
}

impl Verdict for ExactPosterior {
    fn name(&self) -> &str {
        "exact posterior"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Close(_))
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(Remedy::ExactMethod)
    }

    fn message(&self) -> String {
        match self {
            Self::Close(worst) => format!(
                "The posterior is close to the exact one. At worst, {}.",
                worst.clause()
            ),
            Self::Differs(worst) => format!(
                "The posterior differs from the exact one: {}. Use `method = \"exact\"`, or more \
                 `simulations`.",
                worst.clause()
            ),
        }
    }
}
