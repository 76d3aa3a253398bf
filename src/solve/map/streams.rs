//! The random numbers that a map's draws are made from, a row of lanes at a time.

use crate::math::{Exponentials, Lattice, Normals, Rng, Seed};
use rand::RngExt;
use std::f64::consts::FRAC_1_SQRT_2;

pub struct Streams {
    pub rng: Rng,
    /// It has no numbers unless a particle filter is using it.
    pub lattice: Lattice,
    normals: Normals,
    exponentials: Exponentials,
}

/// Unlike the library's, it is always inlined.
#[inline(always)]
pub fn each<const N: usize>(mut of_lane: impl FnMut(usize) -> f64) -> [f64; N] {
    let mut values = [0.0; N];
    for (lane, value) in values.iter_mut().enumerate() {
        *value = of_lane(lane);
    }
    values
}

impl Streams {
    pub fn new(seed: Seed) -> Self {
        Self {
            rng: seed.rng(),
            lattice: Lattice::default(),
            normals: Normals::new(seed.item(0)),
            exponentials: Exponentials::new(seed.item(1)),
        }
    }

    /// Starts the streams afresh, and leaves the lattice as it is.
    pub fn reseed(&mut self, seed: Seed) {
        *self = Self {
            lattice: std::mem::take(&mut self.lattice),
            ..Self::new(seed)
        };
    }

    /// From the lattice if possible. These are for the numbers that mostly decide a draw, and that every block takes.
    #[inline(always)]
    pub fn leading_normals<const N: usize>(&mut self) -> [f64; N] {
        match self.lattice.normals() {
            Some(row) => each(|lane| row[lane].into()),
            None => self.normals(),
        }
    }

    /// Likewise.
    #[inline(always)]
    pub fn leading_exponentials<const N: usize>(&mut self) -> [f64; N] {
        match self.lattice.exponentials() {
            Some(row) => each(|lane| row[lane].into()),
            None => self.exponentials(),
        }
    }

    #[inline(always)]
    pub fn normals<const N: usize>(&mut self) -> [f64; N] {
        let mut row = [0.0; Normals::BATCH];
        self.normals.fill(&mut row);
        each(|lane| row[lane].into())
    }

    /// The density of the others ripples within 0.01 of zero, which a large count would show. That of a sum does not.
    #[inline(always)]
    pub fn smooth_normals<const N: usize>(&mut self) -> [f64; N] {
        let mut rows = [[0.0; Normals::BATCH]; 2];
        self.normals.fill(rows.as_flattened_mut());
        each(|lane| (f64::from(rows[0][lane]) + f64::from(rows[1][lane])) * FRAC_1_SQRT_2)
    }

    #[inline(always)]
    pub fn exponentials<const N: usize>(&mut self) -> [f64; N] {
        let mut row = [0.0; Normals::BATCH];
        self.exponentials.fill(&mut row, &mut [0.0; Normals::BATCH]);
        each(|lane| row[lane].into())
    }

    #[inline(always)]
    pub fn uniforms<const N: usize>(&mut self) -> [f64; N] {
        each(|_| self.rng.random())
    }
}
