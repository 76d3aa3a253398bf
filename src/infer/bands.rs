//! The posterior's bands over time: for the data, noise included, and for the states beyond them.

use super::draws::Draws;
use super::observed::Observed;
use crate::error::{Error, Result};
use crate::math::{Seed, quantile, significant, sorted};
use crate::model::Dynamics;
use crate::problem::Points;
use crate::simulate::{Record, Simulator, Smoother};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// A forecast has at least this many times, and at most ten times as many.
const TIMES: f64 = 200.0;
const RUNS: usize = 25 * crate::kernel::LANES;
/// Unless `until` is given, the forecast goes on for this share of the data's span.
const BEYOND: f64 = 0.25;

/// The `predictive` table, from data sets simulated at draws of the posterior.
pub fn predictive(simulator: &Simulator, observed: &Observed, replicates: &[Vec<f64>]) -> Table {
    table(simulator, &observed.columns, replicates)
}

/// The `forecast` table. Its times divide the data's usual spacing, so that evenly spaced rows are among them.
pub async fn forecast(
    simulator: &Rc<Simulator>,
    observed: &Observed,
    draws: &Draws,
    until: Option<f64>,
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let mut extended = Simulator::clone(simulator);
    let times = TIMES
        .min(20.0 * TIMES / extended.problem.conditions.len() as f64)
        .max(10.0);
    for condition in &mut extended.problem.conditions {
        let schedule = &condition.schedule;
        let span = until.map_or(
            (schedule.end() - schedule.start) * (1.0 + BEYOND),
            |until| (until - schedule.start).max(0.0),
        );
        let gaps = sorted(
            schedule
                .times
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .filter(|&gap| gap > 0.0),
        );
        let spacing = gaps.get(gaps.len() / 2).copied().unwrap_or(span);
        let step = (spacing / (times * spacing / span).ceil()).max(span / (10.0 * times));
        let inner = (0..(span / step - 1e-6).ceil() as u32)
            .map(|index| schedule.start + f64::from(index) * step);
        *condition = condition.at(
            simulator.model(),
            inner.chain([schedule.start + span]).collect(),
        );
    }
    let points = draws.spaced(RUNS);
    let points = points.iter().map(Vec::as_slice);
    let runs: Vec<_> = if simulator.model().dynamics() == Dynamics::Stochastic {
        following(
            simulator,
            &extended,
            observed,
            points.cycle().take(RUNS).collect(),
            seed,
            context,
        )
        .await?
    } else {
        let bank = extended
            .run(&points.collect(), Record::States, seed, false, context)
            .await?;
        bank.runs().map(|run| run.rows.to_vec()).collect()
    };
    Ok(table(&extended, &simulator.model().state_names(), &runs))
}

/// Runs at the times of `extended` that keep to the path that each replicate's data took.
async fn following(
    simulator: &Rc<Simulator>,
    extended: &Simulator,
    observed: &Observed,
    points: Points,
    seed: Seed,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    extended.size_of_run(points.count, Record::States)?;
    let mut cells = &observed.cells[..];
    let conditions = simulator
        .problem
        .conditions
        .iter()
        .zip(&extended.problem.conditions);
    let tasks = conditions.enumerate().map(|(index, (condition, shown))| {
        let own = cells
            .split_off(..condition.rows() * observed.columns.len())
            .expect("each row has its cells");
        Smoother {
            simulator: simulator.clone(),
            condition: index,
            cells: own.to_vec(),
            shown: shown.schedule.times.clone(),
            points: points.clone(),
            seed: seed.item(index),
        }
    });
    let parts = context.map(tasks).await?;
    Ok((0..points.count)
        .map(|run| parts.iter().flat_map(|part| &part[run]).copied().collect())
        .collect())
}

/// Refuses a forecast that would end before it began.
pub fn check_until(simulator: &Simulator, until: Option<f64>) -> Result<()> {
    let start = simulator
        .problem
        .conditions
        .iter()
        .map(|condition| condition.schedule.start)
        .fold(f64::INFINITY, f64::min);
    match until {
        Some(until) if until <= start => {
            let error = Error::new(format!(
                "`infer.until` is {until}, but the data start at {}.",
                significant(start, 6)
            ));
            Err(error.hint("Give the forecast's end in the data's own time."))
        }
        _ => Ok(()),
    }
}

/// `time`, then each column's median and 95% band over the runs, then `group` if there are several.
fn table(simulator: &Simulator, columns: &[String], runs: &[Vec<f64>]) -> Table {
    let mut table = Table::new().with_numbers("time", simulator.problem.times());
    for (column, name) in columns.iter().enumerate() {
        let band = |row: usize| {
            let values = sorted(runs.iter().map(|run| run[row * columns.len() + column]));
            // Once some runs have failed, those that are left would give a band that is too narrow.
            let is_sound = 40 * values.len() >= 39 * runs.len();
            [0.5, 0.025, 0.975].map(|share| {
                if is_sound {
                    quantile(&values, share)
                } else {
                    f64::NAN
                }
            })
        };
        let bands: Vec<_> = (0..table.rows()).map(band).collect();
        for (index, suffix) in ["", "_low", "_high"].iter().enumerate() {
            table = table.with_numbers(
                &format!("{name}{suffix}"),
                bands.iter().map(|band| band[index]),
            );
        }
    }
    let conditions = &simulator.problem.conditions;
    if conditions.len() < 2 {
        return table;
    }
    let names = conditions
        .iter()
        .flat_map(|condition| std::iter::repeat_n(&condition.name, condition.rows()));
    table.with_text("group", names)
}
