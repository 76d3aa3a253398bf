//! From rows, observed or simulated, to the features that a flow sees.

use super::layout::Representation;
use super::matrix::points_matrix;
use super::plan::Plan;
use super::summary::{Columns, FitSummary, Summary, Windows};
use crate::error::{Error, Result};
use crate::infer::Inference;
use crate::infer::observed::Observed;
use crate::likelihood::neural::{Dataset, pattern};
use crate::math::Seed;
use crate::problem::{Form, Limits};
use crate::simulate::{Bank, Run};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use crate::table::Table;
use ndarray::Array2;
use std::rc::Rc;

/// Each pattern of missing cells costs a flow.
const MOST_PATTERNS: usize = 16;
/// How many runs the scales of a summary's columns come from.
const SCALED_FROM: usize = 200;

#[derive(Clone)]
pub enum FeatureMap {
    /// Rows of this width, as they are.
    Rows(usize),
    /// The cells at these places, as one row.
    Wide(Vec<usize>),
    /// The mean of the summaries' estimates of this many unknowns, from the cells at these places.
    Summarised {
        places: Vec<usize>,
        windows: Rc<Windows>,
        summaries: Vec<Summary>,
        unknowns: usize,
    },
}

impl FeatureMap {
    /// The one that leaves the rows as they are.
    pub fn identity(observed: &Observed) -> Self {
        Self::Rows(observed.columns.len())
    }

    /// A map, the features of those valid `runs` that a flow may learn from, and a summary's rows of the `loss` table.
    pub(super) async fn new(
        inference: &Inference<'_>,
        plan: &Plan,
        runs: &[Run<'_>],
        seed: Seed,
    ) -> Result<(Self, Bank, Table)> {
        let observed = &inference.observed;
        let map = match plan.representation {
            Representation::Independent | Representation::Chained => Self::identity(observed),
            Representation::Wide => Self::Wide(present_places(observed)),
            Representation::Summarised => {
                return Self::learn_summary(inference, plan.members, runs, seed).await;
            }
        };
        let limits = map.limits(observed)?;
        let mut examples = Bank::default();
        for run in runs {
            let rows = &map.apply(&limits.censored(run.rows));
            examples.push(Run { rows, ..*run });
        }
        Ok((map, examples, Table::new()))
    }

    async fn learn_summary(
        inference: &Inference<'_>,
        members: usize,
        runs: &[Run<'_>],
        seed: Seed,
    ) -> Result<(Self, Bank, Table)> {
        let Inference {
            observed, context, ..
        } = inference;
        let places = present_places(observed);
        let sample: Vec<_> = runs
            .iter()
            .take(SCALED_FROM)
            .map(|run| pick(&places, &observed.limits.censored(run.rows)))
            .collect();
        let lengths = (0..observed.columns.len()).map(|column| observed.places(column).count());
        let columns = Columns::fit(&sample, lengths);
        let mut records = Vec::with_capacity(runs.len());
        for run in runs {
            records.push(columns.record(&pick(&places, &observed.limits.censored(run.rows))));
            context.pause().await?;
        }

        // A summary overfits the runs that it is learned from, so it has two thirds and the flow has the rest.
        let (for_summary, for_flow) = runs.split_at(runs.len() * 2 / 3);
        let seen = &records[..for_summary.len()];
        let windows = Rc::new(Windows::new(
            &observed.series,
            &observed.columns,
            columns,
            seen,
        ));
        let records = Rc::new(records);
        let tasks = (0..members).map(|member| FitSummary {
            windows: windows.clone(),
            records: records.clone(),
            points: points_matrix(for_summary),
            phase: (member == 0).then(|| "summary".into()),
            seed: seed.item(member),
        });
        let (summaries, estimates, mut losses): (_, Vec<_>, Vec<_>) =
            context.map(tasks).await?.into_iter().collect();

        let unknowns = runs[0].point.len();
        let mut examples = Bank::default();
        for (run, rows) in for_flow.iter().zip(averaged(&estimates).chunks(unknowns)) {
            examples.push(Run { rows, ..*run });
        }
        let map = Self::Summarised {
            places,
            windows,
            summaries,
            unknowns,
        };
        Ok((map, examples, losses.swap_remove(0)))
    }

    /// The same with only one member's summary, if it has several.
    pub(super) fn only(&self, member: usize) -> Self {
        let mut alone = self.clone();
        if let Self::Summarised { summaries, .. } = &mut alone
            && member < summaries.len()
        {
            *summaries = vec![summaries.swap_remove(member)];
        }
        alone
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Rows(width) => *width,
            Self::Wide(places) => places.len(),
            Self::Summarised { unknowns, .. } => *unknowns,
        }
    }

    /// What a run is censored at. A flow that learns single rows must have the same limits for them all.
    fn limits(&self, observed: &Observed) -> Result<Limits> {
        let Self::Rows(width) = *self else {
            return Ok(observed.limits.clone());
        };
        observed.limits.of_any_row(&observed.cells, width).map_err(|column| {
            let error = Error::new(format!(
                "`{}` is censored at different limits in different rows, which a likelihood learned from single rows cannot allow for.",
                observed.columns[column]
            ));
            error.hint("In the file, censor every value beyond the widest limit at that limit.")
        })
    }

    /// The feature rows of one run.
    fn apply(&self, rows: &[f64]) -> Vec<f64> {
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
                let estimate = |summary: &Summary| summary.estimate(windows, &record, *unknowns);
                let estimates: Vec<_> = summaries.iter().map(estimate).collect();
                averaged(&estimates)
            }
        }
    }

    /// `cells` are the user's, or a replicate of them.
    pub fn dataset(&self, observed: &Observed, cells: &[f64]) -> Dataset {
        let width = self.width();
        // No map is learned from data whose limits it cannot allow for.
        let cells = &*self.limits(observed).unwrap_or_default().censored(cells);
        let runs = match self {
            Self::Rows(_) => {
                let groups = observed.series.groups.iter();
                let ranges = groups.map(|group| group.rows.start * width..group.rows.end * width);
                ranges.map(|range| cells[range].to_vec()).collect()
            }
            _ => vec![self.apply(cells)],
        };
        let trials = match (self, observed.form) {
            (Self::Rows(_), Form::Rows) => {
                let has_values = |row: &&[f64]| !pattern(row).is_empty();
                cells.chunks(width).filter(has_values).count()
            }
            _ => runs.len(),
        };
        Dataset {
            width,
            runs,
            trials,
        }
    }

    /// The patterns of present features among the user's rows.
    pub fn patterns(&self, observed: &Observed) -> Result<Vec<Vec<usize>>> {
        let patterns = self.dataset(observed, &observed.cells).patterns();
        if patterns.len() > MOST_PATTERNS {
            let error = Error::new(format!(
                "The rows have {} patterns of missing cells, past the limit of {MOST_PATTERNS}.",
                patterns.len()
            ));
            return Err(error.hint("Leave out the sparsest column, or the incomplete rows."));
        }
        Ok(patterns)
    }

    /// Whether one from a file is for data of this layout, and this many unknowns.
    pub fn fits(&self, observed: &Observed, model_unknowns: usize) -> bool {
        let are_cells = |places: &[usize]| {
            !places.is_empty() && places.iter().all(|&place| place < observed.cells.len())
        };
        match self {
            Self::Rows(width) => *width == observed.columns.len() && observed.form != Form::Series,
            Self::Wide(places) => are_cells(places),
            Self::Summarised {
                places,
                windows,
                summaries,
                unknowns,
            } => {
                are_cells(places)
                    && *unknowns == model_unknowns
                    && windows.fits(places.len())
                    && !summaries.is_empty()
                    && summaries.iter().all(|it| it.fits(windows, *unknowns))
            }
        }
    }
}

