//! What the posterior predictive check finds.

use super::verdict::Verdict;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Predictive {
    Consistent,
    /// The statistic that lies furthest out.
    Misfit(Misfit),
    /// Too few runs at the posterior finished to compare the data with.
    RunsFailed,
}

/// A statistic of the data that lies far out among those of data simulated from the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    pub column: String,
    pub statistic: Statistic,
    /// In sds of the simulated statistics, and positive if the data's is the greater.
    pub distance: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Statistic {
    Level,
    Scatter,
    /// From each row to the next.
    Autocorrelation,
    /// Between replicates, at the same times.
    ReplicateCorrelation,
    /// With this other column.
    CrossCorrelation(String),
}

impl Misfit {
    fn clause(&self) -> String {
        let is_greater = self.distance > 0.0;
        let either = |less, greater| if is_greater { greater } else { less };
        let fault = match &self.statistic {
            Statistic::Level => either(
                "lies below the model's values",
                "lies above the model's values",
            ),
            Statistic::Scatter => either(
                "scatters less than the model says",
                "strays further from the model than it allows",
            ),
            Statistic::Autocorrelation => either(
                "is rougher from row to row than the model",
                "stays above or below the model for long stretches",
            ),
            Statistic::ReplicateCorrelation => either(
                "differs between replicates more than in the model",
                "misses the model in the same way in each replicate",
            ),
            Statistic::CrossCorrelation(other) => {
                let degree = either("less", "more");
                return format!(
                    "`{}` rises with `{other}` {degree} than in the model",
                    self.column
                );
            }
        };
        format!("`{}` {fault}", self.column)
    }
}

impl Verdict for Predictive {
    fn name(&self) -> &str {
        "predictive"
    }

    fn passed(&self) -> bool {
        matches!(self, Self::Consistent)
    }

    fn message(&self) -> String {
        match self {
            Self::Consistent => {
                "Data simulated from the posterior look like yours in level, scatter and persistence."
                    .into()
            }
            Self::Misfit(misfit) => format!(
                "The model cannot reproduce the data: {}. The intervals assume that it can, so \
                 revisit the equations, the noise or the priors.",
                misfit.clause()
            ),
            Self::RunsFailed => {
                "Runs at the posterior's own values mostly fail. Simulate the model there to see why."
                    .into()
            }
        }
    }
}
