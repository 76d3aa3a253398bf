//! The `[learn]` section of a study.

use crate::error::{Error, Result};
use crate::optim::Optimiser;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The leading share of the data's time span that is trained on.
    pub train: f64,
    /// The end of the forecast.
    pub until: Option<f64>,
    /// How many networks are trained, from different starts.
    pub ensemble: Option<u32>,
    /// Takes the place of the default trainer.
    pub phases: Vec<Phase>,
    /// The learning rate of a phase that gives none.
    pub rate: f64,
    /// Whether networks see standardised inputs and outputs. Only reproducing a published recipe needs them raw.
    pub scaled: bool,
    /// Whether formulas are sought for the learned terms.
    pub formulas: bool,
    /// More candidates for those formulas. A name that the model lacks is a constant to be fitted.
    pub library: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phase {
    pub optimiser: Optimiser,
    pub steps: u32,
    /// The learning rate of Adam or RMSProp.
    pub rate: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            train: 1.0,
            until: None,
            ensemble: None,
            phases: Vec::new(),
            rate: 1e-3,
            scaled: true,
            formulas: true,
            library: Vec::new(),
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let rules = [
            (
                self.train > 0.0 && self.train <= 1.0,
                "`learn.train` must be above 0 and at most 1.",
            ),
            (
                self.until.is_none_or(f64::is_finite),
                "`learn.until` must be a finite time.",
            ),
            (
                self.ensemble.is_none_or(|size| (1..=64).contains(&size)),
                "`learn.ensemble` must be from 1 to 64.",
            ),
            (
                self.phases.len() <= 16,
                "`learn.phases` has more than the limit of 16 phases.",
            ),
            (
                self.phases
                    .iter()
                    .all(|phase| (1..=10_000_000).contains(&phase.steps)),
                "A phase's `steps` must be from 1 to 10,000,000.",
            ),
            (
                self.phases
                    .iter()
                    .filter_map(|phase| phase.rate)
                    .chain([self.rate])
                    .all(|rate| rate > 0.0 && rate <= 10.0),
                "A learning `rate` must be above 0 and at most 10.",
            ),
            (
                self.library.len() <= 64,
                "`learn.library` has more than the limit of 64 candidates.",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map_or(Ok(()), |(_, message)| Err(Error::new(message)))
    }
}
