//! What to learn, from how many simulations and with what flow: the defaults, under the user's settings.

use super::budget::{self, Architecture, Budget};
use super::layout::{Layout, Representation};
use crate::error::{Error, Result};
use crate::flow::{Maf, Scaling, Shape};
use crate::infer::observed::Observed;
use crate::infer::{Fetcher, FlowSettings, Method, Placement, Settings};
use crate::math::with_separators;
use crate::nn::{ROWS, Schedule};
use serde::Serialize;

const HIDDEN_LAYERS: usize = 2;
/// A larger flow would train for hours in a browser.
const MOST_WEIGHTS: usize = 500_000;
/// Refining a design compares every pair of runs.
const MOST_REFINED: usize = 5000;

/// With few simulations, there are by default only as many rounds as can have this many runs each.
const USUAL_RUNS_IN_ROUND: usize = 500;
/// A round with fewer runs could hardly train a flow at all.
const FEWEST_RUNS_IN_ROUND: usize = 50;
/// An early round only has to find the posterior. It has these runs and one part in so many of an even share, up to a limit.
const EARLY_RUNS: usize = 1000;
const EARLY_RUNS_DIVISOR: usize = 3;
const MOST_EARLY_RUNS: usize = 20_000;
/// It trains for a sixth to a quarter of the last round's passes, as near to this many epochs as that allows.
const EARLY_EPOCHS: usize = 8;
const FEWEST_EARLY_PASSES_DIVISOR: usize = 6;
const MOST_EARLY_PASSES_DIVISOR: usize = 4;
const MOST_EARLY_PASSES: usize = 400_000;

/// Measuring the bias may take this many quarters of the simulations.
const BIAS_QUARTERS: usize = 3;
/// r data sets leave a bias of about 1/√r sds. Fewer than these would add more than they remove, and these leave 0.05.
const FEWEST_BIAS_DATA_SETS: usize = 10;
const MOST_BIAS_DATA_SETS: usize = 400;

/// About how many steps a worker takes in training a flow. Batches grow to keep to it, within these sizes.
const STEPS: usize = 8000;
const SMALLEST_BATCH: usize = 64;
const LARGEST_BATCH: usize = 512;
/// Early stopping needs a few epochs to choose from, and a small bank has nothing more to teach after a few hundred.
const FEWEST_EPOCHS: usize = 4;
const MOST_EPOCHS: usize = 400;
/// Training stops when one part in this many of its epochs, and at least so many, have brought no gain.
const PATIENCE_DIVISOR: usize = 3;
const LEAST_PATIENCE: usize = 20;
/// It can be this large because a running average of the weights is what is used.
const RATE: f64 = 0.008;
/// A single flow has no ensemble to average out what it learns from noise.
const SHARED_WEIGHT_DECAY: f64 = 0.02;
/// Over many rows, every wiggle that a flow has learned from noise moves the posterior.
const MANY_ROWS_RATE: f64 = 0.003;
const MANY_ROWS_WEIGHT_DECAY: f64 = 0.1;
/// The share of runs held out.
const VALIDATION: f64 = 0.1;

/// It is serialised only to be hashed into a network's key.
#[derive(Serialize)]
pub struct Plan {
    pub layout: Layout,
    pub pairs: usize,
    pub representation: Representation,
    /// Whether the flow is of the unknowns given the data, and not the data given the unknowns.
    pub inverted: bool,
    /// The runs that flows learn from.
    pub simulations: usize,
    /// How many data sets are simulated after that, to measure the flows' bias.
    pub bias_data_sets: usize,
    pub rounds: usize,
    /// Zero for a baseline.
    pub members: usize,
    pub shape: Shape,
    /// How many examples a flow of the last round sees, counting repeats.
    passes: usize,
    chosen: FlowSettings,
}

/// The user's count if there is one.
fn chosen_or(chosen: Option<u64>, default: usize) -> usize {
    chosen.map_or(default, |chosen| chosen as usize)
}

impl Plan {
    pub fn new(observed: &Observed, settings: &Settings) -> Result<Self> {
        let representation = Representation::choose(observed, settings);
        let layout = Layout::new(observed, settings, representation)?;
        let pairs = settings.pairs as usize;
        let budget = Budget::new(observed, representation, &layout, pairs);

        let all_runs = chosen_or(settings.simulations, budget.simulations);
        let affordable_rounds = (all_runs / USUAL_RUNS_IN_ROUND).max(1);
        let mut rounds = chosen_or(settings.rounds, budget.rounds.min(affordable_rounds));
        let mut members = chosen_or(settings.flow.ensemble, budget.members);
        if settings.method.is_baseline() {
            rounds = 1;
            members = 0;
        }
        let bias_data_sets = bias_data_sets(observed, all_runs, rounds);
        let simulations = all_runs - bias_data_sets * observed.rows();
        let plan = Self {
            layout,
            pairs,
            representation,
            inverted: settings.method == Method::Npe,
            simulations,
            bias_data_sets,
            rounds,
            members,
            shape: shape(Architecture::new(observed, representation), &settings.flow),
            passes: budget::passes(observed, representation, &layout, simulations),
            chosen: settings.flow.clone(),
        };
        plan.check_runs()?;
        plan.check_size(1, 1)?;
        Ok(plan)
    }

