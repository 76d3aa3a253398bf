//! How a forecast does after the training window, beside two that know nothing.
//!
//! The reference is the truth where the data were simulated, and otherwise the rows that were held out. The breakdown
//! time is the first at which an error passes half the reference's standard deviation.

use super::Problem;
use super::ensemble::Pooled;
use super::problem::training_values;
use crate::math::{mean, sd};
use crate::table::Table;

/// One quantity's reference values.
pub struct Reference {
    /// Where a forecast keeps the quantity.
    source: Source,
    /// The output that observes it, which the naive forecasts go by.
    output: usize,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
enum Source {
    State(usize),
    Output(usize),
}

struct Cell {
    replicate: usize,
    /// Among the moments of all the timelines.
    moment: usize,
    time: f64,
    held_out: bool,
    value: f64,
}

#[derive(Clone, Copy)]
pub struct Score {
    pub training: f64,
    pub held_out: f64,
    /// The same with each error in its reference's standard deviations, so that no column's units drown another's.
    pub relative: f64,
    pub breakdown: f64,
    /// The share of the true states after training that lie within the band.
    pub coverage: f64,
}

/// `truth` has the true states at each moment of the first timeline. It serves for the states that are observed.
pub fn references(problem: &Problem, truth: Option<&Table>) -> Vec<Reference> {
    let moments = || {
        let own = problem
            .timelines
            .iter()
            .enumerate()
            .flat_map(|(replicate, timeline)| {
                timeline
                    .moments
                    .iter()
                    .enumerate()
                    .map(move |(index, moment)| (replicate, index >= timeline.trained, moment))
            });
        own.enumerate().map(|(at, (replicate, held_out, moment))| {
            (moment, move |value| Cell {
                replicate,
                moment: at,
                time: moment.time,
                held_out,
                value,
            })
        })
    };
    let of_output = |(index, output): (usize, &super::problem::Output)| {
        let state = (0..problem.own_states).find(|&state| problem.output_of(state) == Some(index));
        let (source, cells) = match state
            .and_then(|state| Some((state, truth?.numbers(&problem.model.states[state].name)?)))
        {
            Some((state, values)) => (
                Source::State(state),
                moments()
                    .zip(values)
                    .filter(|((moment, _), _)| moment.shown)
                    .map(|((_, cell), &value)| cell(value))
                    .collect(),
            ),
            None => {
                let cells = moments().flat_map(|(moment, cell)| {
                    output.values[moment.rows.clone()].iter().copied().map(cell)
                });
                (
                    Source::Output(index),
                    cells.filter(|cell| !cell.value.is_nan()).collect(),
                )
            }
        };
        Reference {
            source,
            output: index,
            cells,
        }
    };
    problem.outputs.iter().enumerate().map(of_output).collect()
}

fn score(references: &[Reference], predict: impl Fn(&Reference, &Cell) -> f64) -> Score {
    let mut squares = [Vec::new(), Vec::new(), Vec::new()];
    let mut breakdown = f64::NAN;
    for reference in references {
        let limit = sd(&reference
            .cells
            .iter()
            .map(|cell| cell.value)
            .collect::<Vec<_>>())
            / 2.0;
        for cell in &reference.cells {
            let error = Some((predict(reference, cell) - cell.value).abs())
                .filter(|error| !error.is_nan())
                .unwrap_or(f64::INFINITY);
            squares[usize::from(cell.held_out)].push(error * error);
            squares[2]
                .extend((cell.held_out && limit > 0.0).then(|| (error / (2.0 * limit)).powi(2)));
            if cell.held_out && error > limit {
                breakdown = breakdown.min(cell.time);
            }
        }
    }
    let [training, held_out, relative] = squares.map(|squares| mean(&squares).sqrt());
    Score {
        training,
        held_out,
        relative,
        breakdown,
        coverage: f64::NAN,
    }
}

impl Pooled {
    pub fn score(&self, problem: &Problem, references: &[Reference]) -> Score {
        let place = |cell: &Cell, state: usize| cell.moment * problem.model.states.len() + state;
        let mut held = Vec::new();
        for Reference { source, cells, .. } in references {
            let Source::State(state) = *source else {
                continue;
            };
            let ahead = cells
                .iter()
                .filter(|cell| cell.held_out)
                .map(|cell| (place(cell, state), cell.value));
            held.extend(ahead.map(|(at, value)| {
                f64::from((self.states[at] - value).abs() <= self.half_widths[at])
            }));
        }
        let score = score(references, |reference, cell| match reference.source {
            Source::State(state) => self.states[place(cell, state)],
            Source::Output(output) => self.outputs[cell.moment * problem.outputs.len() + output],
        });
        Score {
            coverage: mean(&held),
            ..score
        }
    }
}

/// The scores of holding each replicate's last value, and of holding its mean.
pub fn naive(problem: &Problem, references: &[Reference]) -> [Score; 2] {
    let summaries: [fn(&[f64]) -> f64; 2] =
        [|values| values.last().copied().unwrap_or(f64::NAN), mean];
    summaries.map(|summary| {
        let level = |output: &super::problem::Output| -> Vec<f64> {
            problem
                .timelines
                .chunks(1)
                .map(|timeline| {
                    summary(&training_values(&output.values, timeline).collect::<Vec<_>>())
                })
                .collect()
        };
        let levels: Vec<_> = problem.outputs.iter().map(level).collect();
        score(references, |reference, cell| {
            levels[reference.output][cell.replicate]
        })
    })
}

pub fn table(scores: &[(&str, Score)]) -> Table {
    let column = |part: fn(&Score) -> f64| scores.iter().map(move |(_, score)| part(score));
    Table::new()
        .with_text("forecast", scores.iter().map(|(name, _)| *name))
        .with_numbers("training_rmse", column(|score| score.training))
        .with_numbers("held_out_rmse", column(|score| score.held_out))
        .with_numbers("relative_rmse", column(|score| score.relative))
        .with_numbers("breakdown_time", column(|score| score.breakdown))
        .with_numbers("coverage", column(|score| score.coverage))
}
