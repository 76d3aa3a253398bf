//! Measures a learned posterior's error by importance sampling from it, under the exact likelihood or a filter's.
//!
//! For a random series the same weights, in greater number, then remove the error.

use super::checks::{self, discrepancy};
use super::draws::Draws;
use super::fit::Fit;
use super::inference::Inference;
use super::posterior::{Posterior, Target};
use super::reference::Reference;
use super::sample::Sample;
use crate::error::Result;
use crate::math::Rng;
use crate::mcmc::{Density, Importance, Mixture, Proposal};
use crate::problem::Space;
use crate::report::Report;
use crate::report::filter::MOST_TAIL_SHAPE;
use crate::report::neural::{Outcome, Reweighted, Yardstick};

/// The first proposal is a mixture of up to this many normals, fitted to this many draws, and then widened, since a
/// learned posterior may be too narrow.
const MOST_COMPONENTS: usize = 8;
const FITTED_DRAWS: usize = 1000;
const WIDENING: f64 = 1.2;
/// The size of the first round, as a multiple of the effective draws that it is for.
const FIRST_ROUND: f64 = 1.5;
/// A later round adds at least this share of the runs before it, and at most as many again.
const LEAST_GROWTH: f64 = 0.25;
/// Fewer effective draws than this could not show an error of half an sd.
const FEWEST_EFFECTIVE: f64 = 50.0;
/// A particle filter is used only if it should give this many.
const FEWEST_EXPECTED: f64 = 150.0;
/// The work that a particle filter may take: about 15 s, which is less than learning a summary does.
const MOST_WORK: f64 = 1.5e8;
/// The most runs: to measure an error, and to remove it, for each draw or of the usual number if that is more.
const MOST_MEASURING_RUNS: usize = 12_000;
const MOST_RUNS_PER_DRAW: usize = 10;
const USUAL_DRAWS: usize = 4000;
/// An error under this share of what the check allows is left as it is.
const NEGLIGIBLE: f64 = 0.4;
/// How many equally weighted draws a discrepancy is measured from.
const COMPARED_DRAWS: usize = 4000;

struct Effort {
    /// The effective draws that measure an error: to 0.03 sd, or to 0.06 sd where runs are costly.
    measuring: f64,
    /// The share of a corrected posterior's draws that are effective.
    correcting: f64,
}

const EXACT_EFFORT: Effort = Effort {
    measuring: 1000.0,
    correcting: 1.0,
};
const PARTICLE_EFFORT: Effort = Effort {
    measuring: 300.0,
    correcting: 0.3,
};

/// Replaces the fit's draws if they are corrected. Nothing if there is no learned posterior, or no way to weigh it.
pub async fn reweigh(
    inference: &Inference<'_>,
    reference: &mut Reference<'_>,
    fit: &mut Fit,
    report: &mut Report,
) -> Result<Option<Reweighted>> {
    let Inference {
        settings, context, ..
    } = inference;
    let draws = &fit.sample.draws;
    let is_in_range = |learned| checks::resemblance(&inference.observed, learned, draws).passed;
    if settings.compare || settings.method.is_baseline() || !fit.learned().is_some_and(is_in_range)
    {
        return Ok(None);
    }
    let usual_runs = MOST_RUNS_PER_DRAW * USUAL_DRAWS.max(settings.draws as usize);
    let (finding, corrected) = match reference {
        Reference::Exact(kind) => {
            let posterior = Posterior::exact(inference, *kind);
            let mut target = Target::new(&posterior, context)?;
            let weighing = Weighing::new(inference, draws, &mut target, usual_runs);
            weighing
                .judge(draws, kind.yardstick(), EXACT_EFFORT)
                .await?
        }
        Reference::Particle(filters, noise) => {
            let runs = usual_runs.min((MOST_WORK / filters.work()) as usize);
            if runs as f64 * libm::exp(-*noise * *noise) < FEWEST_EXPECTED {
                return Ok(None);
            }
            let weighing = Weighing::new(inference, draws, &mut **filters, runs);
            weighing
                .judge(draws, Yardstick::Particle, PARTICLE_EFFORT)
                .await?
        }
    };
    if let Some(sample) = corrected {
        fit.sample = sample;
        fit.publish(inference, report);
        report.notes.push(format!(
            "The learned posterior was corrected by weighing its draws with {}.",
            finding.yardstick.words()
        ));
    }
    Ok(Some(finding))
}

struct Weighing<'a, D> {
    inference: &'a Inference<'a>,
    density: &'a mut D,
    most_runs: usize,
    space: Space,
    importance: Importance,
    proposal: Proposal,
    rng: Rng,
}

