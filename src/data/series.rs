//! Observed rows under the model's names, whether read from a file or simulated.

use super::mapping::AtEvents;
use super::question::{self, ask};
use crate::error::{Choice, Error};
use crate::table::{Calendar, Censoring, Table};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Rows lie group after group. Within a group, times ascend and may repeat; rows without times keep the file's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub times: Option<Vec<f64>>,
    /// NaN marks a missing value. No value is infinite. A censored cell holds its limit.
    pub columns: IndexMap<String, Vec<f64>>,
    /// For each column that has censored cells, which those are.
    pub censoring: IndexMap<String, Vec<Option<Censoring>>>,
    /// The replicates: at least one, and none empty.
    pub groups: Vec<Group>,
    /// For each of [`super::Wanted::factors`], every replicate's level.
    pub levels: IndexMap<String, Vec<String>>,
    /// Each row's line in the file, counted from 1.
    pub lines: Vec<u32>,
    /// Where a row was put together from several lines, as in a long layout: the line of each value.
    pub value_lines: IndexMap<String, Vec<u32>>,
    /// What was understood about the file, as sentences.
    pub notes: Vec<String>,
    /// For the names in [`super::Wanted::history`]. Sorted by group, then time, then line.
    pub left_out: Vec<LeftOut>,
    /// The further doses that each line of a dose asks for.
    pub repeats: IndexMap<u32, Repeat>,
    /// The study's answer to which side of an event a row at its time sees.
    pub at_events: Option<AtEvents>,
    /// Whether the times are dates or clock times, for which 0 is no natural start.
    pub is_dated: bool,
    /// What the times count from, if they are dates.
    pub calendar: Option<Calendar>,
    /// What the file calls `time` and each column, units included.
    pub titles: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub count: u32,
    pub every: f64,
}

/// A cell that is not blank or missing, but that the study keeps out of the series.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// An index into the series' groups.
    pub group: usize,
    pub time: f64,
    pub column: String,
    /// NaN if the cell is not a number, or could not be used without a question.
    pub value: f64,
    pub line: u32,
    pub reason: Exclusion,
}

/// The key that keeps a cell out. Where several do, `omit` comes first and the window last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exclusion {
    /// `from` or `to`.
    Window,
    Omitted,
    Ignored,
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
        let rows = times
            .iter()
            .chain(columns.values())
            .next()
            .map_or(0, Vec::len);
        let start = times.iter().flatten().next().copied().unwrap_or(0.0);
        let groups = vec![Group {
            name: String::new(),
            rows: 0..rows,
            start,
        }];
        Self {
            times,
            columns,
            groups,
            lines: (2..).take(rows).collect(),
            ..Self::default()
        }
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn column(&self, name: &str) -> Option<&[f64]> {
        self.columns.get(name).map(Vec::as_slice)
    }

    /// How a cell is censored, if it is.
    pub fn censoring_of(&self, column: &str, row: usize) -> Option<Censoring> {
        self.censoring.get(column)?[row]
    }

    /// The line of the file that holds one value.
    pub fn line(&self, column: &str, row: usize) -> u32 {
        self.value_lines.get(column).unwrap_or(&self.lines)[row]
    }

    /// The error for values that the model cannot have produced, with the ways out. `why` continues the sentence, as in
    /// "which lognormal noise cannot produce".
    pub fn refuse(&self, column: &str, rows: &[usize], why: &str) -> Error {
        let error = self.ask_about(column, rows, why, None);
        error.hint("To use such values, observe the column with a distribution that allows them.")
    }

    /// The same for fractions where the model gives counts, which can also be rounded.
    pub fn refuse_fractions(&self, column: &str, rows: &[usize], why: &str) -> Error {
        let round = question::add("Round them, and keep every row", &["round"], [column]);
        let error = self.ask_about(column, rows, why, Some(round));
        error.hint("Round estimated or corrected counts. For a rate or a density, use a continuous distribution.")
    }

    /// The question about some values, whose answers are any `remedy` and then the ways to do without them.
    pub fn ask_about(
        &self,
        column: &str,
        rows: &[usize],
        why: &str,
        remedy: Option<Choice>,
    ) -> Error {
        let mut lines: Vec<u32> = rows.iter().map(|&row| self.line(column, row)).collect();
        lines.sort_unstable();
        lines.dedup();
        let Some(&first) = rows.iter().min_by_key(|&&row| self.line(column, row)) else {
            return Error::new(format!("`{column}` has a value {why}."));
        };
        let value = self.columns[column][first];
        let sign = self.censoring_of(column, first).map_or("", Censoring::sign);
        let others = question::likewise(&lines);
        let message = format!(
            "On line {} of the data, `{column}` is {sign}{value}, {why}.{others}",
            lines[0]
        );
        let choices = [
            remedy,
            question::ignore(column, &lines),
            question::omit(&lines),
        ];
        ask(message, choices.into_iter().flatten())
    }

    /// The `data` table: `time`, if any, then the columns in use, then `group` if there are several.
    pub fn to_table(&self) -> Table {
        let named = self.times.iter().map(|times| ("time", times));
        let named = named.chain(
            self.columns
                .iter()
                .map(|(name, values)| (name.as_str(), values)),
        );
        let mut table = named.fold(Table::new(), |table, (name, values)| {
            let table = table.with_numbers(name, values.iter().copied());
            match self.censoring.get(name) {
                Some(cells) => table.with_censoring(name, cells),
                None => table,
            }
        });
        table.meta.calendar = self.calendar;
        table.meta.titles.clone_from(&self.titles);
        if self.groups.len() < 2 {
            return table;
        }
        table.with_groups(
            self.groups
                .iter()
                .flat_map(|group| group.rows.clone().map(|_| &group.name)),
        )
    }
}
