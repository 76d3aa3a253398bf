//! The forecast from one origin of a backtest: a small ensemble that is trained on the rows up to it.

use super::candidates::Learning;
use super::settings::Settings;
use crate::analysis::backtest::{Backtest, Forecasts, Origin};
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::report::Report;
use crate::solve;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};

/// Half the usual ensemble, since there is one for each origin.
const MEMBERS: u32 = 3;

#[derive(Serialize, Deserialize)]
pub struct ForecastFromOrigin {
    source: String,
    origin: Origin,
    solver: solve::Settings,
    settings: Settings,
    seed: Seed,
}

impl Task for ForecastFromOrigin {
    const NAME: &'static str = "learn from an origin";
    /// One origin's failure is no error of the whole.
    type Output = Result<Forecasts>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        match self.forecasts(&context.watched_by(drop)).await {
            Err(error) if error.is_stopped() => Err(error),
            outcome => Ok(outcome),
        }
    }
}

impl ForecastFromOrigin {
    async fn forecasts(&self, context: &Context) -> Result<Forecasts> {
        let own = &self.settings;
        let settings = Settings {
            train: 1.0,
            train_until: Some(self.origin.time),
            until: None,
            ensemble: own.ensemble.or(own.phases.is_empty().then_some(MEMBERS)),
            ..own.clone()
        };
        let learning = Learning {
            series: &self.origin.series,
            solver: &self.solver,
            settings: &settings,
            seed: self.seed,
            context,
        };
        let problem = learning.problem(&self.source, false)?;
        let best = learning.best_candidate(&self.source, problem).await?;
        if best.ensemble.is_stopped() {
            return Err(Error::stopped());
        }
        let outputs = &best.problem.outputs;
        let ensemble = best.ensemble.supported(&best.problem);
        let draws = || ensemble.members.iter().flat_map(|it| &it.forecast.draws);
        let forecasts = self.origin.targets.iter().map(|target| {
            let output = outputs.iter().position(|it| it.name == target.column);
            let places = output
                .into_iter()
                .map(|output| target.row * outputs.len() + output);
            places
                .flat_map(|place| draws().map(move |draw| draw.cells[place]))
                .collect()
        });
        Ok(forecasts.collect())
    }
}

impl Learning<'_> {
    /// After Stop, the fit stands without it.
    pub async fn backtest(
        &self,
        backtest: &Backtest<'_>,
        source: &str,
        report: &mut Report,
    ) -> Result<()> {
        let tasks = backtest
            .origins
            .iter()
            .enumerate()
            .map(|(index, origin)| ForecastFromOrigin {
                source: source.into(),
                origin: origin.clone(),
                solver: self.solver.clone(),
                settings: self.settings.clone(),
                seed: self.seed.stage("backtest").item(index),
            });
        match self
            .context
            .stage("backtest", "Backtesting", self.context.map(tasks))
            .await
        {
            Ok(forecasts) => backtest.add_to(report, forecasts),
            Err(error) if error.is_stopped() => report
                .notes
                .push("The run was stopped before its backtest was done.".into()),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
