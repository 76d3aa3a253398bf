//! How many particles a filter has at each row, and how it steers them.

use super::plan::{Leg, Plan};
use crate::kernel::LANES;
use crate::math::lattice::Tilts;
use serde::{Deserialize, Serialize};

/// With more, a cloud of many states would not fit in memory.
pub const MOST_PARTICLES: usize = 1 << 15;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// At the average row. A whole number of blocks.
    pub particles: usize,
    pub guiding: Guiding,
    /// For each row of all the conditions, its particles over the average. Empty if all have the same.
    pub shares: Vec<f32>,
    /// For each row, the tilts of the random numbers that lead to it. Empty if there are none.
    pub tilts: Vec<Tilts>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Guiding {
    /// Particles follow the model alone, as in the bootstrap filter.
    Blind,
    /// A map's last step before each row is solved for one of its random numbers.
    Inverted,
    /// Every step's noises are drawn given the next row, by way of a linearisation.
    Linearised,
}

impl Tuning {
    pub fn even(particles: usize, guiding: Guiding) -> Self {
        Self {
            particles,
            guiding,
            shares: Vec::new(),
            tilts: Vec::new(),
        }
    }

    pub(super) fn tilts(&self, plan: &Plan, leg: &Leg) -> Tilts {
        let row = leg.rows.clone().next();
        let tilts = row.and_then(|row| self.tilts.get(plan.first_row + row));
        tilts.copied().unwrap_or_default()
    }

    /// How many blocks cross each leg. One without rows has those of the next leg, which it leads to.
    pub(super) fn blocks(&self, plan: &Plan) -> Vec<usize> {
        let mut blocks = vec![0; plan.legs.len()];
        let mut share = 1.0;
        for (blocks, leg) in blocks.iter_mut().zip(&plan.legs).rev() {
            if !leg.rows.is_empty() && !self.shares.is_empty() {
                share = f64::from(self.shares[plan.first_row + leg.rows.start]);
            }
            let most = MOST_PARTICLES.max(self.particles);
            *blocks = whole_blocks(share * self.particles as f64).min(most) / LANES;
        }
        blocks
    }
}

/// The nearest number of particles that fills some blocks.
pub fn whole_blocks(particles: f64) -> usize {
    ((particles / LANES as f64).round() as usize).max(1) * LANES
}
