//! Standard normal numbers in bulk, for the increments of stochastic equations.
//!
//! Box and Muller's transform, four at a time in f32, on four xoshiro128+ generators (Blackman and Vigna, 2021). Only
//! exactly rounded operations are used, so the numbers are the same on every platform. A pair takes 31 bits for its
//! radius and 16 for its direction. They reach 6.6 sds, and their squares are good to about 1e-6, far below the error
//! of an Euler step.

use super::Seed;
use bytemuck::cast;
use rand::Rng as _;
use std::f32::consts::{FRAC_PI_2, LN_2};
use wide::{f32x4, i32x4, u32x4};

pub struct Normals {
    state: [u32x4; 4],
}

impl Normals {
    /// How many numbers one transform makes.
    pub const BATCH: usize = 16;

    pub fn new(seed: Seed) -> Self {
        let mut rng = seed.rng();
        Self { state: std::array::from_fn(|_| u32x4::from_array(std::array::from_fn(|_| rng.next_u32()))) }
    }

    /// Fills `out`, whose length is a multiple of [`Self::BATCH`].
    #[inline(never)]
    pub fn fill(&mut self, out: &mut [f32]) {
        let mut state = self.state;
        let batches = out.as_chunks_mut::<4>().0.as_chunks_mut::<4>().0;
        // Two short loops keep their constants in registers, and each has one of the slow division and root.
        let halvings = halvings();
        for [first, second, angles, _] in batches.iter_mut() {
            *first = halvings(next_bits(&mut state)).to_array();
            *second = halvings(next_bits(&mut state)).to_array();
            *angles = cast(next_bits(&mut state));
        }
        self.state = state;
        let pair = pair();
        for batch in batches {
            let angles: u32x4 = cast(batch[2]);
            *batch = cast([pair(batch[0].into(), angles), pair(batch[1].into(), angles << 16)]);
        }
    }
}

#[inline(always)]
fn next_bits([a, b, c, d]: &mut [u32x4; 4]) -> u32x4 {
    let (bits, shifted) = (*a + *d, *b << 9);
    *c ^= *a;
    *d ^= *b;
    *b ^= *c;
    *a ^= *d;
    *c ^= shifted;
    *d = (*d << 11) | (*d >> 21);
    bits
}

/// Constants that the compiler must treat as data. V8 would otherwise rebuild each vector in every turn of a loop.
#[inline(always)]
fn held<T, V: From<T>, const N: usize>(constants: [T; N]) -> [V; N] {
    std::hint::black_box(constants.map(V::from))
}

/// From random bits to -log2 u, for u uniform on (0, 1].
#[inline(always)]
fn halvings() -> impl Fn(u32x4) -> f32x4 {
    const ROOT_HALF: i32 = 0x3f35_04f3;
    let [odd, root_half, top, fraction]: [i32x4; 4] = held([1, ROOT_HALF, ROOT_HALF + (31 << 23), 0x007f_ffff]);
    let [one, fifth, third, first]: [f32x4; 4] = held([1.0, -0.408_74 / LN_2, -0.666_538_8 / LN_2, -2.0 / LN_2]);
    move |bits| {
        // u = 2^exponent * m with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1)/(m + 1)).
        let offset = cast::<_, i32x4>(f32x4::from_i32x4(cast::<_, i32x4>(bits >> 1) | odd)) - top;
        let mantissa: f32x4 = cast((offset & fraction) + root_half);
        let ratio = (mantissa - one) / (mantissa + one);
        let square = ratio * ratio;
        ratio * ((square * fifth + third) * square + first) - f32x4::from_i32x4(offset >> 23)
    }
}

/// From -log2 u and random bits to the point at a radius of sqrt(-2 log u). The top bit picks a half of the circle, and
/// those below it an angle within that half.
#[inline(always)]
fn pair() -> impl Fn(f32x4, u32x4) -> [f32x4; 2] {
    let scaled = |term: f32| term * (2.0 * LN_2).sqrt();
    let [unit, sign]: [f32x4; 2] = held([FRAC_PI_2 / 2_147_483_648.0, -0.0]);
    let sines: [f32x4; 4] = held([-1.836_365e-4, 8.306_325e-3, -0.166_648_28, 0.999_996_6].map(scaled));
    let cosines: [f32x4; 5] = held([2.315_39e-5, -1.385_37e-3, 4.166_358e-2, -0.499_999_05, 1.0].map(scaled));
    move |halvings, bits| {
        let radius = halvings.sqrt() ^ (cast::<_, f32x4>(bits) & sign);
        let angle = f32x4::from_i32x4(cast(bits << 1)) * unit;
        let square = angle * angle;
        let horner = |terms: &[f32x4]| terms[1..].iter().fold(terms[0], |sum, &term| sum * square + term);
        [horner(&cosines) * radius, angle * radius * horner(&sines)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::sorted;

    /// Kolmogorov's statistic against the standard normal, scaled so that 1.95 is its 99.9% point.
    fn distance_from_normal(sample: impl Iterator<Item = f64>) -> f64 {
        let sample = sorted(sample);
        let count = sample.len() as f64;
        let gap = |(rank, x): (usize, &f64)| (0.5 * libm::erfc(-x / 2.0_f64.sqrt()) - rank as f64 / count).abs();
        sample.iter().enumerate().map(gap).fold(0.0, f64::max) * count.sqrt()
    }

    #[test]
    fn numbers_are_normal_and_independent() {
        let mut sample = vec![0.0; 1 << 21];
        Normals::new(Seed(1)).fill(&mut sample);
        assert!(distance_from_normal(sample.iter().map(|&x| x.into())) < 1.95);
        assert!(distance_from_normal(sample.iter().map(|&x| f64::from(x) * 1.01)) > 1.95, "a 1% error must show");
        for lag in [1, 4, 8, 12] {
            let sums = sample.chunks(16).map(|batch| f64::from(batch[0] + batch[lag]) / 2.0_f64.sqrt());
            assert!(distance_from_normal(sums) < 1.95, "lag {lag}");
        }
    }

    #[test]
    fn polynomials_match_the_exact_functions() {
        for bits in (1..=u32::MAX).step_by(65_521) {
            let exact = -2.0 * libm::log(f64::from((bits >> 1) | 1) / 2_147_483_648.0);
            let [x, y] = pair()(halvings()(u32x4::splat(bits)), u32x4::splat(bits)).map(|z| f64::from(z.to_array()[0]));
            assert!((x * x + y * y - exact).abs() < 5e-6 * (0.4 + exact), "{bits}");
            let angle = std::f64::consts::TAU * f64::from(bits) / 4_294_967_296.0;
            // Within each half, the angle runs from the middle to one end, and then from the other end.
            let side = if bits >> 30 & 1 == 1 { -1.0 } else { 1.0 };
            assert!((y - side * exact.sqrt() * libm::sin(angle)).abs() < 1e-5 + 1e-7 / exact.sqrt(), "{bits}");
        }
    }
}
