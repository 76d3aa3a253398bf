//! What the eigenvalues at an equilibrium say of the runs near it.

use super::field::Linearised;
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;

/// A pair whose growth is under this share of its size neither grows nor decays, as at a centre.
const NEUTRAL: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    Fold,
    Branch,
    Hopf,
    Flip,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fold => "fold",
            Self::Branch => "branch",
            Self::Hopf => "hopf",
            Self::Flip => "flip",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Fold => "a fold",
            Self::Branch => "a branch point",
            Self::Hopf => "a Hopf point",
            Self::Flip => "a flip",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Stability {
    /// How many directions grow.
    pub unstable: usize,
    pub is_neutral: bool,
    /// Whether runs circle it or alternate about it without settling.
    pub is_oscillatory: bool,
    /// What would happen if the eigenvalue that is nearest to growing began to. A fold counts as a branch point.
    pub nearest: Kind,
    /// The longest period of its spirals, or else that many of its slowest time scale.
    pub period: f64,
}

impl Stability {
    /// Nothing if the equations are not finite there.
    pub fn new(linearised: &Linearised, is_map: bool) -> Option<Self> {
        let square = linearised.jacobian.subcols(0, linearised.jacobian.nrows());
        let eigenvalues = square
            .is_all_finite()
            .then(|| square.eigenvalues().ok())??;
        let mut stability = Self {
            unstable: 0,
            is_neutral: false,
            is_oscillatory: false,
            nearest: Kind::Branch,
            period: 0.0,
        };
        let mut least_growth = f64::INFINITY;
        let mut slowest = f64::INFINITY;
        for eigenvalue in eigenvalues {
            let size = libm::hypot(eigenvalue.re, eigenvalue.im);
            let growth = if is_map {
                libm::hypot(1.0 + eigenvalue.re, eigenvalue.im) - 1.0
            } else {
                eigenvalue.re
            };
            let kind = match eigenvalue.im != 0.0 {
                true => Kind::Hopf,
                false if is_map && eigenvalue.re < -1.0 => Kind::Flip,
                false => Kind::Branch,
            };
            stability.unstable += usize::from(growth > NEUTRAL * size);
            stability.is_neutral |= growth.abs() <= NEUTRAL * size;
            stability.is_oscillatory |= kind != Kind::Branch && growth >= -NEUTRAL * size;
            if growth.abs() < least_growth {
                least_growth = growth.abs();
                stability.nearest = kind;
            }
            if kind == Kind::Hopf {
                stability.period = stability.period.max(TAU / eigenvalue.im.abs());
            }
            slowest = slowest.min(size);
        }
        stability.is_oscillatory |= stability.unstable >= 2;
        if stability.period == 0.0 {
            stability.period = TAU / slowest;
        }
        Some(stability)
    }

    pub fn is_stable(self) -> bool {
        self.unstable == 0 && !self.is_neutral
    }

    pub fn name(self) -> &'static str {
        match self {
            _ if self.unstable > 0 => "unstable",
            _ if self.is_neutral => "neutral",
            _ => "stable",
        }
    }
}
