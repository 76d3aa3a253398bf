//! Finding where a posterior's mass is, by independent searches that are then pooled.

use super::density::{Density, Particle};
use super::mixture::Mixture;
use super::mode::Mode;
use super::population::Population;
use super::proposal::Proposal;
use crate::error::Result;
use crate::math::Rng;
use serde::{Deserialize, Serialize};

/// A mode with less than e^−this of the mass, a quarter of a percent, is ignored.
const NEGLIGIBLE: f64 = 6.0;
/// Optima are distinct if their squared distance, in the heavier one's sds, is more than this.
const DISTINCT: f64 = 16.0;
/// The population has missed a mode if its proposal is thinner there than it should be by this many nats.
const MISSED: f64 = 2.0;
/// The modes that it missed get this share of the next proposal, so that each is tried often.
const MISSED_SHARE: f64 = 0.5;
/// Resampling leaves a particle's copies side by side, so the optimiser starts from particles this far apart.
const START_STRIDE: usize = 4;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SearchOptions {
    pub particles: usize,
    /// The most sweeps of moves at one power.
    pub sweeps: usize,
    /// How many times the optimiser is started.
    pub starts: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Search {
    population: Population,
    modes: Vec<Mode>,
}

impl Search {
    /// Tempers draws of the prior, and optimises from some of them. None if they are all impossible.
    pub async fn run(
        density: &mut impl Density,
        draws: Vec<Particle>,
        options: SearchOptions,
        rng: &mut Rng,
    ) -> Result<Option<Self>> {
        let Some(mut population) = Population::new(draws, rng) else {
            return Ok(None);
        };
        let mut stages = vec![starting_points(&population, options.starts)];
        while population.power < 1.0 {
            population.temper(density, options.sweeps, rng).await?;
            stages.push(starting_points(&population, options.starts));
        }
        let mut modes = Vec::new();
        for start in 0..options.starts {
            // The cube puts most starts at the prior or at early stages, before any mode can have been lost.
            let points = &stages[start.pow(3) * stages.len() / options.starts.pow(3)];
            let point = points[start % points.len()].clone();
            modes.extend(Mode::find(density, point).await?);
        }
        Ok(Some(Self { population, modes }))
    }

    /// One population that covers every mode that any search found, each in its due share, and the distinct optima
    /// that matter, the heaviest first.
    pub async fn pool(
        searches: Vec<Self>,
        density: &mut impl Density,
        options: SearchOptions,
        rng: &mut Rng,
    ) -> Result<(Population, Vec<Mode>)> {
        let mut populations = Vec::new();
        let mut modes = Vec::new();
        for search in searches {
            populations.push(search.population);
            modes.extend(search.modes);
        }
        let mut population = Population::join(populations);
        modes.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        let heaviest = modes.first().map(|mode| mode.log_mass);
        let log_mass = population
            .typical_log_mass()
            .max(heaviest.unwrap_or(f64::NEG_INFINITY));
        modes.retain(|mode| mode.log_mass > log_mass - NEGLIGIBLE);
        let modes = distinct(modes);

        population.proposal = covering(population.proposal, &modes, log_mass);
        population.equilibrate(density, options.sweeps, rng).await?;
        Ok((population, modes))
    }
}

fn starting_points(population: &Population, count: usize) -> Vec<Vec<f64>> {
    let particles = population.particles.iter();
    particles
        .filter(|particle| particle.is_possible())
        .step_by(START_STRIDE)
        .take(count)
        .map(|particle| particle.point.clone())
        .collect()
}

/// The modes without those that repeat an earlier one.
fn distinct(modes: Vec<Mode>) -> Vec<Mode> {
    let mut kept = Vec::<Mode>::new();
    let mut white = Vec::new();
    for mode in modes {
        let is_far =
            |known: &Mode| known.gaussian.whiten(&mode.gaussian.mean, &mut white) > DISTINCT;
        if kept.iter().all(is_far) {
            kept.push(mode);
        }
    }
    kept
}

/// The proposal, with a component added for each mode that it misses. `log_mass` is the whole posterior's.
fn covering(proposal: Proposal, modes: &[Mode], log_mass: f64) -> Proposal {
    let mut missed = Vec::new();
    for mode in modes {
        let due = mode.gaussian.log_peak + mode.log_mass - log_mass;
        if proposal.log_density(&mode.gaussian.mean) < due - MISSED {
            missed.push(Mixture::single(mode.gaussian.clone()));
        }
    }
    if missed.is_empty() {
        return proposal;
    }
    Proposal::new(Mixture::join(missed).blend(proposal.mixture, 1.0 - MISSED_SHARE))
}
