//! The key `along`: the model with one of its numbers set free, for its equilibria to be followed.

use super::format::{Study, Verb};
use super::observed::Observed;
use super::values;
use crate::continuation::{self, Skeleton};
use crate::error::{Error, Result};
use crate::infer;
use crate::model::{self, Model, split_level};
use crate::problem::{Prior, Problem};
use crate::report::Report;
use crate::work::Context;

pub struct Along {
    skeleton: Skeleton,
    /// What the study's own model calls each of the skeleton's unknowns.
    names: Vec<String>,
    /// Their values under Simulate.
    values: Vec<f64>,
    /// The value of the number that varies, if the model gives it as a constant.
    constant: Option<f64>,
}

impl Along {
    /// Nothing if the study does not ask. It is on its calendar, and `model` is its own.
    pub fn new(study: &Study, model: &Model, observed: Option<&Observed>) -> Result<Option<Self>> {
        let simulate = study
            .simulate
            .clone()
            .filter(|_| study.verb() == Verb::Simulate)
            .unwrap_or_default();
        let along = match &study.infer {
            Some(infer) if study.verb() == Verb::Infer => &infer.along,
            _ => &simulate.along,
        };
        let Some((name, &range)) = along.first() else {
            return Ok(None);
        };
        if along.len() > 1 {
            return Err(Error::new("`along` varies one number at a time.")
                .hint("Keep one, and use a sweep for the other."));
        }
        if !(range[0] < range[1] && (range[1] - range[0]).is_finite()) {
            return Err(Error::new(format!(
                "The range of `{name}` under `along` must go from a lower number to a higher one."
            )));
        }
        let freed = Study {
            model: freed(&study.model, model, name, range)?,
            ..study.clone()
        };
        let (_, own) = freed.on_calendar(Model::parse(&freed.model)?, observed)?;
        let problem = Problem::new(own, study.solver.clone(), observed.map(Observed::in_time))?;
        let own = &problem.model;
        let names = own.unknown_names()[..own.run_unknowns()].to_vec();
        let parameter = names.iter().position(|it| split_level(it).0 == name);
        let parameter = parameter.ok_or_else(|| {
            Error::new(format!(
                "`along` cannot vary `{name}`, which changes with time."
            ))
        })?;
        let mut values = values::point(own, &mut Prior::new(own), &simulate.values)?;
        values.truncate(names.len());
        let first = &problem.conditions[0];
        let mut skeleton = Skeleton::new(own, first, name, parameter, range, &values)?;
        if problem.conditions.len() > 1 {
            skeleton
                .notes
                .push(format!("The diagram is of the replicate `{}`.", first.name));
        }
        let constant = model
            .constants
            .iter()
            .find(|it| it.name == *name)
            .map(|it| it.value);
        Ok(Some(Self {
            skeleton,
            names,
            values,
            constant,
        }))
    }

    /// Over the report's draws if it has any, and else at the study's values.
    pub async fn add_to(self, report: &mut Report, context: &Context) -> Result<()> {
        let Some(table) = report.tables.get("draws").map(|it| it.thinned(infer::RUNS)) else {
            return continuation::at_point(&self.skeleton, &self.values, report, context).await;
        };
        if report.fatal_check().is_some() {
            report
                .notes
                .push("There is no diagram, since there is no posterior to trust.".into());
            return Ok(());
        }
        let value = |name: &String, row: usize| {
            table
                .numbers(name)
                .map(|it| it[row])
                .or(self.constant)
                .unwrap_or(f64::NAN)
        };
        let draw = |row: usize| self.names.iter().map(|name| value(name, row)).collect();
        let draws: Vec<_> = (0..table.rows()).map(draw).collect();
        continuation::over_draws(self.skeleton, &draws, report, context).await
    }
}

/// The text of a model in which `name` is an unknown.
fn freed(source: &str, model: &Model, name: &str, [low, high]: [f64; 2]) -> Result<String> {
    let mut known = model::defined_names(source)?;
    known.extend(model.inputs.iter().map(|it| it.name.clone()));
    if !known.iter().any(|it| it == name) {
        let error = Error::new(format!(
            "`along` varies `{name}`, which is not a number of the model."
        ));
        return Err(error
            .hint("Name a constant, an unknown or an input.")
            .suggest(name, known.iter().map(String::as_str)));
    }
    if model.unknowns.iter().any(|it| it.name == name) {
        return Ok(source.into());
    }
    Ok(model::amend(source, &format!("{name} ~ uniform({low:e}, {high:e})"))?.text)
}
