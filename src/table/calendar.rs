//! Dates, and the calendar that ties a study's times to them. No time zone of the machine is used.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Timelike};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::RangeInclusive;

const DAY: f64 = 86_400.0;
/// The years that ISO 8601 writes with four digits and no padding.
const YEARS: RangeInclusive<i32> = 1000..=9999;

/// A moment, in seconds since 1970 began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Date(pub f64);

/// With dated data, a time is a number of days since `origin`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calendar {
    pub origin: Date,
}

impl Date {
    /// Reads `2020-03-23`, which may go on with a time such as `T09:30` and an offset from UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let (day, seconds) = match text.trim().split_once(['T', ' ']) {
            Some((day, time)) => (day, time_of_day(time)?),
            None => (text.trim(), 0.0),
        };
        let [year, month, day] = fields(day, '-')?[..] else {
            return None;
        };
        let day = NaiveDate::from_ymd_opt(year as i32, month, day)?;
        YEARS
            .contains(&day.year())
            .then(|| Self(Self::of(day).0 + seconds))
    }

    /// The start of a day.
    pub fn of(day: NaiveDate) -> Self {
        Self(f64::from(day.to_epoch_days()) * DAY)
    }

    /// To the nearest second. Nothing unless its year has four digits.
    pub fn civil(self) -> Option<NaiveDateTime> {
        let moment = DateTime::from_timestamp(self.0.round() as i64, 0)?.naive_utc();
        (self.0.is_finite() && YEARS.contains(&moment.year())).then_some(moment)
    }

    pub fn is_midnight(self) -> bool {
        self.0.round() % DAY == 0.0
    }

    /// `2020-03-23`, or nothing for a moment that has no such form.
    pub fn day(self) -> String {
        let text = |it: NaiveDateTime| format!("{}-{:02}-{:02}", it.year(), it.month(), it.day());
        self.civil().map(text).unwrap_or_default()
    }

    /// The day and the time to the second, with `separator` between them.
    pub fn day_and_time(self, separator: char) -> String {
        let text = |it: NaiveDateTime| {
            let time = format!("{:02}:{:02}:{:02}", it.hour(), it.minute(), it.second());
            format!("{}{separator}{time}", self.day())
        };
        self.civil().map(text).unwrap_or_default()
    }
}

/// Whole numbers between separators. They are read by hand, since chrono's parser would add 10 KB to the first download.
fn fields(text: &str, separator: char) -> Option<Vec<u32>> {
    let is_digits = |field: &str| field.bytes().all(|byte| byte.is_ascii_digit());
    let number = |field: &str| field.parse().ok().filter(|_| is_digits(field));
    text.split(separator).map(number).collect()
}

/// Seconds from midnight UTC.
fn time_of_day(text: &str) -> Option<f64> {
    let (clock, zone) = text.split_at(text.find(['Z', '+', '-']).unwrap_or(text.len()));
    let (whole, fraction) = clock.split_at(clock.find('.').unwrap_or(clock.len()));
    let seconds = match fields(whole.trim_start(), ':')?[..] {
        [hour @ ..24, minute @ ..60] if fraction.is_empty() => 3600 * hour + 60 * minute,
        [hour @ ..24, minute @ ..60, second @ ..=60] => 3600 * hour + 60 * minute + second,
        _ => return None,
    };
    let fraction: f64 = match fraction {
        "" => 0.0,
        fraction if fraction.contains(['e', 'E']) => return None,
        fraction => fraction.parse().ok()?,
    };
    Some(f64::from(seconds) + fraction - offset(zone)?)
}

/// How many seconds a zone such as `+01:00` or `-0330` is ahead of UTC.
fn offset(zone: &str) -> Option<f64> {
    if matches!(zone, "" | "Z") {
        return Some(0.0);
    }
    let digits = zone.strip_prefix(['+', '-'])?;
    let (hours, minutes) = match fields(digits, ':')?[..] {
        [both] if digits.len() == 4 => (both / 100, both % 100),
        [hours, minutes] => (hours, minutes),
        _ => return None,
    };
    let sign = if zone.starts_with('-') { -1.0 } else { 1.0 };
    (hours < 24 && minutes < 60).then(|| sign * f64::from(3600 * hours + 60 * minutes))
}

/// In ISO form, with its time if it has one.
impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_midnight() {
            true => out.write_str(&self.day()),
            false => out.write_str(&self.day_and_time(' ')),
        }
    }
}

impl Calendar {
    pub fn time(self, date: Date) -> f64 {
        (date.0 - self.origin.0) / DAY
    }

    pub fn date(self, time: f64) -> Date {
        Date(self.origin.0 + time * DAY)
    }

    /// The date of a time, in a form that a study and a model accept.
    pub fn text(self, time: f64) -> String {
        self.date(time).to_string()
    }

    /// The dates of a column of times. All have a time of day if any needs one, so that a reader can parse them alike.
    pub(super) fn column(self, times: &[f64]) -> Vec<String> {
        let dates = times.iter().map(|&time| self.date(time));
        let has_time = |date: Date| !date.is_midnight() && date.civil().is_some();
        match dates.clone().any(has_time) {
            true => dates.map(|date| date.day_and_time('T')).collect(),
            false => dates.map(Date::day).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_and_written_in_iso_form() {
        let rewritten = |text| Date::parse(text).map(|date| date.to_string());
        for (text, written) in [
            ("2020-02-29", "2020-02-29"),
            ("1665-9-7", "1665-09-07"),
            ("2020-03-23T09:30", "2020-03-23 09:30:00"),
            ("1969-12-31 23:59:59Z", "1969-12-31 23:59:59"),
            ("2020-03-23T00:30:00+01:00", "2020-03-22 23:30:00"),
            ("2020-03-23T00:30:00.75-0330", "2020-03-23 04:00:01"),
        ] {
            assert_eq!(rewritten(text).as_deref(), Some(written));
        }
        for text in [
            "2021-02-29",
            "23-03-20",
            "2020-03-23 x",
            "2020",
            "09:30",
            "2020-03-23T24:00",
            "2020-03-23T09:30+1",
        ] {
            assert_eq!(rewritten(text), None, "{text}");
        }
    }

    #[test]
    fn a_column_has_one_form_and_no_date_where_there_is_none() {
        let origin = Date::parse("2020-02-28").unwrap();
        let column = |times: &[f64]| Calendar { origin }.column(times);
        assert_eq!(
            column(&[2.0 - 1e-12, f64::NAN, 1e30]),
            ["2020-03-01", "", ""]
        );
        assert_eq!(
            column(&[0.0, 1.25]),
            ["2020-02-28T00:00:00", "2020-02-29T06:00:00"]
        );
    }
}
