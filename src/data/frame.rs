//! The table inside a grid: headed columns over rows of data, with titles, totals and notes left behind.

use super::cell::{self, Kind};
use super::censored::Censored;
use super::grid::{Grid, check_limits};
use super::header::{self, Header, times_across};
use super::month_table::MonthTable;
use super::question::{self, ask, listed, omit, quoted, set};
use super::{Hidden, Mapping, names};
use crate::error::{Error, Result};
use crate::math::count;
use std::collections::BTreeSet;

/// How many cells decide a column's kind.
const SAMPLE: usize = 200;
const SUMMARIES: [&str; 10] = [
    "total",
    "totals",
    "grandtotal",
    "sum",
    "mean",
    "average",
    "median",
    "sd",
    "summe",
    "gesamt",
];

pub struct Frame {
    pub grid: Grid,
    /// As written. Any may be blank or repeat another: [`Self::title`] tells them apart.
    pub headers: Vec<String>,
    /// The commonest kind of cell in each column.
    pub kinds: Vec<Kind>,
    /// The rows of the grid that hold data.
    pub rows: Vec<usize>,
    /// The rows of the grid that the study's `omit` leaves out.
    pub omitted: Vec<usize>,
    /// The question about rows with a cell too many or too few.
    pub misfit: Option<Error>,
    /// Whether the file has several times on each line, which are rows of their own here.
    pub is_lengthened: bool,
    /// The column of a table that holds one quantity and does not name it.
    pub unnamed: Option<usize>,
}

impl Frame {
    pub fn of(
        grid: Grid,
        mapping: &Mapping,
        sought: &[&str],
        timed: bool,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let Header {
            line,
            names: mut headers,
            body,
        } = header::find(&grid, mapping.header, sought, timed)?;
        let omitted: BTreeSet<_> = mapping.omit.iter().collect();
        let repeats_header = |row: usize| {
            line.is_some()
                && grid.cells(row).eq(headers.iter().take(grid.filled(row)))
                && grid.filled(row) == headers.len()
        };
        let is_hidden = |line| mapping.hidden == Some(Hidden::Omit) && grid.sheet.is_hidden(line);
        let kept = |&row: &usize| !omitted.contains(&grid.line(row)) && !is_hidden(grid.line(row));
        let (mut rows, left_out): (Vec<usize>, Vec<usize>) = (body..grid.rows()).partition(kept);
        let mut skipped: Vec<usize> = (0..body)
            .filter(|&row| Some(grid.line(row)) != line)
            .collect();
        skipped.extend(rows.extract_if(.., |&mut row| repeats_header(row)));
        while let [.., before, last] = rows[..]
            && is_footer(&grid, before, last)
        {
            skipped.extend(rows.pop());
        }
        let Some(&first) = rows.first() else {
            return Err(Error::new("there are no rows of data."));
        };

        // R leaves the column of row numbers out of the header.
        let numbered = rows.iter().zip(1..).all(|(&row, number)| {
            grid.cell(row, 0).parse() == Ok(number) && grid.written(row) == headers.len() + 1
        });
        if line.is_some()
            && numbered
            && matches!(grid.delimiter, Some(' ' | '\t'))
            && grid.filled(first) > headers.len()
        {
            headers.insert(0, String::new());
        }
        let expected = if line.is_some() {
            headers.len()
        } else {
            grid.written(first)
        };
        headers.resize(
            rows.iter()
                .map(|&row| grid.filled(row))
                .fold(headers.len(), usize::max),
            String::new(),
        );
        let mut frame = Self::new(grid, headers, rows, left_out.clone())?;
        frame.misfit = frame.check_widths(expected).err();

        notes.push(line.map_or("No line names the columns.".into(), |line| {
            format!("The header is on line {line}.")
        }));
        skipped.sort_unstable();
        for (rows, remark) in [
            (skipped, "Skipped as titles, units, totals or notes:"),
            (left_out, "Left out as asked:"),
        ] {
            let lines: Vec<u32> = rows.iter().map(|&row| frame.grid.line(row)).collect();
            notes.extend(
                (!lines.is_empty()).then(|| format!("{remark} {}.", question::lines(&lines))),
            );
        }
        if timed && frame.misfit.is_none() {
            return frame.with_a_row_for_each_time(sought, notes);
        }
        Ok(frame)
    }

