//! Dates in a model. Each stands for its time on the data's calendar.

use super::lowering::Lowering;
use crate::error::Result;
use crate::model::Node;
use crate::model::syntax::{Expr, Kind};
use crate::table::{Calendar, Date};
use std::ops::RangeInclusive;

/// Serves until the data are read, which needs the model first.
const PROVISIONAL: Calendar = Calendar { origin: Date(0.0) };
/// Three numbers with nothing but `/` or `-` between them are meant as a date if they are one year and two of these.
const DAYS: RangeInclusive<u16> = 1..=31;
const YEARS: RangeInclusive<u16> = 1800..=2100;

impl Lowering<'_> {
    pub(super) fn date(&mut self, date: Date, expression: &Expr) -> Node {
        if self.calendar.is_none() && self.model.date_without_calendar.is_none() {
            self.model.date_without_calendar = Some(self.place(&expression.bytes));
        }
        let time = self.calendar.unwrap_or(PROVISIONAL).time(date);
        self.model.graph.constant(time)
    }

    /// `23/03/2020` would be a very small number.
    pub(super) fn refuse_date_as_arithmetic(&self, expression: &Expr) -> Result<()> {
        let text = &self.source[expression.bytes.clone()];
        let parts = text.split(['-', '/']).map(|part| part.parse().ok());
        let parts: Vec<u16> = parts.collect::<Option<_>>().unwrap_or_default();
        let count =
            |range: RangeInclusive<u16>| parts.iter().filter(|it| range.contains(it)).count();
        let is_date = matches!(expression.kind, Kind::Date(_));
        if is_date || parts.len() != 3 || count(YEARS) != 1 || count(DAYS) != 2 {
            return Ok(());
        }
        let message = format!("`{text}` looks like a date, but would be read as arithmetic.");
        Err(self.error(&expression.bytes, message).hint(
            "Write a date as year, month and day, such as 2020-03-23. For arithmetic, put spaces around the signs.",
        ))
    }
}
