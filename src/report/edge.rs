//! The ends of a prior.

use serde::{Deserialize, Serialize};

/// One end of an unknown's prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    pub unknown: String,
    pub side: Side,
    /// Infinite for a tail that has no end.
    pub end: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Side {
    Lower,
    Upper,
}

impl Side {
    /// This side's one of a lower and an upper value.
    pub fn of<T>(self, [lower, upper]: [T; 2]) -> T {
        match self {
            Self::Lower => lower,
            Self::Upper => upper,
        }
    }

    /// Of a step towards this side.
    pub fn sign(self) -> f64 {
        self.of([-1.0, 1.0])
    }
}

impl Edge {
    pub(super) fn phrase(&self) -> String {
        let side = self.side.of(["lower", "upper"]);
        format!("{} at the {side} end of its prior", self.unknown)
    }
}
