//! From the bytes of a file to a [`Series`].
//!
//! A file becomes a grid of text (`file`), the grid a frame of headed columns (`frame`), and the frame a series
//! (`reading`). A blank is never a zero. Every guess is told in the series' notes, and a doubtful one is instead an
//! error whose choices are the study keys that answer it.

mod absent;
mod answers;
mod assemble;
mod carry;
mod cell;
mod censored;
mod columns;
mod counts;
mod date_parts;
mod dates;
mod delimited;
mod dosing;
mod factors;
mod families;
mod file;
mod frame;
mod grid;
mod groups;
mod header;
mod holdout;
mod inspect;
mod labels;
mod left_out;
mod limits;
mod mapping;
mod month_table;
mod names;
mod nonmem;
mod numbers;
mod office_xml;
mod opendocument;
mod partial_dates;
mod periods;
mod plain;
mod quantities;
mod question;
mod readers;
mod reading;
mod revision;
mod rival_times;
mod rollover;
mod series;
mod sheet_cell;
mod tabular;
#[cfg(test)]
mod tests;
mod time_cells;
mod time_column;
mod times;
mod titles;
mod unicode;
mod workbook;

pub use answers::Answer;
pub use carry::{Carry, carry};
pub use censored::censoring_in_words;
pub use file::MOST_BYTES;
pub use file::{check_size, screen};
pub use inspect::{Excerpt, Inspection, Trace, inspect};
pub use mapping::{
    AtEvents, ClockUnit, DateOrder, Decimal, FIRST_ROW, Hidden, Mapping, Origin, RESTARTS,
    ROW_NUMBER, Wanted, Word, Words,
};
pub use names::{bare, is_same_name};
pub use plain::{PlainMapping, read_plain};
pub use quantities::{Quantity, quantities};
pub use question::{ask, set, words};
pub use readers::read_every_format;
pub use reading::Roles;
pub use series::{Exclusion, Group, LeftOut, Repeat, Series};

use crate::error::Result;
use reading::Reading;

/// Reads the columns that a model wants from a file. `name` is only for messages: the bytes tell the file's kind.
pub fn read(name: &str, bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> Result<Series> {
    let mut reading = Reading::open(name, bytes, mapping, wanted)?;
    reading.filter_rows()?;
    reading.series()
}

/// Whether a file has a column for any of these names, whatever is wrong with its cells.
pub fn has_any(name: &str, bytes: &[u8], mapping: &Mapping, names: &[String]) -> bool {
    let wanted = Wanted {
        optional: names.to_vec(),
        ..Wanted::default()
    };
    Reading::open(name, bytes, mapping, &wanted)
        .and_then(|reading| reading.layout())
        .is_ok()
}

/// The headers of the columns that the mapping does not name as measured.
pub fn spare_headers(bytes: &[u8], mapping: &Mapping) -> Vec<String> {
    let wanted = Wanted::default();
    let Ok(Reading { frame, .. }) = Reading::open("", bytes, mapping, &wanted) else {
        return Vec::new();
    };
    let named = mapping.columns.values().flat_map(|words| &words.0);
    let taken: Vec<_> = named.flat_map(|word| frame.find(word)).collect();
    let spare = (0..frame.width()).filter(|column| !taken.contains(column));
    spare.map(|column| frame.headers[column].clone()).collect()
}

/// Whether a file has a time that ascends from row to row.
pub fn is_recording(name: &str, bytes: &[u8], mapping: &Mapping) -> bool {
    let wanted = Wanted::default();
    Reading::open(name, bytes, mapping, &wanted).is_ok_and(|reading| {
        (0..reading.frame.width()).any(|column| reading.frame.is_time(column))
            && reading.ascending_times().is_some()
    })
}
