//! Fits a flow by maximum likelihood, on one worker or on two.

use super::{Flow, Maf, Pass, Scaling, Shape};
use crate::error::Result;
use crate::math::{Seed, shuffle};
use crate::nn::lanes::{leading_ones, set_row, total};
use crate::nn::{Judge, Learner, Objective, Schedule, Split, train};
use crate::table::Table;
use crate::work::{Context, Event, Task};
use bytes::Bytes;
use ndarray::Array2;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// How many times two workers that share a flow pool what they have learned.
const LEGS: usize = 16;

/// One row an example.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Examples {
    /// NaN stands for a typical value.
    pub context: Array2<f64>,
    pub features: Array2<f64>,
    /// The run that each example came from. A run's examples are adjacent.
    pub runs: Vec<u32>,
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
    /// Whether two workers share the training: see [`Leg`].
    pub is_shared: bool,
    pub seed: Seed,
}

impl Task for FitFlow {
    const NAME: &'static str = "fit flow";
    type Output = (Flow, Table);

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let Self {
            examples,
            shape,
            scaling,
            schedule,
            validation,
            fold,
            phase,
            is_shared,
            seed,
        } = self;
        let maf = Maf::new(examples.context.ncols(), examples.features.ncols(), &shape);
        let mut rng = seed.stage("start").rng();
        let given = scaling.fit(examples.context.view(), false);
        let features = scaling.fit(examples.features.view(), true);
        let mut rows = Vec::with_capacity(
            examples.context.len() + examples.features.len() + examples.runs.len(),
        );
        for (context, values) in examples
            .context
            .rows()
            .into_iter()
            .zip(examples.features.rows())
        {
            rows.extend(given.apply(context, |_| 0.0));
            rows.extend(features.apply(values, |_| rng.random::<f64>() - 0.5));
            rows.push(features.log_slope(values, |_| 0.0) as f32);
        }
        let split = Split::by_run(&examples.runs, validation, fold);
        drop(examples);
        let start = maf.initial_weights(&mut rng);
        let mut objective = Surprise {
            maf: &maf,
            pass: maf.pass(),
            rows,
        };
        let (weights, loss) = if is_shared {
            in_legs(
                &mut objective,
                start,
                split,
                schedule,
                phase.as_deref(),
                seed,
                context,
            )
            .await?
        } else {
            train(
                &mut objective,
                start,
                split,
                schedule,
                phase.as_deref(),
                seed,
                context,
            )
            .await?
        };
        Ok((
            Flow {
                context: given,
                features,
                maf,
                weights,
            },
            loss,
        ))
    }
}

/// A few epochs over half of the examples. Two legs set out from one learner, and their mean goes on (Stich, 2019).
#[derive(Serialize, Deserialize)]
pub struct Leg {
    maf: Maf,
    /// Those of a [`Surprise`], as bytes, which cross to a worker many times as fast.
    rows: Bytes,
    learner: Learner,
    epochs: usize,
    seed: Seed,
}

impl Task for Leg {
    const NAME: &'static str = "train flow";
    /// With its mean loss in the last epoch.
    type Output = (Learner, f64);

    async fn run(mut self, context: &Context) -> Result<Self::Output> {
        let rows = bytemuck::pod_collect_to_vec(&self.rows);
        let mut objective = Surprise {
            maf: &self.maf,
            pass: self.maf.pass(),
            rows,
        };
        let mut examples: Vec<_> = (0..(objective.rows.len() / objective.width()) as u32).collect();
        let mut rng = self.seed.rng();
        let mut loss = f64::NAN;
        for _ in 0..self.epochs {
            shuffle(&mut examples, &mut rng);
            loss = self
                .learner
                .study(&mut objective, &examples, context)
                .await?;
        }
        Ok((self.learner, loss))
    }
}

/// Like [`train`], with the examples dealt afresh to two workers for each leg.
async fn in_legs(
    objective: &mut Surprise<'_>,
    weights: Vec<f32>,
    Split {
        mut training,
        validation,
    }: Split,
    schedule: Schedule,
    phase: Option<&str>,
    seed: Seed,
    context: &Context,
) -> Result<(Vec<f32>, Table)> {
    let mut judge = Judge::new(&training, validation, phase)?;
    let half = training.len().div_ceil(2);
    let mut learner = Learner::new(
        weights,
        schedule,
        schedule.epochs * half.div_ceil(schedule.batch),
    );
    let mut rng = seed.rng();
    let mut done = 0;
    let outer = context.clone();
    let quiet = context.watched_by(move |event| {
        if !matches!(event, Event::Progress(_)) {
            outer.report(event);
        }
    });
    while done < schedule.epochs {
        let epochs = schedule.epochs.div_ceil(LEGS).min(schedule.epochs - done);
        shuffle(&mut training, &mut rng);
        let legs = training.chunks(half).enumerate().map(|(side, examples)| {
            let mut rows = Vec::with_capacity(4 * examples.len() * objective.width());
            examples.iter().for_each(|&example| {
                rows.extend_from_slice(bytemuck::cast_slice(objective.row(example)))
            });
            let maf = objective.maf.clone();
            let learner = learner.clone();
            let seed = seed.item(2 * done + side);
            Leg {
                maf,
                rows: rows.into(),
                learner,
                epochs,
                seed,
            }
        });
        let pool = |(one, loss): (Learner, f64), (other, more)| {
            (one.mean_with(other), (loss + more) / 2.0)
        };
        let loss;
        (learner, loss) = quiet
            .map(legs)
            .await?
            .into_iter()
            .reduce(pool)
            .expect("there are examples");
        done += epochs;
        if !judge.goes_on(objective, &learner, done, loss, context) {
            break;
        }
    }
    judge.verdict()
}

/// The negative log density of scaled rows, in the user's units.
struct Surprise<'a> {
    maf: &'a Maf,
    pass: Pass,
    /// Each is the context, the features, and the log of their scaling's slope.
    rows: Vec<f32>,
}

impl Surprise<'_> {
    fn width(&self) -> usize {
        self.pass.rows.len() + 1
    }

    fn row(&self, example: u32) -> &[f32] {
        &self.rows[example as usize * self.width()..][..self.width()]
    }
}

impl Objective for Surprise<'_> {
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
        let width = self.width();
        let mut scaling = 0.0;
        for (row, &example) in examples.iter().enumerate() {
            let values = &self.rows[example as usize * width..][..width];
            set_row(&mut self.pass.rows, row, values);
            scaling += f64::from(values[width - 1]);
        }
        let log_density = self.maf.log_density(weights, &mut self.pass);
        if let Some(gradient) = gradient {
            self.maf.add_gradient(
                weights,
                &mut self.pass,
                &leading_ones(examples.len()),
                gradient,
            );
        }
        -total(&log_density, examples.len()) - scaling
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
