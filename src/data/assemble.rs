//! Puts a series together from any layout. Every value in use lands in exactly one row: none is averaged or replaced.

use super::censored::censoring_in_words;
use super::columns::{Layout, Source};
use super::grid::check_limits;
use super::groups::Groups;
use super::labels::{Labels, pair};
use super::question::{self, ask, in_file, omit, quoted, set};
use super::reading::Reading;
use super::times::Times;
use super::{Exclusion, Group, LeftOut, ROW_NUMBER, Series};
use crate::error::{Error, Result};
use crate::math::count;
use std::collections::BTreeSet;

/// Values that come from the same rows of the file at the same times. A plain table has one track; a long layout has
/// one for each label, and blocks or replicates side by side have one each.
#[derive(PartialEq)]
struct Track {
    replicate: usize,
    block: usize,
    label: Option<u32>,
}

impl Track {
    /// In a long layout, a column with a header of its own is read on the rows of every label.
    fn carries(&self, source: &Source, times: &Times) -> bool {
        (self.replicate, self.block) == (source.replicate, times.block_of(source.column))
            && source.label.is_none_or(|label| self.label == Some(label))
    }
}

/// One row of the file, on one track.
struct Entry {
    group: u32,
    time: f64,
    track: u32,
    row: u32,
    /// Its row in the series.
    target: u32,
}

