//! From rows, observed or simulated, to the features that a flow sees.

use super::plan::{Plan, Reading};
use super::summary::{FitSummary, Summary, Windows};
use crate::error::Result;
use crate::infer::Problem;
use crate::infer::observed::Observed;
use crate::math::Seed;
use crate::simulate::Run;
use crate::table::Table;
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

/// How many records a summary network sees in training, counting repeats.
const SUMMARY_PASSES: usize = 500_000;

#[derive(Clone, Serialize, Deserialize)]
pub enum Reader {
    /// Rows of this width, as they are.
    Rows(usize),
    /// The cells at these places, as one row.
    Wide(Vec<usize>),
    /// The mean of the networks' summaries of the cells at these places.
    Summarised(Vec<usize>, Vec<Summary>),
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

    /// Each distinct set of columns that some row has values in.
    pub fn patterns(&self) -> Vec<Vec<usize>> {
        let rows = self.runs.iter().flat_map(|run| run.chunks(self.width));
        let patterns: std::collections::BTreeSet<_> = rows.map(pattern).filter(|pattern| !pattern.is_empty()).collect();
        patterns.into_iter().collect()
    }
}

pub fn pattern(row: &[f64]) -> Vec<usize> {
    (0..row.len()).filter(|&column| !row[column].is_nan()).collect()
}

impl Reader {
    /// A summary is learned from `runs`, and gives rows of the `loss` table.
    pub async fn new(problem: &Problem<'_>, plan: &Plan, runs: &[Run<'_>], seed: Seed) -> Result<(Self, Table)> {
        let observed = &problem.observed;
        let places: Vec<usize> = (0..observed.columns.len()).flat_map(|column| observed.places(column)).collect();
        match plan.reading {
            Reading::Independent | Reading::Chained => return Ok((Self::Rows(observed.columns.len()), Table::new())),
            Reading::Wide => return Ok((Self::Wide(places), Table::new())),
            Reading::Summarised => {}
        }
        let sample =
            Array2::from_shape_fn((runs.len().min(200), places.len()), |(run, cell)| runs[run].rows[places[cell]]);
        let windows = Windows::new(&observed.series, &observed.columns, sample.view());
        let mut records = Vec::with_capacity(runs.len());
        for run in runs {
            records.push(windows.prepare(ArrayView1::from(&pick(&places, run.rows))));
            problem.context.pause().await?;
        }
        let points =
            Array2::from_shape_fn((runs.len(), runs[0].point.len()), |(run, unknown)| runs[run].point[unknown]);
        let records = std::rc::Rc::new(records);
        let tasks = (0..plan.members).map(|member| FitSummary {
            windows: windows.clone(),
            records: records.clone(),
            points: points.clone(),
            passes: SUMMARY_PASSES,
            phase: (member == 0).then(|| "summary".into()),
            seed: seed.item(member),
        });
        let (summaries, losses): (_, Vec<_>) = problem.context.map(tasks).await?.into_iter().unzip();
        Ok((Self::Summarised(places, summaries), losses.into_iter().next().unwrap_or_default()))
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Rows(width) => *width,
            Self::Wide(places) => places.len(),
            Self::Summarised(_, summaries) => summaries[0].unknowns,
        }
    }

    /// The feature rows of one run.
    pub fn read(&self, rows: &[f64]) -> Vec<f64> {
        match self {
            Self::Rows(_) => rows.to_vec(),
            Self::Wide(places) => pick(places, rows),
            Self::Summarised(places, summaries) => {
                let record = summaries[0].windows.prepare(ArrayView1::from(&pick(places, rows)));
                let estimates: Vec<_> =
                    summaries.iter().map(|summary| summary.estimate(&summary.pool(&record))).collect();
                let mean = |unknown| {
                    estimates.iter().map(|estimate: &Vec<f64>| estimate[unknown]).sum::<f64>() / estimates.len() as f64
                };
                (0..self.width()).map(mean).collect()
            }
        }
    }

    /// `cells` are the user's, or a replicate of them.
    pub fn dataset(&self, observed: &Observed, cells: &[f64]) -> Dataset {
        let width = self.width();
        let Self::Rows(_) = self else { return Dataset { width, runs: vec![self.read(cells)], trials: 1 } };
        let groups = observed.series.groups.iter();
        let runs: Vec<_> =
            groups.map(|group| cells[group.rows.start * width..group.rows.end * width].to_vec()).collect();
        let trials = match observed.form {
            crate::infer::observed::Form::Rows => cells.chunks(width).filter(|row| !pattern(row).is_empty()).count(),
            _ => runs.len(),
        };
        Dataset { width, runs, trials }
    }
}

fn pick(places: &[usize], rows: &[f64]) -> Vec<f64> {
    places.iter().map(|&place| rows[place]).collect()
}
