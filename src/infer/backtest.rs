//! The forecast from one origin of a backtest: a short fit to the rows up to it, and new values of the later ones.

use super::ahead::Ahead;
use super::inference::Inference;
use super::reference::Reference;
use super::refinement::side_fit;
use super::settings::Settings;
use super::tracer::{RUNS, Tracer};
use crate::analysis::backtest::{Backtest, Forecasts, Origin};
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::problem::Condition;
use crate::report::Report;
use crate::simulate::Simulator;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Serialize, Deserialize)]
pub struct ForecastFromOrigin {
    /// As the study gives it, since even a step that was refined on all the rows would know of later ones.
    simulator: Rc<Simulator>,
    origin: Origin,
    settings: Settings,
    seed: Seed,
}

impl Task for ForecastFromOrigin {
    const NAME: &'static str = "infer from an origin";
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
        let Origin {
            time,
            series,
            targets,
        } = &self.origin;
        let mut simulator = Simulator::clone(&self.simulator);
        let problem = &mut simulator.problem;
        for (group, condition) in problem.conditions.iter_mut().enumerate() {
            let bindings = std::mem::take(&mut condition.bindings);
            *condition = Condition::of_group(&problem.model, series, group)?;
            condition.bindings = bindings;
        }
        // A forecast has no use for more draws than it has runs.
        let draws = self
            .settings
            .draws
            .min((RUNS as u64).max(10 * self.settings.chains));
        let settings = Settings {
            train_until: Some(*time),
            draws,
            ..self.settings.of_the_fit()
        };
        let mut inference = Inference::new(&simulator, series, &settings, self.seed, context)?;
        let (fit, failure) = side_fit(&mut inference).await?;
        if let Some(check) = failure.filter(|check| check.is_fatal()) {
            return Err(Error::new(check.message()));
        }
        let draws = &fit.sample.draws;
        let reference = match fit.learned() {
            Some(_) => Reference::at(&inference, draws).await?,
            None => None,
        };
        let tracer = Tracer::new(&inference, Some(&fit.basis), reference.as_ref());
        let ahead = Ahead::new(&tracer, draws)
            .await?
            .expect("an origin has rows after it");
        Ok(targets
            .iter()
            .map(|it| ahead.cell(it.row, &it.column))
            .collect())
    }
}

pub async fn run(
    backtest: &Backtest<'_>,
    simulator: &Simulator,
    inference: &Inference<'_>,
    report: &mut Report,
) -> Result<()> {
    let simulator = Rc::new(simulator.clone());
    let tasks = backtest
        .origins
        .iter()
        .enumerate()
        .map(|(index, origin)| ForecastFromOrigin {
            simulator: simulator.clone(),
            origin: origin.clone(),
            settings: inference.settings.clone(),
            seed: inference.seed.stage("backtest").item(index),
        });
    let context = inference.context;
    let forecasts = context
        .stage("backtest", "Backtesting", context.map(tasks))
        .await?;
    backtest.add_to(report, forecasts);
    Ok(())
}