    fn with_a_row_for_each_time(self, sought: &[&str], notes: &mut Vec<String>) -> Result<Self> {
        let mut all_rows = [&self.rows[..], &self.omitted].concat();
        all_rows.sort_unstable();
        let cells = |columns: &[usize]| -> Vec<(usize, usize)> {
            let of_row = |&row: &usize| columns.iter().map(move |&column| (row, column));
            all_rows.iter().flat_map(of_row).collect()
        };
        // A study that names one month wants that month alone.
        let is_wanted_apart = |table: &MonthTable| {
            let headers = table
                .across
                .iter()
                .map(|&column| self.headers[column].as_str());
            names::count_found(sought, headers.chain(self.cells(table.down))) > 0
        };
        let months = MonthTable::find(&self.grid, &self.headers, &self.rows);
        if let Some(table) = months.filter(|table| !is_wanted_apart(table)) {
            notes.push(
                "The table is of years and months, and is read as one series in time.".into(),
            );
            let mut cells = cells(&table.across);
            if table.has_years_across {
                cells.sort_by_key(|&(_, column)| column);
            }
            let is_label =
                |&column: &usize| column != table.down && self.kinds[column] == Kind::Text;
            let labels: Vec<usize> = (0..table.across[0]).filter(is_label).collect();
            let date = |row, column: usize| {
                table.date(self.grid.cell(row, table.down), &self.headers[column])
            };
            let mut frame = self.lengthened(&labels, &cells, "date", date)?;
            frame.unnamed = labels.is_empty().then_some(frame.width() - 1);
            return Ok(frame);
        }
        match times_across(&self.headers) {
            Some((ids, times)) if !(0..ids).any(|column| self.is_time(column)) => {
                notes.push("Times run across the header, and each row is a series.".into());
                let cells = cells(&Vec::from_iter(ids..self.width()));
                let time = |_, column: usize| times[column - ids].to_owned();
                self.lengthened(&Vec::from_iter(0..ids), &cells, "time", time)
            }
            _ => Ok(self),
        }
    }

    fn new(
        grid: Grid,
        mut headers: Vec<String>,
        rows: Vec<usize>,
        omitted: Vec<usize>,
    ) -> Result<Self> {
        let kind = |column| {
            let cells = rows.iter().map(|&row| grid.cell(row, column));
            let present = cells.filter(|cell| !cell::is_missing(cell));
            // `<5` may be a limit or a label, so the other cells decide.
            let others = present.clone().filter(|cell| Censored::of(cell).is_none());
            let mut kinds: Vec<Kind> = others.map(Kind::of).take(SAMPLE).collect();
            if kinds.is_empty() {
                kinds.extend(present.map(Kind::of).take(1));
            }
            let all = [
                Kind::Text,
                Kind::Clock,
                Kind::Date,
                Kind::Number,
                Kind::Missing,
            ];
            all.into_iter()
                .max_by_key(|kind| kinds.iter().filter(|&seen| seen == kind).count())
                .unwrap_or(Kind::Missing)
        };
        let filled = rows.iter().map(|&row| grid.filled(row)).max().unwrap_or(0);
        while headers.len() > filled && headers.last().is_some_and(String::is_empty) {
            headers.pop();
        }
        let kinds: Vec<Kind> = (0..headers.len())
            .map(|column| {
                if column < filled {
                    kind(column)
                } else {
                    Kind::Missing
                }
            })
            .collect();
        let columns = kinds.iter().filter(|&&kind| kind != Kind::Missing).count();
        check_limits(rows.len(), columns, rows.len() * columns)?;
        Ok(Self {
            grid,
            headers,
            kinds,
            rows,
            omitted,
            misfit: None,
            is_lengthened: false,
            unnamed: None,
        })
    }

    /// In a row with a cell too many or too few, numbers may have slid under the wrong header.
    fn check_widths(&self, expected: usize) -> Result<()> {
        let Some(delimiter) = self.grid.delimiter else {
            return Ok(());
        };
        let named = self
            .headers
            .iter()
            .rposition(|header| !header.is_empty())
            .map_or(expected, |last| last + 1);
        let needed = self.kinds[..named.min(self.width())]
            .iter()
            .rposition(|kind| kind.is_value())
            .map_or(0, |last| last + 1);
        let is_wrong = |&&row: &&usize| {
            let written = self.grid.written(row);
            let filled = self.grid.filled(row);
            written < needed || (written > expected && filled > named)
        };
        let wrong: Vec<usize> = self.rows.iter().filter(is_wrong).copied().collect();
        let Some(&row) = wrong.first() else {
            return Ok(());
        };
        let written = self.grid.written(row);
        let cause = match delimiter {
            ',' if written > expected => {
                " A comma inside a number or a text needs quotes around the cell."
            }
            ' ' if written < expected => {
                " Between spaces, a missing value needs a mark such as NA."
            }
            _ => "",
        };
        let lines: Vec<u32> = wrong.iter().map(|&row| self.grid.line(row)).collect();
        let message = format!(
            "line {} has {} instead of {expected}.{cause}",
            lines[0],
            count(written, "cell")
        );
        let whole = (expected == 1 && delimiter == ',')
            .then(|| set("It is one column, with decimal commas", &["delimiter"], ";"));
        Err(ask(
            message,
            whole
                .into_iter()
                .chain(omit(&lines).filter(|_| wrong.len() < self.rows.len())),
        ))
    }

