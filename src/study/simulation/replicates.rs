//! A run for each replicate, and the curves that are drawn through each one's rows.

use super::named::{replicate_of_each_row, with_replicates};
use super::one_run::{OneRun, one_run};
use super::span::{each_on_times, keep_running};
use crate::error::{Error, Result};
use crate::math::{Seed, count};
use crate::model::{Observation, Outcome};
use crate::simulate::{Record, Simulator};
use crate::study::SimulateSection;
use crate::table::{Table, Tables};
use crate::work::Context;

/// More replicates than this are run in one go, at even times. Following each one's steps sets up a solver for each.
const MOST_TRACED: usize = 24;
/// At even times, the replicates share about this many rows, but each has at least enough for a curve in a small panel.
const ROWS_OF_ALL: f64 = 12_000.0;
const FEWEST_ROWS: f64 = 40.0;
const MOST_ROWS: f64 = 1000.0;

/// One run of each replicate, with `group` in its tables if there are several.
pub async fn each_run(
    mut simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<OneRun> {
    if simulator.problem.conditions.len() == 1 {
        return one_run(simulator, section, point, seed, context).await;
    }
    let dropped = keep_running(&mut simulator, section);
    let mut run = match simulator.problem.conditions.len() {
        ..=MOST_TRACED => traced(simulator, section, point, seed, context).await?,
        _ => at_even_times(simulator, section, point, seed, context).await?,
    };
    run.notes.extend((dropped > 0).then(|| {
        format!(
            "`until` and `every` leave no room for a run of {}.",
            count(dropped, "replicate")
        )
    }));
    Ok(run)
}

async fn traced(
    mut simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<OneRun> {
    let mut all = OneRun::default();
    let mut path = Table::new();
    let mut has_path = false;
    let conditions = std::mem::take(&mut simulator.problem.conditions);
    for (index, condition) in conditions.into_iter().enumerate() {
        let name = condition.name.clone();
        let named = |table: Table| {
            let names = std::iter::repeat_n(&name, table.rows());
            table.with_groups(names)
        };
        let mut own = simulator.clone();
        own.problem.conditions = vec![condition];
        let run = one_run(own, section, point, seed.item(index), context).await?;
        has_path |= run.path.is_some();
        path.append(named(run.path.unwrap_or_else(|| run.trajectory.clone())));
        all.trajectory.append(named(run.trajectory));
        for note in run.notes {
            if !all.notes.contains(&note) {
                all.notes.push(note);
            }
        }
        all.failure = all.failure.or(run.failure.map(|it| within(it, &name)));
    }
    all.path = has_path.then_some(path);
    Ok(all)
}

async fn at_even_times(
    simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<OneRun> {
    let simulator = on_shared_rows(simulator, section)?;
    let bank = simulator.run_at(point, 1, Record::States, seed.stage("simulate"), context);
    let bank = bank.await?;
    let mut run = OneRun {
        trajectory: bank.rows_table(),
        ..OneRun::default()
    };
    let names = replicate_of_each_row(&simulator);
    if let Err(error) = bank.statuses[0].explain(simulator.model()) {
        let mut rows = names.clone().zip(bank.rows.chunks(bank.columns.len()));
        let failed = rows.find(|(_, row)| row.iter().any(|value| value.is_nan()));
        run.failure = Some(match failed {
            Some((name, _)) => within(error, name),
            None => error,
        });
    }
    run.trajectory = run.trajectory.with_groups(names);
    run.notes.extend(section.every.is_none().then(|| {
        format!("With over {MOST_TRACED} replicates the rows are evenly spaced, and may miss a quick change. `every` sets their spacing.")
    }));
    Ok(run)
}

fn within(error: Error, replicate: &str) -> Error {
    Error {
        message: format!("{} That is in the replicate `{replicate}`.", error.message),
        ..error
    }
}

fn on_shared_rows(simulator: Simulator, section: &SimulateSection) -> Result<Simulator> {
    let rows = ROWS_OF_ALL / simulator.problem.conditions.len() as f64;
    each_on_times(simulator, section, rows.clamp(FEWEST_ROWS, MOST_ROWS))
}

/// The table `curves`, if it has a column: each walk and each formula of walks, and where there are several replicates
/// the centre of each observed column that is neither a state nor a change.
pub async fn curves(
    simulator: &Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Tables> {
    let model = simulator.model();
    let has_replicates = simulator.problem.conditions.len() > 1;
    let is_drawn = |it: &&Observation| {
        has_replicates && !model.is_change(&it.outcome) && !model.state_names().contains(&it.column)
    };
    let observed = model.observations.iter().filter(is_drawn).cloned();
    let table = centres(simulator, observed.collect(), section, point, seed, context).await?;
    Ok(table.into_iter().map(|it| ("curves".into(), it)).collect())
}

/// Each walk and each formula of walks over time, if the model has any.
pub async fn walks(
    simulator: &Simulator,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Option<Table>> {
    let section = SimulateSection::default();
    centres(simulator, Vec::new(), &section, point, seed, context).await
}

/// The same, after the centres of some observations.
async fn centres(
    simulator: &Simulator,
    mut drawn: Vec<Observation>,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Option<Table>> {
    drawn.extend(simulator.model().curves.iter().map(|curve| Observation {
        column: curve.name.clone(),
        place: curve.place,
        outcome: Outcome::Exactly(curve.node),
        is_censored: [false; 2],
    }));
    if drawn.is_empty() {
        return Ok(None);
    }
    let mut simulator = simulator.clone();
    simulator.problem.model.observations = drawn;
    simulator.problem.model.lags.clear();
    keep_running(&mut simulator, section);
    let simulator = on_shared_rows(simulator, section)?;
    let bank = simulator.run_at(point, 1, Record::Centres, seed.stage("simulate"), context);
    Ok(Some(with_replicates(bank.await?.rows_table(), &simulator)))
}
