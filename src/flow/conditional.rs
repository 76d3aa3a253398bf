//! A flow in the user's units: fitting it, and its density.

use super::{Maf, Pass, Scales, Scaling, Shape};
use crate::error::Result;
use crate::math::Seed;
use crate::nn::lanes::{cells, leading_ones, set_row, total};
use crate::nn::{Lanes, Objective, ROWS, Schedule, Split, train};
use crate::table::Table;
use crate::work::{Context, Task};
use ndarray::{Array2, ArrayView2};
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    pub context: Scales,
    pub features: Scales,
    pub maf: Maf,
    pub weights: Vec<f32>,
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
    pub seed: Seed,
}

impl Task for FitFlow {
    const NAME: &'static str = "fit flow";
    type Output = (Flow, Table);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let (examples, mut rng) = (self.examples, self.seed.stage("start").rng());
        let maf = Maf::new(examples.context.ncols(), examples.features.ncols(), &self.shape);
        let (given, features) =
            (self.scaling.fit(examples.context.view(), false), self.scaling.fit(examples.features.view(), true));
        let mut rows = Vec::with_capacity(examples.context.len() + examples.features.len());
        for (context, values) in examples.context.rows().into_iter().zip(examples.features.rows()) {
            rows.extend(given.apply(context, |_| 0.0));
            rows.extend(features.apply(values, |_| rng.random::<f64>() - 0.5));
        }
        let split = Split::by_run(&examples.runs, self.validation, self.fold);
        let log_slopes =
            examples.features.rows().into_iter().map(|row| features.log_slope(row, |_| 0.0) as f32).collect();
        drop(examples);
        let (start, mut objective) =
            (maf.initial_weights(&mut rng), Surprise { maf: &maf, pass: maf.pass(), rows, log_slopes });
        let (weights, loss) =
            train(&mut objective, start, split, self.schedule, self.phase.as_deref(), self.seed, context).await?;
        Ok((Flow { context: given, features, maf, weights }, loss))
    }
}

/// The negative log density of scaled rows, in the user's units.
struct Surprise<'a> {
    maf: &'a Maf,
    pass: Pass,
    rows: Vec<f32>,
    /// Of each row's scaling.
    log_slopes: Vec<f32>,
}

impl Objective for Surprise<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        let width = self.pass.rows.len();
        for (row, &example) in examples.iter().enumerate() {
            set_row(&mut self.pass.rows, row, &self.rows[example as usize * width..][..width]);
        }
        let log_density = self.maf.log_density(weights, &mut self.pass);
        if let Some(gradient) = gradient {
            self.maf.add_gradient(weights, &mut self.pass, &leading_ones(examples.len()), gradient);
        }
        let scaling: f64 = examples.iter().map(|&example| f64::from(self.log_slopes[example as usize])).sum();
        -total(&log_density, examples.len()) - scaling
    }
}

impl Flow {
    /// Appends what `pick` takes from the log densities of scaled rows, in scaled units, and from their pass. Each row
    /// comes in two parts, which are joined.
    pub fn score_scaled<'a>(
        &self,
        pass: &mut Pass,
        rows: impl Iterator<Item = (&'a [f32], &'a [f32])>,
        pick: impl Fn(Lanes, &Pass) -> Lanes,
        out: &mut Vec<f32>,
    ) {
        let mut rows = rows.peekable();
        while rows.peek().is_some() {
            let mut count = 0;
            for (head, tail) in rows.by_ref().take(ROWS) {
                set_row(&mut pass.rows, count, head);
                set_row(&mut pass.rows[head.len()..], count, tail);
                count += 1;
            }
            out.extend(&cells(&pick(self.maf.log_density(&self.weights, pass), pass))[..count]);
        }
    }

    /// The log density of each row of `features` given the same row of `context`.
    pub fn log_densities(&self, context: ArrayView2<f64>, features: ArrayView2<f64>) -> Vec<f64> {
        let scaled = |scales: &Scales, matrix: ArrayView2<f64>| -> Vec<Vec<f32>> {
            matrix.rows().into_iter().map(|row| scales.apply(row, |_| 0.0).collect()).collect()
        };
        let (heads, tails, mut out) = (scaled(&self.context, context), scaled(&self.features, features), Vec::new());
        let rows = heads.iter().zip(&tails).map(|(head, tail)| (&head[..], &tail[..]));
        self.score_scaled(&mut self.maf.pass(), rows, |log_density, _| log_density, &mut out);
        out.iter()
            .zip(features.rows())
            .map(|(&scaled, row)| f64::from(scaled) + self.features.log_slope(row, |_| 0.0))
            .collect()
    }

    /// Whether a flow from a file has these sizes throughout.
    pub fn fits(&self, context: usize, features: usize) -> bool {
        (self.context.width(), self.features.width()) == (context, features)
            && self.maf.fits(context, features, self.weights.len())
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
    fn shortfall(bijection: Bijection, humps: f64, epochs: usize) -> f64 {
        let (mut rng, rows) = (Seed(1).rng(), 8000);
        let context = Array2::from_shape_simple_fn((rows, 1), || rng.random_range(-2.0..2.0));
        let (mut features, mut exact) = (Array2::zeros((rows, 2)), Vec::new());
        let normal = |z: f64| libm::exp(-0.5 * z * z) / std::f64::consts::TAU.sqrt();
        for (mut row, &given) in features.rows_mut().into_iter().zip(&context) {
            let [a, b]: [f64; 2] = [0; 2].map(|_| rng.sample(StandardNormal));
            let a = a + if rng.random() { humps } else { -humps };
            (row[0], row[1]) = (100.0 * (given * given + 0.2 * a), given * a + 0.5 * b);
            exact.push(libm::log(0.5 * (normal(a - humps) + normal(a + humps)) * normal(b) / 10.0));
        }
        let task = FitFlow {
            examples: Examples {
                context: context.clone(),
                features: features.clone(),
                runs: (0..rows as u32).collect(),
            },
            shape: Shape { bijection, transforms: 1, hidden: vec![32, 32], activation: Activation::Silu },
            schedule: Schedule::falling(0.01, 128, epochs),
            scaling: Scaling::Robust,
            validation: 0.1,
            fold: 0,
            phase: None,
            seed: Seed(2),
        };
        let (flow, _) = run_inline(async |context| context.run(task).await).unwrap();
        mean(&exact) - mean(&flow.log_densities(context.view(), features.view()))
    }

    #[test]
    fn flows_learn_a_known_density_in_the_users_units() {
        assert!(shortfall(Bijection::Affine, 0.0, 40).abs() < 0.02);
        assert!(shortfall(Bijection::Spline, 3.0, 40).abs() < 0.04);
        assert!(shortfall(Bijection::Affine, 0.0, 1) > 0.2, "too little training must show");
        assert!(shortfall(Bijection::Affine, 3.0, 40) > 0.2, "one affine map cannot make two humps");
    }
}
