//! One correction of an estimate of the unknowns: a regression of its error on the statistics at that estimate.
//!
//! The loss is that of a normal whose sd is learned too, ½((error − mean)/sd)² + log sd, so that each record counts
//! by how much it can tell.

use crate::error::Result;
use crate::flow::Scales;
use crate::math::{Seed, sd};
use crate::nn::lanes::{VECTORS, ZEROS, cells, cells_mut, exp, leading_ones, set_row, total};
use crate::nn::{Activation, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use crate::work::Context;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// The regression is nearly linear, so a small network will do.
const HIDDEN: [usize; 2] = [32, 32];
const RATE: f64 = 0.005;
/// A few records have nothing more to teach after this many epochs.
const MOST_EPOCHS: usize = 200;
/// Batches grow to keep an epoch to about this many steps, up to a limit.
const STEPS_PER_EPOCH: usize = 200;
const LARGEST_BATCH: usize = 8 * ROWS;
const VALIDATION: f64 = 0.1;
/// Errors are divided by their sd, which is zero for an unknown that never varies.
const LEAST_SD: f64 = 1e-6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Of the statistics.
    scales: Scales,
    network: Network,
    weights: Vec<f32>,
    /// The sd of each unknown's error before this step.
    error_sds: Vec<f32>,
}

impl Step {
    /// Learns from a row for each record, seeing about `passes` of them in all.
    pub async fn fit(
        estimates: ArrayView2<'_, f32>,
        statistics: ArrayView2<'_, f64>,
        truths: ArrayView2<'_, f32>,
        passes: usize,
        seed: Seed,
        context: &Context,
    ) -> Result<Self> {
        let (count, unknowns) = truths.dim();
        let errors = &truths - &estimates;
        let spreads = errors
            .columns()
            .into_iter()
            .map(|errors| sd(&errors.mapv(f64::from).to_vec()).max(LEAST_SD) as f32);
        let network = Network::new(
            unknowns + statistics.ncols(),
            &HIDDEN,
            2 * unknowns,
            Activation::Silu,
        );
        let mut step = Self {
            scales: Scales::fit(statistics, false),
            network,
            weights: Vec::new(),
            error_sds: spreads.collect(),
        };
        let inputs = step.inputs(estimates, statistics);
        let targets = errors / ndarray::aview1(&step.error_sds);
        let mut objective = NormalLoss {
            network: &step.network,
            trace: step.network.trace(),
            inputs,
            targets,
        };
        let epochs = passes.div_ceil(count).min(MOST_EPOCHS);
        let batch = (count / STEPS_PER_EPOCH)
            .next_multiple_of(ROWS)
            .clamp(ROWS, LARGEST_BATCH);
        let schedule = Schedule {
            patience: epochs.div_ceil(2),
            ..Schedule::falling(RATE, batch, epochs)
        };
        let start = step.network.initial_weights(&mut seed.stage("start").rng());
        let split = Split::by_example(count, VALIDATION);
        step.weights = train(&mut objective, start, split, schedule, None, seed, context)
            .await?
            .0;
        Ok(step)
    }

    fn inputs(&self, estimates: ArrayView2<f32>, statistics: ArrayView2<f64>) -> Array2<f32> {
        let rows = estimates.rows().into_iter().zip(statistics.rows());
        let cells = rows.flat_map(|(estimate, statistics)| {
            estimate
                .into_iter()
                .copied()
                .chain(self.scales.apply(statistics, |_| 0.0))
        });
        Array2::from_shape_vec(
            (
                estimates.nrows(),
                self.error_sds.len() + self.scales.width(),
            ),
            cells.collect(),
        )
        .expect("rows are alike")
    }

    pub fn correct(&self, mut estimates: ArrayViewMut2<f32>, statistics: ArrayView2<f64>) {
        let inputs = self.inputs(estimates.view(), statistics);
        let mut trace = self.network.trace();
        for (inputs, mut estimates) in inputs
            .axis_chunks_iter(Axis(0), ROWS)
            .zip(estimates.axis_chunks_iter_mut(Axis(0), ROWS))
        {
            for (row, values) in inputs.rows().into_iter().enumerate() {
                set_row(
                    trace.input(),
                    row,
                    values.as_slice().expect("a row is contiguous"),
                );
            }
            self.network.forward(&self.weights, &mut trace);
            for ((row, unknown), estimate) in estimates.indexed_iter_mut() {
                let corrected =
                    *estimate + self.error_sds[unknown] * cells(&trace.output()[2 * unknown])[row];
                *estimate = corrected.clamp(-Scales::FARTHEST, Scales::FARTHEST);
            }
        }
    }

    /// Whether one from a file is for this many unknowns and statistics.
    pub fn fits(&self, unknowns: usize, statistics: usize) -> bool {
        self.error_sds.len() == unknowns
            && self.scales.width() == statistics
            && self.network.fits(unknowns + statistics, 2 * unknowns)
    }
}

impl Store for Step {
    type Stored = schema::SummaryStep;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::SummaryStep {
            statistics: self.scales.store(arrays),
            correction: self.network.store(&self.weights, arrays),
            error_sds: arrays.put(&self.error_sds),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let (network, weights) = Network::restore(stored.correction, arrays)?;
        Some(Self {
            scales: Store::restore(stored.statistics, arrays)?,
            network,
            weights,
            error_sds: arrays.take(stored.error_sds)?,
        })
    }
}

/// The network gives a mean and a log sd for each unknown's error.
struct NormalLoss<'a> {
    network: &'a Network,
    trace: Trace,
    inputs: Array2<f32>,
    targets: Array2<f32>,
}

impl Objective for NormalLoss<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        for (row, &example) in examples.iter().enumerate() {
            set_row(
                self.trace.input(),
                row,
                self.inputs
                    .row(example as usize)
                    .as_slice()
                    .expect("a row is contiguous"),
            );
        }
        self.network.forward(weights, &mut self.trace);
        let (_, output, slopes) = self.trace.ends();
        let present = leading_ones(examples.len());
        let mut losses = ZEROS;
        let pairs = output.as_chunks().0.iter().zip(slopes.as_chunks_mut().0);
        for (targets, ([mean, log_sd], [of_mean, of_log_sd])) in
            self.targets.columns().into_iter().zip(pairs)
        {
            let mut target = ZEROS;
            cells_mut(&mut target)
                .iter_mut()
                .zip(examples)
                .for_each(|(cell, &example)| *cell = targets[example as usize]);
            for vector in 0..VECTORS {
                let precision = exp(-log_sd[vector]);
                let error = (mean[vector] - target[vector]) * precision;
                losses[vector] += error * error * 0.5 + log_sd[vector];
                of_mean[vector] = error * precision * present[vector];
                of_log_sd[vector] = (f32x4::ONE - error * error) * present[vector];
            }
        }
        if let Some(gradient) = gradient {
            self.network
                .backward(weights, &mut self.trace, gradient, usize::MAX);
        }
        total(&losses, examples.len())
    }
}
