//! Minibatch training with a validation set and early stopping.

use super::{Learner, ROWS};
use crate::error::{Error, Result};
use crate::math::{Seed, shuffle};
use crate::table::Table;
use crate::work::{Context, Event};
use serde::{Deserialize, Serialize};

/// A loss over numbered examples.
pub trait Objective {
    /// The summed loss of at most [`ROWS`] examples. Its gradient is added to `gradient`, if that is given.
    fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub rate: f64,
    pub batch: usize,
    /// The most passes over the examples.
    pub epochs: usize,
    /// Training stops after this many epochs with no better validation loss.
    pub patience: usize,
    /// Whether the rate falls to zero at the last epoch.
    pub decay: bool,
    /// Each step shrinks the weights by this times its rate (Loshchilov and Hutter, 2019).
    pub shrinkage: f64,
}

impl Schedule {
    /// One that runs for all its epochs, at a falling rate.
    pub fn falling(rate: f64, batch: usize, epochs: usize) -> Self {
        Self {
            rate,
            batch,
            epochs,
            patience: epochs,
            decay: true,
            shrinkage: 0.0,
        }
    }
}

pub struct Split {
    pub training: Vec<u32>,
    pub validation: Vec<u32>,
}

impl Split {
    /// Holds out a share of the runs, whole: examples of one run resemble each other, and would flatter the fit.
    /// `runs` gives each example's run, and a run's examples are adjacent. The held-out runs are evenly spaced, and
    /// each `fold` has others: with a share of 0.1, fold 0 has the tenth, the twentieth and so on.
    pub fn by_run(runs: &[u32], share: f64, fold: usize) -> Self {
        let mut split = Self {
            training: Vec::new(),
            validation: Vec::new(),
        };
        let mut next = 0;
        let held =
            |count: usize| (count as f64 * share + (0.618 * fold as f64).fract() + 1e-9).floor();
        for (index, run) in runs.chunk_by(|a, b| a == b).enumerate() {
            let side = if held(index + 1) > held(index) {
                &mut split.validation
            } else {
                &mut split.training
            };
            side.extend(next..next + run.len() as u32);
            next += run.len() as u32;
        }
        split
    }

    /// For examples that each come from a run of their own.
    pub fn by_example(count: usize, share: f64) -> Self {
        Self::by_run(&(0..count as u32).collect::<Vec<_>>(), share, 0)
    }
}

/// Each of this many first epochs has a row in the `loss` table, and later ones ever fewer.
const REPORTS: usize = 200;

/// The weights with the least validation loss. With a `phase` to name them, rows of the `loss` table are returned
/// too, and reported as they come.
pub async fn train(
    objective: &mut impl Objective,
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
    let steps = schedule.epochs * training.len().div_ceil(schedule.batch);
    let mut learner = Learner::new(weights, schedule, steps);
    let mut rng = seed.rng();
    for epoch in 1..=schedule.epochs {
        shuffle(&mut training, &mut rng);
        let loss = learner.study(objective, &training, context).await?;
        if !judge.goes_on(objective, &learner, epoch, loss, context) {
            break;
        }
    }
    judge.verdict()
}

/// Validates a learner as it goes, and keeps its best weights.
pub struct Judge<'a> {
    validation: Vec<u32>,
    phase: Option<&'a str>,
    best: Vec<f32>,
    least: f64,
    best_epoch: usize,
    history: Table,
}

impl<'a> Judge<'a> {
    pub fn new(training: &[u32], validation: Vec<u32>, phase: Option<&'a str>) -> Result<Self> {
        if training.is_empty() || validation.is_empty() {
            let error = Error::new("There are too few simulations to train on.");
            return Err(error.hint("Raise `simulations` in [infer]."));
        }
        Ok(Self {
            validation,
            phase,
            best: Vec::new(),
            least: f64::INFINITY,
            best_epoch: 0,
            history: Table::new(),
        })
    }

    /// Takes the learner as it is after an epoch, with its mean loss in training. False once patience has run out.
    pub fn goes_on(
        &mut self,
        objective: &mut impl Objective,
        learner: &Learner,
        epoch: usize,
        training_loss: f64,
        context: &Context,
    ) -> bool {
        let losses = self
            .validation
            .chunks(ROWS)
            .map(|block| objective.loss(&learner.averaged, block, None));
        let loss = losses.sum::<f64>() / self.validation.len() as f64;
        if loss < self.least {
            self.best.clone_from(&learner.averaged);
            self.least = loss;
            self.best_epoch = epoch;
        }
        if let Some(phase) = self
            .phase
            .filter(|_| epoch.is_multiple_of(epoch.div_ceil(REPORTS)))
        {
            let row = Table::new()
                .with_numbers("step", [learner.step as f64])
                .with_text("phase", [phase])
                .with_numbers("training", [training_loss])
                .with_numbers("validation", [loss]);
            self.history.append(row.clone());
            context.report(Event::Append("loss".into(), row));
        }
        context.report(Event::Progress(
            epoch as f64 / learner.schedule.epochs as f64,
        ));
        epoch - self.best_epoch < learner.schedule.patience
    }

    pub fn verdict(self) -> Result<(Vec<f32>, Table)> {
        if !self.least.is_finite() {
            return Err(Error::new("Training never reached a finite loss.")
                .hint("Lower `rate` in [infer.flow]."));
        }
        Ok((self.best, self.history))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::run_inline;

    /// Training examples pull one weight towards 1, and validation examples towards 0.5.
    struct Overfitting;

    impl Objective for Overfitting {
        fn loss(&mut self, weights: &[f32], examples: &[u32], gradient: Option<&mut [f32]>) -> f64 {
            let error = weights[0] - if examples[0] == 0 { 1.0 } else { 0.5 };
            gradient
                .into_iter()
                .for_each(|gradient| gradient[0] += 2.0 * error);
            f64::from(error * error)
        }
    }

    #[test]
    fn training_stops_early_and_keeps_the_best_weights() {
        let schedule = Schedule {
            patience: 5,
            decay: false,
            ..Schedule::falling(0.01, 1, 1000)
        };
        let split = Split {
            training: vec![0],
            validation: vec![1],
        };
        let fit = run_inline(async |context| {
            train(
                &mut Overfitting,
                vec![0.0; 4],
                split,
                schedule,
                Some("test"),
                Seed(1),
                context,
            )
            .await
        });
        let (weights, history) = fit.unwrap();
        assert!((weights[0] - 0.5).abs() < 0.01 && history.rows() < 200);
    }

    #[test]
    fn no_run_is_on_both_sides_of_a_split() {
        let runs: Vec<u32> = (0..1000).map(|example| example / 5).collect();
        let Split {
            training,
            validation,
        } = Split::by_run(&runs, 0.1, 1);
        assert_eq!((training.len(), validation.len()), (900, 100));
        assert!(
            validation
                .iter()
                .all(|held| training.iter().all(|kept| kept / 5 != held / 5))
        );
    }
}
