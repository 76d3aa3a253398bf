//! What a preview adds to the phase plane: the portrait around the run, and orbits from starts that the user chose.

use crate::error::Result;
use crate::math::{Seed, visible_steps};
use crate::simulate::Simulator;
use crate::solve::Portrait;
use crate::study::format::SimulateSection;
use crate::study::simulation;
use crate::table::{Table, Tables};
use crate::work::Context;

const MOST_ORBITS: usize = 12;
/// An orbit with more has made dozens of turns, which show where it goes.
const POINTS_IN_AN_ORBIT: usize = 1600;
/// The room left around the run and the data, as a share of their range.
const MARGIN: f64 = 0.1;
/// A range below this share of its values is rounding and the solver's error.
const LEAST_RANGE: f64 = 1e-6;

/// Empty unless the model has a portrait, which all its replicates share, and `tables` a trajectory.
pub fn portrait(simulator: &Simulator, point: &[f64], tables: &Tables) -> Tables {
    let model = simulator.model();
    let differs = |&unknown: &usize| {
        let mut conditions = simulator.problem.conditions.iter();
        conditions.any(|it| point[it.binding(unknown)] != point[unknown])
    };
    if model.graph.unknowns(&model.rates()).iter().any(differs) {
        return Tables::new();
    }
    let drawn = Portrait::new(model, point).and_then(|mut portrait| {
        let [across, up] = portrait.names.each_ref().map(|name| {
            let columns = ["trajectory", "data"]
                .into_iter()
                .filter_map(|table| tables.get(table)?.numbers(name));
            let values = columns.flatten().copied().filter(|value| value.is_finite());
            let low = values.clone().reduce(f64::min)?;
            let high = values.reduce(f64::max)?;
            // A run that starts at rest has no range of its own.
            let span = [high - low, high.abs(), 1.0]
                .into_iter()
                .find(|&span| span > LEAST_RANGE * high.abs())?;
            Some([low - MARGIN * span, high + MARGIN * span])
        });
        Some(portrait.tables([across?[0], up?[0]], [across?[1], up?[1]]))
    });
    drawn.unwrap_or_default()
}

/// The paths of the first two states from each start, with a gap after each. One that fails is drawn that far.
pub async fn orbits(
    simulator: &Simulator,
    section: &SimulateSection,
    point: &[f64],
    starts: &[[f64; 2]],
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let mut rows = Vec::new();
    for start in starts.iter().rev().take(MOST_ORBITS) {
        context.pause().await?;
        let mut simulator = simulator.clone();
        let model = &mut simulator.problem.model;
        let states = model.states.iter_mut().filter(|state| !state.fluctuation);
        let mut names = Vec::new();
        for (state, &value) in states.zip(start) {
            state.start = Some(model.graph.constant(value));
            names.push(state.name.clone());
        }
        let chosen = |state: usize| names.contains(&model.states[state].name);
        if let Some(steady) = &mut model.steady {
            steady.starts.retain(|&(state, _)| !chosen(state));
            steady.bare.retain(|&state| !chosen(state));
        }
        model.steady.take_if(|steady| steady.starts.is_empty());
        let run = simulation::one_run(simulator, section, point, seed, context).await?;
        let path = run.trajectory;
        if let [x, y] = &names[..]
            && let Some((x, y)) = path.numbers(x).zip(path.numbers(y))
        {
            let kept = visible_steps(x, y).into_iter().take(POINTS_IN_AN_ORBIT);
            rows.extend(kept.flat_map(|row| [x[row], y[row]]).chain([f64::NAN; 2]));
        }
    }
    Ok(Table::from_rows(&["x", "y"], &rows))
}
