//! From a large or hierarchical posterior to its draws.

use super::approximation::Approximation;
use super::brief::{BriefRun, pilot};
use super::chain::{Run, RunTransported, scattered};
use super::joint::Joint;
use super::search::{FindOptimum, Optimum};
use super::transport::Transport;
use crate::error::Result;
use crate::infer::chain::NutsRun;
use crate::infer::effort::{QUICK_NUTS, careful_nuts};
use crate::infer::inference::Inference;
use crate::infer::posterior::{Posterior, Target};
use crate::infer::sample::Sample;
use crate::math::Rng;
use crate::mcmc::{NutsOptions, SplitHamiltonian};
use crate::model::Scaled;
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
/// How many times the chains are run. Each time after the first is longer, or more careful.
const ATTEMPTS: usize = 3;
/// Chains that miss their limits by less than this factor need only be longer.
const NEAR_MISS: f64 = 1.6;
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
    eprintln!(
        "DBG searched {} {:?} {:?}",
        best.log_mass,
        optima
            .clone()
            .map(|it| it.log_mass as i64)
            .collect::<Vec<_>>(),
        std::time::SystemTime::now()
    );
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

    let model = written.simulator.model();
    let mut space = Space::new(model);
    let chains = settings.chains as usize;
    let length = (settings.draws as usize).div_ceil(chains);
    let mut run = match brief_step(&mut joint, &approximation, &best.free, &mut rng).await? {
        Some(step) => Run::Brief(BriefRun {
            step,
            thinning: 1,
            length,
        }),
        None => nuts(QUICK_NUTS, 1, length),
    };
    eprintln!("DBG piloted {:?}", std::time::SystemTime::now());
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
        let sample = match run {
            Run::Nuts(_) => Sample::of_chains(model, rows, chains, NutsUse::Drew(transitions)),
            Run::Brief(_)
                if transitions.diverged as f64 > MOST_DIVERGENT * transitions.count as f64 =>
            {
                run = nuts(careful_nuts(transitions), 1, length);
                continue;
            }
            Run::Brief(_) => Sample {
                sampler: Sampler::Hamiltonian,
                ..Sample::of_chains(model, rows, chains, NutsUse::Unused)
            },
        };
        let shortfall = sample.convergence.shortfall();
        eprintln!(
            "DBG attempt {attempt} {shortfall} ess {} {transitions:?} {:?}",
            sample.convergence.least_size(),
            context.seconds()
        );
        if shortfall <= 1.0 {
            return Ok(Some(sample));
        }
        run = match run {
            Run::Brief(brief) if shortfall < NEAR_MISS && attempt == 0 => Run::Brief(BriefRun {
                thinning: 2,
                ..brief
            }),
            Run::Brief(_) => nuts(QUICK_NUTS, 1 + attempt, length),
            Run::Nuts(last) if shortfall < NEAR_MISS && transitions.diverged == 0 => {
                nuts(last.options, last.thinning + 1, length)
            }
            Run::Nuts(last) => nuts(careful_nuts(transitions), last.thinning + 1, length),
        };
        kept = kept.into_iter().chain([sample]).reduce(better);
    }
    Ok(kept)
}

fn nuts(options: NutsOptions, thinning: usize, length: usize) -> Run {
    Run::Nuts(NutsRun {
        options,
        thinning,
        length,
    })
}

/// The step for chains of quarter turns, if a pilot finds that they will serve.
async fn brief_step(
    joint: &mut Joint<'_>,
    approximation: &Approximation,
    optimum: &[f64],
    rng: &mut Rng,
) -> Result<Option<f64>> {
    let context = joint.context;
    let marginal = &approximation.marginal;
    let mut transport = Transport::new(joint, &approximation.expansion);
    let start = scattered(&mut transport, marginal, optimum, rng);
    let mut logp = |at: &[f64], gradient: &mut [f64]| transport.logp_and_gradient(at, gradient);
    match SplitHamiltonian::new(&mut logp, marginal, &start) {
        Some(sampler) => pilot(sampler, rng, context).await,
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
