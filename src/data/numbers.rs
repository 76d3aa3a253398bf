//! A column's cells as numbers. One decimal mark holds for the column, and a cell that is neither a number nor a code
//! for a missing one is an error.

use super::Decimal::{self, Comma, Point};
use super::cell::{self, Kind, number};
use super::question::{self, add, ask, quoted, set};
use super::reading::Reading;
use crate::error::{Error, Result};
use std::collections::BTreeSet;

/// Numbers that often stand for a missing value.
const SENTINELS: [f64; 12] = [
    -99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -99999.0, 999.0, 999.9, 9999.0, 99999.0,
];

/// What the cells of a column say about its decimal mark.
#[derive(Default)]
struct Marks {
    points: usize,
    commas: usize,
    /// The first cell that reads differently under each mark, as 1,234 does.
    doubtful: Option<usize>,
}

impl Marks {
    fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut marks = Self::default();
        // A thousand cells that agree settle it, and any later cell that differs is then an error.
        for (index, cell) in cells
            .enumerate()
            .filter(|(_, cell)| cell.contains(['.', ',']))
        {
            match (number(cell, Point), number(cell, Comma)) {
                (Some(_), None) => marks.points += 1,
                (None, Some(_)) => marks.commas += 1,
                (Some(_), Some(_)) => marks.doubtful = marks.doubtful.or(Some(index)),
                (None, None) => {}
            }
            if marks.points.max(marks.commas) >= 1000 {
                break;
            }
        }
        marks
    }

    fn verdict(&self) -> Option<Decimal> {
        (self.points + self.commas > 0).then_some(if self.commas > self.points {
            Comma
        } else {
            Point
        })
    }
}

