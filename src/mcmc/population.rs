//! Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006): particles carried from the prior to the posterior
//! through prior × likelihood^power, so that each mode is found while it is still broad and keeps its due share.

use super::mixture::effective_count;
use super::proposal::Walker;
use super::{Acceptance, Density, Gaussian, Mixture, Particle, Proposal};
use crate::error::Result;
use crate::math::Rng;
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Population {
    pub particles: Vec<Particle>,
    /// From 0 at the prior to 1 at the posterior.
    pub power: f64,
    /// What the particles last moved by, and how readily.
    pub proposal: Proposal,
    pub pace: Acceptance,
    stages: usize,
}

/// Each rise in power leaves this share of the particles effective.
const SURVIVING: f64 = 0.4;
/// The power reaches 1 at this stage, however steep the last rise has to be.
const LAST_STAGE: usize = 150;

impl Population {
    /// From draws of the prior. None if they are all impossible.
    pub fn new(particles: Vec<Particle>, rng: &mut Rng) -> Option<Self> {
        particles.iter().find(|particle| particle.is_possible())?;
        let proposal = fit(&particles, &vec![1.0; particles.len()], 1, rng);
        Some(Self {
            particles,
            power: 0.0,
            proposal,
            pace: Acceptance::default(),
            stages: 0,
        })
    }

    /// Populations that have reached the posterior, as one. Until it has moved, their modes have arbitrary shares.
    pub fn join(populations: Vec<Self>) -> Self {
        let proposal = Proposal::new(Mixture::join(
            populations.iter().map(|one| one.proposal.mixture.clone()),
        ));
        let pace = populations[0].pace;
        let particles = populations
            .into_iter()
            .flat_map(|one| one.particles)
            .collect();
        Self {
            particles,
            power: 1.0,
            proposal,
            pace,
            stages: 0,
        }
    }

    /// One stage: raises the power, resamples, and moves the particles for at most `sweeps` sweeps.
    pub async fn heat(
        &mut self,
        density: &mut impl Density,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        let best = self
            .particles
            .iter()
            .map(|particle| particle.score.likelihood)
            .fold(f64::NEG_INFINITY, f64::max);
        let weights = |rise: f64| -> Vec<f64> {
            self.particles
                .iter()
                .map(|particle| libm::exp(rise * (particle.score.likelihood - best)))
                .collect()
        };
        let wanted = SURVIVING
            * self
                .particles
                .iter()
                .filter(|particle| particle.is_possible())
                .count() as f64;
        let mut rise = 1.0 - self.power;
        self.stages += 1;
        if self.stages < LAST_STAGE && effective_count(&weights(rise)) < wanted {
            // Bisects on the logarithm, since the first rise may be as small as 1e-30.
            let mut low = 1e-100;
            let mut high = rise;
            for _ in 0..14 {
                rise = (low * high).sqrt();
                *(if effective_count(&weights(rise)) < wanted {
                    &mut high
                } else {
                    &mut low
                }) = rise;
            }
        }
        let weights = weights(rise);
        self.power = if rise == 1.0 - self.power {
            1.0
        } else {
            self.power + rise
        };
        if effective_count(&weights) > 2.0 * self.particles[0].point.len() as f64 {
            self.proposal = fit(&self.particles, &weights, 4, rng);
        }
        self.resample(&weights, rng);
        self.shake(density, 0.8, sweeps, rng).await
    }

    /// Lets the particles spread over the posterior, and fits the proposal that chains will use.
    pub async fn settle(
        &mut self,
        density: &mut impl Density,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        self.shake(density, 1.5, 2 * sweeps, rng).await?;
        let fitted = fit(&self.particles, &vec![1.0; self.particles.len()], 32, rng).mixture;
        // The old components stay, lightly weighted, for modes too slight to have kept many particles.
        self.proposal = Proposal::new(fitted.blend(self.proposal.mixture.clone(), 0.1));
        self.shake(density, f64::INFINITY, 2, rng).await
    }

    /// Moves the particles until each has been renewed about `renewals` times, or for `sweeps` sweeps.
    pub async fn shake(
        &mut self,
        density: &mut impl Density,
        renewals: f64,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        let proposal = &self.proposal;
        let power = self.power;
        let mut renewed = 0.0;
        let mut walkers: Vec<_> = self
            .particles
            .drain(..)
            .map(|particle| Walker::new(particle, proposal, power))
            .collect();
        for sweep in 0..sweeps {
            let jumping = sweep == 0 || (sweep > 1 && self.pace.jumps > self.pace.step_renewal());
            let stride = self.pace.stride;
            let candidates = walkers.iter().map(|walker| match jumping {
                true => proposal.jump(rng),
                false => proposal.step(&walker.particle.point, stride, rng),
            });
            let candidates = Particle::all(candidates.collect(), density).await?;
            let moved = walkers
                .iter_mut()
                .zip(candidates)
                .map(|(walker, candidate)| {
                    f64::from(walker.consider(Walker::new(candidate, proposal, power), rng))
                });
            let accepted = moved.sum::<f64>() / walkers.len() as f64;
            if jumping {
                self.pace.jumps = accepted;
                renewed += accepted;
            } else {
                self.pace.steps = accepted;
                renewed += self.pace.step_renewal();
                self.pace.stride = (stride * libm::exp(2.0 * (accepted - 0.3))).min(1.0);
            }
            if renewed >= renewals {
                break;
            }
        }
        self.particles = walkers.into_iter().map(|walker| walker.particle).collect();
        Ok(())
    }

    /// One Gaussian for the whole population.
    pub fn gaussian(&self) -> Gaussian {
        let mut rng = crate::math::Seed(0).rng();
        fit(
            &self.particles,
            &vec![1.0; self.particles.len()],
            1,
            &mut rng,
        )
        .mixture
        .components
        .swap_remove(0)
        .1
    }

    /// Systematic resampling.
    fn resample(&mut self, weights: &[f64], rng: &mut Rng) {
        let scale = weights.len() as f64 / weights.iter().sum::<f64>();
        let mut owed = rng.random::<f64>();
        let copies = self
            .particles
            .iter()
            .zip(weights)
            .flat_map(|(particle, weight)| {
                let due = owed + weight * scale;
                owed = due.fract();
                std::iter::repeat_n(particle, due as usize).cloned()
            });
        self.particles = copies.collect();
    }
}

fn fit(particles: &[Particle], weights: &[f64], most: usize, rng: &mut Rng) -> Proposal {
    let points: Vec<_> = particles
        .iter()
        .map(|particle| particle.point.clone())
        .collect();
    Proposal::new(Mixture::fit(&points, weights, most, rng))
}
