//! The arithmetic of expressions. `apply` is each operation's definition, which generated code must match to the bit.

use crate::math::elementary;
use serde::{Deserialize, Serialize};

/// An operation with an instruction of its own in WebAssembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    /// In single precision, which takes half as long. For the size of a noise, whose increments are no finer.
    RoughSqrt,
}

/// Likewise. Comparisons give 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
}

/// An operation that takes a call. All but `Power` ignore their second argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Function {
    Exp,
    Log,
    Sin,
    Cos,
    Tanh,
    Power,
    LogGamma,
    Digamma,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, x: f64) -> f64 {
        match self {
            Self::Negate => -x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::RoughSqrt => (x as f32).sqrt().into(),
        }
    }
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, a: f64, b: f64) -> f64 {
        let choose = |test: bool, yes: f64, no: f64| if test { yes } else { no };
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            // One instruction on every processor, unlike `f64::min`. A NaN in `a` is passed on.
            Self::Min => choose(b < a, b, a),
            Self::Max => choose(a < b, b, a),
            Self::Less => choose(a < b, 1.0, 0.0),
            Self::LessOrEqual => choose(a <= b, 1.0, 0.0),
            Self::Equal => choose(a == b, 1.0, 0.0),
        }
    }

    pub fn compares(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Equal)
    }
}

impl Function {
    pub const ALL: [Self; 8] =
        [Self::Exp, Self::Log, Self::Sin, Self::Cos, Self::Tanh, Self::Power, Self::LogGamma, Self::Digamma];

    /// The value by a formula with no branches, and whether that formula holds at these arguments.
    #[inline(always)]
    fn quickly(self, x: f64, y: f64) -> (f64, bool) {
        use elementary::{WIDEST_ANGLE, is_positive_and_normal};
        match self {
            Self::Exp => (elementary::exp(x), true),
            Self::Log => (elementary::log(x), is_positive_and_normal(x)),
            Self::Sin => (elementary::sin(x), x.abs() <= WIDEST_ANGLE),
            Self::Cos => (elementary::cos(x), x.abs() <= WIDEST_ANGLE),
            // Near zero the subtraction would lose digits.
            Self::Tanh => (1.0 - 2.0 / (elementary::exp(2.0 * x) + 1.0), x.abs() >= 1e-3),
            Self::Power => (elementary::exp(y * elementary::log(x)), is_positive_and_normal(x) & (y.abs() <= 64.0)),
            Self::LogGamma | Self::Digamma => (0.0, false),
        }
    }

    #[inline(never)]
    fn carefully(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Exp => libm::exp(x),
            Self::Log => libm::log(x),
            Self::Sin => libm::sin(x),
            Self::Cos => libm::cos(x),
            Self::Tanh => libm::tanh(x),
            Self::Power => libm::pow(x, y),
            Self::LogGamma => libm::lgamma(x),
            Self::Digamma => statrs::function::gamma::digamma(x),
        }
    }

    #[inline(always)]
    pub fn apply(self, x: f64, y: f64) -> f64 {
        match self.quickly(x, y) {
            (value, true) => value,
            _ => self.carefully(x, y),
        }
    }

    /// [`Self::apply`] across lanes. Where `self` is known at compile time, the first loop is vectorised.
    #[inline(always)]
    pub fn apply_each(self, x: &[f64], y: &[f64], out: &mut [f64]) {
        let mut any_awkward = 0_u64;
        for ((out, &x), &y) in out.iter_mut().zip(x).zip(y) {
            let (value, holds) = self.quickly(x, y);
            (*out, any_awkward) = (value, any_awkward | u64::from(!holds).wrapping_neg());
        }
        if any_awkward != 0 {
            out.iter_mut().zip(x).zip(y).for_each(|((out, &x), &y)| *out = self.apply(x, y));
        }
    }
}
