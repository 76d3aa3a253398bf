//! Trains one flow on two workers by local SGD (Stich, 2019).
//!
//! Both start from the same state, each trains for a few epochs on half of the examples, and their mean goes on.

use super::loss::NegativeLogLikelihood;
use super::maf::Maf;
use crate::error::Result;
use crate::math::{Seed, shuffle};
use crate::nn::{EarlyStopping, Schedule, Split, Trainer};
use crate::table::Table;
use crate::work::{Context, Event, Task};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// About how many times the two are averaged. Each time costs a copy of the examples.
const SYNCHRONISATIONS: usize = 16;

/// One worker's training between two averagings.
#[derive(Serialize, Deserialize)]
pub struct LocalEpochs {
    maf: Maf,
    /// Those of a [`NegativeLogLikelihood`], as bytes, which cross to a worker many times as fast.
    rows: Bytes,
    trainer: Trainer,
    epochs: usize,
    seed: Seed,
}

impl Task for LocalEpochs {
    const NAME: &'static str = "train flow";
    /// With its mean loss in the last epoch.
    type Output = (Trainer, f64);

    async fn run(mut self, context: &Context) -> Result<Self::Output> {
        let rows = bytemuck::pod_collect_to_vec(&self.rows);
        let mut objective = NegativeLogLikelihood::new(&self.maf, rows);
        let mut examples: Vec<_> = (0..objective.examples() as u32).collect();
        let mut rng = self.seed.rng();
        let mut loss = f64::NAN;
        for _ in 0..self.epochs {
            shuffle(&mut examples, &mut rng);
            loss = self
                .trainer
                .run_epoch(&mut objective, &examples, context)
                .await?;
        }
        Ok((self.trainer, loss))
    }
}

/// Like [`crate::nn::train`], with the examples dealt afresh to the two workers after each averaging.
pub async fn train(
    objective: &mut NegativeLogLikelihood<'_>,
    weights: Vec<f32>,
    split: Split,
    schedule: Schedule,
    phase: Option<&str>,
    seed: Seed,
    context: &Context,
) -> Result<(Vec<f32>, Table)> {
    let Split {
        mut training,
        validation,
    } = split;
    let mut stopping = EarlyStopping::new(&training, validation, phase)?;
    let half = training.len().div_ceil(2);
    let steps = schedule.epochs * half.div_ceil(schedule.batch);
    let mut trainer = Trainer::new(weights, schedule, steps);
    let mut rng = seed.rng();
    let quiet = without_progress(context);
    let mut done = 0;
    while done < schedule.epochs {
        let epochs = schedule
            .epochs
            .div_ceil(SYNCHRONISATIONS)
            .min(schedule.epochs - done);
        shuffle(&mut training, &mut rng);
        let tasks = training
            .chunks(half)
            .enumerate()
            .map(|(side, examples)| LocalEpochs {
                maf: objective.maf.clone(),
                rows: rows_as_bytes(objective, examples),
                trainer: trainer.clone(),
                epochs,
                seed: seed.item(2 * done + side),
            });
        let results = quiet.map(tasks).await?;
        let loss;
        (trainer, loss) = results
            .into_iter()
            .reduce(average)
            .expect("there are examples");
        done += epochs;
        if !stopping.should_continue(objective, &trainer, done, loss, context) {
            break;
        }
    }
    stopping.finish()
}

fn average(one: (Trainer, f64), other: (Trainer, f64)) -> (Trainer, f64) {
    (one.0.averaged_with(other.0), (one.1 + other.1) / 2.0)
}

fn rows_as_bytes(objective: &NegativeLogLikelihood, examples: &[u32]) -> Bytes {
    let mut bytes = Vec::with_capacity(size_of::<f32>() * examples.len() * objective.width());
    for &example in examples {
        bytes.extend_from_slice(bytemuck::cast_slice(objective.row(example)));
    }
    bytes.into()
}

/// Progress is that of the whole training, not of the tasks between two averagings.
fn without_progress(context: &Context) -> Context {
    let outer = context.clone();
    context.watched_by(move |event| {
        if !matches!(event, Event::Progress(_)) {
            outer.report(event);
        }
    })
}
