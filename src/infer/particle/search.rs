//! From the prior to the neighbourhood of the posterior, by tempering (Duan and Fulop, 2015).
//!
//! A power of the likelihood scales the noise of its log too, so the early stages need very few particles.

use super::filters::{Filters, OrBreakdown};
use crate::error::Result;
use crate::kernel::LANES;
use crate::likelihood::particle::Guiding;
use crate::math::Rng;
use crate::mcmc::{Particle, Population};
use crate::model::Outcome;
use crate::report::filter::Breakdown;

/// The size of the population, for each unknown, and its least and greatest.
const POINTS_PER_UNKNOWN: usize = 40;
const POINTS: [usize; 2] = [128, 512];
/// Draws of the prior are tried until one in this many is possible, each batch with so many times the particles.
const POINTS_PER_POSSIBLE: usize = 4;
const GROWTH: usize = 3;
const MOST_BATCHES: usize = 8;
/// More sweeps would mostly be rejected, and importance sampling corrects what these leave.
const SWEEPS: usize = 3;
/// The noise of the tempered log likelihood that a stage aims at, and that at which the search is given up.
const TEMPERED_NOISE: f64 = 1.0;
const HOPELESS_NOISE: f64 = 5.0;
/// It is also given up at this tempered noise, if the noise is still this share of the last stage's, and would be
/// hopeless even with all the work that is allowed.
const STUCK_NOISE: f64 = 1.5;
const STUCK_SHARE: f64 = 0.7;
/// The search takes many runs, so each may have only this share of the work that is allowed.
const SHARE_OF_WORK: f64 = 0.125;
/// The last stages cost the most, and a population at this power is under twice as wide as the posterior. So where a
/// run takes more than this much work, importance sampling takes over from there.
const NEAR_POWER: f64 = 0.3;
const COSTLY_WORK: f64 = 2e4;
/// The share of the whole progress that the search has, and how much of what is left of it each stage takes.
pub const PROGRESS: f64 = 0.3;
const STAGE_PROGRESS: f64 = 0.2;

/// Points spread over the posterior, in free coordinates.
pub async fn search(
    filters: &mut Filters<'_>,
    rng: &mut Rng,
) -> Result<OrBreakdown<Vec<Vec<f64>>>> {
    let mut population = match start(filters, rng).await? {
        Ok(population) => population,
        Err(breakdown) => return Ok(Err(breakdown)),
    };
    let mut earlier_noise = f64::INFINITY;
    loop {
        filters.progress[1] += STAGE_PROGRESS * (PROGRESS - filters.progress[1]);
        population.temper(filters, SWEEPS, rng).await?;
        let points = population.points();
        if population.power == 1.0 {
            return Ok(Ok(points));
        } else if population.power >= NEAR_POWER && filters.work() > COSTLY_WORK {
            return Ok(Ok(likelier_half(population.particles)));
        }
        let before = filters.tuning.clone();
        let aim = TEMPERED_NOISE / population.power;
        let noise = filters.tune(&points, aim, SHARE_OF_WORK).await?;
        // Further stages would each take the most work, and only show the same.
        let is_stuck = noise > STUCK_SHARE * earlier_noise
            && noise * population.power > STUCK_NOISE
            && noise * SHARE_OF_WORK.sqrt() > HOPELESS_NOISE;
        earlier_noise = noise;
        if noise.is_finite() && (is_stuck || noise * population.power > HOPELESS_NOISE) {
            return Ok(Err(filters.degeneracy(noise)));
        }
        // Fewer particles would give lower logs than those that the population holds, and so never be accepted.
        if filters.tuning.guiding == before.guiding && filters.tuning.particles <= before.particles
        {
            filters.tuning.particles = before.particles;
        } else {
            let fresh = Particle::all(points, filters).await?;
            let sound = population.particles.iter_mut().zip(fresh);
            for (old, fresh) in sound.filter(|(_, fresh)| fresh.is_possible()) {
                *old = fresh;
            }
        }
    }
}

fn likelier_half(mut particles: Vec<Particle>) -> Vec<Vec<f64>> {
    particles.sort_by(|a, b| b.log_density.logp().total_cmp(&a.log_density.logp()));
    particles.truncate(particles.len() / 2);
    particles
        .into_iter()
        .map(|particle| particle.point)
        .collect()
}

async fn start(filters: &mut Filters<'_>, rng: &mut Rng) -> Result<OrBreakdown<Population>> {
    let unknowns = filters.space.prior.names.len();
    let size = (POINTS_PER_UNKNOWN * unknowns).clamp(POINTS[0], POINTS[1]);
    let mut possible = Vec::new();
    let mut impossible = Vec::new();
    let mut losses = Vec::new();
    filters.tuning.particles = 2 * LANES;
    for batch in 0..MOST_BATCHES {
        if batch > 0 {
            // Runs that died say nothing of the work of one that does not, so theirs is the measure.
            let spent: u64 = filters.latest.iter().map(|estimate| estimate.work).sum();
            let is_affordable =
                spent as f64 / size as f64 * GROWTH as f64 <= SHARE_OF_WORK * filters.most_work();
            let particles = filters.tuning.particles * if is_affordable { GROWTH } else { 1 };
            filters.tuning.particles =
                particles.min(filters.most_particles(SHARE_OF_WORK).max(2 * LANES));
        }
        let mut point = vec![0.0; unknowns];
        let mut frees = Vec::new();
        for _ in 0..size {
            filters.space.prior.sample(rng, &mut point)?;
            frees.push(filters.space.free(&point));
        }
        let particles = Particle::all(frees, filters).await?;
        let found: Vec<_>;
        (found, impossible) = particles.into_iter().partition(Particle::is_possible);
        possible.extend(found);
        losses.extend_from_slice(&filters.latest);
        if possible.len() * POINTS_PER_POSSIBLE >= size {
            break;
        }
    }
    possible.extend(impossible);
    possible.truncate(size);
    if let Some(population) = Population::new(possible, rng) {
        return Ok(Ok(population));
    }
    let model = &filters.setup.problem.model;
    let row = losses
        .iter()
        .map(|loss| loss.hardest_row)
        .max()
        .unwrap_or(0);
    // A guide gives up on a particle by way of NaN, which is no failure of the model's.
    if filters.tuning.guiding != Guiding::Linearised
        && losses.iter().all(|loss| loss.failure.is_some())
        && let Some(failure) = losses.first().and_then(|loss| loss.failure)
    {
        return Err(failure.explain(model));
    }
    let row = filters.row(row);
    let exact = model
        .observations
        .iter()
        .filter(|it| matches!(it.outcome, Outcome::Exactly(_)));
    let is_exact = exact
        .into_iter()
        .any(|it| row.cells.iter().any(|(name, _)| *name == it.column));
    Ok(Err(Breakdown::Unreachable { row, is_exact }))
}
