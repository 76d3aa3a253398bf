//! Many runs, shared out among the workers in batches.
//!
//! Batches depend only on the work, and random numbers are keyed by the block of runs, so workers do not matter.

use super::observer::{Lanes, Observer};
use super::trace::Trace;
use super::{Bank, Record, Run, Simulator, cycles};
use crate::error::Result;
use crate::kernel::LANES;
use crate::math::{Rng, Seed};
use crate::model::Dynamics;
use crate::problem::{AncestralSampler, Condition, Outputs, Points, Problem};
use crate::solve::{Dde, Iterated, Jumps, Ode, OdeBlock, Propagator, Schedule, Sde, Side};
use crate::work::{Context, Event, Task, apart};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::rc::Rc;

/// Enough fixed steps to dwarf the cost of a message, and few enough to share out evenly.
const STEPS_IN_A_BATCH: f64 = 3e6;
/// How many fixed steps cost as much as an adaptive one, or as recording a row.
const COSTLY_STEP: f64 = 30.0;
/// What even the shortest run costs, in fixed steps.
const LEAST_COST: f64 = 100.0;
/// A picture of a large bank gains nothing from later batches than these.
const LIVE_BATCHES: usize = 256;
/// How many evaluations of the rates, or how many rows, pass between pauses.
const EVALUATIONS_BETWEEN_PAUSES: u64 = 1 << 13;
const ROWS_BETWEEN_PAUSES: usize = 512;
/// The last stride before a row may be this many, so that no sliver of a step is left over.
const LONGEST_STRIDE: f64 = 1.5;

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub(super) simulator: Simulator,
    pub(super) points: Points,
    pub(super) record: Record,
    pub(super) seed: Seed,
    /// The index of the first point among all the runs.
    pub(super) first: usize,
    /// There is no other run.
    pub(super) is_alone: bool,
}

impl Simulator {
    /// The states of so many runs at one point.
    pub async fn repeat(
        &self,
        point: &[f64],
        runs: usize,
        seed: Seed,
        context: &Context,
    ) -> Result<Bank> {
        let simulator = self.suited_to(point).unwrap_or_else(|| self.clone());
        simulator.size_of_run(runs, Record::States)?;
        let points = Points::repeat(point, runs);
        simulator
            .run(&points, Record::States, seed, false, context)
            .await
    }

    /// Runs the model once at each point. With `live`, watchers see the tables `runs` and `bank` grow.
    pub async fn run(
        &self,
        points: &Points,
        record: Record,
        seed: Seed,
        live: bool,
        context: &Context,
    ) -> Result<Bank> {
        let suited = (points.count == 1).then(|| self.suited_to(points.get(0)));
        let simulator = suited.as_ref().and_then(Option::as_ref).unwrap_or(self);
        let (steps, rows) = simulator.size_of_run(points.count, record)?;
        let step_cost = if self.counts_steps() {
            1.0
        } else {
            COSTLY_STEP
        };
        let cost = (step_cost * steps + COSTLY_STEP * rows).max(LEAST_COST);
        let size = ((STEPS_IN_A_BATCH / cost) as usize)
            .max(1)
            .next_multiple_of(LANES);
        let batches = (0..points.count).step_by(size).map(|first| Batch {
            simulator: simulator.clone(),
            points: (first..points.count.min(first + size))
                .map(|index| points.get(index))
                .collect(),
            record,
            seed,
            first,
            is_alone: points.count == 1,
        });
        let mut parts = vec![Bank::default(); batches.len()];
        let receive = |index: usize, part: Bank| {
            if live && index < LIVE_BATCHES {
                context.report(Event::Append("runs".into(), part.runs_table()));
                context.report(Event::Append("bank".into(), part.to_table()));
            }
            parts[index] = part;
        };
        context.for_each(batches, receive).await?;
        Ok(parts.into_iter().reduce(Bank::joined).unwrap_or_default())
    }
}

impl Task for Batch {
    const NAME: &'static str = "simulate";
    type Output = Bank;

