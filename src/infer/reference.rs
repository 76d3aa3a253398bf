//! The exact likelihood or the filter that a model has beside its learned one.

use super::draws::Draws;
use super::inference::Inference;
use super::particle::Filters;
use super::route::{ExactKind, Route};
use crate::error::Result;
use crate::math::mean;
use crate::mcmc::Density;

/// The noise of the log likelihood that the particles are counted for, and the share of a run's usual limit on work that
/// they may have, since the study asked for no filter.
const AIMED_NOISE: f64 = 0.9;
const SHARE_OF_WORK: f64 = 0.25;
/// A path needs enough particles at each row alone, so it bears far more noise than a likelihood does.
const MOST_NOISE_OF_PATHS: f64 = 5.0;
/// How many draws the noise is measured among.
const SPREAD: usize = 64;
/// While no run at so many draws gets through the rows, the particles grow by this factor, so many times.
const PROBES: usize = 8;
const GROWTH: usize = 8;
const MOST_GROWTHS: usize = 3;

pub enum Reference<'a> {
    Exact(ExactKind),
    /// With the sd of its log likelihood.
    Particle(Box<Filters<'a>>, f64),
}

impl<'a> Reference<'a> {
    /// Nothing if the model has none, or if no filter that can be afforded follows the rows at these draws.
    pub async fn at(inference: &'a Inference<'a>, draws: &Draws) -> Result<Option<Self>> {
        let problem = &inference.simulator.problem;
        match Route::without_learning(problem, &inference.observed.series) {
            Ok(Route::Exact(kind)) => Ok(Some(Self::Exact(kind))),
            Ok(Route::Particle) => Self::particles(inference, draws).await,
            Ok(Route::Simulations) | Err(_) => Ok(None),
        }
    }

    async fn particles(inference: &'a Inference<'a>, draws: &Draws) -> Result<Option<Self>> {
        let mut filters = Filters::new(inference);
        let [probes, spread] = [PROBES, SPREAD].map(|count| draws.free(count, &filters.space));
        if !gets_through(&mut filters, &probes).await? {
            return Ok(None);
        }
        let noise = filters.tune(&spread, AIMED_NOISE, SHARE_OF_WORK).await?;
        Ok((noise <= MOST_NOISE_OF_PATHS).then(|| Self::Particle(Box::new(filters), noise)))
    }
}

/// Whether some run reaches the last row, with particles that can be afforded.
async fn gets_through(filters: &mut Filters<'_>, frees: &[Vec<f64>]) -> Result<bool> {
    let most_work = SHARE_OF_WORK * filters.most_work();
    for _ in 0..=MOST_GROWTHS {
        filters.log_densities(frees).await?;
        if filters.work() > 0.0 {
            return Ok(filters.work() <= most_work);
        }
        let works: Vec<_> = filters.latest.iter().map(|it| it.work as f64).collect();
        if mean(&works) * GROWTH as f64 > most_work {
            break;
        }
        filters.tuning.particles *= GROWTH;
    }
    Ok(false)
}
