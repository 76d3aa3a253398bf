//! A column's cells as numbers. One decimal mark holds for the column, and a cell that is neither a number nor a code
//! for a missing one is an error.

use super::Decimal::{self, Comma, Point};
use super::cell::{self, Kind, number};
use super::question::{self, add, ask, quoted, set};
use super::reading::Reading;
use crate::error::{Choice, Error, Result};
use crate::math::in_words;
use std::collections::BTreeSet;

/// Numbers that often stand for a missing value.
const SENTINELS: [f64; 21] = [
    -99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0,
    99.9, 99.99, 999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99999.0, 999999.0,
];

/// A negative code is this many times lower than any other value, and a positive one this many times higher. Large
/// positive measurements are the commoner, so they must stand further out.
const FAR_BELOW: f64 = 4.0;
const FAR_ABOVE: f64 = 10.0;

/// This many cells that agree settle the decimal mark, and any later cell that differs is then an error.
const ENOUGH_MARKS: usize = 1000;
/// This many different whole numbers of three digits show that a column counts, so that `"1,200"` is 1200.
const ENOUGH_HUNDREDS: usize = 3;

/// More would not fit on a button.
const MOST_CODES: usize = 6;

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
            if marks.points.max(marks.commas) >= ENOUGH_MARKS {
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
    /// None for the time, which cannot be censored. A censored cell gives its limit.
    pub fn numbers(&self, column: usize, rows: &[usize], name: Option<&str>) -> Result<Vec<f64>> {
        let title = quoted(&self.frame.title(column));
        let censored = |row: usize| name.zip(self.censored(self.frame.cell(row, column)));
        let cells = rows.iter().map(|&row| match censored(row) {
            Some((_, censored)) => censored.limit.unwrap_or_default(),
            None => self.frame.cell(row, column),
        });
        let unit = self.shared_unit(cells.clone());
        let cells = cells.map(|cell| without_unit(cell, unit));
        if let Some(unit) = unit {
            self.note(format!(
                "The {} after each number in {title} is taken as its unit.",
                quoted(unit)
            ));
        }
        let decimal = self
            .decimal(cells.clone())
            .map_err(|(index, cell)| self.which_mark(column, rows[index], cell))?;
        if decimal == Comma {
            self.note("The comma is the decimal mark.".into());
        } else if cells
            .clone()
            .take(ENOUGH_MARKS)
            .any(|cell| cell.contains(','))
        {
            self.note("Commas in numbers mark thousands.".into());
        }
        let codes = self.numeric_codes();
        let mut values = Vec::with_capacity(rows.len());
        let mut unread = Vec::new();
        let mut without_limits = Vec::new();
        for (cell, &row) in cells.zip(rows) {
            // A measurement that is merged over several rows was made once.
            let merged = name.and_then(|_| {
                self.frame
                    .grid
                    .sheet
                    .merged_from(column, self.frame.line(row))
            });
            let value = match censored(row) {
                _ if merged.is_some() => Some(f64::NAN),
                None => self.value(cell, decimal, &codes),
                Some((_, censored)) if censored.limit.is_some() => self.number(cell, decimal),
                Some((name, word)) => {
                    let limit = self.given_limit(word.censoring, name, column);
                    without_limits.extend(limit.is_none().then_some(row));
                    limit.or(Some(f64::NAN))
                }
            };
            if value.is_none() {
                unread.push(row);
            }
            values.push(value.unwrap_or(f64::NAN));
        }
        if !unread.is_empty() {
            return Err(self.not_numbers(column, &unread, name, decimal));
        }
        if let Some(name) = name.filter(|_| !without_limits.is_empty()) {
            return Err(self.which_limit(column, &without_limits, name, &values));
        }
        let is_measured = |&index: &usize| censored(rows[index]).is_none();
        let sentinel = name.and_then(|_| self.sentinels(&values).find(is_measured));
        match sentinel {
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

    /// Reads `others` as the cells of their column that are `used` were read, with no question and no note. A missing
    /// value is None, and a cell that is no number, or that would raise a question, is NaN.
    pub fn numbers_beside(&self, used: &[&str], others: &[&str]) -> Vec<Option<f64>> {
        let is_blank = used.iter().all(|cell| self.is_missing(cell));
        let unit = self.shared_unit(if is_blank { others } else { used }.iter().copied());
        let has_marks = used.iter().any(|cell| cell.contains(['.', ',']));
        let marked = if has_marks { used } else { others };
        let decimal = self.decimal(marked.iter().map(|cell| without_unit(cell, unit)));
        let codes = self.numeric_codes();
        let read = |cell: &&str| {
            let cell = without_unit(cell, unit);
            match decimal {
                Ok(decimal) => self.value(cell, decimal, &codes),
                Err(_) if cell.contains(['.', ',']) && !self.is_missing(cell) => None,
                Err(_) => self.value(cell, Point, &codes),
            }
        };
        let mut read_others: Vec<Option<f64>> = others.iter().map(read).collect();
        let all = read_others.iter().copied().chain(used.iter().map(read));
        let all: Vec<f64> = all.map(|value| value.unwrap_or(f64::NAN)).collect();
        for index in self
            .sentinels(&all)
            .take_while(|&index| index < others.len())
        {
            read_others[index] = None;
        }
        let reported = |value: Option<f64>| match value {
            None => Some(f64::NAN),
            Some(value) if value.is_nan() => None,
            number => number,
        };
        read_others.into_iter().map(reported).collect()
    }

    /// A column's numbers, with NaN for a cell that would need a question.
    pub fn rough_numbers(&self, column: usize) -> Vec<f64> {
        let cells: Vec<&str> = self.frame.cells(column).collect();
        let numbers = self.numbers_beside(&[], &cells).into_iter();
        numbers.map(|number| number.unwrap_or(f64::NAN)).collect()
    }

    /// Whether a number lies far from all the others in its column.
    pub fn stands_apart(&self, column: usize, code: f64) -> bool {
        let others = self.rough_numbers(column).into_iter();
        is_far(code, extent(others.filter(|&value| value != code)))
    }

    /// The unit that follows every number among these cells.
    fn shared_unit<'a>(&self, cells: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let mut present = cells.filter(|cell| !self.is_missing(cell));
        let unit = cell::unit(present.next()?)?;
        present
            .all(|cell| cell::unit(cell) == Some(unit))
            .then_some(unit)
    }

    /// The study's codes for a missing value that are numbers.
    fn numeric_codes(&self) -> Vec<f64> {
        let codes = self.mapping.missing.0.iter();
        codes.filter_map(|code| number(code, Point)).collect()
    }

    /// NaN for a missing value, and None for a cell that is no number.
    fn value(&self, cell: &str, decimal: Decimal, codes: &[f64]) -> Option<f64> {
        if self.is_missing(cell) {
            return Some(f64::NAN);
        }
        let value = self.number(cell, decimal).or_else(|| truth(cell))?;
        Some(if codes.contains(&value) {
            f64::NAN
        } else {
            value
        })
    }

    fn number(&self, cell: &str, decimal: Decimal) -> Option<f64> {
        // A workbook's own numbers have a point, whatever was typed into its text cells.
        let may_be_own =
            decimal == Comma && self.frame.grid.delimiter.is_none() && !cell.contains(',');
        let own = may_be_own.then(|| number(cell, Point)).flatten();
        own.or_else(|| number(cell, decimal))
    }

    /// The mark that the cells show, or else the one that the other columns show. If nothing does, the error is the
    /// first cell in doubt, with its index.
    fn decimal<'a>(
        &self,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> std::result::Result<Decimal, (usize, &'a str)> {
        let mut marks = Marks::of(cells.clone());
        // A workbook's own numbers have a point, which says nothing about how its text was typed.
        if self.frame.grid.delimiter.is_none() && marks.commas > 0 {
            marks.points = 0;
        }
        if let Some(decimal) = self.mapping.decimal.or(marks.verdict()) {
            return Ok(decimal);
        }
        let Some(index) = marks.doubtful else {
            return Ok(Point);
        };
        let cell = cells.clone().nth(index).unwrap_or_default();
        let hundreds = cells.filter(|cell| cell.len() == 3 && cell.parse::<u32>().is_ok());
        let hundreds = hundreds.collect::<BTreeSet<_>>().len();
        // Whole hundreds beside such cells speak for thousands; commas between cells speak for a decimal point.
        let is_plain = match (self.frame.grid.delimiter, cell.contains(',')) {
            (Some(','), true) => hundreds >= ENOUGH_HUNDREDS,
            (_, true) | (Some(';'), _) => false,
            (None | Some(','), _) => true,
            _ => hundreds == 0,
        };
        self.decimal_of_file()
            .or(is_plain.then_some(Point))
            .ok_or((index, cell))
    }

    /// The mark that all the columns which show one agree on.
    fn decimal_of_file(&self) -> Option<Decimal> {
        let frame = &self.frame;
        // A workbook's own numbers say nothing about how its text was typed.
        frame.grid.delimiter?;
        let numeric = (0..frame.width()).filter(|&column| frame.kinds[column] == Kind::Number);
        let mut verdicts = numeric
            .filter_map(|column| Marks::of(frame.cells(column).take(ENOUGH_MARKS)).verdict());
        let first = verdicts.next()?;
        verdicts.all(|other| other == first).then_some(first)
    }

    fn which_mark(&self, column: usize, row: usize, cell: &str) -> Error {
        let answer = |decimal, mark| {
            let value = number(cell, decimal).unwrap_or(f64::NAN);
            set(format!("It is {value}"), &["decimal"], mark)
        };
        let line = self.frame.line(row);
        let title = quoted(&self.frame.title(column));
        let message = format!(
            "line {line} has `{cell}` under {title}. Does its mark set off decimals or thousands?"
        );
        ask(message, [answer(Point, "."), answer(Comma, ",")])
    }

    fn not_numbers(
        &self,
        column: usize,
        rows: &[usize],
        name: Option<&str>,
        decimal: Decimal,
    ) -> Error {
        let cell = self.frame.cell(rows[0], column);
        let mut lines: Vec<u32> = rows.iter().map(|&row| self.frame.line(row)).collect();
        lines.dedup();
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
        ask(message, self.ways_to_drop(column, rows, name, &lines))
    }

    /// The answers that do without some cells of a column, which are on these lines.
    pub fn ways_to_drop(
        &self,
        column: usize,
        rows: &[usize],
        name: Option<&str>,
        lines: &[u32],
    ) -> Vec<Choice> {
        let cells = rows.iter().map(|&row| self.frame.cell(row, column));
        let codes: BTreeSet<&str> = cells.take(ENOUGH_MARKS).collect();
        // Where a line holds many values, setting it aside would lose the good ones.
        let most = if self.frame.is_lengthened {
            MOST_CODES
        } else {
            1
        };
        let are_codes =
            codes.len() <= most && codes.iter().all(|code| Kind::of(code) == Kind::Text);
        let missing = match name {
            Some(_) if are_codes => {
                let shown = in_words(codes.iter().map(|code| question::shortened(code)));
                Some(add(
                    format!("Treat {shown} as missing"),
                    &["missing"],
                    codes,
                ))
            }
            Some(name) => question::ignore(name, lines),
            None => None,
        };
        let choices = missing.into_iter().chain(question::omit(lines));
        choices.filter(|_| rows.len() < self.frame.len()).collect()
    }

    /// The indices of the values that look like a code and lie far outside all the others.
    fn sentinels(&self, values: &[f64]) -> impl Iterator<Item = usize> {
        let others = values
            .iter()
            .copied()
            .filter(|value| !SENTINELS.contains(value));
        let others = extent(others);
        let is_measured = |value: f64| {
            self.mapping
                .measured
                .0
                .iter()
                .any(|word| number(word, Point) == Some(value))
        };
        let is_code = move |value: f64| {
            is_far(value, others) && SENTINELS.contains(&value) && !is_measured(value)
        };
        (0..values.len()).filter(move |&index| is_code(values[index]))
    }
}

/// The least and the greatest of the values that are not NaN.
fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
        [low.min(value), high.max(value)]
    })
}

fn is_far(value: f64, [low, high]: [f64; 2]) -> bool {
    if value < 0.0 {
        low > value / FAR_BELOW
    } else {
        low <= high && high < value / FAR_ABOVE
    }
}

fn without_unit<'a>(cell: &'a str, unit: Option<&str>) -> &'a str {
    unit.and_then(|unit| cell.strip_suffix(unit))
        .map_or(cell, str::trim_end)
}

fn truth(cell: &str) -> Option<f64> {
    [("false", 0.0), ("true", 1.0)]
        .into_iter()
        .find_map(|(word, value)| cell.eq_ignore_ascii_case(word).then_some(value))
}
