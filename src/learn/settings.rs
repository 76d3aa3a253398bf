//! The `[learn]` section of a study.

use crate::analysis::{Holdout, backtest};
use crate::error::{Error, Result};
use crate::optim::Optimiser;
use serde::{Deserialize, Serialize};

/// Limits that keep a slip of the keyboard from asking for hours of work.
const MOST_MEMBERS: u32 = 64;
const MOST_PHASES: usize = 16;
const MOST_STEPS: u32 = 10_000_000;
const MOST_CANDIDATES: usize = 64;
const HIGHEST_RATE: f64 = 10.0;
/// Adam's usual rate.
const DEFAULT_RATE: f64 = 1e-3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The leading share of the data's time span that is trained on.
    pub train: f64,
    /// The last time that is trained on, in place of a share.
    pub train_until: Option<f64>,
    /// The end of the forecast.
    pub until: Option<f64>,
    pub backtest: Option<backtest::Settings>,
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
            train_until: None,
            until: None,
            backtest: None,
            ensemble: None,
            phases: Vec::new(),
            rate: DEFAULT_RATE,
            scaled: true,
            formulas: true,
            library: Vec::new(),
        }
    }
}

impl Settings {
    /// How many steps all the phases take.
    pub fn phase_steps(&self) -> u64 {
        self.phases.iter().map(|phase| u64::from(phase.steps)).sum()
    }

    pub fn holdout(&self) -> Holdout {
        Holdout {
            share: self.train,
            until: self.train_until,
        }
    }

    pub fn check(&self) -> Result<()> {
        let require = |holds: bool, message: &str| match holds {
            true => Ok(()),
            false => Err(Error::new(message)),
        };
        let is_rate = |rate: f64| rate > 0.0 && rate <= HIGHEST_RATE;
        self.holdout().check("learn")?;
        self.backtest.map_or(Ok(()), |it| it.check("learn"))?;
        require(
            self.until.is_none_or(f64::is_finite),
            "`learn.until` must be a finite time.",
        )?;
        require(
            self.ensemble
                .is_none_or(|size| (1..=MOST_MEMBERS).contains(&size)),
            "`learn.ensemble` must be from 1 to 64.",
        )?;
        require(
            self.phases.len() <= MOST_PHASES,
            "`learn.phases` has more than the limit of 16 phases.",
        )?;
        for phase in &self.phases {
            require(
                (1..=MOST_STEPS).contains(&phase.steps),
                "A phase's `steps` must be from 1 to 10,000,000.",
            )?;
        }
        let mut rates = self.phases.iter().filter_map(|phase| phase.rate);
        require(
            is_rate(self.rate) && rates.all(is_rate),
            "A learning `rate` must be above 0 and at most 10.",
        )?;
        require(
            self.library.len() <= MOST_CANDIDATES,
            "`learn.library` has more than the limit of 64 candidates.",
        )
    }
}
