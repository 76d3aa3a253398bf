//! A network that predicts each row of a series from the rows before it and the unknowns.
//!
//! For each column it gives a normal: a log sd, and a mean with a factor for each of the column's own inputs and for
//! its neighbours' innovations in the same row, since gaps and rates act on a prediction by multiplying. Every cell of
//! every simulation is an example, so it learns far more from a run than a regression on the unknowns does.

use super::record::Record;
use super::windows::{PAST, Targets, Windows};
use crate::error::Result;
use crate::math::{Rng, Seed};
use crate::nn::lanes::{VECTORS, ZEROS, cells, clamp, exp, set_row, total};
use crate::nn::{Activation, Lanes, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use crate::table::Table;
use crate::work::Context;
use ndarray::{Array2, ArrayView2};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// How many windows of a record one training step sees.
const WINDOWS_PER_STEP: usize = 8;
/// How many of the columns before it in its row a column's mean may follow.
const NEIGHBOURS: usize = 2;
/// The least variance of an innovation, so that a series without noise still has a finite loss.
const LEAST_VARIANCE: f32 = 1e-5;
/// What [`Predictor::statistics`] gives for each column, after the score.
const SHAPE_STATISTICS: usize = 2;
/// A column's outputs begin with its mean's constant and its log sd. The factors follow.
const LEADING_OUTPUTS: usize = 2;
/// The factors are halved, since a step of training moves a mean through all of them at once.
const FACTOR_SCALE: f32 = 0.5;
/// Log sds are held to this, so that a precision's square stays finite.
const LOG_SD_LIMIT: f32 = 12.0;
/// The hidden layers grow with the number of columns, up to a limit.
const FEWEST_UNITS: usize = 16;
const UNITS_PER_COLUMN: usize = 8;
const MOST_UNITS: usize = 64;
const RATE: f64 = 0.005;
const BATCH: usize = 2 * ROWS;
/// Each record holds many examples, so few need be held out, and more of their windows are looked at.
const VALIDATION: f64 = 0.04;
const VALIDATED_WINDOWS: usize = 4 * WINDOWS_PER_STEP;

#[derive(Clone, Serialize, Deserialize)]
pub struct Predictor {
    network: Network,
    weights: Vec<f32>,
}

/// Working memory for a block of windows.
struct Block<'a> {
    windows: &'a Windows,
    network: &'a Network,
    trace: Trace,
    targets: Vec<Targets>,
    /// For each column, the prediction's error in its own sds.
    errors: Vec<Lanes>,
}

fn outputs(columns: usize) -> usize {
    columns * (LEADING_OUTPUTS + PAST + NEIGHBOURS.min(columns - 1))
}

/// How many numbers [`Predictor::statistics`] gives for a record.
pub fn count_statistics(windows: &Windows, unknowns: usize) -> usize {
    unknowns + SHAPE_STATISTICS * windows.columns.count()
}

impl Predictor {
    /// `points` are the scaled unknowns of the `records`. Training sees `passes` windows in all.
    pub async fn fit(
        windows: &Windows,
        records: &[Record],
        points: ArrayView2<'_, f32>,
        passes: usize,
        phase: Option<&str>,
        seed: Seed,
        context: &Context,
    ) -> Result<(Self, Table)> {
        let columns = windows.columns.count();
        let hidden = [(FEWEST_UNITS + UNITS_PER_COLUMN * columns).min(MOST_UNITS); 2];
        let network = Network::new(
            windows.width() + points.ncols(),
            &hidden,
            outputs(columns),
            Activation::Silu,
        );
        let start = network.initial_weights(&mut seed.stage("start").rng());
        let rng = seed.stage("windows").rng();
        let epochs = passes.div_ceil(WINDOWS_PER_STEP * records.len());
        let schedule = Schedule::falling(RATE, BATCH, epochs);
        let split = Split::by_example(records.len(), VALIDATION);
        let mut objective = PredictionLoss {
            block: Block::new(windows, &network),
            records,
            points,
            rng,
        };
        let (weights, loss) =
            train(&mut objective, start, split, schedule, phase, seed, context).await?;
        Ok((Self { network, weights }, loss))
    }

    /// For each record, at its row of `points`: the slope of its log likelihood with each unknown, and then two sums
    /// over each column's errors, which tell of skew and tails that a normal cannot.
    pub fn statistics(
        &self,
        windows: &Windows,
        records: &[Record],
        points: ArrayView2<f32>,
    ) -> Array2<f64> {
        let mut block = Block::new(windows, &self.network);
        let unknowns = points.ncols();
        let mut sums = Array2::zeros((records.len(), count_statistics(windows, unknowns)));
        let all = records.len() * windows.count();
        for first in (0..all).step_by(ROWS) {
            let owners = || {
                (first..all.min(first + ROWS))
                    .map(|at| (at / windows.count(), at % windows.count()))
            };
            block.fill(owners(), records, points);
            block.negative_log_density(&self.weights);
            self.network
                .pull_back(&self.weights, &mut block.trace, windows.width());
            let shapes = block.errors.iter().flat_map(|errors| {
                let damping = errors.map(|error| f32x4::ONE / (error * error + 1.0).sqrt());
                [
                    std::array::from_fn(|vector| errors[vector] * damping[vector]),
                    damping,
                ]
            });
            let slopes = block.trace.input_slopes()[windows.width()..][..unknowns]
                .iter()
                .copied();
            let terms: Vec<Lanes> = slopes.chain(shapes).collect();
            for (row, (record, _)) in owners().enumerate() {
                let sums = sums
                    .row_mut(record)
                    .into_slice()
                    .expect("a row is contiguous");
                sums.iter_mut()
                    .zip(&terms)
                    .for_each(|(sum, terms)| *sum += f64::from(cells(terms)[row]));
            }
        }
        sums
    }

