//! Standard normal numbers in bulk, for the increments of stochastic equations.
//!
//! Box and Muller's transform, four at a time in f32, on four xoshiro128+ generators (Blackman and Vigna, 2021). Only
//! exactly rounded operations are used, so the numbers are the same on every platform. They reach 6.6 sds and are
//! good to about 1e-6, far below the error of an Euler step.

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
        for [radius, _] in batches.iter_mut() {
            *radius = rayleigh(cast(*radius)).to_array();
        }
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

/// sqrt(-2 log u) for u uniform on (0, 1].
#[inline(always)]
fn rayleigh(bits: u32x4) -> f32x4 {
    const ROOT_HALF: i32 = 0x3f35_04f3;
    // 2^31 u = 2^exponent * m with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1)/(m + 1)).
    let scaled = f32x4::from_i32x4(cast((bits >> 1) | u32x4::splat(1)));
    let offset = cast::<_, i32x4>(scaled) - i32x4::splat(ROOT_HALF);
    let halvings = f32x4::from_i32x4(i32x4::splat(31) - (offset >> 23));
    let mantissa: f32x4 = cast((offset & i32x4::splat(0x007f_ffff)) + i32x4::splat(ROOT_HALF));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let twice_log = ratio * ((square * 0.817_48 + 1.333_077_6) * square + 4.0);
    (halvings * (2.0 * std::f32::consts::LN_2) - twice_log).sqrt()
}

/// A point uniform on the unit circle: the top bit picks a half, the rest an angle within it.
#[inline(always)]
fn direction(bits: u32x4) -> (f32x4, f32x4) {
    let angle = f32x4::from_i32x4(cast(bits << 1)) * (std::f32::consts::FRAC_PI_2 / 2_147_483_648.0);
    let square = angle * angle;
    let sine = angle * (((square * -1.836_365e-4 + 8.306_325e-3) * square - 0.166_648_28) * square + 0.999_996_6);
    let cosine =
        (((square * 2.315_39e-5 - 1.385_37e-3) * square + 4.166_358e-2) * square - 0.499_999_05) * square + 1.0;
    (cast(cast::<_, u32x4>(cosine) ^ (bits & u32x4::splat(1 << 31))), sine)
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
            let exact = (-2.0 * libm::log(f64::from((bits >> 1) | 1) / 2_147_483_648.0)).sqrt();
            assert!((f64::from(rayleigh(u32x4::splat(bits)).to_array()[0]) - exact).abs() < 2e-5, "{bits}");
            let (cosine, sine) = direction(u32x4::splat(bits));
            assert!(((cosine * cosine + sine * sine).to_array()[0] - 1.0).abs() < 5e-6, "{bits}");
        }
    }
}
