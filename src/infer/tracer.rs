//! Runs at draws of the posterior. Where the dynamics are random, each keeps to the rows that were fitted.

use super::fit::Basis;
use super::inference::Inference;
use super::particle::{self, Tuned};
use super::posterior::Source;
use super::reference::Reference;
use super::route::ExactKind;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::kernel::LANES;
use crate::likelihood::SimulationSmoother;
use crate::likelihood::particle::{Path, Setup, Tuning};
use crate::math::Seed;
use crate::model::Dynamics;
use crate::problem::{Points, Problem};
use crate::simulate::{Record, Simulator, Smoother};
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Whole blocks of lanes, and enough of them to place a 95% band.
pub const RUNS: usize = 25 * LANES;
/// The Kalman smoother is shared among the workers in tasks of this many draws.
const DRAWS_PER_TASK: usize = 100;

/// What draws paths of the states given the data.
#[derive(Clone, Copy)]
pub enum Filter<'a> {
    Kalman,
    Particle(Tuned<'a>),
}

pub struct Tracer<'a> {
    pub inference: &'a Inference<'a>,
    pub filter: Option<Filter<'a>>,
}

impl<'a> Tracer<'a> {
    /// A learned posterior's paths come from its `reference`, and so do those of draws that have no `basis`.
    pub fn new(
        inference: &'a Inference<'a>,
        basis: Option<&'a Basis>,
        reference: Option<&'a Reference>,
    ) -> Self {
        let filter = match (basis, reference) {
            (Some(Basis::Exact(posterior)), _) => {
                matches!(posterior.source, Source::Exact(ExactKind::Kalman, _))
                    .then_some(Filter::Kalman)
            }
            (Some(Basis::Particle(filtered)), _) => Some(Filter::Particle(Tuned {
                setup: &filtered.setup,
                tuning: &filtered.tuning,
                work: filtered.work,
            })),
            (_, Some(Reference::Particle(filters, _))) => Some(Filter::Particle(Tuned {
                setup: &filters.setup,
                tuning: &filters.tuning,
                work: filters.work(),
            })),
            (_, Some(Reference::Exact(ExactKind::Kalman))) => Some(Filter::Kalman),
            (_, Some(Reference::Exact(ExactKind::Deterministic)) | None) => None,
        };
        Self { inference, filter }
    }

    /// The filter's paths at each point: so many from a particle filter, a mirrored pair from Kalman's, or none where
    /// it fails.
    pub async fn paths(
        &self,
        shown: &Simulator,
        points: &[Vec<f64>],
        count: usize,
        seed: Seed,
    ) -> Result<Vec<Vec<Path>>> {
        shown.size_of_run(points.len() * count, Record::States)?;
        let Inference {
            simulator,
            observed,
            context,
            ..
        } = self.inference;
        let conditions = shown.problem.conditions.iter();
        let times = conditions.map(|it| it.schedule.times.clone()).collect();
        match self.filter {
            Some(Filter::Particle(tuned)) => {
                particle::paths(tuned, points, times, count, seed, context).await
            }
            _ => {
                kalman_paths(
                    &simulator.problem,
                    &observed.series,
                    times,
                    points,
                    seed,
                    context,
                )
                .await
            }
        }
    }

    /// For each point, the states at the rows of `shown`. They are NaN where its run fails.
    pub async fn states(
        &self,
        shown: &Simulator,
        points: &[Vec<f64>],
        seed: Seed,
    ) -> Result<Vec<Vec<f64>>> {
        let model = shown.model();
        if self.filter.is_some() {
            let failed = || vec![f64::NAN; shown.problem.times().count() * model.states.len()];
            let first =
                |paths: Vec<Path>| paths.into_iter().next().map_or_else(failed, |it| it.states);
            let paths = self.paths(shown, points, 1, seed).await?;
            return Ok(paths.into_iter().map(first).collect());
        }
        let own = points.iter().map(Vec::as_slice);
        if model.dynamics() != Dynamics::Stochastic {
            return shown
                .states_at(&own.collect(), seed, self.inference.context)
                .await;
        }
        let ensemble = own
            .cycle()
            .take(points.len().max(RUNS).next_multiple_of(LANES));
        let mut runs = self.smoothed_runs(shown, ensemble.collect(), seed).await?;
        runs.truncate(points.len());
        Ok(runs)
    }

