//! Standard normal numbers in bulk, for the increments of stochastic equations.
//!
//! Box and Muller's transform, four at a time in f32, on four xoshiro128+ generators (Blackman and Vigna, 2021). Only
//! exactly rounded operations are used, so the numbers are the same on every platform. A pair has a radius of 31 bits,
//! which reaches 6.6 sds and whose square is good to about 1e-6, and one of 1,024 evenly spaced directions. Those
//! average every polynomial of a lower degree exactly, so the pair has a true normal pair's moments up to that degree.

use super::{Seed, held};
use bytemuck::{cast, cast_ref};
use rand::Rng as _;
use std::f32::consts::LN_2;
use std::sync::LazyLock;
use wide::{f32x4, i32x4, u32x4, u64x2};

pub(super) const DIRECTIONS: usize = 1024;
/// Added to each exponential number, so that none is zero.
pub(super) const LEAST_EXPONENTIAL: f32 = f32::EPSILON / 8.0;

/// The bits of each direction's cosine and sine, times the radius of one halving.
pub(super) static CIRCLE: LazyLock<[u64; DIRECTIONS]> = LazyLock::new(|| {
    std::array::from_fn(|direction| {
        let (sine, cosine) =
            libm::sincos(std::f64::consts::TAU * (direction as f64 + 0.5) / DIRECTIONS as f64);
        cast([cosine, sine].map(|part| (part * (2.0 * std::f64::consts::LN_2).sqrt()) as f32))
    })
});

pub struct Normals {
    state: [u32x4; 4],
}

impl Normals {
    /// How many numbers one transform makes.
    pub const BATCH: usize = 16;

    pub fn new(seed: Seed) -> Self {
        let mut rng = seed.rng();
        Self {
            state: std::array::from_fn(|_| {
                u32x4::from_array(std::array::from_fn(|_| rng.next_u32()))
            }),
        }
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
        let circle = &*CIRCLE;
        for batch in batches {
            let [first, second] = [batch[0], batch[1]].map(|halvings| f32x4::from(halvings).sqrt());
            let angles: &[u16; 8] = cast_ref(&batch[2]);
            let point = |pair: usize| circle[usize::from(angles[pair]) % DIRECTIONS];
            let two = |pair: usize| cast::<_, f32x4>(u64x2::from([point(pair), point(pair + 1)]));
            *batch = cast([
                two(0) * first.interleave_low(first),
                two(2) * first.interleave_high(first),
                two(4) * second.interleave_low(second),
                two(6) * second.interleave_high(second),
            ]);
        }
    }
}

/// Standard exponential numbers in bulk, each with a uniform one, from the same generators and logarithm.
pub struct Exponentials([Normals; 2]);

impl Exponentials {
    /// Floats from here are 2^-32 apart, so 32 random bits become a uniform number by standing in the low half of one.
    const BASE: f64 = (1 << 20) as f64;
    /// What to subtract from a raised number, to leave the middle of one of 2^32 equal parts of the unit interval.
    pub const RAISED_BY: f64 = Self::BASE.next_down();

    pub fn new(seed: Seed) -> Self {
        Self([seed, seed.stage("uniforms")].map(Normals::new))
    }

    /// Fills two slices of one length, which is a multiple of 4. No exponential number is zero.
    #[inline(never)]
    pub fn fill(&mut self, exponentials: &mut [f32], raised_uniforms: &mut [f64]) {
        let [mut first, mut second] = [self.0[0].state, self.0[1].state];
        let [high_half]: [f32x4; 1] = held([f32::from_bits((Self::BASE.to_bits() >> 32) as u32)]);
        let exponentials = exponentials.as_chunks_mut::<4>().0;
        let uniforms = raised_uniforms.as_chunks_mut::<4>().0;
        // Each step of a generator waits on the last, so two take turns.
        for (four, uniforms) in exponentials.iter_mut().zip(uniforms) {
            *four = cast(next_bits(&mut first));
            let bits: f32x4 = cast(next_bits(&mut second));
            *uniforms = cast([
                bits.interleave_low(high_half),
                bits.interleave_high(high_half),
            ]);
        }
        self.0[0].state = first;
        self.0[1].state = second;
        let halvings = halvings();
        let [scale, least]: [f32x4; 2] = held([LN_2, LEAST_EXPONENTIAL]);
        for four in exponentials {
            *four = (halvings(cast(*four)) * scale + least).to_array();
        }
    }
}