    async fn run(self, context: &Context) -> Result<Bank> {
        let Problem { model, solver, .. } = &self.simulator.problem;
        if model.dynamics() == Dynamics::Map {
            if self.is_alone {
                self.run_in_one_lane(None, context).await
            } else {
                apart(self.run_on(&mut Iterated::<LANES>::new(model), None, context)).await
            }
        } else if model.dynamics() == Dynamics::Delay {
            self.run_in_one_lane(None, context).await
        } else if model.dynamics() == Dynamics::Jumps {
            let tolerance = solver.tolerance_of_jumps();
            if self.is_alone {
                self.run_in_one_lane(None, context).await
            } else {
                apart(self.run_on(&mut Jumps::<LANES>::new(model, tolerance), None, context)).await
            }
        } else if self.simulator.problem.has_fixed_steps() {
            let step = self.simulator.stepping();
            // Lanes share the stream of their observations, so one count that differs would unpair all the others.
            let is_paired = self.simulator.paired.is_some() && self.record == Record::Observations;
            if self.is_alone || is_paired {
                self.run_in_one_lane(None, context).await
            } else if self.points.count <= LANES / 2 {
                apart(self.run_on(&mut Sde::<{ LANES / 2 }>::new(model, step), None, context)).await
            } else {
                apart(self.run_on(&mut Sde::<LANES>::new(model, step), None, context)).await
            }
        } else if self.is_alone || model.dynamics() == Dynamics::Static {
            self.run_in_one_lane(None, context).await
        } else {
            let mut block = OdeBlock::new(model, solver.method, solver.tolerance_of_many());
            apart(self.run_on(&mut block, None, context)).await
        }
    }
}

/// A block of runs, side by side.
struct Block<'a, const N: usize> {
    simulator: &'a Simulator,
    propagator: &'a mut dyn Propagator<N>,
    draws: AncestralSampler,
    observer: Observer<N>,
    /// The model's run variables.
    values: Vec<[f64; N]>,
    lanes: Lanes<N>,
    /// For draws and observations.
    rng: Rng,
    /// Where runs are paired, each row has a stream of its own under this.
    seed_of_rows: Option<Seed>,
    /// Takes the states after each fixed step of a lone lane.
    trace: Option<&'a RefCell<Trace>>,
    context: &'a Context,
}

impl Batch {
    pub(super) async fn run_in_one_lane(
        &self,
        trace: Option<&Rc<RefCell<Trace>>>,
        context: &Context,
    ) -> Result<Bank> {
        let Problem { model, solver, .. } = &self.simulator.problem;
        if model.dynamics() == Dynamics::Jumps {
            let mut jumps = Jumps::<1>::new(model, solver.tolerance_of_jumps());
            return apart(self.run_on(&mut jumps, None, context)).await;
        } else if model.dynamics() == Dynamics::Delay {
            let tolerance = match self.is_alone {
                true => solver.tolerance_of_one(),
                false => solver.tolerance_of_many(),
            };
            let mut dde = Dde::new(model, tolerance, &[]);
            if let Some(trace) = trace.cloned() {
                dde.watch_steps(move |time, states| trace.borrow_mut().push(time, states));
            }
            return apart(self.run_on(&mut dde, None, context)).await;
        }
        self.run_common_in_one_lane(trace, context).await
    }

    /// For any dynamics but jumps and delays.
    pub(super) async fn run_common_in_one_lane(
        &self,
        trace: Option<&Rc<RefCell<Trace>>>,
        context: &Context,
    ) -> Result<Bank> {
        let Problem { model, solver, .. } = &self.simulator.problem;
        if model.dynamics() == Dynamics::Map {
            let mut map = Iterated::<1>::new(model);
            return apart(self.run_on(&mut map, trace.map(Rc::as_ref), context)).await;
        } else if self.simulator.problem.has_fixed_steps() {
            let mut sde = Sde::<1>::new(model, self.simulator.stepping());
            return apart(self.run_on(&mut sde, trace.map(Rc::as_ref), context)).await;
        }
        let mut ode = Ode::<1>::new(model, solver.method, solver.tolerance_of_one(), &[]);
        if let Some(trace) = trace.cloned() {
            ode.watch_steps(move |time, states| trace.borrow_mut().push(time, states));
        }
        apart(self.run_on(&mut ode, None, context)).await
    }

