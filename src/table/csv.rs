//! A table as CSV: numbers that read back to the same bits, and text that no spreadsheet runs.

use super::{Column, Table};

impl Table {
    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        // Each column's last cell is kept, since a bank repeats its unknowns on row after row.
        let mut cells: Vec<_> = self.names().map(as_text).collect();
        writer.write_record(&cells).expect("writing to memory");
        for row in 0..self.rows() {
            for (cell, column) in cells.iter_mut().zip(self.columns.values()) {
                match column {
                    Column::Text(values) => *cell = as_text(&values[row]),
                    Column::Numbers(values) if row > 0 && values[row].to_bits() == values[row - 1].to_bits() => {}
                    Column::Numbers(values) => write_number(cell, values[row]),
                }
            }
            writer.write_record(&cells).expect("columns are of equal length");
        }
        String::from_utf8(writer.into_inner().expect("writing to memory")).expect("every cell is text")
    }
}

fn write_number(cell: &mut String, value: f64) {
    cell.clear();
    if !value.is_nan() {
        cell.push_str(ryu::Buffer::new().format(value).trim_end_matches(".0"));
    }
}

/// Spreadsheets run a cell that starts like a formula, unless an apostrophe leads it.
fn as_text(text: &str) -> String {
    let would_run = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if would_run { format!("'{text}") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_keep_their_meaning() {
        let table = Table::new().with_text("=a", ["@b", "c,d", "e"]).with_numbers("x", [-0.1, f64::NAN, 3e-20]);
        assert_eq!(table.to_csv(), "'=a,x\n'@b,-0.1\n\"c,d\",\ne,3e-20\n");
    }
}
