//! A file's cells as trimmed text in one allocation, so that memory follows the file's size. Blank rows are not kept.

use crate::error::{Error, Result};
use crate::math::with_separators;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

// These keep a table, and the series made from it, within the memory of a browser tab.
const MOST_ROWS: usize = 1_000_000;
pub const MOST_COLUMNS: usize = 256;
const MOST_CELLS: usize = 5_000_000;
/// A workbook can repeat one long text in every cell.
pub const MOST_TEXT: usize = 200_000_000;
/// How many rows of titles and headers may come before the data.
pub const PREAMBLE: usize = 500;

#[derive(Default)]
pub struct Grid {
    text: String,
    /// Where each cell ends in `text`.
    ends: Vec<u32>,
    rows: Vec<Row>,
    /// None for a workbook. A space stands for any run of blanks.
    pub delimiter: Option<char>,
    /// The line and cells of the last comment above the first row, which is where NumPy and gnuplot put a header.
    pub comment: Option<(u32, Vec<String>)>,
    pub sheet: SheetLayout,
}

/// What a workbook says of a sheet besides its cells' values.
#[derive(Clone, Default)]
pub struct SheetLayout {
    /// The lines that are hidden, in ascending order.
    pub hidden: Vec<Range<u32>>,
    /// Cells that are merged down a column: by the column and the first line, the last line.
    pub merged: BTreeMap<(usize, u32), u32>,
    /// Its formats cannot be read, so a time that it shows as `1:30` may be minutes or hours.
    pub lacks_formats: bool,
}

impl SheetLayout {
    pub fn is_hidden(&self, line: u32) -> bool {
        let next = self.hidden.partition_point(|lines| lines.end <= line);
        self.hidden
            .get(next)
            .is_some_and(|lines| lines.contains(&line))
    }

    /// The first line of the merged cell that continues into this one.
    pub fn merged_from(&self, column: usize, line: u32) -> Option<u32> {
        let (&(_, first), &last) = self.merged.range((column, 0)..(column, line)).next_back()?;
        (line <= last).then_some(first)
    }
}

struct Row {
    line: u32,
    first: u32,
    /// The cells up to the last that is not blank.
    filled: u16,
    /// The cells as written, blank ones included.
    written: u16,
}

impl Grid {
    pub fn push<'a>(&mut self, line: u32, cells: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let first = self.ends.len();
        let mut filled = 0;
        let mut written = 0;
        for cell in cells.into_iter().map(tidy) {
            written += 1;
            if !cell.is_empty() {
                check_limits(0, written, 0)?;
                self.ends
                    .resize(first + written - 1, self.text.len() as u32);
                self.text.push_str(cell);
                self.ends.push(self.text.len() as u32);
                filled = written as u16;
                within(self.text.len(), MOST_TEXT, "bytes of text")?;
            }
        }
        if filled > 0 {
            self.rows.push(Row {
                line,
                first: first as u32,
                filled,
                written: written.try_into().unwrap_or(u16::MAX),
            });
        }
        check_limits(
            self.rows().saturating_sub(PREAMBLE),
            0,
            self.ends.len().saturating_sub(PREAMBLE * MOST_COLUMNS),
        )
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, row: usize) -> u32 {
        self.rows[row].line
    }

    pub fn filled(&self, row: usize) -> usize {
        self.rows[row].filled.into()
    }

    pub fn written(&self, row: usize) -> usize {
        self.rows[row].written.into()
    }

    /// Blank past the end of the row.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        if column >= self.filled(row) {
            return "";
        }
        let index = self.rows[row].first as usize + column;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = &str> + Clone {
        (0..self.filled(row)).map(move |column| self.cell(row, column))
    }
}

/// Quotes are left on a cell when a space comes between them and the delimiter.
pub fn tidy(cell: &str) -> &str {
    let cell = cell.trim_matches(|letter: char| {
        letter.is_whitespace() || ['\0', '\u{feff}', '\u{200b}'].contains(&letter)
    });
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(cell, str::trim)
}

pub fn check_limits(rows: usize, columns: usize, cells: usize) -> Result<()> {
    within(rows, MOST_ROWS, "rows")?;
    within(columns, MOST_COLUMNS, "columns")?;
    within(cells, MOST_CELLS, "cells")
}

pub fn within(count: usize, limit: usize, things: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!(
        "there are more than {} {things}, which is the limit.",
        with_separators(limit)
    );
    Err(Error::new(message).hint("Keep only the rows and columns that the model needs."))
}

pub fn damaged(cause: impl Display) -> Error {
    Error::new(format!("the workbook is damaged: {cause}."))
        .hint("Save it again, or save the sheet as CSV.")
}
