//! Where the next round simulates: around the posterior so far, with room to spare.
//!
//! A flow is trained only on the runs inside the region and is trusted only there, since beyond its examples it can
//! make up modes (Deistler, Gonçalves and Macke, 2022). Each region is drawn afresh, so a poor one can be left behind.

use crate::infer::posterior::Space;
use crate::math::{Rng, Seed, quantile, sorted};
use crate::mcmc::{Mixture, Population, Proposal};
use crate::simulate::Points;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The region leaves out this share of the proposal, whose tails are heavy.
const LEFT_OUT: f64 = 0.04;

/// The free coordinates at which the proposal's log density is above the floor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Region {
    pub proposal: Proposal,
    floor: f64,
}

impl Region {
    pub fn around(population: &Population, rng: &mut Rng) -> Self {
        let points: Vec<_> = population
            .particles
            .iter()
            .map(|particle| particle.point.clone())
            .collect();
        let proposal = Proposal::new(Mixture::fit(&points, &vec![1.0; points.len()], 8, rng));
        let heights = sorted((0..2000).map(|_| proposal.log_density(&proposal.jump(rng))));
        Self {
            floor: quantile(&heights, LEFT_OUT),
            proposal,
        }
    }

    pub fn contains(&self, free: &[f64]) -> bool {
        self.proposal.log_density(free) >= self.floor
    }

    /// Points of the prior inside the region. With `evenly` they follow the prior, by rejection, as a flow of the
    /// unknowns needs; otherwise they follow the proposal.
    pub fn draw(&self, count: usize, evenly: bool, space: &mut Space, seed: Seed) -> Points {
        let mut rng = seed.rng();
        let mut candidate = |rng: &mut Rng| {
            let free = self.proposal.jump(rng);
            let (point, prior) = space.locate(&free);
            let height = self.proposal.log_density(&free);
            (prior.is_finite() && height >= self.floor).then_some((point, prior - height))
        };
        let ceiling = quantile(
            &sorted((0..4000).filter_map(|_| Some(candidate(&mut rng)?.1))),
            0.998,
        );
        let mut points = Points::default();
        for _ in 0..count as u64 * 2000 {
            let Some((point, log_ratio)) = candidate(&mut rng) else {
                continue;
            };
            if !evenly || libm::log(rng.random()) < log_ratio - ceiling {
                points.push(&point);
                if points.count == count {
                    break;
                }
            }
        }
        points
    }
}
