//! The cells of a time column, for the notations that only a whole column can settle.

use super::Mapping;
use super::cell::Kind;
use super::frame::Frame;
use super::question::{ask, omit, quoted};
use crate::error::{Error, Result};
use std::borrow::Cow;

/// How many cells tell whether a column is written in some notation.
const SAMPLE: usize = 20;

pub struct TimeCells<'a> {
    pub frame: &'a Frame,
    pub mapping: &'a Mapping,
    /// Several when a date is spread over columns.
    pub columns: &'a [usize],
    /// The rows of the grid, and the time on each. A missing time is blank.
    pub rows: &'a [usize],
    pub texts: Vec<Cow<'a, str>>,
}

/// A column's times, with NaN for missing ones.
pub struct Resolved {
    pub values: Vec<f64>,
    /// Dates are in seconds since 1970.
    pub kind: Kind,
    pub note: String,
}

impl TimeCells<'_> {
    pub fn header(&self) -> &str {
        &self.frame.headers[self.columns[0]]
    }

    pub fn title(&self) -> String {
        quoted(&self.frame.title(self.columns[0]))
    }

    /// Whether the cells could also be taken as plain numbers.
    pub fn are_numbers(&self) -> bool {
        matches!(*self.columns, [column] if self.frame.kinds[column] == Kind::Number)
    }

    pub fn line(&self, index: usize) -> u32 {
        self.frame.grid.line(self.rows[index])
    }

    /// "line 2 has `10.02` under `Date`".
    pub fn place(&self, index: usize) -> String {
        let cell = quoted(&self.texts[index]);
        format!(
            "line {} has {cell} under {}",
            self.line(index),
            self.title()
        )
    }

    pub fn misfit(&self, index: usize) -> Error {
        let place = self.place(index);
        let message = format!("{place}, which is not a time written like the others.");
        ask(message, omit(&[self.line(index)]))
    }

    /// Every cell that is not missing, parsed. Nothing if the column is not written in this way.
    pub fn parsed<T>(&self, parse: impl Fn(&str) -> Option<T>) -> Result<Option<Vec<Option<T>>>> {
        let sample = self
            .texts
            .iter()
            .filter(|text| !text.is_empty())
            .take(SAMPLE);
        let fitting = sample.clone().filter(|text| parse(text).is_some()).count();
        if 2 * fitting <= sample.count() {
            return Ok(None);
        }
        let mut all = Vec::with_capacity(self.texts.len());
        for (index, text) in self.texts.iter().enumerate() {
            match parse(text) {
                None if text.is_empty() => all.push(None),
                None if self.are_numbers() => return Ok(None),
                None => return Err(self.misfit(index)),
                value => all.push(value),
            }
        }
        Ok(Some(all))
    }

    /// Each part as a time. It is an error if one makes none, as the 30th of February does not.
    pub fn converted<T>(
        &self,
        parts: &[Option<T>],
        convert: impl Fn(usize, &T) -> Option<f64>,
    ) -> Result<Vec<f64>> {
        let time = |(index, part): (usize, &Option<T>)| match part {
            Some(part) => convert(index, part).ok_or_else(|| self.misfit(index)),
            None => Ok(f64::NAN),
        };
        parts.iter().enumerate().map(time).collect()
    }
}
