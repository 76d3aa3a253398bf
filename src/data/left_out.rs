//! The cells that the study keeps out of a series, for the engine to know what held before a window and how often a
//! column was measured. They are read as their neighbours were, and never raise a question or a note.

use super::columns::{Layout, Source};
use super::groups::{Grouping, Groups};
use super::reading::Reading;
use super::times::Times;
use super::{Exclusion, LeftOut};
use indexmap::IndexMap;

/// A row of the grid that has a time and a group.
#[derive(Clone, Copy)]
struct Row {
    index: usize,
    time: f64,
    /// An index into the names of [`Groups::labels`].
    group: u32,
    /// In a long layout, what it measures.
    label: Option<u32>,
    is_omitted: bool,
}

impl Reading<'_> {
    /// `group_ids` ascend. For each group of the series, they hold `label * replicates + replicate`.
    pub fn left_out(
        &self,
        layout: &Layout,
        times: &Times,
        groups: &Groups,
        group_ids: &[usize],
    ) -> Vec<LeftOut> {
        let mut found = Vec::new();
        for source in &layout.sources {
            if !self.wanted.timed || !self.wanted.history.contains(&source.name) {
                continue;
            }
            let rows = self.rows_of(source, layout, times, groups);
            let group_of = |row: &Row| {
                let id = row.group as usize * layout.replicates.len() + source.replicate;
                group_ids.binary_search(&id).ok()
            };
            found.extend(self.left_out_of(source, &rows, group_of));
        }
        found.sort_by(|a, b| {
            let by_time = a.time.total_cmp(&b.time);
            a.group
                .cmp(&b.group)
                .then(by_time)
                .then(a.line.cmp(&b.line))
        });
        found
    }

    fn left_out_of(
        &self,
        source: &Source,
        rows: &[Row],
        group_of: impl Fn(&Row) -> Option<usize>,
    ) -> Vec<LeftOut> {
        let grid = &self.frame.grid;
        let window = self.kept_times();
        let ignored = self.ignored_lines(&source.name);
        let mut used = Vec::new();
        let mut cells = Vec::new();
        let mut places = Vec::new();
        for row in rows {
            let Some(group) = group_of(row).filter(|_| !self.is_placeholder(source, row.index))
            else {
                continue;
            };
            let cell = grid.cell(row.index, source.column);
            let line = grid.line(row.index);
            let reason = if row.is_omitted {
                Exclusion::Omitted
            } else if ignored.contains(&line) {
                Exclusion::Ignored
            } else if !window.contains(&row.time) {
                Exclusion::Window
            } else {
                used.push(cell);
                continue;
            };
            cells.push(cell);
            places.push(LeftOut {
                group,
                // Adding zero makes -0 sort with 0.
                time: row.time + 0.0,
                column: source.name.clone(),
                value: f64::NAN,
                line,
                reason,
            });
        }
        if cells.is_empty() {
            return places;
        }
        let values = self.numbers_beside(&used, &cells);
        let filled = |(place, value): (LeftOut, Option<f64>)| {
            Some(LeftOut {
                value: value?,
                ..place
            })
        };
        places.into_iter().zip(values).filter_map(filled).collect()
    }

    /// The rows on which a source is read, or would be but for the study's keys.
    fn rows_of(
        &self,
        source: &Source,
        layout: &Layout,
        times: &Times,
        groups: &Groups,
    ) -> Vec<Row> {
        let frame = &self.frame;
        let block = &times.blocks[times.block_of(source.column)];
        let variables = layout.variables.as_ref();
        let is_read = |label: Option<u32>| match source.label {
            Some(_) => label == source.label,
            // In a long layout, a column with a header of its own is read on the rows of every label in use.
            None if variables.is_some() => {
                label.is_some() && layout.sources.iter().any(|other| other.label == label)
            }
            None => true,
        };
        let kept = (0..frame.len()).map(|row| Row {
            index: frame.rows[row],
            time: block.values[row],
            group: groups.labels.ids[row],
            label: variables.map(|(_, labels)| labels.ids[row]),
            is_omitted: false,
        });
        let mut rows: Vec<Row> = kept
            .filter(|row| row.time.is_finite() && is_read(row.label))
            .collect();
        if frame.omitted.is_empty() {
            return rows;
        }

        let omitted_times = self.omitted_times(times, block);
        let omitted_labels = variables.map(|(column, labels)| self.omitted_labels(*column, labels));
        let labelled_groups = match &groups.by {
            Grouping::Columns(columns) => Some(self.omitted_groups(columns, &groups.labels.ids)),
            Grouping::Restarts => None,
        };
        let mut omitted = Vec::new();
        for (at, &index) in frame.omitted.iter().enumerate() {
            let time = omitted_times[at];
            let label = omitted_labels.as_ref().and_then(|labels| labels[at]);
            if !time.is_finite() || !is_read(label) {
                continue;
            }
            let group = match &labelled_groups {
                Some(groups) => groups[at],
                None => run_at(&rows, index, label, time),
            };
            omitted.extend(group.map(|group| Row {
                index,
                time,
                group,
                label,
                is_omitted: true,
            }));
        }
        rows.extend(omitted);
        rows
    }

    /// For each omitted row, the group of the rows of data that have its labels in these columns.
    fn omitted_groups(&self, columns: &[usize], groups: &[u32]) -> Vec<Option<u32>> {
        let mut kept = Vec::new();
        let mut omitted = Vec::new();
        for &column in columns {
            let labels = self.labels(column);
            omitted.push(self.omitted_labels(column, &labels));
            kept.push(labels.ids);
        }
        let mut by_labels = IndexMap::<Vec<u32>, u32>::new();
        for (row, &group) in groups.iter().enumerate() {
            by_labels.insert(kept.iter().map(|ids| ids[row]).collect(), group);
        }
        let group = |at: usize| {
            let labels: Option<Vec<u32>> = omitted.iter().map(|ids| ids[at]).collect();
            by_labels.get(&labels?).copied()
        };
        (0..self.frame.omitted.len()).map(group).collect()
    }
}

/// Where a group begins whenever the time goes back: the one that an omitted row of the grid would have joined.
fn run_at(rows: &[Row], index: usize, label: Option<u32>, time: f64) -> Option<u32> {
    let (above, below) = rows.split_at(rows.partition_point(|row| row.index < index));
    let previous = above.iter().rfind(|row| row.label == label);
    let next = below.iter().find(|row| row.label == label);
    let continued = previous.filter(|row| row.time <= time);
    continued.or(next).map(|row| row.group)
}
