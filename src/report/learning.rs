//! What the checks of Learn find. Errors are shares of the data's standard deviations.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::{in_words, significant};
use serde::{Deserialize, Serialize};

/// A fit must leave less than this share of the error that a constant leaves.
pub const BETTER_THAN_CONSTANT: f64 = 0.8;
/// An error of this many times a constant's is too large to be worth a figure.
const BEYOND_MEASURE: f64 = 10.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Learning {
    Fit(Fit),
    Forecast(Forecast),
    Steps(Steps),
    Unfitted(Unfitted),
}

impl Learning {
    pub(super) fn verdict(&self) -> &dyn Verdict {
        match self {
            Self::Fit(finding) => finding,
            Self::Forecast(finding) => finding,
            Self::Steps(finding) => finding,
            Self::Unfitted(finding) => finding,
        }
    }
}

/// How well a free run from the start follows the training data.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// A constant's is 1.
    pub error: f64,
}

impl Verdict for Fit {
    fn name(&self) -> &str {
        "fit"
    }

    fn passed(&self) -> bool {
        self.error < BETTER_THAN_CONSTANT
    }

    fn message(&self) -> String {
        let size = if self.error < BEYOND_MEASURE {
            format!("{}% of a constant's", significant(100.0 * self.error, 2))
        } else {
            "far beyond a constant's".into()
        };
        if self.passed() {
            return format!(
                "Run freely from the start, the model's error on the training data is {size}."
            );
        }
        format!(
            "The fit is no better than a constant: run freely from the start, its error is {size}. \
             Check the known terms and the starts, give the networks other inputs, or choose a shorter window."
        )
    }
}

/// How the networks' forecast does after the training window.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub outcome: ForecastOutcome,
    /// Whether the formula's forecast is good.
    pub formula_holds: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ForecastOutcome {
    BlowsUp { time: f64 },
    Scored { rmse: f64, rmse_of_mean: f64 },
}

impl Verdict for Forecast {
    fn name(&self) -> &str {
        "forecast"
    }

    fn passed(&self) -> bool {
        matches!(self.outcome, ForecastOutcome::Scored { rmse, rmse_of_mean } if rmse < rmse_of_mean)
    }

    fn message(&self) -> String {
        let advice = if self.formula_holds {
            "Use the formula's forecast, which holds up."
        } else {
            "Train on more of the data, or forecast less far."
        };
        match self.outcome {
            ForecastOutcome::BlowsUp { time } => format!(
                "The networks' forecast blows up near t = {}. {advice}",
                significant(time, 4)
            ),
            ForecastOutcome::Scored { rmse, rmse_of_mean } if self.passed() => format!(
                "After training, the networks' RMSE is {}, against {} for the mean.",
                in_sds(rmse),
                in_sds(rmse_of_mean)
            ),
            ForecastOutcome::Scored { rmse, rmse_of_mean } => format!(
                "After training, the networks' RMSE of {} is no better than the mean's {}. {advice}",
                in_sds(rmse),
                in_sds(rmse_of_mean)
            ),
        }
    }
}

/// Whether the fit was solved as well as `[solver]` means it to be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Steps {
    /// The most that halving the given step moves the fit, and the most that would not matter.
    Halved {
        change: f64,
        allowed: f64,
    },
    ToleranceMet,
    ToleranceMissed {
        time: f64,
    },
}

impl Verdict for Steps {
    fn name(&self) -> &str {
        "solver"
    }

    fn passed(&self) -> bool {
        match *self {
            Self::Halved { change, allowed } => change <= allowed,
            Self::ToleranceMet => true,
            Self::ToleranceMissed { .. } => false,
        }
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Halved { .. } => Some(Remedy::AutomaticStep),
            Self::ToleranceMissed { .. } => Some(Remedy::AutomaticTolerance),
            Self::ToleranceMet => None,
        }
    }

    fn message(&self) -> String {
        match *self {
            Self::Halved { change, .. } if self.passed() => {
                format!(
                    "Halving the step moves the fit by at most {}.",
                    in_sds(change)
                )
            }
            Self::Halved { change, .. } => format!(
                "Halving the step moves the fit by {}, so the terms make up for the solver's error. \
                 Shorten `step` under `[solver]`, or remove it.",
                in_sds(change)
            ),
            Self::ToleranceMet => "The fit is solved to the given tolerance.".into(),
            Self::ToleranceMissed { time } => format!(
                "The solver could not meet the given tolerance near t = {}. \
                 Loosen `tolerance` under `[solver]`, or smooth any switch on a state with `tanh`.",
                significant(time, 4)
            ),
        }
    }
}

/// Unknowns in which the fit has no gradient, and which therefore rest where their priors put them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfitted {
    pub names: Vec<String>,
}

impl Verdict for Unfitted {
    fn name(&self) -> &str {
        "unknowns"
    }

    fn passed(&self) -> bool {
        self.names.is_empty()
    }

    fn message(&self) -> String {
        if self.passed() {
            return "Every unknown was fitted.".into();
        }
        let names = in_words(self.names.iter().map(|name| format!("`{name}`")));
        format!(
            "Learn could not fit {names}, since a small change does not move the fit, and the forecast takes the \
             prior's median. Give a value in place of the prior, or smooth any switch on a state with `tanh`."
        )
    }
}

fn in_sds(error: f64) -> String {
    format!("{} sd", significant(error, 2))
}
