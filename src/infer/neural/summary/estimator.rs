//! The summary itself, and its training: first the predictor, and then each step in turn.

use super::predictor::{self, Predictor};
use super::record::Record;
use super::step::Step;
use super::windows::Windows;
use crate::error::Result;
use crate::flow::Scales;
use crate::math::Seed;
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use crate::table::Table;
use crate::work::{Context, Event, Task};
use ndarray::{Array2, Axis, s};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// How many records each step sees in training, counting repeats. Only the last has to be exact.
const STEP_PASSES: [usize; 4] = [400_000, 400_000, 600_000, 2_000_000];
/// Up to this many unknowns can do without the first step.
const FEW_UNKNOWNS: usize = 2;
/// The predictor sees every cell about this often, and at least and at most so many cells.
const PREDICTOR_EPOCHS: usize = 2;
const FEWEST_PREDICTED_CELLS: usize = 2_000_000;
const MOST_PREDICTED_CELLS: usize = 12_000_000;
const WINDOWS_BETWEEN_PAUSES: usize = 20_000;
/// For the progress bar: the share of the time that goes to the predictor, and of a step's that goes to its statistics.
const PREDICTOR_SHARE: f64 = 0.45;
const STATISTICS_SHARE: f64 = 0.7;

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    predictor: Predictor,
    steps: Vec<Step>,
}

impl Summary {
    /// The estimate of each unknown, on a scale of its own, as one row.
    pub fn estimate(&self, windows: &Windows, record: &Record, unknowns: usize) -> Array2<f32> {
        let records = std::slice::from_ref(record);
        let mut estimate = Array2::zeros((1, unknowns));
        for step in &self.steps {
            let statistics = self.predictor.statistics(windows, records, estimate.view());
            step.correct(estimate.view_mut(), statistics.view());
        }
        estimate
    }

    /// Whether one from a file is for these windows and this many unknowns.
    pub fn fits(&self, windows: &Windows, unknowns: usize) -> bool {
        let statistics = predictor::count_statistics(windows, unknowns);
        self.predictor.fits(windows, unknowns)
            && self.steps.iter().all(|it| it.fits(unknowns, statistics))
    }
}

impl Store for Summary {
    type Stored = schema::Summary;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Summary {
            predictor: self.predictor.store(arrays),
            steps: self.steps.store(arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            predictor: Store::restore(stored.predictor, arrays)?,
            steps: Store::restore(stored.steps, arrays)?,
        })
    }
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
        let truths = self.scaled_points();
        let (known, unknowns) = truths.dim();
        let (predictor, loss) = self
            .fit_predictor(&truths, &context.spanning(0.0, PREDICTOR_SHARE))
            .await?;

        let stepping = context.spanning(PREDICTOR_SHARE, 1.0);
        let skipped = usize::from(unknowns <= FEW_UNKNOWNS);
        let step_passes = &STEP_PASSES[skipped..];
        let share = 1.0 / step_passes.len() as f64;
        let mut estimates = Array2::zeros((self.records.len(), unknowns));
        let mut steps = Vec::new();
        for (index, &passes) in step_passes.iter().enumerate() {
            let own = stepping.spanning(index as f64 * share, (index + 1) as f64 * share);
            let measuring = own.spanning(0.0, STATISTICS_SHARE);
            let statistics = self.statistics(&predictor, &estimates, &measuring).await?;
            let step = Step::fit(
                estimates.slice(s![..known, ..]),
                statistics.slice(s![..known, ..]),
                truths.view(),
                passes,
                self.seed.stage("step").item(index),
                &own.spanning(STATISTICS_SHARE, 1.0),
            )
            .await?;
            step.correct(estimates.view_mut(), statistics.view());
            steps.push(step);
        }
        let unseen = estimates.slice_move(s![known.., ..]);
        Ok((Summary { predictor, steps }, unseen, loss))
    }
}

impl FitSummary {
    fn scaled_points(&self) -> Array2<f32> {
        let scales = Scales::fit(self.points.view(), false);
        let rows = self.points.rows().into_iter();
        let cells = rows.flat_map(|row| scales.apply(row, |_| 0.0)).collect();
        Array2::from_shape_vec(self.points.dim(), cells).expect("rows are alike")
    }

    async fn fit_predictor(
        &self,
        truths: &Array2<f32>,
        context: &Context,
    ) -> Result<(Predictor, Table)> {
        let records = &self.records[..truths.nrows()];
        let cells = PREDICTOR_EPOCHS * records.len() * self.records[0].len();
        let cells = cells.clamp(FEWEST_PREDICTED_CELLS, MOST_PREDICTED_CELLS);
        let passes = cells / self.windows.columns.count();
        let phase = self.phase.as_deref();
        Predictor::fit(
            &self.windows,
            records,
            truths.view(),
            passes,
            phase,
            self.seed,
            context,
        )
        .await
    }

    /// [`Predictor::statistics`] of every record at its estimate, with pauses.
    async fn statistics(
        &self,
        predictor: &Predictor,
        estimates: &Array2<f32>,
        context: &Context,
    ) -> Result<Array2<f64>> {
        let width = predictor::count_statistics(&self.windows, estimates.ncols());
        let mut statistics = Array2::zeros((0, width));
        let size = WINDOWS_BETWEEN_PAUSES.div_ceil(self.windows.count());
        let chunks = self
            .records
            .chunks(size)
            .zip(estimates.axis_chunks_iter(Axis(0), size));
        for (records, estimates) in chunks {
            let more = predictor.statistics(&self.windows, records, estimates);
            statistics
                .append(Axis(0), more.view())
                .expect("rows are alike");
            let progress = statistics.nrows() as f64 / self.records.len() as f64;
            context.report(Event::Progress(progress));
            context.pause().await?;
        }
        Ok(statistics)
    }
}
