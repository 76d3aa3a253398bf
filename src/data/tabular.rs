//! Whether text is a table at all, and not a letter or a note with some numbers in it.

use super::cell::unit;
use super::censored::is_value_or_limit;
use super::grid::{Grid, PREAMBLE};
use std::collections::BTreeMap;

/// This many rows with values in one column are a table, whatever is written around them.
const ENOUGH_ROWS: usize = 5;
/// A smaller table must be one line in this many.
const LINES_PER_ROW: usize = 3;
/// In bytes. What follows a number at greater length is a sentence.
const LONGEST_UNIT: usize = 12;

pub fn is_table(grid: &Grid) -> bool {
    let is_spaced = grid.delimiter == Some(' ');
    let is_number = |cell: &str| {
        is_value_or_limit(cell) || unit(cell).is_some_and(|it| it.len() <= LONGEST_UNIT)
    };
    let values = |row: usize| grid.cells(row).filter(|cell| is_number(cell)).count();
    // Any sentence splits at its spaces, so there the rows must also agree in length.
    let mut columns = BTreeMap::<(usize, usize), Vec<usize>>::new();
    for row in 0..grid.rows().min(2 * PREAMBLE) {
        let width = if is_spaced { grid.filled(row) } else { 0 };
        for (column, _) in grid
            .cells(row)
            .enumerate()
            .filter(|(_, cell)| is_number(cell))
        {
            columns.entry((column, width)).or_default().push(row);
        }
    }
    columns.values().any(|rows| {
        let first = rows[0];
        let is_dense = 2 * rows.len() > rows[rows.len() - 1] - first;
        let width = grid.filled(first);
        let above = first.checked_sub(1).map(|row| grid.filled(row));
        let is_headed = !is_spaced || above.is_none_or(|above| above > 1);
        let is_aligned = rows.len() > 1 && (!is_spaced || above == Some(width));
        let is_plain = 2 * values(first) > width || is_aligned;
        let is_most =
            rows.len() * LINES_PER_ROW >= grid.rows() && (rows.len() > 1 || grid.rows() <= 2);
        grid.delimiter.is_none()
            || (is_dense && (rows.len() >= ENOUGH_ROWS || (is_most && is_headed && is_plain)))
    })
}
