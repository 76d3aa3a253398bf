//! Looking for mass that the chains have missed.
//!
//! Chains that all stay by the peak agree with each other, so R-hat cannot show a low shelf beside it, such as the time
//! of a switch has between two rows. A hundredth of the mass, ten sds out, is half of the variance. So the profile of
//! each coordinate is followed outwards, and where it stays high, importance sampling weighs what lies along it.

use super::density::{Density, Particle};
use super::gaussian::Gaussian;
use super::mixture::Mixture;
use super::population::Population;
use super::proposal::Proposal;
use crate::error::Result;
use crate::math::{Rng, dot};
use crate::optim::{INITIAL_VARIANCE, add_scaled, difference, maximise};

/// A tail begins this many sds from the mean. Chains are trusted within that.
const TAIL_START: f64 = 3.0;
/// Each point of a profile is this many times as far from the mean as the one before.
const SPACING: f64 = 4.0 / 3.0;
/// This many points reach some thousands of sds.
const MOST_POINTS: usize = 24;
/// A profile ends at a point that stands for less than this share of the variance.
const NEGLIGIBLE_SHARE: f64 = 1e-4;
/// An error of this share of a variance is one of 4% in the sd, a few times the usual Monte Carlo error.
const NOTABLE_SHARE: f64 = 0.08;
/// The normalising constant is estimated from this many draws, to within about a tenth of a nat.
const NORMALISING_DRAWS: usize = 64;
/// Importance draws for each point of a profile.
const DRAWS_PER_POINT: usize = 48;
/// Along a profile, each Gaussian's sd is this share of the spacing, so that neighbours overlap.
const OVERLAP: f64 = 0.6;
/// And this share of the bulk's variance along it is kept, so that rounding leaves a covariance.
const KEPT_VARIANCE: f64 = 0.01;

/// One side of one coordinate, where the draws do not have the mass that is there.
pub struct Tail {
    pub axis: usize,
    /// The variance that the draws lack here, as a share of theirs. It is negative if they came here too often.
    pub missed: f64,
    /// It covers the tail.
    pub mixture: Mixture,
}

/// The tails that `draws` have not visited in due proportion.
pub async fn misvisited_tails(
    draws: &[Vec<f64>],
    density: &mut impl Density,
    rng: &mut Rng,
) -> Result<Vec<Tail>> {
    let mut fitted = Mixture::fit_evenly(draws, 1, rng);
    let bulk = fitted.components.swap_remove(0).gaussian;
    let stride = draws.len().div_ceil(NORMALISING_DRAWS);
    let spaced = draws.iter().step_by(stride).cloned().collect();
    let particles = Particle::all(spaced, density).await?;
    let proposal = Proposal::new(Mixture::single(bulk.clone()));
    let log_mass = Population::at_posterior(particles, proposal).typical_log_mass();

    let mut tails = Vec::new();
    for axis in 0..bulk.mean.len() {
        for sign in [-1.0, 1.0] {
            let side = Side::new(&bulk, log_mass, axis, sign);
            tails.extend(side.audit(draws, density, rng).await?);
        }
    }
    Ok(tails)
}

/// One side of one coordinate.
struct Side<'a> {
    bulk: &'a Gaussian,
    /// The log of the posterior's normalising constant.
    log_mass: f64,
    axis: usize,
    /// The unit vector, in the bulk's whitened coordinates, along which the coordinate moves this way fastest.
    outward: Vec<f64>,
    /// The coordinate's sd, with the sign of this side.
    signed_sd: f64,
}

impl<'a> Side<'a> {
    fn new(bulk: &'a Gaussian, log_mass: f64, axis: usize, sign: f64) -> Self {
        let row = &bulk.factor[axis];
        let signed_sd = sign * dot(row, row).sqrt();
        let mut outward: Vec<_> = row.iter().map(|entry| entry / signed_sd).collect();
        outward.resize(bulk.mean.len(), 0.0);
        Self {
            bulk,
            log_mass,
            axis,
            outward,
            signed_sd,
        }
    }

    async fn audit(
        &self,
        draws: &[Vec<f64>],
        density: &mut impl Density,
        rng: &mut Rng,
    ) -> Result<Option<Tail>> {
        let seen = draws.iter().map(|draw| self.square(draw)).sum::<f64>() / draws.len() as f64;
        let (gaussians, rough) = self.profile(density).await?;
        if gaussians.is_empty() || rough.max(seen) < NOTABLE_SHARE {
            return Ok(None);
        }
        let mixture = Mixture::join(gaussians.into_iter().map(Mixture::single).collect());
        let missed = self.weigh(&mixture, density, rng).await? - seen;
        Ok((missed.abs() > NOTABLE_SHARE).then_some(Tail {
            axis: self.axis,
            missed,
            mixture,
        }))
    }

