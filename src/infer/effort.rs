//! How hard a posterior is searched, and which samplers are tried on it.

use super::posterior::{Evidence, Posterior};
use crate::mcmc::{NutsOptions, SearchOptions};
use crate::report::{self, convergence::Transitions};
use serde::{Deserialize, Serialize};

/// With no more unknowns than this a trajectory is short and cheap, and its end is not far from its start.
const FEW_UNKNOWNS: usize = 4;
/// A flow over more rows than this is slow to evaluate, and gives a posterior that is nearly normal.
const MANY_ROWS: usize = 200;
/// A flow over fewer rows than this is cheap, and its posterior is the most likely to have several modes.
const FEW_ROWS: usize = 8;

/// The metric comes from the population, so a short warm-up and shallow trees are enough for most posteriors.
const QUICK_NUTS: NutsOptions = NutsOptions {
    warm_up: 100,
    target_acceptance: 0.8,
    max_depth: 8,
    splits_steps: false,
};
/// Shorter steps, tuned for longer.
const CAREFUL_NUTS: NutsOptions = NutsOptions {
    warm_up: 300,
    target_acceptance: 0.9,
    max_depth: 8,
    splits_steps: false,
};
/// Once more than this share of an attempt's trees are saturated, the next may double them this many times more.
const COMMON_SATURATION: f64 = 0.02;
const EXTRA_DEPTH: u64 = 3;
/// The independent moves between Metropolis draws, at each attempt. The dearer an evaluation, the fewer are tried first.
const COSTLY_NEURAL_MOVES: [f64; 3] = [1.0, 3.0, 8.0];
const NEURAL_MOVES: [f64; 3] = [2.0, 4.0, 10.0];
const EXACT_MOVES: [f64; 2] = [4.0, 10.0];

/// [`SearchOptions`] for any number of unknowns.
struct SearchEffort {
    particles_per_unknown: usize,
    /// The fewest and the most.
    particles: [usize; 2],
    sweeps: usize,
    starts: usize,
}

/// Exact gradients make the optimiser the cheaper way to find modes.
const EXACT_SEARCH: SearchEffort = SearchEffort {
    particles_per_unknown: 16,
    particles: [96, 512],
    sweeps: 4,
    starts: 8,
};
/// A nearly normal posterior needs few particles and no optimiser.
const COSTLY_NEURAL_SEARCH: SearchEffort = SearchEffort {
    particles_per_unknown: 16,
    particles: [40, 512],
    sweeps: 5,
    starts: 0,
};
/// A flow evaluates particles in blocks and has no gradient, so they do most of the work.
const NEURAL_SEARCH: SearchEffort = SearchEffort {
    particles_per_unknown: 80,
    particles: [160, 800],
    sweeps: 10,
    starts: 2,
};
/// More starts, since there may well be several modes.
const CHEAP_NEURAL_SEARCH: SearchEffort = SearchEffort {
    starts: 4,
    ..NEURAL_SEARCH
};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Sampler {
    Metropolis {
        independent_moves: f64,
    },
    /// One transition in `thinning` is a draw.
    Nuts {
        options: NutsOptions,
        thinning: usize,
    },
}

impl Sampler {
    /// This sampler, with remedies for the faults of an earlier attempt by NUTS.
    pub fn after(mut self, earlier: Option<Transitions>) -> Self {
        if let (Self::Nuts { options, .. }, Some(earlier)) = (&mut self, earlier) {
            if earlier.saturated as f64 > COMMON_SATURATION * earlier.count as f64 {
                options.max_depth += EXTRA_DEPTH;
            }
            options.splits_steps = earlier.diverged > 0;
        }
        self
    }

    pub fn kind(self) -> report::Sampler {
        match self {
            Self::Metropolis { .. } => report::Sampler::Metropolis,
            Self::Nuts { .. } => report::Sampler::Nuts,
        }
    }
}

impl Posterior {
    fn unknowns(&self) -> usize {
        self.simulator.model().unknown_names().len()
    }

    /// How many rows a learned likelihood is over. None for an exact one.
    pub fn learned_rows(&self) -> Option<usize> {
        match &self.evidence {
            Evidence::Exact(..) => None,
            Evidence::Neural { data, .. } => Some(data.rows()),
        }
    }

    /// The samplers to try, in turn. NUTS cannot cross between modes, and loses its way at the wall of a constraint.
    pub fn samplers(&self, modes: usize) -> [Sampler; 3] {
        let metropolis = |independent_moves| Sampler::Metropolis { independent_moves };
        let [short, long] = EXACT_MOVES.map(metropolis);
        let quick = Sampler::Nuts {
            options: QUICK_NUTS,
            thinning: if self.unknowns() <= FEW_UNKNOWNS {
                2
            } else {
                1
            },
        };
        let careful = Sampler::Nuts {
            options: CAREFUL_NUTS,
            thinning: 2,
        };
        let is_constrained = !self.simulator.model().constraints.is_empty();
        match self.learned_rows() {
            Some(rows) if rows > MANY_ROWS => COSTLY_NEURAL_MOVES.map(metropolis),
            Some(_) => NEURAL_MOVES.map(metropolis),
            None if modes > 1 || is_constrained => [short, long, careful],
            None => [quick, careful, long],
        }
    }

    pub fn search_options(&self) -> SearchOptions {
        let effort = match self.learned_rows() {
            None => EXACT_SEARCH,
            Some(rows) if rows > MANY_ROWS => COSTLY_NEURAL_SEARCH,
            Some(rows) if rows < FEW_ROWS => CHEAP_NEURAL_SEARCH,
            Some(_) => NEURAL_SEARCH,
        };
        let [fewest, most] = effort.particles;
        SearchOptions {
            particles: (effort.particles_per_unknown * self.unknowns()).clamp(fewest, most),
            sweeps: effort.sweeps,
            starts: effort.starts,
        }
    }
}
