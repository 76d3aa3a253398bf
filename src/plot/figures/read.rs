//! What figures read from tables.

use crate::plot::Point;
use crate::plot::thin::spaced;
use crate::table::{Table, Tables};
use std::ops::Range;

/// The `status` of a run, or of a sweep's case, that did not fail.
pub const STATUS_OK: &str = "ok";

/// The table, unless it is absent or has no rows yet.
pub fn filled<'a>(tables: &'a Tables, name: &str) -> Option<&'a Table> {
    tables.get(name).filter(|table| table.rows() > 0)
}

/// One run of the model, in the finest rows that there are of it.
pub fn one_run(tables: &Tables) -> Option<&Table> {
    filled(tables, "path").or(filled(tables, "trajectory"))
}

/// Like [`filled`], for a table that must have times.
pub fn timed<'a>(tables: &'a Tables, name: &str) -> Option<&'a Table> {
    filled(tables, name).filter(|table| table.numbers("time").is_some())
}

/// The numeric columns that hold quantities, rather than saying which row is which.
pub fn quantities(table: &Table) -> impl Iterator<Item = (&str, &[f64])> {
    table
        .names()
        .filter(|&name| !name.starts_with('.') && name != "time")
        .filter_map(|name| Some((name, table.numbers(name)?)))
}

/// The quantities of a table with bands that are not themselves the edge of one.
pub fn centres(table: &Table) -> impl Iterator<Item = (&str, &[f64])> {
    quantities(table).filter(|(name, _)| {
        let centre = name.strip_suffix("_low").or(name.strip_suffix("_high"));
        centre.is_none_or(|centre| table.numbers(centre).is_none())
    })
}

/// Those of them that are not formulas through time.
pub fn states(table: &Table) -> impl Iterator<Item = (&str, &[f64])> {
    centres(table).filter(|(name, _)| !table.meta.formulas.iter().any(|walk| walk == name))
}

/// At most `most` evenly spaced rows of two columns.
pub fn scatter(x: &[f64], y: &[f64], most: usize) -> Vec<Point> {
    spaced(x.len().min(y.len()), most)
        .map(|row| [x[row], y[row]])
        .collect()
}

/// The `value` in the row of a table that has this `name`.
pub fn named_value(tables: &Tables, table: &str, name: &str) -> Option<f64> {
    let table = tables.get(table)?;
    let row = table.text("name")?.iter().position(|known| known == name)?;
    Some(table.numbers("value")?[row])
}

/// The ranges of rows over which `keys` stay the same.
pub fn equal_ranges<T: PartialEq>(keys: &[T]) -> Vec<Range<usize>> {
    let mut end = 0;
    let ranges = keys.chunk_by(|a, b| a == b).map(|same| {
        end += same.len();
        end - same.len()..end
    });
    ranges.collect()
}

pub fn count_failures(statuses: &[String]) -> usize {
    statuses
        .iter()
        .filter(|status| *status != STATUS_OK)
        .count()
}
