//! Whether the posterior is cut off by points at which the likelihood cannot be computed.
//!
//! A sampler takes such a point to be impossible. That is harmless if the density has fallen to nothing on the way
//! there, as it does before a model blows up. So a border is found by bisection, and judged by the density just inside.
//!
//! A step of h sds from a draw x may cross the border at b. The mean over draws of p(b)/p(x), counting 0 for those that
//! do not cross, is h times the posterior's density along the border. For a normal, that density is also how many sds
//! the cut moves the mean by.

use crate::error::Result;
use crate::infer::posterior::Target;
use crate::infer::sample::Sample;
use crate::likelihood::Fault;
use crate::math::Rng;
use crate::mcmc::{Density, Mixture};
use crate::optim::{add_scaled, difference};
use rand::RngExt;

/// The draws that steps start from.
const STARTS: usize = 512;
/// The first probes are 1.7 times as spread as the draws. Some 8% of them cross a border that matters.
const PROBES: usize = 96;
/// Each pass's step in sds, and how many draws it starts from. Only a short step stays on a curved ridge.
const PASSES: [(f64, usize); 2] = [(1.0, STARTS / 2), (0.1, STARTS)];
/// A pass fails once its crossings weigh this much. With the long step that is a density of 0.02, as at 2.4 sds.
const MOST_WEIGHT: f64 = 5.0;
/// These find a border to a thousandth of a step, where a density that falls to zero has all but done so.
const BISECTIONS: usize = 10;
/// Among more unknowns, a step of one sd barely moves any. A border then shows in the trajectories that end at it.
const MOST_UNKNOWNS: usize = 64;

/// A point beyond a border that matters.
pub struct Crossing {
    /// In the unknowns' own units.
    pub point: Vec<f64>,
    pub fault: Fault,
}

pub async fn find(
    target: &mut Target<'_>,
    sample: &Sample,
    rng: &mut Rng,
) -> Result<Option<Crossing>> {
    let draws = &sample.draws;
    let starts = draws.spaced(STARTS);
    let starts: Vec<_> = starts
        .iter()
        .map(|point| target.space.free(point))
        .collect();
    let faulty = faulty_probes(target, &starts, rng).await?;
    if faulty.is_empty() {
        return Ok(None);
    } else if draws.unknowns > MOST_UNKNOWNS {
        let crossing = crossing_at(target, &faulty[0]).await?;
        return Ok(crossing.filter(|_| sample.convergence.has_diverged()));
    }
    let directions = directions_to(&faulty, &starts, rng);
    for (step, count) in PASSES {
        let mut weight = 0.0;
        let starts = starts.iter().step_by(STARTS / count);
        for (start, direction) in starts.zip(directions.iter().cycle()) {
            let mut end = start.clone();
            add_scaled(&mut end, step, direction);
            let Some(crossing) = crossing_at(target, &end).await? else {
                continue;
            };
            weight += density_at_border(target, start, end).await?;
            if weight >= MOST_WEIGHT {
                return Ok(Some(crossing));
            }
        }
    }
    Ok(None)
}

async fn faulty_probes(
    target: &mut Target<'_>,
    starts: &[Vec<f64>],
    rng: &mut Rng,
) -> Result<Vec<Vec<f64>>> {
    let mut faulty = Vec::new();
    for _ in 0..PROBES {
        let [start, from, to] =
            [(); 3].map(|()| &starts[rng.random_range(0..STARTS as u32) as usize]);
        let mut probe = difference(to, from);
        add_scaled(&mut probe, 1.0, start);
        if crossing_at(target, &probe).await?.is_some() {
            faulty.push(probe);
        }
    }
    Ok(faulty)
}

/// Steps of one sd, from the posterior's middle towards each probe.
fn directions_to(probes: &[Vec<f64>], starts: &[Vec<f64>], rng: &mut Rng) -> Vec<Vec<f64>> {
    let gaussian = Mixture::fit_evenly(starts, 1, rng)
        .components
        .remove(0)
        .gaussian;
    let direction = |probe: &Vec<f64>| {
        let distance = gaussian.whiten(probe, &mut Vec::new()).sqrt();
        let offset = difference(probe, &gaussian.mean);
        offset.into_iter().map(|entry| entry / distance).collect()
    };
    probes.iter().map(direction).collect()
}

/// Nothing where the likelihood can be computed, or the prior rules the point out.
async fn crossing_at(target: &mut Target<'_>, free: &[f64]) -> Result<Option<Crossing>> {
    let (point, log_prior) = target.space.locate(free);
    if !log_prior.is_finite() || logp(target, free).await?.is_finite() {
        return Ok(None);
    }
    let fault = target.likelihood.fault(&point);
    Ok(fault.map(|fault| Crossing { point, fault }))
}

/// The density just inside the border between two points, as a share of that at `start`, and at most 1.
async fn density_at_border(target: &mut Target<'_>, start: &[f64], end: Vec<f64>) -> Result<f64> {
    let at_start = logp(target, start).await?;
    let mut at_inside = at_start;
    let mut inside = start.to_vec();
    let mut outside = end;
    for _ in 0..BISECTIONS {
        let pairs = inside.iter().zip(&outside);
        let middle: Vec<_> = pairs.map(|(a, b)| a.midpoint(*b)).collect();
        let at_middle = logp(target, &middle).await?;
        if at_middle.is_finite() {
            at_inside = at_middle;
            inside = middle;
        } else {
            outside = middle;
        }
    }
    // The step may have met a constraint, or data that the model cannot give, before it met the fault.
    let is_fault = crossing_at(target, &outside).await?.is_some();
    Ok(if is_fault {
        libm::exp(at_inside - at_start).min(1.0)
    } else {
        0.0
    })
}

async fn logp(target: &mut Target<'_>, free: &[f64]) -> Result<f64> {
    Ok(target.log_densities(&[free.to_vec()]).await?[0].logp())
}
