//! Validates a network as it is trained, keeps its best weights, and says when to stop.

use super::lanes::ROWS;
use super::objective::Objective;
use super::trainer::Trainer;
use crate::error::{Error, Result};
use crate::table::Table;
use crate::work::{Context, Event};

/// Each of this many first epochs has a row in the `loss` table, and later ones ever fewer.
const REPORTED_EPOCHS: usize = 200;

pub struct EarlyStopping<'a> {
    validation: Vec<u32>,
    /// Names its rows of the `loss` table, if it is to have any.
    phase: Option<&'a str>,
    best_weights: Vec<f32>,
    best_loss: f64,
    best_epoch: usize,
    history: Table,
}

impl<'a> EarlyStopping<'a> {
    pub fn new(training: &[u32], validation: Vec<u32>, phase: Option<&'a str>) -> Result<Self> {
        if training.is_empty() || validation.is_empty() {
            let error = Error::new("There are too few simulations to train on.");
            return Err(error.hint("Raise `simulations` in [infer]."));
        }
        Ok(Self {
            validation,
            phase,
            best_weights: Vec::new(),
            best_loss: f64::INFINITY,
            best_epoch: 0,
            history: Table::new(),
        })
    }

    /// Takes the trainer as it is after an epoch, with its mean loss in training. False once patience has run out.
    pub fn should_continue(
        &mut self,
        objective: &mut impl Objective,
        trainer: &Trainer,
        epoch: usize,
        training_loss: f64,
        context: &Context,
    ) -> bool {
        let loss = self.validation_loss(objective, &trainer.averaged);
        if loss < self.best_loss {
            self.best_weights.clone_from(&trainer.averaged);
            self.best_loss = loss;
            self.best_epoch = epoch;
        }
        if let Some(phase) = self.phase
            && epoch.is_multiple_of(epoch.div_ceil(REPORTED_EPOCHS))
        {
            let row = Table::new()
                .with_numbers("step", [trainer.step as f64])
                .with_text("phase", [phase])
                .with_numbers("training", [training_loss])
                .with_numbers("validation", [loss]);
            self.history.append(row.clone());
            context.report(Event::Append("loss".into(), row));
        }
        let progress = epoch as f64 / trainer.schedule.epochs as f64;
        context.report(Event::Progress(progress));
        epoch - self.best_epoch < trainer.schedule.patience
    }

    fn validation_loss(&self, objective: &mut impl Objective, weights: &[f32]) -> f64 {
        let blocks = self.validation.chunks(ROWS);
        let total: f64 = blocks
            .map(|block| objective.loss(weights, block, None))
            .sum();
        total / self.validation.len() as f64
    }

    /// The weights with the least validation loss, and the rows of the `loss` table.
    pub fn finish(self) -> Result<(Vec<f32>, Table)> {
        if !self.best_loss.is_finite() {
            let error = Error::new("Training never reached a finite loss.");
            return Err(error.hint("Lower `rate` in [infer.flow]."));
        }
        Ok((self.best_weights, self.history))
    }
}
