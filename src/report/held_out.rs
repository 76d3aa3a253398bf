//! Whether a forecast's bands hold the rows that were kept out of its fit.

use super::verdict::Verdict;
use crate::math::{cdf, count, with_separators};
use serde::{Deserialize, Serialize};

/// A forecast's errors go together, so an honest one may miss far more than one value in twenty. It fails only if it
/// holds under this share, and if independent values would do so with no more than this chance.
const LEAST_SHARE: f64 = 0.6;
const LEAST_CHANCE: f64 = 0.001;
const LEVEL: f64 = 0.95;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub values: usize,
    pub inside: usize,
}

impl Coverage {
    pub fn sentence(&self) -> String {
        format!(
            "The forecast's 95% bands hold {} of {} that the fit did not see.",
            with_separators(self.inside),
            count(self.values, "value")
        )
    }
}

impl Verdict for Coverage {
    fn name(&self) -> &str {
        "forecast"
    }

    fn passed(&self) -> bool {
        let [values, inside] = [self.values, self.inside].map(|count| count as f64);
        inside >= LEAST_SHARE * values
            || cdf::binomial(values, LEVEL, inside).is_some_and(|chance| chance > LEAST_CHANCE)
    }

    fn message(&self) -> String {
        match self.passed() {
            true => "The rows that were held out do not contradict the forecast.".into(),
            false => "Too many of the values that were held out lie outside the forecast's bands, so do not trust it. The model may lack something that acts later.".into(),
        }
    }
}
