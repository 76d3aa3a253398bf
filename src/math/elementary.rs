//! Elementary functions without branches or tables, so that a loop over them compiles to SIMD.
//!
//! Only exactly rounded operations are used, so the bits are the same on every platform and at every width. Each is
//! within two units in the last place. The reductions are Cody and Waite's, and the polynomials are Taylor's.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

/// Adding this rounds a number to a whole one, which then stands in the low bits of the sum.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// In each, the first part has so few bits that its product with a whole number is exact.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
const PI: [f64; 3] = [
    f64::from_bits(std::f64::consts::PI.to_bits() >> 20 << 20),
    1.215_420_101_260_793_2e-10,
    4.044_532_497_591_901e-21,
];

/// The greatest size of angle that [`sin`] and [`cos`] reduce exactly.
pub const WIDEST_ANGLE: f64 = 1e6;

/// `sign^k / (first + stride * k)!` for each k.
const fn reciprocal_factorials<const N: usize>(first: usize, stride: usize, sign: f64) -> [f64; N] {
    let (mut out, mut factorial, mut n, mut k, mut factor) = ([0.0; N], 1.0, 0, 0, 1.0);
    while k < N {
        if n == first + stride * k {
            out[k] = factor / factorial;
            (k, factor) = (k + 1, factor * sign);
        }
        n += 1;
        factorial *= n as f64;
    }
    out
}

/// Horner's rule on pairs of terms, which halves the chain of operations that wait on each other.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let (square, pair) = (x * x, |at: usize| coefficients[2 * at] + coefficients[2 * at + 1] * x);
    (0..N / 2 - 1).rev().fold(pair(N / 2 - 1), |sum, at| sum * square + pair(at))
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = if x < -750.0 { -750.0 } else { x };
    let x = if 750.0 < x { 750.0 } else { x };
    let shifted = x * LOG2_E + ROUNDER;
    let whole = shifted - ROUNDER;
    let r = (x - whole * LN_2[0]) - whole * LN_2[1];
    let mantissa = 1.0 + (r + r * r * polynomial(r, const { reciprocal_factorials::<12>(2, 1, 1.0) }));
    // The power of two comes in two halves, so that the result can overflow or become subnormal as it should.
    let biased = shifted.to_bits().wrapping_add(2046);
    let half = biased >> 1;
    mantissa * f64::from_bits(half << 52) * f64::from_bits(biased.wrapping_sub(half) << 52)
}

/// Whether [`log`] takes `x`.
#[inline(always)]
pub fn is_positive_and_normal(x: f64) -> bool {
    (f64::MIN_POSITIVE..=f64::MAX).contains(&x)
}

#[inline(always)]
pub fn log(x: f64) -> f64 {
    // x = 2^exponent * (1 + f), with 1 + f within a factor of sqrt 2 of 1, and log(1 + f) = 2 atanh(f/(2 + f)).
    let shifted = x.to_bits().wrapping_add(1.0_f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(ROUNDER.to_bits() | (shifted >> 52)) - (ROUNDER + 1023.0);
    let f = f64::from_bits((shifted & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits()) - 1.0;
    let s = f / (2.0 + f);
    let odd = [3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0, 17.0, 19.0, 21.0].map(|n| 2.0 / n);
    let tail = s * s * polynomial(s * s, odd);
    exponent * LN_2[0] + (f - (s * (f - tail) - exponent * LN_2[1]))
}

/// The sine of `x + shift * pi`.
#[inline(always)]
fn shifted_sine(x: f64, shift: f64) -> f64 {
    let shifted = (x * FRAC_1_PI + shift) + ROUNDER;
    let turns = (shifted - ROUNDER) - shift;
    let r = ((x - turns * PI[0]) - turns * PI[1]) - turns * PI[2];
    let sine = r - r * (r * r) * polynomial(r * r, const { reciprocal_factorials::<10>(3, 2, -1.0) });
    f64::from_bits(sine.to_bits() ^ (shifted.to_bits() << 63))
}

#[inline(always)]
pub fn sin(x: f64) -> f64 {
    shifted_sine(x, 0.0)
}

#[inline(always)]
pub fn cos(x: f64) -> f64 {
    shifted_sine(x, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;

    #[test]
    fn each_is_within_a_few_roundings_of_libm() {
        let mut rng = Seed(1).rng();
        let check = |ours: f64, theirs: f64, x: f64| {
            assert!(
                ours == theirs || (ours - theirs).abs() <= 2.0 * f64::EPSILON * theirs.abs() + 1e-323,
                "{x}: {ours} {theirs}"
            );
        };
        for _ in 0..200_000 {
            let x = rng.random_range(-1.0..1.0) * libm::exp10(rng.random_range(-3.0..6.0));
            let positive = libm::exp(x.clamp(-700.0, 700.0));
            check(exp(x), libm::exp(x), x);
            check(log(positive), libm::log(positive), positive);
            check(sin(x), libm::sin(x), x);
            check(cos(x), libm::cos(x), x);
        }
        assert_eq!([0.0, f64::NEG_INFINITY, f64::INFINITY].map(exp), [1.0, 0.0, f64::INFINITY]);
        assert_eq!([log(1.0), sin(0.0), cos(0.0)], [0.0, 0.0, 1.0]);
        assert!(exp(f64::NAN).is_nan());
    }
}
