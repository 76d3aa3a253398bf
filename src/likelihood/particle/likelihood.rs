//! The filter as a [`Likelihood`], tuned at one point.

use super::filter::Filter;
use super::setup::Setup;
use super::tuning::{MOST_PARTICLES, Tuning, whole_blocks};
use crate::error::Result;
use crate::kernel::LANES;
use crate::likelihood::{Likelihood, Properties};
use crate::math::{Seed, sd};
use crate::work::Context;
use futures::future::LocalBoxFuture;

/// Each way of guiding is tried in this many runs of this many particles, which tells only great differences apart.
const TRIAL_RUNS: usize = 8;
const TRIAL_PARTICLES: usize = 4 * LANES;

pub struct Particle {
    setup: Setup,
    tuning: Tuning,
}

impl Particle {
    /// With the least noise at `point` for about `work` a run, in the units of [`super::Estimate::work`]. Nothing if
    /// that is too little for a few blocks of particles.
    pub async fn tuned(
        setup: Setup,
        point: &[f64],
        work: f64,
        seed: Seed,
        context: &Context,
    ) -> Result<Option<Self>> {
        let mut best: Option<(f64, Tuning)> = None;
        'guidings: for guiding in setup.guidings() {
            let trial = Tuning::even(TRIAL_PARTICLES, guiding);
            let mut filter = Filter::new(&setup, &trial);
            let mut logs = Vec::new();
            let mut most_work = 1.0;
            for run in 0..TRIAL_RUNS {
                let estimate = filter.estimate(point, seed.item(run), context).await?;
                // A run that dies has done only part of the work.
                let share = estimate.rows.max(1) as f64 / setup.rows() as f64;
                most_work = f64::max(most_work, estimate.work as f64 / share);
                if most_work > work {
                    continue 'guidings;
                }
                logs.push(estimate.log_likelihood);
            }
            // It also makes the sd NaN, which `min` passes over.
            let cost = (sd(&logs) * most_work.sqrt()).min(f64::INFINITY);
            let particles = TRIAL_PARTICLES as f64 * work / most_work;
            if best.as_ref().is_none_or(|(least, _)| cost <= *least) {
                let particles = whole_blocks(particles).min(MOST_PARTICLES);
                best = Some((cost, Tuning::even(particles, guiding)));
            }
        }
        Ok(best.map(|(_, tuning)| Self { setup, tuning }))
    }
}

impl Likelihood for Particle {
    fn properties(&self) -> Properties {
        Properties {
            has_gradient: false,
            is_noisy: true,
            is_normalised: true,
        }
    }

    fn log_likelihoods<'a>(
        &'a mut self,
        points: &'a [Vec<f64>],
        seed: Seed,
        context: &'a Context,
    ) -> LocalBoxFuture<'a, Result<Vec<f64>>> {
        Box::pin(async move {
            let mut filter = Filter::new(&self.setup, &self.tuning);
            let mut logs = Vec::with_capacity(points.len());
            for (index, point) in points.iter().enumerate() {
                let estimate = filter.estimate(point, seed.item(index), context).await?;
                logs.push(estimate.log_likelihood);
            }
            Ok(logs)
        })
    }
}
