//! The values of the time. Numbers stay as they are; dates become days since the earliest.

use super::cell::{self, Kind};
use super::dates::{self, COMPACT, DAY, FORMATS, Format, ISO, ORDINAL};
use super::question::{self, ask, listed, omit, quoted, set};
use super::reading::Reading;
use super::time_cells::{Resolved, TimeCells};
use super::{
    ClockUnit, DateOrder, Decimal, Mapping, Origin, Word, counts, names, partial_dates, periods,
};
use crate::error::{Error, Result};
use crate::table::{Calendar, Date};
use std::borrow::Cow;
use std::ops::Range;

/// The file's times. Blocks side by side have a time column each; other files have one.
pub struct Times {
    pub blocks: Vec<Block>,
    /// For dates, the moment that is time zero, in seconds since 1970.
    origin: Option<f64>,
    is_clock: bool,
    /// The study's unit for times that are written `h:mm:ss`.
    clock: Option<ClockUnit>,
    /// Each block ends with its time column, rather than beginning with it.
    trail: bool,
}

pub struct Block {
    /// Several when a date is spread over columns, and none for row numbers.
    pub columns: Vec<usize>,
    /// For each row of the frame. NaN where it is missing.
    pub values: Vec<f64>,
    notation: Notation,
}

/// How the cells of a time column are written.
#[derive(Clone, Copy)]
enum Notation {
    RowNumber,
    Number,
    /// A number that stands for a date, and its conversion to seconds since 1970.
    Serial(fn(f64) -> f64),
    Date(Format),
    Clock,
    /// A cell's meaning depends on the others, as that of week 1 after week 52 does.
    Resolved(Kind),
}

impl Notation {
    fn kind(self) -> Kind {
        match self {
            Self::RowNumber | Self::Number => Kind::Number,
            Self::Serial(_) | Self::Date(_) => Kind::Date,
            Self::Clock => Kind::Clock,
            Self::Resolved(kind) => kind,
        }
    }
}

/// How the cells of a date that is spread over columns are put together.
struct Joining {
    separator: &'static str,
    ending: &'static str,
    formats: &'static [Format],
}

// In seconds since 1970. Two-digit years on both sides of these may belong to one century.
const YEAR_1980: f64 = 3652.0 * DAY;
const YEAR_2050: f64 = 29_220.0 * DAY;
const MINUTE: f64 = 60.0;
const HOUR: f64 = 3600.0;
/// A clock that goes back by more hours than this has more likely passed midnight.
const HALF_A_DAY: f64 = 12.0;
/// Spreadsheets count days from 1899-12-30, which is this many before 1970.
const SPREADSHEET_EPOCH: f64 = 25_569.0;
// Under a header such as `date`, what the size of a number says that it is. Each spans the years of likely data.
const SPREADSHEET_DAYS: Range<f64> = 1e4..8e4;
const COMPACT_DATES: Range<f64> = 1e7..3e7;
const UNIX_SECONDS: Range<f64> = 1e8..5e9;
const UNIX_MILLISECONDS: Range<f64> = 1e11..5e12;

impl Times {
    /// For rows without times, which all tie and so keep their order.
    pub fn none(rows: usize) -> Self {
        Self {
            blocks: vec![Block {
                columns: Vec::new(),
                values: vec![0.0; rows],
                notation: Notation::RowNumber,
            }],
            origin: None,
            is_clock: false,
            clock: None,
            trail: false,
        }
    }

    /// The block that a column of measurements is in.
    pub fn block_of(&self, column: usize) -> usize {
        let before = self
            .blocks
            .iter()
            .filter(|block| block.columns.first().is_some_and(|&time| time < column))
            .count();
        if self.trail {
            before.min(self.blocks.len() - 1)
        } else {
            before.saturating_sub(1)
        }
    }

    pub fn is_dated(&self) -> bool {
        self.origin.is_some() || self.is_clock
    }