    /// A table with a row for each of these cells of the grid: the `labels` of its row, its time and its value.
    fn lengthened(
        &self,
        labels: &[usize],
        cells: &[(usize, usize)],
        time_header: &str,
        time: impl Fn(usize, usize) -> String,
    ) -> Result<Self> {
        let mut grid = Grid::default();
        grid.delimiter = self.grid.delimiter;
        grid.sheet.hidden.clone_from(&self.grid.sheet.hidden);
        let mut rows = Vec::new();
        let mut omitted = Vec::new();
        for &(row, column) in cells {
            let first = grid.rows();
            let time = time(row, column);
            let own = labels.iter().map(|&label| self.grid.cell(row, label));
            grid.push(
                self.grid.line(row),
                own.chain([&time[..], self.grid.cell(row, column)]),
            )?;
            match self.omitted.binary_search(&row) {
                Ok(_) => omitted.extend(first..grid.rows()),
                Err(_) => rows.extend(first..grid.rows()),
            }
        }
        let headers = labels
            .iter()
            .map(|&label| match self.headers[label].as_str() {
                header if header.is_empty() || names::is_time(header) => "series",
                header => header,
            });
        let headers = headers
            .chain([time_header, "value"])
            .map(Into::into)
            .collect();
        Ok(Self {
            is_lengthened: true,
            ..Self::new(grid, headers, rows, omitted)?
        })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn width(&self) -> usize {
        self.headers.len()
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        self.grid.cell(self.rows[row], column)
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.rows
            .iter()
            .map(move |&row| self.grid.cell(row, column))
    }

    pub fn line(&self, row: usize) -> u32 {
        self.grid.line(self.rows[row])
    }

    /// The lines of the table that the workbook hides, whether or not they are left out.
    pub fn hidden_lines(&self) -> Vec<u32> {
        let lines = self
            .rows
            .iter()
            .chain(&self.omitted)
            .map(|&row| self.grid.line(row));
        let hidden: BTreeSet<u32> = lines
            .filter(|&line| self.grid.sheet.is_hidden(line))
            .collect();
        hidden.into_iter().collect()
    }

    /// How many rows of data come before a row of the grid.
    pub fn rows_before(&self, grid_row: usize) -> usize {
        self.rows.partition_point(|&row| row < grid_row)
    }

    pub fn is_headless(&self) -> bool {
        self.headers.iter().all(String::is_empty)
    }

    pub fn is_time(&self, column: usize) -> bool {
        let kind = self.kinds[column];
        matches!(kind, Kind::Date | Kind::Clock)
            || (names::is_time(&self.headers[column]) && self.is_numeric(column))
    }

    /// Whether a column holds numbers, if need be with a unit after each.
    pub fn is_numeric(&self, column: usize) -> bool {
        let first = || {
            self.cells(column)
                .find(|cell| !cell::is_missing(cell) && Censored::of(cell).is_none())
        };
        self.kinds[column] == Kind::Number
            || (self.kinds[column] == Kind::Text && first().and_then(cell::unit).is_some())
    }

    /// What a study calls the column: its header, or `column 3` if that is blank or shared.
    pub fn title(&self, column: usize) -> String {
        let header = &self.headers[column];
        let shared = self.headers.iter().filter(|&other| other == header).count() > 1;
        if header.is_empty() || shared {
            format!("column {}", column + 1)
        } else {
            header.clone()
        }
    }

    pub fn titles(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.title(column)).collect()
    }

    /// The columns that best answer to a name, a title or a position counted from 1.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let found = names::nearest(name, &self.headers);
        let position = name
            .trim_start_matches("column")
            .trim()
            .parse::<usize>()
            .ok();
        let position = position
            .and_then(|position| position.checked_sub(1))
            .filter(|&column| column < self.width());
        if found.is_empty() {
            Vec::from_iter(position)
        } else {
            found
        }
    }

    /// The column that a key of the study names.
    pub fn named_by(&self, key: &str, name: &str) -> Result<usize> {
        self.find(name).first().copied().ok_or_else(|| {
            let message = format!(
                "no column is named {}, which `{key}` asks for. {}",
                quoted(name),
                self.listing()
            );
            let titles = (0..self.width())
                .filter(|_| key != "only")
                .map(|column| self.title(column));
            ask(message, titles.map(|title| set(&title, &[key], &title)))
        })
    }

    pub fn listing(&self) -> String {
        let shown = (0..self.width()).filter(|&column| {
            self.kinds[column] != Kind::Missing || !self.headers[column].is_empty()
        });
        let names = shown.map(|column| {
            if self.headers[column].is_empty() {
                self.title(column)
            } else {
                self.headers[column].clone()
            }
        });
        format!(
            "The {} {}.",
            if self.width() == 1 {
                "only column is"
            } else {
                "columns are"
            },
            listed(names)
        )
    }
}

/// A total, or a note in words, below the last row of data.
fn is_footer(grid: &Grid, before: usize, row: usize) -> bool {
    let mut cells = grid
        .cells(row)
        .enumerate()
        .filter(|(_, cell)| !cell.is_empty());
    let Some((column, first)) = cells.next() else {
        return true;
    };
    let is_summary =
        SUMMARIES.contains(&names::key(first).as_str()) && grid.cell(before, column) != first;
    let is_prose = Kind::of(first) == Kind::Text && grid.filled(0).max(grid.filled(before)) > 1;
    is_summary || (is_prose && column == 0 && (cells.next().is_none() || first.ends_with(':')))
}