impl<'a, D: Density> Weighing<'a, D> {
    fn new(
        inference: &'a Inference<'a>,
        learned: &Draws,
        density: &'a mut D,
        most_runs: usize,
    ) -> Self {
        let space = Space::new(inference.simulator.model());
        let mut rng = inference.seed.stage("reweighting").rng();
        let frees = learned.free(FITTED_DRAWS, &space);
        let mixture = Mixture::fit_evenly(&frees, MOST_COMPONENTS, &mut rng);
        Self {
            inference,
            density,
            most_runs,
            space,
            importance: Importance::default(),
            proposal: Proposal::new(mixture.widened(WIDENING)),
            rng,
        }
    }

    /// What the weights show, and the corrected draws if there are any.
    async fn judge(
        mut self,
        learned: &Draws,
        yardstick: Yardstick,
        effort: Effort,
    ) -> Result<(Reweighted, Option<Sample>)> {
        let finding = |outcome| Reweighted { yardstick, outcome };
        let most_runs = self.most_runs.min(MOST_MEASURING_RUNS);
        self.extend(effort.measuring, most_runs).await?;
        let is_wanted =
            yardstick != Yardstick::Exact && self.inference.settings.allows_correction();
        let is_negligible = self.sample(1, COMPARED_DRAWS).is_some_and(|exact| {
            discrepancy(learned, &exact.draws).share_of_limit(f64::INFINITY) < NEGLIGIBLE
        });
        if is_wanted
            && !is_negligible
            && let Some(sample) = self.corrected(effort.correcting).await?
        {
            let outcome = Outcome::Corrected(discrepancy(learned, &sample.draws));
            return Ok((finding(outcome), Some(sample)));
        }
        let effective = self.importance.effective_count();
        let outcome = match self.sample(1, COMPARED_DRAWS) {
            Some(exact) if effective >= FEWEST_EFFECTIVE => {
                let worst = discrepancy(learned, &exact.draws);
                match worst.share_of_limit(effective) <= 1.0 {
                    true => Outcome::Close(worst),
                    false => Outcome::Differs(worst),
                }
            }
            _ => Outcome::Unconfirmed,
        };
        Ok((finding(outcome), None))
    }

    /// Nothing unless draws that pass for converged can be afforded.
    async fn corrected(&mut self, effective_share: f64) -> Result<Option<Sample>> {
        let settings = self.inference.settings;
        let chains = settings.chains as usize;
        let length = (settings.draws as usize).div_ceil(chains);
        let mut aim = effective_share * settings.draws as f64;
        let efficiency = self.importance.effective_count() / self.importance.count() as f64;
        // The proposal is still improving, so later runs may well be worth twice as much.
        if 2.0 * efficiency * (self.most_runs as f64) < aim {
            return Ok(None);
        }
        loop {
            self.extend(aim, self.most_runs).await?;
            let has_light_tail = self.importance.tail_shape() <= MOST_TAIL_SHAPE;
            let sample = self.sample(chains, length);
            let sample = sample.filter(|it| has_light_tail && it.convergence.shortfall() <= 1.0);
            if sample.is_some() || self.importance.count() >= self.most_runs {
                return Ok(sample);
            }
            aim = (1.0 + LEAST_GROWTH) * self.importance.effective_count().max(aim);
        }
    }

    /// Adds rounds until the points are worth `aim` independent draws, or there are `most_runs` of them.
    async fn extend(&mut self, aim: f64, most_runs: usize) -> Result<()> {
        loop {
            let runs = self.importance.count();
            let effective = self.importance.effective_count();
            if effective >= aim || runs >= most_runs {
                return Ok(());
            }
            let mut size = FIRST_ROUND * aim;
            if runs > 0 {
                size = runs as f64 * (aim / effective - 1.0).clamp(LEAST_GROWTH, 1.0);
                if let Some(refitted) = self.importance.refitted(&mut self.rng) {
                    self.proposal = refitted;
                }
            }
            let size = (size.ceil() as usize).min(most_runs - runs);
            let proposal = self.proposal.clone();
            self.importance
                .add_round(proposal, size, &mut *self.density, &mut self.rng)
                .await?;
        }
    }

    fn sample(&mut self, chains: usize, length: usize) -> Option<Sample> {
        let frees = self.importance.resampled(chains, length, &mut self.rng)?;
        let model = self.inference.simulator.model();
        let effective = self.importance.effective_count();
        Some(Sample::resampled(
            model,
            &mut self.space,
            &frees,
            chains,
            effective,
        ))
    }
}
