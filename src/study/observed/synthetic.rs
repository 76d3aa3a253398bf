//! Data made by running a model at a stated truth.

use super::dated::with_times;
use super::rows::{Observed, namesakes};
use super::truth::{Truth, true_model, truth_table};
use crate::data::{Series, Wanted};
use crate::error::{Error, Result};
use crate::math::{Seed, in_words, sd, significant, sorted};
use crate::model::{Model, Outcome};
use crate::problem::{Condition, Prior, Problem};
use crate::simulate::{Bank, Quota, Record, Simulator};
use crate::solve::{MAX_STEPS, Schedule};
use crate::study::format::{DataSection, Study};
use crate::study::{simulation, times, values};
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
    let model = true_model(study, section, calendar)?;
    let mut simulator = Simulator::new(Problem::new(model, study.solver.clone(), None)?)?;
    let mut prior = Prior::new(simulator.model());
    let point = values::point(&mut prior, &section.truth)?;
    let assumed = prior
        .names
        .iter()
        .zip(&point)
        .filter(|(name, _)| !section.truth.contains_key(*name));
    let assumed =
        in_words(assumed.map(|(name, &value)| format!("`{name}` = {}", significant(value, 4))));
    let table = truth_table(simulator.model(), fitted, &mut prior, &point);
    let seed = Seed(section.seed.unwrap_or(study.seed)).stage("data");
    let context = context.watched_by(drop);

    let rows = section.rows.unwrap_or(DEFAULT_ROWS);
    let timed = simulator.model().is_timed();
    let given_times = section.times.is_some() || section.until.is_some() || section.every.is_some();
    if timed != wanted.timed {
        return Err(Error::new(
            "Only one of the study's model and the data's model has rows with times.",
        )
        .hint("Give them the same `observe` lines."));
    } else if !timed && given_times {
        return Err(
            Error::new("Each row of this model is a cycle or a run, with no time.")
                .hint("Under `[data]`, give `rows`."),
        );
    } else if !(1..=MAX_ROWS).contains(&rows) {
        return Err(Error::new(
            "`rows` under `[data]` must be from 1 to the limit of 1,000,000.",
        ));
    } else if timed {
        let start = start(section)?;
        let span = simulation::default_span(&simulator, study.simulate.as_ref(), start);
        let schedule = schedule(simulator.model(), section, start, span)?;
        let condition = Condition::new(simulator.model(), schedule);
        simulator.problem.conditions = vec![condition.seeing(section.mapping.at_events)];
    }
    let (runs, record) = match simulator.model().cycles {
        Some(_) => {
            let patience = STEPS_WITHOUT_A_CYCLE * simulator.step();
            let limit = MAX_STEPS * simulator.step();
            (
                1,
                Record::Cycles(Quota {
                    transient: Quota::TRANSIENT,
                    least: rows as usize,
                    duration: 0.0,
                    patience,
                    limit,
                }),
            )
        }
        None => (if timed { 1 } else { rows as usize }, Record::Observations),
    };
    let mut columns = IndexMap::new();
    let observes_states = wanted
        .optional
        .iter()
        .chain(&wanted.required)
        .any(|name| !simulator.columns(record).contains(name));
    for record in [record]
        .into_iter()
        .chain((observes_states && timed).then_some(Record::States))
    {
        let bank = simulator
            .run_at(&point, runs, record, seed, &context)
            .await?;
        take_columns(&bank, simulator.model(), wanted, &mut columns)?;
    }
    if let Some(name) = wanted
        .required
        .iter()
        .chain(wanted.optional.iter().filter(|_| columns.is_empty()))
        .find(|&name| !columns.contains_key(name))
    {
        return Err(
            Error::new(format!("The data's model gives no column `{name}`."))
                .hint("Give it a state or an `observe` line of that name."),
        );
    } else if columns.is_empty() {
        return Err(
            Error::new("The model observes nothing, so there are no data to simulate.")
                .hint("Add an `observe` line."),
        );
    }
    add_noise(section, &mut columns, seed.stage("noise"))?;
    let mut series = Series::new(
        timed.then(|| simulator.problem.conditions[0].schedule.times.clone()),
        columns,
    );
    series.notes.extend((!assumed.is_empty()).then(|| {
        format!("With no `truth` given, the data were simulated at the prior's median: {assumed}.")
    }));
    series.calendar = calendar.filter(|_| timed);
    series.is_dated = series.calendar.is_some();
    series.at_events = section.mapping.at_events;
    drop_degenerate(fitted, &mut series);
    series.groups[0].start = simulator.problem.conditions[0].schedule.start;
    Ok(Observed {
        series,
        recording: None,
        namesakes: namesakes(fitted),
        truth: Some(Truth {
            table,
            simulator,
            point,
            seed,
        }),
    })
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

/// The model that the data are simulated from, and the time at which its run starts.
pub fn simulated_from(study: &Study, section: &DataSection) -> Result<(Model, f64)> {
    let (section, calendar) = with_times(section, &study.dates)?;
    Ok((true_model(study, &section, calendar)?, start(&section)?))
}

fn start(section: &DataSection) -> Result<f64> {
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

/// It lasts for `span` unless the section gives its times.
fn schedule(model: &Model, section: &DataSection, start: f64, span: f64) -> Result<Schedule> {
    let times = match (&section.times, section.until) {
        (Some(times), None)
            if !times.is_empty()
                && times
                    .iter()
                    .all(|time| (start..f64::INFINITY).contains(time)) =>
        {
            sorted(times.iter().copied())
        }
        (Some(_), None) => {
            return Err(Error::new(
                "`times` under `[data]` must list finite times, none before `start`.",
            ));
        }
        (None, until) => {
            let until = until.unwrap_or(start + span.max(section.every.unwrap_or(0.0)));
            let intervals = section
                .rows
                .map_or(DEFAULT_INTERVALS, |rows| f64::from(rows.max(2) - 1));
            times::spaced(
                "data",
                start,
                until,
                section.every.unwrap_or((until - start) / intervals),
            )?
        }
        (Some(_), Some(_)) => {
            return Err(
                Error::new("`[data]` has both `times` and `until`.").hint("Keep one of them.")
            );
        }
    };
    Ok(Schedule::new(model, start, times, Vec::new()))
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
