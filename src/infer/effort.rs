//! How hard a posterior is searched, and which samplers are tried on it.

use super::posterior::{Posterior, Source};
use crate::mcmc::{NutsOptions, SearchOptions};
use crate::problem::Problem;
use crate::report::{self, convergence::Transitions};
use crate::solve::has_gradient;
use serde::{Deserialize, Serialize};

/// How many samplers are tried before the best is reported as failed.
pub const ATTEMPTS: usize = 3;
/// With no more unknowns than this a trajectory is short and cheap, and its end is not far from its start.
const FEW_UNKNOWNS: usize = 4;
/// A flow over more rows than this is slow to evaluate, and gives a posterior that is nearly normal.
const MANY_ROWS: usize = 200;
/// A flow over fewer rows than this is cheap, and its posterior is the most likely to have several modes.
const FEW_ROWS: usize = 8;

/// The metric comes from the population, so a short warm-up and shallow trees are enough for most posteriors.
pub const QUICK_NUTS: NutsOptions = NutsOptions {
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
/// A funnel makes a few percent of transitions diverge. More than this share shows a wall, which no step size cures.
const WALL_DIVERGENCE: f64 = 0.1;
/// The independent moves between Metropolis draws, at each attempt. The dearer an evaluation, the fewer are tried first.
const COSTLY_NEURAL_MOVES: [f64; 3] = [1.0, 3.0, 8.0];
const NEURAL_MOVES: [f64; 3] = [2.0, 4.0, 10.0];
const EXACT_MOVES: [f64; 2] = [4.0, 10.0];
/// Only jumps reach a tail that gradients do not lead to.
pub const TAIL_SAMPLER: Sampler = Sampler::Metropolis {
    independent_moves: EXACT_MOVES[0],
};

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
    pub fn kind(self) -> report::Sampler {
        match self {
            Self::Metropolis { .. } => report::Sampler::Metropolis,
            Self::Nuts { .. } => report::Sampler::Nuts,
        }
    }
}

/// With remedies for the faults of an earlier attempt.
pub fn careful_nuts(earlier: Transitions) -> NutsOptions {
    let mut options = CAREFUL_NUTS;
    if earlier.saturated as f64 > COMMON_SATURATION * earlier.count as f64 {
        options.max_depth += EXTRA_DEPTH;
    }
    options.splits_steps = earlier.diverged > 0;
    options
}

impl Posterior {
    fn unknowns(&self) -> usize {
        self.simulator.model().unknown_names().len()
    }

    /// How many rows a learned likelihood is over. None for an exact one.
    pub fn learned_rows(&self) -> Option<usize> {
        match &self.source {
            Source::Exact(..) => None,
            Source::Neural { data, .. } => Some(data.rows()),
        }
    }

    /// The sampler of an attempt, given how the earlier ones by NUTS went. NUTS cannot cross between modes, and loses
    /// its way at a wall, whether that is a constraint or a cliff in the likelihood.
    pub fn sampler(&self, attempt: usize, modes: usize, earlier: &[Transitions]) -> Sampler {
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
            options: careful_nuts(earlier.last().copied().unwrap_or_default()),
            thinning: 2,
        };
        let Problem { model, solver, .. } = &self.simulator.problem;
        let has_walls = !model.constraints.is_empty() || model.has_cliffs();
        let has_met_wall = earlier
            .first()
            .is_some_and(|first| first.diverged as f64 > WALL_DIVERGENCE * first.count as f64);
        let samplers: [Sampler; ATTEMPTS] = match self.learned_rows() {
            Some(rows) if rows > MANY_ROWS => COSTLY_NEURAL_MOVES.map(metropolis),
            Some(_) => NEURAL_MOVES.map(metropolis),
            None if !has_gradient(model, solver) => [short, long, long],
            None if modes > 1 || has_walls => [short, long, careful],
            None if has_met_wall => [quick, long, careful],
            None => [quick, careful, long],
        };
        samplers[attempt]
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
