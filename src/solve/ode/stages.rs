//! The working vectors of a Runge-Kutta step, held two numbers at a time for SIMD.

use bytemuck::{cast_slice, cast_slice_mut};
use wide::f64x2;

pub const MOST_STAGES: usize = 7;

#[derive(Clone)]
pub struct Vector(Vec<f64x2>);

pub struct Stages {
    /// The solution at the step's beginning and at its end.
    pub begin: Vector,
    pub end: Vector,
    /// The rate at each stage. The first is at the step's beginning and the last at its end, whatever the method.
    pub rates: [Vector; MOST_STAGES],
    pub scratch: Vector,
    pub error: Vector,
}

impl Vector {
    pub fn new(size: usize) -> Self {
        Self(vec![f64x2::ZERO; size.div_ceil(2)])
    }

    /// Sets this to `base + step * sum(weights[j] * rates[j])`, or to the sum alone without a base.
    #[inline(always)]
    pub fn combine<const S: usize>(
        &mut self,
        base: Option<&Self>,
        step: f64,
        weights: [f64; S],
        rates: &[Self],
    ) {
        let size = self.0.len();
        let rates: [&[f64x2]; S] = std::array::from_fn(|stage| &rates[stage].0[..size]);
        let weights = weights.map(|weight| f64x2::splat(step * weight));
        let base = base.map(|base| &base.0[..size]);
        for (at, out) in self.0.iter_mut().enumerate() {
            let start = base.map_or(f64x2::ZERO, |base| base[at]);
            *out = (0..S).fold(start, |sum, stage| sum + weights[stage] * rates[stage][at]);
        }
    }
}

impl std::ops::Deref for Vector {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        cast_slice(&self.0)
    }
}

impl std::ops::DerefMut for Vector {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        cast_slice_mut(&mut self.0)
    }
}

impl Stages {
    pub fn new(size: usize) -> Self {
        let vector = || Vector::new(size);
        Self {
            begin: vector(),
            end: vector(),
            rates: std::array::from_fn(|_| vector()),
            scratch: vector(),
            error: vector(),
        }
    }

    pub fn end_rates(&self) -> &Vector {
        &self.rates[MOST_STAGES - 1]
    }

    pub fn end_and_rates(&mut self) -> (&mut Vector, &mut Vector) {
        (&mut self.end, &mut self.rates[MOST_STAGES - 1])
    }

    /// Makes the end of the last step the beginning of the next.
    pub fn roll(&mut self) {
        std::mem::swap(&mut self.begin, &mut self.end);
        self.rates.swap(0, MOST_STAGES - 1);
    }
}
