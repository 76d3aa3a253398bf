//! Whether a fixed step moves the posterior. Calibration cannot see that, since it uses the simulator that it checks.
//!
//! Pairs of data sets are simulated at the posterior on the same noise, one with the step and one with its halves. To
//! first order, the change δ in the learned log likelihood from one to the other moves a mean by Cov(θ, δ).

use super::accuracy::Accuracy;
use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::inference::Inference;
use crate::infer::neural::Learned;
use crate::kernel::LANES;
use crate::likelihood::neural::Evaluator;
use crate::math::{Seed, mean, sd, significant};
use crate::model::Dynamics;
use crate::problem::{Form, Space};
use crate::report::Finding;
use crate::report::step::{Effect, MOST_SHIFT, Shift, Step};
use crate::simulate::{Record, Simulator};
use crate::solve::Stepping;

/// An effect counts if it is this many standard errors past what is allowed.
pub const SIGNIFICANT: f64 = 2.5;
/// And it ends the test early at this many, which looking several times does not reach by chance.
const DECISIVE: f64 = 4.0;
/// Enough to measure a covariance to a quarter of itself.
const SCORED_DRAWS: usize = 32;
/// The pairs double from one block of runs until the answer is clear. Runs that stay together need no more.
const FEWEST_PAIRS: usize = 16;
/// Enough for a standard error of 0.13 sd even where chaos parts every pair.
const MOST_PAIRS: usize = 128;
/// A cycle takes thousands of steps, so more than this many would rival the bank.
const MOST_CYCLES: usize = 1024;
/// Each refinement learns the likelihood again, and may make each run up to eight times as long.
const MOST_REFINEMENTS: usize = 2;
const MOST_HALVINGS: u32 = 3;

/// Euler's method with a given step and no noise is a map, whose step is part of the model. A baseline has no
/// likelihood to measure a shift by.
pub fn has_step_to_check(inference: &Inference) -> bool {
    let problem = &inference.simulator.problem;
    let is_map = problem.model.dynamics() == Dynamics::Ordinary && problem.solver.step.is_some();
    problem.has_fixed_steps() && !is_map && !inference.settings.method.is_baseline()
}

/// Nothing if too few runs at the posterior succeed to tell.
pub async fn step(
    inference: &Inference<'_>,
    learned: &Learned,
    draws: &Draws,
) -> Result<Option<Accuracy>> {
    let simulator = &inference.simulator;
    let Some(stepping) = stepping_of_the_bank(inference) else {
        return Ok(simulator.refined(1).map(refinement));
    };
    let mut pairs = Pairs::new(inference, learned, draws, stepping).await?;
    let most = match inference.observed.form {
        // Part of a block of runs would cost as much as a whole one.
        Form::Cycles => (MOST_CYCLES / inference.observed.rows()).min(MOST_PAIRS) / LANES * LANES,
        Form::Rows | Form::Series => inference.affordable(MOST_PAIRS),
    };
    while pairs.runs < FEWEST_PAIRS || (pairs.runs < most && !pairs.is_decided()) {
        let wanted = pairs.runs.min(most.saturating_sub(pairs.runs));
        let count = inference.affordable(wanted.max(FEWEST_PAIRS));
        pairs.add(count.max(1)).await?;
    }
    Ok(pairs
        .effect()
        .map(|effect| conclude(inference, stepping, effect)))
}

/// A shorter step if this one has such an effect that it should and can be shortened, and otherwise the check.
pub fn conclude(inference: &Inference, stepping: Stepping, effect: Effect) -> Accuracy {
    let simulator = &inference.simulator;
    let halvings = match &effect {
        Effect::Slight(_) => None,
        Effect::Moves(shift) => Some(halvings_to_cure(shift, simulator)),
        Effect::SavesRuns { .. } => Some(MOST_HALVINGS),
    };
    let refined = halvings
        .filter(|_| inference.refinements < MOST_REFINEMENTS)
        .and_then(|halvings| simulator.refined(halvings));
    let finding = Step {
        step: stepping.step,
        is_given: stepping.is_given,
        effect,
    };
    let checked = Accuracy::Checked(Finding::Step(finding).into());
    refined.map_or(checked, refinement)
}

/// The effect of the shift that is most surely large.
pub fn greatest(shifts: Vec<Shift>) -> Option<Effect> {
    let at_least = |shift: &Shift| shift.size - SIGNIFICANT * shift.standard_error;
    let greatest = shifts
        .into_iter()
        .max_by(|a, b| at_least(a).total_cmp(&at_least(b)))?;
    Some(if at_least(&greatest) > MOST_SHIFT {
        Effect::Moves(greatest)
    } else {
        Effect::Slight(greatest)
    })
}

/// How the runs that the likelihood was learned from were made. Nothing if they cannot be trusted or tested.
fn stepping_of_the_bank(inference: &Inference) -> Option<Stepping> {
    let simulator = &inference.simulator;
    let is_of_first_format = inference.context.memo().foreign_format() == Some(1);
    if is_of_first_format && inference.refinements == 0 && simulator.problem.solver.step.is_none() {
        simulator.stepping_of_first_format()
    } else {
        Some(simulator.stepping())
    }
}

