//! The `[infer]` section of a study. A key that is absent is chosen from the model and the data.

use crate::analysis::{Holdout, backtest};
use crate::error::{Error, Result};
use crate::flow::{Bijection, Scaling};
use crate::math::with_separators;
use crate::nn::Activation;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;

/// Far more hidden layers than a flow needs, and few enough to build quickly before its weights are counted.
const MOST_LAYERS: usize = 16;
/// More scenarios or rivals than this could not be told apart in a figure.
const MOST_VARIANTS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub method: Method,
    /// Runs, over all rounds.
    pub simulations: Option<u64>,
    pub rounds: Option<u64>,
    /// Over all chains.
    pub draws: u64,
    pub chains: u64,
    pub design: Option<Placement>,
    pub fetcher: Option<Fetcher>,
    /// How many cycles a typical run keeps.
    pub cycles: Option<u64>,
    /// Simulates on a mesh of this spacing, edges included.
    pub grid: Option<f64>,
    /// How many training pairs are fetched, or given to a baseline.
    pub pairs: u64,
    /// Treats cycles as independent, where the default conditions each on the one before.
    pub independent: bool,
    /// The end of the forecast.
    pub until: Option<f64>,
    /// The leading share of the data's time span that is fitted.
    pub train: f64,
    /// The last time that is fitted, in place of a share.
    pub train_until: Option<f64>,
    /// Each scenario's name, and its lines of the model.
    pub scenarios: IndexMap<String, String>,
    /// The same for rival models.
    pub models: IndexMap<String, String>,
    pub backtest: Option<backtest::Settings>,
    /// A number of the model, and the range over which its equilibria are followed.
    pub along: IndexMap<String, [f64; 2]>,
    /// How many draws have their whole paths in a table.
    pub paths: Option<u64>,
    /// Whether each row's log likelihood at each draw is in a table.
    pub pointwise: bool,
    /// Samples the exact posterior too, to set beside a neural one.
    pub compare: bool,
    /// For `knn`.
    pub neighbours: Option<u64>,
    pub flow: FlowSettings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Auto,
    Exact,
    /// Whichever neural method suits the data.
    Neural,
    /// Neural likelihood estimation.
    Nle,
    /// Neural posterior estimation.
    Npe,
    /// A baseline: a Gaussian mixture.
    Gmm,
    /// A baseline: nearest neighbours.
    Knn,
    /// A particle filter.
    Particle,
}

impl Method {
    pub fn is_baseline(self) -> bool {
        matches!(self, Self::Gmm | Self::Knn)
    }
}

/// Where the first round's runs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// At draws of the prior.
    Random,
    /// The same, with a run of its own for every training pair.
    Fresh,
    Latin,
    Grid,
    /// On a grid that is refined where the output changes fastest.
    Adaptive,
}

/// How training pairs come from runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fetcher {
    /// Each row is paired with its own run's unknowns.
    Own,
    Nearest,
    Kriging,
}

/// The `[infer.flow]` section.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlowSettings {
    pub bijection: Option<Bijection>,
    pub scaling: Scaling,
    pub transforms: Option<u64>,
    pub hidden: Option<Vec<u64>>,
    pub activation: Option<Activation>,
    /// How many flows are trained and averaged.
    pub ensemble: Option<u64>,
    pub rate: Option<f64>,
    pub decay: Option<bool>,
    pub batch: Option<u64>,
    pub epochs: Option<u64>,
    pub patience: Option<u64>,
    /// The share of runs held out.
    pub validation: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            simulations: None,
            rounds: None,
            draws: 4000,
            chains: 4,
            design: None,
            fetcher: None,
            cycles: None,
            neighbours: None,
            grid: None,
            pairs: 10_000,
            independent: false,
            until: None,
            train: 1.0,
            train_until: None,
            scenarios: IndexMap::new(),
            models: IndexMap::new(),
            backtest: None,
            along: IndexMap::new(),
            paths: None,
            pointwise: false,
            compare: false,
            flow: FlowSettings::default(),
        }
    }
}

