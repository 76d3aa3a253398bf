//! Data made by running a model at a stated truth.

use super::dated::with_times;
use super::design::{Blank, Design};
use super::rows::{Observed, namesakes};
use super::truth::{Truth, true_model};
use crate::data::{Series, Wanted};
use crate::error::{Error, Result};
use crate::math::{Seed, sd, sorted};
use crate::model::{Model, Outcome};
use crate::problem::{Form, Problem};
use crate::simulate::{Bank, Quota, Record, Simulator};
use crate::solve::MAX_STEPS;
use crate::study::format::{DataSection, Study};
use crate::study::{simulation, times};
use crate::table::{Column, Table};
use crate::work::Context;
use indexmap::IndexMap;
use rand::RngExt;
use rand_distr::StandardNormal;

const DEFAULT_ROWS: u32 = 20;
const MAX_ROWS: u32 = 1_000_000;
/// Timed rows are so many intervals apart unless the study says otherwise.
const DEFAULT_INTERVALS: f64 = 100.0;
/// A run that takes so many steps without completing a cycle has stopped cycling.
const STEPS_WITHOUT_A_CYCLE: f64 = 1e6;
/// Beyond this, noise would overflow the values that it is added to.
const LARGEST_NOISE: f64 = 1e300;

pub async fn make(
    study: &Study,
    section: &DataSection,
    fitted: &Model,
    wanted: &Wanted,
    context: &Context,
) -> Result<Observed> {
    let (section, calendar) = with_times(section, &study.dates)?;
    let section = &section;
    let model = true_model(study, section, calendar, None)?;
    let timed = model.is_timed();
    if timed != wanted.timed {
        return Err(Error::new(
            "Only one of the study's model and the data's model has rows with times.",
        )
        .hint("Give them the same `observe` lines."));
    }
    let start = start(section, &model)?;
    let design = Design::new(section, [&model, fitted], start)?;
    let times = row_times(study, section, &model, &design, start)?;
    let Blank {
        mut series,
        is_measured,
    } = design.rows(&model, start, &times)?;
    series.calendar = calendar.filter(|_| timed);
    series.is_dated = series.calendar.is_some();
    series.at_events = section.mapping.at_events;

    let span = [start, times[times.len() - 1]];
    let model = match model.walks.is_empty() {
        true => model,
        false => true_model(study, section, calendar, Some(span))?,
    };
    let simulator = Simulator::new(Problem::new(model, study.solver.clone(), Some(&series))?)?;
    let seed = Seed(section.seed.unwrap_or(study.seed)).stage("data");
    let mut truth = Truth::new(simulator, fitted, &section.truth, seed)?;
    let context = &context.watched_by(drop);
    truth.walks = simulation::walks(&truth.simulator, &truth.point, seed, context).await?;
    series.notes = truth.assumptions(&section.truth);

    let (inputs, required): (Vec<_>, _) =
        (wanted.required.iter().cloned()).partition(|name| design.has_input(name));
    let wanted = Wanted {
        required,
        ..wanted.clone()
    };
    let mut columns = measure(&truth, series.rows(), &wanted, context).await?;
    for values in columns.values_mut() {
        let idle = values.iter_mut().zip(&is_measured).filter(|(_, it)| !**it);
        idle.for_each(|(value, _)| *value = f64::NAN);
    }
    add_noise(section, &mut columns, seed.stage("noise"))?;
    columns.extend(
        inputs
            .iter()
            .filter_map(|it| series.columns.shift_remove_entry(it)),
    );
    series.columns = columns;
    drop_degenerate(fitted, &mut series);
    Ok(Observed {
        series,
        recording: None,
        namesakes: namesakes(fitted),
        truth: Some(truth),
    })
}

/// The wanted columns, in so many rows.
async fn measure(
    truth: &Truth,
    rows: usize,
    wanted: &Wanted,
    context: &Context,
) -> Result<IndexMap<String, Vec<f64>>> {
    let simulator = &truth.simulator;
    let model = simulator.model();
    let (runs, record) = match simulator.problem.form() {
        Form::Cycles => {
            let quota = Quota {
                transient: Quota::TRANSIENT,
                least: rows,
                duration: 0.0,
                patience: STEPS_WITHOUT_A_CYCLE * simulator.step(),
                limit: MAX_STEPS * simulator.step(),
            };
            (1, Record::Cycles(quota))
        }
        Form::Rows => (rows, Record::Observations),
        Form::Series => (1, Record::Observations),
    };
    let mut names = wanted.optional.iter().chain(&wanted.required);
    let observes_states = names.any(|name| !simulator.columns(record).contains(name));
    let of_states = (observes_states && model.is_timed()).then_some(Record::States);
    let mut columns = IndexMap::new();
    for record in [record].into_iter().chain(of_states) {
        let bank = simulator.run_at(&truth.point, runs, record, truth.seed, context);
        take_columns(&bank.await?, model, wanted, &mut columns)?;
    }
    if let Some(name) = wanted
        .required
        .iter()
        .chain(wanted.optional.iter().filter(|_| columns.is_empty()))
        .find(|&name| !columns.contains_key(name))
    {
        return Err(
            Error::new(format!("The data's model gives no column `{name}`.")).hint(
                "Give it a state or an `observe` line of that name, or list it under `inputs`.",
            ),
        );
    } else if columns.is_empty() {
        return Err(
            Error::new("The model observes nothing, so there are no data to simulate.")
                .hint("Add an `observe` line."),
        );
    }
    Ok(columns)
}

