//! The simulations that a likelihood is learned from.

use super::labels;
use super::layout::Representation;
use super::plan::Plan;
use crate::error::Result;
use crate::infer::{Inference, Placement};
use crate::likelihood::neural::Region;
use crate::math::Seed;
use crate::problem::{Form, Points, Prior, Space};
use crate::simulate::{Bank, Design, Quota, Record, Run};
use crate::table::Table;
use std::rc::Rc;

/// The length of a run on the grid, as in Hou and Rubin's code.
pub const GRID_STEPS: f64 = 500_000.0;
/// The `bank` table holds the first runs that fit in this many numbers.
const TABLED_NUMBERS: usize = 1_500_000;
/// The `runs` table holds this many of the first runs.
const TABLED_RUNS: usize = 200_000;
/// An adaptive design starts with at most half its runs, and adds the rest in this many waves.
const WAVES: usize = 4;

/// The first round's runs, which may have been kept.
pub async fn first(inference: &Inference<'_>, plan: &Plan) -> Result<Rc<Bank>> {
    let observed = &inference.observed;
    let is_summarised = plan.representation == Representation::Summarised;
    let is_whole_run = |rows| match observed.form {
        Form::Rows => rows == 1,
        Form::Cycles if !is_summarised => rows > 0,
        Form::Cycles | Form::Series => rows == observed.rows(),
    };
    let fits = |bank: &Bank| bank.fits(inference.simulator.model(), is_whole_run);
    let label = labels::bank(inference, plan);
    let work = simulate_design(inference, plan);
    inference.context.memo().keep(label, fits, work).await
}

async fn simulate_design(inference: &Inference<'_>, plan: &Plan) -> Result<Bank> {
    let Inference {
        simulator,
        observed,
        context,
        ..
    } = inference;
    let record = record(inference, plan).await?;
    // Later rounds' runs are held beside these. A mesh's runs are counted once it has been laid out.
    let held_runs = if plan.layout.spacing.is_some() {
        1
    } else {
        plan.simulations
    };
    simulator.size_of_run(held_runs, record)?;

    let is_shown = observed.form != Form::Series;
    let run =
        async |points: &Points, seed| simulator.run(points, record, seed, is_shown, context).await;
    let prior = &mut Prior::new(simulator.model());
    let count = plan.runs_in(0);
    let seed = inference.seed.stage("bank");
    let points = match (plan.layout.placement, plan.layout.spacing) {
        (_, Some(spacing)) => prior.mesh(spacing)?,
        (Placement::Random | Placement::Fresh, _) => prior.draw(count, seed.stage("points"))?,
        (Placement::Latin, _) => Design::latin(prior, count, seed.stage("points")).points,
        (Placement::Grid, _) => Design::regular(prior, count)?.points,
        (Placement::Adaptive, _) => return simulate_adaptively(prior, count, seed, run).await,
    };
    run(&points, seed).await
}

async fn simulate_adaptively(
    prior: &mut Prior,
    count: usize,
    seed: Seed,
    run: impl AsyncFn(&Points, Seed) -> Result<Bank>,
) -> Result<Bank> {
    let mut design = Design::regular(prior, count / 2)?;
    let mut bank = run(&design.points, seed).await?;
    for wave in 0..WAVES {
        let share = (count - bank.points.count) / (WAVES - wave);
        let points = design.refine(prior, &bank, share);
        bank = bank.joined(run(&points, seed.stage("wave").item(wave)).await?);
    }
    Ok(bank)
}

/// A later round's runs.
pub async fn within(
    inference: &Inference<'_>,
    plan: &Plan,
    region: &Region,
    count: usize,
    seed: Seed,
) -> Result<Bank> {
    let Inference {
        simulator, context, ..
    } = inference;
    let mut space = Space::new(simulator.model());
    let points = region.draw(count, plan.inverted, &mut space, seed.stage("points"));
    let record = record(inference, plan).await?;
    simulator.run(&points, record, seed, false, context).await
}

/// What is recorded of each run.
async fn record(inference: &Inference<'_>, plan: &Plan) -> Result<Record> {
    let Inference {
        simulator, context, ..
    } = inference;
    let Some(cycles) = plan.layout.cycles else {
        return Ok(Record::Cycles(Quota {
            transient: Quota::TRANSIENT,
            ..Quota::all_within(GRID_STEPS * simulator.step())
        }));
    };
    let has_fixed_length = plan.representation == Representation::Summarised
        || plan.layout.placement == Placement::Fresh;
    Ok(match simulator.record_like_data(cycles, context).await? {
        Record::Cycles(quota) if has_fixed_length => Record::Cycles(quota.exactly(cycles)),
        record => record,
    })
}

/// The runs of every round.
pub fn all(banks: &[Rc<Bank>]) -> impl Iterator<Item = Run<'_>> {
    banks.iter().flat_map(|bank| bank.runs())
}

pub fn bank_table(banks: &[Rc<Bank>]) -> Table {
    let mut shown = emptied(&banks[0]);
    let columns = shown.columns.len();
    let room = TABLED_NUMBERS * columns / (shown.unknowns.len() + columns);
    for run in all(banks) {
        if shown.rows.len() >= room {
            break;
        }
        shown.push(run);
    }
    shown.to_table()
}

pub fn runs_table(banks: &[Rc<Bank>]) -> Table {
    let mut shown = emptied(&banks[0]);
    for run in all(banks).take(TABLED_RUNS) {
        shown.push(Run { rows: &[], ..run });
    }
    shown.runs_table()
}

/// A bank with the same names and times, and no runs.
fn emptied(bank: &Bank) -> Bank {
    Bank {
        unknowns: bank.unknowns.clone(),
        columns: bank.columns.clone(),
        times: bank.times.clone(),
        ..Bank::default()
    }
}
