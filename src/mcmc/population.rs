//! Sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006): particles carried from the prior to the posterior
//! through prior × likelihood^power, so that each mode is found while it is still broad and keeps its due share.

use super::density::{Density, Particle};
use super::gaussian::Gaussian;
use super::mixture::Mixture;
use super::proposal::{Acceptance, ChainState, Proposal};
use super::weights::effective_count;
use crate::error::Result;
use crate::math::{Rng, Seed, quantile, sorted};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Each rise in power leaves this share of the particles effective. A larger share would take more stages.
const EFFECTIVE_SHARE: f64 = 0.4;
/// The power reaches 1 at this stage, however steep the last rise has to be.
const LAST_STAGE: usize = 150;
/// A rise is found by bisecting its logarithm from here up, since the first may be as small as 1e-30.
const LEAST_RISE: f64 = 1e-100;
/// This many bisections find it to within 2%.
const BISECTIONS: usize = 14;
/// The proposal is fitted again only with this many effective particles for each dimension.
const PARTICLES_PER_DIMENSION: f64 = 2.0;
/// The most components of the proposal while tempering, when it is fitted often, and at the posterior.
const TEMPERING_COMPONENTS: usize = 4;
const POSTERIOR_COMPONENTS: usize = 32;
/// How many independent moves a particle should make. While tempering, later stages go on mixing it.
const TEMPERING_MOVES: f64 = 0.8;
const POSTERIOR_MOVES: f64 = 1.5;
/// The old components keep this share of the last proposal, for modes too slight to have kept many particles.
const OLD_SHARE: f64 = 0.1;
/// One sweep of jumps and one of steps measure how a new proposal is accepted.
const MEASURING_SWEEPS: usize = 2;
/// A particle is a stray if the logs of its density and of its weight are both this far below the median.
const STRAY_DEFICIT: f64 = 10.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Population {
    pub particles: Vec<Particle>,
    /// From 0 at the prior to 1 at the posterior.
    pub power: f64,
    /// What the particles last moved by, and how readily.
    pub proposal: Proposal,
    pub acceptance: Acceptance,
    stages: usize,
}

impl Population {
    /// From draws of the prior. None if they are all impossible.
    pub fn new(particles: Vec<Particle>, rng: &mut Rng) -> Option<Self> {
        particles.iter().find(|particle| particle.is_possible())?;
        Some(Self {
            proposal: Proposal::new(Mixture::fit_evenly(&points(&particles), 1, rng)),
            particles,
            power: 0.0,
            acceptance: Acceptance::default(),
            stages: 0,
        })
    }

    /// From draws of the posterior.
    pub fn at_posterior(particles: Vec<Particle>, proposal: Proposal) -> Self {
        Self {
            particles,
            power: 1.0,
            proposal,
            acceptance: Acceptance::default(),
            stages: 0,
        }
    }

    /// Gives `share` of the proposal to `mixture`, whose jumps will seldom be accepted.
    pub fn also_propose(&mut self, mixture: Mixture, share: f64) {
        self.proposal = Proposal::new(self.proposal.mixture.clone().blend(mixture, share));
        self.acceptance.jumps *= 1.0 - share;
    }

    /// Populations that have reached the posterior, as one. Until it has moved, their modes have arbitrary shares.
    pub fn join(populations: Vec<Self>) -> Self {
        let acceptance = populations[0].acceptance;
        let mut mixtures = Vec::new();
        let mut particles = Vec::new();
        for population in populations {
            mixtures.push(population.proposal.mixture);
            particles.extend(population.particles);
        }
        Self {
            acceptance,
            ..Self::at_posterior(particles, Proposal::new(Mixture::join(mixtures)))
        }
    }

    pub fn points(&self) -> Vec<Vec<f64>> {
        points(&self.particles)
    }

    /// A particle's importance weight estimates the mass of the mode that it is in. This is the median of their logs.
    pub fn typical_log_mass(&self) -> f64 {
        self.median(|particle| self.proposal.log_weight(particle, 1.0))
    }

    fn median(&self, of: impl Fn(&Particle) -> f64) -> f64 {
        quantile(&sorted(self.particles.iter().map(of)), 0.5)
    }

    /// Without the particles that are left over in modes of no weight. Under a vague prior, one of those can make the
    /// population thousands of times as wide as the posterior.
    pub fn without_strays(&self) -> Self {
        let least_logp = self.median(|particle| particle.log_density.logp()) - STRAY_DEFICIT;
        let least_weight = self.typical_log_mass() - STRAY_DEFICIT;
        let mut population = self.clone();
        population.particles.retain(|particle| {
            particle.log_density.logp() >= least_logp
                || self.proposal.log_weight(particle, 1.0) >= least_weight
        });
        population
    }

    /// One Gaussian for the whole population.
    pub fn gaussian(&self) -> Gaussian {
        let mut mixture = Mixture::fit_evenly(&self.points(), 1, &mut Seed(0).rng());
        mixture.components.swap_remove(0).gaussian
    }

