//! The Simulate verb: one run, or one at each point of a grid.

use super::{SimulateSection, times, values};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{Seed, round_step, significant, with_separators};
use crate::model::{Dynamics, Model};
use crate::problem::{Points, Prior};
use crate::report::{Finding, Kind, Report, Simulation, runs::Runs};
use crate::simulate::{Quota, Record, Simulator, Status};
use crate::table::{Table, Tables};
use crate::work::Context;

/// Unless the study or its data say otherwise, a run lasts this many of the model's quickest time scale.
const SPAN: f64 = 50.0;
const SPAN_OF_CYCLES: f64 = 200.0;
/// How many runs show what a model without states gives.
const STATELESS_RUNS: usize = 1000;
/// The length of a run in which nothing moves, so that no time scale tells one.
const SPAN_AT_REST: f64 = 10.0;
/// More rows than a figure can show.
pub const SHOWN_ROWS: usize = 5000;
/// Unless `every` is given, about how many rows a run has: enough for a smooth curve, and fewer where there are many runs.
const ROWS_OF_A_RUN: f64 = 1000.0;
const ROWS_IN_A_GRID: f64 = 100.0;
/// Unless `until` is given, about how many cycles each run of a grid completes.
const CYCLES_IN_A_GRID: usize = 100;
/// For estimates of time: what a step of one state costs in a browser, and how many steps an adaptive run may take.
const SECONDS_PER_STEP: f64 = 3e-9;
const ADAPTIVE_STEPS: f64 = 1e4;
/// Fewer runs than this take no less time, since they share a vector.
const LEAST_RUNS: usize = 4;

pub fn natural_span(simulator: &Simulator) -> f64 {
    let span = simulator.time_scale
        * if simulator.model().cycles.is_some() {
            SPAN_OF_CYCLES
        } else {
            SPAN
        };
    if span.is_finite() {
        round_step(span)
    } else {
        SPAN_AT_REST
    }
}

/// The simulator on one course, at the times that the section asks for.
pub fn on_times(
    mut simulator: Simulator,
    section: &SimulateSection,
    rows: f64,
) -> Result<Simulator> {
    simulator.problem.conditions.truncate(1);
    let start = simulator.problem.conditions[0].schedule.start;
    let span = simulator.span();
    let until = section.until.unwrap_or(
        start
            + if span > 0.0 {
                span
            } else {
                natural_span(&simulator)
            },
    );
    simulator.problem.set_times(vec![until]);
    let problem = &simulator.problem;
    let given_step = problem.solver.step.filter(|_| problem.has_fixed_steps());
    let finest = given_step.unwrap_or(0.0);
    let every = section.every.unwrap_or(
        round_step((until - start) / rows)
            .max(finest)
            .min(until - start),
    );
    simulator
        .problem
        .set_times(times::spaced("simulate", start, until, every)?);
    Ok(simulator)
}

/// Without states, a model's inputs belong to the data's rows, so it has values only there.
pub fn runs_at_any_time(model: &Model) -> bool {
    model.dynamics() != Dynamics::Static || (model.is_timed() && model.inputs.is_empty())
}

/// One run's table: the trajectory or, for a model without states, a bank of its observations.
pub async fn one_run(
    simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<(&'static str, Table)> {
    let has_states = simulator.model().dynamics() != Dynamics::Static;
    let simulator = if runs_at_any_time(simulator.model()) {
        on_times(simulator, section, ROWS_OF_A_RUN)?
    } else {
        simulator
    };
    let (runs, record) = match has_states {
        true => (1, Record::States),
        false => (
            STATELESS_RUNS.div_ceil(simulator.problem.conditions[0].rows()),
            Record::Observations,
        ),
    };
    let bank = simulator
        .run(
            &Points::repeat(point, runs),
            record,
            seed.stage("simulate"),
            false,
            context,
        )
        .await?;
    bank.statuses
        .iter()
        .try_for_each(|status| status.explain(simulator.model()))?;
    Ok(if has_states {
        ("trajectory", bank.rows_table())
    } else {
        ("bank", bank.to_table())
    })
}

/// The table `changes`: what one run expects, at the data's times, of each column that is a `change`.
pub async fn changes(
    simulator: &Simulator,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Tables> {
    let model = simulator.model();
    let is_change = |name: &str| {
        model
            .observations
            .iter()
            .any(|it| it.column == name && model.is_change(&it.outcome))
    };
    if simulator.span() == 0.0 || !model.observations.iter().any(|it| is_change(&it.column)) {
        return Ok(Tables::new());
    }
    let mut simulator = simulator.clone();
    simulator.problem.conditions.truncate(1);
    let bank = simulator
        .run(
            &Points::repeat(point, 1),
            Record::Centres,
            seed.stage("simulate"),
            false,
            context,
        )
        .await?;
    let mut table = bank.rows_table().thinned(SHOWN_ROWS);
    table
        .columns
        .retain(|name, _| name == "time" || is_change(name));
    Ok([("changes".into(), table)].into())
}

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
        return grid(simulator, section, &prior.mesh(spacing)?, seed, context).await;
    }
    let point = values::point(&mut prior, &section.values)?;
    let changes = changes(&simulator, &point, seed, context).await?;
    let simulation = if simulator.model().states.is_empty() {
        Simulation::Repeated
    } else {
        Simulation::Trajectory
    };
    let (name, table) = one_run(simulator.clone(), section, &point, seed, context).await?;
    let fit = match data {
        Some(series) => values::fit(&simulator.problem, series, &point, seed, context).await?,
        None => Tables::new(),
    };
    let mut headline = match table.numbers("time").and_then(|times| times.last()) {
        Some(&end) => match data.and_then(|series| series.calendar) {
            None => format!("The model ran to t = {}", significant(end, 6)),
            calendar => format!("The model ran to {}", times::time_in_words(end, calendar)),
        },
        None => format!("The model ran {} times", with_separators(STATELESS_RUNS)),
    };
    headline += &values::describe(&prior.names, &point, &section.values);
    let tables = [(name.into(), table)]
        .into_iter()
        .chain(changes)
        .chain(fit)
        .collect();
    Ok(Report {
        kind: Kind::Simulate(simulation),
        headline: headline + ".",
        tables,
        ..Report::default()
    })
}

async fn grid(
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
    let failures: Vec<_> = bank
        .statuses
        .iter()
        .filter(|status| !matches!(status, Status::Ok | Status::NoCycles))
        .collect();
    let runs = match failures
        .first()
        .map_or(Ok(()), |status| status.explain(&model))
    {
        Ok(()) => Runs::Finished,
        Err(error) if failures.len() == points.count => return Err(error),
        Err(first) => Runs::Failed {
            count: failures.len(),
            first,
        },
    };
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
        checks: vec![Finding::Runs(runs).into()],
        tables: [("bank".into(), table), ("runs".into(), bank.runs_table())].into(),
        ..Report::default()
    })
}

/// Roughly how long the section takes one worker in a browser.
pub fn seconds(simulator: Simulator, section: &SimulateSection) -> Result<f64> {
    let runs = section.grid.map_or(Ok(1), |spacing| {
        Prior::new(simulator.model())
            .mesh(spacing)
            .map(|mesh| mesh.count)
    })?;
    let simulator = on_times(simulator, section, 1.0)?;
    let is_stepped = simulator.problem.has_fixed_steps() || simulator.model().cycles.is_some();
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
