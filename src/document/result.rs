//! A study's last result, as it is saved with the study.
//!
//! Later builds must read it, so it holds words and tables and no working type. Its bytes are a line of JSON and then
//! the arrays that the line refers to, as in `docs/stages-format.md`.

use super::entry::{FileHashes, hashes};
use crate::report::{Report, StatedCheck};
use crate::stored::{self, Array, ArrayReader, ArrayWriter};
use crate::study::{self, Files};
use crate::table::{Calendar, Column, Date, Meta, Table, Tables};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
/// About 16 MB, which is written in a moment. Beyond it, the largest tables are left out.
const MOST_CELLS: usize = 2_000_000;

#[derive(Debug, PartialEq)]
pub struct SavedResult {
    pub summary: Summary,
    pub tables: Tables,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The build that computed it.
    pub build: String,
    /// Milliseconds since 1970.
    pub time: f64,
    pub headline: String,
    pub notes: Vec<String>,
    pub checks: Vec<StatedCheck>,
    /// It was saved before its costly checks had finished.
    pub lacks_checks: bool,
    /// The tables that were too large to keep.
    pub left_out: Vec<String>,
    /// The study that it is a result of.
    text: String,
    files: FileHashes,
}

impl SavedResult {
    pub fn new(report: &Report, text: &str, files: &Files, lacks_checks: bool, time: f64) -> Self {
        let cells = |table: &Table| table.rows() * table.columns.len();
        let mut by_size: Vec<_> = report.tables.iter().collect();
        by_size.sort_by_key(|(_, table)| cells(table));
        let mut total = 0;
        let too_large = by_size.into_iter().skip_while(|(_, table)| {
            total += cells(table);
            total <= MOST_CELLS
        });
        let left_out: Vec<_> = too_large.map(|(name, _)| name.clone()).collect();
        let kept = report.tables.iter().filter(|it| !left_out.contains(it.0));
        Self {
            tables: kept
                .map(|(name, table)| (name.clone(), table.clone()))
                .collect(),
            summary: Summary {
                build: crate::BUILD.into(),
                time,
                headline: report.headline.clone(),
                notes: report.notes.clone(),
                checks: report.stated_checks(),
                lacks_checks,
                left_out,
                text: text.into(),
                files: hashes(files),
            },
        }
    }

    pub fn is_of_text(&self, text: &str) -> bool {
        study::deciding_text(text) == study::deciding_text(&self.summary.text)
    }

    pub fn is_of_files(&self, files: &Files) -> bool {
        hashes(files) == self.summary.files
    }

    pub fn encode(&self) -> Vec<u8> {
        stored::encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        stored::decode(bytes)
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredResult {
    format: u32,
    summary: Summary,
    tables: IndexMap<String, StoredTable>,
}

#[derive(Serialize, Deserialize)]
struct StoredTable {
    columns: IndexMap<String, StoredColumn>,
    /// The date of time 0, in seconds since 1970.
    origin: Option<f64>,
    titles: IndexMap<String, String>,
    namesakes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    walks: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StoredColumn {
    Numbers(Array<f64>),
    Text(Vec<String>),
}

impl stored::Store for SavedResult {
    type Stored = StoredResult;

    fn store(&self, arrays: &mut ArrayWriter) -> StoredResult {
        let tables = self.tables.iter();
        StoredResult {
            format: FORMAT,
            summary: self.summary.clone(),
            tables: tables
                .map(|(name, it)| (name.clone(), StoredTable::of(it, arrays)))
                .collect(),
        }
    }

    fn restore(stored: StoredResult, arrays: &mut ArrayReader) -> Option<Self> {
        let tables = stored.tables.into_iter();
        let tables = tables.map(|(name, table)| Some((name, table.restore(arrays)?)));
        (stored.format == FORMAT).then_some(Self {
            summary: stored.summary,
            tables: tables.collect::<Option<_>>()?,
        })
    }
}

impl StoredTable {
    fn of(table: &Table, arrays: &mut ArrayWriter) -> Self {
        let columns = table.columns.iter().map(|(name, column)| {
            let column = match column {
                Column::Numbers(values) => StoredColumn::Numbers(arrays.put(values)),
                Column::Text(cells) => StoredColumn::Text(cells.clone()),
            };
            (name.clone(), column)
        });
        Self {
            columns: columns.collect(),
            origin: table.meta.calendar.map(|calendar| calendar.origin.0),
            titles: table.meta.titles.clone(),
            namesakes: table.meta.namesakes.clone(),
            walks: table.meta.formulas.clone(),
        }
    }

    fn restore(self, arrays: &mut ArrayReader) -> Option<Table> {
        let mut table = Table::new();
        table.meta = Meta {
            calendar: self.origin.map(|seconds| Calendar {
                origin: Date(seconds),
            }),
            titles: self.titles,
            namesakes: self.namesakes,
            formulas: self.walks,
        };
        for (name, column) in self.columns {
            let column = match column {
                StoredColumn::Numbers(array) => Column::Numbers(arrays.take(array)?),
                StoredColumn::Text(cells) => Column::Text(cells),
            };
            table.columns.insert(name, column);
        }
        table.is_rectangular().then_some(table)
    }
}
