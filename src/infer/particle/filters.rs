//! Runs of the filter at many points, shared out among the workers, as the density that the samplers see.
//!
//! Each run's seed comes from its place in the list, so how they are shared out does not matter.

use crate::error::Result;
use crate::infer::inference::Inference;
use crate::kernel::LANES;
use crate::likelihood::particle::{Estimate, Filter, Guiding, Setup, Tuning};
use crate::math::{Seed, significant};
use crate::mcmc::{Density, LogDensity};
use crate::problem::{Points, Space};
use crate::report::filter::{Breakdown, Row};
use crate::work::{Context, Event, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// In units of [`Estimate::work`], enough to dwarf the cost of a message and of building a filter.
const LEAST_WORK_OF_A_TASK: f64 = 1e5;
/// Runs differ in cost, so each worker has a few tasks.
const TASKS_PER_WORKER: usize = 4;
/// How many times a task reports its progress.
const PROGRESS_REPORTS: usize = 8;
/// A call of up to this many runs gives their profiles. Many more, on a long series, would fill the memory.
pub const MOST_PROFILED_RUNS: usize = 64;

/// A breakdown is no error, since another likelihood may do.
pub type OrBreakdown<T> = std::result::Result<T, Breakdown>;

#[derive(Serialize, Deserialize)]
pub struct RunFilters {
    setup: Rc<Setup>,
    tuning: Tuning,
    points: Points,
    seed: Seed,
    /// The index of the first point among all.
    first: usize,
    is_profiled: bool,
    has_terms: bool,
}

impl Task for RunFilters {
    const NAME: &'static str = "filter";
    type Output = Vec<Estimate>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let mut filter = Filter::new(&self.setup, &self.tuning);
        filter.is_profiled = self.is_profiled;
        filter.has_terms = self.has_terms;
        let mut estimates = Vec::with_capacity(self.points.count);
        for (index, point) in self.points.iter().enumerate() {
            let seed = self.seed.item(self.first + index);
            estimates.push(filter.estimate(point, seed, context).await?);
            if index % self.points.count.div_ceil(PROGRESS_REPORTS) == 0 {
                context.report(Event::Progress(index as f64 / self.points.count as f64));
            }
        }
        Ok(estimates)
    }
}

/// How many points to give each task, if a run costs about `work`.
pub fn task_size(points: usize, work: f64, context: &Context) -> usize {
    let most = match context.workers() {
        0 | 1 => 1,
        workers => TASKS_PER_WORKER * workers,
    };
    let tasks = (points as f64 * work / LEAST_WORK_OF_A_TASK) as usize;
    points.div_ceil(tasks.clamp(1, most)).max(1)
}

/// A run at each point, where a run costs about `work`.
pub async fn estimates(
    setup: &Rc<Setup>,
    tuning: &Tuning,
    points: &[Vec<f64>],
    work: f64,
    has_terms: bool,
    seed: Seed,
    context: &Context,
) -> Result<Vec<Estimate>> {
    let size = task_size(points.len(), work, context);
    let tasks = points
        .chunks(size)
        .enumerate()
        .map(|(index, own)| RunFilters {
            setup: setup.clone(),
            tuning: tuning.clone(),
            points: own.iter().map(Vec::as_slice).collect(),
            seed,
            first: index * size,
            is_profiled: points.len() <= MOST_PROFILED_RUNS,
            has_terms,
        });
    Ok(context.map(tasks).await?.concat())
}

/// An estimate at each point, where a run costs about `work`. One seed gives any two setups the same random numbers.
pub async fn log_likelihoods(
    setup: &Rc<Setup>,
    tuning: &Tuning,
    points: &[Vec<f64>],
    work: f64,
    seed: Seed,
    context: &Context,
) -> Result<Vec<f64>> {
    let estimates = estimates(setup, tuning, points, work, false, seed, context).await?;
    Ok(estimates.iter().map(|it| it.log_likelihood).collect())
}

