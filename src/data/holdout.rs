//! A series cut short, blanked or lengthened, for a forecast to be made and judged.

use super::series::{Group, Series};
use indexmap::IndexMap;

impl Series {
    /// For each group, how many of its rows are at or before its cut.
    pub fn rows_until(&self, cuts: &[f64]) -> Vec<usize> {
        let times = self.times.as_deref().unwrap_or_default();
        let count = |(group, &cut): (&Group, &f64)| {
            times[group.rows.clone()].partition_point(|&time| time <= cut)
        };
        self.groups.iter().zip(cuts).map(count).collect()
    }

    /// So many of each group's first rows, and then a blank row at each of its `later` times.
    pub fn resized(&self, kept: &[usize], later: &[Vec<f64>]) -> Self {
        let own_times = self.times.as_deref().unwrap_or_default();
        let mut groups = self.groups.clone();
        let mut sources = Vec::new();
        let mut times = Vec::new();
        for (index, group) in groups.iter_mut().enumerate() {
            let rows = group.rows.start..group.rows.start + kept[index];
            let later = later.get(index).map_or(&[][..], Vec::as_slice);
            let first = sources.len();
            sources.extend(rows.clone().map(Some).chain(later.iter().map(|_| None)));
            times.extend(own_times[rows].iter().chain(later));
            group.rows = first..sources.len();
        }
        Self {
            times: Some(times),
            columns: each_picked(&self.columns, &sources, f64::NAN),
            censoring: each_picked(&self.censoring, &sources, None),
            lines: picked(&self.lines, &sources, 0),
            value_lines: each_picked(&self.value_lines, &sources, 0),
            groups,
            ..self.clone()
        }
    }

    /// Makes a column's cells missing in each group's rows after so many.
    pub fn blank_after(&mut self, column: &str, kept: &[usize]) {
        for (group, kept) in self.groups.iter().zip(kept) {
            let rows = (group.rows.start + kept).min(group.rows.end)..group.rows.end;
            if let Some(values) = self.columns.get_mut(column) {
                values[rows.clone()].fill(f64::NAN);
            }
            if let Some(cells) = self.censoring.get_mut(column) {
                cells[rows].fill(None);
            }
        }
        self.censoring
            .retain(|_, cells| cells.iter().any(Option::is_some));
    }
}

fn picked<T: Copy>(cells: &[T], sources: &[Option<usize>], blank: T) -> Vec<T> {
    sources
        .iter()
        .map(|row| row.map_or(blank, |row| cells[row]))
        .collect()
}

fn each_picked<T: Copy>(
    columns: &IndexMap<String, Vec<T>>,
    sources: &[Option<usize>],
    blank: T,
) -> IndexMap<String, Vec<T>> {
    columns
        .iter()
        .map(|(name, cells)| (name.clone(), picked(cells, sources, blank)))
        .collect()
}
