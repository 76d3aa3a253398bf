//! A look at a file for the person mapping it. It is small whatever the file's size, and has something to show even
//! while a question stands.

use super::cell::{self, Kind};
use super::question::shortened;
use super::reading::{Reading, Roles};
use super::{Decimal, Mapping, Origin, Series, Wanted};
use crate::error::{Error, Result};
use crate::math::extremes;
use crate::table::{Calendar, Censoring};
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

/// Enough to see how a file is laid out.
const EXCERPT_ROWS: usize = 50;
/// For one trace: about two to a pixel of the data panel.
const MOST_POINTS: usize = 1200;
/// However many replicates share a trace, each keeps enough points to show its shape.
const FEWEST_POINTS: usize = 200;
/// More would not fit in the data panel.
const MOST_TRACES: usize = 6;
/// More could not be told apart in a plot, or chosen from a list.
const MOST_LABELS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub excerpt: Excerpt,
    /// The whole record, whatever the window.
    pub traces: Vec<Trace>,
    /// Whether the traces are over the time that the model will use, so that a window can be chosen on them.
    pub timed: bool,
    /// What those times count from, if they are dates, and what the file calls them.
    pub calendar: Option<Calendar>,
    pub time_title: String,
    /// The study's `from` and `to`, as numbers.
    pub window: [Option<f64>; 2],
    /// The model's names, and whether its rows have times.
    pub names: Vec<String>,
    pub needs_time: bool,
    /// The names that it has in square brackets.
    pub factors: Vec<String>,
    pub roles: Roles,
    /// The titles of the columns that hold numbers or dates.
    pub numeric: Vec<String>,
    /// The titles of each set of columns that may be replicates.
    pub families: Vec<Vec<String>>,
    /// The columns with few distinct values, and those values.
    pub categories: IndexMap<String, Vec<String>>,
    /// The rows and replicates in use.
    pub rows: usize,
    pub groups: usize,
    pub notes: Vec<String>,
    pub problem: Option<Error>,
}

/// The first rows, as written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub titles: Vec<String>,
    /// Each row's line and cells.
    pub rows: Vec<(u32, Vec<String>)>,
    /// How many rows there are in all.
    pub total: usize,
}

/// One column over time: the points of each replicate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub name: String,
    pub lines: Vec<Vec<[f64; 2]>>,
    /// The censored cells of all the replicates, each at its limit.
    pub limits: Vec<([f64; 2], Censoring)>,
}

