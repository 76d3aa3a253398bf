//! The probability of a yes given a context: a small network under the logistic loss, log(1 + e^−(±logit)).

use super::Scales;
use crate::error::Result;
use crate::math::Seed;
use crate::nn::lanes::{cells, cells_mut, set_row};
use crate::nn::{Activation, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use crate::work::{Context, Task};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

/// The boundary of a region where runs fail is smooth, so a small network will do.
const HIDDEN: [usize; 2] = [16, 16];
/// About how many examples training sees, counting repeats, within these numbers of epochs.
const PASSES: usize = 200_000;
const FEWEST_EPOCHS: usize = 10;
const MOST_EPOCHS: usize = 200;
const RATE: f64 = 0.01;
const BATCH: usize = 128;
/// More than a flow holds out, since a yes or no says little.
const VALIDATION: f64 = 0.15;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classifier {
    scales: Scales,
    network: Network,
    weights: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct FitClassifier {
    pub context: Array2<f64>,
    pub outcomes: Vec<bool>,
    pub seed: Seed,
}

impl Task for FitClassifier {
    const NAME: &'static str = "fit classifier";
    type Output = Classifier;

    async fn run(self, context: &Context) -> Result<Classifier> {
        let count = self.outcomes.len();
        let scales = Scales::fit(self.context.view(), false);
        let network = Network::new(scales.width(), &HIDDEN, 1, Activation::Silu);
        let rows = self
            .context
            .rows()
            .into_iter()
            .flat_map(|row| scales.apply(row, |_| 0.0))
            .collect();
        let mut objective = Logistic {
            network: &network,
            trace: network.trace(),
            rows,
            outcomes: &self.outcomes,
        };
        let epochs = (PASSES / count).clamp(FEWEST_EPOCHS, MOST_EPOCHS);
        let schedule = Schedule::falling(RATE, BATCH, epochs);
        let split = Split::by_example(count, VALIDATION);
        let start = network.initial_weights(&mut self.seed.stage("start").rng());
        let (weights, _) = train(
            &mut objective,
            start,
            split,
            schedule,
            None,
            self.seed,
            context,
        )
        .await?;
        Ok(Classifier {
            scales,
            network,
            weights,
        })
    }
}

impl Classifier {
    /// The log of the probability of a yes, for each row.
    pub fn log_probabilities(&self, context: ArrayView2<f64>) -> Vec<f64> {
        let mut trace = self.network.trace();
        let mut out = Vec::with_capacity(context.nrows());
        for block in context.axis_chunks_iter(Axis(0), ROWS) {
            for (row, values) in block.rows().into_iter().enumerate() {
                let scaled = self.scales.apply(values, |_| 0.0);
                trace
                    .input()
                    .iter_mut()
                    .zip(scaled)
                    .for_each(|(lanes, value)| cells_mut(lanes)[row] = value);
            }
            self.network.forward(&self.weights, &mut trace);
            out.extend(
                cells(&trace.output()[0])[..block.nrows()]
                    .iter()
                    .map(|&logit| log_sigmoid(logit.into())),
            );
        }
        out
    }

    /// Whether one from a file takes a context of this width.
    pub fn fits(&self, width: usize) -> bool {
        self.scales.width() == width && self.network.fits(width, 1)
    }
}

impl Store for Classifier {
    type Stored = schema::Classifier;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Classifier {
            inputs: self.scales.store(arrays),
            logit: self.network.store(&self.weights, arrays),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        let (network, weights) = Network::restore(stored.logit, arrays)?;
        Some(Self {
            scales: Store::restore(stored.inputs, arrays)?,
            network,
            weights,
        })
    }
}

fn log_sigmoid(logit: f64) -> f64 {
    logit.min(0.0) - libm::log1p(libm::exp(-logit.abs()))
}

struct Logistic<'a> {
    network: &'a Network,
    trace: Trace,
    rows: Vec<f32>,
    outcomes: &'a [bool],
}

impl Objective for Logistic<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        let width = self.rows.len() / self.outcomes.len();
        for (row, &example) in examples.iter().enumerate() {
            set_row(
                self.trace.input(),
                row,
                &self.rows[example as usize * width..][..width],
            );
        }
        self.network.forward(weights, &mut self.trace);
        let (_, logits, slopes) = self.trace.ends();
        let slopes = cells_mut(&mut slopes[0]);
        let mut loss = 0.0;
        slopes.fill(0.0);
        for ((slope, &logit), &example) in slopes.iter_mut().zip(cells(&logits[0])).zip(examples) {
            let sign = if self.outcomes[example as usize] {
                1.0
            } else {
                -1.0
            };
            let log_probability = log_sigmoid(sign * f64::from(logit));
            *slope = (sign * libm::expm1(log_probability)) as f32;
            loss -= log_probability;
        }
        if let Some(gradient) = gradient {
            self.network
                .backward(weights, &mut self.trace, gradient, width);
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::run_inline;
    use rand::RngExt;

    #[test]
    fn a_known_probability_is_learned() {
        let mut rng = Seed(1).rng();
        let truth = |x: f64| 0.9 - 0.8 * x * x;
        let context = Array2::from_shape_simple_fn((20_000, 1), || rng.random_range(-1.0..1.0));
        let outcomes = context.iter().map(|&x| rng.random_bool(truth(x))).collect();
        let classifier = run_inline(async |work| {
            work.run(FitClassifier {
                context,
                outcomes,
                seed: Seed(2),
            })
            .await
        })
        .unwrap();
        let points = ndarray::array![[-0.9], [-0.5], [0.0], [0.5], [0.9]];
        for (&x, learned) in points
            .iter()
            .zip(classifier.log_probabilities(points.view()))
        {
            assert!(
                (libm::exp(learned) - truth(x)).abs() < 0.04,
                "at {x}: {}",
                libm::exp(learned)
            );
        }
    }
}
