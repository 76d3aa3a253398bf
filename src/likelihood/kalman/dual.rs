//! Numbers that carry their derivatives, so that the filter is written once for the likelihood and its gradient.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

/// A value, and its derivatives by `P` unknowns.
#[derive(Clone, Copy)]
pub struct Dual<const P: usize> {
    pub value: f64,
    pub slopes: [f64; P],
}

impl<const P: usize> Dual<P> {
    pub const ZERO: Self = Self::constant(0.0);

    pub const fn constant(value: f64) -> Self {
        Self {
            value,
            slopes: [0.0; P],
        }
    }

    /// A function of this number, given the function's value and slope there.
    #[inline]
    fn chain(self, value: f64, slope: f64) -> Self {
        Self {
            value,
            slopes: from_fn(|at| slope * self.slopes[at]),
        }
    }

    #[inline]
    pub fn scaled(self, factor: f64) -> Self {
        self.chain(factor * self.value, factor)
    }

    #[inline]
    pub fn reciprocal(self) -> Self {
        let value = 1.0 / self.value;
        self.chain(value, -value * value)
    }

    #[inline]
    pub fn log(self) -> Self {
        self.chain(libm::log(self.value), 1.0 / self.value)
    }
}

impl<const P: usize> Add for Dual<P> {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            slopes: from_fn(|at| self.slopes[at] + other.slopes[at]),
        }
    }
}

impl<const P: usize> Sub for Dual<P> {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self {
            value: self.value - other.value,
            slopes: from_fn(|at| self.slopes[at] - other.slopes[at]),
        }
    }
}

impl<const P: usize> Mul for Dual<P> {
    type Output = Self;

    #[inline]
    #[expect(clippy::suspicious_arithmetic_impl, reason = "the product rule")]
    fn mul(self, other: Self) -> Self {
        Self {
            value: self.value * other.value,
            slopes: from_fn(|at| self.slopes[at] * other.value + self.value * other.slopes[at]),
        }
    }
}

#[inline]
pub fn dot<const P: usize>(left: &[Dual<P>], right: &[Dual<P>]) -> Dual<P> {
    let mut total = Dual::ZERO;
    for (&a, &b) in left.iter().zip(right) {
        total = total + a * b;
    }
    total
}
