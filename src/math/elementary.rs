//! Elementary functions without branches or tables, so that a loop over them compiles to SIMD.
//!
//! Only exactly rounded operations are used, so the bits are the same on every platform and at every width. Each is
//! within two units in the last place. The reductions are Cody and Waite's, and the polynomials are Taylor's series
//! after Chebyshev economisation.
//!
//! A function of many values takes two passes, to reduce and to finish. In one, each value's chain of dependent
//! operations would be too long for the processor to overlap it with the next value's.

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

/// (exp r - 1 - r)/r² in r, (r - sin r)/r³ in r², and (2 atanh s - 2 s)/s³ in s².
const EXP_SERIES: [f64; 10] = [
    0.5000000000000001,
    0.1666666666666667,
    0.04166666666662413,
    0.008333333333326136,
    0.001388888891721154,
    0.00019841269874817515,
    2.4801521299750923e-05,
    2.75572554044176e-06,
    2.7620086491464514e-07,
    2.5105215165649368e-08,
];
const SINE_SERIES: [f64; 8] = [
    0.16666666666666666,
    -0.008333333333333316,
    0.00019841269841254966,
    -2.7557319219160503e-06,
    2.5052107616612728e-08,
    -1.60589772856654e-10,
    7.643969388881462e-13,
    -2.7314328875410967e-15,
];
const LOG_SERIES: [f64; 8] = [
    0.6666666666666666,
    0.40000000000000885,
    0.2857142857080076,
    0.22222222392303262,
    0.18181795582103566,
    0.15386242634932326,
    0.13268699694889355,
    0.130873486686174,
];

/// For `MANY` values, constants as [`super::held`] gives them, but for a loop that the compiler vectorises.
#[inline(always)]
fn held<const MANY: bool, T: Copy>(constants: &'static T) -> T {
    if MANY {
        *std::hint::black_box(constants)
    } else {
        *constants
    }
}

/// `reduce` gives a small argument, and a scale or sign, which is cheaper to make twice than to keep.
#[inline(always)]
fn in_two_passes(
    x: &[f64],
    out: &mut [f64],
    reduce: impl Fn(f64) -> (f64, f64),
    finish: impl Fn(f64, f64) -> f64,
) {
    out.iter_mut()
        .zip(x)
        .for_each(|(out, &x)| *out = reduce(x).0);
    out.iter_mut()
        .zip(x)
        .for_each(|(out, &x)| *out = finish(*out, reduce(x).1));
}

/// Estrin's scheme, whose operations wait on each other far less than Horner's. For 8 or 10 terms.
#[inline(always)]
pub(super) fn polynomial<const TERMS: usize>(x: f64, terms: &[f64; TERMS]) -> f64 {
    let square = x * x;
    let pair = |at: usize| terms[at] + terms[at + 1] * x;
    let fourth = square * square;
    let four = |at: usize| pair(at) + pair(at + 2) * square;
    four(0)
        + fourth
            * if TERMS > 8 {
                four(4) + fourth * pair(8)
            } else {
                four(4)
            }
}

#[inline(always)]
pub fn exp_each<const MANY: bool>(x: &[f64], out: &mut [f64]) {
    let [least, most, log2_e, rounder, high, low, one] = held::<MANY, _>(&[
        -750.0,
        750.0,
        LOG2_E,
        ROUNDER + 2046.0,
        LN_2[0],
        LN_2[1],
        1.0,
    ]);
    let series = held::<MANY, _>(&EXP_SERIES);
    let reduce = |x: f64| {
        let x = if x < least { least } else { x };
        let x = if most < x { most } else { x };
        // The low bits then hold the power of two plus twice an exponent's bias.
        let shifted = x * log2_e + rounder;
        let whole = shifted - rounder;
        ((x - whole * high) - whole * low, shifted)
    };
    in_two_passes(x, out, reduce, |r, shifted| {
        let mantissa = one + (r + r * r * polynomial(r, &series));
        // The power of two comes in two halves, so that the result can overflow or become subnormal as it should.
        let whole = shifted.to_bits();
        let half = shifted.to_bits() >> 1;
        mantissa * f64::from_bits(half << 52) * f64::from_bits(whole.wrapping_sub(half) << 52)
    });
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let mut out = [0.0];
    exp_each::<false>(&[x], &mut out);
    out[0]
}

