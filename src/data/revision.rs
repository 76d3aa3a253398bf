//! How a new file stands to the one that it replaces: which columns they share, and which rows.

use super::Decimal;
use super::cell;
use super::frame::Frame;
use super::names;
use std::collections::BTreeMap;
use xxhash_rust::xxh3::Xxh3;

/// The rows of a table by a hash of their cells in the shared columns, omitted rows included.
type Rows = BTreeMap<u64, Vec<usize>>;

pub struct Comparison<'a> {
    pub old: &'a Frame,
    pub new: &'a Frame,
    /// The columns with one title in both: in the old, and in the new.
    shared: [Vec<usize>; 2],
    old_rows: Rows,
    new_rows: Rows,
    /// Each old row after its line, in order.
    old_lines: Vec<(u32, usize)>,
    /// Whether the new file is the old one corrected, extended or cut, and not other data.
    pub is_revision: bool,
}

impl<'a> Comparison<'a> {
    pub fn of(old: &'a Frame, new: &'a Frame) -> Self {
        let keys = |frame: &Frame| -> Vec<String> {
            let title = |column| names::key(&frame.title(column));
            (0..headed_width(frame)).map(title).collect()
        };
        let new_keys = keys(new);
        let pairs = keys(old)
            .into_iter()
            .enumerate()
            .filter_map(|(column, key)| {
                Some((column, new_keys.iter().position(|other| *other == key)?))
            });
        let shared: [Vec<usize>; 2] = <(Vec<_>, Vec<_>)>::from_iter(pairs).into();
        let old_rows = rows_by_hash(old, &shared[0]);
        let new_rows = rows_by_hash(new, &shared[1]);
        let mut old_lines: Vec<_> = old_rows
            .values()
            .flatten()
            .map(|&row| (old.grid.line(row), row))
            .collect();
        old_lines.sort_unstable();
        let common = old_rows.keys().filter(|hash| new_rows.contains_key(hash));
        // Any two tables may have the same times.
        let is_measured = |&column: &usize| {
            old.is_numeric(column)
                && !old.is_time(column)
                && (column > 0 || old.width() == 1 || !old.is_headless())
        };
        let is_revision = shared[0].iter().any(is_measured)
            && 2 * common.count() > old_rows.len().min(new_rows.len());
        Self {
            old,
            new,
            shared,
            old_rows,
            new_rows,
            old_lines,
            is_revision,
        }
    }

    pub fn has_same_columns(&self) -> bool {
        self.shared[0].len() == headed_width(self.old) && !self.has_new_columns()
    }

    pub fn has_new_columns(&self) -> bool {
        self.shared[1].len() < headed_width(self.new)
    }

    /// Whether a word of the study names a column with the same header in both. A position alone says too little.
    pub fn names_same_column(&self, word: &str) -> bool {
        let headers = |frame: &Frame| -> Vec<String> {
            let header = |column: usize| names::key(&frame.headers[column]);
            frame.find(word).into_iter().map(header).collect()
        };
        let old = headers(self.old);
        let is_named = old.iter().all(|header| !header.is_empty());
        !old.is_empty() && old == headers(self.new) && (is_named || self.is_revision)
    }

    /// The line of the new file that holds what this line of the old one did.
    pub fn line_now(&self, line: u32) -> Option<u32> {
        let first = self.old_lines.partition_point(|&(own, _)| own < line);
        let rows = self.old_lines[first..]
            .iter()
            .take_while(|&&(own, _)| own == line);
        let lines = rows.map(|&(_, row)| self.lines_like(row));
        let lines =
            lines.reduce(|all, own| all.into_iter().filter(|it| own.contains(it)).collect())?;
        match lines[..] {
            _ if lines.contains(&line) => Some(line),
            [only] => Some(only),
            _ => None,
        }
    }

    fn lines_like(&self, row: usize) -> Vec<u32> {
        let rows = self.new_rows.get(&hash(self.old, row, &self.shared[0]));
        let lines = rows.into_iter().flatten();
        lines.map(|&row| self.new.grid.line(row)).collect()
    }

    /// Whether a row of the new file's grid was in the old one.
    pub fn was_there(&self, row: usize) -> bool {
        self.old_rows
            .contains_key(&hash(self.new, row, &self.shared[1]))
    }

    /// The rows of data that each file has exactly once: their places among the old rows, and among the new.
    pub fn common_rows(&self) -> impl Iterator<Item = [usize; 2]> {
        self.old_rows.iter().filter_map(|(hash, rows)| {
            let (&[old], &[new]) = (&rows[..], &self.new_rows.get(hash)?[..]) else {
                return None;
            };
            let old = self.old.rows.binary_search(&old).ok()?;
            Some([old, self.new.rows.binary_search(&new).ok()?])
        })
    }
}

/// The width without the columns that only a row with a cell too many has.
fn headed_width(frame: &Frame) -> usize {
    let last = frame.headers.iter().rposition(|header| !header.is_empty());
    last.map_or(frame.grid.filled(frame.rows[0]), |last| last + 1)
}

fn rows_by_hash(frame: &Frame, columns: &[usize]) -> Rows {
    let mut rows = Rows::new();
    for &row in frame.rows.iter().chain(&frame.omitted) {
        rows.entry(hash(frame, row, columns)).or_default().push(row);
    }
    rows
}

/// Saving a table again may turn 1.50 into 1.5, which changes nothing. A stray cell at the end of a row counts.
fn hash(frame: &Frame, row: usize, columns: &[usize]) -> u64 {
    let mut hasher = Xxh3::new();
    let strays = headed_width(frame)..frame.grid.filled(row);
    for column in columns.iter().copied().chain(strays) {
        let text = frame.grid.cell(row, column);
        match cell::number(text, Decimal::Point).or_else(|| cell::number(text, Decimal::Comma)) {
            Some(number) => hasher.update(&number.to_le_bytes()),
            None => hasher.update(text.as_bytes()),
        }
        hasher.update(b"\0");
    }
    hasher.digest()
}