impl Reading<'_> {
    pub fn series(&self) -> Result<Series> {
        let mut series = self
            .interpret()
            .map_err(|error| in_file(self.name, error))?;
        series.notes = self.notes.borrow().iter().cloned().collect();
        Ok(series)
    }

    fn interpret(&self) -> Result<Series> {
        let layout = self.layout()?;
        let times = if self.wanted.timed {
            self.choose_times(&layout)?
        } else {
            Times::none(self.frame.len())
        };
        let groups = self.groups(&layout, &times)?;
        self.assemble(&layout, &times, &groups)
    }

    /// Also records their columns, and the window.
    fn choose_times(&self, layout: &Layout) -> Result<Times> {
        let times = self.times(&layout.columns())?;
        self.check_rival_times(&times, &layout.columns())?;
        self.roles.borrow_mut().time = match &times.blocks[..] {
            [block] if block.columns.is_empty() => vec![ROW_NUMBER.into()],
            [block] => self.frame.titles(&block.columns),
            blocks => vec![self.frame.headers[blocks[0].columns[0]].clone()],
        };
        let from = times.moment("from", self.mapping.from.as_ref())?;
        let to = times.moment("to", self.mapping.to.as_ref())?;
        self.window.set([from, to]);
        Ok(times)
    }

    fn assemble(&self, layout: &Layout, times: &Times, groups: &Groups) -> Result<Series> {
        let tracks = tracks(layout, times);
        let mut entries = self.entries(layout, times, &groups.labels, &tracks)?;
        self.sort(&mut entries);

        let mut series = Series {
            at_events: self.mapping.at_events,
            is_dated: times.is_dated(),
            calendar: times.calendar(),
            titles: self.roles.borrow().titles(),
            ..Series::default()
        };
        let start = times.moment("start", self.mapping.start_time())?;
        let mut row_times = Vec::new();
        let mut group_ids = Vec::new();
        let mut first_rows = Vec::new();
        for members in entries.chunk_by_mut(|a, b| a.group == b.group) {
            let first = row_times.len();
            let earliest = members[0].time;
            let group = members[0].group as usize;
            self.add_rows(members, &mut row_times, &mut series.lines);
            if let Some(start) = start.filter(|&start| self.wanted.timed && start > earliest) {
                return Err(before_start(series.lines[first], earliest, start));
            }
            let replicates = layout.replicates.len();
            let name = pair(
                &groups.labels.names[group / replicates],
                &layout.replicates[group % replicates],
            );
            group_ids.push(group);
            first_rows.push(members[0].row as usize);
            series.groups.push(Group {
                name,
                rows: first..row_times.len(),
                start: start.unwrap_or(earliest),
            });
        }
        self.add_levels(&mut series, &groups.factors, &first_rows);
        let columns = layout.sources.len() / layout.replicates.len();
        check_limits(0, 0, series.rows().saturating_mul(columns))?;
        series.times = self.wanted.timed.then_some(row_times);
        for source in &layout.sources {
            let carried: Vec<bool> = tracks
                .iter()
                .map(|track| track.carries(source, times))
                .collect();
            self.fill(
                &mut series,
                source,
                entries.iter().filter(|entry| carried[entry.track as usize]),
                tracks.len() > 1,
            )?;
        }
        series.left_out = self.left_out(layout, times, groups, &group_ids);
        self.honour_nonmem(layout, &groups.labels, &mut series)?;
        self.drop_empty_columns(&mut series)?;
        self.note_censoring(&series);
        self.round(&mut series);
        Ok(series)
    }

    /// By group, then time. Entries that tie keep their order, which is track after track.
    fn sort(&self, entries: &mut [Entry]) {
        let goes_back =
            |[a, b]: &&[Entry; 2]| (a.group, a.track) == (b.group, b.track) && b.time < a.time;
        if let Some([_, entry]) = entries.array_windows().find(goes_back) {
            let line = self.frame.line(entry.row as usize);
            self.note(format!(
                "The time goes back on line {line}, so the rows were sorted."
            ));
        }
        entries.sort_by(|a, b| a.group.cmp(&b.group).then(a.time.total_cmp(&b.time)));
    }

    /// Gives one group's entries their rows. At one time, each track's first entry shares a row with the others'
    /// first, and its second with their second.
    fn add_rows(&self, entries: &mut [Entry], times: &mut Vec<f64>, lines: &mut Vec<u32>) {
        for tie in entries.chunk_by_mut(|a, b| a.time == b.time) {
            let first = times.len();
            for track in tie.chunk_by_mut(|a, b| a.track == b.track) {
                for (target, entry) in (first..).zip(track) {
                    entry.target = target as u32;
                    if target == times.len() {
                        times.push(entry.time);
                        lines.push(self.frame.line(entry.row as usize));
                    }
                }
            }
        }
    }

    /// The rows that have a time within the window, track after track.
    fn entries(
        &self,
        layout: &Layout,
        times: &Times,
        groups: &Labels,
        tracks: &[Track],
    ) -> Result<Vec<Entry>> {
        let window = self.kept_times();
        let mut entries = Vec::new();
        let mut untimed = BTreeSet::new();
        let mut outside = 0;
        for (index, track) in (0..).zip(tracks) {
            let sources: Vec<&Source> = layout
                .sources
                .iter()
                .filter(|source| track.carries(source, times))
                .collect();
            for (row, &time) in times.blocks[track.block].values.iter().enumerate() {
                if layout
                    .variables
                    .as_ref()
                    .is_some_and(|(_, labels)| Some(labels.ids[row]) != track.label)
                {
                    continue;
                } else if window.contains(&time) {
                    let group =
                        groups.ids[row] * layout.replicates.len() as u32 + track.replicate as u32;
                    // Adding zero makes -0 sort with 0.
                    entries.push(Entry {
                        group,
                        time: time + 0.0,
                        track: index,
                        row: row as u32,
                        target: 0,
                    });
                } else if !time.is_nan() {
                    outside += 1;
                } else if sources
                    .iter()
                    .any(|source| !self.is_missing(self.frame.cell(row, source.column)))
                {
                    untimed.insert(self.frame.line(row));
                }
            }
            check_limits(0, 0, entries.len())?;
        }
        let untimed = Vec::from_iter(untimed);
        if !untimed.is_empty() {
            return Err(ask(
                format!(
                    "there are values but no time on {}.",
                    question::lines(&untimed)
                ),
                omit(&untimed),
            ));
        } else if entries.is_empty() && outside > 0 {
            return Err(Error::new("no row lies in the window of times.")
                .hint("Change or remove `from` and `to` under `[data]`."));
        } else if entries.is_empty() {
            return Err(Error::new("no row has both a time and a value."));
        } else if outside > 0 {
            self.note(format!(
                "The window of times leaves out {}.",
                count(outside, "row")
            ));
        }
        Ok(entries)
    }

    fn fill<'a>(
        &self,
        series: &mut Series,
        source: &Source,
        entries: impl Iterator<Item = &'a Entry>,
        merged: bool,
    ) -> Result<()> {
        let ignored = self.ignored_lines(&source.name);
        let mut places: Vec<(usize, usize)> = entries
            .map(|entry| (entry.row as usize, entry.target as usize))
            .collect();
        places.retain(|&(row, _)| !self.is_placeholder(source, self.frame.rows[row]));
        let before = places.len();
        places.retain(|&(row, _)| !ignored.contains(&self.frame.line(row)));
        if places.len() < before {
            self.note(format!(
                "Treated as missing, as asked: {} of `{}`.",
                count(before - places.len(), "value"),
                source.name
            ));
        }
        // In the file's order, so that a message names the first line at fault.
        places.sort_unstable();
        let rows: Vec<usize> = places.iter().map(|&(row, _)| row).collect();
        let values = self.numbers(source.column, &rows, Some(&source.name))?;
        let Series {
            columns,
            censoring,
            value_lines,
            lines,
            ..
        } = series;
        let column = columns
            .entry(source.name.clone())
            .or_insert_with(|| vec![f64::NAN; lines.len()]);
        let mut own_lines = merged.then(|| {
            value_lines
                .entry(source.name.clone())
                .or_insert_with(|| lines.clone())
        });
        for ((row, target), value) in places
            .into_iter()
            .zip(values)
            .filter(|(_, value)| !value.is_nan())
        {
            let own = self
                .censored(self.frame.cell(row, source.column))
                .map(|it| it.censoring);
            let earlier = censoring.get(&source.name).and_then(|cells| cells[target]);
            if !column[target].is_nan() && (column[target] != value || earlier != own) {
                let line = self.frame.line(row);
                let title = quoted(&self.frame.title(source.column));
                return Err(Error::new(format!(
                    "line {line} has another {title} than an earlier line with the same time."
                )));
            }
            column[target] = value;
            if own.is_some() {
                let cells = censoring.entry(source.name.clone());
                cells.or_insert_with(|| vec![None; column.len()])[target] = own;
            }
            if let Some(lines) = &mut own_lines {
                lines[target] = self.frame.line(row);
            }
        }
        Ok(())
    }

    fn note_censoring(&self, series: &Series) {
        for (name, cells) in &series.censoring {
            let cells = cells.iter().zip(&series.columns[name]);
            let limits = cells.filter_map(|(&cell, &limit)| Some((cell?, limit)));
            self.note(format!(
                "`{name}` is censored: it is known only to be {}.",
                censoring_in_words(limits)
            ));
        }
    }

    /// Rounds the columns that the study names, but not their limits. Halves go to the even side, which adds no bias.
    fn round(&self, series: &mut Series) {
        for name in &self.mapping.round.0 {
            let censoring = series.censoring.get(name);
            let values = series.columns.get_mut(name).into_iter().flatten();
            let mut rounded = 0;
            for (row, value) in values.enumerate() {
                if value.fract().abs() > 0.0 && censoring.is_none_or(|cells| cells[row].is_none()) {
                    // Adding zero makes -0 into 0.
                    *value = value.round_ties_even() + 0.0;
                    rounded += 1;
                }
            }
            if rounded > 0 {
                self.note(format!(
                    "Rounded to whole numbers, as asked: {} of `{name}`.",
                    count(rounded, "value")
                ));
            }
        }
    }

    fn drop_empty_columns(&self, series: &mut Series) -> Result<()> {
        let rows = series.rows();
        let names = series.columns.keys().cloned().collect::<Vec<_>>();
        for name in names {
            match series.columns[&name]
                .iter()
                .filter(|value| value.is_nan())
                .count()
            {
                0 => {}
                // Most rows give no dose, and a replicate may have none.
                _ if self.wanted.doses.contains(&name) => {}
                missing if missing < rows || is_set_earlier(series, &name) => self.note(format!(
                    "`{name}` is missing in {missing} of {}.",
                    count(rows, "row")
                )),
                _ if self.wanted.required.contains(&name) || series.columns.len() == 1 => {
                    return Err(Error::new(format!(
                        "the column for `{name}` has no values in the rows that are used."
                    )));
                }
                _ => {
                    series.columns.shift_remove(&name);
                    self.note(format!("`{name}` has no values, so it is not used."));
                }
            }
        }
        Ok(())
    }
}

