//! The particles with their weights, and their resampling.

use super::lanes::Lanes;
use crate::kernel::LANES;
use crate::math::lattice::{Row, Tilts};
use crate::math::{Rng, elementary};
use rand::RngExt;

/// A weight whose log is this far below the greatest is zero, which keeps slow subnormal numbers out of the sums.
const LEAST_LOG: f64 = -200.0;

#[derive(Default)]
pub struct Cloud {
    /// Block after block, each with `width` rows. There may be more than have weights.
    values: Vec<Lanes>,
    spare: Vec<Lanes>,
    width: usize,
    /// Since the last resampling.
    log_weights: Vec<Lanes>,
    /// As of the last [`Self::weigh`], with the greatest at 1.
    weights: Vec<Lanes>,
    total: f64,
    /// The particle that each is a copy of, and one spare entry.
    ancestors: Vec<u32>,
}

/// What the weights say of the rows since the last resampling.
pub struct Weighing {
    /// The log of the sum of the weights.
    pub log_total: f64,
    /// How many equally weighted particles are as informative.
    pub effective: f64,
}

impl Cloud {
    pub fn reset(&mut self, blocks: usize, width: usize) {
        self.width = width;
        self.values.resize(blocks * width, [0.0; LANES]);
        self.even_weights(blocks);
    }

    fn even_weights(&mut self, blocks: usize) {
        self.log_weights.clear();
        self.log_weights.resize(blocks, [0.0; LANES]);
        self.weights.clear();
        self.weights.resize(blocks, [1.0; LANES]);
        self.total = (blocks * LANES) as f64;
    }

    /// A block's rows, and the logs of its weights.
    pub fn block(&mut self, index: usize) -> (&mut [Lanes], &mut Lanes) {
        let rows = &mut self.values[index * self.width..][..self.width];
        (rows, &mut self.log_weights[index])
    }

    /// Nothing if no particle has any weight. NaN counts as none.
    pub fn weigh(&mut self) -> Option<Weighing> {
        let mut tops = [f64::NEG_INFINITY; LANES];
        for logs in &mut self.log_weights {
            for (log, top) in logs.iter_mut().zip(&mut tops) {
                *log = if *log < f64::INFINITY {
                    *log
                } else {
                    f64::NEG_INFINITY
                };
                *top = if *log > *top { *log } else { *top };
            }
        }
        let top = tops.into_iter().fold(f64::NEG_INFINITY, f64::max);
        if top == f64::NEG_INFINITY {
            return None;
        }
        let mut totals = [0.0; LANES];
        let mut squares = [0.0; LANES];
        for (logs, weights) in self.log_weights.iter().zip(&mut self.weights) {
            elementary::exp_each::<true>(&logs.map(|log| (log - top).max(LEAST_LOG)), weights);
            for lane in 0..LANES {
                weights[lane] = if logs[lane] - top > LEAST_LOG {
                    weights[lane]
                } else {
                    0.0
                };
                totals[lane] += weights[lane];
                squares[lane] += weights[lane] * weights[lane];
            }
        }
        self.total = totals.iter().sum();
        Some(Weighing {
            log_total: top + libm::log(self.total),
            effective: self.total * self.total / squares.iter().sum::<f64>(),
        })
    }

    /// Systematic resampling into `blocks` blocks. Each particle of `spares` more copies one of those at random.
    pub fn resample(&mut self, blocks: usize, spares: usize, rng: &mut Rng) {
        let all = blocks + spares;
        self.ancestors.resize(all * LANES + 1, 0);
        self.choose_ancestors(blocks * LANES, rng);
        if self.spare.len() < all * self.width {
            self.spare.resize(all * self.width, [0.0; LANES]);
        }
        let old = self.values.as_flattened();
        let new = self.spare.chunks_exact_mut(self.width);
        for (block, ancestors) in new.zip(self.ancestors.as_chunks::<LANES>().0) {
            let firsts = ancestors.map(|ancestor| {
                let ancestor = ancestor as usize;
                ancestor / LANES * self.width * LANES + ancestor % LANES
            });
            for (row, lanes) in block.iter_mut().enumerate() {
                *lanes = firsts.map(|first| old[first + row * LANES]);
            }
        }
        std::mem::swap(&mut self.values, &mut self.spare);
        self.even_weights(all);
    }

