//! The simulations that a likelihood is learned from.

use super::plan::{CYCLES, Plan, Reading};
use super::region::Region;
use crate::error::Result;
use crate::flow::Scales;
use crate::infer::Problem;
use crate::infer::observed::Form;
use crate::infer::posterior::Space;
use crate::math::Seed;
use crate::simulate::{Bank, Prior, Quota, Record, Run, Status};
use crate::table::Table;
use ndarray::ArrayView1;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The length of a run on the grid, as in Hou and Rubin's code.
const GRID_STEPS: f64 = 500_000.0;
/// The `bank` table holds the first runs that fit in this many numbers.
const TABLED_NUMBERS: usize = 1_500_000;

async fn record(problem: &Problem<'_>, plan: &Plan) -> Result<Record> {
    let is_whole = plan.reading == Reading::Summarised;
    let cycles = if is_whole { problem.observed.rows() } else { CYCLES };
    Ok(match problem.simulator.record_like_data(cycles, problem.context).await? {
        Record::Cycles(quota) if is_whole => Record::Cycles(quota.exactly(cycles)),
        record => record,
    })
}

/// The first round's runs, across the prior or on its mesh.
pub async fn first(problem: &Problem<'_>, plan: &Plan) -> Result<Rc<Bank>> {
    let Problem { simulator, observed, settings, seed, context } = problem;
    let work = async {
        let (mut prior, seed) = (Prior::new(&simulator.model), seed.stage("bank"));
        let (points, record) = match settings.grid {
            Some(spacing) => {
                let quota = Quota { transient: Quota::TRANSIENT, ..Quota::all_within(GRID_STEPS * simulator.step()) };
                (prior.mesh(spacing)?, Record::Cycles(quota))
            }
            None => (prior.draw(plan.runs_in(0), seed.stage("points"))?, record(problem, plan).await?),
        };
        simulator.run(&points, record, seed, observed.form != Form::Course, context).await
    };
    let length = (plan.reading == Reading::Summarised).then(|| observed.rows());
    context.keep(&(simulator, settings.grid, plan.runs_in(0), length, seed), work).await
}

/// A later round's runs.
pub async fn within(problem: &Problem<'_>, plan: &Plan, region: &Region, count: usize, seed: Seed) -> Result<Bank> {
    let points = region.draw(count, plan.inverted, &mut Space::new(&problem.simulator.model), seed.stage("points"));
    problem.simulator.run(&points, record(problem, plan).await?, seed, false, problem.context).await
}

/// On a grid, Hou and Rubin's data fetcher: each draw of the prior gets a random cycle of the nearest mesh point, with
/// the cycle before it if cycles are chained.
pub async fn fetch(problem: &Problem<'_>, plan: &Plan, mesh: &Bank) -> Result<Option<Bank>> {
    let Some(_) = problem.settings.grid else { return Ok(None) };
    let (seed, width) = (problem.seed.stage("fetch"), mesh.columns.len());
    let (mut fetched, mut rng) = (Bank::default(), seed.item(0).rng());
    for point in Prior::new(&problem.simulator.model).draw(problem.settings.pairs as usize, seed)?.iter() {
        let nearest = mesh.nearest(point);
        let length = nearest.rows.len().min(width * if plan.reading == Reading::Chained { 2 } else { 1 });
        let first = rng.random_range(0..=((nearest.rows.len() - length) / width) as u32) as usize * width;
        fetched.push(Run { point, status: nearest.status, rows: &nearest.rows[first..first + length] });
        problem.context.pause().await?;
    }
    Ok(Some(fetched))
}

/// The tables `bank` and `runs`.
pub fn tables(banks: &[Rc<Bank>]) -> [Table; 2] {
    let Bank { unknowns, columns, times, .. } = &*banks[0];
    let mut shown =
        Bank { unknowns: unknowns.clone(), columns: columns.clone(), times: times.clone(), ..Bank::default() };
    let (room, mut runs) = (TABLED_NUMBERS * columns.len() / (unknowns.len() + columns.len()), Table::new());
    for bank in banks {
        runs.append(bank.runs_table());
        for run in bank.runs() {
            if shown.rows.len() < room {
                shown.push(run);
            }
        }
    }
    [shown.to_table(), runs]
}

/// The range of a column over the valid runs.
#[derive(Serialize, Deserialize)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
    scale: Scales,
}

pub fn extents(banks: &[Rc<Bank>]) -> Vec<Extent> {
    let width = banks[0].columns.len();
    let extent = |column: usize| {
        let valid = banks.iter().flat_map(|bank| bank.runs()).filter(|run| run.status == Status::Ok);
        let values: Vec<f64> = valid.flat_map(|run| run.rows.iter().copied().skip(column).step_by(width)).collect();
        let [low, high] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick));
        Extent { low, high, scale: Scales::fit(ArrayView1::from(&values).insert_axis(ndarray::Axis(1)), false) }
    };
    (0..width).map(extent).collect()
}

impl Extent {
    /// Whether a value is beyond the range by more than one more simulation could well have been.
    pub fn excludes(&self, value: f64) -> bool {
        let [low, high, scaled] =
            [self.low, self.high, value].map(|value| self.scale.apply([&value], |_| 0.0).sum::<f32>());
        let margin = (0.1 * (high - low)).clamp(1e-6, 1.0);
        (value < self.low || value > self.high)
            && (scaled < low - margin || scaled > high + margin || scaled.abs() >= Scales::FARTHEST)
    }
}
