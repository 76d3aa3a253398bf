//! Runs of a model without states, whose rows are formulas of the time and the inputs.

use super::span::{each_on_times, ends, keep_running, on_times};
use crate::error::Result;
use crate::math::{Seed, sorted};
use crate::model::{Dynamics, Model};
use crate::simulate::{Bank, Record, Simulator};
use crate::solve::{Switch, Switches};
use crate::study::SimulateSection;
use crate::work::Context;

/// Unless `every` is given: enough for a smooth curve, and at most what can be drawn at once.
const FEWEST_ROWS: f64 = 1000.0;
const MOST_ROWS: f64 = 100_000.0;
/// With this many in each quarter turn of a sine, rows miss its peaks by under 1% of its range.
const ROWS_IN_A_QUARTER_TURN: f64 = 4.0;

/// Without states, a model's inputs belong to the data's rows, so it has values only there.
pub fn runs_at_any_time(model: &Model) -> bool {
    model.dynamics() != Dynamics::Static || (model.is_timed() && model.inputs.is_empty())
}

/// As many runs at `point` as give `least_rows` together, and the simulator whose rows they have.
pub async fn stateless_runs(
    mut simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    record: Record,
    least_rows: usize,
    seed: Seed,
    context: &Context,
) -> Result<(Bank, Simulator)> {
    if runs_at_any_time(simulator.model()) {
        keep_running(&mut simulator, section);
        simulator = match simulator.problem.conditions.len() {
            1 => on_resolving_times(simulator, section, point)?,
            count => {
                let rows = FEWEST_ROWS.min(MOST_ROWS / count as f64);
                each_on_times(simulator, section, rows)?
            }
        };
    }
    let runs = least_rows.div_ceil(simulator.problem.times().count());
    let seed = seed.stage("simulate");
    let bank = simulator.run_at(point, runs, record, seed, context).await?;
    Ok((bank, simulator))
}

/// Unless `every` is given, rows follow each turn of a sine, and fall on and between the times that formulas single out.
fn on_resolving_times(
    simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
) -> Result<Simulator> {
    let [start, until] = ends(&simulator, section);
    let switches = switches(simulator.model(), point);
    let (turning, single): (Vec<Switch>, _) = switches.iter().partition(|it| it.every > 0.0);
    let needed = |switch: &Switch| ROWS_IN_A_QUARTER_TURN * (until - start) / switch.every;
    let rows = turning.iter().map(needed).fold(FEWEST_ROWS, f64::max);
    let mut simulator = on_times(simulator, section, rows.min(MOST_ROWS))?;
    if section.every.is_none() {
        let schedule = &simulator.problem.conditions[0].schedule;
        let single = sorted(single.iter().map(|switch| switch.time));
        let between = single.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let added = between.chain(single.iter().copied());
        let added = added.filter(|time| (start..until).contains(time));
        let added = added.map(|time| schedule.snapped(time));
        let mut times = sorted(added.chain(schedule.times.iter().copied()));
        times.dedup();
        simulator.problem.set_times(times);
    }
    Ok(simulator)
}

fn switches(model: &Model, point: &[f64]) -> Vec<Switch> {
    let observations = model.observations.iter();
    let roots = observations.flat_map(|observation| observation.outcome.nodes());
    let roots: Vec<_> = roots.copied().collect();
    let mut switches = Switches::<1>::among(model, model.graph.clone(), &roots);
    // A time that depends on a draw differs from row to row, so NaN leaves it out.
    let mut values: Vec<_> = point.iter().map(|&value| [value]).collect();
    values.truncate(model.run_unknowns());
    values.resize(model.run_variables().len(), [f64::NAN]);
    switches.fix(&values);
    switches.all().to_vec()
}
