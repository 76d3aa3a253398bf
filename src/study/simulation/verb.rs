//! The Simulate verb: one run, or one at each point of a grid.

use super::grid::grid;
use super::named::with_replicates;
use super::one_run::changes;
use super::replicates::{curves, each_run};
use super::reports::add_reports;
use super::span::{late_events, on_times};
use super::spread::add_spread;
use super::stateless::stateless_runs;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{Seed, count, significant, with_separators};
use crate::model::foremost;
use crate::problem::Prior;
use crate::report::{Kind, Report, Simulation};
use crate::simulate::{Bank, Record, Simulator};
use crate::study::{SimulateSection, times, values};
use crate::table::Table;
use crate::work::Context;

/// How many rows show what a model without states gives.
const STATELESS_ROWS: usize = 1000;
/// For estimates of time: what a step of one state costs in a browser, and how many steps an adaptive run may take.
const SECONDS_PER_STEP: f64 = 3e-9;
const ADAPTIVE_STEPS: f64 = 1e4;
/// Fewer runs than this take no less time, since they share a vector.
const LEAST_RUNS: usize = 4;

/// `data` are those that the simulator was made for.
pub async fn run(
    simulator: Simulator,
    data: Option<&Series>,
    section: &SimulateSection,
    seed: Seed,
    context: &Context,
) -> Result<Report> {
    let mut prior = Prior::new(simulator.model());
    values::check(&section.values, &prior.names)?;
    if let Some(spacing) = section.grid {
        if !section.values.is_empty() {
            let error = Error::new("`[simulate]` has both `values` and `grid`.");
            return Err(error.hint("A grid varies every unknown, so keep one of them."));
        }
        if section.runs.is_some() {
            let error = Error::new("`[simulate]` has both `runs` and `grid`.");
            return Err(error.hint("A grid has one run at each point, so keep one of them."));
        }
        let has_reports = !simulator.model().reports.is_empty();
        let mut report = grid(simulator, section, &prior.mesh(spacing)?, seed, context).await?;
        let note = "A grid does not work out `report` lines. A sweep over `simulate.values` does.";
        report.notes.extend(has_reports.then(|| note.into()));
        return Ok(report);
    }
    let point = values::point(simulator.model(), &mut prior, &section.values)?;
    let mut report = match simulator.model().states.is_empty() {
        true => repeated(&simulator, section, &point, seed, context).await?,
        false => trajectory(&simulator, section, &point, seed, context).await?,
    };
    let calendar = data.and_then(|series| series.calendar);
    let end = report.tables[0]
        .numbers("time")
        .and_then(|times| times.iter().copied().reduce(f64::max));
    let ran = match (end, calendar) {
        (Some(end), None) => format!("to t = {}", significant(end, 6)),
        (Some(end), Some(_)) => format!("to {}", times::time_in_words(end, calendar)),
        (None, _) => format!("{} times", with_separators(report.tables[0].rows())),
    };
    let ran = match section.runs.map(|runs| runs as usize) {
        Some(runs) => {
            add_spread(
                &mut report,
                simulator.clone(),
                section,
                &point,
                runs,
                seed,
                context,
            )
            .await?;
            format!("{} times {ran}", with_separators(runs))
        }
        None => ran,
    };
    let ran = match simulator.problem.conditions.len() {
        1 => ran,
        replicates => format!("{ran} in {}", count(replicates, "replicate")),
    };
    add_reports(&simulator, &point, calendar, &mut report, context).await?;
    let at = values::describe(&prior.names, &point, &section.values);
    report.headline = format!("The model ran {ran}{at}.");
    // With timed data, the review of their rows tells of events after them.
    if let Some(end) = end.filter(|_| simulator.span() == 0.0) {
        let late = late_events(simulator.model(), end, calendar);
        report.notes.extend(late);
    }
    if let Some(series) = data {
        let fit = values::fit(&simulator.problem, series, &point, seed, context).await?;
        // A filter takes a moment, and is noisy far from the data, so it waits for a point that was chosen.
        let is_chosen = |name: &String| values::given(&section.values, name).is_some();
        if fit.is_empty() && prior.names.iter().all(is_chosen) {
            let fit = values::filtered_fit(&simulator, series, &point, seed, context).await?;
            report.tables.extend(fit.map(|fit| ("fit".into(), fit)));
        }
        report.tables.extend(fit);
    }
    Ok(report)
}

async fn trajectory(
    simulator: &Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Report> {
    let run = each_run(simulator.clone(), section, point, seed, context).await?;
    if let Some(error) = run.failure {
        return Err(error);
    }
    let tables = [("trajectory".into(), run.trajectory)]
        .into_iter()
        .chain(run.path.map(|path| ("path".into(), path)))
        .chain(changes(simulator, point, seed, context).await?)
        .chain(curves(simulator, section, point, seed, context).await?);
    Ok(Report {
        kind: Kind::Simulate(Simulation::Trajectory),
        notes: run.notes,
        tables: tables.collect(),
        ..Report::default()
    })
}

async fn repeated(
    simulator: &Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Report> {
    let record = Record::Observations;
    let own = simulator.clone();
    let (bank, own) =
        stateless_runs(own, section, point, record, STATELESS_ROWS, seed, context).await?;
    for status in &bank.statuses {
        status.explain(simulator.model())?;
    }
    Ok(Report {
        kind: Kind::Simulate(Simulation::Repeated),
        tables: [("bank".into(), with_replicates(of_rows(&bank), &own))].into(),
        ..Report::default()
    })
}

/// The `bank` table, without a column for each of very many levels.
fn of_rows(bank: &Bank) -> Table {
    let mut table = Table::new();
    let rows = bank.rows_table();
    for name in foremost(bank.unknowns.iter().map(String::as_str)) {
        let place = bank.unknowns.iter().position(|it| it == name);
        let value = place.map_or(f64::NAN, |place| bank.points.get(0)[place]);
        table = table.with_numbers(name, std::iter::repeat_n(value, rows.rows()));
    }
    table.columns.extend(rows.columns);
    table
}

/// Roughly how long the section takes one worker in a browser.
pub fn seconds(simulator: Simulator, section: &SimulateSection) -> Result<f64> {
    let runs = section
        .grid
        .map_or(Ok(section.runs.unwrap_or(1) as usize), |spacing| {
            Prior::new(simulator.model())
                .mesh(spacing)
                .map(|mesh| mesh.count)
        })?;
    let simulator = on_times(simulator, section, 1.0)?;
    let is_stepped = simulator.counts_steps() || simulator.model().cycles.is_some();
    let steps = if is_stepped {
        simulator.span() / simulator.step()
    } else {
        ADAPTIVE_STEPS
    };
    Ok(SECONDS_PER_STEP
        * steps
        * simulator.model().states.len() as f64
        * runs.max(LEAST_RUNS) as f64)
}
