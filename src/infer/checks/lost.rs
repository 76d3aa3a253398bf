//! Whether the solver loses runs at a simulation-based posterior.
//!
//! The chance of a finished run is part of a learned likelihood, so lost runs push the posterior away from them.

use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::inference::Inference;
use crate::model::Dynamics;
use crate::problem::{Form, Points};
use crate::report::solver::{Example, Solver};
use crate::report::{Check, Finding};
use crate::simulate::{Record, Status};

/// About 1% of a usual bank, and enough to measure the share that is lost to 1.5 points.
const RUNS: usize = 256;
/// Were this share all in one tail, losing it would move a mean by 0.1 sd.
const MOST_LOST: f64 = 0.05;

/// A failed check, or nothing. A cycle's runs are too costly to repeat, and end for reasons of their own.
pub async fn lost_runs(inference: &Inference<'_>, draws: &Draws) -> Result<Option<Check>> {
    let simulator = &inference.simulator;
    let model = simulator.model();
    if inference.observed.form != Form::Series || model.dynamics() == Dynamics::Static {
        return Ok(None);
    }
    let points = draws.spaced(inference.affordable(RUNS));
    let points: Points = points.iter().map(Vec::as_slice).collect();
    let seed = inference.seed.stage("lost runs");
    let bank = simulator
        .run(&points, Record::Centres, seed, false, inference.context)
        .await?;
    let failures = bank.runs().filter_map(|run| match run.status {
        Status::Failed(failure) => Some((run.point, failure)),
        _ => None,
    });
    let failures: Vec<_> = failures.collect();
    if failures.len() as f64 <= MOST_LOST * points.count as f64 {
        return Ok(None);
    }
    let (point, failure) = failures[0];
    let finding = Solver::LostRuns {
        lost: failures.len(),
        runs: points.count,
        first: Example::new(model.unknown_names(), point, failure.explain(model)),
    };
    Ok(Some(Finding::Solver(finding).into()))
}
