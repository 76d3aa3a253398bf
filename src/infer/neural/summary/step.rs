//! One correction of an estimate of the unknowns: a regression of its error on the evidence at that estimate.
//!
//! The loss is that of a normal whose sd is learned too, ½((error − mean)/sd)² + log sd, so that each record counts
//! by how much it can tell.

use crate::error::Result;
use crate::flow::Scales;
use crate::math::{Seed, sd};
use crate::nn::lanes::{VECTORS, ZEROS, cells, cells_mut, exp, leading_ones, set_row, total};
use crate::nn::{Activation, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::work::Context;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};
use serde::{Deserialize, Serialize};
use wide::f32x4;

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Of the evidence.
    scales: Scales,
    network: Network,
    weights: Vec<f32>,
    /// The sd of each unknown's error before this step.
    units: Vec<f32>,
}

impl Step {
    /// Learns from as many leading rows as there are `truths`, seeing about `passes` of them in all.
    pub async fn fit(
        (estimates, evidence): (ArrayView2<'_, f32>, ArrayView2<'_, f64>),
        truths: ArrayView2<'_, f32>,
        passes: usize,
        seed: Seed,
        context: &Context,
    ) -> Result<Self> {
        let (count, unknowns) = truths.dim();
        let estimates = estimates.slice(s![..count, ..]);
        let evidence = evidence.slice(s![..count, ..]);
        let errors = &truths - &estimates;
        let spreads = errors
            .columns()
            .into_iter()
            .map(|errors| sd(&errors.mapv(f64::from).to_vec()).max(1e-6) as f32);
        let network = Network::new(
            unknowns + evidence.ncols(),
            &[32, 32],
            2 * unknowns,
            Activation::Silu,
        );
        let mut step = Self {
            scales: Scales::fit(evidence, false),
            network,
            weights: Vec::new(),
            units: spreads.collect(),
        };
        let inputs = step.inputs(estimates, evidence);
        let targets = errors / ndarray::aview1(&step.units);
        let mut objective = Normal {
            network: &step.network,
            trace: step.network.trace(),
            inputs,
            targets,
        };
        let epochs = passes.div_ceil(count).min(200);
        let batch = (count / 200).next_multiple_of(ROWS).clamp(ROWS, 8 * ROWS);
        let schedule = Schedule {
            patience: epochs.div_ceil(2),
            ..Schedule::falling(0.005, batch, epochs)
        };
        let start = step.network.initial_weights(&mut seed.stage("start").rng());
        let split = Split::by_example(count, 0.1);
        step.weights = train(&mut objective, start, split, schedule, None, seed, context)
            .await?
            .0;
        Ok(step)
    }

    fn inputs(&self, estimates: ArrayView2<f32>, evidence: ArrayView2<f64>) -> Array2<f32> {
        let rows = estimates.rows().into_iter().zip(evidence.rows());
        let cells = rows.flat_map(|(estimate, evidence)| {
            estimate
                .into_iter()
                .copied()
                .chain(self.scales.apply(evidence, |_| 0.0))
        });
        Array2::from_shape_vec(
            (estimates.nrows(), self.units.len() + self.scales.width()),
            cells.collect(),
        )
        .expect("rows are alike")
    }

    pub fn correct(&self, mut estimates: ArrayViewMut2<f32>, evidence: ArrayView2<f64>) {
        let inputs = self.inputs(estimates.view(), evidence);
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
                    *estimate + self.units[unknown] * cells(&trace.output()[2 * unknown])[row];
                *estimate = corrected.clamp(-Scales::FARTHEST, Scales::FARTHEST);
            }
        }
    }

    /// Whether one from a file is for this many unknowns and numbers of evidence.
    pub fn fits(&self, unknowns: usize, evidence: usize) -> bool {
        (self.units.len(), self.scales.width()) == (unknowns, evidence)
            && (self.network.fits(unknowns + evidence, 2 * unknowns)
                && self.weights.len() == self.network.size())
    }
}

struct Normal<'a> {
    network: &'a Network,
    trace: Trace,
    inputs: Array2<f32>,
    targets: Array2<f32>,
}

impl Objective for Normal<'_> {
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
