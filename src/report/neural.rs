//! Findings on a likelihood that was learned from simulations.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::{in_words, significant};
use serde::{Deserialize, Serialize};

/// The level of the intervals whose coverage is reported, and the half-width of that interval for a standard normal.
const LEVEL: f64 = 0.95;
const NORMAL_QUANTILE: f64 = 1.96;
/// How far a learned posterior may be from the exact one: a mean in sds, and a width as a factor.
const MOST_SHIFT: f64 = 0.25;
const MOST_RATIO: f64 = 1.25;
/// Where the exact one is known only roughly, a difference must also be this many standard errors.
const SIGNIFICANT: f64 = 3.5;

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

/// `shift` is the error of a mean that the networks' disagreement suggests, in the posterior's sds.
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
                "Separately trained networks agree: by their differences, no estimate is likely to \
                 be off by more than {shift:.2} of its sd."
            ),
            Self::Disagrees { unknown, shift } => format!(
                "Separately trained networks disagree about {unknown}, so it may be off by \
                 {shift:.2} of its sd. Ask for more `simulations` or `rounds`."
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
    Differs(Discrepancy, Yardstick),
}

/// The likelihood that a learned one is measured against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Yardstick {
    Exact,
    Kalman,
    Particle,
}

impl Yardstick {
    pub fn words(self) -> &'static str {
        match self {
            Self::Exact => "the exact likelihood",
            Self::Kalman => "the likelihood of a Kalman filter",
            Self::Particle => "the likelihood of a particle filter",
        }
    }

    fn remedy(self) -> Remedy {
        match self {
            Self::Exact | Self::Kalman => Remedy::ExactMethod,
            Self::Particle => Remedy::ParticleMethod,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Exact | Self::Kalman => "Use `method = \"exact\"`, or more `simulations`.",
            Self::Particle => "Use `method = \"particle\"`, or more `simulations`.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discrepancy {
    pub unknown: String,
    /// Between the means, in exact sds.
    pub shift: f64,
    /// The width of the neural 90% interval over the exact one's.
    pub ratio: f64,
}

impl Discrepancy {
    /// Over 1 if it is too large, where the exact posterior is known from this many `effective` draws.
    pub fn share_of_limit(&self, effective: f64) -> f64 {
        let noise = SIGNIFICANT / effective.sqrt();
        let of_mean = self.shift / MOST_SHIFT.max(noise);
        let of_width = libm::log(self.ratio).abs() / libm::log(MOST_RATIO).max(noise);
        of_mean.max(of_width)
    }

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
        match self {
            Self::Close(_) => None,
            Self::Differs(_, yardstick) => Some(yardstick.remedy()),
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Close(worst) => format!(
                "The posterior is close to the exact one. At worst, {}.",
                worst.clause()
            ),
            Self::Differs(worst, yardstick) => format!(
                "The posterior differs from the exact one: {}. {}",
                worst.clause(),
                yardstick.advice()
            ),
        }
    }
}

/// A neural posterior beside what it becomes when its draws are weighed by a likelihood that has no bias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reweighted {
    pub yardstick: Yardstick,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Close(Discrepancy),
    Differs(Discrepancy),
    /// The weighted draws have taken its place.
    Corrected(Discrepancy),
    /// Too few draws kept any weight to tell how far off it is.
    Unconfirmed,
}

impl Reweighted {
    pub fn is_corrected(&self) -> bool {
        matches!(self.outcome, Outcome::Corrected(_))
    }
}

impl Verdict for Reweighted {
    fn name(&self) -> &str {
        "exact posterior"
    }

    fn passed(&self) -> bool {
        matches!(self.outcome, Outcome::Close(_) | Outcome::Corrected(_))
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(self.yardstick.remedy())
    }

    fn message(&self) -> String {
        let likelihood = self.yardstick.words();
        let advice = self.yardstick.advice();
        match &self.outcome {
            Outcome::Close(worst) => format!(
                "Weighing the draws with {likelihood} shows that the posterior is close to the \
                 exact one. At worst, {}.",
                worst.clause()
            ),
            Outcome::Differs(worst) => format!(
                "Weighing the draws with {likelihood} shows that the posterior differs from the \
                 exact one: {}. {advice}",
                worst.clause()
            ),
            Outcome::Corrected(worst) => format!(
                "The draws were weighed with {likelihood}, so the posterior is exact. In the \
                 network's own, at worst, {}.",
                worst.clause()
            ),
            Outcome::Unconfirmed => format!(
                "Hardly any draw keeps its weight under {likelihood}, so the posterior may be far \
                 from the exact one. {advice}"
            ),
        }
    }
}