impl Settings {
    /// Whether any key is set that only a simulation-based method reads.
    pub fn has_neural_keys(&self) -> bool {
        let shared = Self {
            method: self.method,
            draws: self.draws,
            chains: self.chains,
            ..Self::default()
        };
        self.of_the_fit() != shared
    }

    /// Without the keys that choose rows, or that ask something of the posterior.
    pub fn of_the_fit(&self) -> Self {
        Self {
            until: None,
            train: 1.0,
            train_until: None,
            scenarios: IndexMap::new(),
            models: IndexMap::new(),
            backtest: None,
            along: IndexMap::new(),
            paths: None,
            pointwise: false,
            ..self.clone()
        }
    }

    pub fn holdout(&self) -> Holdout {
        Holdout {
            share: self.train,
            until: self.train_until,
        }
    }

    /// A study that shapes its own flow is about that flow, so it gets the flow's posterior as it is.
    pub fn allows_correction(&self) -> bool {
        self.flow == FlowSettings::default()
    }

    /// Refuses values that are out of range. After this, every count fits a `usize`.
    pub fn check(&self) -> Result<()> {
        let flow = &self.flow;
        check_count("simulations", self.simulations, 20..=1_000_000)?;
        check_count("rounds", self.rounds, 1..=50)?;
        check_count("chains", Some(self.chains), 4..=64)?;
        check_count("draws", Some(self.draws), 10 * self.chains..=1_000_000)?;
        self.holdout().check("infer")?;
        self.backtest.map_or(Ok(()), |it| it.check("infer"))?;
        check_count("paths", self.paths, 1..=self.draws)?;
        for (key, variants) in [("scenarios", &self.scenarios), ("models", &self.models)] {
            if variants.len() > MOST_VARIANTS {
                return Err(Error::new(format!(
                    "`[infer.{key}]` has more than the limit of {MOST_VARIANTS} entries."
                )));
            }
        }
        check_count("cycles", self.cycles, 1..=100_000)?;
        check_count("neighbours", self.neighbours, 1..=1000)?;
        check_count("pairs", Some(self.pairs), 50..=1_000_000)?;
        check_count("flow.transforms", flow.transforms, 1..=20)?;
        check_count("flow.ensemble", flow.ensemble, 1..=32)?;
        check_count("flow.batch", flow.batch, 1..=100_000)?;
        check_count("flow.epochs", flow.epochs, 1..=100_000)?;
        check_count("flow.patience", flow.patience, 1..=100_000)?;
        let hidden = flow.hidden.as_deref().unwrap_or_default();
        for &width in hidden {
            check_count("flow.hidden", Some(width), 1..=1024)?;
        }
        check_share("flow.rate", flow.rate)?;
        check_share("flow.validation", flow.validation)?;
        if hidden.len() > MOST_LAYERS {
            return Err(Error::new(format!(
                "`infer.flow.hidden` has more than the limit of {MOST_LAYERS} layers."
            )));
        }
        if self
            .grid
            .is_some_and(|spacing| !(spacing > 0.0 && spacing.is_finite()))
        {
            return Err(Error::new("`infer.grid` must be a spacing above 0."));
        }
        if self.until.is_some_and(|until| !until.is_finite()) {
            return Err(Error::new("`infer.until` must be a finite time."));
        }
        Ok(())
    }
}

fn check_count(key: &str, value: Option<u64>, range: RangeInclusive<u64>) -> Result<()> {
    let Some(value) = value.filter(|value| !range.contains(value)) else {
        return Ok(());
    };
    let [value, least, most] = [value, *range.start(), *range.end()].map(with_separators);
    Err(Error::new(format!(
        "`infer.{key}` is {value}, but must be from {least} to {most}."
    )))
}

fn check_share(key: &str, share: Option<f64>) -> Result<()> {
    if share.is_none_or(|share| share > 0.0 && share < 1.0) {
        return Ok(());
    }
    Err(Error::new(format!(
        "`infer.{key}` must be above 0 and below 1."
    )))
}
