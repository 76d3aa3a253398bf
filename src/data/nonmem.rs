//! Tables laid out as NONMEM's, in which each row is a dose, a measurement or neither.

use super::cell::number;
use super::frame::Frame;
use super::{Decimal, names};

/// The values of `EVID` for a row that measures nothing and gives nothing, for a reset, and for a dose after a reset.
pub const OTHER: f64 = 2.0;
pub const RESET: f64 = 3.0;
pub const RESET_AND_DOSE: f64 = 4.0;
/// Those for a dose. The last is nlmixr's.
pub const DOSES: [f64; 3] = [1.0, RESET_AND_DOSE, 101.0];

/// The columns that make a table NONMEM's.
#[derive(Clone, Copy)]
pub struct Nonmem {
    pub time: usize,
    pub id: Option<usize>,
    pub amount: Option<usize>,
    pub evid: Option<usize>,
    mdv: Option<usize>,
}

/// The column with this header, in any letter case and with any unit.
pub fn headed(headers: &[String], key: &str) -> Option<usize> {
    let is_named = |header: &String| names::key(names::bare(header)) == key;
    headers.iter().position(is_named)
}

/// Takes a row of the grid. NaN if the cell is not a number.
pub fn value(frame: &Frame, row: usize, column: usize) -> f64 {
    let cell = frame.grid.cell(row, column);
    let value = number(cell, Decimal::Point).or_else(|| number(cell, Decimal::Comma));
    value.unwrap_or(f64::NAN)
}

/// Whether the cell is a number other than 0.
pub fn is_set(frame: &Frame, row: usize, column: usize) -> bool {
    value(frame, row, column).abs() > 0.0
}

impl Nonmem {
    pub fn find(headers: &[String]) -> Option<Self> {
        let found = Self {
            time: headed(headers, "time")?,
            id: headed(headers, "id"),
            amount: headed(headers, "amt"),
            evid: headed(headers, "evid"),
            mdv: headed(headers, "mdv"),
        };
        let has_doses_and_values = found.amount.and(headed(headers, "dv")).is_some();
        (found.evid.or(found.mdv).is_some() || has_doses_and_values).then_some(found)
    }

    /// A row's `EVID`, unless it is blank.
    pub fn kind(self, frame: &Frame, row: usize) -> Option<f64> {
        let kind = self.evid.map(|evid| value(frame, row, evid));
        kind.filter(|kind| !kind.is_nan())
    }

    pub fn is_dose(self, frame: &Frame, row: usize) -> bool {
        let has_amount = self.amount.is_some_and(|it| is_set(frame, row, it));
        has_amount && self.kind(frame, row).is_none_or(|it| DOSES.contains(&it))
    }

    /// Whether `EVID` or `MDV` says that a row measures nothing.
    pub fn is_unmeasured(self, frame: &Frame, row: usize) -> bool {
        let mut flags = [self.evid, self.mdv].into_iter().flatten();
        flags.any(|flag| is_set(frame, row, flag))
    }
}
