//! How a run in fixed steps is discretised.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stepping {
    pub scheme: Scheme,
    pub step: f64,
    /// A given step is kept exactly. Any other is shortened so that equal steps land on each time that is asked for.
    pub is_given: bool,
    pub halving: Halving,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scheme {
    /// Euler-Maruyama, of weak order 1.
    Euler,
    /// Platen's explicit scheme, of weak order 2.
    Platen,
}

/// Whether each step is taken in two halves, along the Brownian path that the same seed gives the whole steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Halving {
    Whole,
    /// The path's midpoints come from a Brownian bridge.
    Bridged,
    /// The same with the two halves of each increment swapped. The mean of the two halved runs is free of the error
    /// that averages out over paths (Giles and Szpruch, 2014).
    Antithetic,
}

impl Stepping {
    pub fn given(scheme: Scheme, step: f64) -> Self {
        Self {
            is_given: true,
            ..Self::at_most(scheme, step)
        }
    }

    pub fn at_most(scheme: Scheme, step: f64) -> Self {
        Self {
            scheme,
            step,
            is_given: false,
            halving: Halving::Whole,
        }
    }
}

impl Scheme {
    pub fn weak_order(self) -> u32 {
        match self {
            Self::Euler => 1,
            Self::Platen => 2,
        }
    }
}

impl Halving {
    /// How many steps are taken in place of one.
    pub(super) fn parts(self) -> usize {
        if self == Self::Whole { 1 } else { 2 }
    }
}
