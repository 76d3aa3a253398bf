//! The posterior's bands over time: for the data, noise included, and for the states beyond them.

use super::draws::Draws;
use super::observed::Observed;
use crate::error::{Error, Result};
use crate::math::{Seed, quantile, significant, sorted};
use crate::model::Dynamics;
use crate::problem::{Condition, Points};
use crate::simulate::{Record, Simulator, Smoother};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// A forecast has at least this many times, unless there are many replicates.
const TIMES: f64 = 200.0;
/// Many replicates share about this many times, but each keeps a few.
const TIMES_OF_ALL: f64 = 20.0 * TIMES;
const FEWEST_TIMES: f64 = 10.0;
/// To fall on closely spaced rows, a forecast may have up to this many times as many.
const MOST_REFINEMENT: f64 = 10.0;
/// A time within this many steps of the end is the end.
const ROUNDING: f64 = 1e-6;
/// Whole blocks of lanes, and enough of them to place a 95% band.
const RUNS: usize = 25 * crate::kernel::LANES;
/// Unless `until` is given, the forecast goes on for this share of the data's span.
const BEYOND: f64 = 0.25;
/// The suffix of each of a band's columns, and its quantile.
const BAND: [(&str, f64); 3] = [("", 0.5), ("_low", 0.025), ("_high", 0.975)];
/// There is no band once more than one run in this many has failed. Those runs could be the whole of one tail.
const RUNS_PER_FAILURE: usize = 40;

/// The `predictive` table, from data sets simulated at draws of the posterior.
pub fn predictive(simulator: &Simulator, observed: &Observed, replicates: &[Vec<f64>]) -> Table {
    table(simulator, &observed.columns, replicates)
}

/// The same runs, with rows at the forecast's times. Those divide the data's usual spacing, so that evenly spaced rows
/// are among them.
pub fn at_forecast_times(simulator: &Simulator, until: Option<f64>) -> Simulator {
    let model = simulator.model();
    let mut extended = simulator.clone();
    let conditions = &mut extended.problem.conditions;
    let count = (TIMES_OF_ALL / conditions.len() as f64).clamp(FEWEST_TIMES, TIMES);
    for condition in conditions {
        let mut times = forecast_times(condition, until, count);
        if let Some(map) = &model.map {
            let start = condition.schedule.start;
            for time in &mut times {
                *time = start + ((*time - start) / map.step + ROUNDING).floor() * map.step;
            }
            times.dedup();
        }
        *condition = condition.at(model, times);
    }
    extended
}

/// The `forecast` table, where no exact filter gives paths.
pub async fn forecast(
    simulator: &Rc<Simulator>,
    observed: &Observed,
    draws: &Draws,
    until: Option<f64>,
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let extended = at_forecast_times(simulator, until);
    let points = draws.spaced(RUNS);
    let points = points.iter().map(Vec::as_slice);
    let runs: Vec<_> = if simulator.model().dynamics() == Dynamics::Stochastic {
        smoothed_runs(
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

/// How long a forecast is, for a run from `start` whose last row is at `last`.
pub fn forecast_span(start: f64, last: f64, until: Option<f64>) -> f64 {
    match until {
        Some(until) => (until - start).max(0.0),
        None => (last - start) * (1.0 + BEYOND),
    }
}

/// At least `count` evenly spaced times, from the start to the forecast's end.
fn forecast_times(condition: &Condition, until: Option<f64>, count: f64) -> Vec<f64> {
    let schedule = &condition.schedule;
    let start = schedule.start;
    let span = forecast_span(start, schedule.end(), until);
    let gaps = schedule.times.windows(2).map(|pair| pair[1] - pair[0]);
    let gaps = sorted(gaps.filter(|&gap| gap > 0.0));
    let usual_gap = gaps.get(gaps.len() / 2).copied().unwrap_or(span);
    let steps_per_gap = (count * usual_gap / span).ceil();
    let step = (usual_gap / steps_per_gap).max(span / (MOST_REFINEMENT * count));
    let steps = (span / step - ROUNDING).ceil() as u32;
    let before_end = (0..steps).map(|index| start + f64::from(index) * step);
    before_end.chain([start + span]).collect()
}

/// Runs at the times of `extended` that keep to the path that each replicate's data took.
async fn smoothed_runs(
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
        let first = observed.cells.len() - cells.len();
        let own = cells
            .split_off(..condition.rows() * observed.columns.len())
            .expect("each row has its cells");
        Smoother {
            simulator: simulator.clone(),
            condition: index,
            cells: own.to_vec(),
            limits: observed.limits.of_cells(first..first + own.len()),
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
pub fn table(simulator: &Simulator, columns: &[String], runs: &[Vec<f64>]) -> Table {
    let mut table = Table::new().with_numbers("time", simulator.problem.times());
    for (column, name) in columns.iter().enumerate() {
        let at_row = |row: usize| band(runs, row * columns.len() + column);
        let bands: Vec<_> = (0..table.rows()).map(at_row).collect();
        for (index, (suffix, _)) in BAND.iter().enumerate() {
            let values = bands.iter().map(|band| band[index]);
            table = table.with_numbers(&format!("{name}{suffix}"), values);
        }
    }
    let conditions = &simulator.problem.conditions;
    if conditions.len() < 2 {
        return table;
    }
    let names = conditions
        .iter()
        .flat_map(|condition| std::iter::repeat_n(&condition.name, condition.rows()));
    table.with_groups(names)
}

/// The quantiles of [`BAND`] at one place in the runs.
fn band(runs: &[Vec<f64>], place: usize) -> [f64; 3] {
    let values = sorted(runs.iter().map(|run| run[place]));
    let failures = runs.len() - values.len();
    if failures * RUNS_PER_FAILURE > runs.len() {
        return [f64::NAN; 3];
    }
    BAND.map(|(_, share)| quantile(&values, share))
}
