//! A workbook's cell as the text that a CSV file of the same table would hold. Dates are written in ISO form.

use super::cell;
use super::dates::DAY;
use calamine::Data;

/// In days. A time of day that is larger than this belongs to a date, though its format may not show it.
const LONGEST_DURATION: f64 = 3650.0;
/// In days since 1900. Later dates have years of five digits.
const LAST_DATE: f64 = 3e6;

/// What a cell's format shows of a date or a time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Date,
    /// A clock, by its first field.
    Hours,
    Minutes,
    Seconds,
}

impl Shown {
    /// From a format code such as `mm:ss`. An `m` is minutes only beside hours or seconds, or in brackets.
    pub fn of(code: &str) -> Self {
        let code = code.to_ascii_lowercase();
        let unquoted: String = code.split('"').step_by(2).collect();
        // Brackets also hold colours and languages.
        let is_elapsed = |part: &str| part.bytes().all(|letter| b"hms".contains(&letter));
        let parts = unquoted.split(['[', ']']).enumerate();
        let parts = parts.filter(|&(index, part)| index % 2 == 0 || is_elapsed(part));
        let fields: String = parts.map(|(_, part)| part).collect();
        let has = |letter| fields.contains(letter);
        if has('d') || has('y') {
            Self::Date
        } else if has('h') {
            Self::Hours
        } else if has('m') && (has('s') || code.contains("[m")) {
            Self::Minutes
        } else if has('s') {
            Self::Seconds
        } else {
            Self::Date
        }
    }
}

pub fn text_of(value: &Data, shown: Shown) -> String {
    match value {
        Data::Empty => String::new(),
        Data::Int(number) => number.to_string(),
        Data::Float(number) => number.to_string(),
        Data::Bool(truth) => truth.to_string(),
        Data::Error(error) if cell::is_missing(&error.to_string()) => error.to_string(),
        Data::Error(_) => "#N/A".into(),
        Data::String(text) | Data::DateTimeIso(text) => text.clone(),
        Data::DurationIso(text) => iso_seconds(text).map_or(text.clone(), |it| clock(it, shown)),
        Data::DateTime(moment) => {
            let days = moment.as_f64();
            let is_clock = shown != Shown::Date && days < LONGEST_DURATION;
            if !(0.0..LAST_DATE).contains(&days) {
                days.to_string()
            } else if is_clock || moment.is_duration() || days < 1.0 {
                clock(days * DAY, shown)
            } else {
                date(moment.to_ymd_hms_milli())
            }
        }
    }
}

fn date(fields: (u16, u8, u8, u8, u8, u8, u16)) -> String {
    match fields {
        (year, month, day, 0, 0, 0, 0) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, milli) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
    }
}

/// The first field runs on past 24 hours or 60 minutes, where the sheet would show it starting again.
fn clock(seconds: f64, shown: Shown) -> String {
    let milliseconds = (seconds.abs() * 1000.0).round() as u64;
    let sign = if seconds < 0.0 { "-" } else { "" };
    let minutes = milliseconds / 60_000;
    let rest = (milliseconds % 60_000) as f64 / 1000.0;
    match shown {
        Shown::Seconds => format!("{sign}{}", milliseconds as f64 / 1000.0),
        Shown::Minutes => format!("{sign}{minutes}:{rest:02}"),
        Shown::Hours | Shown::Date => {
            format!("{sign}{}:{:02}:{rest:02}", minutes / 60, minutes % 60)
        }
    }
}

/// The length of a duration such as `PT36H05M00S`.
fn iso_seconds(text: &str) -> Option<f64> {
    let parts = text
        .strip_prefix("PT")?
        .split_inclusive(['H', 'M', 'S'])
        .map(|part| {
            let mut units = [('H', 3600.0), ('M', 60.0), ('S', 1.0)].into_iter();
            units.find_map(|(letter, seconds)| {
                Some(part.strip_suffix(letter)?.parse::<f64>().ok()? * seconds)
            })
        });
    parts.sum()
}
