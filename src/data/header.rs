//! Finds the header among the titles, export details and units above a table. No row that holds data is passed over
//! once the header has been seen.

use super::cell::{self, Kind};
use super::censored::kinds_in_row;
use super::grid::{Grid, MOST_COLUMNS, PREAMBLE};
use super::{Decimal, names};
use crate::error::{Error, Result};

/// Two numbers in a header ascend by chance half the time.
const FEWEST_TIMES_ACROSS: usize = 3;

pub struct Header {
    /// None if the file has no header.
    pub line: Option<u32>,
    pub names: Vec<String>,
    /// The first row of data in the grid.
    pub body: usize,
}

/// The kinds of the cells in a grid's first rows.
struct Top<'a> {
    grid: &'a Grid,
    kinds: Vec<Vec<Kind>>,
    /// The columns that mostly hold numbers or dates.
    measured: Vec<usize>,
}

impl<'a> Top<'a> {
    fn of(grid: &'a Grid) -> Self {
        let rows = 0..grid.rows().min(2 * PREAMBLE);
        let kinds: Vec<Vec<Kind>> = rows.map(|row| kinds_in_row(grid.cells(row))).collect();
        // The lower half is the table even when much comes before it.
        let lower = kinds[kinds.len() / 2..]
            .iter()
            .filter(|row| row.iter().any(|kind| kind.is_value()));
        let width = lower.clone().map(Vec::len).max().unwrap_or(0);
        let measured = (0..width).filter(|&column| {
            let cells = lower.clone().filter_map(|row| row.get(column));
            let values = cells.clone().filter(|kind| kind.is_value()).count();
            values > 0 && values >= cells.filter(|&&kind| kind == Kind::Text).count()
        });
        Self {
            grid,
            measured: measured.collect(),
            kinds,
        }
    }

    /// How many measured columns hold a value in this row, and how many hold text.
    fn counts(&self, row: usize) -> (usize, usize) {
        let kinds = self
            .measured
            .iter()
            .filter_map(|&column| self.kinds[row].get(column));
        (
            kinds.clone().filter(|kind| kind.is_value()).count(),
            kinds.filter(|&&kind| kind == Kind::Text).count(),
        )
    }

    fn is_data(&self, row: usize) -> bool {
        let (values, texts) = self.counts(row);
        let spans = self.grid.delimiter.is_none()
            || self
                .measured
                .last()
                .is_some_and(|&last| self.grid.written(row) >= last);
        values > 0 && texts == 0 && spans
    }

    /// Higher for a row that is more like a header, and None for one that cannot be.
    fn score(&self, row: usize, sought: &[&str]) -> Option<impl Ord + use<>> {
        let (values, texts) = self.counts(row);
        let cells = self
            .grid
            .cells(row)
            .zip(&self.kinds[row])
            .filter(|&(_, &kind)| kind != Kind::Missing);
        let mut distinct: Vec<_> = cells
            .map(|(cell, _)| cell)
            .filter(|cell| !names::is_unit(cell))
            .collect();
        distinct.sort_unstable();
        distinct.dedup();
        let found = names::count_found(sought, self.grid.cells(row));
        let spans = 2 * (texts + values) >= self.measured.len();
        (texts > 0 && spans).then_some((texts > values, found, distinct.len(), row))
    }

    /// A row under the header with nothing to measure: units, or a rule of dashes.
    fn is_filler(&self, row: usize) -> bool {
        let has_digit = |&column: &usize| self.grid.cell(row, column).contains(char::is_numeric);
        self.counts(row).0 == 0 && !self.measured.iter().all(has_digit)
    }

    /// Times may run along the first row, as in `country, 1990, 1991, 1992`.
    fn heads_times(&self, row: usize) -> bool {
        let cells: Vec<String> = self.grid.cells(row).map(Into::into).collect();
        let recurs = (row + 1..self.kinds.len()).any(|below| self.grid.cell(below, 0) == cells[0]);
        !recurs && times_across(&cells).is_some()
    }
}