/// As many as should leave half of the shift that is allowed.
fn halvings_to_cure(shift: &Shift, simulator: &Simulator) -> u32 {
    let order = f64::from(simulator.problem.solver.scheme().weak_order());
    let halvings = libm::log2(2.0 * shift.size / MOST_SHIFT) / order;
    (halvings.ceil() as u32).clamp(1, MOST_HALVINGS)
}

fn refinement(simulator: Simulator) -> Accuracy {
    let note = format!(
        "The step was shortened to {}, because a longer one was not accurate enough at the posterior.",
        significant(simulator.step(), 3)
    );
    Accuracy::Refine { simulator, note }
}

/// The pairs of data sets so far.
struct Pairs<'a> {
    inference: &'a Inference<'a>,
    learned: &'a Learned,
    draws: &'a Draws,
    /// With whole steps, and with halved ones.
    simulators: [Simulator; 2],
    record: Record,
    space: Space,
    seed: Seed,
    runs: usize,
    /// How many runs failed only with whole steps, and how many only with halved ones.
    saved: usize,
    lost: usize,
    /// For each pair that could be scored, the change in the log likelihood at each scored draw.
    changes: Vec<Vec<f64>>,
}

impl<'a> Pairs<'a> {
    async fn new(
        inference: &'a Inference<'a>,
        learned: &'a Learned,
        draws: &'a Draws,
        stepping: Stepping,
    ) -> Result<Self> {
        let simulator = &inference.simulator;
        let record = inference.observed.record(simulator, inference.context);
        Ok(Self {
            inference,
            learned,
            draws,
            simulators: simulator.paired(stepping),
            record: record.await?,
            space: Space::new(simulator.model()),
            seed: inference.seed.stage("step"),
            runs: 0,
            saved: 0,
            lost: 0,
            changes: Vec::new(),
        })
    }

    async fn add(&mut self, count: usize) -> Result<()> {
        let Inference {
            observed, context, ..
        } = self.inference;
        let truths = self.draws.spaced(count);
        let seed = self.seed.item(self.runs);
        let [whole, halved] = self
            .simulators
            .each_ref()
            .map(|simulator| observed.replicate_as(self.record, simulator, &truths, seed, context));
        let (whole, halved) = futures::future::try_join(whole, halved).await?;
        for pair in whole.into_iter().zip(halved) {
            match pair {
                (Some(whole), Some(halved)) => self.score(&whole, &halved).await?,
                (None, Some(_)) => self.saved += 1,
                (Some(_), None) => self.lost += 1,
                (None, None) => {}
            }
        }
        self.runs += count;
        Ok(())
    }

    async fn score(&mut self, whole: &[f64], halved: &[f64]) -> Result<()> {
        let before = self.log_likelihoods(whole).await?;
        let after = self.log_likelihoods(halved).await?;
        let changes: Vec<_> = after.iter().zip(before).map(|(a, b)| a - b).collect();
        if changes.iter().all(|change| change.is_finite()) {
            self.changes.push(changes);
        }
        Ok(())
    }

    async fn log_likelihoods(&mut self, cells: &[f64]) -> Result<Vec<f64>> {
        let data = self
            .learned
            .features
            .dataset(&self.inference.observed, cells);
        let points = self.draws.spaced(SCORED_DRAWS);
        Evaluator::new(&self.learned.emulator, &data)
            .log_likelihoods(&points, &mut self.space, self.inference.context)
            .await
    }

    /// One for each quantity that varies, given enough pairs to have a standard error.
    fn shifts(&self) -> Vec<Shift> {
        let mut shifts = Vec::new();
        for quantity in &self.draws.quantities {
            let indices = self.draws.spaced_indices(SCORED_DRAWS);
            let values: Vec<_> = indices.map(|draw| quantity.values[draw]).collect();
            let centre = mean(&values);
            let spread = sd(&values);
            let of_pair = |changes: &Vec<f64>| {
                let terms = values.iter().zip(changes);
                let sum: f64 = terms.map(|(value, change)| (value - centre) * change).sum();
                sum / (SCORED_DRAWS - 1) as f64 / spread
            };
            let each: Vec<_> = self.changes.iter().map(of_pair).collect();
            let standard_error = sd(&each) / (each.len() as f64).sqrt();
            let varies = values.iter().any(|&value| value != values[0]);
            if varies && each.len() >= FEWEST_PAIRS / 2 && standard_error.is_finite() {
                shifts.push(Shift {
                    quantity: quantity.name.clone(),
                    size: mean(&each).abs(),
                    standard_error,
                });
            }
        }
        shifts
    }

    fn is_decided(&self) -> bool {
        let shifts = self.shifts();
        let is_small = |shift: &Shift| shift.size + SIGNIFICANT * shift.standard_error < MOST_SHIFT;
        let is_large = |shift: &Shift| shift.size - DECISIVE * shift.standard_error > MOST_SHIFT;
        shifts.iter().any(is_large) || (self.saved == 0 && shifts.iter().all(is_small))
    }

    fn effect(&self) -> Option<Effect> {
        // McNemar's test: if the step made no difference, as many runs would be lost as are saved.
        let discordant = (self.saved + self.lost) as f64;
        if self.saved as f64 - self.lost as f64 > SIGNIFICANT * discordant.sqrt() {
            return Some(Effect::SavesRuns {
                saved: self.saved,
                runs: self.runs,
            });
        }
        greatest(self.shifts())
    }
}
