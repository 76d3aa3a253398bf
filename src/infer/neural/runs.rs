//! The simulations that a likelihood is learned from.

use super::plan::{Layout, Plan, Reading};
use super::region::Region;
use crate::error::Result;
use crate::flow::Scales;
use crate::infer::observed::Form;
use crate::infer::posterior::Space;
use crate::infer::{Inference, Placement};
use crate::math::Seed;
use crate::simulate::{Bank, Design, Points, Prior, Quota, Record, Run, Status};
use crate::table::Table;
use crate::work::Label;
use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The length of a run on the grid, as in Hou and Rubin's code.
pub const GRID_STEPS: f64 = 500_000.0;
/// The `bank` table holds the first runs that fit in this many numbers.
const TABLED_NUMBERS: usize = 1_500_000;
/// The `runs` table holds this many of the first runs.
const TABLED_RUNS: usize = 200_000;

/// An adaptive design starts with at most half its runs, and adds the rest in this many waves.
const WAVES: usize = 4;

async fn record(inference: &Inference<'_>, plan: &Plan) -> Result<Record> {
    let Some(cycles) = plan.layout.cycles else {
        let quota = Quota::all_within(GRID_STEPS * inference.simulator.step());
        return Ok(Record::Cycles(Quota {
            transient: Quota::TRANSIENT,
            ..quota
        }));
    };
    let is_exact = plan.reading == Reading::Summarised || plan.layout.placement == Placement::Fresh;
    Ok(
        match inference
            .simulator
            .record_like_data(cycles, inference.context)
            .await?
        {
            Record::Cycles(quota) if is_exact => Record::Cycles(quota.exactly(cycles)),
            record => record,
        },
    )
}

/// The first round's runs.
pub async fn first(inference: &Inference<'_>, plan: &Plan) -> Result<Rc<Bank>> {
    let Inference {
        simulator,
        observed,
        seed,
        context,
        ..
    } = inference;
    let Layout {
        placement,
        spacing,
        cycles,
        ..
    } = plan.layout;
    let count = plan.runs_in(0);
    let work = async {
        let mut prior = Prior::new(simulator.model());
        let seed = seed.stage("bank");
        let record = record(inference, plan).await?;
        // Later rounds' runs are held beside these.
        simulator.size_of_run(
            if spacing.is_some() {
                1
            } else {
                plan.simulations
            },
            record,
        )?;
        let run = async |points: &Points, seed| {
            simulator
                .run(points, record, seed, observed.form != Form::Series, context)
                .await
        };
        let points = match (placement, spacing) {
            (_, Some(spacing)) => prior.mesh(spacing)?,
            (Placement::Random | Placement::Fresh, _) => prior.draw(count, seed.stage("points"))?,
            (Placement::Latin, _) => Design::latin(&mut prior, count, seed.stage("points")).points,
            (Placement::Grid, _) => Design::regular(&mut prior, count)?.points,
            (Placement::Adaptive, _) => {
                let mut design = Design::regular(&mut prior, count / 2)?;
                let mut bank = run(&design.points, seed).await?;
                for wave in 0..WAVES {
                    let more = design.refine(
                        &mut prior,
                        &bank,
                        (count - bank.points.count) / (WAVES - wave),
                    );
                    bank = bank.joined(run(&more, seed.stage("wave").item(wave)).await?);
                }
                return Ok(bank);
            }
        };
        run(&points, seed).await
    };
    let is_summarised = plan.reading == Reading::Summarised;
    let label = Label::new(
        "bank",
        &(
            simulator.identity(),
            placement,
            spacing,
            cycles,
            is_summarised,
            count,
            seed,
        ),
    );
    let is_whole = |rows| match observed.form {
        Form::Rows => rows == 1,
        Form::Cycles if !is_summarised => rows > 0,
        Form::Cycles | Form::Series => rows == observed.rows(),
    };
    context
        .memo()
        .keep(
            label,
            |bank: &Bank| bank.fits(simulator.model(), is_whole),
            work,
        )
        .await
}

/// A later round's runs.
pub async fn within(
    inference: &Inference<'_>,
    plan: &Plan,
    region: &Region,
    count: usize,
    seed: Seed,
) -> Result<Bank> {
    let points = region.draw(
        count,
        plan.inverted,
        &mut Space::new(inference.simulator.model()),
        seed.stage("points"),
    );
    inference
        .simulator
        .run(
            &points,
            record(inference, plan).await?,
            seed,
            false,
            inference.context,
        )
        .await
}

/// The tables `bank` and `runs`.
pub fn tables(banks: &[Rc<Bank>]) -> [Table; 2] {
    let Bank {
        unknowns,
        columns,
        times,
        ..
    } = &*banks[0];
    let mut shown = Bank {
        unknowns: unknowns.clone(),
        columns: columns.clone(),
        times: times.clone(),
        ..Bank::default()
    };
    let room = TABLED_NUMBERS * columns.len() / (unknowns.len() + columns.len());
    let mut runs = shown.clone();
    for run in banks.iter().flat_map(|bank| bank.runs()) {
        if runs.ends.len() < TABLED_RUNS {
            runs.push(Run { rows: &[], ..run });
        }
        if shown.rows.len() < room {
            shown.push(run);
        }
    }
    [shown.to_table(), runs.runs_table()]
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
        let valid = banks
            .iter()
            .flat_map(|bank| bank.runs())
            .filter(|run| run.status == Status::Ok);
        let values: Vec<f64> = valid.flat_map(|run| run.column(column, width)).collect();
        let [low, high] =
            [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick));
        Extent {
            low,
            high,
            scale: Scales::fit(
                ArrayView1::from(&values).insert_axis(ndarray::Axis(1)),
                false,
            ),
        }
    };
    (0..width).map(extent).collect()
}

impl Extent {
    /// Whether a value is beyond the range by more than one more simulation could well have been.
    pub fn excludes(&self, value: f64) -> bool {
        let [low, high, scaled] = [self.low, self.high, value]
            .map(|value| self.scale.apply([&value], |_| 0.0).sum::<f32>());
        let margin = (0.1 * (high - low)).clamp(1e-6, 1.0);
        (value < self.low || value > self.high)
            && (scaled < low - margin || scaled > high + margin || scaled.abs() >= Scales::FARTHEST)
    }
}
