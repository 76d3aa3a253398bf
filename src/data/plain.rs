//! A reader of plain tables alone, for the poster, whose download the whole reader would enlarge by a third.
//!
//! A plain table is UTF-8 text with one line of headers, and then rows in order of time, replicate after replicate. It
//! gives the series that [`super::read`] does, without notes or questions. Wherever that would guess, this declines.

use super::nonmem::Nonmem;
use super::{AtEvents, Group, Mapping, Series, Wanted, Word, Words, cell, names};
use crate::table::{Calendar, Date};
use serde::Deserialize;
use std::collections::BTreeMap;

const DELIMITERS: [char; 3] = ['\t', ';', ','];
/// Under a header such as `week`, a longer number may hold a year too.
const LONGEST_PERIOD: usize = 3;

/// The keys of a [`Mapping`] that only name columns and a start.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlainMapping {
    time: Option<Words>,
    group: Option<Words>,
    columns: BTreeMap<String, Words>,
    start: Option<Word>,
    at_events: Option<AtEvents>,
}

impl From<PlainMapping> for Mapping {
    fn from(plain: PlainMapping) -> Self {
        Self {
            time: plain.time,
            group: plain.group,
            columns: plain.columns,
            start: plain.start,
            at_events: plain.at_events,
            ..Self::default()
        }
    }
}

/// Nothing unless the table is plain. The mapping must have been made from a [`PlainMapping`].
pub fn read_plain(bytes: &[u8], mapping: &Mapping, wanted: &Wanted) -> Option<Series> {
    let mut table = PlainTable::of(str::from_utf8(bytes).ok()?)?;
    require(Nonmem::find(&table.headers).is_none())?;
    let mut series = Series {
        lines: table.lines.clone(),
        at_events: mapping.at_events,
        ..Series::default()
    };
    if wanted.timed {
        table.add_times(&mut series, mapping)?;
    }
    table.add_columns(&mut series, mapping, wanted)?;
    table.add_groups(&mut series, mapping, wanted)?;
    let may_matter = |column: usize| {
        let header = &table.headers[column];
        let stands_for = |name: &String| names::replicate_of(name, header).is_some();
        names::is_group(header) || wanted.optional.iter().any(stands_for)
    };
    require(!table.spare().any(may_matter))?;
    Some(series)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn number(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|value: &f64| value.is_finite())
}

struct PlainTable<'a> {
    headers: Vec<String>,
    rows: Vec<Vec<&'a str>>,
    lines: Vec<u32>,
    /// The columns that are in use.
    taken: Vec<usize>,
}