    pub fn calendar(&self) -> Option<Calendar> {
        let origin = Date(self.origin?);
        Some(Calendar { origin })
    }

    pub fn uses(&self, column: usize) -> bool {
        self.blocks
            .iter()
            .any(|block| block.columns.contains(&column))
    }

    /// The time that a key of the study gives, as a number or a date.
    pub fn moment(&self, key: &str, word: Option<&Word>) -> Result<Option<f64>> {
        let Some(Word(word)) = word else {
            return Ok(None);
        };
        let date = || Some((ISO.seconds(word)? - self.origin?) / DAY);
        let clock = || clock_time(word, self.clock).filter(|_| self.is_clock);
        let time = cell::number(word, Decimal::Point)
            .or_else(date)
            .or_else(clock);
        let wanted = if self.origin.is_some() {
            "a number of days, or a date such as 2024-01-31"
        } else {
            "a number, like the file's times"
        };
        time.map(Some)
            .ok_or_else(|| Error::new(format!("`{key}` must be {wanted}, not {}.", quoted(word))))
    }
}

/// In the unit of its first field, unless that is hours and the study counts in minutes.
fn clock_time(text: &str, unit: Option<ClockUnit>) -> Option<f64> {
    let in_minutes = unit == Some(ClockUnit::Minutes) && text.matches(':').count() == 2;
    Some(dates::clock(text)? / if in_minutes { MINUTE } else { HOUR })
}

impl Mapping {
    /// The study's `start` in seconds since 1970, if it is a date.
    pub fn start_date(&self) -> Option<f64> {
        let Word(word) = self.start_time()?;
        ISO.seconds(word)
            .filter(|_| cell::number(word, Decimal::Point).is_none())
    }
}

