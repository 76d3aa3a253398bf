//! A table of years by months, or of months by years, in which each cell is one value of a monthly series.

use super::date_parts::{month, year};
use super::grid::Grid;

/// As in a year's quarters. Fewer columns could be named like months, or like years, by chance.
const FEWEST_MONTHS: usize = 4;
const FEWEST_YEARS: usize = 3;

pub struct MonthTable {
    /// The column that gives each row's year or month.
    pub down: usize,
    /// The columns whose headers give the other.
    pub across: Vec<usize>,
    pub has_years_across: bool,
}

/// The month that `Apr`, `M04` or `Q2` begins with.
fn first_month(text: &str) -> Option<u32> {
    let after = |letter| text.strip_prefix(letter)?.parse::<u32>().ok();
    let quarter = || Some(3 * after('Q').filter(|number| (1..=4).contains(number))? - 2);
    let numbered = || after('M').filter(|number| text.len() == 3 && (1..=12).contains(number));
    month(text).or_else(quarter).or_else(numbered)
}

impl MonthTable {
    pub fn find(grid: &Grid, headers: &[String], rows: &[usize]) -> Option<Self> {
        let is_month = |text: &str| first_month(text).is_some();
        let is_year = |text: &str| year(text).is_some();
        let table = |is_across: &dyn Fn(&str) -> bool, is_down: &dyn Fn(&str) -> bool| {
            let first = headers.iter().position(|header| is_across(header))?;
            let across = (first..headers.len()).take_while(|&column| is_across(&headers[column]));
            let down = (0..first).find(|&column| {
                let fitting = rows.iter().filter(|&&row| is_down(grid.cell(row, column)));
                2 * fitting.count() > rows.len()
            })?;
            Some((down, across.collect::<Vec<_>>()))
        };
        // In a year from October to September, it is unclear which months the year's number belongs to.
        let is_calendar = |months: Vec<u32>| {
            months.len() >= FEWEST_MONTHS && months.iter().min() == months.first()
        };
        if let Some((down, across)) = table(&is_month, &is_year) {
            let months = across
                .iter()
                .filter_map(|&column| first_month(&headers[column]));
            return is_calendar(months.collect()).then_some(Self {
                down,
                across,
                has_years_across: false,
            });
        }
        let (down, across) = table(&is_year, &is_month)?;
        let months = rows
            .iter()
            .filter_map(|&row| first_month(grid.cell(row, down)));
        (across.len() >= FEWEST_YEARS && is_calendar(months.collect())).then_some(Self {
            down,
            across,
            has_years_across: true,
        })
    }

    /// The month of one cell in ISO form, or else the label of its row, for a message to quote.
    pub fn date(&self, label: &str, header: &str) -> String {
        let [year, month] = if self.has_years_across {
            [header, label]
        } else {
            [label, header]
        };
        first_month(month).map_or(label.into(), |month| format!("{year}-{month:02}"))
    }
}
