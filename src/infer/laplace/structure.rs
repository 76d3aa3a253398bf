//! Which unknowns are hyperparameters, and an order of the others in which their precision is sparse.

use crate::math::Skyline;
use crate::problem::{Condition, Hierarchy, Space};
use std::cmp::Reverse;

/// The hyperparameters have a dense metric, and a search whose cost is their cube.
const MOST_HYPERPARAMETERS: usize = 64;
/// Derivatives at two points differ by more than this share only if they are not constant.
const ROUNDING: f64 = 1e-9;
/// How far from the prior's middle the second of those points lies, in free coordinates.
const PROBE: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Hyperparameter(usize),
    /// Its row in the precision.
    Latent(usize),
}

pub struct Structure {
    /// Those with priors of their own that set the spread of another's, or its centre other than linearly.
    pub hyperparameters: Vec<usize>,
    /// The rest. Each comes straight after the last replicate that it belongs to.
    pub latents: Vec<usize>,
    /// For each unknown.
    pub slots: Vec<Slot>,
    /// For each unknown, the replicate that it belongs to, if it belongs to only one of several.
    pub owners: Vec<Option<usize>>,
    /// Zeros in the shape of the latents' precision.
    pub shape: Skyline,
}

impl Structure {
    pub fn new(conditions: &[Condition], space: &Space, hierarchy: &mut Hierarchy) -> Self {
        let count = space.prior.names.len();
        let hyperparameters = hyperparameters(space, hierarchy);
        let mut sharers = vec![0; count];
        let mut owners = vec![None; count];
        for (index, condition) in conditions.iter().enumerate() {
            for &unknown in &condition.bindings {
                sharers[unknown] += 1;
                let is_own = sharers[unknown] == 1 && conditions.len() > 1;
                owners[unknown] = is_own.then_some(index);
            }
        }
        let mut latents = nested_order(conditions, &sharers);
        latents.retain(|unknown| !hyperparameters.contains(unknown));
        let mut slots = vec![Slot::Latent(0); count];
        for (index, &unknown) in hyperparameters.iter().enumerate() {
            slots[unknown] = Slot::Hyperparameter(index);
            owners[unknown] = None;
        }
        for (row, &unknown) in latents.iter().enumerate() {
            slots[unknown] = Slot::Latent(row);
        }
        // A prior's parents belong to every replicate that its unknown does, so replicates alone give the shape.
        let mut firsts: Vec<_> = (0..latents.len()).collect();
        for condition in conditions {
            let rows = || condition.bindings.iter().filter_map(|&it| slots[it].row());
            let first = rows().min().unwrap_or(0);
            rows().for_each(|row| firsts[row] = firsts[row].min(first));
        }
        Self {
            hyperparameters,
            latents,
            slots,
            owners,
            shape: Skyline::zeros(&firsts),
        }
    }
}

impl Slot {
    pub fn row(self) -> Option<usize> {
        match self {
            Self::Latent(row) => Some(row),
            Self::Hyperparameter(_) => None,
        }
    }
}

/// Those that set spreads come first.
fn hyperparameters(space: &Space, hierarchy: &mut Hierarchy) -> Vec<usize> {
    let count = space.prior.names.len();
    let [at_middle, elsewhere] = [0.0, PROBE].map(|reach| {
        // The sine moves each unknown by a different amount.
        let free = (0..count).map(|unknown| reach * libm::sin(1.0 + unknown as f64));
        let free: Vec<_> = free.collect();
        let mut point = vec![0.0; count];
        let mut stretches = vec![0.0; count];
        space.transform.to_point(&free, &mut point);
        space.transform.slopes(&free, &mut stretches);
        hierarchy.evaluate(&point);
        let links = hierarchy.links.iter().zip(hierarchy.slopes());
        let in_free = links.map(|(link, slopes)| slopes.map(|it| it * stretches[link.unknown]));
        in_free.collect::<Vec<_>>()
    });
    let mut of_spreads = Vec::new();
    let mut of_centres = Vec::new();
    for ((link, here), there) in hierarchy.links.iter().zip(at_middle).zip(elsewhere) {
        if hierarchy.children.binary_search(&link.unknown).is_ok() {
            continue;
        } else if here[1] != 0.0 || there[1] != 0.0 {
            of_spreads.push(link.unknown);
        } else if (here[0] - there[0]).abs() > ROUNDING * here[0].abs() {
            of_centres.push(link.unknown);
        }
    }
    let distinct: indexmap::IndexSet<_> = of_spreads.into_iter().chain(of_centres).collect();
    distinct.into_iter().take(MOST_HYPERPARAMETERS).collect()
}

/// Every unknown, such that a site comes after its own plots and before those of the next site.
fn nested_order(conditions: &[Condition], sharers: &[usize]) -> Vec<usize> {
    let mut widest_first: Vec<_> = (0..conditions[0].bindings.len()).collect();
    widest_first.sort_by_key(|&named| Reverse(sharers[conditions[0].binding(named)]));
    let mut sorted: Vec<_> = conditions.iter().collect();
    sorted.sort_by_cached_key(|it| Vec::from_iter(widest_first.iter().map(|&at| it.binding(at))));
    let mut lasts = vec![0; sharers.len()];
    for (rank, condition) in sorted.iter().enumerate() {
        for &unknown in &condition.bindings {
            lasts[unknown] = rank;
        }
    }
    let mut order: Vec<_> = (0..sharers.len()).collect();
    order.sort_by_key(|&unknown| (lasts[unknown], sharers[unknown]));
    order
}