    /// The square of a point's distance from the mean, in sds, if it is in this tail, and otherwise 0.
    fn square(&self, point: &[f64]) -> f64 {
        let sds = (point[self.axis] - self.bulk.mean[self.axis]) / self.signed_sd;
        if sds > TAIL_START { sds * sds } else { 0.0 }
    }

    /// A Gaussian at each point of the profile, and the tail's share of the variance by Laplace's approximation.
    async fn profile(&self, density: &mut impl Density) -> Result<(Vec<Gaussian>, f64)> {
        let mut gaussians = Vec::new();
        let mut share = 0.0;
        let mut last = vec![0.0; self.outward.len()];
        let mut heading = self.outward.clone();
        let mut sds = TAIL_START * SPACING.sqrt();
        for _ in 0..MOST_POINTS {
            let advance = sds - dot(&last, &self.outward);
            let mut start = last.clone();
            add_scaled(&mut start, advance, &heading);
            let (white, logp) = self.highest_across(&start, density).await?;
            let width = sds * libm::log(SPACING);
            let height = libm::exp(logp - self.bulk.log_peak - self.log_mass);
            let own_share = sds * sds * width * height / std::f64::consts::TAU.sqrt();
            if own_share.is_nan() || own_share < NEGLIGIBLE_SHARE {
                break;
            }
            share += own_share;
            heading = difference(&white, &last);
            heading.iter_mut().for_each(|entry| *entry /= advance);
            gaussians.extend(self.gaussian_at(&white, &heading, OVERLAP * width));
            last = white;
            sds *= SPACING;
        }
        Ok((gaussians, share))
    }

    /// The maximum among points with the coordinate of `start`, and the log density there. Points are whitened.
    async fn highest_across(
        &self,
        start: &[f64],
        density: &mut impl Density,
    ) -> Result<(Vec<f64>, f64)> {
        // In these units, the optimiser's first guess at the curvature is the bulk's.
        let unit = INITIAL_VARIANCE.sqrt().recip();
        let white_at = |offset: &[f64]| {
            let mut white = start.to_vec();
            add_scaled(&mut white, unit, offset);
            white
        };
        let across = async |offset: &[f64]| {
            let point = self.bulk.colour(&white_at(offset));
            let (logp, gradient) = density.gradient(&point).await?;
            let mut slope = vec![0.0; gradient.len()];
            self.bulk.whiten_gradient(&gradient, &mut slope);
            let lengthwise = dot(&slope, &self.outward);
            add_scaled(&mut slope, -lengthwise, &self.outward);
            slope.iter_mut().for_each(|entry| *entry *= unit);
            Ok((logp, slope))
        };
        let maximum = maximise(across, vec![0.0; start.len()]).await?;
        Ok((white_at(&maximum.point), maximum.value))
    }

    /// As wide as the bulk across the profile, and with this sd along its whitened `heading`.
    fn gaussian_at(&self, white: &[f64], heading: &[f64], sd: f64) -> Option<Gaussian> {
        let direction = |white| difference(&self.bulk.colour(white), &self.bulk.mean);
        let outward = direction(&self.outward);
        let heading = direction(heading);
        let rows = &self.bulk.factor;
        let entry = |i: usize, j: usize| {
            let across = dot(&rows[i], &rows[j]) - (1.0 - KEPT_VARIANCE) * outward[i] * outward[j];
            across + sd * sd * heading[i] * heading[j]
        };
        let covariance = (0..rows.len())
            .map(|i| (0..=i).map(|j| entry(i, j)).collect())
            .collect();
        Gaussian::new(self.bulk.colour(white), covariance)
    }

    /// The tail's share of the variance, by importance sampling. The largest term is left out, so that one lucky draw
    /// raises no alarm.
    async fn weigh(
        &self,
        mixture: &Mixture,
        density: &mut impl Density,
        rng: &mut Rng,
    ) -> Result<f64> {
        let proposal = Proposal::new(mixture.clone());
        let count = DRAWS_PER_POINT * mixture.components.len();
        let points = (0..count).map(|_| proposal.jump(rng)).collect();
        let mut sum = 0.0;
        let mut largest = 0.0_f64;
        for particle in Particle::all(points, density).await? {
            let weight = libm::exp(proposal.log_weight(&particle, 1.0) - self.log_mass);
            let term = weight * self.square(&particle.point);
            sum += term.min(largest);
            largest = largest.max(term);
        }
        Ok(sum / count as f64)
    }
}
