//! Tables cut down to what a figure can show.

use crate::math::envelope;
use crate::table::Table;

/// More rows than a figure can show.
pub const SHOWN_ROWS: usize = 5000;

/// About `most` rows for each column. Of a series they are its envelope, and of any other table an even sample.
pub fn shown(table: &Table, most: usize) -> Table {
    let Some(times) = table.numbers("time") else {
        return table.thinned(most);
    };
    let columns = table.names().filter_map(|name| table.numbers(name));
    let mut rows: Vec<_> = columns
        .flat_map(|values| envelope(times, values, most))
        .collect();
    rows.sort_unstable();
    rows.dedup();
    table.picked(&rows)
}
