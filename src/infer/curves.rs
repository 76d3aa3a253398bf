//! Bands over time for each random walk, and for each formula of walks, which need no run of the model.

use super::draws::Draws;
use super::inference::Inference;
use crate::analysis::band_table;
use crate::kernel::Kernel;
use crate::model::{Signature, Variable};
use crate::report::Report;
use crate::table::Table;

/// Enough to place the ends of a 95% band within a tenth of an sd.
const DRAWS: usize = 800;

/// Adds them to the `forecast` table, which a model without states has only for their sake.
pub fn add_curves(inference: &Inference, draws: &Draws, report: &mut Report) {
    let model = inference.simulator.model();
    if model.curves.is_empty() {
        return;
    }
    let extended = inference.forecaster();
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
    let curves = band_table(&extended.problem.conditions, &names, &runs);
    join_forecast(inference, curves, names, report);
}

/// Adds the bands of some formulas, which have the forecast's rows, to that table.
pub fn join_forecast(
    inference: &Inference,
    curves: Table,
    names: Vec<String>,
    report: &mut Report,
) {
    let mut forecast = report.tables.get("forecast").unwrap_or(&curves).clone();
    forecast.add_formulas(curves, &names);
    inference.publish(report, "forecast", forecast);
}