    async fn run_on<const N: usize>(
        &self,
        propagator: &mut dyn Propagator<N>,
        trace: Option<&RefCell<Trace>>,
        context: &Context,
    ) -> Result<Bank> {
        let Self {
            simulator,
            points,
            record,
            ..
        } = self;
        let Problem {
            model, conditions, ..
        } = &simulator.problem;
        let mut bank = Bank {
            unknowns: model.unknown_names(),
            columns: simulator.columns(*record),
            ..Bank::default()
        };
        if !matches!(record, Record::Cycles(_)) && (model.is_timed() || *record == Record::States) {
            bank.times = simulator.problem.times().collect();
        }
        let outputs: Vec<_> = conditions.iter().map(Outputs::new).collect();
        let mut block = Block {
            simulator,
            propagator,
            draws: AncestralSampler::of_draws(model),
            observer: Observer::new(model, *record),
            values: vec![[0.0; N]; model.run_variables().len()],
            lanes: Lanes::default(),
            rng: self.seed.rng(),
            seed_of_rows: None,
            trace,
            context,
        };
        for first in (0..points.count).step_by(N) {
            // Lanes past the last point repeat it, so that they finish when it does.
            let own: [_; N] =
                std::array::from_fn(|lane| points.get((first + lane).min(points.count - 1)));
            let seed = self.seed.item(self.first + first);
            block.rng = seed.stage("observations").rng();
            block.lanes.clear();
            if let Record::Cycles(quota) = record {
                let schedule = &conditions[0].schedule;
                let schedule = schedule.at(vec![schedule.start + quota.expected_span()]);
                block.begin(&conditions[0], own, &schedule, seed);
                let Block {
                    propagator,
                    observer,
                    lanes,
                    ..
                } = &mut block;
                cycles::collect(
                    *propagator,
                    simulator,
                    &schedule,
                    quota,
                    observer,
                    lanes,
                    context,
                )
                .await?;
            } else {
                for (index, (condition, outputs)) in conditions.iter().zip(&outputs).enumerate() {
                    block.begin(condition, own, &condition.schedule, seed.item(index));
                    block.record_rows(condition, outputs).await?;
                }
            }
            for (lane, point) in own.into_iter().enumerate().take(points.count - first) {
                bank.push(Run {
                    point,
                    status: block.lanes.statuses[lane],
                    rows: &block.lanes.rows[lane],
                });
            }
            if first % LANES == 0 {
                context.pause().await?;
            }
        }
        Ok(bank)
    }
}

impl<const N: usize> Block<'_, N> {
    fn begin(
        &mut self,
        condition: &Condition,
        points: [&[f64]; N],
        schedule: &Schedule,
        seed: Seed,
    ) {
        condition.bind(points, &mut self.values);
        self.seed_of_rows = self.simulator.paired.map(|_| seed.stage("observations"));
        if let Some(seed) = self.seed_of_rows {
            self.rng = seed.rng();
        }
        self.draw();
        self.propagator.begin(&self.values, schedule, seed);
    }

    fn draw(&mut self) {
        self.draws.fill_lanes(&mut self.values, &mut self.rng);
        self.observer.fix(&self.values);
    }

    /// Whether it got there. If not, the work so far has earned a pause.
    fn advance(&mut self, time: f64, side: Side, schedule: &Schedule) -> bool {
        let Some(trace) = self.trace.filter(|_| side == Side::After) else {
            return self.propagator.advance_briefly(time, side, schedule);
        };
        let mut trace = trace.borrow_mut();
        // Fixed steps are shown as they are taken, whatever interval is asked for.
        self.propagator
            .stream(time, f64::INFINITY, schedule, &mut |samples| {
                for (time, states) in samples.iter() {
                    trace.push(time, states.as_flattened());
                }
            });
        true
    }

    async fn record_rows(&mut self, condition: &Condition, outputs: &Outputs) -> Result<()> {
        let schedule = &condition.schedule;
        // Without states each row is a run, with draws of its own.
        let draws_each_row = self.simulator.model().dynamics() == Dynamics::Static;
        let stride = match self.simulator.counts_steps() {
            true => EVALUATIONS_BETWEEN_PAUSES as f64 * self.simulator.step(),
            false => f64::INFINITY,
        };
        self.observer.prepare(outputs);
        let mut paused_at = 0;
        for (now, output) in outputs.times.iter().enumerate() {
            let mut reached = self.propagator.time();
            // The second test ends the loop where times are too large for a stride to move them.
            while reached + LONGEST_STRIDE * stride < output.time && reached + stride > reached {
                reached += stride;
                self.advance(reached, Side::After, schedule);
                self.context.pause().await?;
            }
            while !self.advance(output.time, output.side, schedule) {
                self.context.pause().await?;
            }
            self.observer.look(now, self.propagator, &mut self.lanes);
            for row in output.rows.clone() {
                if draws_each_row && row > 0 {
                    self.draw();
                }
                if let Some(seed) = self.seed_of_rows {
                    self.rng = seed.item(row).rng();
                }
                self.observer
                    .record(condition, outputs, now, row, &mut self.rng, &mut self.lanes);
                let evaluations = self.propagator.evaluations();
                if (row + 1) % ROWS_BETWEEN_PAUSES == 0
                    || evaluations > paused_at + EVALUATIONS_BETWEEN_PAUSES
                {
                    paused_at = evaluations;
                    self.context.pause().await?;
                }
            }
        }
        Ok(())
    }
}