impl Reading<'_> {
    /// The times, if they need no question and no sorting.
    pub fn ascending_times(&self) -> Option<Times> {
        let times = self.times(&[]).ok()?;
        let ascends = |block: &Block| block.values.is_sorted_by(|earlier, later| earlier < later);
        matches!(&times.blocks[..], [block] if ascends(block)).then_some(times)
    }

    pub fn times(&self, taken: &[usize]) -> Result<Times> {
        let mut times = Times {
            blocks: Vec::new(),
            origin: None,
            is_clock: false,
            clock: self.mapping.clock,
            trail: false,
        };
        let mut kinds = Vec::new();
        for columns in self.choose_time(taken)? {
            let (values, notation) = self.time_values(&columns)?;
            times.blocks.push(Block {
                columns,
                values,
                notation,
            });
            kinds.push(notation.kind());
        }
        let last = self.frame.kinds.iter().rposition(|kind| kind.is_value());
        times.trail = last.is_some_and(|last| times.uses(last));
        let side = if times.trail { "left" } else { "right" };
        let titles = self.frame.titles(&times.blocks[0].columns);
        let mut note = match times.blocks.len() {
            _ if titles.is_empty() => "The time is the row's number, from 0".into(),
            1 => format!("The time is {}", listed(&titles)),
            blocks => {
                format!("There are {blocks} time columns, each for the columns on its {side}")
            }
        };
        if kinds.iter().any(|&kind| kind != kinds[0]) {
            return Err(
                Error::new("some time columns hold dates and others do not.")
                    .hint("Choose one with `time`."),
            );
        } else if kinds[0] == Kind::Date {
            let earliest = times
                .blocks
                .iter()
                .flat_map(|block| &block.values)
                .fold(f64::INFINITY, |least, &value| least.min(value));
            let origin = match self.mapping.origin {
                None | Some(Origin::First) => earliest,
                Some(Origin::Date(date)) => date.0,
                Some(Origin::Start) => self.mapping.start_date().ok_or_else(|| {
                    Error::new("`origin = \"start\"` needs a date as `start`.")
                        .hint("Give one, such as `start = 2024-01-31`, or remove `origin`.")
                })?,
            };
            for value in times.blocks.iter_mut().flat_map(|block| &mut block.values) {
                *value = (*value - origin) / DAY;
            }
            times.origin = Some(origin);
            note += &format!(", in days since {}", Date(origin));
        } else if kinds[0] == Kind::Clock {
            times.is_clock = true;
            note += match self.mapping.clock {
                Some(ClockUnit::Minutes) => ", in minutes",
                _ => ", in the unit before its first colon",
            };
        }
        self.note(note + ".");
        Ok(times)
    }

    /// The times of a block on the omitted rows, read as those of the other rows were. NaN where that fails.
    pub fn omitted_times(&self, times: &Times, block: &Block) -> Vec<f64> {
        let frame = &self.frame;
        let texts = self.time_texts(&frame.omitted, &block.columns);
        let cells: Vec<&str> = texts.iter().map(|text| &text[..]).collect();
        let numbers = || {
            let used: Vec<&str> = frame.cells(block.columns[0]).collect();
            self.numbers_beside(&used, &cells).into_iter()
        };
        let values: Vec<Option<f64>> = match block.notation {
            Notation::RowNumber => vec![None; cells.len()],
            Notation::Number => numbers().collect(),
            Notation::Serial(seconds) => numbers().map(|number| number.map(seconds)).collect(),
            Notation::Date(format) => cells.iter().map(|cell| format.seconds(cell)).collect(),
            Notation::Clock => cells
                .iter()
                .map(|cell| clock_time(cell, times.clock))
                .collect(),
            Notation::Resolved(_) => {
                return self
                    .resolved_among_others(block)
                    .unwrap_or_else(|| vec![f64::NAN; cells.len()]);
            }
        };
        let since_origin = |value: f64| times.origin.map_or(value, |origin| (value - origin) / DAY);
        values
            .into_iter()
            .map(|value| value.map_or(f64::NAN, since_origin))
            .collect()
    }

    /// The times on the omitted rows, from a reading of the column with those rows in it.
    fn resolved_among_others(&self, block: &Block) -> Option<Vec<f64>> {
        let frame = &self.frame;
        let mut rows = [&frame.rows[..], &frame.omitted].concat();
        rows.sort_unstable();
        let all = self.resolved(&rows, &block.columns).ok()??;
        let unit = if all.kind == Kind::Date { DAY } else { 1.0 };
        let time = |row: &usize| all.values[rows.partition_point(|other| other < row)] / unit;
        let known = block.values.iter().position(|value| !value.is_nan())?;
        let shift = block.values[known] - time(&frame.rows[known]);
        Some(frame.omitted.iter().map(|row| time(row) + shift).collect())
    }

    /// The times on some rows of the grid, if they are in a notation that only the whole column can settle.
    fn resolved(&self, rows: &[usize], columns: &[usize]) -> Result<Option<Resolved>> {
        if columns.is_empty() || self.mapping.dates == Some(DateOrder::Numbers) {
            return Ok(None);
        }
        let cells = TimeCells {
            frame: &self.frame,
            mapping: self.mapping,
            columns,
            rows,
            texts: self.time_texts(rows, columns),
        };
        let readers = [periods::read, partial_dates::read, counts::read];
        let mut readings = readers
            .into_iter()
            .filter_map(|read| read(&cells).transpose());
        readings.next().transpose()
    }

    /// Numbers as they are, dates as seconds since 1970, and clock times in hours.
    fn time_values(&self, columns: &[usize]) -> Result<(Vec<f64>, Notation)> {
        let frame = &self.frame;
        if let Some(Resolved { values, kind, note }) = self.resolved(&frame.rows, columns)? {
            self.note(note);
            return Ok((values, Notation::Resolved(kind)));
        }
        match *columns {
            [] => {
                let numbers = (0..frame.len()).map(|row| row as f64);
                Ok((numbers.collect(), Notation::RowNumber))
            }
            [column] => match frame.kinds[column] {
                Kind::Date => self.dates(column, frame.cells(column), FORMATS),
                Kind::Clock => Ok((self.clock_times(column)?, Notation::Clock)),
                _ => self.numeric_times(column),
            },
            [first, ..] => {
                let texts = self.time_texts(&frame.rows, columns);
                self.dates(
                    first,
                    texts.iter().map(|text| &text[..]),
                    self.joining(columns).formats,
                )
            }
        }
    }

    fn numeric_times(&self, column: usize) -> Result<(Vec<f64>, Notation)> {
        let values = self.numbers(column, &self.all_rows(), None)?;
        let are_dates = |range: Range<f64>| {
            names::is_date(&self.frame.headers[column])
                && self.mapping.dates != Some(DateOrder::Numbers)
                && values
                    .iter()
                    .all(|value| value.is_nan() || range.contains(value))
        };
        let seconds: fn(f64) -> f64 = if are_dates(SPREADSHEET_DAYS) {
            |days| (days - SPREADSHEET_EPOCH) * DAY
        } else if are_dates(COMPACT_DATES) {
            return self.dates(column, self.frame.cells(column), &[COMPACT]);
        } else if are_dates(UNIX_SECONDS) {
            |seconds| seconds
        } else if are_dates(UNIX_MILLISECONDS) {
            |milliseconds| milliseconds / 1000.0
        } else {
            return Ok((values, Notation::Number));
        };
        Ok((
            values.into_iter().map(seconds).collect(),
            Notation::Serial(seconds),
        ))
    }

    fn joining(&self, columns: &[usize]) -> Joining {
        let frame = &self.frame;
        let plain = Joining {
            separator: "-",
            ending: "",
            formats: FORMATS,
        };
        if columns.len() < 2 {
            return plain;
        }
        if frame.kinds[columns[0]] == Kind::Date {
            let is_hour = frame.kinds[columns[1]] == Kind::Number;
            let ending = if is_hour { ":00" } else { "" };
            return Joining {
                separator: " ",
                ending,
                ..plain
            };
        }
        match names::key(&frame.headers[columns[1]]).as_str() {
            "week" => Joining {
                separator: "-W",
                ..plain
            },
            "day" | "doy" | "dayofyear" if columns.len() == 2 => Joining {
                formats: &[ORDINAL],
                ..plain
            },
            _ => plain,
        }
    }

    /// The time on each of these rows of the grid as one text, which is blank if a part is missing.
    fn time_texts(&self, rows: &[usize], columns: &[usize]) -> Vec<Cow<'_, str>> {
        let joining = self.joining(columns);
        let text = |&row: &usize| {
            if let [column] = *columns {
                let cell = self.frame.grid.cell(row, column);
                return Cow::from(if self.is_missing(cell) { "" } else { cell });
            }
            let parts = columns
                .iter()
                .map(|&column| self.frame.grid.cell(row, column));
            let parts: Vec<&str> = parts.collect();
            if parts.iter().any(|part| self.is_missing(part)) {
                return "".into();
            }
            (parts.join(joining.separator) + joining.ending).into()
        };
        rows.iter().map(text).collect()
    }

    /// Reads dates in the one format that fits them all.
    fn dates<'a>(
        &self,
        column: usize,
        cells: impl Iterator<Item = &'a str> + Clone,
        formats: &[Format],
    ) -> Result<(Vec<f64>, Notation)> {
        let allowed = formats.iter().filter(|format| {
            format
                .1
                .zip(self.mapping.dates)
                .is_none_or(|(own, chosen)| own == chosen)
        });
        let mut fits = Vec::<(Format, Vec<f64>)>::new();
        let mut furthest = 0;
        for &format in allowed {
            let values = cells.clone().map_while(|cell| {
                if self.is_missing(cell) {
                    Some(f64::NAN)
                } else {
                    format.seconds(cell)
                }
            });
            let values: Vec<f64> = values.collect();
            furthest = furthest.max(values.len());
            if values.len() == self.frame.len() {
                fits.push((format, values));
            }
        }
        let at = |row: usize| {
            let cell = quoted(cells.clone().nth(row).unwrap_or_default());
            format!(
                "line {} has {cell} under {}",
                self.frame.line(row),
                quoted(&self.frame.title(column))
            )
        };
        let Some((format, values)) = fits.first() else {
            let message = format!(
                "{}, which is not a date written like the others.",
                at(furthest)
            );
            return Err(ask(message, omit(&[self.frame.line(furthest)])));
        };
        if let Some(row) = (0..values.len()).find(|&row| {
            fits.iter()
                .any(|(_, other)| (other[row] - values[row]).abs() > 0.0)
        }) {
            let choices = fits.iter().filter_map(|(format, values)| {
                let order = format.1?;
                let label = match order {
                    DateOrder::Dmy => "Day",
                    DateOrder::Mdy => "Month",
                    _ => "Year",
                };
                Some(set(
                    format!("{label} first: {}", Date(values[row])),
                    &["dates"],
                    order.word(),
                ))
            });
            return Err(ask(
                format!(
                    "{}, which can be read as more than one date. Which is it?",
                    at(row)
                ),
                choices,
            ));
        }
        // Two digits are taken as 1969 to 2068, which tears a series that runs through the late 1960s.
        let before_1980 = values.iter().any(|&seconds| seconds < YEAR_1980);
        if let Some(row) = values
            .iter()
            .position(|&seconds| seconds > YEAR_2050 && before_1980 && format.has_short_year())
        {
            return Err(
                Error::new(format!("{}, whose century is unclear.", at(row)))
                    .hint("Write years with four digits."),
            );
        }
        let (format, values) = fits.swap_remove(0);
        Ok((values, Notation::Date(format)))
    }

    fn clock_times(&self, column: usize) -> Result<Vec<f64>> {
        let title = quoted(&self.frame.title(column));
        let hours = self.frame.cells(column).enumerate().map(|(row, cell)| {
            let line = self.frame.line(row);
            let time = if self.is_missing(cell) {
                Some(f64::NAN)
            } else {
                clock_time(cell, self.mapping.clock)
            };
            let fault = || {
                ask(
                    format!(
                        "line {line} has {} under {title}, which is not a time like the others.",
                        quoted(cell)
                    ),
                    omit(&[line]),
                )
            };
            time.ok_or_else(fault)
        });
        let hours: Vec<f64> = hours.collect::<Result<_>>()?;
        // Sheets show times within an hour as `mm:ss`, and they are then meant in minutes.
        let may_be_minutes = hours.iter().all(|&time| time.is_nan() || time < 1.0)
            && self
                .frame
                .cells(column)
                .all(|cell| self.is_missing(cell) || cell.matches(':').count() == 2);
        if may_be_minutes && self.frame.grid.sheet.lacks_formats && self.mapping.clock.is_none() {
            let choices = [
                set("In minutes", &["clock"], "minutes"),
                set("In hours", &["clock"], "hours"),
            ];
            let message = format!(
                "the times under {title} lie within an hour. In which unit does the model count them?"
            );
            return Err(ask(message, choices));
        }
        // Sorting would put the hours after midnight first. Replicates differ in going back to where they began.
        let wraps = |row: &usize| {
            hours[row - 1] - hours[*row] > HALF_A_DAY
                && hours[row - 1] < 24.0
                && hours[*row] != hours[0]
        };
        match (1..hours.len()).find(wraps) {
            Some(row) => {
                let message = format!(
                    "{title} passes midnight on {}, and no column has the date.",
                    question::lines(&[self.frame.line(row)])
                );
                Err(Error::new(message).hint("Add a column of dates, or give the time elapsed."))
            }
            None => Ok(hours),
        }
    }
}
