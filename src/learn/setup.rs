//! From a model, its data and the study's settings to a [`TrainingProblem`].

use super::coordinate::Coordinate;
use super::hyperparameters::PLAIN;
use super::mesh::Mesh;
use super::network::ScaledNetwork;
use super::observable::Observable;
use super::problem::TrainingProblem;
use super::settings::Settings;
use super::solver::Solver;
use super::{populations, scaling, starts};
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::significant;
use crate::model::{Kinetics, Model, Outcome, Variable};
use crate::problem::Problem;
use crate::solve;

/// The Jacobian of the residuals is held about three times over, within 1 GB.
const LARGEST_JACOBIAN: f64 = 4e7;

impl TrainingProblem {
    pub fn new(
        model: Model,
        series: &Series,
        solver: &solve::Settings,
        settings: &Settings,
    ) -> Result<Self> {
        Self::with_logs(model, series, solver, settings, false)
    }

    /// With `logs`, any state that looks like a population is followed by its logarithm.
    pub fn with_logs(
        mut model: Model,
        series: &Series,
        solver: &solve::Settings,
        settings: &Settings,
        logs: bool,
    ) -> Result<Self> {
        settings.check()?;
        model.set_kinetics(solver.reactions)?;
        check_model(&model)?;
        let left_out = starts::make_unknown(&mut model);
        let as_written = model.observations.clone();
        let mut compiled = Problem::new(model, solver.clone(), Some(series))?;
        compiled.model.check_unknowns_for("Learn")?;
        // A fit bounds the laws' arguments itself, and must see which of them are plain states.
        compiled.model.observations = as_written;
        // A map's rate is its change over a step, so Euler's method with that step is the map itself.
        let of_map = compiled.model.map.as_ref().map(|map| solve::Settings {
            method: solve::Method::Euler,
            step: Some(map.step),
            ..solver.clone()
        });
        let solver = Solver::new(of_map.as_ref().unwrap_or(solver), settings)?;
        check_event_times(&compiled.model, &solver)?;
        let mut meshes = Vec::new();
        for (condition, group) in compiled.conditions.iter().zip(&series.groups) {
            let rows = group.rows.clone();
            let step = solver.step_of_map();
            meshes.push(Mesh::new(&compiled.model, condition, rows, settings, step)?);
        }
        let outputs = Observable::all(&mut compiled, series, &meshes)?;
        let model = compiled.model;
        let networks = model.networks.iter().map(ScaledNetwork::unscaled);
        let mut problem = Self {
            networks: networks.collect::<Result<_>>()?,
            coordinates: vec![Coordinate::Plain; model.states.len()],
            remembered: remembered(&model),
            scales: Vec::new(),
            hyperparameters: PLAIN,
            has_draws: settings.backtest.is_some() || !model.reports.is_empty(),
            model,
            solver,
            meshes,
            outputs,
        };
        populations::mark_non_negative(&mut problem, &left_out);
        if logs {
            populations::take_logs(&mut problem);
        }
        starts::set_priors(&mut problem, &left_out);
        scaling::set_scales(&mut problem, settings.scaled)?;
        check_size(&problem)?;
        Ok(problem)
    }
}

fn check_model(model: &Model) -> Result<()> {
    let used = model.graph.variables(&model.rates());
    for (index, term) in model.terms().enumerate() {
        if !used.contains(&Variable::Term(index)) {
            let message =
                format!("The term `{term}` is in no rate, so nothing can be learned about it.");
            return Err(Error::new(message).hint("Use it in a rate, or remove it."));
        }
    }
    if let Some(delay) = model.delays.first() {
        let error = Error::new("Learn cannot fit a model with a delay.").at(delay.place);
        return Err(error.hint("Use Infer, or carry the past in a chain of further states."));
    }
    if model
        .reactions
        .as_ref()
        .is_some_and(|it| it.kinetics != Kinetics::Rates)
    {
        let error = Error::new("Learn runs reactions as rates, and not at random.");
        return Err(
            error.hint("Remove `reactions` under `[solver]`: the fit allows for noise itself.")
        );
    }
    if model.is_random() || !model.draws.is_empty() {
        let error = Error::new("Learn needs dynamics that are not random.");
        return Err(error
            .hint("Remove `noise()`, `cir`, `ou` and `draw`: the fit allows for noise itself."));
    }
    if let Some(event) = model.events.iter().find(|event| event.test().is_some()) {
        let error = Error::new("Learn cannot fit a model with `when`.").at(event.place);
        return Err(
            error.hint("Use Infer, or give the events' times with `at t = ...` or `at each`.")
        );
    }
    if model.cycles.is_some() {
        let error = Error::new("Learn needs a series in time, not cycles.");
        return Err(error.hint("Remove the `observe ... = cycles(...)` line."));
    }
    for observation in &model.observations {
        if matches!(&observation.outcome, Outcome::From(law) if law.is_truncated()) {
            let error = Error::new(format!(
                "Learn cannot fit `{}` through a truncated distribution.",
                observation.column
            ));
            return Err(error
                .at(observation.place)
                .hint("Remove `min` and `max` from its `observe` line."));
        }
    }
    Ok(())
}

fn check_event_times(model: &Model, solver: &Solver) -> Result<()> {
    let moving = model.events.iter().find(|event| model.is_moving(event));
    moving.filter(|_| solver.step_of_map().is_some()).map_or(Ok(()), |event| {
        let message = "In a map, or with `method = \"euler\"` and a `step`, Learn cannot fit the time of an event.";
        Err(Error::new(message).at(event.place).hint("Give that time a value, or use Infer."))
    })
}

/// The states that a `change` looks back at.
fn remembered(model: &Model) -> Vec<usize> {
    let mut states = Vec::new();
    for observation in &model.observations {
        for variable in model.graph.variables(observation.outcome.nodes()) {
            if let Variable::Previous { state, .. } = variable {
                states.push(state);
            }
        }
    }
    states.sort_unstable();
    states.dedup();
    states
}

fn check_size(problem: &TrainingProblem) -> Result<()> {
    let size = problem.cells().count() as f64 * problem.parameters() as f64;
    if size <= LARGEST_JACOBIAN {
        return Ok(());
    }
    let gigabytes = significant(size / LARGEST_JACOBIAN, 2);
    let message = format!("This fit would need {gigabytes} GB, past the limit of 1 GB.");
    Err(Error::new(message).hint("Use a smaller network, or fewer rows."))
}
