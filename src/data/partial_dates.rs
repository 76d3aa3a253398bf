//! Dates of two fields: a month and its year, such as `Jan-24`, or a day and its month, such as `10-Mar` or `10.02`.

use super::cell::Kind;
use super::date_parts::{self, Pair};
use super::dates::{self, DAY, midnight};
use super::question::{ask, quoted, set};
use super::time_cells::{Resolved, TimeCells};
use super::{DateOrder, Word, names, rollover};
use crate::error::{Error, Result};
use chrono::NaiveDate;

/// Two digits from this on are a year of the 1900s, since monthly records reach far back and never far ahead.
const CENTURY_TURN: u32 = 40;
/// Stand-ins for a year that is not known. Two common years follow the common one.
const LEAP_YEAR: i32 = 2004;
const COMMON_YEAR: i32 = 2001;
/// In a series of months, most rows are at most this many apart. Days that are read as years are 12 apart.
const LONGEST_MONTHLY_STEP: u32 = 6;

#[derive(Clone, Copy)]
struct Cell {
    pair: Pair,
    /// The time of day.
    seconds: f64,
}

impl Cell {
    /// The month, and the day or the year.
    fn fields(&self, order: DateOrder) -> (u32, u32) {
        let by_order = usize::from(order == DateOrder::Dmy);
        let month_at = self.pair.month_at.unwrap_or(by_order);
        (self.pair.numbers[month_at], self.pair.numbers[1 - month_at])
    }

    fn day(&self, order: DateOrder, year: i32) -> Option<f64> {
        let (month, day) = self.fields(order);
        Some(midnight(NaiveDate::from_ymd_opt(year, month, day)?) + self.seconds)
    }

    fn month(&self) -> Option<f64> {
        let (month, year) = self.fields(DateOrder::My);
        let century = if year < CENTURY_TURN { 2000 } else { 1900 };
        NaiveDate::from_ymd_opt(century + year as i32, month, 1).map(midnight)
    }
}

pub fn read(cells: &TimeCells) -> Result<Option<Resolved>> {
    if cells.are_numbers() && !names::is_date(cells.header()) {
        return Ok(None);
    }
    // A spreadsheet takes 10.10 for a number, and drops its last zero.
    let is_padded = cells.are_numbers() && cells.texts.iter().any(|text| text.contains(".0"));
    let parse = |text: &str| {
        let (date, seconds) = dates::split_time(text);
        let mut pair = date_parts::pair(date)?;
        if is_padded && date.rfind('.') == Some(date.len() - 2) {
            pair.numbers[1] *= 10;
        }
        Some(Cell { pair, seconds })
    };
    let Some(parts) = cells.parsed(parse)? else {
        return Ok(None);
    };
    match order(cells, &parts)? {
        DateOrder::Numbers => Ok(None),
        DateOrder::My => months(cells, &parts).map(Some),
        order => days(cells, &parts, order).map(Some),
    }
}

fn order(cells: &TimeCells, parts: &[Option<Cell>]) -> Result<DateOrder> {
    if let Some(order) = cells.mapping.dates.filter(|&order| order != DateOrder::Ymd) {
        return Ok(order);
    }
    let first = parts.iter().position(Option::is_some).unwrap_or(0);
    let present: Vec<Cell> = parts.iter().flatten().copied().collect();
    let mut orders = plausible_orders(&present, cells.texts[first].contains('-'));
    if cells.are_numbers() {
        orders.push(DateOrder::Numbers);
    }
    match orders[..] {
        // The reading then names the cell at fault.
        [] => return Ok(DateOrder::Dmy),
        [order] => return Ok(order),
        _ => {}
    }
    let choices = orders.into_iter().map(|order| {
        let (month, other) = present[0].fields(order);
        let label = match order {
            DateOrder::Numbers => "A plain number".into(),
            DateOrder::My => format!("Month {month} of the year ’{other:02}"),
            _ => format!("Day {other} of month {month}"),
        };
        set(label, &["dates"], order.word())
    });
    let place = cells.place(first);
    let message =
        format!("{place}, which can be read as a date in more than one way. Which is it?");
    Err(ask(message, choices))
}

