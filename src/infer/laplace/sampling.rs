//! From a large or hierarchical posterior to its draws.

use super::approximation::Approximation;
use super::brief::{BriefRun, pilot};
use super::chain::{Run, RunTransported, scattered};
use super::joint::Joint;
use super::search::{FindOptimum, Optimum};
use super::transport::Transport;
use crate::error::Result;
use crate::infer::chain::{Chain, NutsRun};
use crate::infer::effort::{QUICK_NUTS, careful_nuts};
use crate::infer::inference::Inference;
use crate::infer::posterior::{Posterior, Target};
use crate::infer::sample::Sample;
use crate::math::{Rng, Seed};
use crate::mcmc::{NutsOptions, SplitHamiltonian};
use crate::model::{Model, Scaled};
use crate::problem::Space;
use crate::report::Sampler;
use crate::report::convergence::{NutsUse, Transitions};
use crate::simulate::Simulator;
use std::rc::Rc;

/// With no more unknowns than this and no hierarchy, a tempered population finds modes more surely, and as quickly.
const FEW_UNKNOWNS: usize = 24;
/// Up to this many, that population can still be afforded if these chains fail.
const MOST_FOR_A_POPULATION: usize = 64;
/// An iteration of a search costs a gradient for each unknown of a run. The searches share this many, within limits.
const SEARCH_GRADIENTS: usize = 128;
const FEWEST_SEARCHES: usize = 4;
const MOST_SEARCHES: usize = 16;
/// An optimum with less than e^−this of the mass, a quarter of a percent, is ignored.
const NEGLIGIBLE: f64 = 6.0;
/// How many times the chains are run. Each time is more careful than the last.
const ATTEMPTS: usize = 2;
/// Chains that miss their limits by less than this factor are run on for as long again, and thinned.
const NEAR_MISS: f64 = 1.9;
/// Quarter turns give way to NUTS if more than this share of them diverge, which is a fifth of what the check allows.
const MOST_DIVERGENT: f64 = 1e-3;

/// Whether a posterior is better sampled here than by a population.
pub fn suits(posterior: &Posterior, inference: &Inference) -> Result<bool> {
    let model = posterior.simulator.model();
    let has_levels = model.copies > 0 || !model.walks.is_empty();
    let is_hierarchy = || {
        let (centred, _) = centred(posterior);
        let model = centred.simulator.model();
        (0..model.unknowns.len()).any(|unknown| model.has_parents(unknown))
    };
    let is_wanted = model.unknowns.len() > FEW_UNKNOWNS || (has_levels && is_hierarchy());
    if !is_wanted || posterior.learned_rows().is_some() {
        return Ok(false);
    }
    let likelihood = Target::new(posterior, inference.context)?.likelihood;
    Ok(likelihood.properties().has_gradient)
}

pub async fn sample(posterior: &Posterior, inference: &Inference<'_>) -> Result<Sample> {
    let Some(sample) = transported(posterior, inference).await? else {
        return Err(posterior
            .why_impossible(inference.seed, inference.context)
            .await?);
    };
    let is_small = posterior.simulator.model().unknowns.len() <= MOST_FOR_A_POPULATION;
    if sample.convergence.shortfall() <= 1.0 || !is_small {
        return Ok(sample);
    }
    // Only Metropolis can cross between modes, or keep to a constraint.
    Ok(better(sample, posterior.sample(inference).await?))
}

fn better(first: Sample, second: Sample) -> Sample {
    match second.convergence.shortfall() < first.convergence.shortfall() {
        true => second,
        false => first,
    }
}

/// The same posterior, in unknowns some of which stand for their products with a spread.
fn centred(posterior: &Posterior) -> (Posterior, Vec<Scaled>) {
    let mut simulator = Simulator::clone(&posterior.simulator);
    let problem = &mut simulator.problem;
    let bindings: Vec<_> = problem
        .conditions
        .iter()
        .map(|it| &it.bindings[..])
        .collect();
    let scaled = problem.model.centre(&bindings);
    let centred = Posterior {
        simulator: Rc::new(simulator),
        ..posterior.clone()
    };
    (centred, scaled)
}

/// Nothing if no point of the prior is possible.
async fn transported(written: &Posterior, inference: &Inference<'_>) -> Result<Option<Sample>> {
    let Inference {
        settings,
        seed,
        context,
        ..
    } = *inference;
    let (posterior, scaled) = centred(written);
    let mut optima = search(&posterior, inference).await?.into_iter();
    let Some(best) = optima.next() else {
        return Ok(None);
    };
    let mut joint = Joint::new(&posterior, context)?;
    let mut rng = seed.stage("restarts").rng();
    let (best, rival) = joint.restart_replicates(best, &mut rng).await?;
    let approximation = Rc::new(
        joint
            .approximate(&best, seed.stage("approximation"))
            .await?,
    );
    // Chains start from every optimum that matters, so that they disagree if they cannot pass between them.
    let others = optima.filter(|other| other.log_mass > best.log_mass - NEGLIGIBLE);
    let mut starts = vec![best.free.clone(), rival];
    starts.extend(others.rev().map(|other| other.free));

    let length = (settings.draws as usize).div_ceil(settings.chains as usize);
    let brief = piloted(&mut joint, &approximation, &best.free, length, &mut rng).await?;
    let chains = Chains {
        written: written.simulator.model(),
        posterior: &posterior,
        inference,
        joint,
        scaled,
        approximation,
        starts,
    };
    let run = brief.map_or(nuts(QUICK_NUTS, 1, length), Run::Brief);
    chains.best_attempt(run, length).await.map(Some)
}

