//! Observed rows under the model's names, whether read from a file or simulated.

use crate::table::Table;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Rows lie group after group. Within a group, times ascend and may repeat; rows without times keep the file's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub times: Option<Vec<f64>>,
    /// NaN marks a missing value. No value is infinite.
    pub columns: IndexMap<String, Vec<f64>>,
    /// The replicates: at least one, and none empty.
    pub groups: Vec<Group>,
    /// Each row's line in the file, counted from 1.
    pub lines: Vec<u32>,
    /// Where a row was put together from several lines, as in a long layout: the line of each value.
    pub value_lines: IndexMap<String, Vec<u32>>,
    /// What was understood about the file, as sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// Empty when the data are one series.
    pub name: String,
    pub rows: Range<usize>,
    /// The time of `x(0)`: the study's `start`, or else this group's earliest time. Zero for rows without times.
    pub start: f64,
}

impl Series {
    /// One group of rows that are already in order, with the lines that they have in the `data` table's CSV.
    pub fn new(times: Option<Vec<f64>>, columns: IndexMap<String, Vec<f64>>) -> Self {
        let rows = times.iter().chain(columns.values()).next().map_or(0, Vec::len);
        let start = times.iter().flatten().next().copied().unwrap_or(0.0);
        let groups = vec![Group { name: String::new(), rows: 0..rows, start }];
        Self { times, columns, groups, lines: (2..).take(rows).collect(), ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.columns.get(name).map(Vec::as_slice)
    }

    /// The line of the file that holds one value.
    pub fn line(&self, column: &str, row: usize) -> u32 {
        self.value_lines.get(column).unwrap_or(&self.lines)[row]
    }

    /// The `data` table: `time`, if any, then the columns in use, then `group` if there are several.
    pub fn to_table(&self) -> Table {
        let named = self.times.iter().map(|times| ("time", times));
        let named = named.chain(self.columns.iter().map(|(name, values)| (name.as_str(), values)));
        let table = named.fold(Table::new(), |table, (name, values)| table.with_numbers(name, values.iter().copied()));
        if self.groups.len() < 2 {
            return table;
        }
        let name = if self.columns.contains_key("group") { ".group" } else { "group" };
        table.with_text(name, self.groups.iter().flat_map(|group| group.rows.clone().map(|_| &group.name)))
    }
}
