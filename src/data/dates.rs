//! Dates and clock times as seconds. No time zone of the machine is used: a date without an offset is taken as written.

use super::DateOrder::{self, Dmy, Mdy, Ymd};
use jiff::civil::{Date, date};
use jiff::fmt::strtime::BrokenDownTime;

pub const DAY: f64 = 86_400.0;
const EPOCH: Date = date(1970, 1, 1);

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
        let (mut parts, used) = BrokenDownTime::parse_prefix(self.0, cell).ok()?;
        if self.0.contains("%V") {
            parts.set_weekday(Some(jiff::civil::Weekday::Monday));
        } else if parts.day().is_none() && !self.0.contains("%j") {
            parts.set_day(Some(1)).ok()?;
        }
        // `%Y` would also take the 24 of 01/02/24.
        let day = parts.to_date().ok().filter(|day| day.year() >= 1000)?;
        let time = match cell.get(used..)? {
            "" => 0.0,
            rest => time_of_day(rest.strip_prefix(['T', ' ', ',', '_'])?.trim_start())?,
        };
        Some(day.duration_since(EPOCH).as_secs_f64() + time)
    }

    pub fn has_short_year(self) -> bool {
        self.0.contains("%y")
    }
}

pub fn is_date(cell: &str) -> bool {
    (6..50).contains(&cell.len()) && FORMATS.iter().any(|format| format.seconds(cell).is_some())
}

/// Seconds from midnight UTC, for a clock time that may end in an offset.
fn time_of_day(text: &str) -> Option<f64> {
    let text = ["Z", "UTC", "GMT"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text);
    let (time, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let parse = |format| Some(BrokenDownTime::parse(format, offset).ok()?.offset()?.seconds());
    let offset = if offset.is_empty() { 0 } else { ["%:z", "%z", "%:::z"].into_iter().find_map(parse)? };
    Some(clock(time.trim_end()).filter(|&seconds| seconds <= DAY)? - f64::from(offset))
}

/// The seconds in `h:mm` or `h:mm:ss`. Hours may pass 24, as on a stopwatch.
pub fn clock(cell: &str) -> Option<f64> {
    let (digits, half) = cell.split_at(cell.find(['a', 'A', 'p', 'P']).unwrap_or(cell.len()));
    let field =
        |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit()).then(|| text.parse::<f64>().ok())?;
    let (hours, rest) = digits.trim_end().split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let (hours, minutes, seconds) = (field(hours)?, field(minutes)?, field(seconds)?);
    let hours = match half.to_ascii_lowercase().as_str() {
        "" => hours,
        "am" if hours <= 12.0 => hours % 12.0,
        "pm" if hours <= 12.0 => hours % 12.0 + 12.0,
        _ => return None,
    };
    (hours < 1e9 && minutes < 60.0 && seconds < 61.0).then_some(hours * 3600.0 + minutes * 60.0 + seconds)
}

/// The moment in ISO form, with its time if it has one.
pub fn written(seconds: f64) -> String {
    let moment = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
    moment.strftime(if seconds % DAY == 0.0 { "%Y-%m-%d" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
}
