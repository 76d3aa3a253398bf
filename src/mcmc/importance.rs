//! Adaptive multiple importance sampling (Cornuet, Marin, Mira and Robert, 2012): rounds of independent draws, each from
//! a proposal fitted to the rounds before, and all weighed against the mixture of those proposals.
//!
//! It suits a likelihood that is a noisy but unbiased estimate. No chain can stick at a lucky estimate, no evaluation is
//! rejected, and all those of a round can be made at once.

use super::density::{Density, Particle};
use super::mixture::Mixture;
use super::proposal::Proposal;
use super::quadratic::quadratic_fit;
use super::weights::{effective_count, log_sum_exp};
use crate::error::Result;
use crate::math::{Rng, mean, sorted};
use rand::RngExt;

/// A proposal is fitted to at least this many effective points for each dimension, and for two more.
const POINTS_PER_DIMENSION: usize = 8;
/// More points than about this many would only slow the fit.
const FITTED_POINTS: f64 = 1000.0;
const MOST_COMPONENTS: usize = 8;
/// A proposal that is a little too wide loses far less than one that is a little too narrow.
const WIDENING: f64 = 1.05;
/// A variance comes largely from the tails, so this share of a proposal is fitted to them, with this many components.
const TAIL_SHARE: f64 = 0.15;
const TAIL_COMPONENTS: usize = 2;
/// A quadratic is fitted to this share of the points, those with the highest targets, and then widened by this.
const REGRESSED_SHARE: f64 = 0.6;
const REGRESSED_WIDENING: f64 = 1.1;

#[derive(Default)]
pub struct Importance {
    points: Vec<Vec<f64>>,
    log_targets: Vec<f64>,
    /// At each point, the log of the sum over the rounds of their size times their proposal's density.
    log_proposals: Vec<f64>,
    /// Each round's proposal, and the log of its size.
    rounds: Vec<(Proposal, f64)>,
}

impl Importance {
    pub fn count(&self) -> usize {
        self.points.len()
    }

    pub async fn add_round(
        &mut self,
        proposal: Proposal,
        size: usize,
        density: &mut impl Density,
        rng: &mut Rng,
    ) -> Result<()> {
        let points = (0..size).map(|_| proposal.jump(rng)).collect();
        let particles = Particle::all(points, density).await?;
        let log_size = libm::log(size as f64);
        for (sum, point) in self.log_proposals.iter_mut().zip(&self.points) {
            *sum = log_sum_exp(&[*sum, log_size + proposal.log_density(point)]);
        }
        self.rounds.push((proposal, log_size));
        for Particle { point, log_density } in particles {
            let rounds = self.rounds.iter();
            let terms = rounds.map(|(proposal, log_size)| log_size + proposal.log_density(&point));
            self.log_proposals
                .push(log_sum_exp(&terms.collect::<Vec<_>>()));
            self.log_targets.push(log_density.logp());
            self.points.push(point);
        }
        Ok(())
    }

    fn log_weights(&self) -> impl Iterator<Item = f64> {
        let pairs = self.log_targets.iter().zip(&self.log_proposals);
        pairs.map(|(target, proposal)| target - proposal)
    }

    /// With none above the one of this rank from the top, which is 1. Nothing if no point is possible.
    fn weights_clipped_at(&self, rank: usize) -> Option<Vec<f64>> {
        let logs = sorted(self.log_weights().filter(|log| log.is_finite()));
        let top = logs.get(logs.len().saturating_sub(rank))?;
        Some(
            self.log_weights()
                .map(|log| libm::exp((log - top).min(0.0)))
                .collect(),
        )
    }

    /// How many independent draws the points are worth.
    pub fn effective_count(&self) -> f64 {
        let weights = self.weights_clipped_at(1);
        weights.map_or(0.0, |weights| effective_count(&weights))
    }

    /// Hill's estimate of the shape of the weights' upper tail. Their variance is infinite from 0.5, and averages
    /// converge too slowly to be of use from 0.7 (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).
    pub fn tail_shape(&self) -> f64 {
        let logs = sorted(self.log_weights().filter(|log| log.is_finite()));
        let tail = (self.effective_count().sqrt() as usize * 3).max(POINTS_PER_DIMENSION);
        match logs.len().checked_sub(tail + 1) {
            Some(threshold) => mean(&logs[threshold + 1..]) - logs[threshold],
            None => f64::INFINITY,
        }
    }