    /// One stage: raises the power, resamples, and moves the particles for at most `sweeps` sweeps.
    pub async fn temper(
        &mut self,
        density: &mut impl Density,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        self.stages += 1;
        let rise = self.next_rise();
        let weights = self.weights_after(rise);
        let is_last = rise == 1.0 - self.power;
        self.power = if is_last { 1.0 } else { self.power + rise };
        let dimensions = self.particles[0].point.len() as f64;
        if effective_count(&weights) > PARTICLES_PER_DIMENSION * dimensions {
            let mixture = Mixture::fit(&self.points(), &weights, TEMPERING_COMPONENTS, rng);
            self.proposal = Proposal::new(mixture);
        }
        self.resample(&weights, rng);
        self.rejuvenate(density, TEMPERING_MOVES, sweeps, rng).await
    }

    /// Lets the particles spread over the posterior, and fits the proposal that chains will use.
    pub async fn equilibrate(
        &mut self,
        density: &mut impl Density,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        self.rejuvenate(density, POSTERIOR_MOVES, 2 * sweeps, rng)
            .await?;
        let fitted = Mixture::fit_evenly(&self.points(), POSTERIOR_COMPONENTS, rng);
        self.proposal = Proposal::new(fitted.blend(self.proposal.mixture.clone(), OLD_SHARE));
        self.rejuvenate(density, f64::INFINITY, MEASURING_SWEEPS, rng)
            .await
    }

    /// The largest rise in power that leaves enough particles effective.
    fn next_rise(&self) -> f64 {
        let possible = self.particles.iter().filter(|each| each.is_possible());
        let wanted = EFFECTIVE_SHARE * possible.count() as f64;
        let is_too_steep = |rise| effective_count(&self.weights_after(rise)) < wanted;
        let mut rise = 1.0 - self.power;
        if self.stages >= LAST_STAGE || !is_too_steep(rise) {
            return rise;
        }
        let mut low = LEAST_RISE;
        let mut high = rise;
        for _ in 0..BISECTIONS {
            rise = (low * high).sqrt();
            if is_too_steep(rise) {
                high = rise;
            } else {
                low = rise;
            }
        }
        rise
    }

    /// Each particle's importance weight after a rise in power, with the largest at 1.
    fn weights_after(&self, rise: f64) -> Vec<f64> {
        let logs = self
            .particles
            .iter()
            .map(|each| each.log_density.likelihood);
        let best = logs.clone().fold(f64::NEG_INFINITY, f64::max);
        logs.map(|log| libm::exp(rise * (log - best))).collect()
    }

    /// Systematic resampling.
    fn resample(&mut self, weights: &[f64], rng: &mut Rng) {
        let scale = weights.len() as f64 / weights.iter().sum::<f64>();
        let mut remainder = rng.random::<f64>();
        let mut copies = Vec::with_capacity(weights.len());
        for (particle, weight) in self.particles.iter().zip(weights) {
            let due = remainder + weight * scale;
            remainder = due.fract();
            copies.extend(std::iter::repeat_n(particle, due as usize).cloned());
        }
        self.particles = copies;
    }

    /// Makes Metropolis moves until they amount to `independent_moves` for each particle, or for `sweeps` sweeps.
    async fn rejuvenate(
        &mut self,
        density: &mut impl Density,
        independent_moves: f64,
        sweeps: usize,
        rng: &mut Rng,
    ) -> Result<()> {
        let mut states: Vec<_> = std::mem::take(&mut self.particles)
            .into_iter()
            .map(|particle| ChainState::new(particle, &self.proposal, self.power))
            .collect();
        let mut made = 0.0;
        for sweep in 0..sweeps {
            // Each kind of move is tried once, and then the better is used.
            let is_jumping = match sweep {
                0 => true,
                1 => false,
                _ => self.acceptance.jumps > self.acceptance.step_decorrelation(),
            };
            let accepted = self.sweep(&mut states, is_jumping, density, rng).await?;
            if is_jumping {
                self.acceptance.jumps = accepted;
                made += accepted;
            } else {
                self.acceptance.steps = accepted;
                made += self.acceptance.step_decorrelation();
                self.acceptance.adapt_step_size();
            }
            if made >= independent_moves {
                break;
            }
        }
        self.particles = states.into_iter().map(|state| state.particle).collect();
        Ok(())
    }

    /// Proposes one move from each state, and returns the share that were accepted.
    async fn sweep(
        &self,
        states: &mut [ChainState],
        is_jumping: bool,
        density: &mut impl Density,
        rng: &mut Rng,
    ) -> Result<f64> {
        let mut points = Vec::with_capacity(states.len());
        for state in &*states {
            points.push(if is_jumping {
                self.proposal.jump(rng)
            } else {
                self.proposal
                    .step(&state.particle.point, self.acceptance.step_size, rng)
            });
        }
        let candidates = Particle::all(points, density).await?;
        let mut accepted = 0;
        for (state, candidate) in states.iter_mut().zip(candidates) {
            let candidate = ChainState::new(candidate, &self.proposal, self.power);
            accepted += usize::from(state.accept_or_reject(candidate, rng));
        }
        Ok(accepted as f64 / states.len() as f64)
    }
}

fn points(particles: &[Particle]) -> Vec<Vec<f64>> {
    particles.iter().map(|each| each.point.clone()).collect()
}
