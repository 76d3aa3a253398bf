//! Data made by running a model at a stated truth.

use super::observed::Observed;
use super::{DataSection, Study, simulation, times};
use crate::data::{Series, Wanted};
use crate::error::{Choice, Error, Result, Text};
use crate::math::{Seed, in_words, sd, significant, sorted};
use crate::model::Dynamics;
use crate::model::{Model, Outcome};
use crate::problem::{Condition, Problem};
use crate::simulate::{Bank, Points, Prior, Quota, Record, Simulator};
use crate::solve::{MAX_STEPS, Schedule};
use crate::table::{Column, Table};
use crate::work::Context;
use indexmap::IndexMap;
use rand::RngExt;
use rand_distr::StandardNormal;

const DEFAULT_ROWS: u32 = 20;
const MAX_ROWS: u32 = 1_000_000;

pub struct Truth {
    /// `name` and `value`, for each unknown and reported formula of the study's model that has a true value.
    pub table: Table,
    simulator: Simulator,
    point: Vec<f64>,
    seed: Seed,
}

impl Truth {
    /// The true states, without observation noise, if the dynamics are not random and the run succeeds.
    pub async fn states_at(&self, times: &[f64], context: &Context) -> Result<Option<Table>> {
        let mut simulator = self.simulator.clone();
        simulator.problem.set_times(times.to_vec());
        let bank = simulator
            .run(
                &Points::repeat(&self.point, 1),
                Record::States,
                self.seed,
                false,
                context,
            )
            .await?;
        let is_sound = simulator.model().dynamics() != Dynamics::Stochastic
            && bank.statuses[0].explain(simulator.model()).is_ok();
        Ok(is_sound.then(|| bank.rows_table()))
    }
}

pub async fn make(
    study: &Study,
    section: &DataSection,
    fitted: &Model,
    wanted: &Wanted,
    context: &Context,
) -> Result<Observed> {
    let model = true_model(study, section)?;
    let mut prior = Prior::new(&model);
    let is_all_given = prior
        .names
        .iter()
        .all(|name| section.truth.contains_key(name));
    let mut point = if is_all_given {
        vec![0.0; prior.names.len()]
    } else {
        prior.medians()?
    };
    point
        .iter_mut()
        .zip(&prior.names)
        .for_each(|(value, name)| *value = section.truth.get(name).copied().unwrap_or(*value));
    let assumed = prior
        .names
        .iter()
        .zip(&point)
        .filter(|(name, _)| !section.truth.contains_key(*name));
    let assumed =
        in_words(assumed.map(|(name, &value)| format!("`{name}` = {}", significant(value, 4))));
    let table = truth_table(&model, fitted, &mut prior, &point);
    let mut simulator = Simulator::new(Problem::new(model, study.solver.clone(), None)?)?;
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
        let schedule = schedule(
            simulator.model(),
            section,
            simulation::natural_span(&simulator),
        )?;
        simulator.problem.conditions = vec![Condition::new(simulator.model(), schedule)];
    }
    let (runs, record) = match simulator.model().cycles {
        Some(_) => {
            let patience = 1e6 * simulator.step();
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
            .run(&Points::repeat(&point, runs), record, seed, false, &context)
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
    drop_degenerate(fitted, &mut series);
    series.groups[0].start = simulator.problem.conditions[0].schedule.start;
    Ok(Observed {
        series,
        recording: None,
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

/// The model behind the data. A truth may name one of its constants as well as its unknowns.
fn true_model(study: &Study, section: &DataSection) -> Result<Model> {
    let (mut source, text) = section
        .model
        .clone()
        .map_or((study.model.clone(), Text::Model), |own| {
            (own, Text::DataModel)
        });
    let model = Model::parse_as(&source, text)?;
    if !model.networks.is_empty() {
        let error = Error::new("Data cannot be simulated from a model with `nn`.");
        return Err(
            error.hint("Add a file, or give `[data]` a `model` of its own with the true terms.")
        );
    }
    let names = || {
        model
            .unknowns
            .iter()
            .map(|each| &each.name[..])
            .chain(model.constants.iter().map(|each| &each.name[..]))
    };
    if let Some(name) = section
        .truth
        .keys()
        .find(|&name| names().all(|known| known != name))
    {
        let kept = section
            .truth
            .iter()
            .filter(|(name, _)| names().any(|known| known == *name));
        let kept =
            toml_edit::InlineTable::from_iter(kept.map(|(name, &value)| (name, value))).to_string();
        let choices = vec![Choice {
            label: "Remove it".into(),
            key: "data.truth".into(),
            value: kept,
            append: false,
        }];
        let message = format!(
            "The simulated data's `truth` names `{name}`, which is no unknown or constant of the model."
        );
        return Err(Error {
            choices,
            ..Error::new(message)
        }
        .hint("Remove it.")
        .suggest(name, names()));
    } else if let Some((name, _)) = section.truth.iter().find(|(_, value)| !value.is_finite()) {
        return Err(Error::new(format!(
            "The truth of `{name}` must be a finite number."
        )));
    }
    for constant in model.constants.iter().rev() {
        if let Some(value) = section.truth.get(&constant.name) {
            source.replace_range(constant.bytes.clone(), &format!("{value:e}"));
        }
    }
    Model::parse_as(&source, text)
}

fn truth_table(model: &Model, fitted: &Model, prior: &mut Prior, point: &[f64]) -> Table {
    let mut reported = vec![0.0; model.reported.len()];
    prior.reported(point, &mut reported);
    let unknowns = prior.names.iter().zip(point.iter().copied());
    let formulas = model
        .reported
        .iter()
        .map(|formula| &formula.name)
        .zip(reported);
    let known: IndexMap<_, _> = unknowns
        .chain(formulas)
        .chain(model.constants.iter().map(|each| (&each.name, each.value)))
        .collect();
    let sought = fitted
        .unknowns
        .iter()
        .map(|each| &each.name)
        .chain(fitted.reported.iter().map(|each| &each.name));
    let (names, values): (Vec<&String>, Vec<f64>) = sought
        .filter_map(|name| Some((name, *known.get(name)?)))
        .unzip();
    Table::new()
        .with_text("name", names)
        .with_numbers("value", values)
}

/// It lasts for `span` unless the section gives its times.
fn schedule(model: &Model, section: &DataSection, span: f64) -> Result<Schedule> {
    let given = section
        .mapping
        .start_time()
        .map(|start| start.0.parse().ok().filter(|start: &f64| start.is_finite()));
    let given = given
        .map(|start| {
            start.ok_or_else(|| Error::new("For simulated data, `start` must be a number."))
        })
        .transpose()?;
    let start =
        given.unwrap_or_else(|| section.times.iter().flatten().copied().fold(0.0, f64::min));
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
                .map_or(100.0, |rows| f64::from(rows.max(2) - 1));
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
        .all(|noise| (0.0..1e300).contains(noise))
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
