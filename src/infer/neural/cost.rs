//! A rough estimate of how long neural inference takes on one worker. It is shown before a run, and changes no result.

use super::layout::Representation;
use super::plan::Plan;
use super::runs::GRID_STEPS;
use crate::error::Result;
use crate::infer::observed::Observed;
use crate::infer::{Fetcher, Method, Settings};
use crate::problem::{Form, Prior};
use crate::simulate::Simulator;

/// Setting a run up and observing it.
const SECONDS_PER_RUN: f64 = 1e-6;
/// A run of an adaptive solver costs about as much as this many fixed steps.
const ADAPTIVE_STEPS: f64 = 1500.0;
/// A cycle lasts some thirty of the model's quickest time scales, and seldom more than so many steps.
const TIME_SCALES_PER_CYCLE: f64 = 30.0;
const MOST_STEPS_PER_CYCLE: f64 = 1e5;
/// The cycles that a run goes through before any is kept.
const TRANSIENT_CYCLES: f64 = 2.0;

/// For one weight and one example, forward and back.
const SECONDS_PER_WEIGHT: f64 = 2e-10;
/// Early stopping usually ends training within this many times its patience.
const EPOCHS_PER_PATIENCE: usize = 8;
/// An early round's training, as a share of the last round's.
const EARLY_ROUND_SHARE: f64 = 0.2;
const SECONDS_PER_SUMMARY: f64 = 10.0;
/// For fitting every size of a baseline's mixture.
const SECONDS_PER_MIXTURE_PAIR: f64 = 4e-4;

const LEAST_SAMPLING_SECONDS: f64 = 0.05;
/// For each unknown and each row, sampling costs as much as this many examples in training.
const SAMPLING_PASSES: f64 = 4e3;
/// With fewer rows than this, the sampler's own work outweighs the flow's.
const FEWEST_COSTED_ROWS: usize = 8;

/// The seconds for the work that other data could reuse, and for the rest. `step` is those of one fixed step.
pub fn seconds(
    simulator: &Simulator,
    observed: &Observed,
    settings: &Settings,
    step: f64,
) -> Result<[f64; 2]> {
    let plan = Plan::new(observed, settings)?;
    let cycles = plan.layout.cycles.filter(|_| observed.form == Form::Cycles);
    let simulating = match (settings.grid, settings.cycles) {
        (Some(spacing), None) => {
            let mesh = Prior::new(simulator.model()).mesh(spacing)?;
            mesh.count as f64 * GRID_STEPS * step
        }
        _ => {
            let stretches = cycles.map_or(1.0, |cycles| cycles as f64 + TRANSIENT_CYCLES);
            let stretch = SECONDS_PER_RUN + step * steps(simulator, observed.form);
            plan.simulations as f64 * stretch * stretches
        }
    };

    let unknowns = simulator.model().unknown_names().len();
    let columns = observed.columns.len();
    let (context, features, rows) = match plan.representation {
        Representation::Independent => (unknowns, columns, observed.rows()),
        Representation::Chained => (unknowns + columns + 1, columns, observed.rows()),
        Representation::Wide => (unknowns, observed.cells.len(), 1),
        Representation::Summarised => (unknowns, unknowns, 1),
    };
    let per_pass = SECONDS_PER_WEIGHT * (plan.weights(context, features) * plan.members) as f64;
    let mut learning = simulating + training_passes(&plan, cycles) * per_pass;
    if plan.representation == Representation::Summarised {
        learning += SECONDS_PER_SUMMARY * plan.members as f64;
    }
    if settings.method == Method::Gmm {
        learning += SECONDS_PER_MIXTURE_PAIR * settings.pairs as f64;
    }
    let evaluations = (unknowns * rows.max(FEWEST_COSTED_ROWS)) as f64;
    let sampling = LEAST_SAMPLING_SECONDS + SAMPLING_PASSES * per_pass * evaluations;
    // What several rounds learn is of no use for other data.
    Ok(match plan.rounds {
        1 => [learning, sampling],
        _ => [0.0, learning + sampling],
    })
}

/// Of one run, or of one cycle.
fn steps(simulator: &Simulator, form: Form) -> f64 {
    if form == Form::Cycles {
        let span = TIME_SCALES_PER_CYCLE * simulator.time_scale;
        (span / simulator.step()).min(MOST_STEPS_PER_CYCLE)
    } else if simulator.counts_steps() {
        simulator.span() / simulator.step()
    } else {
        ADAPTIVE_STEPS
    }
}

/// Over all rounds.
fn training_passes(plan: &Plan, cycles: Option<usize>) -> f64 {
    let examples = match (plan.layout.fetcher, plan.representation) {
        (Fetcher::Own, Representation::Summarised) => plan.simulations,
        (Fetcher::Own, _) => plan.simulations * cycles.unwrap_or(1),
        _ => plan.pairs,
    };
    let schedule = plan.schedule(examples, true);
    let epochs = schedule.epochs.min(EPOCHS_PER_PATIENCE * schedule.patience);
    let rounds = 1.0 + EARLY_ROUND_SHARE * (plan.rounds - 1) as f64;
    examples as f64 * epochs as f64 * rounds
}
