//! Minibatch training with a validation set and early stopping.
//!
//! What is validated and returned is a running average of the weights (Polyak and Juditsky, 1992), which lets the
//! learning rate be large.

use super::{Adam, ROWS};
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
        Self { rate, batch, epochs, patience: epochs, decay: true, shrinkage: 0.0 }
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
        let (mut split, mut next) = (Self { training: Vec::new(), validation: Vec::new() }, 0);
        let held = |count: usize| (count as f64 * share + (0.618 * fold as f64).fract() + 1e-9).floor();
        for (index, run) in runs.chunk_by(|a, b| a == b).enumerate() {
            let side = if held(index + 1) > held(index) { &mut split.validation } else { &mut split.training };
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

/// Gradients longer than this many times their recent length are shortened, so that one outlier cannot undo a fit.
const CLIP: f64 = 2.0;
/// Each of this many first epochs has a row in the `loss` table, and later ones ever fewer.
const REPORTS: usize = 200;

/// The weights with the least validation loss. With a `phase` to name them, rows of the `loss` table are returned
/// too, and reported as they come.
pub async fn train(
    objective: &mut impl Objective,
    mut weights: Vec<f32>,
    Split { mut training, validation }: Split,
    schedule: Schedule,
    phase: Option<&str>,
    seed: Seed,
    context: &Context,
) -> Result<(Vec<f32>, Table)> {
    if training.is_empty() || validation.is_empty() {
        return Err(Error::new("There are too few simulations to train on.").hint("Raise `simulations` in [infer]."));
    }
    let steps = schedule.epochs * training.len().div_ceil(schedule.batch);
    let (mut rng, mut adam) = (seed.rng(), Adam::with_decays(weights.len(), [0.9, 0.99]));
    let (mut averaged, mut gradient) = (weights.clone(), vec![0.0; weights.len()]);
    let (mut best, mut least, mut best_epoch) = (weights.clone(), f64::INFINITY, 0);
    let (mut step, mut usual_length, mut history) = (0, f64::INFINITY, Table::new());
    for epoch in 1..=schedule.epochs {
        shuffle(&mut training, &mut rng);
        let mut training_loss = 0.0;
        for batch in training.chunks(schedule.batch) {
            gradient.fill(0.0);
            training_loss +=
                batch.chunks(ROWS).map(|block| objective.loss(&weights, block, Some(&mut gradient))).sum::<f64>();
            step += 1;
            if clip(&mut gradient, &mut usual_length) {
                let warming = (step as f64 / 50.0).min(1.0);
                let cooling = if schedule.decay { (1.5 * (1.0 - step as f64 / steps as f64)).min(1.0) } else { 1.0 };
                let rate = schedule.rate * warming * cooling;
                adam.step(&mut weights, &gradient, rate);
                let kept = (1.0 - schedule.shrinkage * rate) as f32;
                weights.iter_mut().for_each(|weight| *weight *= kept);
            }
            // The average spans the last twentieth or so of the steps taken.
            let pull = 20.0 / (step as f32 + 19.0);
            averaged.iter_mut().zip(&weights).for_each(|(mean, weight)| *mean += pull * (weight - *mean));
            if step % 8 == 0 {
                context.pause().await?;
            }
        }
        let validation_loss: f64 = validation.chunks(ROWS).map(|block| objective.loss(&averaged, block, None)).sum();
        if validation_loss < least {
            best.copy_from_slice(&averaged);
            (least, best_epoch) = (validation_loss, epoch);
        }
        if let Some(phase) = phase.filter(|_| epoch % epoch.div_ceil(REPORTS) == 0) {
            let row = Table::new()
                .with_numbers("step", [step as f64])
                .with_text("phase", [phase])
                .with_numbers("training", [training_loss / training.len() as f64])
                .with_numbers("validation", [validation_loss / validation.len() as f64]);
            history.append(row.clone());
            context.report(Event::Append("loss".into(), row));
        }
        context.report(Event::Progress(epoch as f64 / schedule.epochs as f64));
        if epoch - best_epoch >= schedule.patience {
            break;
        }
    }
    if !least.is_finite() {
        return Err(Error::new("Training never reached a finite loss.").hint("Lower `rate` in [infer.flow]."));
    }
    Ok((best, history))
}

/// Shortens an unusually long gradient. False if it is not finite, and so must not be followed.
fn clip(gradient: &mut [f32], usual_length: &mut f64) -> bool {
    let squares = gradient.as_chunks::<4>().0.iter().map(|&four| wide::f32x4::from_array(four)).map(|four| four * four);
    let length =
        f64::from(squares.fold(wide::f32x4::ZERO, |sum, four| sum + four).to_array().iter().sum::<f32>()).sqrt();
    if !length.is_finite() || length == 0.0 {
        return false;
    }
    let allowed = length.min(CLIP * *usual_length);
    if allowed < length {
        gradient.iter_mut().for_each(|slope| *slope *= (allowed / length) as f32);
    }
    *usual_length = if usual_length.is_finite() { 0.9 * *usual_length + 0.1 * allowed } else { allowed };
    true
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
            gradient.into_iter().for_each(|gradient| gradient[0] += 2.0 * error);
            f64::from(error * error)
        }
    }

    #[test]
    fn training_stops_early_and_keeps_the_best_weights() {
        let schedule = Schedule { patience: 5, decay: false, ..Schedule::falling(0.01, 1, 1000) };
        let split = Split { training: vec![0], validation: vec![1] };
        let fit = run_inline(async |context| {
            train(&mut Overfitting, vec![0.0; 4], split, schedule, Some("test"), Seed(1), context).await
        });
        let (weights, history) = fit.unwrap();
        assert!((weights[0] - 0.5).abs() < 0.01 && history.rows() < 200);
    }

    #[test]
    fn no_run_is_on_both_sides_of_a_split() {
        let runs: Vec<u32> = (0..1000).map(|example| example / 5).collect();
        let Split { training, validation } = Split::by_run(&runs, 0.1, 1);
        assert_eq!((training.len(), validation.len()), (900, 100));
        assert!(validation.iter().all(|held| training.iter().all(|kept| kept / 5 != held / 5)));
    }
}