impl Reading<'_> {
    /// Whether a cell is blank, or one of the usual or the study's codes for a missing value.
    pub fn is_missing(&self, cell: &str) -> bool {
        cell::is_missing(cell)
            || self
                .mapping
                .missing
                .0
                .iter()
                .any(|code| code.eq_ignore_ascii_case(cell))
    }

    /// The numbers in some rows of a column, with NaN for missing ones. `name` is the model's name for the column, and
    /// None for the time.
    pub fn numbers(&self, column: usize, rows: &[usize], name: Option<&str>) -> Result<Vec<f64>> {
        let title = quoted(&self.frame.title(column));
        let cells = rows.iter().map(|&row| self.frame.cell(row, column));
        let present = cells.clone().filter(|cell| !self.is_missing(cell));
        let unit = present.clone().next().and_then(cell::unit);
        let unit = unit.filter(|&unit| present.clone().all(|cell| cell::unit(cell) == Some(unit)));
        let cells = cells.map(|cell| {
            unit.and_then(|unit| cell.strip_suffix(unit))
                .map_or(cell, str::trim_end)
        });
        if let Some(unit) = unit {
            self.note(format!(
                "The {} after each number in {title} is taken as its unit.",
                quoted(unit)
            ));
        }
        let decimal = self.decimal(column, rows, cells.clone())?;
        let codes: Vec<f64> = self
            .mapping
            .missing
            .0
            .iter()
            .filter_map(|code| number(code, Point))
            .collect();
        // A workbook's own numbers have a point, whatever was typed into its text cells.
        let typed = |cell: &str| {
            number(cell, Point)
                .filter(|_| self.frame.grid.delimiter.is_none() && !cell.contains(','))
        };
        let mut unread = Vec::new();
        let values = cells.zip(rows).map(|(cell, &row)| {
            let value = if decimal == Point { None } else { typed(cell) };
            match value
                .or_else(|| number(cell, decimal))
                .or_else(|| truth(cell))
            {
                _ if self.is_missing(cell) => f64::NAN,
                Some(value) if codes.contains(&value) => f64::NAN,
                Some(value) => value,
                None => {
                    unread.push(row);
                    f64::NAN
                }
            }
        });
        let values: Vec<f64> = values.collect();
        if !unread.is_empty() {
            return Err(self.not_numbers(column, &unread, name, decimal));
        }
        match self.sentinel(&values).filter(|_| name.is_some()) {
            None => Ok(values),
            Some(index) => {
                let line = self.frame.line(rows[index]);
                let value = values[index];
                let message = format!(
                    "line {line} has {value} under {title}, far from all else. Does it mean a missing value?"
                );
                let answers = [
                    ("It means missing", "missing"),
                    ("It was measured", "measured"),
                ];
                Err(ask(
                    message,
                    answers.map(|(label, key)| add(label, &[key], [value])),
                ))
            }
        }
    }

    /// The mark that the column shows, or else the one that the other columns show.
    fn decimal<'a>(
        &self,
        column: usize,
        rows: &[usize],
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<Decimal> {
        let frame = &self.frame;
        let marks = Marks::of(cells.clone());
        let shown = || {
            let numeric = (0..frame.width()).filter(|&other| frame.kinds[other] == Kind::Number);
            // A workbook's own numbers say nothing about how its text was typed.
            let numeric = numeric.filter(|_| frame.grid.delimiter.is_some());
            let mut verdicts =
                numeric.filter_map(|other| Marks::of(frame.cells(other).take(1000)).verdict());
            verdicts
                .next()
                .filter(|&first| verdicts.all(|other| other == first))
        };
        let decimal = match (self.mapping.decimal.or(marks.verdict()), marks.doubtful) {
            (Some(decimal), _) => decimal,
            (None, None) => Point,
            (None, Some(index)) => {
                let cell = cells.clone().nth(index).unwrap_or_default();
                let hundreds = cells
                    .clone()
                    .filter(|cell| cell.len() == 3 && cell.parse::<u32>().is_ok());
                let hundreds = hundreds.collect::<BTreeSet<_>>().len();
                // Whole hundreds beside such cells speak for thousands; commas between cells speak for a decimal point.
                let is_plain = match (frame.grid.delimiter, cell.contains(',')) {
                    (Some(','), true) => hundreds >= 3,
                    (_, true) | (Some(';'), _) => false,
                    (None | Some(','), _) => true,
                    _ => hundreds == 0,
                };
                shown().or(is_plain.then_some(Point)).ok_or_else(|| {
                    let answer = |decimal, mark| {
                        set(format!("It is {}", number(cell, decimal).unwrap_or(f64::NAN)), &["decimal"], mark)
                    };
                    let line = frame.line(rows[index]);
                    let title = quoted(&frame.title(column));
                    let message =
                        format!("line {line} has `{cell}` under {title}. Does its mark set off decimals or thousands?");
                    ask(message, [answer(Point, "."), answer(Comma, ",")])
                })?
            }
        };
        if decimal == Comma {
            self.note("The comma is the decimal mark.".into());
        } else if cells.take(1000).any(|cell| cell.contains(',')) {
            self.note("Commas in numbers mark thousands.".into());
        }
        Ok(decimal)
    }

    fn not_numbers(
        &self,
        column: usize,
        rows: &[usize],
        name: Option<&str>,
        decimal: Decimal,
    ) -> Error {
        let cell = self.frame.cell(rows[0], column);
        let lines: Vec<u32> = rows.iter().map(|&row| self.frame.line(row)).collect();
        let fault = match Kind::of(cell) {
            Kind::Number if decimal == Point => {
                "is not a number where the point is the decimal mark"
            }
            Kind::Number => "is not a number where the comma is the decimal mark",
            _ if cell.parse::<f64>().is_ok() => "is not a finite number",
            _ => "is not a number",
        };
        let others = question::likewise(&lines);
        let title = quoted(&self.frame.title(column));
        let message = format!(
            "line {} has {} under {title}, which {fault}.{others}",
            lines[0],
            quoted(cell)
        );
        let is_code = name.is_some()
            && Kind::of(cell) == Kind::Text
            && rows.iter().all(|&row| self.frame.cell(row, column) == cell);
        let missing = match name {
            _ if is_code => Some(add(
                format!("Treat {} as missing", question::shortened(cell)),
                &["missing"],
                [cell],
            )),
            Some(name) => question::ignore(name, &lines),
            None => None,
        };
        ask(
            message,
            missing
                .into_iter()
                .chain(question::omit(&lines))
                .filter(|_| rows.len() < self.frame.len()),
        )
    }

    /// The first value that looks like a code and lies far outside all the others.
    fn sentinel(&self, values: &[f64]) -> Option<usize> {
        let others = values
            .iter()
            .filter(|value| !value.is_nan() && !SENTINELS.contains(value));
        let (low, high) = others.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| {
            (low.min(value), high.max(value))
        });
        let is_far = |value: f64| {
            if value < 0.0 {
                low > value / 4.0
            } else {
                low <= high && high < value / 10.0
            }
        };
        let is_measured = |value: f64| {
            self.mapping
                .measured
                .0
                .iter()
                .any(|word| number(word, Point) == Some(value))
        };
        values
            .iter()
            .position(|&value| is_far(value) && SENTINELS.contains(&value) && !is_measured(value))
    }
}

fn truth(cell: &str) -> Option<f64> {
    [("false", 0.0), ("true", 1.0)]
        .into_iter()
        .find_map(|(word, value)| cell.eq_ignore_ascii_case(word).then_some(value))
}
