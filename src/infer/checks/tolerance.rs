//! Whether an adaptive solver's error moves the posterior, seen by weighing draws by a more accurate likelihood.

use super::accuracy::Accuracy;
use super::statistics::{normalised, weighted_shift};
use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::inference::Inference;
use crate::infer::posterior::{Posterior, Target};
use crate::math::{rounded, significant};
use crate::report::Finding;
use crate::report::solver::Solver;
use crate::simulate::Simulator;
use std::rc::Rc;

/// The tighter solution's own error is then a hundredth of what is measured, for two or three times the steps.
const TIGHTENING: f64 = 100.0;
/// The least that `[solver]` allows. Below it, rounding is the larger error.
const LEAST_TOLERANCE: f64 = 1e-13;
/// Enough to measure a shift to a fifth of itself, and few beside the thousands of solves that sampling takes.
const COMPARED_DRAWS: usize = 48;
/// In sds. The Monte Carlo error of a mean is up to 0.03.
const MOST_SHIFT: f64 = 0.05;
/// These take the default tolerance to 1e-12.
const MOST_REFINEMENTS: usize = 3;

/// An exact posterior under a tighter tolerance.
pub struct Tightened<'a> {
    inference: &'a Inference<'a>,
    posterior: Posterior,
}

impl<'a> Tightened<'a> {
    pub fn new(inference: &'a Inference<'a>, posterior: &Posterior) -> Self {
        let mut simulator = Simulator::clone(&posterior.simulator);
        let solver = &mut simulator.problem.solver;
        // Rounded, so that it reads as the user would have typed it.
        let tolerance = rounded(solver.tolerance_of_many() / TIGHTENING, 6);
        solver.tolerance = Some(tolerance.max(LEAST_TOLERANCE));
        let posterior = Posterior {
            simulator: Rc::new(simulator),
            ..posterior.clone()
        };
        Self {
            inference,
            posterior,
        }
    }

    /// Whether the tolerance in use is the study's own, which is never changed.
    fn is_given(&self) -> bool {
        let Inference {
            simulator,
            refinements,
            ..
        } = self.inference;
        *refinements == 0 && simulator.problem.solver.tolerance.is_some()
    }

    /// A new fit under this tolerance, if one is allowed.
    pub fn refinement(&self) -> Option<Accuracy> {
        if self.is_given() || self.inference.refinements == MOST_REFINEMENTS {
            return None;
        }
        let simulator = Simulator::clone(&self.posterior.simulator);
        let note = format!(
            "The solver's tolerance was tightened to {}, because its error moved the posterior.",
            significant(simulator.problem.solver.tolerance_of_many(), 2)
        );
        Some(Accuracy::Refine { simulator, note })
    }

    pub fn can_solve(&self, point: &[f64]) -> Result<bool> {
        let mut target = Target::new(&self.posterior, self.inference.context)?;
        Ok(target.likelihood.fault(point).is_none())
    }

    /// `draws` are of `loose`. An error that is the same at all of them moves nothing.
    pub async fn compare(&self, loose: &mut Target<'_>, draws: &Draws) -> Result<Accuracy> {
        let context = self.inference.context;
        let points = draws.spaced(COMPARED_DRAWS);
        let before = loose.log_likelihoods(&points).await?;
        let after = Target::new(&self.posterior, context)?
            .log_likelihoods(&points)
            .await?;
        let errors = after
            .iter()
            .zip(before)
            .map(|(after, before)| after - before);
        let (indices, errors): (Vec<usize>, Vec<f64>) = draws
            .spaced_indices(COMPARED_DRAWS)
            .zip(errors)
            .filter(|(_, error)| error.is_finite())
            .unzip();

        let tolerance = self.inference.simulator.problem.solver.tolerance_of_many();
        if 2 * errors.len() < COMPARED_DRAWS {
            let finding = Solver::Unconfirmed { tolerance };
            return Ok(Accuracy::Checked(Finding::Solver(finding).into()));
        }
        let (quantity, shift) = greatest_shift(draws, &indices, &normalised(&errors));
        let finding = if shift <= MOST_SHIFT {
            Solver::Accurate { shift }
        } else if let Some(refinement) = self.refinement() {
            return Ok(refinement);
        } else {
            Solver::Inaccurate {
                quantity: quantity.into(),
                shift,
                tolerance,
                is_given: self.is_given(),
            }
        };
        Ok(Accuracy::Checked(Finding::Solver(finding).into()))
    }
}

/// The quantity whose mean moves by the most sds when the draws at `indices` are given `weights`.
fn greatest_shift<'a>(draws: &'a Draws, indices: &[usize], weights: &[f64]) -> (&'a str, f64) {
    let mut greatest = (&draws.quantities[0].name[..], 0.0);
    for quantity in &draws.quantities {
        let values: Vec<_> = indices.iter().map(|&draw| quantity.values[draw]).collect();
        // A constant has no sd to measure by.
        let varies = values.iter().any(|&value| value != values[0]);
        let shift = weighted_shift(&values, weights);
        if varies && shift > greatest.1 {
            greatest = (&quantity.name, shift);
        }
    }
    greatest
}
