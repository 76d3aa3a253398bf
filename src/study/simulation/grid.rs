//! A run at each point of a grid over the prior.

use super::span::on_times;
use super::stateless::runs_at_any_time;
use crate::error::Result;
use crate::math::{Seed, with_separators};
use crate::model::Model;
use crate::problem::Points;
use crate::report::{Finding, Kind, Report, Simulation, runs::Runs};
use crate::simulate::{Bank, Quota, Record, Simulator, Status};
use crate::study::{SimulateSection, times};
use crate::work::Context;

/// Unless `every` is given, about how many rows each run has. There are many runs, so they are fewer than for one.
const ROWS_IN_A_GRID: f64 = 100.0;
/// Unless `until` is given, about how many cycles each run completes.
const CYCLES_IN_A_GRID: usize = 100;

pub async fn grid(
    mut simulator: Simulator,
    section: &SimulateSection,
    points: &Points,
    seed: Seed,
    context: &Context,
) -> Result<Report> {
    let model = simulator.model().clone();
    let record = match (&model.cycles, section.until) {
        (Some(_), Some(until)) => {
            let start = simulator.problem.conditions[0].schedule.start;
            times::spaced("simulate", start, until, until - start)?;
            Record::Cycles(Quota::all_within(until - start))
        }
        (Some(_), None) => Record::Cycles(Quota::all_within(
            simulator
                .quota_for_about(CYCLES_IN_A_GRID, context)
                .await?
                .duration,
        )),
        (None, _) => {
            if runs_at_any_time(&model)
                && (section.until.is_some() || section.every.is_some() || simulator.span() == 0.0)
            {
                simulator = on_times(simulator, section, ROWS_IN_A_GRID)?;
            }
            if model.observations.is_empty() {
                Record::States
            } else {
                Record::Observations
            }
        }
    };
    let bank = simulator
        .run(points, record, seed.stage("grid"), true, context)
        .await?;
    let table = bank.to_table();
    let count = with_separators(points.count);
    let rows = with_separators(table.rows());
    Ok(Report {
        kind: Kind::Simulate(Simulation::Grid),
        headline: format!(
            "The grid's {count} runs gave {rows} {}.",
            if model.cycles.is_some() {
                "cycles"
            } else {
                "rows"
            }
        ),
        checks: vec![Finding::Runs(failures(&bank, &model)?).into()],
        tables: [("bank".into(), table), ("runs".into(), bank.runs_table())].into(),
        ..Report::default()
    })
}

/// What became of the runs. If every one failed, the first's error.
pub(super) fn failures(bank: &Bank, model: &Model) -> Result<Runs> {
    let failures: Vec<_> = bank
        .statuses
        .iter()
        .filter(|status| !matches!(status, Status::Ok | Status::NoCycles))
        .collect();
    Ok(
        match failures
            .first()
            .map_or(Ok(()), |status| status.explain(model))
        {
            Ok(()) => Runs::Finished,
            Err(error) if failures.len() == bank.statuses.len() => return Err(error),
            Err(first) => Runs::Failed {
                count: failures.len(),
                first,
            },
        },
    )
}
