//! Draws by importance sampling, in rounds, until they are worth enough independent ones.

use super::filters::{Filters, OrBreakdown};
use super::search::{self, search};
use crate::error::Result;
use crate::infer::inference::Inference;
use crate::infer::sample::Sample;
use crate::infer::settings::Method;
use crate::likelihood::particle::{Setup, Tuning, whole_blocks};
use crate::math::Rng;
use crate::mcmc::{Importance, Mixture, Proposal};
use crate::report::filter::{self, MOST_NOISE, MOST_TAIL_SHAPE};
use crate::simulate::Record;
use std::rc::Rc;

/// An effective draw costs in proportion to exp(s²)/s² for a noise s, which is least at 1 and flat about it. A little
/// less allows for the tails, where the noise is greater.
const AIMED_NOISE: f64 = 0.9;
/// The share of the draws that should be effective, if runs are cheap, and if they take more than this much work.
const EFFECTIVE_SHARES: [f64; 2] = [0.5, 0.3];
const COSTLY_WORK: f64 = 5e4;
/// While an unknown's variance has a standard error of more than this share of itself, as when one point lies far out in
/// a tail, cheap runs go on for up to this many times the effective draws.
const MOST_ERROR_OF_VARIANCE: f64 = 0.08;
const LONGEST_EXTENSION: f64 = 3.0;
/// Each such round adds this share of the runs before it.
const EXTENDING_GROWTH: f64 = 0.5;
/// The size of the first round, for each unknown, and its least.
const FIRST_ROUND_PER_UNKNOWN: usize = 48;
const LEAST_ROUND: usize = 192;
/// The tempered population is few and has many copies, so the first proposal is this much wider.
const FIRST_WIDENING: f64 = 1.2;
const FIRST_COMPONENTS: usize = 4;
/// Once this share of the effective draws is in hand, a better proposal would not repay its fit.
const REFITTED_SHARE: f64 = 0.5;
/// With fewer effective draws than this for each unknown, weights fit a poor proposal. If runs are costly, this share of
/// it then comes from a regression.
const SCANT_PER_UNKNOWN: f64 = 40.0;
const REGRESSED_SHARE: f64 = 0.7;
/// A round adds at least and at most these shares of the runs before it.
const ROUND_GROWTH: [f64; 2] = [0.1, 1.5];
/// While a smaller share of the runs than this is effective, the proposal may be far from the posterior. So the noise is
/// measured again, up to this many times, and the runs are dropped if it calls for this many times the particles.
const SETTLED_SHARE: f64 = 0.1;
const MOST_RETUNINGS: usize = 4;
const GREAT_CHANGE: f64 = 1.6;
/// Where runs are costly, a later measurement leaves at least this share of the particles.
const LEAST_KEPT_SHARE: f64 = 0.8;
/// For each draw that is asked for, or of the usual number if that is more: the most runs, and the most work.
const MOST_RUNS_PER_DRAW: f64 = 30.0;
const MOST_WORK_PER_DRAW: f64 = 3e6;
const USUAL_DRAWS: f64 = 4000.0;
/// Unless the filter is asked for by name, it must be expected to finish on this share of that work.
const EXPECTED_SHARE: f64 = 0.4;
/// The first points come from noisy tempering, and may lie where the noise is this many times that at the posterior.
const FIRST_LEEWAY: f64 = 1.5;
/// How many draws the noise is measured among.
const SPREAD: usize = 64;

/// The filter that a posterior was drawn with.
pub struct Filtered {
    pub setup: Rc<Setup>,
    pub tuning: Tuning,
    /// Of one run.
    pub work: f64,
    pub finding: filter::Filter,
}

pub async fn sample(inference: &Inference<'_>) -> Result<OrBreakdown<(Sample, Filtered)>> {
    inference.simulator.size_of_run(1, Record::Observations)?;
    let work = search_and_sample(inference);
    inference.context.stage("sample", "Filtering", work).await
}

