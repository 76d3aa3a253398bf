//! Paths of the states given the data, each traced back through a run of the filter at a draw of the posterior.

use super::filters::task_size;
use crate::error::Result;
use crate::kernel::LANES;
use crate::likelihood::particle::{Filter, Path, Setup, Tuning};
use crate::math::Seed;
use crate::problem::Points;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The paths of one run share their early history and their unknowns, so it gives only a few, and more if it takes more
/// than this much work.
const PATHS_PER_RUN: [usize; 2] = [2, 4];
const COSTLY_WORK: f64 = 5e4;
/// A path from few particles leans towards the model and away from the data.
const FEWEST_PARTICLES: usize = 4 * LANES;
/// A run remembers at most this many numbers, which take 64 MB.
const MOST_RECORDED: usize = 8_000_000;
/// No law has more.
const MOST_ARGUMENTS: usize = 3;

/// A filter that suits the posterior.
#[derive(Clone, Copy)]
pub struct Tuned<'a> {
    pub setup: &'a Rc<Setup>,
    pub tuning: &'a Tuning,
    /// Of one run.
    pub work: f64,
}

#[derive(Serialize, Deserialize)]
pub struct TracePaths {
    setup: Rc<Setup>,
    tuning: Tuning,
    shown: Rc<Vec<Vec<f64>>>,
    points: Points,
    paths_per_run: usize,
    seed: Seed,
    /// The index of the first point among all.
    first: usize,
}

impl Task for TracePaths {
    const NAME: &'static str = "trace";
    /// For each point.
    type Output = Vec<Vec<Path>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut filter = Filter::recording(&self.setup, &self.tuning, &self.shown);
        let mut paths = Vec::new();
        for (index, point) in self.points.iter().enumerate() {
            let seed = self.seed.item(self.first + index);
            paths.push(
                filter
                    .paths(point, self.paths_per_run, seed, context)
                    .await?,
            );
        }
        Ok(paths)
    }
}

impl Tuned<'_> {
    /// How many paths are worth taking from one run.
    pub fn paths_per_run(&self) -> usize {
        PATHS_PER_RUN[usize::from(self.work > COSTLY_WORK)]
    }
}

/// So many paths at each point, with states at the `shown` times of each condition. A run that dies gives none.
pub async fn paths(
    filtered: Tuned<'_>,
    points: &[Vec<f64>],
    shown: Vec<Vec<f64>>,
    paths_per_run: usize,
    seed: Seed,
    context: &Context,
) -> Result<Vec<Vec<Path>>> {
    let problem = &filtered.setup.problem;
    let model = &problem.model;
    let recorded = problem
        .conditions
        .iter()
        .zip(&shown)
        .map(|(condition, shown)| {
            condition.rows() * model.observations.len() * MOST_ARGUMENTS
                + shown.len() * model.states.len()
        });
    let most_particles = (MOST_RECORDED / recorded.max().unwrap_or(1) / LANES).max(1) * LANES;
    let tuning = Tuning {
        particles: filtered
            .tuning
            .particles
            .max(FEWEST_PARTICLES)
            .min(most_particles),
        ..filtered.tuning.clone()
    };
    let size = task_size(points.len(), filtered.work, context);
    let shown = Rc::new(shown);
    let tasks = points
        .chunks(size)
        .enumerate()
        .map(|(index, own)| TracePaths {
            setup: filtered.setup.clone(),
            tuning: tuning.clone(),
            shown: shown.clone(),
            points: own.iter().map(Vec::as_slice).collect(),
            paths_per_run,
            seed,
            first: index * size,
        });
    Ok(context.map(tasks).await?.into_iter().flatten().collect())
}
