//! A learned summary of a series: a network's estimate of each unknown (Fearnhead and Prangle, 2012).
//!
//! An encoder reads every window, its outputs are averaged over the series, and a head turns that average into a mean
//! and an sd for each unknown. Both are first trained on a few windows of each record at a time, which gives many more
//! steps for the same work. The head is then tuned on whole records. A poor summary makes a posterior wider, not wrong.

mod windows;

pub use windows::Windows;

use crate::error::Result;
use crate::flow::Scales;
use crate::math::{Rng, Seed};
use crate::nn::lanes::{self, ZEROS, cells, cells_mut, leading_ones, set_row, total};
use crate::nn::{Activation, Lanes, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::table::Table;
use crate::work::{Context, Task};
use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// How many of a record's windows one training step sees.
const GLIMPSE: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub windows: Windows,
    encoder: Network,
    head: Network,
    /// The encoder's, then the head's.
    weights: Vec<f32>,
    pooled: usize,
    pub unknowns: usize,
}

#[derive(Serialize, Deserialize)]
pub struct FitSummary {
    pub windows: Windows,
    /// As [`Windows::prepare`] gives them.
    pub records: std::rc::Rc<Vec<Vec<[f32; 2]>>>,
    /// The unknowns of each record.
    pub points: Array2<f64>,
    /// How many records are seen in training, counting repeats.
    pub passes: usize,
    pub phase: Option<String>,
    pub seed: Seed,
}

impl Task for FitSummary {
    const NAME: &'static str = "fit summary";
    type Output = (Summary, Table);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let (count, unknowns) = self.points.dim();
        let (pooled, mut rng) = ((4 * unknowns).clamp(16, 48), self.seed.stage("start").rng());
        let encoder = Network::new(self.windows.width(), &[32, 32], pooled, Activation::Silu);
        let head = Network::new(pooled, &[32, 32], 2 * unknowns, Activation::Silu);
        let mut weights = [encoder.initial_weights(&mut rng), head.initial_weights(&mut rng)].concat();
        // With the head's output at zero, an encoder whose output is zero too would get no gradient.
        for (row, _) in &encoder.layout()[2] {
            weights[row.clone()].fill_with(|| rng.random_range(-0.3..0.3));
        }
        let mut summary = Summary { windows: self.windows, encoder, head, weights: Vec::new(), pooled, unknowns };
        let scales = Scales::fit(self.points.view(), false);
        let targets: Vec<Vec<f32>> =
            self.points.rows().into_iter().map(|row| scales.apply(row, |_| 0.0).collect()).collect();
        let split = || Split::by_run(&(0..count as u32).collect::<Vec<_>>(), 0.1, self.seed.stage("split"));
        let schedule = |rate, passes: usize| {
            let epochs = passes.div_ceil(count);
            Schedule { rate, batch: 2 * ROWS, epochs, patience: epochs.div_ceil(2), decay: true }
        };

        let traces = (0..GLIMPSE.min(summary.windows.count())).map(|_| summary.encoder.trace()).collect();
        let head = Head { network: &summary.head, trace: summary.head.trace(), targets: &targets };
        let mut glimpses = Glimpses { summary: &summary, records: &self.records, traces, head, rng };
        let plan = schedule(0.01, self.passes);
        let (weights, loss) =
            train(&mut glimpses, weights, split(), plan, self.phase.as_deref(), self.seed, context).await?;
        summary.weights = weights;

        let mut averages = Vec::with_capacity(count);
        for record in self.records.iter() {
            averages.push(summary.pool(record));
            context.pause().await?;
        }
        let mut wholes =
            Wholes { averages, head: Head { network: &summary.head, trace: summary.head.trace(), targets: &targets } };
        let start = summary.weights.split_off(summary.encoder.size());
        summary
            .weights
            .extend(train(&mut wholes, start, split(), schedule(0.003, 300_000), None, self.seed, context).await?.0);
        Ok((summary, loss))
    }
}

impl Summary {
    /// The encoder's mean output over a prepared record.
    pub fn pool(&self, record: &[[f32; 2]]) -> Vec<f32> {
        let (mut trace, mut sums, count) = (self.encoder.trace(), vec![ZEROS; self.pooled], self.windows.count());
        for first in (0..count).step_by(ROWS) {
            let rows = ROWS.min(count - first);
            (0..rows).for_each(|row| self.windows.write(record, first + row, trace.input(), row));
            self.encoder.forward(&self.weights, &mut trace);
            add_scaled(&mut sums, trace.output(), &leading_ones(rows));
        }
        sums.iter().map(|sums| (total(sums, ROWS) / count as f64) as f32).collect()
    }