    /// New values of every cell of `series`, whose rows `simulator` has. It holds the fitted rows, and then blank ones.
    pub async fn observations(
        &self,
        simulator: &Simulator,
        series: &Series,
        points: &[Vec<f64>],
        seed: Seed,
    ) -> Result<Vec<Vec<f64>>> {
        let context = self.inference.context;
        let problem = &simulator.problem;
        let starts = problem
            .conditions
            .iter()
            .map(|it| vec![it.schedule.start])
            .collect();
        simulator.size_of_run(points.len(), Record::Observations)?;
        let paths = match self.filter {
            Some(Filter::Kalman) => {
                kalman_paths(problem, series, starts, points, seed, context).await?
            }
            Some(Filter::Particle(tuned)) => {
                // Shares and tilts are by row, and these rows are others.
                let tuned = Tuned {
                    setup: &Rc::new(Setup::new(problem, series, tuned.setup.stepping)),
                    tuning: &Tuning::even(tuned.tuning.particles, tuned.tuning.guiding),
                    ..tuned
                };
                particle::paths(tuned, points, starts, tuned.paths_per_run(), seed, context).await?
            }
            None => {
                let points: Points = points.iter().map(Vec::as_slice).collect();
                let bank = simulator
                    .run(&points, Record::Observations, seed, false, context)
                    .await?;
                return Ok(bank.runs().map(|run| run.rows.to_vec()).collect());
            }
        };
        Ok(paths.into_iter().flatten().map(|it| it.smoothed).collect())
    }

    /// By an ensemble Kalman smoother, where no exact filter can follow the rows.
    async fn smoothed_runs(
        &self,
        shown: &Simulator,
        points: Points,
        seed: Seed,
    ) -> Result<Vec<Vec<f64>>> {
        let Inference {
            simulator,
            observed,
            context,
            ..
        } = self.inference;
        shown.size_of_run(points.count, Record::States)?;
        let mut cells = &observed.cells[..];
        let conditions = simulator
            .problem
            .conditions
            .iter()
            .zip(&shown.problem.conditions);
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
}

async fn kalman_paths(
    problem: &Problem,
    series: &Series,
    shown: Vec<Vec<f64>>,
    points: &[Vec<f64>],
    seed: Seed,
    context: &Context,
) -> Result<Vec<Vec<Path>>> {
    let rows = Rc::new((problem.clone(), series.clone(), shown));
    let tasks = points
        .chunks(DRAWS_PER_TASK)
        .enumerate()
        .map(|(index, own)| SmoothPaths {
            rows: rows.clone(),
            points: own.iter().map(Vec::as_slice).collect(),
            seed: seed.item(index),
        });
    Ok(context.map(tasks).await?.concat())
}

#[derive(Serialize, Deserialize)]
pub struct SmoothPaths {
    /// With each condition's shown times.
    rows: Rc<(Problem, Series, Vec<Vec<f64>>)>,
    points: Points,
    seed: Seed,
}

impl Task for SmoothPaths {
    const NAME: &'static str = "smooth paths";
    /// A mirrored pair at each point. One whose solve fails has none.
    type Output = Vec<Vec<Path>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let (problem, series, shown) = &*self.rows;
        let mut smoother = SimulationSmoother::new(problem, series, shown).map_err(|reason| {
            Error::new(format!("The Kalman smoother failed, because {reason}."))
        })?;
        let mut rng = self.seed.rng();
        let mut paths = Vec::new();
        for point in self.points.iter() {
            paths.push(smoother.paths(point, &mut rng).map_or(
                Vec::new(),
                |[path, mut mirrored]| {
                    // The predictive check needs predictions that are independent.
                    mirrored.predicted.clear();
                    vec![path, mirrored]
                },
            ));
            context.pause().await?;
        }
        Ok(paths)
    }
}