    /// Each particle marks where its copies would begin, and one with none is overwritten by the next. Unlike a search,
    /// that has no branch to mispredict.
    fn choose_ancestors(&mut self, count: usize, rng: &mut Rng) {
        let weights = self.weights.as_flattened();
        let last = weights
            .iter()
            .rposition(|&weight| weight > 0.0)
            .unwrap_or(0);
        let scale = count as f64 / self.total;
        let mut due: f64 = rng.random();
        self.ancestors.fill(0);
        for (particle, weight) in weights[..=last].iter().enumerate() {
            self.ancestors[(due as i32 as usize).min(count)] = particle as u32;
            due += weight * scale;
        }
        let (resampled, others) = self.ancestors.split_at_mut(count);
        let mut latest = 0;
        for ancestor in resampled.iter_mut() {
            latest = latest.max(*ancestor);
            *ancestor = latest;
        }
        if let Some((_spare, others)) = others.split_last_mut() {
            others.fill_with(|| resampled[rng.random_range(0..count as u32) as usize]);
        }
    }

    /// Of each particle, at the last resampling.
    pub fn ancestors(&self) -> &[u32] {
        &self.ancestors[..self.ancestors.len() - 1]
    }

    /// The weighted mean of each random number. `numbers` has as many rows for each block.
    pub fn mean_numbers(&self, numbers: &[Row]) -> Tilts {
        let mut means = Tilts::default();
        let count = numbers.len() / self.weights.len();
        for (rows, weights) in numbers.chunks(count.max(1)).zip(&self.weights) {
            for (mean, row) in means.iter_mut().zip(rows) {
                let terms = row
                    .iter()
                    .zip(weights)
                    .map(|(&it, weight)| f64::from(it) * weight);
                *mean += (terms.sum::<f64>() / self.total) as f32;
            }
        }
        means
    }

    /// Makes `block` the weighted mean of the particles, in every lane.
    pub fn mean(&self, block: &mut Vec<Lanes>) {
        block.clear();
        for row in 0..self.width {
            let mut sum = 0.0;
            for (rows, weights) in self.values.chunks_exact(self.width).zip(&self.weights) {
                let weighted = rows[row]
                    .iter()
                    .zip(weights)
                    .filter(|(_, weight)| **weight > 0.0);
                sum += weighted.map(|(value, weight)| value * weight).sum::<f64>();
            }
            block.push([sum / self.total; LANES]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Seed;

    #[test]
    fn each_particle_is_copied_in_proportion_to_its_weight() {
        let weights: Vec<f64> = (0..32)
            .map(|particle| f64::from(particle % 5 * (particle % 31)))
            .collect();
        let total: f64 = weights.iter().sum();
        let mut rng = Seed(1).rng();
        let mut cloud = Cloud::default();
        let mut copies = [0.0; 32];
        for _ in 0..2000 {
            cloud.reset(2, 1);
            for (particle, &weight) in weights.iter().enumerate() {
                let (rows, logs) = cloud.block(particle / LANES);
                rows[0][particle % LANES] = particle as f64;
                logs[particle % LANES] = libm::log(weight);
            }
            assert!((cloud.weigh().unwrap().log_total - libm::log(total)).abs() < 1e-12);
            cloud.resample(3, 0, &mut rng);
            for &particle in cloud.values.as_flattened() {
                copies[particle as usize] += 1.0 / 2000.0;
            }
        }
        for (copies, weight) in copies.into_iter().zip(weights) {
            assert!(
                (copies - 48.0 * weight / total).abs() < 0.05 && (weight > 0.0) == (copies > 0.0)
            );
        }
    }
}
