//! Fits a flow by maximum likelihood, on one worker or on two.

use super::conditional::Flow;
use super::local_sgd;
use super::loss::NegativeLogLikelihood;
use super::maf::{Maf, Shape};
use super::scale::{Scales, Scaling};
use crate::error::Result;
use crate::math::{Rng, Seed};
use crate::nn::{Schedule, Split, train};
use crate::table::Table;
use crate::work::{Context, Task};
use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// One row an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Examples {
    /// NaN stands for a typical value.
    pub context: Array2<f64>,
    pub features: Array2<f64>,
    /// The run that each example came from. A run's examples are adjacent.
    pub runs: Vec<u32>,
}

impl Examples {
    /// The rows of a [`NegativeLogLikelihood`], with repeating values spread at random over their cells.
    fn scaled(&self, given: &Scales, features: &Scales, rng: &mut Rng) -> Vec<f32> {
        let mut rows =
            Vec::with_capacity(self.context.len() + self.features.len() + self.runs.len());
        for (context, values) in self.context.rows().into_iter().zip(self.features.rows()) {
            rows.extend(given.apply(context, |_| 0.0));
            rows.extend(features.apply(values, |_| rng.random::<f64>() - 0.5));
            rows.push(features.log_slope(values, |_| 0.0) as f32);
        }
        rows
    }
}

/// Trains a flow by maximum likelihood, giving it and its `loss` table.
#[derive(Serialize, Deserialize)]
pub struct FitFlow {
    pub examples: Examples,
    pub shape: Shape,
    pub scaling: Scaling,
    pub schedule: Schedule,
    /// The share of runs held out.
    pub validation: f64,
    /// Which runs those are: see [`Split::by_run`].
    pub fold: usize,
    /// Names its rows of the `loss` table, if it is to have any.
    pub phase: Option<String>,
    /// Whether two workers share the training: see [`local_sgd`].
    pub is_shared: bool,
    pub seed: Seed,
}

impl Task for FitFlow {
    const NAME: &'static str = "fit flow";
    type Output = (Flow, Table);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let Self {
            examples,
            schedule,
            seed,
            ..
        } = self;
        let maf = Maf::new(
            examples.context.ncols(),
            examples.features.ncols(),
            &self.shape,
        );
        let mut rng = seed.stage("start").rng();
        let given = self.scaling.fit(examples.context.view(), false);
        let features = self.scaling.fit(examples.features.view(), true);
        let rows = examples.scaled(&given, &features, &mut rng);
        let split = Split::by_run(&examples.runs, self.validation, self.fold);
        drop(examples);

        let start = maf.initial_weights(&mut rng);
        let objective = &mut NegativeLogLikelihood::new(&maf, rows);
        let phase = self.phase.as_deref();
        let (weights, loss) = if self.is_shared {
            local_sgd::train(objective, start, split, schedule, phase, seed, context).await?
        } else {
            train(objective, start, split, schedule, phase, seed, context).await?
        };
        let flow = Flow {
            context: given,
            features,
            maf,
            weights,
        };
        Ok((flow, loss))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::Bijection;
    use crate::math::mean;
    use crate::nn::Activation;
    use crate::work::run_inline;
    use rand_distr::StandardNormal;

    /// How many nats a row a flow falls short of the true density of a curved, two-humped conditional.
    fn shortfall(bijection: Bijection, humps: f64, epochs: usize, is_shared: bool) -> f64 {
        let mut rng = Seed(1).rng();
        let rows = 8000;
        let context = Array2::from_shape_simple_fn((rows, 1), || rng.random_range(-2.0..2.0));
        let mut features = Array2::zeros((rows, 2));
        let mut exact = Vec::new();
        let normal = |z: f64| libm::exp(-0.5 * z * z) / std::f64::consts::TAU.sqrt();
        for (mut row, &given) in features.rows_mut().into_iter().zip(&context) {
            let [a, b]: [f64; 2] = [0; 2].map(|_| rng.sample(StandardNormal));
            let a = a + if rng.random() { humps } else { -humps };
            row[0] = 100.0 * (given * given + 0.2 * a);
            row[1] = given * a + 0.5 * b;
            exact.push(libm::log(
                0.5 * (normal(a - humps) + normal(a + humps)) * normal(b) / 10.0,
            ));
        }
        let task = FitFlow {
            examples: Examples {
                context: context.clone(),
                features: features.clone(),
                runs: (0..rows as u32).collect(),
            },
            shape: Shape {
                bijection,
                transforms: 1,
                hidden: vec![32, 32],
                activation: Activation::Silu,
            },
            schedule: Schedule::falling(0.01, 128, epochs),
            scaling: Scaling::Robust,
            validation: 0.1,
            fold: 0,
            phase: None,
            is_shared,
            seed: Seed(2),
        };
        let (flow, _) = run_inline(async |context| context.run(task).await).unwrap();
        mean(&exact) - mean(&flow.log_densities(context.view(), features.view()))
    }

    #[test]
    fn flows_learn_a_known_density_in_the_users_units() {
        assert!(shortfall(Bijection::Affine, 0.0, 40, false).abs() < 0.02);
        assert!(shortfall(Bijection::Spline, 3.0, 40, false).abs() < 0.04);
        assert!(shortfall(Bijection::Spline, 3.0, 60, true).abs() < 0.04);
        assert!(
            shortfall(Bijection::Affine, 0.0, 1, false) > 0.2,
            "too little training must show"
        );
        assert!(
            shortfall(Bijection::Affine, 3.0, 40, false) > 0.2,
            "one affine map cannot make two humps"
        );
    }
}
