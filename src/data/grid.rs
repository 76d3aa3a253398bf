//! A file's cells as trimmed text in one allocation, so that memory follows the file's size. Blank rows are not kept.

use crate::error::{Error, Result};
use crate::math::with_separators;
use std::fmt::Display;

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
