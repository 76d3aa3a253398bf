//! Censored cells, of which only a limit is known. A table holds the limit as the number, and its sign in a column beside.

use super::columns::Table;
use serde::{Deserialize, Serialize};

/// After a column's name, that of the column of its signs. No name in a model has a dot.
const SUFFIX: &str = ".censored";

/// Where a value lies, beside its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Censoring {
    Below,
    AtMost,
    AtLeast,
    Above,
}

impl Censoring {
    pub const ALL: [Self; 4] = [Self::Below, Self::AtMost, Self::AtLeast, Self::Above];

    pub fn sign(self) -> &'static str {
        match self {
            Self::Below => "<",
            Self::AtMost => "<=",
            Self::AtLeast => ">=",
            Self::Above => ">",
        }
    }

    pub fn of_sign(sign: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.sign() == sign)
    }

    /// As a sentence has it, before the limit.
    pub fn words(self) -> &'static str {
        match self {
            Self::Below => "below",
            Self::AtMost => "at most",
            Self::AtLeast => "at least",
            Self::Above => "above",
        }
    }

    pub fn is_below(self) -> bool {
        matches!(self, Self::Below | Self::AtMost)
    }

    /// -1 if the value lies below its limit, and 1 if above.
    pub fn direction(self) -> f64 {
        if self.is_below() { -1.0 } else { 1.0 }
    }

    /// The nearest to its limit that the value can be. Of whole numbers, `<5` is at most 4.
    pub fn bound(self, limit: f64, is_whole: bool) -> f64 {
        let bound = match self {
            Self::Below => limit.next_down(),
            Self::AtMost | Self::AtLeast => limit,
            Self::Above => limit.next_up(),
        };
        match (is_whole, self.is_below()) {
            (false, _) => bound,
            (true, true) => bound.floor(),
            (true, false) => bound.ceil(),
        }
    }
}

impl Table {
    /// Marks which of a column's numbers are limits.
    pub fn with_censoring(self, name: &str, cells: &[Option<Censoring>]) -> Self {
        let signs = cells.iter().map(|cell| cell.map_or("", Censoring::sign));
        self.with_text(&format!("{name}{SUFFIX}"), signs)
    }

    /// For each of a column's cells, if any is censored: its sign, or nothing.
    pub fn signs(&self, name: &str) -> Option<&[String]> {
        self.text(&format!("{name}{SUFFIX}"))
    }

    /// Whether this column only holds the signs of another.
    pub fn is_signs(&self, name: &str) -> bool {
        let marked = name.strip_suffix(SUFFIX).and_then(|it| self.numbers(it));
        marked.is_some() && self.text(name).is_some()
    }
}
