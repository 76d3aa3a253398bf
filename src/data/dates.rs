//! Dates and clock times as seconds. No time zone of the machine is used: a date without an offset is taken as written.

use super::DateOrder::{self, Dmy, Mdy, Ymd};
use super::date_parts;
use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, NaiveDate, Weekday};

pub const DAY: f64 = 86_400.0;
/// In bytes: from `1/2/24` to a weekday and a month in full, with a time and its offset.
const DATE_LENGTHS: std::ops::Range<usize> = 6..50;
/// No stopwatch shows so many, and their seconds would lose their fractions.
const TOO_MANY_HOURS: f64 = 1e9;

/// A way of writing a date, and the order that it implies if another order could look the same.
#[derive(Clone, Copy)]
pub struct Format(&'static str, pub Option<DateOrder>);

pub const ISO: Format = Format("%Y-%m-%d", None);
/// This looks like a number, so it is tried only under a header that says it is a date.
pub const COMPACT: Format = Format("%Y%m%d", None);

pub const ORDINAL: Format = Format("%Y-%j", None);

#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    ISO, Format("%Y/%m/%d", None), Format("%Y.%m.%d", None), Format("%Y年%m月%d日", None), Format("%Y-%b-%d", None),
    Format("%d/%m/%Y", Some(Dmy)), Format("%d.%m.%Y", Some(Dmy)), Format("%d-%m-%Y", Some(Dmy)),
    Format("%d/%m/%y", Some(Dmy)), Format("%d.%m.%y", Some(Dmy)), Format("%d-%m-%y", Some(Dmy)),
    Format("%m/%d/%Y", Some(Mdy)), Format("%m-%d-%Y", Some(Mdy)), Format("%m/%d/%y", Some(Mdy)),
    Format("%m-%d-%y", Some(Mdy)), Format("%y-%m-%d", Some(Ymd)), Format("%y/%m/%d", Some(Ymd)),
    Format("%d %b %Y", None), Format("%d %B %Y", None), Format("%d-%b-%Y", None), Format("%d-%b-%y", None),
    Format("%d/%b/%Y", None), Format("%d %b %y", None), Format("%b %d, %Y", None), Format("%B %d, %Y", None),
    Format("%b %d %Y", None), Format("%B %d %Y", None), Format("%Y-%B-%d", None), Format("%a %d %b %Y", None),
    Format("%a, %d %b %Y", None), Format("%A, %B %d, %Y", None), Format("%A, %d %B %Y", None),
    Format("%Y-%m", None), Format("%Y/%m", None), Format("%m/%Y", None), Format("%Y-%b", None), Format("%Y-%B", None),
    Format("%b %Y", None), Format("%B %Y", None), Format("%b-%Y", None), Format("%G-W%V", None),
];

impl Format {
    /// Seconds since 1970. A month or a week stands for its first day.
    pub fn seconds(self, cell: &str) -> Option<f64> {
        let (mut parts, rest) = parse_start(self.0, cell)?;
        if self.0.contains("%V") {
            parts.set_weekday(Weekday::Mon).ok()?;
        } else if parts.day().is_none() && !self.0.contains("%j") {
            parts.set_day(1).ok()?;
        }
        // POSIX puts the turn of the century a year before chrono does.
        if parts.year_mod_100() == Some(69) {
            parts.set_year_div_100(19).ok()?;
        }
        // `%Y` would also take the 24 of 01/02/24.
        let day = parts
            .to_naive_date()
            .ok()
            .filter(|day| (1000..=9999).contains(&day.year()))?;
        let time = match rest {
            "" => 0.0,
            rest => time_of_day(rest.strip_prefix(['T', ' ', ',', '_'])?.trim_start())?,
        };
        Some(midnight(day) + time)
    }

    pub fn has_short_year(self) -> bool {
        self.0.contains("%y")
    }
}

/// The fields at the start of a text, and the rest of it.
fn parse_start<'a>(format: &str, text: &'a str) -> Option<(Parsed, &'a str)> {
    let mut parts = Parsed::new();
    let rest = parse_and_remainder(&mut parts, text, StrftimeItems::new(format)).ok()?;
    Some((parts, rest))
}

/// In seconds since 1970.
pub fn midnight(day: NaiveDate) -> f64 {
    f64::from(day.to_epoch_days()) * DAY
}

/// Part of a date counts if a letter in it says so, as in `2024Q1` or `10-Mar`.
pub fn is_date(cell: &str) -> bool {
    let is_whole = DATE_LENGTHS.contains(&cell.len())
        && FORMATS.iter().any(|format| format.seconds(cell).is_some());
    is_whole
        || date_parts::of_year(cell).is_some_and(|part| part.period.is_some())
        || date_parts::pair(split_time(cell).0).is_some_and(|pair| pair.month_at.is_some())
}

/// What comes before any time of day, and that time in seconds.
pub fn split_time(cell: &str) -> (&str, f64) {
    let split = || {
        let (date, _) = cell[..cell.find(':')?].rsplit_once(' ')?;
        Some((date, time_of_day(&cell[date.len() + 1..])?))
    };
    split().unwrap_or((cell, 0.0))
}

/// Seconds from midnight UTC, for a clock time that may end in an offset.
fn time_of_day(text: &str) -> Option<f64> {
    let text = ["Z", "UTC", "GMT"]
        .iter()
        .find_map(|zone| text.strip_suffix(zone))
        .unwrap_or(text);
    let (time, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let parse = || {
        parse_start("%#z", offset)
            .filter(|(_, rest)| rest.is_empty())?
            .0
            .offset()
    };
    let offset = if offset.is_empty() { 0 } else { parse()? };
    Some(clock(time.trim_end()).filter(|&seconds| seconds <= DAY)? - f64::from(offset))
}

/// The seconds in `h:mm` or `h:mm:ss`. Hours may pass 24, as on a stopwatch.
pub fn clock(cell: &str) -> Option<f64> {
    let (digits, half) = cell.split_at(cell.find(['a', 'A', 'p', 'P']).unwrap_or(cell.len()));
    let field = |text: &str| {
        text.starts_with(|letter: char| letter.is_ascii_digit())
            .then(|| text.parse::<f64>().ok())?
    };
    let (hours, rest) = digits.trim_end().split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let hours = field(hours)?;
    let minutes = field(minutes)?;
    let seconds = field(seconds)?;
    let hours = match half.to_ascii_lowercase().as_str() {
        "" => hours,
        "am" if hours <= 12.0 => hours % 12.0,
        "pm" if hours <= 12.0 => hours % 12.0 + 12.0,
        _ => return None,
    };
    (hours < TOO_MANY_HOURS && minutes < 60.0 && seconds < 61.0)
        .then_some(hours * 3600.0 + minutes * 60.0 + seconds)
}
