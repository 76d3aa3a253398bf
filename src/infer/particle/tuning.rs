//! How many particles a filter needs, at which rows, and how to guide them, from the measured noise of its log likelihood.

use super::filters::{Filters, MOST_PROFILED_RUNS};
use crate::error::Result;
use crate::infer::settings::Method;
use crate::kernel::LANES;
use crate::likelihood::particle::{Guiding, MOST_PARTICLES, RowProfile, whole_blocks};
use crate::math::lattice::Tilts;
use crate::math::{mean, sorted};
use crate::mcmc::Density;
use crate::report::filter::Breakdown;
use std::f64::consts::SQRT_2;

/// Two runs at each of this many points measure the noise to about a sixth of itself.
const MEASURED_POINTS: usize = MOST_PROFILED_RUNS / 2;
/// The share of a normal distribution within one sd. Unlike a variance, that quantile survives a run that dies.
const WITHIN_ONE_SD: f64 = 0.68;
/// The work that one run may take: about 0.1 s, and more where the study asks for a filter by name.
const MOST_WORK: f64 = 1e6;
const MOST_WORK_IF_ASKED: f64 = 4e6;
/// The variance falls in proportion to the particles, but only while it is small. So the noise is measured again after
/// the count rises by more than the first factor, and it never changes by more than the second.
const TRUSTED_CHANGE: f64 = 2.5;
const GREATEST_CHANGE: f64 = 8.0;
/// A guide costs too much to beat fewer blind particles than this, and so few cannot be shared out by whole blocks.
const FEWEST_WORTH_SAVING: f64 = 80.0;
/// The rows' shares of the particles change only if that should divide the variance by this much.
const LEAST_GAIN_OF_SHARES: f64 = 1.08;
/// A tilt is this share of its mean, and at most this many sds. A row can often be explained in several ways, and a
/// full tilt towards one would starve the others.
const TILT_SHARE: f32 = 0.75;
const GREATEST_TILT: f32 = 1.5;
/// One guide replaces another only at this share of its cost, since costs are measured to about a third.
const REPLACING_COST: f64 = 0.6;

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
        let change = |noise: f64| (noise / aim) * (noise / aim);
        let mut may_guide = true;
        loop {
            let mut noise = self.noise(frees).await?;
            if self.tuning.particles as f64 * change(noise) > FEWEST_WORTH_SAVING {
                if std::mem::take(&mut may_guide) {
                    noise = self.choose_guiding(frees, noise, change).await?;
                }
                // Shares wait for runs with tilts, which change what each row costs.
                if self.tilt() || self.share_out() {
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

    /// Tries each other guide, given the noise without it, and returns the noise with the cheapest. `change` gives the
    /// variance of a noise over that which is aimed at.
    async fn choose_guiding(
        &mut self,
        frees: &[Vec<f64>],
        mut noise: f64,
        change: impl Fn(f64) -> f64,
    ) -> Result<f64> {
        let mut others = self.guidings.clone();
        others.retain(|&it| it != Guiding::Blind && it != self.tuning.guiding);
        for guiding in others {
            let before = self.tuning.clone();
            let margin = match before.guiding {
                Guiding::Blind => 1.0,
                _ => REPLACING_COST,
            };
            let work_per_block = self.work_per_block;
            let latest = std::mem::take(&mut self.latest);
            let cost_before = margin * cost(self.work(), change(noise));
            self.tuning.guiding = guiding;
            self.tuning.tilts.clear();
            // Its steps cost many times as much.
            if guiding == Guiding::Linearised {
                self.tuning.particles = LANES;
            }
            let trial = self.noise(frees).await?;
            if cost(self.work(), change(trial)) < cost_before {
                noise = trial;
            } else {
                self.tuning = before;
                self.work_per_block = work_per_block;
                self.latest = latest;
            }
        }
        Ok(noise)
    }

    /// Of a row, in the last runs that came to it.
    fn profiles(&self, row: usize) -> impl Iterator<Item = &RowProfile> {
        self.latest.iter().filter_map(move |it| it.profile.get(row))
    }

    /// An inversion steers only the last step to a row. This tilts the random numbers of all its steps towards their
    /// means given the row, as in the cross-entropy method (Rubinstein, 1997). It says whether they had no tilts before.
    fn tilt(&mut self) -> bool {
        if self.tuning.guiding != Guiding::Inverted {
            return false;
        }
        let of_row = |row: usize| -> Tilts {
            let runs = self.profiles(row).count().max(1) as f32;
            std::array::from_fn(|number| {
                let sum: f32 = self.profiles(row).map(|it| it.tilts[number]).sum();
                (TILT_SHARE * sum / runs).clamp(-GREATEST_TILT, GREATEST_TILT)
            })
        };
        let tilts = (0..self.setup.rows()).map(of_row).collect();
        std::mem::replace(&mut self.tuning.tilts, tilts).is_empty()
    }

    /// Gives more of the particles to the rows that cost the last runs the most, and says whether that was worth doing.
    ///
    /// A row adds about its attrition over its particles to the variance. For a given total, the sum is least when the
    /// particles go as the roots of the attritions (Lee and Whiteley, 2018).
    fn share_out(&mut self) -> bool {
        let rows = self.setup.rows();
        let of_row = |row: usize| {
            let each: Vec<f64> = self.profiles(row).map(|it| it.attrition.into()).collect();
            // That is also what a row has that no run reached.
            mean(&each).max(1.0)
        };
        let attritions: Vec<_> = (0..rows).map(of_row).collect();
        let roots: Vec<_> = attritions.iter().map(|it| it.sqrt()).collect();
        let usual = mean(&roots);
        let share = |row: usize| self.tuning.shares.get(row).map_or(1.0, |&it| f64::from(it));
        let terms: Vec<_> = (0..rows).map(|row| attritions[row] / share(row)).collect();
        let is_worthwhile = mean(&terms) > LEAST_GAIN_OF_SHARES * usual * usual;
        if is_worthwhile {
            self.tuning.shares = roots.iter().map(|root| (root / usual) as f32).collect();
        }
        is_worthwhile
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
