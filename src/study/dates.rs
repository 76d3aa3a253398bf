//! The dates that a study gives in place of times. They wait for the data, whose calendar turns them into times.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::table::{Calendar, Date};
use serde::Serialize;
use toml_edit::{Array, Item, Table, Value};

/// The sections and keys that take a time. The reader takes care of those that choose rows of a file.
const KEYS: [[&str; 2]; 9] = [
    ["simulate", "until"],
    ["infer", "until"],
    ["infer", "train"],
    ["infer", "train_until"],
    ["learn", "until"],
    ["learn", "train"],
    ["learn", "train_until"],
    ["data", "until"],
    ["data", "times"],
];

/// Each key that holds dates, with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dates(Vec<([&'static str; 2], Vec<Date>)>);

impl Dates {
    /// Takes the dates out of a study's keys. Each leaves NaN in its place, which no run accepts.
    pub(super) fn take(root: &mut Table) -> Result<Self> {
        let mut dates = Self::default();
        for path @ [section, key] in KEYS {
            let section = root.get_mut(section).and_then(Item::as_table_like_mut);
            let item = section.and_then(|section| section.get_mut(key));
            let Some(value) = item.and_then(Item::as_value_mut) else {
                continue;
            };
            let items: Vec<&Value> = match &*value {
                Value::Array(items) => items.iter().collect(),
                one => vec![one],
            };
            if !items.iter().any(|it| it.is_str() || it.is_datetime()) {
                continue;
            }
            let own: Option<_> = items.into_iter().map(date).collect();
            dates.0.push((path, own.ok_or_else(|| not_a_date(path))?));
            *value = match value.is_array() {
                true => Array::from_iter([f64::NAN]).into(),
                false => f64::NAN.into(),
            };
        }
        Ok(dates)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Empty unless the key holds dates.
    pub fn get(&self, section: &str, key: &str) -> &[Date] {
        let own = self.0.iter().find(|(path, _)| *path == [section, key]);
        own.map_or(&[], |(_, dates)| dates)
    }

    /// The times of a key's dates. Empty unless it holds dates.
    pub(super) fn times(
        &self,
        section: &str,
        key: &str,
        calendar: Option<Calendar>,
    ) -> Result<Vec<f64>> {
        let time = |&date: &Date| match calendar {
            Some(calendar) => Ok(calendar.time(date)),
            None => Err(undated(section, key)),
        };
        self.get(section, key).iter().map(time).collect()
    }

    /// Refuses a run or a training that would end before it began, in dates as it was asked for.
    pub(super) fn check_after_start(&self, series: &Series) -> Result<()> {
        let starts = series.groups.iter().map(|group| group.start);
        let Some((calendar, start)) = series.calendar.zip(starts.reduce(f64::min)) else {
            return Ok(());
        };
        for ([section, key], dates) in self.0.iter().filter(|([it, _], _)| *it != "data") {
            if let Some(date) = dates.iter().find(|&&date| calendar.time(date) <= start) {
                return Err(Error::new(format!(
                    "`{key}` under `[{section}]` is {date}, but must be after the start, on {}.",
                    calendar.text(start)
                )));
            }
        }
        Ok(())
    }

    /// Puts the time of a key's date in its place, if that is still waiting for it.
    pub(super) fn fill(
        &self,
        [section, key]: [&str; 2],
        place: &mut Option<f64>,
        calendar: Option<Calendar>,
    ) -> Result<()> {
        if let [time] = self.times(section, key, calendar)?[..]
            && place.is_some_and(f64::is_nan)
        {
            *place = Some(time);
        }
        Ok(())
    }
}

fn date(value: &Value) -> Option<Date> {
    match value {
        Value::Datetime(date) => Date::parse(&date.value().to_string()),
        _ => Date::parse(value.as_str()?),
    }
}

fn not_a_date([section, key]: [&str; 2]) -> Error {
    Error::new(format!(
        "`{key}` under `[{section}]` does not fit: expected a number, or a date such as 2024-01-31."
    ))
    .hint("Write a date as year, month and day. A number has no quotes, and a list holds only one kind.")
}

pub(super) fn undated(section: &str, key: &str) -> Error {
    Error::new(format!(
        "`{key}` under `[{section}]` is a date, but the study has no data with dates."
    ))
    .hint("Give a number, or add dated data. Simulated data have dates if their `start` is one.")
}
