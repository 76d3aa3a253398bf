//! The chance of a yes given a context: a small network under the logistic loss, log(1 + e^−(±logit)).

use super::Scales;
use crate::error::Result;
use crate::math::Seed;
use crate::nn::lanes::{cells, cells_mut, set_row};
use crate::nn::{Activation, Network, Objective, ROWS, Schedule, Split, Trace, train};
use crate::work::{Context, Task};
use ndarray::{Array2, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chance {
    scales: Scales,
    network: Network,
    weights: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct FitChance {
    pub context: Array2<f64>,
    pub outcomes: Vec<bool>,
    pub seed: Seed,
}

impl Task for FitChance {
    const NAME: &'static str = "fit chance";
    type Output = Chance;

    async fn run(self, context: &Context) -> Result<Chance> {
        let count = self.outcomes.len();
        let scales = Scales::fit(self.context.view(), false);
        let network = Network::new(scales.width(), &[16, 16], 1, Activation::Silu);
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
        let epochs = (200_000 / count).clamp(10, 200);
        let schedule = Schedule::falling(0.01, 128, epochs);
        let split = Split::by_example(count, 0.15);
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
        Ok(Chance {
            scales,
            network,
            weights,
        })
    }
}

impl Chance {
    /// The log of the chance of a yes, for each row.
    pub fn log_chances(&self, context: ArrayView2<f64>) -> Vec<f64> {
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
        self.scales.width() == width
            && self.network.fits(width, 1)
            && self.network.size() == self.weights.len()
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
            let log_chance = log_sigmoid(sign * f64::from(logit));
            *slope = (sign * libm::expm1(log_chance)) as f32;
            loss = loss - log_chance;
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
    fn a_known_chance_is_learned() {
        let mut rng = Seed(1).rng();
        let truth = |x: f64| 0.9 - 0.8 * x * x;
        let context = Array2::from_shape_simple_fn((20_000, 1), || rng.random_range(-1.0..1.0));
        let outcomes = context.iter().map(|&x| rng.random_bool(truth(x))).collect();
        let chance = run_inline(async |work| {
            work.run(FitChance {
                context,
                outcomes,
                seed: Seed(2),
            })
            .await
        })
        .unwrap();
        let points = ndarray::array![[-0.9], [-0.5], [0.0], [0.5], [0.9]];
        for (&x, learned) in points.iter().zip(chance.log_chances(points.view())) {
            assert!(
                (libm::exp(learned) - truth(x)).abs() < 0.04,
                "at {x}: {}",
                libm::exp(learned)
            );
        }
    }
}