async fn search_and_sample(inference: &Inference<'_>) -> Result<OrBreakdown<(Sample, Filtered)>> {
    let mut filters = Filters::new(inference);
    let mut rng = inference.seed.stage("importance").rng();
    let points = match search(&mut filters, &mut rng).await? {
        Ok(points) => points,
        Err(breakdown) => return Ok(Err(breakdown)),
    };
    let mixture = Mixture::fit_evenly(&points, FIRST_COMPONENTS, &mut rng);
    let mut sampling = Sampling {
        filters,
        importance: Importance::default(),
        proposal: Proposal::new(mixture.widened(FIRST_WIDENING)),
        rng,
    };
    if let Err(breakdown) = sampling.settle(points).await? {
        return Ok(Err(breakdown));
    }
    sampling.finish().await
}

struct Sampling<'a> {
    filters: Filters<'a>,
    importance: Importance,
    /// For the next round.
    proposal: Proposal,
    rng: Rng,
}

impl Sampling<'_> {
    fn first_round(&self) -> usize {
        let unknowns = self.filters.space.prior.names.len();
        let chains = self.filters.inference.settings.chains as usize;
        (FIRST_ROUND_PER_UNKNOWN * unknowns)
            .max(LEAST_ROUND)
            .next_multiple_of(chains)
    }

    fn is_costly(&self) -> bool {
        self.filters.work() > COSTLY_WORK
    }

    /// How many effective draws are wanted.
    fn aim(&self) -> f64 {
        EFFECTIVE_SHARES[usize::from(self.is_costly())]
            * self.filters.inference.settings.draws as f64
    }

    fn extended_aim(&self) -> f64 {
        self.aim()
            * if self.is_costly() {
                1.0
            } else {
                LONGEST_EXTENSION
            }
    }

    fn has_unsure_variance(&mut self) -> bool {
        let frees = self.importance.points().iter();
        let points: Vec<_> = frees
            .map(|free| self.filters.space.locate(free).0)
            .collect();
        // Fewer draws than usual are asked for when less precision will do.
        let draws = self.filters.inference.settings.draws as f64;
        let limit = MOST_ERROR_OF_VARIANCE * (self.allowance() / draws).sqrt();
        (0..points[0].len()).any(|unknown| {
            let values: Vec<_> = points.iter().map(|point| point[unknown]).collect();
            self.importance.error_of_variance(&values) > limit
        })
    }

    /// The draws that the limits on runs and work are for.
    fn allowance(&self) -> f64 {
        USUAL_DRAWS.max(self.filters.inference.settings.draws as f64)
    }

    /// A noise s leaves exp(−s²) of the runs effective.
    fn tolerable_noise(&self) -> f64 {
        if self.filters.inference.settings.method == Method::Particle {
            return MOST_NOISE;
        }
        let runs = EXPECTED_SHARE * MOST_WORK_PER_DRAW * self.allowance() / self.filters.work();
        libm::log(runs / self.aim()).max(0.0).sqrt().min(MOST_NOISE)
    }

    async fn add_round(&mut self, size: usize) -> Result<()> {
        let proposal = self.proposal.clone();
        self.importance
            .add_round(proposal, size, &mut self.filters, &mut self.rng)
            .await
    }

    fn refit(&mut self) {
        if let Some(proposal) = self.importance.refitted(&mut self.rng) {
            self.proposal = proposal;
        }
        let unknowns = self.filters.space.prior.names.len() as f64;
        let is_scant = self.importance.effective_count() < SCANT_PER_UNKNOWN * unknowns;
        if self.is_costly()
            && is_scant
            && let Some(regressed) = self.importance.regressed()
        {
            let weighed = self.proposal.mixture.clone();
            self.proposal = Proposal::new(weighed.blend(regressed, REGRESSED_SHARE));
        }
    }

    /// Makes the first rounds, while both the proposal and the number of particles may be far from right.
    async fn settle(&mut self, mut points: Vec<Vec<f64>>) -> Result<OrBreakdown<()>> {
        for retuning in 0..=MOST_RETUNINGS {
            let before = self.filters.tuning.clone();
            let noise = self.filters.tune(&points, AIMED_NOISE, 1.0).await?;
            // One measurement is rough, and too few particles cost far more than too many.
            if retuning > 0 && self.is_costly() && self.filters.tuning.guiding == before.guiding {
                let fewest = whole_blocks(LEAST_KEPT_SHARE * before.particles as f64);
                self.filters.tuning.particles = self.filters.tuning.particles.max(fewest);
            }
            let tuning = &self.filters.tuning;
            let leeway = if retuning == 0 { FIRST_LEEWAY } else { 1.0 };
            if noise > leeway * self.tolerable_noise() {
                return Ok(Err(self.filters.degeneracy(noise)));
            }
            if tuning.guiding != before.guiding
                || tuning.particles as f64 > GREAT_CHANGE * before.particles as f64
            {
                self.importance = Importance::default();
            }
            self.add_round(self.first_round()).await?;
            self.refit();
            let share = self.importance.effective_count() / self.importance.count() as f64;
            if share >= SETTLED_SHARE {
                break;
            }
            // A tuning for the few points that have weight would not suit the rest.
            points = match self.is_costly() {
                true => (0..SPREAD)
                    .map(|_| self.proposal.mixture.sample_given(&[], &mut self.rng))
                    .collect(),
                false => self
                    .importance
                    .resampled(1, SPREAD, &mut self.rng)
                    .unwrap_or(points),
            };
        }
        Ok(Ok(()))
    }

    async fn finish(mut self) -> Result<OrBreakdown<(Sample, Filtered)>> {
        let settings = self.filters.inference.settings;
        let chains = settings.chains as usize;
        let length = (settings.draws as usize).div_ceil(chains);
        let aim = self.aim();
        let allowance = self.allowance();
        let (sample, frees) = loop {
            let runs = self.importance.count() as f64;
            let effective = self.importance.effective_count();
            let affordable =
                (MOST_WORK_PER_DRAW * allowance - self.filters.spent) / self.filters.work();
            let left = affordable.min(MOST_RUNS_PER_DRAW * allowance - runs);
            let is_spent = left < ROUND_GROWTH[0] * runs;
            let is_extended = !is_spent
                && (aim..self.extended_aim()).contains(&effective)
                && self.has_unsure_variance();
            if (effective >= aim && !is_extended) || is_spent {
                let Some(frees) = self.importance.resampled(chains, length, &mut self.rng) else {
                    return Ok(Err(self.filters.degeneracy(f64::INFINITY)));
                };
                let sample = self.sample_of(&frees, chains);
                let is_good = sample.convergence.shortfall() <= 1.0
                    && self.importance.tail_shape() <= MOST_TAIL_SHAPE;
                if is_good || is_spent {
                    break (sample, frees);
                }
            }
            if effective >= aim {
                self.refit();
            }
            let wanted = if is_extended {
                EXTENDING_GROWTH
            } else {
                aim / effective - 1.0
            };
            let growth = wanted.clamp(ROUND_GROWTH[0], ROUND_GROWTH[1]);
            let share = (effective * (1.0 + growth) / aim).min(1.0);
            let progress = &mut self.filters.progress[1];
            *progress = progress.max(search::PROGRESS + (1.0 - search::PROGRESS) * share);
            // A proposal is cheap to mend between costly rounds, as when one heavy point shows where it is too thin.
            let longest = if self.is_costly() {
                aim.max(ROUND_GROWTH[0] * runs)
            } else {
                left
            };
            self.add_round((growth * runs).min(left).min(longest) as usize)
                .await?;
            if self.importance.effective_count() < REFITTED_SHARE * aim {
                self.refit();
            }
        };
        let finding = filter::Filter {
            particles: self.filters.tuning.particles,
            noise: self.filters.noise(&frees).await?,
            runs: self.importance.count(),
            tail_shape: self.importance.tail_shape(),
            hardest: self.filters.hardest_row(),
        };
        let filtered = Filtered {
            work: self.filters.work(),
            tuning: self.filters.tuning,
            setup: self.filters.setup,
            finding,
        };
        Ok(Ok((sample, filtered)))
    }

    fn sample_of(&mut self, frees: &[Vec<f64>], chains: usize) -> Sample {
        let model = &self.filters.setup.problem.model;
        let effective = self.importance.effective_count();
        Sample::resampled(model, &mut self.filters.space, frees, chains, effective)
    }
}