impl Store for FeatureMap {
    type Stored = schema::Features;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        match self {
            Self::Rows(width) => schema::Features::Rows { width: *width },
            Self::Wide(places) => schema::Features::Wide {
                cells: arrays.put_indices(places),
            },
            Self::Summarised {
                places,
                windows,
                summaries,
                unknowns,
            } => schema::Features::Summarised {
                cells: arrays.put_indices(places),
                unknowns: *unknowns,
                windows: Box::new(windows.store(arrays)),
                summaries: summaries.store(arrays),
            },
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(match stored {
            schema::Features::Rows { width } => Self::Rows(width),
            schema::Features::Wide { cells } => Self::Wide(arrays.take_indices(cells)?),
            schema::Features::Summarised {
                cells,
                unknowns,
                windows,
                summaries,
            } => Self::Summarised {
                places: arrays.take_indices(cells)?,
                windows: Rc::new(Store::restore(*windows, arrays)?),
                summaries: Store::restore(summaries, arrays)?,
                unknowns,
            },
        })
    }
}

/// Where the data have values, column after column.
fn present_places(observed: &Observed) -> Vec<usize> {
    let columns = 0..observed.columns.len();
    columns.flat_map(|column| observed.places(column)).collect()
}

fn pick(places: &[usize], rows: &[f64]) -> Vec<f64> {
    places.iter().map(|&place| rows[place]).collect()
}

/// The mean of the members' matrices, row after row.
fn averaged(estimates: &[Array2<f32>]) -> Vec<f64> {
    let mut sums = estimates[0].clone();
    for member in &estimates[1..] {
        sums += member;
    }
    let members = estimates.len() as f64;
    sums.iter().map(|&sum| f64::from(sum) / members).collect()
}
