//! Weeks, months and quarters that come with their year, such as 202351. Each stands for its first day.

use super::cell::Kind;
use super::date_parts::{self, OfYear, Period};
use super::dates::midnight;
use super::names;
use super::time_cells::{Resolved, TimeCells};
use crate::error::Result;
use chrono::{Datelike, Days, NaiveDate, Weekday};
use std::collections::BTreeSet;

const MONTHS: u32 = 12;
const WEEKS: u32 = 52;

pub fn read(cells: &TimeCells) -> Result<Option<Resolved>> {
    let Some(parts) = cells.parsed(date_parts::of_year)? else {
        return Ok(None);
    };
    let present: Vec<OfYear> = parts.iter().flatten().copied().collect();
    let Some(period) = period_of(cells, &present) else {
        return Ok(None);
    };
    let (first_day, meaning): (fn(&OfYear) -> Option<NaiveDate>, _) = match period {
        Period::Week if are_mmwr_weeks(&present) => {
            (mmwr_week, "MMWR weeks, which begin on Sundays")
        }
        Period::Week => (iso_week, "ISO weeks, which begin on Mondays"),
        Period::Month => (month, "months, each taken at its first day"),
        Period::Quarter => (quarter, "quarters, each taken at its first day"),
    };
    let values = cells.converted(&parts, |_, part| {
        let is_alike = part.period.is_none_or(|own| own == period);
        first_day(part).filter(|_| is_alike).map(midnight)
    })?;
    Ok(Some(Resolved {
        values,
        kind: Kind::Date,
        note: format!("The times are {meaning}."),
    }))
}

/// What a letter in the cells, the header, or else the numbers themselves say.
fn period_of(cells: &TimeCells, parts: &[OfYear]) -> Option<Period> {
    let marked = parts.first()?.period;
    if marked.is_some() || cells.columns.len() > 1 {
        return marked;
    }
    let numbers = parts.iter().map(|part| part.number);
    let largest = numbers.clone().max()?;
    if let Some(named) = names::period(cells.header()) {
        return Some(named);
    }
    // As in the winter of 2023-24.
    let is_season = |part: &OfYear| part.number as i32 == (part.year + 1) % 100;
    if numbers.min()? == 0 || largest > WEEKS + 1 || parts.iter().all(is_season) {
        return None;
    }
    let spans_years = parts.iter().any(|part| part.year != parts[0].year);
    let are_dates = cells.are_numbers() && (names::is_date(cells.header()) || spans_years);
    match largest {
        ..=MONTHS => are_dates.then_some(Period::Month),
        _ => (are_dates || (largest >= WEEKS && spans_years)).then_some(Period::Week),
    }
}

/// The weeks of American health reports differ from ISO's in which years have a 53rd.
fn are_mmwr_weeks(parts: &[OfYear]) -> bool {
    let present: BTreeSet<_> = parts.iter().map(|part| (part.year, part.number)).collect();
    let skips_an_iso_week = |part: &OfYear| {
        let last = OfYear {
            number: WEEKS + 1,
            ..*part
        };
        part.number == WEEKS
            && part.period.is_none()
            && present.contains(&(part.year + 1, 1))
            && iso_week(&last).is_some()
            && mmwr_week(&last).is_none()
    };
    let belies_iso = |part: &OfYear| iso_week(part).is_none() || skips_an_iso_week(part);
    parts.iter().any(belies_iso) && parts.iter().all(|part| mmwr_week(part).is_some())
}

fn iso_week(part: &OfYear) -> Option<NaiveDate> {
    NaiveDate::from_isoywd_opt(part.year, part.number, Weekday::Mon)
}

/// Week 1 is the week from Sunday that holds the 4th of January.
fn mmwr_week(part: &OfYear) -> Option<NaiveDate> {
    let first_sunday = |year| {
        let fourth = NaiveDate::from_ymd_opt(year, 1, 4)?;
        fourth.checked_sub_days(Days::new(fourth.weekday().num_days_from_sunday().into()))
    };
    let days = Days::new(7 * u64::from(part.number.checked_sub(1)?));
    let sunday = first_sunday(part.year)?.checked_add_days(days)?;
    (sunday < first_sunday(part.year + 1)?).then_some(sunday)
}

fn month(part: &OfYear) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(part.year, part.number, 1)
}

fn quarter(part: &OfYear) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(part.year, 3 * part.number.checked_sub(1)? + 1, 1)
}