/// Whether [`log_each`] takes `x`.
#[inline(always)]
pub fn is_positive_and_normal(x: f64) -> bool {
    (f64::MIN_POSITIVE..=f64::MAX).contains(&x)
}

#[inline(always)]
pub fn log_each<const MANY: bool>(x: &[f64], out: &mut [f64]) {
    const ROOT_HALF: u64 = FRAC_1_SQRT_2.to_bits();
    let [offset, rounder, fraction, root_half] = held::<MANY, _>(
        &const {
            [
                1.0_f64.to_bits() - ROOT_HALF,
                ROUNDER.to_bits(),
                (1 << 52) - 1,
                ROOT_HALF,
            ]
        },
    );
    let [bias, one, two, high, low] =
        held::<MANY, _>(&[ROUNDER + 1023.0, 1.0, 2.0, LN_2[0], LN_2[1]]);
    let series = held::<MANY, _>(&LOG_SERIES);
    // x = 2^exponent * (1 + f), with 1 + f within a factor of sqrt 2 of 1, and log(1 + f) = 2 atanh(f/(2 + f)).
    let reduce = |x: f64| {
        let shifted = x.to_bits().wrapping_add(offset);
        (
            f64::from_bits((shifted & fraction) + root_half) - one,
            f64::from_bits(rounder | (shifted >> 52)) - bias,
        )
    };
    in_two_passes(x, out, reduce, |f, exponent| {
        let s = f / (two + f);
        let tail = s * s * polynomial(s * s, &series);
        exponent * high + (f - (s * (f - tail) - exponent * low))
    });
}

/// The sine, or with `COSINE` that of an angle greater by half of pi.
#[inline(always)]
pub fn sine_each<const MANY: bool, const COSINE: bool>(x: &[f64], out: &mut [f64]) {
    let [per_pi, rounder, half, high, middle, low] =
        held::<MANY, _>(&[FRAC_1_PI, ROUNDER, 0.5, PI[0], PI[1], PI[2]]);
    let series = held::<MANY, _>(&SINE_SERIES);
    let reduce = |x: f64| {
        let shifted = if COSINE {
            x * per_pi + half
        } else {
            x * per_pi
        } + rounder;
        let turns = if COSINE {
            (shifted - rounder) - half
        } else {
            shifted - rounder
        };
        (((x - turns * high) - turns * middle) - turns * low, shifted)
    };
    in_two_passes(x, out, reduce, |r, shifted| {
        let sine = r - r * (r * r) * polynomial(r * r, &series);
        f64::from_bits(sine.to_bits() ^ (shifted.to_bits() << 63))
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;
    use rand::RngExt;

    #[test]
    fn each_is_within_a_few_roundings_of_libm() {
        let mut rng = Seed(1).rng();
        let at = |function: fn(&[f64], &mut [f64])| {
            move |x: f64| {
                let mut out = [0.0; 4];
                function(&[x; 4], &mut out);
                out[0]
            }
        };
        let log = at(log_each::<true>);
        let sin = at(sine_each::<true, false>);
        let cos = at(sine_each::<true, true>);
        let check = |ours: f64, theirs: f64, x: f64| {
            assert!(
                ours == theirs
                    || (ours - theirs).abs() <= 2.0 * f64::EPSILON * theirs.abs() + 1e-323,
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
        assert_eq!(
            [0.0, f64::NEG_INFINITY, f64::INFINITY].map(exp),
            [1.0, 0.0, f64::INFINITY]
        );
        assert_eq!([log(1.0), sin(0.0), cos(0.0)], [0.0, 0.0, 1.0]);
        assert!(exp(f64::NAN).is_nan());
    }
}