    /// The estimate of each unknown, on a scale of its own, from [`Self::pool`].
    pub fn estimate(&self, pooled: &[f32]) -> Vec<f64> {
        let mut trace = self.head.trace();
        set_row(trace.input(), 0, pooled);
        self.head.forward(&self.weights[self.encoder.size()..], &mut trace);
        trace.output().iter().step_by(2).take(self.unknowns).map(|mean| cells(mean)[0].into()).collect()
    }

    /// Whether one from a file takes a record of this many cells to this many unknowns.
    pub fn fits(&self, cells: usize, unknowns: usize) -> bool {
        (self.unknowns == unknowns && self.windows.fits(cells))
            && (self.encoder.fits(self.windows.width(), self.pooled) && self.head.fits(self.pooled, 2 * unknowns))
            && self.weights.len() == self.encoder.size() + self.head.size()
    }
}

fn add_scaled(sums: &mut [Lanes], terms: &[Lanes], factors: &Lanes) {
    for (sums, terms) in sums.iter_mut().zip(terms) {
        sums.iter_mut().zip(terms.iter().zip(factors)).for_each(|(sum, (&term, &factor))| *sum += term * factor);
    }
}

/// The head's loss, ½((unknown − mean)/sd)² + log sd, once its input is set.
struct Head<'a> {
    network: &'a Network,
    trace: Trace,
    targets: &'a [Vec<f32>],
}

impl Objective for Head<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        self.network.forward(weights, &mut self.trace);
        let ((_, output, slopes), present, mut losses) = (self.trace.ends(), leading_ones(examples.len()), ZEROS);
        let pairs = output.as_chunks().0.iter().zip(slopes.as_chunks_mut().0).take(self.targets[0].len());
        for (unknown, ([mean, log_sd], [of_mean, of_log_sd])) in pairs.enumerate() {
            let mut target = ZEROS;
            cells_mut(&mut target)
                .iter_mut()
                .zip(examples)
                .for_each(|(cell, &example)| *cell = self.targets[example as usize][unknown]);
            for vector in 0..lanes::VECTORS {
                let precision = lanes::exp(-log_sd[vector]);
                let error = (mean[vector] - target[vector]) * precision;
                losses[vector] += error * error * 0.5 + log_sd[vector];
                of_mean[vector] = error * precision * present[vector];
                of_log_sd[vector] = (f32x4::ONE - error * error) * present[vector];
            }
        }
        if let Some(gradient) = gradient {
            self.network.backward(weights, &mut self.trace, gradient, 0);
        }
        total(&losses, examples.len())
    }
}

/// Encoder and head together, on one window from each of [`GLIMPSE`] equal stretches of a record.
struct Glimpses<'a> {
    summary: &'a Summary,
    records: &'a [Vec<[f32; 2]>],
    traces: Vec<Trace>,
    head: Head<'a>,
    rng: Rng,
}

impl Objective for Glimpses<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        let Summary { windows, encoder, pooled, .. } = self.summary;
        let (slots, stretch) = (self.traces.len(), windows.count() as f64 / self.traces.len() as f64);
        for (row, &example) in examples.iter().enumerate() {
            for (slot, trace) in self.traces.iter_mut().enumerate() {
                let place = if gradient.is_some() { self.rng.random() } else { 0.5 };
                let window = (((slot as f64 + place) * stretch) as usize).min(windows.count() - 1);
                windows.write(&self.records[example as usize], window, trace.input(), row);
            }
        }
        let share = [f32x4::splat(1.0 / slots as f32); lanes::VECTORS];
        self.head.trace.input().fill(ZEROS);
        for trace in &mut self.traces {
            encoder.forward(weights, trace);
            add_scaled(self.head.trace.input(), &trace.output()[..*pooled], &share);
        }
        let Some(gradient) = gradient else { return self.head.loss(&weights[encoder.size()..], examples, None) };
        let loss = self.head.loss(&weights[encoder.size()..], examples, Some(&mut gradient[encoder.size()..]));
        for trace in &mut self.traces {
            let (_, _, slopes) = trace.ends();
            slopes.fill(ZEROS);
            add_scaled(slopes, &self.head.trace.input_slopes()[..*pooled], &share);
            encoder.backward(weights, trace, gradient, windows.width());
        }
        loss
    }
}

/// The head alone, on averages over whole records.
struct Wholes<'a> {
    averages: Vec<Vec<f32>>,
    head: Head<'a>,
}

impl Objective for Wholes<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        for (row, &example) in examples.iter().enumerate() {
            set_row(self.head.trace.input(), row, &self.averages[example as usize]);
        }
        self.head.loss(weights, examples, gradient)
    }
}
