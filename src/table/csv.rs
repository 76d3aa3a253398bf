//! A table as CSV: numbers that read back to the same bits, and text that no spreadsheet runs.

use super::{Column, Table};

impl Table {
    pub fn to_csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let mut cell = String::new();
        for row in std::iter::once(None).chain((0..self.rows()).map(Some)) {
            for (name, column) in &self.columns {
                cell.clear();
                match (row, column) {
                    (None, _) => write_text(&mut cell, name),
                    (Some(row), Column::Text(values)) => write_text(&mut cell, &values[row]),
                    (Some(row), Column::Numbers(values)) => write_number(&mut cell, values[row]),
                }
                writer.write_field(&cell).expect("writing to memory");
            }
            writer.write_record(None::<&str>).expect("columns are of equal length");
        }
        String::from_utf8(writer.into_inner().expect("writing to memory")).expect("every cell is text")
    }
}

fn write_number(cell: &mut String, value: f64) {
    if !value.is_nan() {
        cell.push_str(ryu::Buffer::new().format(value).trim_end_matches(".0"));
    }
}

/// Spreadsheets run a cell that starts like a formula, unless an apostrophe leads it.
fn write_text(cell: &mut String, text: &str) {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        cell.push('\'');
    }
    cell.push_str(text);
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
