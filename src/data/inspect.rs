//! A look at a file for the person mapping it. It is small whatever the file's size, and has something to show even
//! while a question stands.

use super::cell::{self, Kind};
use super::question::shortened;
use super::reading::{Reading, Roles};
use super::{Decimal, Mapping, Series, Wanted, names};
use crate::error::{Error, Result};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const EXCERPT_ROWS: usize = 50;
/// Each stretch of a trace keeps its lowest and highest point, so that no spike is lost.
const STRETCHES: usize = 600;
const MOST_TRACES: usize = 6;
const MOST_LABELS: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    pub excerpt: Excerpt,
    /// The whole record, whatever the window.
    pub traces: Vec<Trace>,
    /// Whether the traces are over the time that the model will use, so that a window can be chosen on them.
    pub timed: bool,
    /// The study's `from` and `to`, as numbers.
    pub window: [Option<f64>; 2],
    pub roles: Roles,
    /// The titles of the columns that hold numbers or dates.
    pub numeric: Vec<String>,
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
}

/// Also gives the series, if there is no problem, for a caller that has further checks.
pub fn inspect(name: &str, bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> (Inspection, Option<Series>) {
    let mut reading = match Reading::open(name, bytes, mapping, wanted) {
        Ok(reading) => reading,
        Err(problem) => return (Inspection { problem: Some(problem), ..Inspection::default() }, None),
    };
    let series = reading.series();
    let mut inspection = reading.describe(&series);
    let unwindowed = Mapping { from: None, to: None, start: None, ..mapping.clone() };
    reading.mapping = &unwindowed;
    let whole = (unwindowed != *mapping).then(|| reading.series());
    match whole.iter().chain([&series]).flatten().next() {
        Some(shown) => (inspection.traces, inspection.timed) = (traces(shown), wanted.timed),
        None => inspection.traces = reading.rough_traces(),
    }
    (inspection, series.ok())
}

impl Reading<'_> {
    fn describe(&self, series: &Result<Series>) -> Inspection {
        let frame = &self.frame;
        let used = |&column: &usize| frame.kinds[column] != Kind::Missing || !frame.headers[column].is_empty();
        let columns: Vec<usize> = (0..frame.width()).filter(used).collect();
        let row = |row| (frame.line(row), columns.iter().map(|&column| shortened(frame.cell(row, column))).collect());
        let rows = (0..frame.len().min(EXCERPT_ROWS)).map(row).collect();
        let numeric = columns.iter().filter(|&&column| frame.is_numeric(column) || frame.is_time(column));
        let categories = columns.iter().filter_map(|&column| {
            let most = MOST_LABELS.min(frame.len() / 2);
            let mut seen = indexmap::IndexSet::new();
            let is_few = frame.cells(column).all(|cell| !seen.insert(cell) || seen.len() <= most);
            (is_few && seen.len() > 1).then(|| (frame.title(column), self.labels(column).names))
        });
        Inspection {
            excerpt: Excerpt { titles: frame.titles(&columns), rows, total: frame.len() },
            window: self.window.get(),
            roles: self.roles.take(),
            numeric: numeric.map(|&column| frame.title(column)).collect(),
            categories: categories.collect(),
            rows: series.as_ref().map_or(0, Series::rows),
            groups: series.as_ref().map_or(0, |series| series.groups.len()),
            notes: self.notes.take().into_iter().collect(),
            problem: series.as_ref().err().cloned(),
            ..Inspection::default()
        }
    }

    /// The numeric columns by line of the file, which takes no guess about times or replicates.
    fn rough_traces(&self) -> Vec<Trace> {
        let frame = &self.frame;
        let is_measured = |&column: &usize| !names::is_group(&frame.headers[column]);
        let columns = self.spare_columns(&[]).into_iter().filter(is_measured).take(MOST_TRACES);
        let traces = columns.map(|column| {
            let number = |cell| cell::number(cell, Decimal::Point).or_else(|| cell::number(cell, Decimal::Comma));
            let points =
                frame.cells(column).enumerate().filter_map(|(row, cell)| Some([frame.line(row).into(), number(cell)?]));
            Trace { name: frame.title(column), lines: vec![thinned(points.collect(), STRETCHES)] }
        });
        traces.collect()
    }
}

fn traces(series: &Series) -> Vec<Trace> {
    let groups = &series.groups[..series.groups.len().min(MOST_LABELS)];
    let place = |row: usize| series.times.as_ref().map_or(series.lines[row].into(), |times| times[row]);
    let traces = series.columns.iter().take(MOST_TRACES).map(|(name, values)| {
        let lines = groups.iter().map(|group| {
            let points = group.rows.clone().filter(|&row| !values[row].is_nan()).map(|row| [place(row), values[row]]);
            thinned(points.collect(), (STRETCHES / groups.len()).max(100))
        });
        Trace { name: name.clone(), lines: lines.collect() }
    });
    traces.collect()
}

fn thinned(points: Vec<[f64; 2]>, stretches: usize) -> Vec<[f64; 2]> {
    if points.len() <= 2 * stretches {
        return points;
    }
    let extremes = points.chunks(points.len().div_ceil(stretches)).flat_map(|stretch| {
        let by_value = |a: &&[f64; 2], b: &&[f64; 2]| a[1].total_cmp(&b[1]);
        let mut pair = [stretch.iter().min_by(by_value), stretch.iter().max_by(by_value)]
            .map(|point| *point.unwrap_or(&stretch[0]));
        pair.sort_by(|a, b| a[0].total_cmp(&b[0]));
        pair
    });
    [points[0]].into_iter().chain(extremes).chain(points.last().copied()).collect()
}
