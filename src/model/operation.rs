//! The arithmetic of expressions. `apply` is each operation's definition, which generated code must match to the bit.

use crate::math::{cdf, elementary, stirling};
use serde::{Deserialize, Serialize};

/// Nearer to zero, tanh by way of exp would lose over three digits in its subtraction.
const SMALLEST_QUICK_TANH: f64 = 1e-3;
/// A power by way of exp and log multiplies the log's rounding error by the exponent.
const LARGEST_QUICK_EXPONENT: f64 = 64.0;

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
    Floor,
    /// What Stirling's formula leaves out of `LogGamma`, for a positive argument.
    StirlingError,
    StirlingErrorSlope,
    /// The log of the standard normal distribution function.
    LogNormalCdf,
    Atan,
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

const _: () = assert!(Function::MOST_LANES <= stirling::MOST_VALUES);

impl Function {
    /// The most values that one call takes, which is how much room it keeps on the stack.
    pub const MOST_LANES: usize = 16;

    pub const ALL: [Self; 13] = [
        Self::Exp,
        Self::Log,
        Self::Sin,
        Self::Cos,
        Self::Tanh,
        Self::Power,
        Self::LogGamma,
        Self::Digamma,
        Self::Floor,
        Self::StirlingError,
        Self::StirlingErrorSlope,
        Self::LogNormalCdf,
        Self::Atan,
    ];

    /// By a formula with no branches. `inner` is room for as many values.
    #[inline(always)]
    fn quickly<const MANY: bool>(self, x: &[f64], y: &[f64], inner: &mut [f64], out: &mut [f64]) {
        use elementary::{exp_each, log_each, sine_each};
        match self {
            Self::Exp => exp_each::<MANY>(x, out),
            Self::Log => log_each::<MANY>(x, out),
            Self::Sin => sine_each::<MANY, false>(x, out),
            Self::Cos => sine_each::<MANY, true>(x, out),
            Self::Tanh => {
                inner
                    .iter_mut()
                    .zip(x)
                    .for_each(|(twice, x)| *twice = x + x);
                exp_each::<MANY>(inner, out);
                out.iter_mut()
                    .for_each(|out| *out = 1.0 - 2.0 / (*out + 1.0));
            }
            Self::Power => {
                log_each::<MANY>(x, inner);
                inner.iter_mut().zip(y).for_each(|(log, y)| *log *= y);
                exp_each::<MANY>(inner, out);
            }
            Self::Floor => out.iter_mut().zip(x).for_each(|(out, x)| *out = x.floor()),
            Self::StirlingError => stirling::error_each::<MANY>(x, out),
            Self::StirlingErrorSlope => stirling::slope_each::<MANY>(x, out),
            Self::LogGamma | Self::Digamma | Self::LogNormalCdf | Self::Atan => {}
        }
    }

    /// Whether that formula holds at these arguments.
    #[inline(always)]
    fn is_quick(self, x: f64, y: f64) -> bool {
        use elementary::{WIDEST_ANGLE, is_positive_and_normal};
        match self {
            Self::Exp | Self::Floor | Self::StirlingError | Self::StirlingErrorSlope => true,
            Self::Log => is_positive_and_normal(x),
            Self::Sin | Self::Cos => x.abs() <= WIDEST_ANGLE,
            Self::Tanh => x.abs() >= SMALLEST_QUICK_TANH,
            Self::Power => is_positive_and_normal(x) & (y.abs() <= LARGEST_QUICK_EXPONENT),
            Self::LogGamma | Self::Digamma | Self::LogNormalCdf | Self::Atan => false,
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
            Self::Digamma => stirling::digamma(x),
            Self::Floor => x.floor(),
            Self::StirlingError => stirling::error(x),
            Self::StirlingErrorSlope => stirling::slope(x),
            Self::LogNormalCdf => cdf::log_of_normal(x),
            Self::Atan => libm::atan(x),
        }
    }

    #[inline(always)]
    pub fn apply(self, x: f64, y: f64) -> f64 {
        if !self.is_quick(x, y) {
            return self.carefully(x, y);
        }
        let mut out = [0.0];
        self.quickly::<false>(&[x], &[y], &mut [0.0], &mut out);
        out[0]
    }

    /// [`Self::apply`] across slices of one length, up to [`Self::MOST_LANES`].
    /// Where `self` is known at compile time, it is vectorised.
    #[inline(always)]
    pub(crate) fn apply_each(self, x: &[f64], y: &[f64], out: &mut [f64]) {
        self.quickly::<true>(x, y, &mut [0.0; Self::MOST_LANES][..out.len()], out);
        let awkward = x
            .iter()
            .zip(y)
            .map(|(&x, &y)| u64::from(!self.is_quick(x, y)).wrapping_neg());
        if awkward.fold(0, |any, awkward| any | awkward) != 0 {
            for ((out, &x), &y) in out
                .iter_mut()
                .zip(x)
                .zip(y)
                .filter(|&((_, &x), &y)| !self.is_quick(x, y))
            {
                *out = self.carefully(x, y);
            }
        }
    }
}