fn tracks(layout: &Layout, times: &Times) -> Vec<Track> {
    let mut tracks = Vec::new();
    for source in &layout.sources {
        let track = Track {
            replicate: source.replicate,
            block: times.block_of(source.column),
            label: source.label,
        };
        let rides_on_others = layout.variables.is_some() && source.label.is_none();
        if !rides_on_others && !tracks.contains(&track) {
            tracks.push(track);
        }
    }
    tracks
}

fn before_start(line: u32, time: f64, start: f64) -> Error {
    ask(
        format!("line {line} is at time {time}, before the `start` of {start}."),
        [
            set("Leave out the earlier rows", &["from"], start),
            set("Start at this row", &["start"], time),
        ],
    )
}

/// Whether a column with no values is like an input that was set before the window, and beside which others were measured.
fn is_set_earlier(series: &Series, name: &str) -> bool {
    let is_earlier = |cell: &LeftOut| {
        let first_row = series.groups[cell.group].rows.start;
        series
            .times
            .as_ref()
            .is_some_and(|times| cell.time < times[first_row])
    };
    let mut own = series.left_out.iter().filter(|cell| cell.column == name);
    let mut values = series.columns.values().flatten();
    own.any(|cell| cell.reason == Exclusion::Window && is_earlier(cell))
        && values.any(|value| !value.is_nan())
}
