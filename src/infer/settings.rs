//! The `[infer]` section of a study. A key that is absent is chosen from the model and the data.

use crate::error::{Error, Result};
use crate::flow::{Bijection, Scaling};
use crate::math::with_separators;
use crate::nn::Activation;
use serde::{Deserialize, Serialize};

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
            compare: false,
            flow: FlowSettings::default(),
        }
    }
}

impl Settings {
    /// Refuses values that are out of range. After this, every count fits a `usize`.
    pub fn check(&self) -> Result<()> {
        let flow = &self.flow;
        let counts = [
            ("simulations", self.simulations, 20, 1_000_000),
            ("rounds", self.rounds, 1, 50),
            ("chains", Some(self.chains), 4, 64),
            (
                "draws",
                Some(self.draws),
                self.chains.saturating_mul(10),
                1_000_000,
            ),
            ("cycles", self.cycles, 1, 100_000),
            ("neighbours", self.neighbours, 1, 1000),
            ("pairs", Some(self.pairs), 50, 1_000_000),
            ("flow.transforms", flow.transforms, 1, 20),
            ("flow.ensemble", flow.ensemble, 1, 32),
            ("flow.batch", flow.batch, 1, 100_000),
            ("flow.epochs", flow.epochs, 1, 100_000),
            ("flow.patience", flow.patience, 1, 100_000),
        ];
        let widths = flow
            .hidden
            .iter()
            .flatten()
            .map(|&width| ("flow.hidden", Some(width), 1, 1024));
        for (key, value, least, most) in counts.into_iter().chain(widths) {
            if let Some(value) = value.filter(|value| !(least..=most).contains(value)) {
                let [value, least, most] = [value, least, most].map(with_separators);
                return Err(Error::new(format!(
                    "`infer.{key}` is {value}, but must be from {least} to {most}."
                )));
            }
        }
        let shares = [
            ("flow.rate", flow.rate),
            ("flow.validation", flow.validation),
        ];
        if let Some((key, _)) = shares
            .iter()
            .find(|(_, share)| share.is_some_and(|share| !(share > 0.0 && share < 1.0)))
        {
            return Err(Error::new(format!(
                "`infer.{key}` must be above 0 and below 1."
            )));
        }
        if flow.hidden.as_ref().is_some_and(|hidden| hidden.len() > 16) {
            return Err(Error::new(
                "`infer.flow.hidden` has more than the limit of 16 layers.",
            ));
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