    /// A proposal for the next round. Where a few weights dwarf the rest they are clipped, so that it moves towards
    /// those points without collapsing onto them.
    pub fn refitted(&self, rng: &mut Rng) -> Option<Proposal> {
        let fewest = POINTS_PER_DIMENSION * (self.points[0].len() + 2);
        let is_even = self.effective_count() >= fewest as f64;
        let weights = self.weights_clipped_at(if is_even { 1 } else { fewest })?;
        // A light point is kept with a chance in proportion to its weight.
        let light = weights.iter().sum::<f64>() / FITTED_POINTS;
        let kept = self.points.iter().zip(weights);
        let kept = kept.filter(|&(_, weight)| weight > light * rng.random::<f64>());
        let (points, weights): (Vec<_>, Vec<_>) = kept
            .map(|(point, weight)| (point.clone(), weight.max(light)))
            .unzip();
        let mixture = Mixture::fit(&points, &weights, MOST_COMPONENTS, rng);
        let tails = Mixture::fit(
            &points,
            &tail_weights(&points, &weights, rng),
            TAIL_COMPONENTS,
            rng,
        );
        Some(Proposal::new(
            mixture.blend(tails, TAIL_SHARE).widened(WIDENING),
        ))
    }

    /// A Gaussian from the targets' values and not their weights, which serves while few points are effective.
    pub fn regressed(&self) -> Option<Mixture> {
        let logs = sorted(
            self.log_targets
                .iter()
                .copied()
                .filter(|log| log.is_finite()),
        );
        let least = *logs.get(((1.0 - REGRESSED_SHARE) * logs.len() as f64) as usize)?;
        let all = self.points.iter().zip(&self.log_targets);
        let (points, logs): (Vec<Vec<f64>>, Vec<f64>) = all
            .filter(|(_, log)| **log >= least)
            .map(|(point, log)| (point.clone(), *log))
            .unzip();
        Some(Mixture::single(quadratic_fit(&points, &logs)?).widened(REGRESSED_WIDENING))
    }

    /// The standard error of a quantity's variance, as a share of that variance. `values` has one for each point.
    pub fn error_of_variance(&self, values: &[f64]) -> f64 {
        let weights = self.weights_clipped_at(1).unwrap_or_default();
        let weighted = || {
            weights
                .iter()
                .zip(values)
                .filter(|(weight, _)| **weight > 0.0)
        };
        let total: f64 = weights.iter().sum();
        let mean = weighted()
            .map(|(weight, value)| weight * value)
            .sum::<f64>()
            / total;
        let squares =
            || weighted().map(|(weight, value)| (weight / total, (value - mean) * (value - mean)));
        let variance: f64 = squares().map(|(share, square)| share * square).sum();
        let errors = squares().map(|(share, square)| share * (square / variance - 1.0));
        errors.map(|error| error * error).sum::<f64>().sqrt()
    }

    pub fn points(&self) -> &[Vec<f64>] {
        &self.points
    }

    /// Equally weighted draws, as chains one after another, each by systematic resampling from its own share of the
    /// points. Copies stay side by side, so the usual diagnostics of chains count them as they should. Nothing if some
    /// share has no weight.
    pub fn resampled(&self, chains: usize, length: usize, rng: &mut Rng) -> Option<Vec<Vec<f64>>> {
        let logs: Vec<_> = self.log_weights().collect();
        let mut draws = Vec::with_capacity(chains * length);
        for chain in 0..chains {
            let own: Vec<_> = logs.iter().copied().skip(chain).step_by(chains).collect();
            let log_total = Some(log_sum_exp(&own)).filter(|total| total.is_finite())?;
            let mut due = rng.random::<f64>();
            for (point, log) in self.points.iter().skip(chain).step_by(chains).zip(own) {
                due += length as f64 * libm::exp(log - log_total);
                draws.extend(std::iter::repeat_n(point, due as usize).cloned());
                due = due.fract();
            }
            // Rounding may have made one too few or too many.
            draws.resize((chain + 1) * length, draws.last()?.clone());
        }
        Some(draws)
    }
}

/// Each weight times the fourth power of its point's distance from the mean, in sds.
fn tail_weights(points: &[Vec<f64>], weights: &[f64], rng: &mut Rng) -> Vec<f64> {
    let whole = Mixture::fit(points, weights, 1, rng)
        .components
        .swap_remove(0)
        .gaussian;
    let mut white = Vec::new();
    let squares = points.iter().map(|point| whole.whiten(point, &mut white));
    squares
        .zip(weights)
        .map(|(square, weight)| weight * square * square)
        .collect()
}