#[inline(always)]
fn next_bits([a, b, c, d]: &mut [u32x4; 4]) -> u32x4 {
    let bits = *a + *d;
    let shifted = *b << 9;
    *c ^= *a;
    *d ^= *b;
    *b ^= *c;
    *a ^= *d;
    *c ^= shifted;
    *d = (*d << 11) | (*d >> 21);
    bits
}

/// From random bits to -log2 u, for u uniform on (0, 1].
#[inline(always)]
pub(super) fn halvings() -> impl Fn(u32x4) -> f32x4 {
    const ROOT_HALF: i32 = 0x3f35_04f3;
    let [odd, root_half, top, fraction]: [i32x4; 4] =
        held([1, ROOT_HALF, ROOT_HALF + (31 << 23), 0x007f_ffff]);
    let [one, fifth, third, first]: [f32x4; 4] =
        held([1.0, -0.408_74 / LN_2, -0.666_538_8 / LN_2, -2.0 / LN_2]);
    move |bits| {
        // u = 2^exponent * m with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1)/(m + 1)).
        let offset = cast::<_, i32x4>(f32x4::from_i32x4(cast::<_, i32x4>(bits >> 1) | odd)) - top;
        let mantissa: f32x4 = cast((offset & fraction) + root_half);
        let ratio = (mantissa - one) / (mantissa + one);
        let square = ratio * ratio;
        ratio * ((square * fifth + third) * square + first) - f32x4::from_i32x4(offset >> 23)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::sorted;

    /// Kolmogorov's statistic against the standard normal, scaled so that 1.95 is its 99.9% point.
    fn distance_from_normal(sample: impl Iterator<Item = f64>) -> f64 {
        let sample = sorted(sample.inspect(|x| assert!(x.is_finite())));
        let count = sample.len() as f64;
        let gap = |(rank, x): (usize, &f64)| {
            (0.5 * libm::erfc(-x / 2.0_f64.sqrt()) - rank as f64 / count).abs()
        };
        sample.iter().enumerate().map(gap).fold(0.0, f64::max) * count.sqrt()
    }

    #[test]
    fn numbers_are_normal_and_independent() {
        let mut sample = vec![0.0; 1 << 21];
        Normals::new(Seed(1)).fill(&mut sample);
        assert!(distance_from_normal(sample.iter().map(|&x| x.into())) < 1.95);
        assert!(
            distance_from_normal(sample.iter().map(|&x| f64::from(x) * 1.01)) > 1.95,
            "a 1% error must show"
        );
        for lag in [1, 2, 4, 8] {
            let sums = sample
                .chunks(16)
                .map(|batch| f64::from(batch[0] + batch[lag]) / 2.0_f64.sqrt());
            assert!(distance_from_normal(sums) < 1.95, "lag {lag}");
        }
    }

    #[test]
    fn the_logarithm_matches_the_exact_one() {
        for bits in (1..=u32::MAX).step_by(65_521) {
            let exact = -libm::log2(f64::from((bits >> 1) | 1) / 2_147_483_648.0);
            let found = f64::from(halvings()(u32x4::splat(bits)).to_array()[0]);
            assert!(
                found >= 0.0 && (found - exact).abs() < 2e-6 * (0.7 + exact),
                "{bits}"
            );
        }
    }

    #[test]
    fn the_directions_have_the_moments_of_a_whole_circle() {
        let radius = (2.0 * std::f64::consts::LN_2).sqrt();
        for ([a, b], exact) in [
            ([1, 0], 0.0),
            ([1, 1], 0.0),
            ([0, 2], 0.5),
            ([2, 2], 0.125),
            ([8, 0], 35.0 / 128.0),
        ] {
            let points = CIRCLE
                .iter()
                .map(|&point| cast::<_, [f32; 2]>(point).map(|part| f64::from(part) / radius));
            let mean = points.map(|[x, y]| x.powi(a) * y.powi(b)).sum::<f64>() / DIRECTIONS as f64;
            assert!((mean - exact).abs() < 1e-7, "{a} {b}: {mean}");
        }
    }
}
