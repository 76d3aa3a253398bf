//! Runs a model at many values of its unknowns, and observes each run as the data were observed.

mod bank;
mod batch;
mod cube;
mod cycles;
mod design;
mod detector;
mod follow;
mod layout;
mod likelihood;
mod observer;
mod points;
mod prior;
mod sampler;
mod time_scale;
mod transform;

pub use bank::{Bank, Run, Status};
pub use batch::Batch;
pub use cube::{Design, nearest};
pub use cycles::Quota;
pub use detector::{Cycle, cut_recording};
pub use follow::Follow;
pub use layout::{courses, is_timed};
pub use likelihood::Likelihood;
pub use points::Points;
pub use prior::Prior;
pub use transform::Transform;

use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{Seed, choices, fingerprint, significant, with_separators};
use crate::model::Model;
use crate::solve::{self, Course, MAX_STEPS};
use crate::work::{Context, Event};
use serde::{Deserialize, Serialize};

pub const MAX_SIMULATIONS: usize = 1_000_000;
/// A bank and its table hold each number about twice, within 1 GB.
const MAX_NUMBERS: f64 = 6e7;

/// All that a run depends on, but the values of its unknowns and its seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Simulator {
    pub model: Model,
    pub solver: solve::Settings,
    /// The reciprocal of the quickest rate at the start, or infinity.
    pub time_scale: f64,
    /// The same, or less if the model speeds up greatly later.
    pub step_scale: f64,
    /// One for each replicate. Where rows have no times, there is one, which does not depend on the data.
    pub courses: Vec<Course>,
    /// The gaps between the samples of a recording, in turn, if cycles are to be measured as coarsely as it was.
    pub sampling: Vec<f64>,
}

/// What is kept of each run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A row of the observed columns, with their noise, at each time of each course.
    Observations,
    /// The same without the noise.
    Centres,
    /// A row of the states at each time of each course.
    States,
    /// A row for each cycle.
    Cycles(Quota),
}

impl Simulator {
    /// Runs on the times, inputs and replicates of `series`, where the model has use for them.
    pub fn new(mut model: Model, solver: solve::Settings, series: Option<&Series>) -> Result<Self> {
        solver.check(&model)?;
        if let Some(network) = model.networks.first() {
            let error = Error::new("A model with `nn` cannot be run until its terms are learned.")
                .at(network.place);
            return Err(error.hint("Choose Learn, or put a formula in the network's place."));
        }
        let courses = match series.filter(|_| is_timed(&model) || !model.inputs.is_empty()) {
            Some(series) => {
                model.replicate(
                    &series
                        .groups
                        .iter()
                        .map(|group| &group.name[..])
                        .collect::<Vec<_>>(),
                )?;
                courses(&model, series)?
            }
            None => match model.inputs.first() {
                Some(input) => {
                    let error =
                        Error::new(format!("The input `{}` needs a data file.", input.name))
                            .at(input.place);
                    return Err(error.hint(
                        "Add a file with that column, or give it a value in place of `input`.",
                    ));
                }
                None => vec![Course {
                    times: vec![0.0],
                    ..Course::default()
                }],
            },
        };
        let look_ahead = solver.uses_euler(&model) && solver.step.is_none();
        let [time_scale, step_scale] = time_scale::estimate(&model, &courses[0], look_ahead)?;
        Ok(Self {
            model,
            solver,
            time_scale,
            step_scale,
            courses,
            sampling: Vec::new(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// A hash of what the user's text and data say of the runs, which is the same in every build.
    pub fn identity(&self) -> u128 {
        let Self {
            model,
            solver,
            courses,
            sampling,
            ..
        } = self;
        fingerprint(&(
            model.wording,
            model.unknown_names(),
            choices(solver),
            courses,
            sampling,
        ))
    }

    /// Whether each data row is a run or a cycle of its own, and not a moment of a longer run.
    pub fn has_exchangeable_rows(&self) -> bool {
        !is_timed(&self.model) && (self.model.cycles.is_some() || self.model.inputs.is_empty())
    }

    /// The step of Euler's method, and the spacing at which cycles are measured.
    pub fn step(&self) -> f64 {
        self.solver
            .step
            .unwrap_or_else(|| time_scale::step(self.step_scale, self.span()))
    }

    /// The length of the longest course.
    pub fn span(&self) -> f64 {
        self.courses
            .iter()
            .map(|course| course.end() - course.start)
            .fold(0.0, f64::max)
    }

    /// Why the likelihood cannot be computed exactly, if it cannot.
    pub fn obstacle_to_exact(&self) -> Option<&'static str> {
        likelihood::obstacle(&self.model)
    }

    /// The record that imitates the data. A run of cycles gives about `cycles` of them after its transient.
    pub async fn record_like_data(&self, cycles: usize, context: &Context) -> Result<Record> {
        match self.model.cycles {
            Some(_) => Ok(Record::Cycles(
                Quota::for_about(cycles, self, context).await?,
            )),
            None => Ok(Record::Observations),
        }
    }

    /// Runs the model once at each point, across the workers. With `live`, watchers see the tables `runs` and `bank` grow.
    pub async fn run(
        &self,
        points: &Points,
        record: Record,
        seed: Seed,
        live: bool,
        context: &Context,
    ) -> Result<Bank> {
        let batches = self.batches(points, record, seed)?;
        let mut parts = vec![Bank::default(); batches.len()];
        let receive = |index: usize, part: Bank| {
            // A picture of a large bank gains nothing from its later runs.
            if live && index < 256 {
                context.report(Event::Append("runs".into(), part.runs_table()));
                context.report(Event::Append("bank".into(), part.to_table()));
            }
            parts[index] = part;
        };
        context.for_each(batches, receive).await?;
        Ok(parts.into_iter().reduce(Bank::joined).unwrap_or_default())
    }

    /// Refuses work past the limits, and returns about how many steps and rows each run takes.
    pub fn size_of_run(&self, runs: usize, record: Record) -> Result<(f64, f64)> {
        let (span, rows) = match record {
            Record::Cycles(quota) => (quota.expected_span(), quota.least as f64),
            _ => (
                self.span(),
                self.courses
                    .iter()
                    .map(|course| course.times.len() as f64)
                    .sum(),
            ),
        };
        let is_stepped = self.solver.uses_euler(&self.model) || matches!(record, Record::Cycles(_));
        let steps = if is_stepped {
            span / self.step()
        } else {
            300.0 * self.model.states.len().min(1) as f64
        };
        let numbers = runs as f64
            * (rows * self.columns(record).len() as f64 + self.model.unknowns.len() as f64);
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
            Err(Error::new(message)
                .hint("Set a larger `step` under `[solver]`, or shorten the run."))
        } else if numbers > MAX_NUMBERS {
            let message = format!(
                "The runs would need {} GB, past the limit of 1 GB.",
                significant(numbers / MAX_NUMBERS, 2)
            );
            Err(Error::new(message).hint("Ask for fewer simulations, or fewer times in each."))
        } else {
            Ok((steps * self.courses.len() as f64, rows))
        }
    }

    pub fn columns(&self, record: Record) -> Vec<String> {
        if record == Record::States {
            self.model.state_names()
        } else {
            self.model.observed_columns()
        }
    }
}
