//! Many members' forecasts as one, with a band.
//!
//! The band allows both for what each member's own posterior leaves open and for how far the members disagree.

use super::character::Character;
use super::forecast::Forecast;
use super::member::Trained;
use super::problem::Output;
use super::timeline::{Moment, Timeline};
use super::trainer::STRONG_EVIDENCE;
use super::{Problem, Settings};
use crate::math::{mean, quantile, sorted};
use crate::table::Table;

/// Laid out like a [`Forecast`].
pub struct Pooled {
    pub states: Vec<f64>,
    pub half_widths: Vec<f64>,
    pub outputs: Vec<f64>,
}

/// A fit must leave less than this share of the error that a constant leaves.
pub const BETTER_THAN_CONSTANT: f64 = 0.8;
const DEFAULT_ENSEMBLE: u32 = 6;
/// Multiplications in one step, beyond which the default ensemble is small.
const COSTLY_STEP: f64 = 1e8;
/// Twice the log of the evidence that rules a character out. Laplace's approximation is rough, so this is lenient.
const DECISIVE: f64 = 30.0;
/// A forecast that strays this many scales from where it began has run away.
const RUNAWAY: f64 = 30.0;

/// Multiplications in the linear algebra of one step of the default trainer.
fn algebra(problem: &Problem) -> f64 {
    let parameters = problem.parameters() as f64;
    let cells = problem.cells() as f64;
    parameters * cells * parameters.min(cells)
}

/// Whether a forecast's band takes so little time that it may still be found after Stop.
pub fn is_band_quick(problem: &Problem) -> bool {
    algebra(problem) < 10.0 * COSTLY_STEP
}

/// How many members are trained, and how many characters they try.
pub fn plan(problem: &Problem, settings: &Settings) -> (usize, usize) {
    let (default, characters) = match settings.phases.is_empty() {
        true if algebra(problem) > COSTLY_STEP => (2, 1),
        true => (DEFAULT_ENSEMBLE, Character::suited_to(&problem.model).len()),
        false => (1, 1),
    };
    (settings.ensemble.unwrap_or(default) as usize, characters)
}

/// Roughly how long training takes one worker in a browser.
pub fn seconds(problem: &Problem, settings: &Settings) -> f64 {
    let evaluations: f64 = problem
        .timelines
        .iter()
        .map(|timeline| 4.0 * timeline.trained.max(30) as f64)
        .sum();
    let gradient = evaluations * (400e-9 + 1.2e-9 * problem.weights() as f64);
    let each = match &settings.phases[..] {
        [] => {
            80.0 * (gradient * (2 + problem.model.states.len()) as f64 + 0.3e-9 * algebra(problem))
        }
        phases => phases
            .iter()
            .map(|phase| gradient * f64::from(phase.steps))
            .sum(),
    };
    each * plan(problem, settings).0 as f64
}

/// The members that deserve a say, the best first: those that fit well under a prior that the data do not rule out
/// and, unless all do, that do not run away.
pub fn sound(problem: &Problem, mut members: Vec<Trained>) -> Vec<Trained> {
    members.sort_by(|a, b| {
        a.fit
            .cost
            .total_cmp(&b.fit.cost)
            .then(a.error.total_cmp(&b.error))
    });
    let error = members[0].error;
    let cost = members[0].fit.cost;
    let character = members[0].character;
    members.retain(|member| {
        member.error <= 1.3 * error + 0.01
            && (member.character == character || member.fit.cost <= cost + DECISIVE)
    });
    let stays = |member: &Trained| {
        let states = &member.forecast.states;
        states.chunks(problem.scales.len()).all(|now| {
            now.iter()
                .zip(states)
                .zip(&problem.scales)
                .all(|((now, first), scale)| (now - first).abs() < RUNAWAY * scale)
        })
    };
    if members.iter().any(stays) {
        members.retain(stays);
    }
    members
}

pub fn best(members: &[Trained]) -> &Trained {
    members
        .iter()
        .min_by(|a, b| a.fit.cost.total_cmp(&b.fit.cost))
        .expect("an ensemble has a member")
}

/// Whether training ran to its end, and yet its best fit needs the data's guidance or is no better than a constant.
pub fn is_wanting(members: &[Trained]) -> bool {
    let best = best(members);
    members.iter().all(|member| !member.stopped)
        && (best.fit.slack > 0.0 || best.free_error >= BETTER_THAN_CONSTANT)
}

