//! The problem: how a model's runs line up with the rows of its data.

use super::Condition;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::fingerprint;
use crate::model::{Model, Replicate};
use crate::solve::{Schedule, Settings, Side, Signal, check_on_steps};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    /// With a copy of an unknown for each of its levels.
    pub model: Model,
    pub solver: Settings,
    /// One for each replicate. Where rows have no times, there is one, which does not depend on the data.
    pub conditions: Vec<Condition>,
}

/// How rows relate to runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// Each row is a run.
    Rows,
    /// Each row is a cycle, and each group of rows a run.
    Cycles,
    /// One run gives every row.
    Series,
}

impl Problem {
    /// Takes the times, inputs and replicates of `series`, where the model has use for them.
    pub fn new(mut model: Model, solver: Settings, series: Option<&Series>) -> Result<Self> {
        model.check_dates()?;
        model.set_kinetics(solver.reactions)?;
        solver.check(&model)?;
        model.allow_for_solver_error();
        let series = series.filter(|_| model.follows_rows());
        let mut conditions: Vec<Condition> = match (series, model.inputs.first()) {
            (Some(series), _) => {
                let groups = 0..series.groups.len();
                let conditions = groups.map(|group| Condition::of_group(&model, series, group));
                conditions.collect::<Result<_>>()?
            }
            (None, Some(input)) => {
                let error = Error::new(format!("The input `{}` needs a data file.", input.name))
                    .at(input.place);
                return Err(error
                    .hint("Add a file with that column, or give it a value in place of `input`."));
            }
            (None, None) => vec![Condition::new(
                &model,
                Schedule::new(&model, 0.0, vec![0.0], Vec::new()),
            )],
        };
        let bindings = model.replicate(&replicates(&conditions, series))?;
        for (condition, bindings) in conditions.iter_mut().zip(bindings) {
            condition.bindings = bindings;
            check_on_steps(&model, &condition.schedule)?;
        }
        Ok(Self {
            model,
            solver,
            conditions,
        })
    }

    pub fn form(&self) -> Form {
        if self.model.cycles.is_some() {
            Form::Cycles
        } else if self.model.follows_rows() {
            Form::Series
        } else {
            Form::Rows
        }
    }

    pub fn has_fixed_steps(&self) -> bool {
        self.solver.has_fixed_steps(&self.model)
    }

    /// The length of the longest run.
    pub fn span(&self) -> f64 {
        self.conditions
            .iter()
            .map(|condition| condition.schedule.span())
            .fold(0.0, f64::max)
    }

    /// Each row's time, condition after condition.
    pub fn times(&self) -> impl Iterator<Item = f64> {
        self.conditions
            .iter()
            .flat_map(|condition| condition.schedule.times.iter().copied())
    }

    /// Adds to a hash of the model and its schedules whatever else decides what the rows see. Where nothing does, the
    /// hash stays as it is, because stored banks are found by it.
    pub fn with_row_identity(&self, hash: u128) -> u128 {
        let conditions = self.conditions.iter();
        let hash = match self.model.indexed.is_empty() {
            true => hash,
            false => fingerprint(&(
                hash,
                Vec::from_iter(conditions.clone().map(|it| &it.bindings)),
            )),
        };
        let doses = conditions.clone().map(|it| (&it.schedule.doses, &it.sides));
        let hash = match doses.clone().all(|(doses, _)| doses.is_empty()) {
            true => hash,
            false => fingerprint(&(hash, Vec::from_iter(doses))),
        };
        if conditions
            .clone()
            .all(|condition| condition.follows_from_schedule(&self.model))
        {
            return hash;
        }
        let rows = conditions.map(|it| (it.side == Side::Before, &it.row_inputs, &it.origins));
        fingerprint(&(hash, rows.collect::<Vec<_>>()))
    }

    /// Keeps only the first condition, with rows at these times.
    pub fn set_times(&mut self, times: Vec<f64>) {
        self.conditions = vec![self.conditions[0].at(&self.model, times)];
    }

    /// One observed column of the series that this was made for. NaN is missing, as is a change that began before the
    /// run did.
    pub fn column(&self, series: &Series, name: &str) -> Vec<f64> {
        let mut values = series
            .column(name)
            .map_or_else(|| vec![f64::NAN; series.rows()], <[f64]>::to_vec);
        let observation = self
            .model
            .observations
            .iter()
            .position(|observation| observation.column == name);
        if let Some(observation) = observation.filter(|_| self.form() == Form::Series) {
            let rows = self.conditions.iter().flat_map(|condition| {
                (0..condition.rows())
                    .map(move |row| condition.can_observe(&self.model, observation, row))
            });
            for (value, can_observe) in values.iter_mut().zip(rows) {
                if !can_observe {
                    *value = f64::NAN;
                }
            }
        }
        values
    }

    /// Every observed column, row after row.
    pub fn cells(&self, series: &Series) -> Vec<f64> {
        let columns: Vec<_> = self
            .model
            .observed_columns()
            .iter()
            .map(|name| self.column(series, name))
            .collect();
        (0..series.rows())
            .flat_map(|row| columns.iter().map(move |values| values[row]))
            .collect()
    }
}

fn replicates<'a>(conditions: &'a [Condition], series: Option<&'a Series>) -> Vec<Replicate<'a>> {
    let extremes = |(signal, in_rows): (&Signal, &Vec<f64>)| {
        let values = || signal.values.iter().chain(in_rows).copied();
        let least = values().fold(f64::INFINITY, f64::min);
        [least, values().fold(least, f64::max)]
    };
    let replicate = |(group, condition): (usize, &'a Condition)| {
        let factors = series.iter().flat_map(|series| &series.levels);
        let inputs = condition.schedule.inputs.iter().zip(&condition.row_inputs);
        Replicate {
            name: &condition.name,
            levels: factors
                .map(|(name, levels)| (&name[..], &levels[group][..]))
                .collect(),
            start: condition.schedule.start,
            covariates: inputs.map(extremes).collect(),
        }
    };
    conditions.iter().enumerate().map(replicate).collect()
}
