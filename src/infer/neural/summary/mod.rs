//! A learned summary of a series: an estimate of each unknown's posterior mean (Fearnhead and Prangle, 2012).
//!
//! One network learns to predict each row from those before it and the unknowns. Near the truth, the slope of its log
//! likelihood with the unknowns holds nearly all that a series says of them (Alsing and Wandelt, 2018). So an estimate
//! starts at the prior's middle, and a few learned steps each move it by that slope. A flow then learns how the
//! estimate scatters, so a poor summary makes a posterior wider, not wrong.

mod predictor;
mod step;
mod windows;

pub use windows::{Columns, Record, Windows};

use crate::error::Result;
use crate::flow::Scales;
use crate::math::Seed;
use crate::table::Table;
use crate::work::{Context, Event, Task};
use ndarray::{Array2, Axis};
use predictor::{Predictor, SHAPES};
use serde::{Deserialize, Serialize};
use std::rc::Rc;
use step::Step;

/// How many records each step sees in training, counting repeats. Only the last has to be exact, and up to
/// two unknowns can do without the first.
const STEP_PASSES: [usize; 4] = [400_000, 400_000, 600_000, 2_000_000];
/// The predictor sees every cell about twice, and at least and at most this many cells.
const PREDICTED_CELLS: [usize; 2] = [2_000_000, 12_000_000];
/// About this many windows are read between pauses.
const SLICE: usize = 20_000;
/// The share of the time that goes to the predictor.
const PREDICTING: f64 = 0.45;

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    predictor: Predictor,
    steps: Vec<Step>,
}

/// Gives a summary, its estimates for the records that it did not learn from, and rows of the `loss` table.
#[derive(Serialize, Deserialize)]
pub struct FitSummary {
    pub windows: Rc<Windows>,
    pub records: Rc<Vec<Record>>,
    /// The unknowns of the leading records, which are the ones to learn from.
    pub points: Array2<f64>,
    pub phase: Option<String>,
    pub seed: Seed,
}

impl Task for FitSummary {
    const NAME: &'static str = "fit summary";
    type Output = (Summary, Array2<f32>, Table);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let Self {
            windows,
            records,
            points,
            phase,
            seed,
        } = self;
        let scales = Scales::fit(points.view(), false);
        let truths = points
            .rows()
            .into_iter()
            .flat_map(|row| scales.apply(row, |_| 0.0));
        let truths =
            Array2::from_shape_vec(points.dim(), truths.collect()).expect("rows are alike");
        let lessons = (&records[..truths.nrows()], truths.view());
        let cells =
            (2 * lessons.0.len() * records[0].len()).clamp(PREDICTED_CELLS[0], PREDICTED_CELLS[1]);
        let passes = cells / windows.columns.count();
        let early = context.spanning(0.0, PREDICTING);
        let (predictor, loss) =
            Predictor::fit(&windows, lessons, passes, (phase.as_deref(), seed), &early).await?;

        let mut estimates = Array2::zeros((records.len(), truths.ncols()));
        let mut steps = Vec::new();
        let size = SLICE.div_ceil(windows.count());
        let step_passes = &STEP_PASSES[usize::from(truths.ncols() <= 2)..];
        for (index, &passes) in step_passes.iter().enumerate() {
            let at = |share: f64| {
                PREDICTING + (1.0 - PREDICTING) * (index as f64 + share) / step_passes.len() as f64
            };
            let mut evidence =
                Array2::zeros((0, truths.ncols() + SHAPES * windows.columns.count()));
            for (some, estimates) in records
                .chunks(size)
                .zip(estimates.axis_chunks_iter(Axis(0), size))
            {
                evidence
                    .append(
                        Axis(0),
                        predictor.evidence(&windows, some, estimates).view(),
                    )
                    .expect("rows are alike");
                context.report(Event::Progress(at(
                    0.7 * evidence.nrows() as f64 / records.len() as f64
                )));
                context.pause().await?;
            }
            let known = (estimates.view(), evidence.view());
            let late = context.spanning(at(0.7), at(1.0));
            let step = Step::fit(
                known,
                truths.view(),
                passes,
                seed.stage("step").item(index),
                &late,
            )
            .await?;
            step.correct(estimates.view_mut(), evidence.view());
            steps.push(step);
        }
        Ok((
            Summary { predictor, steps },
            estimates.slice_move(ndarray::s![truths.nrows().., ..]),
            loss,
        ))
    }
}

impl Summary {
    /// The estimate of each unknown, on a scale of its own, as one row.
    pub fn estimate(&self, windows: &Windows, record: &Record, unknowns: usize) -> Array2<f32> {
        let mut estimate = Array2::zeros((1, unknowns));
        for step in &self.steps {
            let evidence =
                self.predictor
                    .evidence(windows, std::slice::from_ref(record), estimate.view());
            step.correct(estimate.view_mut(), evidence.view());
        }
        estimate
    }

    /// Whether one from a file is for these windows and this many unknowns.
    pub fn fits(&self, windows: &Windows, unknowns: usize) -> bool {
        let evidence = unknowns + SHAPES * windows.columns.count();
        self.predictor.fits(windows, unknowns)
            && self.steps.iter().all(|step| step.fits(unknowns, evidence))
    }
}
