//! A model's reports at one set of values.

use crate::analysis::{Grid, Reporter, Resolution};
use crate::error::Result;
use crate::math::Seed;
use crate::model::Model;
use crate::problem::{Condition, Points};
use crate::report::Report;
use crate::simulate::Simulator;
use crate::table::{Calendar, Table};
use crate::work::Context;

/// These numbers are read as the answer, like a single trajectory.
const RESOLUTION: Resolution = Resolution {
    tolerance: 1e-6,
    most_rows: 200_000,
};
/// The tables that hold a run, the finest first.
const RUNS: [&str; 3] = ["path", "trajectory", "bank"];

/// Formulas through time join the run's table, and numbers have the table `reports` unless many runs gave it.
pub async fn add_reports(
    simulator: &Simulator,
    point: &[f64],
    calendar: Option<Calendar>,
    report: &mut Report,
    context: &Context,
) -> Result<()> {
    let model = simulator.model();
    if model.reports.is_empty() {
        return Ok(());
    }
    let mut measures: Option<Vec<f64>> = None;
    for name in RUNS {
        let Some(table) = report.tables.get_mut(name) else {
            continue;
        };
        let mut shown = simulator.clone();
        shown.problem.conditions = conditions_of(table, simulator);
        let conditions = &shown.problem.conditions;
        Reporter::check(model, conditions, calendar)?;
        let mut reporter = Reporter::new(model, conditions);
        let is_first = measures.is_none();
        if is_first && !model.measures.is_empty() && !model.is_random() && model.draws.is_empty() {
            let points = Points::repeat(point, 1);
            let grid = Grid::new(&shown, &[], &points, RESOLUTION, context).await?;
            let fine = grid.applied_to(&shown);
            let states = fine.states_at(&points, Seed(0), context).await?;
            measures = Some(
                Reporter::new(model, &fine.problem.conditions)
                    .read(point, &states[0])
                    .measures,
            );
        }
        let states = states_of(table, model, conditions);
        let reading = reporter.read_given(point, &states, measures.as_deref().unwrap_or_default());
        let mut curves = Table::from_rows(&reporter.curves, &reading.curves);
        // Walks have a table of their own.
        curves
            .columns
            .retain(|name, _| model.curves.iter().all(|it| it.name != *name));
        if curves.rows() == table.rows() {
            let names: Vec<_> = curves.names().map(String::from).collect();
            table.add_formulas(curves, &names);
        }
        if !report.tables.contains_key("reports") {
            reporter.add_numbers(&[reading.numbers], report);
        }
        measures = Some(reading.measures);
    }
    Ok(())
}

/// The replicates that a table has, with its rows.
fn conditions_of(table: &Table, simulator: &Simulator) -> Vec<Condition> {
    let all = &simulator.problem.conditions;
    let Some(mut times) = table.numbers("time") else {
        return all.clone();
    };
    let at = |condition: &Condition, times: &[f64]| condition.at(simulator.model(), times.to_vec());
    let Some(groups) = table.groups() else {
        return vec![at(&all[0], times)];
    };
    let mut later = all.iter();
    let own = groups.chunk_by(|a, b| a == b).filter_map(|names| {
        let times = times.split_off(..names.len())?;
        Some(at(later.find(|it| it.name == names[0])?, times))
    });
    own.collect()
}

/// Row after row. They are NaN where the table holds no run through time.
fn states_of(table: &Table, model: &Model, conditions: &[Condition]) -> Vec<f64> {
    let columns: Vec<_> = model
        .states
        .iter()
        .map(|it| table.numbers(&it.name))
        .collect();
    let rows = 0..conditions.iter().map(Condition::rows).sum();
    rows.flat_map(|row| {
        columns
            .iter()
            .map(move |it| it.map_or(f64::NAN, |values| values[row]))
    })
    .collect()
}