pub struct Filters<'a> {
    pub inference: &'a Inference<'a>,
    pub setup: Rc<Setup>,
    pub tuning: Tuning,
    /// Those that the setup allows.
    pub guidings: Vec<Guiding>,
    pub space: Space,
    /// Those of the last call.
    pub latest: Vec<Estimate>,
    /// The work of a run for each block of its particles, when last seen.
    pub(super) work_per_block: f64,
    /// The work of all the runs so far.
    pub spent: f64,
    /// Moves on with each call.
    seed: Seed,
    /// The progress before and after the next call.
    pub progress: [f64; 2],
}

impl<'a> Filters<'a> {
    pub fn new(inference: &'a Inference<'a>) -> Self {
        let simulator = &inference.simulator;
        let setup = Setup::new(
            &simulator.problem,
            &inference.observed.series,
            simulator.stepping(),
        );
        let guidings = setup.guidings();
        Self {
            inference,
            tuning: Tuning::even(LANES, guidings[0]),
            guidings,
            setup: Rc::new(setup),
            space: Space::new(simulator.model()),
            latest: Vec::new(),
            work_per_block: 0.0,
            spent: 0.0,
            seed: inference.seed.stage("filter"),
            progress: [0.0; 2],
        }
    }

    /// Of one run with the present tuning.
    pub fn work(&self) -> f64 {
        self.work_per_block * (self.tuning.particles / LANES) as f64
    }

    /// The row that was most often the hardest in the last call.
    pub fn hardest_row(&self) -> Row {
        let mut rows: Vec<_> = self.latest.iter().map(|it| it.hardest_row).collect();
        rows.sort_unstable();
        let commonest = rows.chunk_by(|a, b| a == b).max_by_key(|same| same.len());
        self.row(commonest.map_or(0, |same| same[0]))
    }

    pub fn row(&self, index: usize) -> Row {
        let observed = &self.inference.observed;
        let conditions = self.setup.problem.conditions.iter();
        let mut rows =
            conditions.flat_map(|it| it.schedule.times.iter().map(move |&time| (&it.name, time)));
        let (group, time) = rows.nth(index).expect("it is a row");
        let cells = &observed.cells[index * observed.columns.len()..];
        let named = observed.columns.iter().cloned().zip(cells.iter().copied());
        Row {
            group: group.clone(),
            time: match &observed.series.calendar {
                Some(calendar) => calendar.text(time),
                None => format!("t = {}", significant(time, 6)),
            },
            cells: named.filter(|(_, value)| !value.is_nan()).collect(),
        }
    }
}

impl Density for Filters<'_> {
    async fn log_densities(&mut self, frees: &[Vec<f64>]) -> Result<Vec<LogDensity>> {
        let (points, priors): (Vec<_>, Vec<_>) =
            frees.iter().map(|it| self.space.locate(it)).unzip();
        let possible = points
            .into_iter()
            .zip(&priors)
            .filter(|(_, prior)| prior.is_finite());
        let points: Vec<_> = possible.map(|(point, _)| point).collect();
        let context = self
            .inference
            .context
            .spanning(self.progress[0], self.progress[1]);
        self.progress[0] = self.progress[1];
        self.seed = self.seed.item(0);
        self.latest = estimates(
            &self.setup,
            &self.tuning,
            &points,
            self.work(),
            false,
            self.seed,
            &context,
        )
        .await?;

        let works = self.latest.iter().map(|it| it.work as f64);
        self.spent += works.sum::<f64>();
        let finished = self
            .latest
            .iter()
            .filter(|it| it.log_likelihood.is_finite());
        let works: Vec<_> = finished.map(|it| it.work as f64).collect();
        if !works.is_empty() {
            self.work_per_block =
                crate::math::mean(&works) / (self.tuning.particles / LANES) as f64;
        }
        let mut likelihoods = self.latest.iter().map(|it| it.log_likelihood);
        let density = |prior: f64| match prior.is_finite() {
            true => LogDensity::new(prior, likelihoods.next().expect("each was run")),
            false => LogDensity::IMPOSSIBLE,
        };
        Ok(priors.into_iter().map(density).collect())
    }
}
