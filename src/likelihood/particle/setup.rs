//! What a filter is built from, and the models that it cannot serve.

use super::skeleton::Skeleton;
use super::tuning::Guiding;
use crate::data::Series;
use crate::kernel::LANES;
use crate::model::{Dynamics, Event, Model, Outcome};
use crate::problem::{Form, Outputs, Problem};
use crate::solve::{Scheme, Settings, Stepping, resumable};
use serde::{Deserialize, Serialize};

/// A time within this share of a step from the grid is on it.
const STEP_ROUNDING: f64 = 1e-6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub problem: Problem,
    /// The observed columns, row after row. NaN is missing or censored.
    pub cells: Vec<f64>,
    pub stepping: Stepping,
}

/// Why a filter cannot apply, as a clause.
pub type Obstacle = &'static str;

impl Setup {
    /// `problem` must have been made for `series`, and have no [`Self::obstacle`].
    pub fn new(problem: &Problem, series: &Series, stepping: Stepping) -> Self {
        // Particles are resampled between steps, so even a given step is shortened to land on the rows.
        let is_given = stepping.is_given && are_rows_on_grid(problem, stepping.step);
        let mut problem = problem.clone();
        Self {
            cells: problem.censor(series),
            problem,
            stepping: Stepping {
                is_given,
                ..stepping
            },
        }
    }

    pub fn obstacle(problem: &Problem, series: &Series) -> Option<Obstacle> {
        let model = &problem.model;
        if !model.is_random() {
            Some("the dynamics are not random")
        } else if problem.form() != Form::Series {
            Some("the data are not a series in time")
        } else if exact_columns(model).next().is_none() {
            None
        } else if can_be_linearised(model) {
            has_event_before_exact_row(problem)
                .then_some("an event changes a column that is observed with `=` at that time")
        } else {
            (!are_exact_columns_counts(problem, series)).then_some(
                "a column that is observed with `=` is neither a count nor moved by `noise()` alone",
            )
        }
    }

    /// Of all the conditions.
    pub fn rows(&self) -> usize {
        self.problem.conditions.iter().map(|it| it.rows()).sum()
    }

    /// The ways in which its particles can be steered, from the cheapest.
    pub fn guidings(&self) -> Vec<Guiding> {
        let model = &self.problem.model;
        let is_linearisable = can_be_linearised(model);
        // No other particles could hit the rows.
        if is_linearisable && exact_columns(model).next().is_some() {
            return vec![Guiding::Linearised];
        }
        let mut guidings = vec![Guiding::Blind];
        guidings.extend(Skeleton::new(model).map(|_| Guiding::Inverted));
        guidings.extend(is_linearisable.then_some(Guiding::Linearised));
        guidings
    }
}

/// The indices of the columns that are observed with `=`.
pub fn exact_columns(model: &Model) -> impl Iterator<Item = usize> {
    (0..model.observations.len())
        .filter(|&column| matches!(model.observations[column].outcome, Outcome::Exactly(_)))
}

fn can_be_linearised(model: &Model) -> bool {
    let any_stepping = Stepping::at_most(Scheme::Euler, 1.0);
    model.noises > 0
        && resumable::<LANES>(model, &Settings::default(), || any_stepping).can_be_guided()
}

fn are_rows_on_grid(problem: &Problem, step: f64) -> bool {
    problem.conditions.iter().all(|condition| {
        Outputs::new(condition).times.iter().all(|output| {
            let steps = (output.time - condition.schedule.start) / step;
            (steps - steps.round()).abs() < STEP_ROUNDING
        })
    })
}

/// A particle can hit a count by chance.
fn are_exact_columns_counts(problem: &Problem, series: &Series) -> bool {
    let model = &problem.model;
    let draws_counts = model.step_draws().iter().any(|draw| draw.law.family.whole);
    let is_whole = |column: usize| {
        let name = &model.observations[column].column;
        let mut values = problem.column(series, name).into_iter().enumerate();
        values.all(|(row, it)| {
            it.is_nan() || it.fract() == 0.0 || series.censoring_of(name, row).is_some()
        })
    };
    (draws_counts || model.dynamics() == Dynamics::Jumps) && exact_columns(model).all(is_whole)
}

/// A guide lands its particles on a row with their last step, so nothing may move them after it.
fn has_event_before_exact_row(problem: &Problem) -> bool {
    let model = &problem.model;
    let observed =
        exact_columns(model).flat_map(|column| model.observations[column].outcome.nodes());
    let read = model
        .graph
        .variables(&observed.copied().collect::<Vec<_>>());
    let changes_one = |event: &Event| model.changes_any(event, &read);
    let mut tested = model.events.iter().filter(|event| event.test().is_some());
    tested.any(changes_one)
        || problem.conditions.iter().any(|condition| {
            let schedule = &condition.schedule;
            let rows = schedule.times.iter().enumerate();
            let later = rows.filter(|&(_, &time)| time > schedule.start);
            let mut seen = later.flat_map(|(row, &time)| {
                let passed = condition.side_of(row).passed();
                schedule.occurrences_at(time).iter().take(passed)
            });
            seen.any(|it| changes_one(&model.events[it.event]))
        })
}
