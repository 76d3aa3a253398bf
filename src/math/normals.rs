//! Standard normal numbers in bulk, for the increments of stochastic equations.
//!
//! Box and Muller's transform, four at a time in f32, on four xoshiro128+ generators (Blackman and Vigna, 2021). Only
//! exactly rounded operations are used, so the numbers are the same on every platform. They reach 6.6 sds, and
//! their squares are good to about 1e-6, far below the error of an Euler step.

use super::Seed;
use bytemuck::cast;
use rand::Rng as _;
use wide::{f32x4, i32x4, u32x4};

pub struct Normals {
    state: [u32x4; 4],
}

impl Normals {
    /// How many numbers one transform makes.
    pub const BATCH: usize = 8;

    pub fn new(seed: Seed) -> Self {
        let mut rng = seed.rng();
        Self { state: std::array::from_fn(|_| u32x4::from_array(std::array::from_fn(|_| rng.next_u32()))) }
    }

    /// Fills `out`, whose length is a multiple of [`Self::BATCH`].
    pub fn fill(&mut self, out: &mut [f32]) {
        let mut state = self.state;
        let batches = out.as_chunks_mut::<4>().0.as_chunks_mut::<2>().0;
        // Short loops let the processor overlap many batches' long chains of dependent operations.
        for [radius, angle] in batches.iter_mut() {
            (*radius, *angle) = (cast(next_bits(&mut state)), cast(next_bits(&mut state)));
        }
        self.state = state;
        let rayleigh = rayleigh();
        for [radius, _] in batches.iter_mut() {
            *radius = rayleigh(cast(*radius)).to_array();
        }
        let direction = direction();
        for [first, second] in batches {
            let (radius, (cosine, sine)) = (f32x4::from_array(*first), direction(cast(*second)));
            (*first, *second) = ((radius * cosine).to_array(), (radius * sine).to_array());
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

/// From random bits to sqrt(-2 log u), for u uniform on (0, 1].
#[inline(always)]
fn rayleigh() -> impl Fn(u32x4) -> f32x4 {
    let [odd, root_half, top, fraction]: [i32x4; 4] = held([1, 0x3f35_04f3, 31, 0x007f_ffff]);
    let [one, fifth, third, first, twice_log_2]: [f32x4; 5] =
        held([1.0, 0.817_48, 1.333_077_6, 4.0, 2.0 * std::f32::consts::LN_2]);
    move |bits| {
        // 2^31 u = 2^exponent * m with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1)/(m + 1)).
        let offset = cast::<_, i32x4>(f32x4::from_i32x4(cast::<_, i32x4>(bits >> 1) | odd)) - root_half;
        let halvings = f32x4::from_i32x4(top - (offset >> 23));
        let mantissa: f32x4 = cast((offset & fraction) + root_half);
        let ratio = (mantissa - one) / (mantissa + one);
        let square = ratio * ratio;
        (halvings * twice_log_2 - ratio * ((square * fifth + third) * square + first)).sqrt()
    }
}

/// From random bits to a point uniform on the unit circle: the top bit picks a half, the rest an angle within it.
#[inline(always)]
fn direction() -> impl Fn(u32x4) -> (f32x4, f32x4) {
    let [unit, sign]: [f32x4; 2] = held([std::f32::consts::FRAC_PI_2 / 2_147_483_648.0, -0.0]);
    let sines: [f32x4; 4] = held([-1.836_365e-4, 8.306_325e-3, -0.166_648_28, 0.999_996_6]);
    let cosines: [f32x4; 5] = held([2.315_39e-5, -1.385_37e-3, 4.166_358e-2, -0.499_999_05, 1.0]);
    move |bits| {
        let angle = f32x4::from_i32x4(cast(bits << 1)) * unit;
        let square = angle * angle;
        let horner = |terms: &[f32x4]| terms[1..].iter().fold(terms[0], |sum, &term| sum * square + term);
        (horner(&cosines) ^ (cast::<_, f32x4>(bits) & sign), angle * horner(&sines))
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
        for lag in [1, 4, 8] {
            let sums = sample.chunks(16).map(|batch| f64::from(batch[0] + batch[lag]) / 2.0_f64.sqrt());
            assert!(distance_from_normal(sums) < 1.95, "lag {lag}");
        }
    }

    #[test]
    fn polynomials_match_the_exact_functions() {
        for bits in (1..=u32::MAX).step_by(65_521) {
            let exact = -2.0 * libm::log(f64::from((bits >> 1) | 1) / 2_147_483_648.0);
            let square = f64::from(rayleigh()(u32x4::splat(bits)).to_array()[0]).powi(2);
            assert!((square - exact).abs() < 2e-6 * (1.0 + exact), "{bits}");
            let (cosine, sine) = direction()(u32x4::splat(bits));
            assert!(((cosine * cosine + sine * sine).to_array()[0] - 1.0).abs() < 5e-6, "{bits}");
        }
    }
}
