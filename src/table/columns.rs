//! A table and its columns.

use super::meta::Meta;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub type Tables = IndexMap<String, Table>;

/// Named columns of equal length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: IndexMap<String, Column>,
    pub meta: Meta,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Column {
    /// NaN marks a missing cell.
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Table {
    pub fn new() -> Self {
        Self::default()
    }

    /// A table from numbers laid out row after row.
    pub fn from_rows(names: &[impl AsRef<str>], values: &[f64]) -> Self {
        names
            .iter()
            .enumerate()
            .fold(Self::new(), |table, (index, name)| {
                table.with_numbers(
                    name.as_ref(),
                    values.iter().copied().skip(index).step_by(names.len()),
                )
            })
    }

    pub fn with_numbers(mut self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        self.columns
            .insert(name.into(), Column::Numbers(values.into_iter().collect()));
        self
    }

    pub fn with_text(
        mut self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.columns.insert(
            name.into(),
            Column::Text(values.into_iter().map(Into::into).collect()),
        );
        self
    }

    /// Adds the column that names each row's replicate.
    pub fn with_groups(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let name = self.free_name("group");
        self.with_text(&name, names)
    }

    /// Takes in the bands or values of formulas through time, from a table with the same rows. `group` stays last.
    pub fn add_formulas(&mut self, table: Table, names: &[String]) {
        let name = if self.text(".group").is_some() {
            ".group"
        } else {
            "group"
        };
        let group = self
            .groups()
            .is_some()
            .then(|| self.columns.shift_remove_entry(name))
            .flatten();
        let numbers = table
            .columns
            .into_iter()
            .filter(|(_, it)| matches!(it, Column::Numbers(_)));
        self.columns.extend(numbers.chain(group));
        self.meta.formulas.retain(|name| !names.contains(name));
        self.meta.formulas.extend_from_slice(names);
    }

    /// Each row's replicate, if there are several.
    pub fn groups(&self) -> Option<&[String]> {
        self.text(".group").or(self.text("group"))
    }

    /// The name for a column of our own. It is led by a dot, which no name in a model is, if the model has taken it.
    pub fn free_name(&self, name: &str) -> String {
        match self.columns.contains_key(name) {
            true => format!(".{name}"),
            false => name.into(),
        }
    }

    /// No columns yet, but all that this table knows of its own.
    fn empty_like(&self) -> Self {
        Self {
            meta: self.meta.clone(),
            ..Self::new()
        }
    }

    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.columns.get(name)? {
            Column::Numbers(values) => Some(values),
            Column::Text(_) => None,
        }
    }

    pub fn text(&self, name: &str) -> Option<&[String]> {
        match self.columns.get(name)? {
            Column::Text(values) => Some(values),
            Column::Numbers(_) => None,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    pub fn rows(&self) -> usize {
        self.columns.values().next().map_or(0, Column::rows)
    }

    pub fn slice(&self, rows: std::ops::Range<usize>) -> Self {
        self.columns
            .iter()
            .fold(self.empty_like(), |table, (name, column)| match column {
                Column::Numbers(values) => {
                    table.with_numbers(name, values[rows.clone()].iter().copied())
                }
                Column::Text(values) => table.with_text(name, &values[rows.clone()]),
            })
    }

    /// At most `most` evenly spaced rows.
    pub fn thinned(&self, most: usize) -> Self {
        let stride = self.rows().div_ceil(most).max(1);
        self.picked(&Vec::from_iter((0..self.rows()).step_by(stride)))
    }

    /// These rows, in this order.
    pub fn picked(&self, rows: &[usize]) -> Self {
        self.columns
            .iter()
            .fold(self.empty_like(), |table, (name, column)| match column {
                Column::Numbers(values) => {
                    table.with_numbers(name, rows.iter().map(|&row| values[row]))
                }
                Column::Text(values) => table.with_text(name, rows.iter().map(|&row| &values[row])),
            })
    }

    /// Adds the rows of another table. Where only one of the two has a column, the other's cells are missing.
    pub fn append(&mut self, more: Table) {
        match self.columns.is_empty() {
            true => self.meta = more.meta.clone(),
            false => self.meta.intersect(&more.meta),
        }
        let before = self.rows();
        let after = self.rows() + more.rows();
        for (name, added) in more.columns {
            let column = self
                .columns
                .entry(name)
                .or_insert_with(|| added.empty_like());
            column.pad(before);
            match (column, added) {
                (Column::Numbers(values), Column::Numbers(added)) => values.extend(added),
                (Column::Text(values), Column::Text(added)) => values.extend(added),
                _ => {}
            }
        }
        self.columns
            .values_mut()
            .for_each(|column| column.pad(after));
    }

    /// Whether its columns are of equal length, which only a table from a file might not be.
    pub fn is_rectangular(&self) -> bool {
        self.columns
            .values()
            .all(|column| column.rows() == self.rows())
    }
}

impl Column {
    fn empty_like(&self) -> Self {
        match self {
            Self::Numbers(_) => Self::Numbers(Vec::new()),
            Self::Text(_) => Self::Text(Vec::new()),
        }
    }

    fn pad(&mut self, rows: usize) {
        match self {
            Self::Numbers(values) => values.resize(rows, f64::NAN),
            Self::Text(values) => values.resize(rows, String::new()),
        }
    }

    fn rows(&self) -> usize {
        match self {
            Self::Numbers(values) => values.len(),
            Self::Text(values) => values.len(),
        }
    }
}
