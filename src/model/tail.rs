//! The logs of the distribution functions that no formula in the other operations gives.

use crate::math::log_cdf;
use serde::{Deserialize, Serialize};

/// An operation that takes a call with more than two arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tail {
    /// Of a shape and a value, with a rate of 1.
    GammaBelow,
    GammaAbove,
    /// Of two shapes and the odds of a value.
    BetaBelow,
    /// Of the trials, two shapes, and the most hits.
    BetaBinomialBelow,
}

impl Tail {
    /// Each is given this many, and ignores any after its own.
    pub const ARGUMENTS: usize = 4;

    pub const ALL: [Self; 4] = [
        Self::GammaBelow,
        Self::GammaAbove,
        Self::BetaBelow,
        Self::BetaBinomialBelow,
    ];

    pub fn apply(self, [a, b, c, d]: [f64; Self::ARGUMENTS]) -> f64 {
        match self {
            Self::GammaBelow => log_cdf::gamma(a, b)[0],
            Self::GammaAbove => log_cdf::gamma(a, b)[1],
            Self::BetaBelow => log_cdf::beta([a, b], c),
            Self::BetaBinomialBelow => log_cdf::beta_binomial(a, [b, c], d),
        }
    }
}