fn plausible_orders(cells: &[Cell], has_hyphen: bool) -> Vec<DateOrder> {
    let month_at = cells[0].pair.month_at;
    let mut orders = match month_at {
        Some(0) => vec![DateOrder::Mdy],
        Some(_) => vec![DateOrder::Dmy],
        None => vec![DateOrder::Dmy, DateOrder::Mdy],
    };
    // One impossible day among many is a slip, and no reason to take the days for years.
    let slips = usize::from(month_at.is_some());
    let misfits = |order| {
        cells
            .iter()
            .filter(move |cell| cell.day(order, LEAP_YEAR).is_none())
    };
    orders.retain(|&order| misfits(order).count() <= slips);
    if cells.iter().any(|cell| cell.month().is_none()) {
        return orders;
    }
    let fields: Vec<_> = cells
        .iter()
        .map(|cell| cell.fields(DateOrder::My))
        .collect();
    let months = |(month, year): (u32, u32)| 12 * year + month;
    let steps = fields
        .array_windows()
        .map(|&[a, b]| months(a).abs_diff(months(b)));
    let steps = steps.filter(|&step| step > 0);
    let short = steps.clone().filter(|&step| step <= LONGEST_MONTHLY_STEP);
    let is_monthly = 2 * short.count() > steps.count();
    let is_one_month = fields.iter().all(|field| field.0 == fields[0].0);
    let is_one_year = fields.iter().all(|field| field.1 == fields[0].1);
    // This is how spreadsheets show a month.
    let is_like_a_month = month_at == Some(0) && has_hyphen;
    if is_monthly && (is_like_a_month || (month_at.is_some() && !is_one_year)) {
        orders.clear();
    }
    if is_monthly || (is_like_a_month && is_one_month) || (orders.is_empty() && month_at.is_some())
    {
        orders.push(DateOrder::My);
    }
    orders
}

fn months(cells: &TimeCells, parts: &[Option<Cell>]) -> Result<Resolved> {
    let has_year = |year: u32| {
        let is_in_year = |cell: Cell| cell.fields(DateOrder::My).1 == year;
        parts.iter().position(|cell| cell.is_some_and(is_in_year))
    };
    if let Some(index) = has_year(CENTURY_TURN - 1).and(has_year(CENTURY_TURN)) {
        let message = format!("{}, whose century is unclear.", cells.place(index));
        return Err(Error::new(message).hint("Write years with four digits."));
    }
    Ok(Resolved {
        values: cells.converted(parts, |_, cell| cell.month())?,
        kind: Kind::Date,
        note: "The times are months, each taken at its first day.".into(),
    })
}

fn days(cells: &TimeCells, parts: &[Option<Cell>], order: DateOrder) -> Result<Resolved> {
    let new_year = NaiveDate::from_ymd_opt(LEAP_YEAR, 1, 1).map_or(0.0, midnight);
    let in_year = |_, cell: &Cell| Some((cell.day(order, LEAP_YEAR)? - new_year) / DAY);
    let years = rollover::years(cells, &cells.converted(parts, in_year)?, 366.0)?;
    let from = |first: i32| {
        cells.converted(parts, |row, cell| {
            cell.day(order, first + years[row] as i32)
        })
    };
    let elapsed = |first: i32| {
        let seconds = from(first)?;
        let earliest = seconds.iter().copied().fold(f64::INFINITY, f64::min);
        let days = seconds.iter().map(|moment| (moment - earliest) / DAY);
        Ok::<Vec<f64>, Error>(days.collect())
    };
    let begins_by_february = (parts.iter().zip(&years))
        .any(|(cell, &year)| year == 0 && cell.is_some_and(|cell| cell.fields(order).0 <= 2));
    let leap = || elapsed(LEAP_YEAR - i32::from(!begins_by_february));
    let title = cells.title();
    let values = match cells.mapping.year.as_ref().map(|Word(word)| word.as_str()) {
        Some("leap") => leap()?,
        Some("common") => elapsed(COMMON_YEAR)?,
        Some(word) => {
            let year = date_parts::year(word).ok_or_else(|| {
                Error::new(format!(
                    "`year` must be a year such as 2024, \"leap\" or \"common\", not {}.",
                    quoted(word)
                ))
            })?;
            return Ok(Resolved {
                values: from(year)?,
                kind: Kind::Date,
                note: format!("The dates in {title} begin in {year}."),
            });
        }
        None => match (leap()?, elapsed(COMMON_YEAR)) {
            (leap, Ok(common)) if leap.iter().zip(&common).any(|(a, b)| (a - b).abs() > 0.0) => {
                return Err(leap_question(&title));
            }
            (leap, _) => leap,
        },
    };
    Ok(Resolved {
        values,
        kind: Kind::Number,
        note: format!(
            "The dates in {title} have no year, so the time is in days since the earliest. Give `year` to see dates."
        ),
    })
}

fn leap_question(title: &str) -> Error {
    let message = format!(
        "the dates under {title} have no year, and pass the end of February. How many days did it have?"
    );
    let choices = [
        set("28 days", &["year"], "common"),
        set("29 days", &["year"], "leap"),
    ];
    ask(message, choices)
}
