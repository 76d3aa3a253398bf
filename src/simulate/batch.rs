//! A share of the runs, as one task.
//!
//! Batches depend only on the work, and random numbers are keyed by the block of runs, so workers do not matter.

use super::observer::Observer;
use super::sampler::Sampler;
use super::{Bank, Points, Record, Run, Simulator, Status, cycles};
use crate::error::Result;
use crate::kernel::LANES;
use crate::math::Seed;
use crate::solve::{Abreast, Ode, Path, Sde};
use crate::work::{Context, Task, apart};
use serde::{Deserialize, Serialize};

/// Enough steps to dwarf the cost of a message, and few enough to share out evenly.
const STEPS_IN_A_BATCH: f64 = 3e6;

/// How many evaluations of the rates pass between pauses.
const BETWEEN_PAUSES: u64 = 1 << 13;

/// Inference needs less accuracy than a trajectory that is read as the answer.
const TOLERANCE_OF_MANY: f64 = 1e-6;
const TOLERANCE_OF_ONE: f64 = 1e-9;

#[derive(Serialize, Deserialize)]
pub struct Batch {
    simulator: Simulator,
    points: Points,
    record: Record,
    seed: Seed,
    /// The index of the first point among all the runs.
    first: usize,
    alone: bool,
}

/// What became of each lane of a block.
pub struct Lanes<const N: usize> {
    pub statuses: [Status; N],
    pub rows: [Vec<f64>; N],
}

impl Simulator {
    pub(super) fn batches(
        &self,
        points: &Points,
        record: Record,
        seed: Seed,
    ) -> Result<impl ExactSizeIterator<Item = Batch>> {
        let (steps, rows) = self.size_of_run(points.count, record)?;
        let cost = if self.solver.uses_euler(&self.model) {
            steps
        } else {
            30.0 * steps
        } + 30.0 * rows;
        let size = ((STEPS_IN_A_BATCH / cost.max(100.0)) as usize)
            .max(1)
            .next_multiple_of(LANES);
        Ok((0..points.count).step_by(size).map(move |first| {
            let own = (first..points.count.min(first + size))
                .map(|index| points.get(index))
                .collect();
            Batch {
                simulator: self.clone(),
                points: own,
                record,
                seed,
                first,
                alone: points.count == 1,
            }
        }))
    }

    pub(super) fn tolerance(&self) -> f64 {
        self.solver.tolerance.unwrap_or(TOLERANCE_OF_MANY)
    }
}

impl Task for Batch {
    const NAME: &'static str = "simulate";
    type Output = Bank;

    async fn run(self, context: &Context) -> Result<Bank> {
        let Simulator { model, solver, .. } = &self.simulator;
        let Self {
            simulator, points, ..
        } = &self;
        let running = match (solver.uses_euler(model), self.alone) {
            (true, true) => apart(self.run_on(Sde::<1>::new(model, simulator.step()), context)),
            (true, false) if points.count <= LANES / 2 => {
                apart(self.run_on(Sde::<{ LANES / 2 }>::new(model, simulator.step()), context))
            }
            (true, false) => {
                apart(self.run_on(Sde::<LANES>::new(model, simulator.step()), context))
            }
            (false, true) => {
                let tolerance = solver.tolerance.unwrap_or(TOLERANCE_OF_ONE);
                apart(self.run_on(Ode::<1>::new(model, solver.method, tolerance, &[]), context))
            }
            (false, false) if model.states.is_empty() => apart(self.run_on(
                Ode::<1>::new(model, solver.method, TOLERANCE_OF_MANY, &[]),
                context,
            )),
            (false, false) => apart(self.run_on(
                Abreast::new(model, solver.method, simulator.tolerance()),
                context,
            )),
        };
        running.await
    }
}

impl Batch {
    async fn run_on<const N: usize>(
        &self,
        mut path: impl Path<N>,
        context: &Context,
    ) -> Result<Bank> {
        let Self {
            simulator,
            points,
            record,
            ..
        } = self;
        let model = &simulator.model;
        let mut bank = Bank {
            unknowns: model.unknown_names(),
            columns: simulator.columns(*record),
            ..Bank::default()
        };
        if !matches!(record, Record::Cycles(_))
            && (super::is_timed(model) || *record == Record::States)
        {
            bank.times = simulator
                .courses
                .iter()
                .flat_map(|course| course.times.iter().copied())
                .collect();
        }
        let mut draws = Sampler::of_draws(model);
        let mut observer = Observer::<N>::new(model, *record);
        let mut values = vec![[0.0; N]; model.run_variables().len()];
        let mut lanes = Lanes {
            statuses: [Status::Ok; N],
            rows: std::array::from_fn(|_| Vec::new()),
        };
        let is_stepped = simulator.solver.uses_euler(model);
        let stride = if is_stepped {
            BETWEEN_PAUSES as f64 * simulator.step()
        } else {
            f64::INFINITY
        };
        for first in (0..points.count).step_by(N) {
            // Lanes past the last point repeat it, so that they finish when it does.
            let block: [_; N] =
                std::array::from_fn(|lane| points.get((first + lane).min(points.count - 1)));
            let seed = self.seed.item(self.first + first);
            let mut rng = seed.stage("observations").rng();
            lanes.statuses.fill(Status::Ok);
            lanes.rows.iter_mut().for_each(Vec::clear);
            for (replicate, course) in simulator.courses.iter().enumerate() {
                for (unknown, value) in values[..model.unknowns.len()].iter_mut().enumerate() {
                    *value = block.map(|point| point[model.unknown_in(replicate, unknown)]);
                }
                draws.fill_lanes(&mut values, &mut rng);
                observer.fix(&values);
                if let Record::Cycles(quota) = record {
                    let course = course.at(vec![course.start + quota.expected_span()]);
                    path.begin(&values, &course, seed);
                    cycles::collect(
                        &mut path,
                        simulator,
                        &course,
                        quota,
                        &mut observer,
                        &mut lanes,
                        context,
                    )
                    .await?;
                    break;
                }
                path.begin(&values, course, seed.item(replicate));
                observer.remember(path.states());
                let mut reached = course.start;
                let mut paused_at = 0;
                for (row, &time) in course.times.iter().enumerate() {
                    if model.states.is_empty() && row > 0 {
                        draws.fill_lanes(&mut values, &mut rng);
                        observer.fix(&values);
                    }
                    // The second test ends the loop where times are too large for a stride to move them.
                    while reached + 1.5 * stride < time && reached + stride > reached {
                        reached += stride;
                        path.advance(reached, course);
                        context.pause().await?;
                    }
                    reached = time;
                    path.advance(time, course);
                    observer.record(&path, course, row, &mut rng, &mut lanes);
                    if row % 512 == 511 || path.evaluations() > paused_at + BETWEEN_PAUSES {
                        paused_at = path.evaluations();
                        context.pause().await?;
                    }
                }
            }
            for (lane, point) in block.into_iter().enumerate().take(points.count - first) {
                bank.push(Run {
                    point,
                    status: lanes.statuses[lane],
                    rows: &lanes.rows[lane],
                });
            }
            if first % LANES == 0 {
                context.pause().await?;
            }
        }
        Ok(bank)
    }
}
