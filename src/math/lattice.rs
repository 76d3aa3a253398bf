//! Normal and exponential numbers for a cloud of particles, spread evenly among them and tilted.
//!
//! Particle i takes its numbers from the point `shifts + i × GENERATORS` of a Kronecker lattice. The shifts are random,
//! so each particle's numbers are independent with their usual laws, and an average over the particles has no bias. But
//! between them the particles cover the space far more evenly than chance would (Cranley and Patterson, 1976).
//!
//! A tilt moves a number's mean to where it is most often needed, and a weight makes up for that exactly.

use super::Rng;
use super::normals::{CIRCLE, DIRECTIONS, LEAST_EXPONENTIAL, halvings};
use bytemuck::cast;
use rand::Rng as _;
use std::array::from_fn;
use std::f32::consts::LN_2;
use wide::{f32x4, u32x4};

/// How many particles are served at once.
const WIDTH: usize = 16;
/// In 2⁻³². The first is the golden ratio. Each next one is the best of 1,500 random ones, given those before it, by
/// the worst-case error P₂ with weights of 0.15, summed over 16 to 2,048 points.
const GENERATORS: [u32; Lattice::NUMBERS] = [
    0x9e37_79b9,
    0x72e8_a361,
    0x42a7_3acd,
    0x5274_245f,
    0xc9f9_7bcf,
    0x1301_67e5,
    0x1df3_de5b,
    0x7c38_8ccd,
    0x66b1_623f,
    0x5971_40dd,
    0xd16e_957d,
    0x6eb1_b467,
    0x2783_b83d,
    0x7922_e501,
    0x7597_0953,
    0xfa65_7eab,
];
/// With a mean of a half or less, an exponential number's weight would have an infinite variance.
const LEAST_EXPONENTIAL_MEAN: f32 = 0.7;

pub type Row = [f32; WIDTH];
/// For each number that a particle takes, in order, how far its mean is moved.
pub type Tilts = [f32; Lattice::NUMBERS];

#[derive(Default)]
pub struct Lattice {
    shifts: [u32; Self::NUMBERS],
    tilts: Tilts,
    /// The index of the first particle in hand.
    first: u32,
    /// None unless a block of particles is being served.
    dimensions_left: usize,
    /// The second normal numbers of a pair.
    spare: Option<Row>,
    /// What has been given to the block, less its usual mean.
    given: Vec<Row>,
    log_weights: Row,
}

impl Lattice {
    /// A particle takes at most this many numbers. An even spread gains little in more dimensions.
    pub const NUMBERS: usize = 16;

    /// Starts afresh, for all the particles.
    pub fn shift(&mut self, tilts: Tilts, rng: &mut Rng) {
        self.shifts = from_fn(|_| rng.next_u32());
        self.tilts = tilts;
    }

    /// Turns to a block of the particles.
    pub fn enter(&mut self, block: usize) {
        self.first = (block * WIDTH) as u32;
        self.dimensions_left = Self::NUMBERS;
        self.given.clear();
        self.log_weights = [0.0; WIDTH];
    }

    /// The logs of the block's weights, and the numbers that it took, less their usual means.
    pub fn leave(&mut self) -> (&Row, &[Row]) {
        self.dimensions_left = 0;
        self.spare = None;
        (&self.log_weights, &self.given)
    }

    /// Nothing unless a block has been entered, and has numbers left.
    #[inline]
    pub fn normals(&mut self) -> Option<Row> {
        (self.spare.is_some() || self.dimensions_left >= 2).then(|| self.next_normals())
    }

    /// Likewise.
    #[inline]
    pub fn exponentials(&mut self) -> Option<Row> {
        (self.dimensions_left >= 1).then(|| self.next_exponentials())
    }

    fn next_normals(&mut self) -> Row {
        let mut row = self.spare.take().unwrap_or_else(|| self.pair());
        let tilt = self.tilts[self.given.len()];
        for (z, log_weight) in row.iter_mut().zip(&mut self.log_weights) {
            *log_weight -= tilt * (*z + 0.5 * tilt);
            *z += tilt;
        }
        self.given.push(row);
        row
    }

    fn next_exponentials(&mut self) -> Row {
        let mean = (1.0 + self.tilts[self.given.len()]).max(LEAST_EXPONENTIAL_MEAN);
        let log_mean = libm::logf(mean);
        let mut row: Row = cast(self.halvings());
        for (value, log_weight) in row.iter_mut().zip(&mut self.log_weights) {
            let standard = *value * LN_2 + LEAST_EXPONENTIAL;
            *log_weight += log_mean - (mean - 1.0) * standard;
            *value = mean * standard;
        }
        self.given.push(from_fn(|lane| row[lane] - 1.0));
        row
    }

    /// By Box and Muller's transform, as in [`super::Normals`].
    fn pair(&mut self) -> Row {
        let [a, b, c, d] = self.halvings();
        let radii: Row = cast([a.sqrt(), b.sqrt(), c.sqrt(), d.sqrt()]);
        let circle = &*CIRCLE;
        let angles = self.coordinates();
        let points: [[f32; 2]; WIDTH] =
            from_fn(|lane| cast(circle[(angles[lane] >> (32 - DIRECTIONS.ilog2())) as usize]));
        self.spare = Some(from_fn(|lane| radii[lane] * points[lane][1]));
        from_fn(|lane| radii[lane] * points[lane][0])
    }

    #[inline]
    fn halvings(&mut self) -> [f32x4; 4] {
        let [a, b, c, d]: [u32x4; 4] = cast(self.coordinates());
        let halvings = halvings();
        [halvings(a), halvings(b), halvings(c), halvings(d)]
    }

    /// In the next dimension.
    #[inline]
    fn coordinates(&mut self) -> [u32; WIDTH] {
        let dimension = Self::NUMBERS - self.dimensions_left;
        self.dimensions_left -= 1;
        let generator = GENERATORS[dimension];
        let first = self.shifts[dimension].wrapping_add(self.first.wrapping_mul(generator));
        from_fn(|lane| first.wrapping_add(generator.wrapping_mul(lane as u32)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Seed, mean, sd};

    /// Many averages of exp((y - z)/2) + y z + e over 256 particles, for normal y and z and an exponential e.
    fn averages(tilt: f32, is_weighed: bool) -> Vec<f64> {
        let mut rng = Seed(1).rng();
        let mut lattice = Lattice::default();
        let average = |_| {
            lattice.shift([tilt; Lattice::NUMBERS], &mut rng);
            let mut sum = 0.0;
            for block in 0..16 {
                lattice.enter(block);
                let rows = [lattice.normals(), lattice.exponentials(), lattice.normals()];
                for (lane, &log) in lattice.leave().0.iter().enumerate() {
                    let [y, e, z] = rows.map(|row| f64::from(row.unwrap()[lane]));
                    let weight = libm::exp(if is_weighed { log.into() } else { 0.0 });
                    sum += weight * (libm::exp((y - z) / 2.0) + y * z + e);
                }
            }
            sum / 256.0
        };
        (0..1000).map(average).collect()
    }

    #[test]
    fn averages_have_no_bias_and_less_noise_than_chance_leaves() {
        let exact = libm::exp(0.25) + 1.0;
        for tilt in [0.0, 0.6, -0.5] {
            let found = averages(tilt, true);
            assert!(
                (mean(&found) - exact).abs() < 4.0 * sd(&found) / 1000_f64.sqrt(),
                "{tilt}"
            );
        }
        assert!((mean(&averages(0.6, false)) - exact).abs() > 0.5);
        // Independent numbers would leave 0.1.
        assert!(sd(&averages(0.0, true)) < 0.05);
    }
}
