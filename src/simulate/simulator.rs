//! A problem that is ready to be run many times, and the limits on doing so.

use super::{Record, time_scale};
use crate::error::{Error, Result};
use crate::math::{choices, fingerprint, significant, with_separators};
use crate::model::{Dynamics, Model};
use crate::problem::{MAX_SIMULATIONS, Points, Problem};
use crate::solve::{MAX_STEPS, Stepping};
use serde::{Deserialize, Serialize};
use std::cell::Cell;

/// A bank and its table hold each number about twice, within 1 GB.
const MAX_NUMBERS: f64 = 6e7;
/// About how many steps an adaptive run takes, for sharing runs out.
const ADAPTIVE_STEPS: f64 = 300.0;

/// All that a run depends on, but the values of its unknowns and its seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Simulator {
    pub problem: Problem,
    /// The reciprocal of the quickest rate at the start, or infinity.
    pub time_scale: f64,
    /// The same, or less if the model speeds up greatly later.
    pub(super) step_scale: f64,
    /// The gaps between the samples of a recording, in turn, if cycles are to be measured as coarsely as it was.
    pub sampling: Vec<f64>,
    /// The points of the prior that an automatic step must suit.
    pub(super) pilot_points: Points,
    /// Found when it is first needed, and sent to workers with the rest.
    pub(super) measured: Cell<Option<Measured>>,
    /// How many times the automatic step has been halved since.
    pub(super) halvings: u32,
    /// The steps of one of a pair of simulators whose runs share their noise.
    pub(super) paired: Option<Stepping>,
}

/// The automatic step for runs of this length.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Measured {
    pub span: f64,
    pub step: f64,
}

impl Simulator {
    pub fn new(problem: Problem) -> Result<Self> {
        if let Some(network) = problem.model.networks.first() {
            let error = Error::new("A model with `nn` cannot be run until its terms are learned.")
                .at(network.place);
            return Err(error.hint("Choose Learn, or put a formula in the network's place."));
        }
        let look_ahead = problem.has_fixed_steps() && problem.solver.step.is_none();
        let pilot_points = time_scale::pilot_points(&problem.model)?;
        let schedule = &problem.conditions[0].schedule;
        let [time_scale, step_scale] =
            time_scale::estimate(&problem.model, schedule, &pilot_points, look_ahead);
        Ok(Self {
            problem,
            time_scale,
            step_scale,
            sampling: Vec::new(),
            pilot_points,
            measured: Cell::new(None),
            halvings: 0,
            paired: None,
        })
    }

    pub fn model(&self) -> &Model {
        &self.problem.model
    }

    /// A hash of what the user's text and data say of the runs. Stored banks and networks are found by it, so it must
    /// be the same in every build.
    pub fn identity(&self) -> u128 {
        match self.halvings {
            0 => self.identity_of_study(),
            halvings => fingerprint(&(self.identity_of_study(), halvings)),
        }
    }

    fn identity_of_study(&self) -> u128 {
        let Problem {
            model,
            solver,
            conditions,
        } = &self.problem;
        let schedules = conditions.iter().map(|condition| {
            let schedule = &condition.schedule;
            let inputs = schedule
                .inputs
                .iter()
                .map(|input| (&input.times, &input.values, input.interpolated));
            (schedule.start, &schedule.times, inputs.collect::<Vec<_>>())
        });
        let schedules: Vec<_> = schedules.collect();
        let hash = fingerprint(&(
            model.wording,
            model.unknown_names(),
            choices(solver),
            schedules,
            &self.sampling,
        ));
        self.problem.with_row_identity(hash)
    }

    pub fn span(&self) -> f64 {
        self.problem.span()
    }

    /// Why the likelihood cannot be computed exactly, if it cannot.
    pub fn obstacle_to_exact(&self) -> Option<&'static str> {
        crate::likelihood::obstacle(self.model())
    }

    /// Refuses work past the limits, and returns about how many steps and rows each run takes.
    pub fn size_of_run(&self, runs: usize, record: Record) -> Result<(f64, f64)> {
        let (span, rows) = match record {
            Record::Cycles(quota) => (quota.expected_span(), quota.least as f64),
            _ => (self.span(), self.problem.times().count() as f64),
        };
        let steps = if self.counts_steps() || matches!(record, Record::Cycles(_)) {
            span / self.step()
        } else if self.model().dynamics() == Dynamics::Static {
            0.0
        } else {
            ADAPTIVE_STEPS
        };
        let numbers = runs as f64
            * (rows * self.columns(record).len() as f64 + self.model().unknowns.len() as f64);
        if runs > MAX_SIMULATIONS {
            Err(Error::new(format!(
                "{} simulations are past the limit of 1,000,000.",
                with_separators(runs)
            )))
        } else if steps > MAX_STEPS {
            let message = format!(
                "A run would take {} steps, past the limit of 1e8.",
                significant(steps, 2)
            );
            let is_needed = self.problem.has_fixed_steps() && self.problem.solver.step.is_none();
            Err(Error::new(message).hint(if is_needed {
                "Its quickest rate or forcing needs steps that short. Shorten the run, or replace a very quick state by its equilibrium."
            } else {
                "Set a larger `step` under `[solver]`, or shorten the run."
            }))
        } else if numbers > MAX_NUMBERS {
            let gigabytes = significant(numbers / MAX_NUMBERS, 2);
            let message = format!("The runs would need {gigabytes} GB, past the limit of 1 GB.");
            Err(Error::new(message).hint("Ask for fewer simulations, or fewer times in each."))
        } else {
            Ok((steps * self.problem.conditions.len() as f64, rows))
        }
    }

    pub fn columns(&self, record: Record) -> Vec<String> {
        if record == Record::States {
            self.model().state_names()
        } else {
            self.model().observed_columns()
        }
    }
}
