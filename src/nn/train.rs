//! Minibatch training with a validation set and early stopping.

use super::early_stopping::EarlyStopping;
use super::objective::Objective;
use super::schedule::Schedule;
use super::split::Split;
use super::trainer::Trainer;
use crate::error::Result;
use crate::math::{Seed, shuffle};
use crate::table::Table;
use crate::work::Context;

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
    let mut stopping = EarlyStopping::new(&training, validation, phase)?;
    let steps = schedule.epochs * training.len().div_ceil(schedule.batch);
    let mut trainer = Trainer::new(weights, schedule, steps);
    let mut rng = seed.rng();
    for epoch in 1..=schedule.epochs {
        shuffle(&mut training, &mut rng);
        let loss = trainer.run_epoch(objective, &training, context).await?;
        if !stopping.should_continue(objective, &trainer, epoch, loss, context) {
            break;
        }
    }
    stopping.finish()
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
}
