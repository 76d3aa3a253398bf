//! From rows, observed or simulated, to the features that a flow sees.

use super::plan::{Plan, Reading};
use super::summary::{Columns, FitSummary, Summary, Windows};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::observed::Observed;
use crate::math::Seed;
use crate::simulate::{Bank, Run};
use crate::table::Table;
use ndarray::Array2;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// How many runs the scales of a summary's columns come from.
const SCALED_FROM: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
pub enum Reader {
    /// Rows of this width, as they are.
    Rows(usize),
    /// The cells at these places, as one row.
    Wide(Vec<usize>),
    /// The mean of the networks' estimates of this many unknowns, from the cells at these places.
    Summarised {
        places: Vec<usize>,
        windows: Rc<Windows>,
        summaries: Vec<Summary>,
        unknowns: usize,
    },
}

/// Runs of feature rows. NaN is missing.
#[derive(Serialize, Deserialize)]
pub struct Dataset {
    pub width: usize,
    pub runs: Vec<Vec<f64>>,
    /// How many runs had to succeed for there to be these data.
    pub trials: usize,
}

impl Dataset {
    pub fn rows(&self) -> usize {
        self.runs.iter().map(|run| run.len() / self.width).sum()
    }

    /// About `wanted` of its rows, taken evenly. Not for rows that depend on the one before.
    pub fn thinned(&self, wanted: usize) -> Self {
        let share = (wanted as f64 / self.rows() as f64).min(1.0);
        // An irrational stride cannot fall in step with a pattern in the rows.
        let is_kept =
            |&(index, _): &(usize, _)| (index as f64 * 0.618_033_988_749_895).fract() < share;
        let rows = self
            .runs
            .iter()
            .flat_map(|run| run.chunks(self.width))
            .enumerate()
            .filter(is_kept);
        let runs = vec![rows.flat_map(|(_, row)| row).copied().collect()];
        Self {
            width: self.width,
            runs,
            trials: (share * self.trials as f64).round() as usize,
        }
    }

    /// Each distinct set of columns that some row has values in.
    pub fn patterns(&self) -> Vec<Vec<usize>> {
        let rows = self.runs.iter().flat_map(|run| run.chunks(self.width));
        let patterns: std::collections::BTreeSet<_> = rows
            .map(pattern)
            .filter(|pattern| !pattern.is_empty())
            .collect();
        patterns.into_iter().collect()
    }
}

pub fn pattern(row: &[f64]) -> Vec<usize> {
    (0..row.len())
        .filter(|&column| !row[column].is_nan())
        .collect()
}

impl Reader {
    /// A reader, the flow's examples as it reads them from the valid `runs`, and a summary's rows of the `loss` table.
    pub async fn new(
        inference: &Inference<'_>,
        plan: &Plan,
        runs: &[Run<'_>],
        seed: Seed,
    ) -> Result<(Self, Bank, Table)> {
        let observed = &inference.observed;
        let places: Vec<usize> = (0..observed.columns.len())
            .flat_map(|column| observed.places(column))
            .collect();
        let reader = match plan.reading {
            Reading::Independent | Reading::Chained => Self::Rows(observed.columns.len()),
            Reading::Wide => Self::Wide(places),
            Reading::Summarised => {
                return Self::summarising(inference, plan, places, runs, seed).await;
            }
        };
        let mut examples = Bank::default();
        runs.iter().for_each(|run| {
            examples.push(Run {
                rows: &reader.read(run.rows),
                ..*run
            })
        });
        Ok((reader, examples, Table::new()))
    }

    async fn summarising(
        inference: &Inference<'_>,
        plan: &Plan,
        places: Vec<usize>,
        runs: &[Run<'_>],
        seed: Seed,
    ) -> Result<(Self, Bank, Table)> {
        let Inference {
            observed, context, ..
        } = inference;
        let sample: Vec<_> = runs
            .iter()
            .take(SCALED_FROM)
            .map(|run| pick(&places, run.rows))
            .collect();
        let columns = Columns::fit(
            &sample,
            (0..observed.columns.len()).map(|column| observed.places(column).count()),
        );
        let mut records = Vec::with_capacity(runs.len());
        for run in runs {
            records.push(columns.record(&pick(&places, run.rows)));
            context.pause().await?;
        }
        // A summary flatters the runs that it was learned from, so the flow learns from others.
        let (lessons, others) = runs.split_at(runs.len() * 2 / 3);
        let windows = Rc::new(Windows::new(
            &observed.series,
            &observed.columns,
            columns,
            &records[..lessons.len()],
        ));
        let unknowns = runs[0].point.len();
        let records = Rc::new(records);
        let tasks = (0..plan.members).map(|member| FitSummary {
            windows: windows.clone(),
            records: records.clone(),
            points: Array2::from_shape_fn((lessons.len(), unknowns), |(run, unknown)| {
                runs[run].point[unknown]
            }),
            phase: (member == 0).then(|| "summary".into()),
            seed: seed.item(member),
        });
        let (summaries, estimates, mut losses): (_, Vec<_>, Vec<_>) =
            context.map(tasks).await?.into_iter().collect();
        let mut examples = Bank::default();
        for (run, row) in others.iter().zip(averaged(&estimates).chunks(unknowns)) {
            examples.push(Run { rows: row, ..*run });
        }
        Ok((
            Self::Summarised {
                places,
                windows,
                summaries,
                unknowns,
            },
            examples,
            losses.swap_remove(0),
        ))
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Rows(width)
            | Self::Summarised {
                unknowns: width, ..
            } => *width,
            Self::Wide(places) => places.len(),
        }
    }

    /// The feature rows of one run.
    fn read(&self, rows: &[f64]) -> Vec<f64> {
        match self {
            Self::Rows(_) => rows.to_vec(),
            Self::Wide(places) => pick(places, rows),
            Self::Summarised {
                places,
                windows,
                summaries,
                unknowns,
            } => {
                let record = windows.columns.record(&pick(places, rows));
                averaged(
                    &summaries
                        .iter()
                        .map(|summary| summary.estimate(windows, &record, *unknowns))
                        .collect::<Vec<_>>(),
                )
            }
        }
    }

    /// `cells` are the user's, or a replicate of them.
    pub fn dataset(&self, observed: &Observed, cells: &[f64]) -> Dataset {
        let width = self.width();
        let Self::Rows(_) = self else {
            return Dataset {
                width,
                runs: vec![self.read(cells)],
                trials: 1,
            };
        };
        let groups = observed.series.groups.iter();
        let runs: Vec<_> = groups
            .map(|group| cells[group.rows.start * width..group.rows.end * width].to_vec())
            .collect();
        let trials = match observed.form {
            crate::infer::observed::Form::Rows => cells
                .chunks(width)
                .filter(|row| !pattern(row).is_empty())
                .count(),
            _ => runs.len(),
        };
        Dataset {
            width,
            runs,
            trials,
        }
    }
}

fn pick(places: &[usize], rows: &[f64]) -> Vec<f64> {
    places.iter().map(|&place| rows[place]).collect()
}

/// The mean of the members' matrices, row after row.
fn averaged(estimates: &[Array2<f32>]) -> Vec<f64> {
    let sum = estimates[1..]
        .iter()
        .fold(estimates[0].clone(), |sum, member| sum + member);
    sum.iter()
        .map(|&sum| f64::from(sum) / estimates.len() as f64)
        .collect()
}
