//! Runs at one point, in one lane. The poster reaches only these, and so holds no solver for blocks of runs.

use super::batch::Batch;
use super::step;
use super::trace::Trace;
use super::{Bank, Record, Simulator};
use crate::error::{Error, Kind, Result};
use crate::math::Seed;
use crate::model::Dynamics;
use crate::problem::Points;
use crate::work::{Context, Task};
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

type Dispatch = fn(SingleLane, &Context) -> LocalBoxFuture<'_, Result<(Bank, Trace)>>;

const ON_THIS_THREAD: Dispatch = |task, context| Box::pin(task.run_if_common(context));
const ON_A_WORKER: Dispatch = |task, context| Box::pin(context.run(task));

thread_local! {
    static DISPATCH: Cell<Dispatch> = const { Cell::new(if cfg!(target_arch = "wasm32") { ON_THIS_THREAD } else { ON_A_WORKER }) };
}

/// Lets a program for the browser run every model, and on its workers, as the command line does. It must ask, because
/// the rarer solvers and the code that encodes a model would enlarge the poster.
pub fn run_every_model() {
    step::link_search();
    DISPATCH.set(ON_A_WORKER);
}

#[derive(Serialize, Deserialize)]
pub struct SingleLane {
    batch: Batch,
    is_traced: bool,
}

impl Task for SingleLane {
    const NAME: &'static str = "simulate in one lane";
    type Output = (Bank, Trace);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let trace = Rc::new(RefCell::new(Trace::default()));
        let wanted = self.is_traced.then_some(&trace);
        let bank = self.batch.run_in_one_lane(wanted, context).await?;
        Ok((bank, trace.take().finished()))
    }
}

impl SingleLane {
    /// Declines jumps, delays, and a step that must be searched for.
    async fn run_if_common(self, context: &Context) -> Result<(Bank, Trace)> {
        let problem = &self.batch.simulator.problem;
        let needs_search = problem.has_fixed_steps() && problem.solver.step.is_none();
        if needs_search || matches!(problem.model.dynamics(), Dynamics::Jumps | Dynamics::Delay) {
            return Err(Error::of(
                Kind::Waiting,
                "Only a worker can run this model.",
            ));
        }
        let trace = Rc::new(RefCell::new(Trace::default()));
        let wanted = self.is_traced.then_some(&trace);
        let bank = self.batch.run_common_in_one_lane(wanted, context).await?;
        Ok((bank, trace.take().finished()))
    }
}

impl Simulator {
    /// Runs the model at one point, so many times over.
    pub async fn run_at(
        &self,
        point: &[f64],
        runs: usize,
        record: Record,
        seed: Seed,
        context: &Context,
    ) -> Result<Bank> {
        let task = SingleLane {
            batch: self.batch_at(point, runs, record, seed)?,
            is_traced: false,
        };
        Ok(DISPATCH.get()(task, context).await?.0)
    }

    /// One run's states at its rows, and at each step. It must have one condition.
    pub async fn trace(
        &self,
        point: &[f64],
        seed: Seed,
        context: &Context,
    ) -> Result<(Bank, Trace)> {
        let task = SingleLane {
            batch: self.batch_at(point, 1, Record::States, seed)?,
            is_traced: true,
        };
        DISPATCH.get()(task, context).await
    }

    fn batch_at(&self, point: &[f64], runs: usize, record: Record, seed: Seed) -> Result<Batch> {
        let simulator = self.suited_to(point).unwrap_or_else(|| self.clone());
        simulator.size_of_run(runs, record)?;
        Ok(Batch {
            simulator,
            points: Points::repeat(point, runs),
            record,
            seed,
            first: 0,
            is_alone: true,
        })
    }
}