/// What every attempt has in common.
struct Chains<'a> {
    /// As the study has it, where `posterior` may have been centred.
    written: &'a Model,
    posterior: &'a Posterior,
    inference: &'a Inference<'a>,
    joint: Joint<'a>,
    scaled: Vec<Scaled>,
    approximation: Rc<Approximation>,
    /// In free coordinates.
    starts: Vec<Vec<f64>>,
}

impl Chains<'_> {
    /// The first attempt that is good, or else the nearest to it.
    async fn best_attempt(&self, mut run: Run, length: usize) -> Result<Sample> {
        let mut kept = None::<Sample>;
        for attempt in 0..ATTEMPTS {
            let seed = self.inference.seed.stage("transported").item(attempt);
            let mut chains = self.run(&run, seed).await?;
            let mut sample = self.sample(&run, &chains);
            if (1.0..NEAR_MISS).contains(&sample.convergence.shortfall()) {
                let more = self.run(&run.clone().thinned(), seed.stage("more")).await?;
                for (chain, more) in chains.iter_mut().zip(more) {
                    let earlier = std::mem::take(&mut chain.draws).into_iter().step_by(2);
                    chain.draws = earlier.chain(more.draws).collect();
                    chain.transitions += more.transitions;
                }
                drop(sample);
                sample = self.sample(&run, &chains);
            }
            let transitions = transitions(&chains);
            let has_diverged =
                transitions.diverged as f64 > MOST_DIVERGENT * transitions.count as f64;
            let was_brief = matches!(run, Run::Brief(_));
            run = nuts(
                careful_nuts(transitions),
                if was_brief { 1 } else { 2 },
                length,
            );
            if was_brief && has_diverged {
                continue;
            } else if sample.convergence.shortfall() <= 1.0 {
                return Ok(sample);
            }
            kept = kept.into_iter().chain([sample]).reduce(better);
        }
        Ok(kept.expect("NUTS has run"))
    }

    async fn run(&self, run: &Run, seed: Seed) -> Result<Vec<Chain>> {
        let tasks = (0..self.inference.settings.chains as usize).map(|chain| RunTransported {
            posterior: self.posterior.clone(),
            approximation: self.approximation.clone(),
            optimum: self.starts[chain % self.starts.len()].clone(),
            run: run.clone(),
            seed: seed.item(chain),
        });
        self.inference.context.map(tasks).await
    }

    fn sample(&self, run: &Run, chains: &[Chain]) -> Sample {
        let mut space = Space::new(self.written);
        let mut rows = Vec::new();
        for free in chains.iter().flat_map(|chain| &chain.draws) {
            let (mut point, _) = self.joint.locate(free);
            for &Scaled { unknown, scale } in &self.scaled {
                point[unknown] /= point[scale];
            }
            rows.push(space.with_formulas(self.written, point));
        }
        let (sampler, nuts) = match run {
            Run::Nuts(_) => (Sampler::Nuts, NutsUse::Drew(transitions(chains))),
            Run::Brief(_) => (Sampler::Hamiltonian, NutsUse::Unused),
        };
        Sample {
            sampler,
            ..Sample::of_chains(self.written, rows, chains.len(), nuts)
        }
    }
}

fn transitions(chains: &[Chain]) -> Transitions {
    let mut all = Transitions::default();
    chains.iter().for_each(|chain| all += chain.transitions);
    all
}

fn nuts(options: NutsOptions, thinning: usize, length: usize) -> Run {
    Run::Nuts(NutsRun {
        options,
        thinning,
        length,
    })
}

/// Chains of quarter turns, if a pilot finds that they will serve.
async fn piloted(
    joint: &mut Joint<'_>,
    approximation: &Approximation,
    optimum: &[f64],
    length: usize,
    rng: &mut Rng,
) -> Result<Option<BriefRun>> {
    let context = joint.context;
    let marginal = &approximation.marginal;
    let mut transport = Transport::new(joint, &approximation.expansion);
    let start = scattered(&mut transport, marginal, optimum, rng);
    let mut logp = |at: &[f64], gradient: &mut [f64]| transport.logp_and_gradient(at, gradient);
    match SplitHamiltonian::new(&mut logp, marginal, &start) {
        Some(sampler) => pilot(sampler, marginal.mean.len(), length, rng, context).await,
        None => Ok(None),
    }
}

/// The heaviest first.
async fn search(posterior: &Posterior, inference: &Inference<'_>) -> Result<Vec<Optimum>> {
    let count = SEARCH_GRADIENTS / posterior.simulator.model().run_unknowns();
    let tasks = (0..count.clamp(FEWEST_SEARCHES, MOST_SEARCHES)).map(|index| FindOptimum {
        posterior: posterior.clone(),
        seed: inference.seed.stage("optimum").item(index),
    });
    let found = inference.context.map(tasks).await?;
    let mut optima: Vec<_> = found.into_iter().flatten().collect();
    optima.sort_by(|a, b| b.log_mass.total_cmp(&a.log_mass));
    Ok(optima)
}
