//! Where a round simulates: around the posterior so far, with room to spare.
//!
//! A flow is trained only on the runs inside the region and is trusted only there, since beyond its examples it can
//! make up modes (Deistler, Gonçalves and Macke, 2022). Each region is drawn afresh, so a poor one can be left behind.

use crate::math::{Rng, Seed, quantile, sorted};
use crate::mcmc::{Mixture, Proposal};
use crate::problem::{Points, Space};
use crate::stored::{ArrayReader, ArrayWriter, Store, schema};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Enough for a few modes or a curved ridge.
const MOST_COMPONENTS: usize = 8;
/// The region leaves out this share of the proposal, whose tails are heavy.
const LEFT_OUT: f64 = 0.04;
/// Its edge is found from this many draws, of which some 80 lie beyond it.
const EDGE_DRAWS: usize = 2000;
/// Rejection sampling takes this quantile of prior/proposal as its bound. The largest ratio would reject nearly all.
const BOUND_QUANTILE: f64 = 0.998;
/// That quantile is found from this many draws, of which some 8 lie beyond it.
const BOUND_DRAWS: usize = 4000;
/// A region that the prior hardly reaches gives fewer points than were asked for, and does not run on for ever.
const TRIES_PER_POINT: u64 = 2000;

/// The free coordinates at which the proposal's log density is at least a given one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Region {
    pub proposal: Proposal,
    least_log_density: f64,
}

impl Region {
    /// `points` are draws of a posterior, in free coordinates.
    pub fn around(points: &[Vec<f64>], rng: &mut Rng) -> Self {
        let weights = vec![1.0; points.len()];
        let proposal = Proposal::new(Mixture::fit(points, &weights, MOST_COMPONENTS, rng));
        let log_densities = (0..EDGE_DRAWS).map(|_| proposal.log_density(&proposal.jump(rng)));
        Self {
            least_log_density: quantile(&sorted(log_densities), LEFT_OUT),
            proposal,
        }
    }

    pub fn contains(&self, free: &[f64]) -> bool {
        self.proposal.log_density(free) >= self.least_log_density
    }

    /// Points of the prior inside the region. With `follow_prior` they are draws of the prior there, by rejection, as a
    /// flow of the unknowns needs; otherwise they follow the proposal.
    pub fn draw(&self, count: usize, follow_prior: bool, space: &mut Space, seed: Seed) -> Points {
        let mut rng = seed.rng();
        let trials = (0..BOUND_DRAWS).filter_map(|_| self.candidate(space, &mut rng));
        let log_ratios = sorted(trials.map(|(_, log_ratio)| log_ratio));
        let log_bound = quantile(&log_ratios, BOUND_QUANTILE);
        let mut points = Points::default();
        for _ in 0..count as u64 * TRIES_PER_POINT {
            let Some((point, log_ratio)) = self.candidate(space, &mut rng) else {
                continue;
            };
            if !follow_prior || libm::log(rng.random()) < log_ratio - log_bound {
                points.push(&point);
                if points.count == count {
                    break;
                }
            }
        }
        points
    }

    /// A draw of the proposal and the log of prior/proposal there, unless it is outside the region or the prior.
    fn candidate(&self, space: &mut Space, rng: &mut Rng) -> Option<(Vec<f64>, f64)> {
        let free = self.proposal.jump(rng);
        let (point, log_prior) = space.locate(&free);
        let log_density = self.proposal.log_density(&free);
        let is_inside = log_prior.is_finite() && log_density >= self.least_log_density;
        is_inside.then_some((point, log_prior - log_density))
    }
}

impl Store for Region {
    type Stored = schema::Region;

    fn store(&self, arrays: &mut ArrayWriter) -> Self::Stored {
        schema::Region {
            mixture: self.proposal.mixture.store(arrays),
            least_log_density: schema::Real(self.least_log_density),
        }
    }

    fn restore(stored: Self::Stored, arrays: &mut ArrayReader) -> Option<Self> {
        Some(Self {
            proposal: Proposal::new(Store::restore(stored.mixture, arrays)?),
            least_log_density: stored.least_log_density.0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mcmc::Gaussian;

    /// A proposal with other tails would move the edge of every region that has been stored.
    #[test]
    fn a_region_is_bounded_by_the_density_that_the_stored_format_specifies() {
        let normal = |x: f64, sd: f64| {
            libm::exp(-0.5 * (x / sd).powi(2)) / sd / std::f64::consts::TAU.sqrt()
        };
        for edge in [0.5, 3.0, 9.0] {
            let density =
                0.85 * normal(edge, 1.0) + 0.12 * normal(edge, 1.7) + 0.03 * normal(edge, 4.0);
            let region = Region {
                proposal: Proposal::new(Mixture::single(Gaussian::standard(1))),
                least_log_density: libm::log(density),
            };
            assert!(region.contains(&[edge - 1e-6]) && !region.contains(&[edge + 1e-6]));
        }
    }
}