    fn check_runs(&self) -> Result<()> {
        if self.layout.placement == Placement::Adaptive && self.simulations > MOST_REFINED {
            return Err(Error::new(format!(
                "An adaptive design has a limit of {} `simulations`.",
                with_separators(MOST_REFINED)
            )));
        }
        if self.rounds > 1 && self.simulations / self.rounds < FEWEST_RUNS_IN_ROUND {
            let error = Error::new(format!(
                "Each round needs at least {FEWEST_RUNS_IN_ROUND} simulations."
            ));
            return Err(error.hint("Ask for more `simulations` or fewer `rounds`."));
        }
        Ok(())
    }

    /// How many weights a flow has with these numbers of inputs.
    pub fn weights(&self, context: usize, features: usize) -> usize {
        Maf::new(context, features, &self.shape).network.size() * self.shape.transforms
    }

    pub fn check_size(&self, context: usize, features: usize) -> Result<()> {
        let weights = self.weights(context, features);
        if weights <= MOST_WEIGHTS {
            return Ok(());
        }
        let error = Error::new(format!(
            "The flow would have {} weights, past the limit of {}.",
            with_separators(weights),
            with_separators(MOST_WEIGHTS)
        ));
        Err(error.hint("Use fewer `transforms` or narrower `hidden` layers under `[infer.flow]`."))
    }

    /// How many runs a round simulates, counting rounds from 0. The last has all that the others leave.
    pub fn runs_in(&self, round: usize) -> usize {
        let even_share = self.simulations / self.rounds;
        let early = (EARLY_RUNS + even_share / EARLY_RUNS_DIVISOR)
            .min(even_share)
            .min(MOST_EARLY_RUNS);
        if round + 1 < self.rounds {
            early
        } else {
            self.simulations - early * (self.rounds - 1)
        }
    }

    /// Whether it learns cycles in the usual way. Any other design is chosen to see how well that design does.
    pub fn has_default_cycles(&self) -> bool {
        self.representation == Representation::Chained
            && self.layout.placement == Placement::Random
            && self.layout.fetcher == Fetcher::Own
    }

    /// Whether two workers train its one flow. A schedule that the user chose is followed as it is, by one.
    pub fn shares_its_flow(&self) -> bool {
        let chosen = &self.chosen;
        let has_chosen_schedule = chosen.rate.is_some()
            || chosen.batch.is_some()
            || chosen.epochs.is_some()
            || chosen.patience.is_some()
            || chosen.decay.is_some();
        self.members == 1 && !has_chosen_schedule
    }

    pub fn schedule(&self, examples: usize, is_last_round: bool) -> Schedule {
        let chosen = &self.chosen;
        let passes = if is_last_round {
            self.passes
        } else {
            self.early_passes(examples)
        };
        let epochs = passes
            .div_ceil(examples.max(1))
            .clamp(FEWEST_EPOCHS, MOST_EPOCHS);
        let epochs = chosen_or(chosen.epochs, epochs);
        let workers = if self.shares_its_flow() { 2 } else { 1 };
        let batch = (passes / (workers * STEPS)).next_multiple_of(ROWS);
        let patience = (epochs / PATIENCE_DIVISOR).max(LEAST_PATIENCE);
        let (rate, weight_decay) = if is_last_round && self.bias_data_sets > 0 {
            (MANY_ROWS_RATE, MANY_ROWS_WEIGHT_DECAY)
        } else if self.shares_its_flow() {
            (RATE, SHARED_WEIGHT_DECAY)
        } else {
            (RATE, 0.0)
        };
        Schedule {
            rate: chosen.rate.unwrap_or(rate),
            batch: chosen_or(chosen.batch, batch.clamp(SMALLEST_BATCH, LARGEST_BATCH)),
            epochs,
            patience: chosen_or(chosen.patience, patience),
            decay: chosen.decay.unwrap_or(true),
            weight_decay,
        }
    }

    fn early_passes(&self, examples: usize) -> usize {
        let fewest = self.passes / FEWEST_EARLY_PASSES_DIVISOR;
        let most = self.passes / MOST_EARLY_PASSES_DIVISOR;
        (EARLY_EPOCHS * examples)
            .clamp(fewest, most)
            .min(MOST_EARLY_PASSES)
    }

    pub fn scaling(&self) -> Scaling {
        self.chosen.scaling
    }

    pub fn validation(&self) -> f64 {
        self.chosen.validation.unwrap_or(VALIDATION)
    }
}

/// Zero unless there are many rows. One round has none either, so that its flow can serve new data.
fn bias_data_sets(observed: &Observed, runs: usize, rounds: usize) -> usize {
    let affordable = runs / 4 * BIAS_QUARTERS / observed.rows();
    if budget::has_many_rows(observed) && rounds > 1 && affordable >= FEWEST_BIAS_DATA_SETS {
        affordable.min(MOST_BIAS_DATA_SETS)
    } else {
        0
    }
}

fn shape(default: Architecture, chosen: &FlowSettings) -> Shape {
    let hidden = match &chosen.hidden {
        Some(widths) => widths.iter().map(|&width| width as usize).collect(),
        None => vec![default.units; HIDDEN_LAYERS],
    };
    Shape {
        bijection: chosen.bijection.unwrap_or(default.bijection),
        transforms: chosen_or(chosen.transforms, default.transforms),
        hidden,
        activation: chosen.activation.unwrap_or_default(),
    }
}
