//! From the bytes of a file to a [`Series`].

mod mapping;
mod series;

pub use mapping::{DateOrder, Decimal, Mapping, Wanted, Word, Words};
pub use series::{Group, Series};

use crate::error::{Error, Result};

/// Reads the columns that a model wants from a file. `name` is for messages.
pub fn read(name: &str, bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> Result<Series> {
    let malformed = |cause: csv::Error| Error::new(format!("`{name}` could not be read: {cause}."));
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).trim(csv::Trim::All).from_reader(bytes);
    let headers = reader.headers().map_err(malformed)?.clone();
    let records: Vec<_> = reader.records().collect::<csv::Result<_>>().map_err(malformed)?;
    let lines: Vec<_> = records.iter().map(|record| record.position().map_or(0, |at| at.line() as u32)).collect();
    let find = |header: &str| headers.iter().position(|known| known.eq_ignore_ascii_case(header));
    let numbers = |header: &str| -> Result<Vec<f64>> {
        let known = headers.iter().collect::<Vec<_>>().join(", ");
        let column = find(header).ok_or_else(|| Error::new(format!("`{name}` has no `{header}`, only {known}.")))?;
        let cells = records.iter().zip(&lines).map(|(record, line)| match &record[column] {
            "" | "NA" => Ok(f64::NAN),
            cell => cell.parse().map_err(|_| Error::new(format!("`{name}`, line {line}: `{cell}` is not a number."))),
        });
        cells.collect()
    };
    let names = wanted.required.iter().chain(wanted.optional.iter().filter(|name| find(name).is_some()));
    let header = |name| mapping.columns.get(name).and_then(|headers| headers.0.first()).unwrap_or(name);
    let columns = names.map(|name| Ok((name.clone(), numbers(header(name))?))).collect::<Result<_>>()?;
    let times = wanted.timed.then(|| numbers(mapping.time.as_deref().or(headers.get(0)).unwrap_or("time")));
    Ok(Series { lines: lines.clone(), ..Series::new(times.transpose()?, columns) })
}
