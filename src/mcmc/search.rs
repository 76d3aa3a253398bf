//! Finding where a posterior's mass is, by independent searches that are then pooled.

use super::{Density, Mixture, Particle, Population, Proposal, Summit};
use crate::error::Result;
use crate::math::{Rng, quantile, sorted};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    pub particles: usize,
    /// The most sweeps of moves at one power.
    pub sweeps: usize,
    pub climbs: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Search {
    population: Population,
    summits: Vec<Summit>,
}

/// A mode with less than e^−this of the mass is ignored.
const NEGLIGIBLE: f64 = 6.0;
/// Summits are separate if their squared distance, in the higher one's sds, is more than this.
const SEPARATE: f64 = 16.0;
/// A dip in the log density of less than this is no obstacle to a chain.
const VALLEY: f64 = 3.0;

impl Search {
    /// Tempers draws of the prior, and climbs from some of them. None if they are all impossible.
    pub async fn run(
        density: &mut impl Density,
        draws: Vec<Particle>,
        effort: Effort,
        rng: &mut Rng,
    ) -> Result<Option<Self>> {
        let Some(mut population) = Population::new(draws, rng) else {
            return Ok(None);
        };
        let starts = |population: &Population| -> Vec<Vec<f64>> {
            let possible = population
                .particles
                .iter()
                .filter(|particle| particle.is_possible());
            possible
                .step_by(4)
                .take(effort.climbs)
                .map(|particle| particle.point.clone())
                .collect()
        };
        let mut visited = vec![starts(&population)];
        while population.power < 1.0 {
            population.heat(density, effort.sweeps, rng).await?;
            visited.push(starts(&population));
        }
        let mut summits = Vec::new();
        for climb in 0..effort.climbs {
            // Most climbs start from the prior or early stages, before any mode can have been lost.
            let stage = &visited[climb.pow(3) * visited.len() / effort.climbs.pow(3)];
            summits.extend(Summit::climb(density, stage[climb % stage.len()].clone()).await?);
        }
        Ok(Some(Self {
            population,
            summits,
        }))
    }

    /// One population that covers every mode that any search found, each in its due share, and how many
    /// separate modes the climbs found to matter.
    pub async fn pool(
        searches: Vec<Self>,
        density: &mut impl Density,
        effort: Effort,
        rng: &mut Rng,
    ) -> Result<(Population, usize)> {
        let (populations, summits): (Vec<_>, Vec<_>) = searches
            .into_iter()
            .map(|one| (one.population, one.summits))
            .unzip();
        let mut population = Population::join(populations);
        let mut summits = summits.concat();
        summits.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
        // A particle's weight, posterior over proposal, estimates the mass of the mode that it is in.
        let weights = sorted(
            population
                .particles
                .iter()
                .map(|particle| population.proposal.log_weight(particle, 1.0)),
        );
        let log_mass = summits
            .first()
            .map_or(f64::NEG_INFINITY, |summit| summit.log_mass)
            .max(quantile(&weights, 0.5));
        let mut distinct = Vec::<Summit>::new();
        for summit in summits
            .into_iter()
            .filter(|summit| summit.log_mass > log_mass - NEGLIGIBLE)
        {
            if distinct.iter().all(|known| {
                known
                    .gaussian
                    .whiten(&summit.gaussian.mean, &mut Vec::new())
                    > SEPARATE
            }) {
                distinct.push(summit);
            }
        }
        let modes = count_modes(&distinct, density).await?;
        let is_missed = |Summit {
                             gaussian,
                             log_mass: own,
                         }: &Summit| {
            population.proposal.log_density(&gaussian.mean)
                < gaussian.log_peak + own - log_mass - 2.0
        };
        let missed: Vec<_> = distinct.into_iter().filter(is_missed).collect();
        if !missed.is_empty() {
            let missed = Mixture::join(missed.into_iter().map(|summit| Mixture {
                components: vec![(0.0, summit.gaussian)],
            }));
            population.proposal =
                Proposal::new(missed.blend(population.proposal.mixture.clone(), 0.5));
        }
        population.settle(density, effort.sweeps, rng).await?;
        Ok((population, modes))
    }
}

/// How many of the summits, the highest first, have a valley on the straight way to every higher one.
async fn count_modes(summits: &[Summit], density: &mut impl Density) -> Result<usize> {
    let mut modes = 1;
    'summits: for (index, summit) in summits.iter().enumerate().skip(1) {
        for higher in &summits[..index] {
            let ends = || summit.gaussian.mean.iter().zip(&higher.gaussian.mean);
            let way = (0..8).map(|eighths| {
                ends()
                    .map(|(from, to)| from + (to - from) * f64::from(eighths) / 8.0)
                    .collect()
            });
            let scores = density.score(&way.collect::<Vec<_>>()).await?;
            if scores
                .iter()
                .all(|score| score.tempered(1.0) > scores[0].tempered(1.0) - VALLEY)
            {
                continue 'summits;
            }
        }
        modes += 1;
    }
    Ok(modes)
}
