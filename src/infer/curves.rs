//! Bands over time for each random walk, and for each formula of walks, which need no run of the model.

use super::bands;
use super::draws::Draws;
use super::inference::Inference;
use crate::kernel::Kernel;
use crate::model::{Signature, Variable};
use crate::report::Report;

/// Enough to place the ends of a 95% band within a tenth of an sd.
const DRAWS: usize = 800;

/// Adds them to the `forecast` table, which a model without states has only for their sake.
pub fn add_curves(inference: &Inference, draws: &Draws, report: &mut Report) {
    let model = inference.simulator.model();
    if model.curves.is_empty() {
        return;
    }
    let extended = bands::at_forecast_times(&inference.simulator, inference.settings.until);
    let unknowns: Vec<_> = (0..model.run_unknowns()).map(Variable::Unknown).collect();
    let signature = Signature {
        passed: &[Variable::Time],
        fixed: &unknowns,
        live: &[],
    };
    let nodes: Vec<_> = model.curves.iter().map(|curve| curve.node).collect();
    let mut kernel = Kernel::<1>::new(&model.graph, &signature, &nodes);
    let mut values = vec![[0.0]; unknowns.len()];
    let mut row = vec![0.0; nodes.len()];
    let mut runs = Vec::new();
    for point in draws.spaced(DRAWS) {
        let mut run = Vec::new();
        for condition in &extended.problem.conditions {
            condition.bind([&point], &mut values);
            kernel.fix(&values);
            for &time in &condition.schedule.times {
                kernel.call_one(&[time], &mut row);
                run.extend(&row);
            }
        }
        runs.push(run);
    }
    let names: Vec<_> = model.curves.iter().map(|it| it.name.clone()).collect();
    let curves = bands::table(&extended, &names, &runs);
    let mut forecast = match report.tables.get("forecast").cloned() {
        Some(mut forecast) => {
            let group = forecast.columns.shift_remove_entry("group");
            forecast.columns.extend(curves.columns);
            forecast.columns.extend(group);
            forecast
        }
        None => curves,
    };
    forecast.meta.walks = names;
    inference.publish(report, "forecast", forecast);
}