/// `line` is the study's `header`. `sought` are the headers being looked for, which tell names from units.
pub fn find(grid: &Grid, line: Option<u32>, sought: &[&str], timed: bool) -> Result<Header> {
    let top = Top::of(grid);
    let sampled = top.kinds.len();
    let first_data = (0..sampled).find(|&row| top.is_data(row));
    let first_full =
        (0..sampled).find(|&row| top.is_data(row) && 2 * top.counts(row).0 > top.measured.len());
    let comment = grid.comment.clone().map(|(line, names)| Header {
        line: Some(line),
        names,
        body: 0,
    });
    let bare = Header {
        line: None,
        names: Vec::new(),
        body: first_data.unwrap_or(0),
    };
    let row = match line {
        Some(0) => return Ok(bare),
        Some(line) => match (0..grid.rows()).find(|&row| grid.line(row) == line) {
            None => {
                let absent = || {
                    Error::new(format!(
                        "line {line} is blank, so it cannot be the `header`."
                    ))
                };
                return comment
                    .filter(|comment| comment.line == Some(line))
                    .ok_or_else(absent);
            }
            row => row,
        },
        None if top.measured.is_empty() => (sampled > 0).then_some(0),
        None => {
            let scores = (0..first_full.or(first_data).unwrap_or(sampled))
                .filter_map(|row| Some((top.score(row, sought)?, row)));
            let best = scores.max().map(|(_, row)| row);
            // A detail such as `Exported, 2024-01-31` can pass for data, but not above a row of the very names sought.
            let has_names = |&row: &usize| names::count_found(sought, grid.cells(row)) > 0;
            let is_wordy = |&row: &usize| matches!(top.counts(row), (0, texts) if 2 * texts >= top.measured.len());
            let best = best
                .filter(has_names)
                .or_else(|| {
                    (best.unwrap_or(0)..sampled / 2)
                        .filter(is_wordy)
                        .find(has_names)
                })
                .or(best);
            let across = first_data.filter(|&row| timed && top.heads_times(row));
            best.filter(|&row| across.is_none() || grid.filled(row) >= grid.filled(bare.body))
                .or(across)
        }
    };
    let Some(row) = row else {
        let fits = |comment: &Header| {
            sampled > 0 && comment.names.len() == grid.written(0) && top.is_data(0)
        };
        return Ok(comment.filter(fits).unwrap_or(bare));
    };
    let mut names: Vec<String> = (0..grid.written(row).min(MOST_COLUMNS))
        .map(|column| grid.cell(row, column).into())
        .collect();
    let body = (row + 1..sampled)
        .find(|&row| !top.is_filler(row))
        .unwrap_or(sampled.max(row + 1));
    if body > row + 1 {
        merge(&mut names, grid.cells(row + 1).collect());
    } else if row > 0
        && grid.filled(row - 1) > 1
        && names[0].is_empty()
        && names::is_time(grid.cell(row - 1, 0))
    {
        // In a header of two rows, the time has nothing under it.
        names[0] = grid.cell(row - 1, 0).into();
    }
    Ok(Header {
        line: Some(grid.line(row)),
        names,
        body,
    })
}

/// Joins a header of two rows, in which `prey` spans `rep 1` and `rep 2`.
fn merge(names: &mut Vec<String>, below: Vec<&str>) {
    names.resize(names.len().max(below.len()), String::new());
    let upper = names.clone();
    let continues = |column: usize| {
        upper.get(column).is_some_and(String::is_empty)
            && below
                .get(column)
                .is_some_and(|cell| Kind::of(cell) == Kind::Text)
    };
    let mut span = "";
    for (column, name) in names.iter_mut().enumerate().take(below.len()) {
        if !upper[column].is_empty() {
            span = &upper[column];
        }
        if continues(column) || continues(column + 1) {
            *name = format!("{span} {}", below[column]).trim().into();
        }
    }
}

/// If headers end in three or more ascending times (`1990` or `day 7`): how many come before those, and the times.
pub fn times_across(headers: &[String]) -> Option<(usize, Vec<&str>)> {
    let times = headers.iter().rev().map_while(|header| {
        let (word, rest) = header.split_at(header.find(char::is_numeric)?);
        let time = if names::is_time(word) { rest } else { header };
        let date = || (Kind::of(time) == Kind::Date).then_some(f64::NAN);
        let number =
            cell::number(time, Decimal::Point).or_else(|| cell::number(time, Decimal::Comma));
        Some((time, number.or_else(date)?))
    });
    let (mut times, values): (Vec<&str>, Vec<f64>) = times.unzip();
    times.reverse();
    let ids = headers.len() - times.len();
    let ascending = values.is_sorted_by(|later, earlier| later > earlier)
        || times.iter().all(|time| Kind::of(time) == Kind::Date);
    (ids > 0 && times.len() >= FEWEST_TIMES_ACROSS && ascending).then_some((ids, times))
}
