//! From a large or hierarchical posterior to its draws.

use super::chain::RunTransported;
use super::joint::Joint;
use super::search::{FindOptimum, Optimum};
use crate::error::Result;
use crate::infer::chain::NutsRun;
use crate::infer::effort::{QUICK_NUTS, careful_nuts};
use crate::infer::inference::Inference;
use crate::infer::posterior::{Posterior, Target};
use crate::infer::sample::Sample;
use crate::mcmc::NutsOptions;
use crate::model::Scaled;
use crate::problem::Space;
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
/// How many times the chains are run. Each time after the first is longer, or more careful.
const ATTEMPTS: usize = 3;
/// Chains that miss their limits by less than this factor need only be longer.
const NEAR_MISS: f64 = 1.6;
/// Where the approximation is good, a draw a quarter turn from the last is independent of it. A trajectory this long
/// gives that on average, in under half the steps that finding a U-turn takes.
const BRIEF_NUTS: NutsOptions = NutsOptions {
    duration: Some(2.6),
    ..QUICK_NUTS
};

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
    let approximation = Rc::new(joint.approximate(&best).await?);
    // Chains start from every optimum that matters, so that they disagree if they cannot pass between them.
    let others = optima.filter(|other| other.log_mass > best.log_mass - NEGLIGIBLE);
    let mut starts = vec![best.free.clone(), rival];
    starts.extend(others.rev().map(|other| other.free));

    let model = written.simulator.model();
    let mut space = Space::new(model);
    let chains = settings.chains as usize;
    let mut run = NutsRun {
        options: BRIEF_NUTS,
        thinning: 1,
        length: (settings.draws as usize).div_ceil(chains),
    };
    let mut kept = None::<Sample>;
    for attempt in 0..ATTEMPTS {
        let tasks = (0..chains).map(|chain| RunTransported {
            posterior: posterior.clone(),
            approximation: approximation.clone(),
            optimum: starts[chain % starts.len()].clone(),
            run,
            seed: seed.stage("transported").item(attempt).item(chain),
        });
        let mut rows = Vec::new();
        let mut transitions = Transitions::default();
        for chain in context.map(tasks).await? {
            transitions += chain.transitions;
            for free in chain.draws {
                let (mut point, _) = joint.locate(&free);
                for &Scaled { unknown, scale } in &scaled {
                    point[unknown] /= point[scale];
                }
                rows.push(space.with_formulas(model, point));
            }
        }
        let sample = Sample::of_chains(model, rows, chains, NutsUse::Drew(transitions));
        if sample.convergence.shortfall() <= 1.0 {
            return Ok(Some(sample));
        }
        let is_near = sample.convergence.shortfall() < NEAR_MISS && transitions.diverged == 0;
        if !is_near {
            run.options = careful_nuts(transitions);
        }
        run.thinning += usize::from(is_near || attempt > 0);
        kept = kept.into_iter().chain([sample]).reduce(better);
    }
    Ok(kept)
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
