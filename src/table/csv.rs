//! A table as CSV: numbers that read back to the same bits, and text that no spreadsheet runs.

use super::censoring::Censoring;
use super::columns::{Column, Table};
use std::ops::Range;

/// Room for a number with all its digits, so that a long text is seldom doubled to hold its last rows.
const CELL_BYTES: usize = 21;

impl Table {
    /// A censored cell is written with its sign, as `<0.5`, so that it reads back as what it is.
    pub fn to_csv(&self) -> String {
        let written = || self.columns.iter().filter(|(name, _)| !self.is_signs(name));
        let names: Vec<_> = written().map(|(name, _)| as_text(name)).collect();
        let columns: Vec<_> = written()
            .map(|(name, column)| (column, self.signs(name)))
            .collect();
        let mut text = names.join(",") + "\n";
        let mut digits = zmij::Buffer::new();
        text.reserve(CELL_BYTES * self.rows() * names.len());
        // Where each column's last cell stands in the text, since a bank repeats its unknowns on row after row.
        let mut cells: Vec<Range<usize>> = vec![0..0; names.len()];
        for row in 0..self.rows() {
            for (cell, &(column, signs)) in cells.iter_mut().zip(&columns) {
                let censoring = signs.and_then(|signs| Censoring::of_sign(&signs[row]));
                text.push_str(censoring.map_or("", Censoring::sign));
                let start = text.len();
                match column {
                    Column::Text(values) => text.push_str(&as_text(&values[row])),
                    Column::Numbers(values) if values[row].is_nan() => {}
                    Column::Numbers(values)
                        if row > 0 && values[row].to_bits() == values[row - 1].to_bits() =>
                    {
                        text.extend_from_within(cell.clone());
                    }
                    Column::Numbers(values) => {
                        let number = digits.format(values[row]);
                        text.push_str(number.strip_suffix(".0").unwrap_or(number));
                    }
                }
                *cell = start..text.len();
                text.push(',');
            }
            text.pop();
            // Readers skip a line with nothing on it.
            text.push_str(if names.len() == 1 && cells[0].is_empty() {
                "\"\"\n"
            } else {
                "\n"
            });
        }
        text
    }
}

/// Spreadsheets run a cell that starts like a formula, unless an apostrophe leads it.
fn as_text(text: &str) -> String {
    let would_run =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let text = if would_run {
        format!("'{text}")
    } else {
        text.into()
    };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_their_meaning() {
        let table = Table::new()
            .with_text("=a", ["@b", "c,d", "e"])
            .with_numbers("x", [-0.1, f64::NAN, 3e-20]);
        assert_eq!(table.to_csv(), "'=a,x\n'@b,-0.1\n\"c,d\",\ne,3e-20\n");
    }

    #[test]
    fn another_reader_gets_the_same_cells_back() {
        let texts = ["say \"a\"", "", "two\nlines", " b "];
        let numbers = [1e300, 1e300, f64::NAN, -f64::INFINITY];
        let cells = |table: Table| -> Vec<String> {
            let text = table.to_csv();
            csv::Reader::from_reader(text.as_bytes())
                .records()
                .map(|record| record.unwrap()[0].into())
                .collect()
        };
        assert_eq!(cells(Table::new().with_text("a,b", texts)), texts);
        let read = cells(Table::new().with_numbers("x", numbers))
            .into_iter()
            .map(|cell| cell.parse().ok());
        assert!(read.eq(numbers.map(|number| (!number.is_nan()).then_some(number))));
    }
}
