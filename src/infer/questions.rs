//! What a study asks of its posterior, beyond the posterior itself.

use super::ahead::Ahead;
use super::fit::Fit;
use super::inference::Inference;
use super::rivals::{self, Pointwise};
use super::route::Route;
use super::scenarios::{self, Baseline};
use super::tracer::Tracer;
use super::variant::Variants;
use super::{backtest, reports};
use crate::analysis::Reporter;
use crate::analysis::backtest::Backtest;
use crate::data::Series;
use crate::error::Result;
use crate::report::Report;
use crate::simulate::Simulator;

pub struct Questions<'a> {
    /// As the study gives it.
    simulator: &'a Simulator,
    variants: &'a Variants,
    backtest: Option<Backtest<'a>>,
}

impl<'a> Questions<'a> {
    /// Refuses any that cannot be answered, so that nobody waits for a fit to hear of it.
    pub fn new(
        inference: &Inference,
        route: Route,
        simulator: &'a Simulator,
        series: &'a Series,
        variants: &'a Variants,
    ) -> Result<Self> {
        let settings = inference.settings;
        let model = simulator.model();
        if !model.reports.is_empty() {
            Reporter::check(
                model,
                &inference.forecaster().problem.conditions,
                series.calendar,
            )?;
        }
        if let Some(paths) = settings.paths {
            reports::check_paths(&inference.forecaster(), paths as usize)?;
        }
        if settings.pointwise {
            rivals::check_likelihood(route, "`pointwise`")?;
        }
        for scenario in &variants.scenarios {
            scenarios::check(simulator, scenario)?;
        }
        rivals::check(&variants.rivals, settings)?;
        let backtest = settings
            .backtest
            .map(|it| Backtest::new(series, model.observed_columns(), it, "infer"));
        Ok(Self {
            simulator,
            variants,
            backtest: backtest.transpose()?,
        })
    }

    pub async fn answer(&self, tracer: &Tracer<'_>, fit: &Fit, report: &mut Report) -> Result<()> {
        let inference = tracer.inference;
        let context = inference.context;
        if !self.simulator.model().reports.is_empty()
            || inference.settings.of_the_fit() != *inference.settings
        {
            context
                .stage(
                    "forecast",
                    "Forecasting",
                    self.run_draws(tracer, fit, report),
                )
                .await?;
        }
        if let Some(backtest) = &self.backtest {
            backtest::run(backtest, self.simulator, inference, report).await?;
        }
        if !self.variants.rivals.is_empty() {
            rivals::compare(inference, fit, &self.variants.rivals, report).await?;
        }
        Ok(())
    }

    /// Those that need only the draws that are in hand.
    async fn run_draws(&self, tracer: &Tracer<'_>, fit: &Fit, report: &mut Report) -> Result<()> {
        let inference = tracer.inference;
        let draws = &fit.sample.draws;
        reports::add_reports(tracer, draws, report).await?;
        if let Some(ahead) = Ahead::new(tracer, draws).await? {
            ahead.add_to(tracer, report);
        }
        if let Some(paths) = inference.settings.paths {
            let table = reports::paths_table(tracer, draws, paths as usize).await?;
            report.tables.insert("draw_paths".into(), table);
        }
        if inference.settings.pointwise {
            let table = Pointwise::new(inference, fit, 0).await?.table(fit);
            report.tables.insert("log_likelihood".into(), table);
        }
        let scenarios = &self.variants.scenarios;
        if !scenarios.is_empty() {
            let baseline = Baseline::new(tracer, draws, scenarios).await?;
            baseline.compare(inference, scenarios, report).await?;
        }
        // Their tables stay, as the posterior's own do, but nothing is quoted from them.
        if report.fatal_check().is_some() {
            report.answers.clear();
        }
        Ok(())
    }
}
