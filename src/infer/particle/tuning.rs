//! How many particles a filter needs, and whether to guide them, from the measured noise of its log likelihood.

use super::filters::Filters;
use crate::error::Result;
use crate::infer::settings::Method;
use crate::kernel::LANES;
use crate::likelihood::particle::Tuning;
use crate::math::sorted;
use crate::mcmc::Density;
use crate::report::filter::Breakdown;
use std::f64::consts::SQRT_2;

/// Two runs at each of this many points measure the noise to about a sixth of itself.
const MEASURED_POINTS: usize = 32;
/// The share of a normal distribution within one sd. Unlike a variance, that quantile survives a run that dies.
const WITHIN_ONE_SD: f64 = 0.68;
/// The work that one run may take: about 0.1 s, and more where the study asks for a filter by name.
const MOST_WORK: f64 = 1e6;
const MOST_WORK_IF_ASKED: f64 = 4e6;
/// With more, a cloud of many states would not fit in memory.
const MOST_PARTICLES: usize = 1 << 15;
/// The variance falls in proportion to the particles, but only while it is small. So the noise is measured again after
/// the count rises by more than the first factor, and it never changes by more than the second.
const TRUSTED_CHANGE: f64 = 2.5;
const GREATEST_CHANGE: f64 = 8.0;
/// A guide costs too much to beat fewer blind particles than this.
const FEWEST_WORTH_GUIDING: f64 = 80.0;

impl Filters<'_> {
    /// The sd of the log likelihood, at some of these points.
    pub async fn noise(&mut self, frees: &[Vec<f64>]) -> Result<f64> {
        let spaced =
            (0..MEASURED_POINTS).map(|index| &frees[index * frees.len() / MEASURED_POINTS]);
        let twice: Vec<_> = spaced
            .flat_map(|free| [free.clone(), free.clone()])
            .collect();
        let densities = self.log_densities(&twice).await?;
        let gaps = densities
            .chunks(2)
            .map(|pair| (pair[0].likelihood - pair[1].likelihood).abs());
        let gaps = sorted(gaps.map(|gap| if gap.is_nan() { f64::INFINITY } else { gap }));
        Ok(gaps[(WITHIN_ONE_SD * MEASURED_POINTS as f64) as usize] / SQRT_2)
    }

    /// That one run is allowed.
    pub fn most_work(&self) -> f64 {
        match self.inference.settings.method {
            Method::Particle => MOST_WORK_IF_ASKED,
            _ => MOST_WORK,
        }
    }

    /// The most particles that a run can have with this share of the work that is allowed.
    pub fn most_particles(&self, share: f64) -> usize {
        let affordable = self.tuning.particles as f64 * self.most_work() / self.work();
        whole_blocks(share * affordable.min(MOST_PARTICLES as f64))
    }

    /// Sets the tuning for a noise of `aim` at these points, or the least that this share of the allowed work can give.
    /// Returns the noise to expect.
    pub async fn tune(&mut self, frees: &[Vec<f64>], aim: f64, share: f64) -> Result<f64> {
        let mut may_guide = !self.tuning.is_guided && self.setup.can_be_guided();
        loop {
            let mut noise = self.noise(frees).await?;
            let change = |noise: f64| (noise / aim) * (noise / aim);
            if may_guide && self.tuning.particles as f64 * change(noise) > FEWEST_WORTH_GUIDING {
                may_guide = false;
                let blind = self.tuning;
                let blind_cost = cost(self.work(), change(noise));
                self.tuning = Tuning {
                    particles: LANES,
                    is_guided: true,
                };
                let guided_noise = self.noise(frees).await?;
                if cost(self.work(), change(guided_noise)) < blind_cost {
                    noise = guided_noise;
                } else {
                    self.tuning = blind;
                    noise = self.noise(frees).await?;
                }
            }
            let before = self.tuning.particles as f64;
            let wanted = before * change(noise).clamp(1.0 / TRUSTED_CHANGE, GREATEST_CHANGE);
            let most = self.most_particles(share);
            self.tuning.particles = whole_blocks(wanted).min(most);
            let made = self.tuning.particles as f64 / before;
            if made <= TRUSTED_CHANGE {
                return Ok(noise / made.sqrt());
            }
        }
    }

    pub fn degeneracy(&self, noise: f64) -> Breakdown {
        Breakdown::Degenerate {
            particles: self.tuning.particles,
            noise,
            hardest: self.hardest_row(),
        }
    }
}

/// Of an effective draw, where a run takes `work` and has this many times the variance that is aimed at. A greater
/// variance is cured with more particles, and a smaller one wastes fewer runs.
fn cost(work: f64, variance: f64) -> f64 {
    work * variance.max(1.0) * libm::exp(variance.min(1.0))
}

fn whole_blocks(particles: f64) -> usize {
    ((particles / LANES as f64).round() as usize).max(1) * LANES
}
