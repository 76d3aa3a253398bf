//! Tables cut down to what a figure can show.

use crate::math::{envelope, sort_by};
use crate::table::Table;

/// More rows than a figure can show.
pub const SHOWN_ROWS: usize = 5000;
/// A preview runs so many replicates, whose panels fit on a screen and keep up with a slider.
pub const SHOWN_REPLICATES: usize = 12;

/// How many rows so many of a table's first replicates have.
pub fn rows_of_first(table: &Table, replicates: usize) -> usize {
    table.groups().map_or(table.rows(), |names| {
        let first = names.chunk_by(|a, b| a == b).take(replicates);
        first.map(<[String]>::len).sum()
    })
}

/// About `most` rows for each column. Of a series they are its envelope, and of any other table an even sample.
pub fn shown(table: &Table, most: usize) -> Table {
    let Some(times) = table.numbers("time") else {
        return table.thinned(most);
    };
    // The first replicates have panels of their own, however many come after them.
    let first = rows_of_first(table, SHOWN_REPLICATES);
    let mut rows = Vec::new();
    for values in table.names().filter_map(|name| table.numbers(name)) {
        rows.extend(envelope(times, values, most));
        if first < table.rows() {
            rows.extend(envelope(&times[..first], &values[..first], most));
        }
    }
    sort_by(&mut rows, Ord::cmp);
    rows.dedup();
    table.picked(&rows)
}