impl<'a> PlainTable<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .filter(|(_, line)| !line.trim().is_empty())
            .skip_while(|(_, line)| line.starts_with('#'));
        let (_, first) = lines.next()?;
        let delimiter = DELIMITERS.into_iter().find(|&it| first.contains(it));
        let cells = |line: &'a str| -> Vec<&'a str> {
            let cells = line.split(delimiter.unwrap_or(','));
            cells.map(|cell| cell.trim().trim_matches('"')).collect()
        };
        let mut table = Self {
            headers: cells(first).into_iter().map(Into::into).collect(),
            rows: Vec::new(),
            lines: Vec::new(),
            taken: Vec::new(),
        };
        for (number, line) in lines {
            let row = cells(line);
            require(row.len() == table.headers.len() && !line.starts_with('#'))?;
            table.rows.push(row);
            table.lines.push(number);
        }
        (!table.rows.is_empty()).then_some(table)
    }

    fn spare(&self) -> impl Iterator<Item = usize> {
        (0..self.headers.len()).filter(|column| !self.taken.contains(column))
    }

    /// The one column that answers to what the study says, or else to `name`.
    fn find(&self, given: Option<&Words>, name: &str) -> Option<usize> {
        let header = given.map_or(Some(name), |it| only(it.0.iter().map(String::as_str)))?;
        only(names::nearest(header, &self.headers).into_iter())
    }

    /// A column's cells, unless it is in use already.
    fn take(&mut self, column: usize) -> Option<Vec<&'a str>> {
        require(!self.taken.contains(&column))?;
        self.taken.push(column);
        Some(self.rows.iter().map(|row| row[column]).collect())
    }

    fn add_times(&mut self, series: &mut Series, mapping: &Mapping) -> Option<()> {
        let column = match &mapping.time {
            None => only(self.spare().filter(|&it| names::is_time(&self.headers[it])))?,
            given => self.find(given.as_ref(), "")?,
        };
        let cells = self.take(column)?;
        let header = &self.headers[column];
        series.calendar = Date::parse(cells[0]).map(|origin| Calendar { origin });
        series.is_dated = series.calendar.is_some();
        let time = |cell: &&str| match series.calendar {
            Some(calendar) => Some(calendar.time(Date::parse(cell)?)),
            None => number(cell),
        };
        let may_be_dates = names::is_date(header)
            || (names::period(header).is_some()
                && cells.iter().any(|it| it.len() > LONGEST_PERIOD));
        let times: Vec<f64> = cells.iter().map(time).collect::<Option<_>>()?;
        // Dates count from the earliest, which must be the first.
        let is_from_first = times.iter().all(|&time| time >= 0.0);
        require(if series.is_dated {
            is_from_first
        } else {
            !may_be_dates
        })?;
        series.times = Some(times);
        series.titles.insert("time".into(), header.clone());
        Some(())
    }

    fn add_columns(
        &mut self,
        series: &mut Series,
        mapping: &Mapping,
        wanted: &Wanted,
    ) -> Option<()> {
        for name in wanted.required.iter().chain(&wanted.optional) {
            let given = mapping.columns.get(name);
            let is_absent = given.is_none() && names::nearest(name, &self.headers).is_empty();
            if series.columns.contains_key(name) || (is_absent && !wanted.required.contains(name)) {
                continue;
            }
            let column = self.find(given, name)?;
            let value = |cell: &str| number(cell).or(cell::is_missing(cell).then_some(f64::NAN));
            let values = self.take(column)?.into_iter().map(value);
            let values: Vec<f64> = values.collect::<Option<_>>()?;
            require(values.iter().any(|value| !value.is_nan()))?;
            series.columns.insert(name.clone(), values);
            let title = self.headers[column].clone();
            series.titles.insert(name.clone(), title);
        }
        require(!series.columns.is_empty())
    }

    /// The label of each row, from the one column that tells replicates apart. They are blank if there is none.
    fn labels(&mut self, mapping: &Mapping, wanted: &Wanted) -> Option<Vec<&'a str>> {
        let is_replicate = |&column: &usize| names::is_replicate(&self.headers[column]);
        let column = match (&mapping.group, &wanted.factors[..]) {
            (Some(given), []) => self.find(Some(given), "")?,
            (None, [factor]) => self.find(mapping.columns.get(factor), factor)?,
            (None, []) => match only(self.spare().filter(is_replicate)) {
                Some(column) if wanted.timed => column,
                _ => return Some(vec![""; self.rows.len()]),
            },
            _ => return None,
        };
        self.take(column)
            .filter(|labels| !labels.iter().any(|it| cell::is_missing(it)))
    }

    fn add_groups(
        &mut self,
        series: &mut Series,
        mapping: &Mapping,
        wanted: &Wanted,
    ) -> Option<()> {
        let start = match (mapping.start_time(), series.calendar) {
            (None, _) => None,
            (Some(Word(word)), None) => Some(number(word)?),
            (Some(Word(word)), Some(calendar)) => {
                Some(number(word).or_else(|| Some(calendar.time(Date::parse(word)?)))?)
            }
        };
        let mut first = 0;
        for labels in self.labels(mapping, wanted)?.chunk_by(|a, b| a == b) {
            let rows = first..first + labels.len();
            let times = series.times.as_ref().map(|times| &times[rows.clone()]);
            let earliest = times.map_or(0.0, |times| times[0]);
            let start = start.unwrap_or(earliest);
            require(start <= earliest && times.is_none_or(|it| it.is_sorted_by(|a, b| a < b)))?;
            // Labels that follow one another in time may be phases of one series.
            let is_restart = |all: &Vec<f64>| first == 0 || earliest <= all[first - 1];
            require(series.times.as_ref().is_none_or(is_restart))?;
            require(series.groups.iter().all(|group| group.name != labels[0]))?;
            first = rows.end;
            let name = labels[0].into();
            series.groups.push(Group { name, rows, start });
        }
        require(series.groups.len() > 1 || series.groups[0].name.is_empty())?;
        for factor in &wanted.factors {
            let levels = series.groups.iter().map(|group| group.name.clone());
            series.levels.insert(factor.clone(), levels.collect());
        }
        Some(())
    }
}