/// Whether an ensemble that was trained to its end has much the better evidence.
pub fn is_better(members: &[Trained], others: &[Trained]) -> bool {
    members.iter().all(|member| !member.stopped)
        && best(members).fit.cost + STRONG_EVIDENCE < best(others).fit.cost
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

pub fn pooled(forecasts: &[&Forecast]) -> Pooled {
    let across = |part: fn(&Forecast) -> &[f64]| {
        (0..part(forecasts[0]).len())
            .map(|at| median(forecasts.iter().map(|each| part(each)[at])))
            .collect()
    };
    let (states, outputs): (Vec<f64>, Vec<f64>) =
        (across(|each| &each.states), across(|each| &each.outputs));
    let half_widths = states.iter().enumerate().map(|(at, centre)| {
        let own = mean(&sorted(forecasts.iter().map(|each| each.variances[at])));
        let gaps = sorted(
            forecasts
                .iter()
                .map(|each| (each.states[at] - centre).powi(2)),
        );
        let between = gaps.iter().sum::<f64>() / (gaps.len() as f64 - 1.0).max(1.0);
        1.96 * (own + between).sqrt()
    });
    Pooled {
        half_widths: half_widths.collect(),
        states,
        outputs,
    }
}

impl Pooled {
    /// Stretches the band over another forecast's. Networks can agree with each other and all be wrong, and a formula
    /// that fits as well as they do is the best sign of it.
    pub fn widen_to(&mut self, other: &Self) {
        if self.states.len() == other.states.len() {
            for (at, half_width) in self
                .half_widths
                .iter_mut()
                .enumerate()
                .filter(|(_, half_width)| !half_width.is_nan())
            {
                *half_width = half_width
                    .max(1.1 * (other.states[at] - self.states[at]).abs() + other.half_widths[at]);
            }
        }
    }

    /// `time`, then `x`, `x_low` and `x_high` for each state, then `group` if there are replicates.
    pub fn table(&self, problem: &Problem) -> Table {
        let rows = places(problem, |moment| moment.shown);
        let mut columns = Table::new();
        for (index, state) in problem.model.states[..problem.own_states]
            .iter()
            .enumerate()
        {
            for (suffix, side) in [("", None), ("_low", Some(-1.0)), ("_high", Some(1.0))] {
                let places = rows
                    .iter()
                    .map(|(row, ..)| row * problem.model.states.len() + index);
                let values = places.map(|at| {
                    self.states[at] + side.map_or(0.0, |side| side * self.half_widths[at])
                });
                columns = columns.with_numbers(&format!("{}{suffix}", state.name), values);
            }
        }
        framed(problem, &rows, columns)
    }

    /// At the data's times, what is expected of each column that is not simply the state of its name.
    pub fn expected(&self, problem: &Problem) -> Option<Table> {
        let rows = places(problem, |moment| !moment.rows.is_empty());
        let is_state = |output: &Output| {
            problem
                .model
                .states
                .iter()
                .any(|it| it.name == output.name && it.value == output.centre)
        };
        let others = problem
            .outputs
            .iter()
            .enumerate()
            .filter(|(_, output)| !is_state(output));
        let columns = others.fold(Table::new(), |table, (index, output)| {
            // A change has no value at the start.
            let values = rows.iter().map(|(row, timeline, moment)| {
                let is_unseen = moment.time == timeline.condition.schedule.start
                    && output.values[moment.rows.start].is_nan();
                if is_unseen {
                    f64::NAN
                } else {
                    self.outputs[row * problem.outputs.len() + index]
                }
            });
            table.with_numbers(&output.name, values)
        });
        (!columns.columns.is_empty()).then(|| framed(problem, &rows, columns))
    }
}

/// A moment, with its place among all the timelines' moments.
type Place<'a> = (usize, &'a Timeline, &'a Moment);

fn places(problem: &Problem, wanted: fn(&Moment) -> bool) -> Vec<Place<'_>> {
    let moments = problem.timelines.iter().flat_map(|timeline| {
        timeline
            .moments
            .iter()
            .map(move |moment| (timeline, moment))
    });
    let chosen = moments
        .enumerate()
        .filter(|(_, (_, moment))| wanted(moment));
    chosen
        .map(|(place, (timeline, moment))| (place, timeline, moment))
        .collect()
}

/// The columns between `time` and, if there are replicates, `group`.
fn framed(problem: &Problem, rows: &[Place], columns: Table) -> Table {
    let mut table = Table::new().with_numbers("time", rows.iter().map(|(.., moment)| moment.time));
    table.columns.extend(columns.columns);
    if problem.timelines.len() > 1 {
        table = table.with_text("group", rows.iter().map(|(_, timeline, _)| &timeline.name));
    }
    table
}