/// With no names wanted, the file is only shown.
pub fn inspect(name: &str, bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> Inspection {
    let mut reading = match Reading::open(name, bytes, mapping, wanted) {
        Ok(reading) => reading,
        Err(problem) => {
            return Inspection {
                problem: Some(problem),
                ..Inspection::default()
            };
        }
    };
    // Before the filter, so that its other values can still be chosen.
    let categories = reading.categories();
    let series = reading.filter_rows().and_then(|()| reading.series());
    let mut inspection = Inspection {
        categories,
        ..reading.describe(&series)
    };
    let unwindowed = Mapping {
        from: None,
        to: None,
        // A start that dates are counted from must stay.
        start: mapping
            .start
            .clone()
            .filter(|_| mapping.origin == Some(Origin::Start)),
        ..mapping.clone()
    };
    reading.mapping = &unwindowed;
    let whole = (unwindowed != *mapping).then(|| reading.series());
    match whole.iter().chain([&series]).flatten().next() {
        Some(shown) => {
            inspection.traces = traces(shown);
            inspection.timed = wanted.timed;
            inspection.calendar = shown.calendar;
            inspection.time_title = shown.titles.get("time").cloned().unwrap_or_default();
        }
        None => {
            let times = wanted.timed.then(|| reading.ascending_times()).flatten();
            inspection.traces =
                reading.rough_traces(times.as_ref().map(|times| &times.blocks[0].values[..]));
            inspection.timed = times.is_some();
            if let Some(times) = times {
                inspection.calendar = times.calendar();
                inspection.time_title =
                    reading.frame.titles(&times.blocks[0].columns).join(" and ");
            }
        }
    }
    inspection
}

impl Reading<'_> {
    fn categories(&self) -> IndexMap<String, Vec<String>> {
        let most = MOST_LABELS.min(self.frame.len() / 2);
        let is_few = |&column: &usize| {
            let mut seen = IndexSet::new();
            self.frame
                .cells(column)
                .all(|cell| !seen.insert(cell) || seen.len() <= most)
                && seen.len() > 1
        };
        let columns = (0..self.frame.width())
            .filter(|&column| self.frame.kinds[column] != Kind::Missing)
            .filter(is_few);
        columns
            .map(|column| (self.frame.title(column), self.labels(column).names))
            .collect()
    }

    fn describe(&self, series: &Result<Series>) -> Inspection {
        let frame = &self.frame;
        let used = |&column: &usize| {
            frame.kinds[column] != Kind::Missing || !frame.headers[column].is_empty()
        };
        let columns: Vec<usize> = (0..frame.width()).filter(used).collect();
        let row = |row| {
            (
                frame.line(row),
                columns
                    .iter()
                    .map(|&column| shortened(frame.cell(row, column)))
                    .collect(),
            )
        };
        let rows = (0..frame.len().min(EXCERPT_ROWS)).map(row).collect();
        let numeric = columns
            .iter()
            .filter(|&&column| frame.is_numeric(column) || frame.is_time(column));
        let names: IndexSet<String> = self
            .wanted
            .required
            .iter()
            .chain(&self.wanted.optional)
            .cloned()
            .collect();
        Inspection {
            excerpt: Excerpt {
                titles: frame.titles(&columns),
                rows,
                total: frame.len(),
            },
            window: self.window.get(),
            roles: self.roles.take(),
            numeric: numeric.map(|&column| frame.title(column)).collect(),
            families: (self.families_among(&self.spare_columns(&[])).iter())
                .map(|family| frame.titles(&family.members))
                .collect(),
            needs_time: self.wanted.timed,
            factors: self.wanted.factors.clone(),
            rows: series.as_ref().map_or(0, Series::rows),
            groups: series.as_ref().map_or(0, |series| series.groups.len()),
            notes: self.notes.take().into_iter().collect(),
            problem: series.as_ref().err().filter(|_| !names.is_empty()).cloned(),
            names: names.into_iter().collect(),
            ..Inspection::default()
        }
    }

    /// The numeric columns over these times, or else by line of the file, which takes no guess about replicates.
    fn rough_traces(&self, times: Option<&[f64]>) -> Vec<Trace> {
        let frame = &self.frame;
        let place = |row: usize| times.map_or(frame.line(row).into(), |times| times[row]);
        let is_measured = |&column: &usize| !self.names_labels(column) && !frame.is_time(column);
        let columns = self
            .spare_columns(&[])
            .into_iter()
            .filter(is_measured)
            .take(MOST_TRACES);
        let traces = columns.map(|column| {
            let number = |cell| {
                cell::number(cell, Decimal::Point).or_else(|| cell::number(cell, Decimal::Comma))
            };
            let points = frame
                .cells(column)
                .enumerate()
                .filter_map(|(row, cell)| Some([place(row), number(cell)?]));
            Trace {
                name: frame.title(column),
                lines: vec![thinned(points.collect(), MOST_POINTS)],
                limits: Vec::new(),
            }
        });
        traces.collect()
    }
}

fn traces(series: &Series) -> Vec<Trace> {
    let groups = &series.groups[..series.groups.len().min(MOST_LABELS)];
    let place = |row: usize| {
        series
            .times
            .as_ref()
            .map_or(series.lines[row].into(), |times| times[row])
    };
    let traces = series
        .columns
        .iter()
        .take(MOST_TRACES)
        .map(|(name, values)| {
            let lines = groups.iter().map(|group| {
                let points = group
                    .rows
                    .clone()
                    .filter(|&row| {
                        !values[row].is_nan() && series.censoring_of(name, row).is_none()
                    })
                    .map(|row| [place(row), values[row]]);
                thinned(
                    points.collect(),
                    (MOST_POINTS / groups.len()).max(FEWEST_POINTS),
                )
            });
            let rows = groups.iter().flat_map(|group| group.rows.clone());
            let limits = rows.filter_map(|row| {
                Some(([place(row), values[row]], series.censoring_of(name, row)?))
            });
            let stride = limits.clone().count().div_ceil(MOST_POINTS).max(1);
            Trace {
                limits: limits.step_by(stride).collect(),
                name: series.titles.get(name).unwrap_or(name).clone(),
                lines: lines.collect(),
            }
        });
    traces.collect()
}

fn thinned(points: Vec<[f64; 2]>, most: usize) -> Vec<[f64; 2]> {
    let values: Vec<f64> = points.iter().map(|point| point[1]).collect();
    extremes(&values, most)
        .into_iter()
        .map(|row| points[row])
        .collect()
}