    /// Whether one from a file is for these windows and this many unknowns.
    pub fn fits(&self, windows: &Windows, unknowns: usize) -> bool {
        self.network
            .fits(windows.width() + unknowns, outputs(windows.columns.count()))
    }
}

impl Store for Predictor {
    type Stored = schema::Mlp;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        self.network.store(&self.weights, arrays)
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let (network, weights) = Network::restore(stored, arrays)?;
        Some(Self { network, weights })
    }
}

impl<'a> Block<'a> {
    fn new(windows: &'a Windows, network: &'a Network) -> Self {
        let columns = windows.columns.count();
        let targets = vec![Targets::default(); columns];
        let errors = vec![ZEROS; columns];
        Self {
            windows,
            network,
            trace: network.trace(),
            targets,
            errors,
        }
    }

    /// Takes up to a block of records, each with one of its windows.
    fn fill(
        &mut self,
        wanted: impl Iterator<Item = (usize, usize)>,
        records: &[Record],
        points: ArrayView2<f32>,
    ) {
        self.targets
            .iter_mut()
            .for_each(|targets| targets.weight = ZEROS);
        let (past, unknowns) = self.trace.input().split_at_mut(self.windows.width());
        for (row, (record, window)) in wanted.enumerate() {
            self.windows
                .write(&records[record], window, past, &mut self.targets, row);
            set_row(
                unknowns,
                row,
                points.row(record).as_slice().expect("a row is contiguous"),
            );
        }
    }

    /// The negative log density of the targets, each spread over what rounds to it. Sets the output's slopes.
    fn negative_log_density(&mut self, weights: &[f32]) -> f64 {
        self.network.forward(weights, &mut self.trace);
        let (inputs, output, slopes) = self.trace.ends();
        let mut losses = ZEROS;
        let each = outputs(self.targets.len()) / self.targets.len();
        let columns = output
            .chunks(each)
            .zip(slopes.chunks_mut(each))
            .zip(&self.targets)
            .zip(&mut self.errors);
        for (column, (((output, slopes), own), errors)) in columns.enumerate() {
            let neighbours = self.targets[..column]
                .iter()
                .rev()
                .map(|targets| &targets.innovation);
            let terms = inputs[column * PAST..][..PAST].iter().chain(neighbours);
            let mut means = output[0];
            for (factors, terms) in output[LEADING_OUTPUTS..].iter().zip(terms.clone()) {
                (0..VECTORS).for_each(|vector| {
                    means[vector] += factors[vector] * terms[vector] * FACTOR_SCALE
                });
            }
            for vector in 0..VECTORS {
                let log_sd = clamp(output[1][vector], LOG_SD_LIMIT);
                let weight = own.weight[vector];
                let precision = exp(-log_sd);
                let error = (means[vector] - own.innovation[vector]) * precision * weight;
                let square = error * error
                    + (own.rounding_variance[vector] + LEAST_VARIANCE) * precision * precision;
                losses[vector] += (square * 0.5 + log_sd) * weight;
                slopes[0][vector] = error * precision;
                slopes[1][vector] = (f32x4::ONE - square) * weight;
                errors[vector] = error;
            }
            let of_mean = slopes[0];
            for (slopes, terms) in slopes[LEADING_OUTPUTS..].iter_mut().zip(terms) {
                (0..VECTORS).for_each(|vector| {
                    slopes[vector] = of_mean[vector] * terms[vector] * FACTOR_SCALE
                });
            }
        }
        total(&losses, ROWS)
    }
}

/// The mean negative log density at a few windows of each record: random ones in training, and always the same in validation.
struct PredictionLoss<'a, 'b> {
    block: Block<'a>,
    records: &'a [Record],
    points: ArrayView2<'b, f32>,
    rng: Rng,
}

impl Objective for PredictionLoss<'_, '_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], mut gradient: Option<&mut [f32]>) -> f64 {
        let mut fixed = Seed(examples[0].into()).rng();
        let count = self.block.windows.count() as u32;
        let (rng, windows) = if gradient.is_some() {
            (&mut self.rng, WINDOWS_PER_STEP)
        } else {
            (&mut fixed, VALIDATED_WINDOWS)
        };
        let mut loss = 0.0;
        for _ in 0..windows {
            let wanted = examples
                .iter()
                .map(|&record| (record as usize, rng.random_range(0..count) as usize));
            self.block.fill(wanted, self.records, self.points);
            loss += self.block.negative_log_density(weights);
            if let Some(gradient) = gradient.as_deref_mut() {
                self.block
                    .network
                    .backward(weights, &mut self.block.trace, gradient, usize::MAX);
            }
        }
        loss / windows as f64
    }
}