/// Lognormal noise about a state that is still zero gives a zero, which it could never be fitted to.
fn drop_degenerate(model: &Model, series: &mut Series) {
    for observation in &model.observations {
        let is_positive = matches!(&observation.outcome, Outcome::From(law) if !law.family.closed && law.family.support[0] == "0");
        let values = series
            .columns
            .get_mut(&observation.column)
            .filter(|_| is_positive)
            .into_iter()
            .flatten();
        values
            .filter(|value| **value == 0.0)
            .for_each(|value| *value = f64::NAN);
    }
}

/// The model that the data are simulated from, and its first replicate at its start.
pub fn simulated_from(study: &Study, section: &DataSection) -> Result<(Model, Series)> {
    let (section, calendar) = with_times(section, &study.dates)?;
    let model = true_model(study, &section, calendar, None)?;
    let start = start(&section, &model)?;
    let fitted = Model::parse(&study.model)?;
    let pilot = Design::new(&section, [&model, &fitted], start)?.pilot(&model, start);
    Ok((model, pilot))
}

fn start(section: &DataSection, model: &Model) -> Result<f64> {
    if !model.is_timed() {
        return Ok(0.0);
    }
    let given = section
        .mapping
        .start_time()
        .map(|start| start.0.parse().ok().filter(|start: &f64| start.is_finite()));
    let given = given
        .map(|start| {
            start.ok_or_else(|| {
                Error::new("For simulated data, `start` must be a number or a date.")
            })
        })
        .transpose()?;
    Ok(given.unwrap_or_else(|| section.times.iter().flatten().copied().fold(0.0, f64::min)))
}

/// When each replicate is measured. Rows without times are all at the start.
fn row_times(
    study: &Study,
    section: &DataSection,
    model: &Model,
    design: &Design,
    start: f64,
) -> Result<Vec<f64>> {
    let rows = section.rows.unwrap_or(DEFAULT_ROWS);
    let given_times = section.times.is_some() || section.until.is_some() || section.every.is_some();
    if !model.is_timed() && given_times {
        return Err(
            Error::new("Each row of this model is a cycle or a run, with no time.")
                .hint("Under `[data]`, give `rows`."),
        );
    } else if !(1..=MAX_ROWS).contains(&rows) {
        return Err(Error::new(
            "`rows` under `[data]` must be from 1 to the limit of 1,000,000.",
        ));
    } else if !model.is_timed() {
        return Ok(vec![start; rows as usize]);
    }
    let is_in_run = |time: &f64| (start..f64::INFINITY).contains(time);
    let until = match (&section.times, section.until) {
        (Some(times), None) if !times.is_empty() && times.iter().all(is_in_run) => {
            return Ok(sorted(times.iter().copied()));
        }
        (Some(_), None) => {
            return Err(Error::new(
                "`times` under `[data]` must list finite times, none before `start`.",
            ));
        }
        (Some(_), Some(_)) => {
            return Err(
                Error::new("`[data]` has both `times` and `until`.").hint("Keep one of them.")
            );
        }
        (None, Some(until)) => until,
        (None, None) => {
            let pilot = design.pilot(model, start);
            let problem = Problem::new(model.clone(), study.solver.clone(), Some(&pilot))?;
            let simulator = Simulator::new(problem)?;
            let span = simulation::default_span(&simulator, study.simulate.as_ref(), start);
            let least = design.least_span(start).max(section.every.unwrap_or(0.0));
            start + span.max(least)
        }
    };
    let intervals = section
        .rows
        .map_or(DEFAULT_INTERVALS, |rows| f64::from(rows.max(2) - 1));
    let every = section.every.unwrap_or((until - start) / intervals);
    times::spaced("data", start, until, every)
}

fn take_columns(
    bank: &Bank,
    model: &Model,
    wanted: &Wanted,
    columns: &mut IndexMap<String, Vec<f64>>,
) -> Result<()> {
    let failure = bank
        .statuses
        .iter()
        .try_for_each(|status| status.explain(model));
    failure.map_err(|error| Error {
        message: format!("No data could be simulated at the truth. {}", error.message),
        ..error
    })?;
    for (name, column) in Table::from_rows(&bank.columns, &bank.rows).columns {
        if let (true, Column::Numbers(values)) = (
            wanted.required.contains(&name) || wanted.optional.contains(&name),
            column,
        ) {
            columns.entry(name).or_insert(values);
        }
    }
    Ok(())
}

fn add_noise(
    section: &DataSection,
    columns: &mut IndexMap<String, Vec<f64>>,
    seed: Seed,
) -> Result<()> {
    let [absolute, relative] =
        [section.noise, section.relative_noise].map(|noise| noise.unwrap_or(0.0));
    if ![absolute, relative]
        .iter()
        .all(|noise| (0.0..LARGEST_NOISE).contains(noise))
    {
        return Err(Error::new(
            "`noise` and `relative_noise` under `[data]` must not be negative.",
        ));
    }
    for (name, values) in columns.iter_mut().filter(|_| absolute + relative > 0.0) {
        let spread = sd(&sorted(values.iter().copied())).max(0.0);
        let size = libm::hypot(absolute, relative * spread);
        let mut rng = seed.stage(name).rng();
        values
            .iter_mut()
            .for_each(|value| *value += size * rng.sample::<f64, _>(StandardNormal));
    }
    Ok(())
}
