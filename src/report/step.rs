//! Findings on whether a fixed step has shaped a posterior.

use super::remedy::Remedy;
use super::verdict::Verdict;
use crate::math::significant;
use serde::{Deserialize, Serialize};

/// In sds. A smaller shift is lost in the error of a learned likelihood.
pub const MOST_SHIFT: f64 = 0.1;

/// What halving the step did to data sets that were simulated at the posterior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: f64,
    /// Whether the study set it.
    pub is_given: bool,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    /// With the shift that comes nearest to mattering.
    Slight(Shift),
    Moves(Shift),
    /// Of this many runs, so many failed with the whole step and not with its halves.
    SavesRuns {
        saved: usize,
        runs: usize,
    },
}

/// How far a quantity's mean moves, in its sds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub quantity: String,
    pub size: f64,
    pub standard_error: f64,
}

impl Shift {
    fn words(&self) -> String {
        format!(
            "moves the mean of {} by {:.2} ± {:.2} sd",
            self.quantity, self.size, self.standard_error
        )
    }
}

impl Verdict for Step {
    fn name(&self) -> &str {
        "step"
    }

    fn passed(&self) -> bool {
        matches!(self.effect, Effect::Slight(_))
    }

    fn remedy(&self) -> Option<Remedy> {
        Some(match self.is_given {
            true => Remedy::AutomaticStep,
            false => Remedy::StepBelow(self.step),
        })
    }

    fn message(&self) -> String {
        let halving = format!("Halving the step of {}", significant(self.step, 3));
        let effect = match &self.effect {
            Effect::Slight(shift) => {
                let shift = shift.words();
                return format!("{halving} {shift}, which is not clearly more than {MOST_SHIFT}.");
            }
            Effect::Moves(shift) => shift.words(),
            Effect::SavesRuns { saved, runs } => {
                format!("saves {saved} of {runs} runs at the posterior from failing")
            }
        };
        let advice = if self.is_given {
            "Unless the step is part of the model, remove `step` under `[solver]`, or make it smaller."
        } else {
            "It was refined as far as it is unasked. Under `[solver]`, set `method = \"platen\"` and a smaller `step`."
        };
        format!("{halving} {effect}. {advice}")
    }
}
