//! The Brownian increments of a run's steps, each divided by its sd.

use super::stepping::Halving;
use crate::kernel::Aligned;
use crate::math::{Normals, Seed};
use std::f32::consts::FRAC_1_SQRT_2;

/// Made in bulk, for a number of whole steps at a time.
pub struct Increments<const N: usize> {
    noises: usize,
    whole_steps: usize,
    halving: Halving,
    normals: Normals,
    whole: Aligned<f32, N>,
    /// The draws of the bridge across each whole step.
    midpoint_normals: Normals,
    midpoints: Aligned<f32, N>,
    halves: Aligned<f32, N>,
}

impl<const N: usize> Increments<N> {
    pub fn new(noises: usize, whole_steps: usize) -> Self {
        let rows = (whole_steps * noises).next_multiple_of(Normals::BATCH.div_ceil(N));
        Self {
            noises,
            whole_steps,
            halving: Halving::Whole,
            normals: Normals::new(Seed(0)),
            whole: Aligned::zeros(rows),
            midpoint_normals: Normals::new(Seed(0)),
            midpoints: Aligned::zeros(rows),
            halves: Aligned::zeros(2 * rows),
        }
    }

    pub fn begin(&mut self, seed: Seed, halving: Halving) {
        self.halving = halving;
        self.normals = Normals::new(seed);
        if halving != Halving::Whole {
            self.midpoint_normals = Normals::new(seed.stage("midpoints"));
        }
    }

    /// How many steps one [`Self::refill`] serves.
    pub fn steps(&self) -> usize {
        self.whole_steps * self.halving.parts()
    }

    /// How many rows each step takes.
    pub fn noises(&self) -> usize {
        self.noises
    }

    /// Those of this step, and then of the later ones.
    pub fn starting_at(&mut self, step: usize) -> &mut [[f32; N]] {
        let all = match self.halving {
            Halving::Whole => &mut self.whole,
            Halving::Bridged | Halving::Antithetic => &mut self.halves,
        };
        &mut all[step * self.noises..]
    }

    pub fn refill(&mut self) {
        self.normals.fill(self.whole.as_flattened_mut());
        let sign = match self.halving {
            Halving::Whole => return,
            Halving::Bridged => 1.0,
            Halving::Antithetic => -1.0,
        };
        self.midpoint_normals
            .fill(self.midpoints.as_flattened_mut());
        let width = (self.noises * N).max(1);
        let wholes = self.whole.as_flattened().chunks_exact(width);
        let midpoints = self.midpoints.as_flattened().chunks_exact(width);
        let pairs = self.halves.as_flattened_mut().chunks_exact_mut(2 * width);
        for ((whole, midpoint), pair) in wholes.zip(midpoints).zip(pairs) {
            let (first, second) = pair.split_at_mut(width);
            for (half, sign) in [(first, sign), (second, -sign)] {
                for ((half, whole), midpoint) in half.iter_mut().zip(whole).zip(midpoint) {
                    *half = FRAC_1_SQRT_2 * (whole + sign * midpoint);
                }
            }
        }
    }
}

/// Draws points of Brownian bridges, one at a time.
pub struct Bridge {
    normals: Normals,
    batch: [f32; Normals::BATCH],
    used: usize,
}

impl Bridge {
    pub fn new(seed: Seed) -> Self {
        Self {
            normals: Normals::new(seed),
            batch: [0.0; Normals::BATCH],
            used: Normals::BATCH,
        }
    }

    /// The increment over the first `part` of an interval of this `length`, over all of which it is `increment`.
    pub fn draw(&mut self, increment: f64, part: f64, length: f64) -> f64 {
        if self.used == Normals::BATCH {
            self.normals.fill(&mut self.batch);
            self.used = 0;
        }
        let normal = f64::from(self.batch[self.used]);
        self.used += 1;
        let share = part / length;
        share * increment + (part * (1.0 - share)).sqrt() * normal
    }
}
