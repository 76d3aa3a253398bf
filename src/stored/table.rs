//! The stored form of a table.

use super::arrays::{ArrayReader, ArrayWriter, dictionary};
use super::document::Store;
use super::schema;
use crate::table::{Column, Table};

/// Stored tables hold only short labels. Every cell gets a copy of its text, so a long one could exhaust memory.
const LONGEST_TEXT: usize = 64;

impl Store for Table {
    type Stored = schema::Table;

    fn store(&self, arrays: &mut ArrayWriter) -> schema::Table {
        let columns = self.columns.iter().map(|(name, column)| match column {
            Column::Numbers(values) => number_column(name, values, arrays),
            Column::Text(cells) => text_column(name, cells.iter().map(String::as_str), arrays),
        });
        schema::Table {
            columns: columns.collect(),
        }
    }

    fn restore(stored: schema::Table, arrays: &mut ArrayReader) -> Option<Self> {
        let mut table = Self::new();
        for column in stored.columns {
            let (name, column) = match column {
                schema::Column::Numbers { name, values } => {
                    (name, Column::Numbers(arrays.take(values)?))
                }
                schema::Column::Text { name, texts, codes } => {
                    (name, Column::Text(look_up(&texts, &arrays.take(codes)?)?))
                }
            };
            table.columns.insert(name, column);
        }
        table.is_rectangular().then_some(table)
    }
}

pub(super) fn number_column(
    name: &str,
    values: &[f64],
    arrays: &mut ArrayWriter,
) -> schema::Column {
    schema::Column::Numbers {
        name: name.into(),
        values: arrays.put(values),
    }
}

pub(super) fn text_column<'a>(
    name: &str,
    cells: impl IntoIterator<Item = &'a str>,
    arrays: &mut ArrayWriter,
) -> schema::Column {
    let (texts, codes) = dictionary(cells);
    schema::Column::Text {
        name: name.into(),
        texts: texts.into_iter().map(String::from).collect(),
        codes: arrays.put(&codes),
    }
}

fn look_up(texts: &[String], codes: &[u32]) -> Option<Vec<String>> {
    if texts.iter().any(|text| text.len() > LONGEST_TEXT) {
        return None;
    }
    let mut cells = Vec::with_capacity(codes.len());
    for &code in codes {
        cells.push(texts.get(code as usize)?.clone());
    }
    Some(cells)
}
