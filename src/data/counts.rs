//! Times that are counted: `Day 0`, names of months, and weeks, months or days that begin again each year.

use super::cell::{self, Kind};
use super::date_parts::{self, Period};
use super::question::quoted;
use super::time_cells::{Resolved, TimeCells};
use super::{Decimal, names, rollover};
use crate::error::Result;

/// How many of a unit make a year, and a long year.
type Year = [f64; 2];

const MONTHS: Year = [12.0, 12.0];

pub fn read(cells: &TimeCells) -> Result<Option<Resolved>> {
    if cells.columns.len() > 1 {
        return Ok(None);
    }
    let title = cells.title();
    let mut words = cells.texts.iter().filter_map(|text| after_word(text));
    let word = if cells.are_numbers() {
        None
    } else {
        words.next()
    };
    let (numbers, year, mut notes) = if let Some((word, _)) = word {
        let number = |text: &str| {
            let (own, number) = after_word(text)?;
            own.eq_ignore_ascii_case(word).then_some(number)
        };
        let note = format!(
            "The times are the numbers after {} in {title}.",
            quoted(word)
        );
        let year = year_of(word).or(year_of(cells.header()));
        (cells.parsed(number)?, year, vec![note])
    } else if !cells.are_numbers() {
        let number = |text: &str| date_parts::month(text).map(f64::from);
        let note = format!("The months in {title} are numbered from 1 for January.");
        (cells.parsed(number)?, Some(MONTHS), vec![note])
    } else if let Some(year) = year_of(cells.header()) {
        let number = |text: &str| text.parse::<u16>().ok().map(f64::from);
        (cells.parsed(number)?, Some(year), Vec::new())
    } else {
        return Ok(None);
    };
    let Some(numbers) = numbers else {
        return Ok(None);
    };
    let mut values = cells.converted(&numbers, |_, &number| Some(number))?;
    if let Some(year) = year
        && count_on(cells, &mut values, year)?
    {
        notes.push(format!(
            "{title} begins again with the new year, so it is counted on past {}.",
            year[0]
        ));
    }
    Ok((!notes.is_empty()).then(|| Resolved {
        values,
        kind: Kind::Number,
        note: notes.join(" "),
    }))
}

/// The word and the number of `Day 2` or `D2`.
pub fn after_word(cell: &str) -> Option<(&str, f64)> {
    let end = cell.find(|letter: char| !letter.is_alphabetic())?;
    let (word, rest) = cell.split_at(end);
    let rest = rest.trim_start_matches([' ', '_', '=']);
    let number =
        cell::number(rest, Decimal::Point).or_else(|| cell::number(rest, Decimal::Comma))?;
    // The hyphen of `day-2` may be a minus or not.
    let is_clear = !cell[end..].starts_with('-') || word.len() == 1;
    (is_clear && names::is_time_unit(word)).then_some((word, number))
}

fn year_of(unit: &str) -> Option<Year> {
    match names::period(unit) {
        Some(Period::Week) => Some([52.0, 53.0]),
        Some(Period::Month) => Some(MONTHS),
        Some(Period::Quarter) => Some([4.0, 4.0]),
        None => names::is_day(unit).then_some([365.0, 366.0]),
    }
}

/// Adds the length of the years before to each value, and says whether there were any.
fn count_on(cells: &TimeCells, values: &mut [f64], [usual, long]: Year) -> Result<bool> {
    let is_in_year = |value: &f64| value.is_nan() || (1.0..=long).contains(value);
    if !values.iter().all(is_in_year) {
        return Ok(false);
    }
    let years = rollover::years(cells, values, usual)?;
    let mut lengths = vec![usual; years.iter().max().map_or(0, |last| last + 1)];
    for (&year, &value) in years.iter().zip(&*values) {
        lengths[year] = lengths[year].max(value);
    }
    let mut starts = vec![0.0];
    for length in &lengths {
        starts.push(starts[starts.len() - 1] + length);
    }
    for (&year, value) in years.iter().zip(values) {
        *value += starts[year];
    }
    Ok(lengths.len() > 1)
}
