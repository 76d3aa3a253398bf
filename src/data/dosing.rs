//! What a table's columns say of its doses and measurements.
//!
//! A column of NONMEM's that changes what either is must be honoured here, read by the model, or refused.

use super::columns::{Layout, Source};
use super::frame::Frame;
use super::labels::Labels;
use super::names;
use super::nonmem::{DOSES, Nonmem, OTHER, RESET, RESET_AND_DOSE, headed, is_set, value};
use super::question::{self, quoted};
use super::reading::Reading;
use super::series::{Repeat, Series};
use crate::error::{Error, Result};
use crate::math::{count, with_separators};

/// How many doses `ADDL` may add to a file.
const MOST_ADDED: f64 = 1e6;
/// Columns that make a dose last. A blank in one is 0.
const INFUSIONS: [&str; 3] = ["rate", "dur", "tinf"];

impl Reading<'_> {
    /// Leaves out the rows that a first column `C` marks as comments.
    pub fn drop_comment_rows(&mut self) {
        if self.nonmem.is_none() || self.frame.headers[0] != "C" {
            return;
        }
        let Frame { rows, grid, .. } = &mut self.frame;
        let comments = rows.extract_if(.., |row| grid.cell(*row, 0) == "C");
        let lines: Vec<_> = comments.map(|row| grid.line(row)).collect();
        if !lines.is_empty() {
            let lines = question::lines(&lines);
            self.note(format!(
                "Skipped as comments, since they begin with `C`: {lines}."
            ));
        }
    }

    /// Whether the cell of a source in a row of the grid only fills its place.
    pub fn is_placeholder(&self, source: &Source, row: usize) -> bool {
        let frame = &self.frame;
        let Some(table) = self.nonmem else {
            return false;
        };
        if self.wanted.doses.contains(&source.name) {
            return table.amount == Some(source.column) && !table.is_dose(frame, row);
        }
        let is_zero_on_a_dose =
            || table.is_dose(frame, row) && value(frame, row, source.column) == 0.0;
        !self.wanted.inputs.contains(&source.name)
            && (table.is_unmeasured(frame, row) || is_zero_on_a_dose())
    }

    /// For each row of the frame, whether it gives a dose that the model takes, in any layout of table.
    pub fn dose_rows(&self, layout: &Layout) -> Vec<bool> {
        let sources = layout.sources.iter();
        let sources =
            sources.filter(|it| it.label.is_none() && self.wanted.doses.contains(&it.name));
        let columns: Vec<_> = sources.map(|source| source.column).collect();
        let is_dose = |&row: &usize| columns.iter().any(|&it| is_set(&self.frame, row, it));
        self.frame.rows.iter().map(is_dose).collect()
    }

    /// Adds to a series what its table's other columns say, or refuses what cannot be honoured.
    pub fn honour_nonmem(
        &self,
        layout: &Layout,
        groups: &Labels,
        series: &mut Series,
    ) -> Result<()> {
        let Some(table) = self.nonmem else {
            return Ok(());
        };
        let frame = &self.frame;
        let is_read = |column: &usize| layout.sources.iter().any(|it| it.column == *column);
        let unread = |key: &str| headed(&frame.headers, key).filter(|column| !is_read(column));
        self.check_kinds(table, groups)?;
        self.note_placeholders(layout);

        let is_measured =
            |row: &usize| !table.is_unmeasured(frame, *row) && !table.is_dose(frame, *row);
        let measured: Vec<_> = frame.rows.iter().copied().filter(is_measured).collect();
        let mut names = layout.sources.iter().map(|source| &source.name);
        if names.any(|name| !self.wanted.inputs.contains(name)) {
            for column in ["cmt", "dvid"].into_iter().filter_map(unread) {
                self.refuse_several(
                    column,
                    &measured,
                    "measurements",
                    "observe DV ~ normal(if(NAME == 2, a, b), s)",
                )?;
            }
            if let Some(column) = unread("cens") {
                let hint = "Write such a value as its limit, as in `<0.5`, and remove that column.";
                self.refuse_any(column, &measured, "marks a censored value", hint)?;
            }
        }

        let mut doses = [&frame.rows[..], &frame.omitted].concat();
        doses.retain(|&row| table.is_dose(frame, row));
        let Some(amount) = table.amount.filter(|_| !doses.is_empty()) else {
            return Ok(());
        };
        let mut sources = layout.sources.iter();
        if !sources.any(|it| it.column == amount && self.wanted.doses.contains(&it.name)) {
            let title = quoted(&frame.title(amount));
            self.note(format!(
                "The doses under {title} set off no event. To give them, add a line such as `at each AMT: gut = gut + AMT`."
            ));
            return Ok(());
        }
        for column in INFUSIONS.into_iter().filter_map(unread) {
            let hint = "Begin and end each with an event, as in `input RATE; at each AMT: flow = flow + RATE; at each AMT after AMT/RATE: flow = flow - RATE`.";
            self.refuse_any(column, &doses, "makes that dose an infusion", hint)?;
        }
        if let Some(column) = unread("ss") {
            let hint = "Give the doses that led up to it, as earlier rows or with `ADDL` and `II`.";
            self.refuse_any(
                column,
                &doses,
                "asks for the steady state of repeated doses",
                hint,
            )?;
        }
        if let Some(column) = unread("cmt") {
            self.refuse_several(
                column,
                &doses,
                "doses",
                "at each AMT: gut = gut + AMT*(NAME == 1)",
            )?;
        }
        for source in &layout.sources {
            if INFUSIONS
                .iter()
                .any(|key| headed(&frame.headers, key) == Some(source.column))
            {
                let values = series.columns.get_mut(&source.name).into_iter().flatten();
                values.filter(|it| it.is_nan()).for_each(|it| *it = 0.0);
            }
        }
        self.add_repeats(&doses, series)
    }

    /// A reset is honoured in the first row of a replicate, where every run is fresh anyway.
    fn check_kinds(&self, table: Nonmem, groups: &Labels) -> Result<()> {
        let frame = &self.frame;
        let mut has_begun = vec![false; groups.names.len()];
        for (&row, &group) in frame.rows.iter().zip(&groups.ids) {
            let is_first = !std::mem::replace(&mut has_begun[group as usize], true);
            let (Some(column), Some(kind)) = (table.evid, table.kind(frame, row)) else {
                continue;
            };
            if [RESET, RESET_AND_DOSE].contains(&kind) && !is_first {
                let hint = "Make each occasion a replicate: add a column that numbers them, and write `group = [\"ID\", \"OCC\"]` under `[data]`.";
                return Err(self.refusal(column, row, "resets the system").hint(hint));
            } else if ![0.0, OTHER, RESET].contains(&kind) && !DOSES.contains(&kind) {
                let hint = "Use 0 for a measurement, 1 for a dose, and 2 for any other row.";
                return Err(self
                    .refusal(column, row, "is no kind of row that is known")
                    .hint(hint));
            }
        }
        Ok(())
    }

    fn note_placeholders(&self, layout: &Layout) {
        let frame = &self.frame;
        for source in &layout.sources {
            let is_dropped = |&&row: &&usize| {
                is_set(frame, row, source.column) && self.is_placeholder(source, row)
            };
            let dropped = frame.rows.iter().filter(is_dropped).count();
            if dropped > 0 {
                self.note(format!(
                    "Not used, because of the `EVID` or `MDV` in the same row: {} under {}.",
                    count(dropped, "number"),
                    quoted(&frame.title(source.column))
                ));
            }
        }
    }

    fn add_repeats(&self, doses: &[usize], series: &mut Series) -> Result<()> {
        let frame = &self.frame;
        let Some(column) = headed(&frame.headers, "addl") else {
            return Ok(());
        };
        let mut added = 0.0;
        for &row in doses.iter().filter(|&&row| is_set(frame, row, column)) {
            let more = value(frame, row, column);
            let every = headed(&frame.headers, "ii").map_or(f64::NAN, |it| value(frame, row, it));
            added += more;
            let refusal = |what: &str| self.refusal(column, row, what);
            if more < 0.0 || more.fract() != 0.0 {
                return Err(refusal("is no number of further doses"));
            } else if every.is_nan() || every <= 0.0 {
                let hint = "Give the time between them under `II`.";
                return Err(refusal("adds doses with no interval").hint(hint));
            } else if series.is_dated {
                let hint = "Give the times as numbers, or each dose a row of its own.";
                return Err(refusal("adds doses at an interval whose unit is not known").hint(hint));
            } else if added > MOST_ADDED {
                let limit = with_separators(MOST_ADDED as usize);
                return Err(refusal(&format!(
                    "takes the further doses past the limit of {limit}"
                )));
            }
            let repeat = Repeat {
                count: more as u32,
                every,
            };
            series.repeats.insert(frame.grid.line(row), repeat);
        }
        if added > 0.0 {
            self.note(format!(
                "`ADDL` and `II` add {}.",
                count(added as usize, "dose")
            ));
        }
        Ok(())
    }

    fn refusal(&self, column: usize, row: usize, meaning: &str) -> Error {
        let grid = &self.frame.grid;
        Error::new(format!(
            "line {} has {} under {}, which {meaning}. That cannot be run as it is.",
            grid.line(row),
            quoted(grid.cell(row, column)),
            quoted(&self.frame.title(column))
        ))
    }

    /// Refuses the first of these rows of the grid that has a number other than 0 in a column.
    fn refuse_any(&self, column: usize, rows: &[usize], meaning: &str, hint: &str) -> Result<()> {
        let row = rows.iter().find(|&&row| is_set(&self.frame, row, column));
        row.map_or(Ok(()), |&row| {
            Err(self.refusal(column, row, meaning).hint(hint))
        })
    }

    /// Refuses rows of the grid that a column tells apart, when the model does not. `example` calls the column `NAME`.
    fn refuse_several(
        &self,
        column: usize,
        rows: &[usize],
        kind: &str,
        example: &str,
    ) -> Result<()> {
        let frame = &self.frame;
        let cells = rows.iter().map(|&row| frame.grid.cell(row, column));
        let labels = Labels::of(cells.filter(|cell| !self.is_missing(cell)));
        if labels.names.len() < 2 {
            return Ok(());
        }
        let name = names::bare(&frame.headers[column]);
        let message = format!(
            "the {kind} have {} under {}, but the model treats them all alike.",
            question::listed(&labels.names),
            quoted(name)
        );
        let example = example.replace("NAME", name);
        Err(Error::new(message).hint(format!(
            "Add `input {name}` and use it, as in `{example}`. Or keep some rows with `only` under `[data]`."
        )))
    }
}
