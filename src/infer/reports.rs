//! The model's reports over the posterior, and the whole paths of some draws.

use super::curves::join_forecast;
use super::draws::Draws;
use super::tracer::{RUNS, Tracer};
use crate::analysis::{Grid, Reporter, Resolution, band_table};
use crate::error::{Error, Result};
use crate::kernel::LANES;
use crate::math::count;
use crate::model::{split_level, written_name};
use crate::problem::Points;
use crate::report::Report;
use crate::simulate::Simulator;
use crate::table::Table;

/// Far within a posterior's own spread, in few enough rows to run thousands of draws through.
pub const RESOLUTION: Resolution = Resolution {
    tolerance: 5e-4,
    most_rows: 16_000,
};
/// Runs are made in turns of about this many numbers, which take 32 MB.
const NUMBERS_AT_ONCE: usize = 4_000_000;
/// The table of paths holds at most this many.
const MOST_PATH_NUMBERS: usize = 20_000_000;

pub const UNRESOLVED: &str = "The run changes too quickly for the rows that it can be given, so its peaks and areas are rough. An earlier `until` would help.";

/// The draws at which a grid is tried.
pub fn pilots(draws: &Draws) -> Points {
    draws.spaced(LANES).iter().map(Vec::as_slice).collect()
}

/// Bands join the `forecast` table, and numbers join `draws` and `parameters`.
pub async fn add_reports(tracer: &Tracer<'_>, draws: &Draws, report: &mut Report) -> Result<()> {
    let inference = tracer.inference;
    let model = inference.simulator.model();
    if model.reports.is_empty() {
        return Ok(());
    }
    let shown = inference.forecaster();
    let grid = Grid::new(&shown, &[], &pilots(draws), RESOLUTION, inference.context).await?;
    let fine = grid.applied_to(&shown);
    let mut reporter = Reporter::new(model, &fine.problem.conditions);
    let is_new = |name: &str| {
        draws
            .quantities
            .iter()
            .all(|it| written_name(&it.name) != split_level(name).0)
    };
    let new: Vec<_> = (0..reporter.numbers.len())
        .filter(|&at| is_new(&reporter.numbers[at]))
        .collect();
    if new.is_empty() && reporter.curves.is_empty() {
        return Ok(());
    }

    let points = draws.spaced(if new.is_empty() { RUNS } else { draws.count() });
    let stride = (points.len() / RUNS).max(1);
    let at_once = (NUMBERS_AT_ONCE / (grid.rows() * model.states.len().max(1)))
        .max(1)
        .next_multiple_of(LANES);
    let mut numbers = Vec::new();
    let mut curves = Vec::new();
    for (turn, points) in points.chunks(at_once).enumerate() {
        let runs = match model.is_timed() {
            true => {
                tracer
                    .states(&fine, points, inference.seed.stage("reports").item(turn))
                    .await?
            }
            false => vec![vec![f64::NAN; grid.rows() * model.states.len()]; points.len()],
        };
        for (point, states) in points.iter().zip(runs) {
            let reading = reporter.read(point, &states);
            if numbers.len() % stride == 0 {
                curves.push(grid.shown_rows([(&reading.curves, reporter.curves.len())]));
            }
            numbers.push(
                new.iter()
                    .map(|&at| reading.numbers[at])
                    .collect::<Vec<_>>(),
            );
            inference.context.pause().await?;
        }
    }
    if !reporter.curves.is_empty() {
        let bands = band_table(&shown.problem.conditions, &reporter.curves, &curves);
        join_forecast(inference, bands, reporter.curves.clone(), report);
    }
    if !new.is_empty() {
        let names = new.iter().map(|&at| reporter.numbers[at].clone()).collect();
        add_numbers(tracer, names, &numbers, draws.chains, report);
        report
            .notes
            .extend((!grid.is_resolved).then(|| UNRESOLVED.into()));
    }
    Ok(())
}

fn add_numbers(
    tracer: &Tracer,
    names: Vec<String>,
    rows: &[Vec<f64>],
    chains: usize,
    report: &mut Report,
) {
    let model = tracer.inference.simulator.model();
    report
        .answers
        .push(Reporter::sentence(model, &names, rows, "parameters"));
    let numbers = Draws::named(names, 0, rows, chains);
    let mut parameters = report.tables["parameters"].clone();
    parameters.append(numbers.parameters(&numbers.diagnose()));
    let draws = numbers.add_to(report.tables["draws"].clone());
    tracer.inference.publish(report, "draws", draws);
    tracer.inference.publish(report, "parameters", parameters);

    for quantity in numbers
        .quantities
        .iter()
        .filter(|it| it.sorted.len() < rows.len())
    {
        report.notes.push(format!(
            "`{}` has no value at {}, where the run failed or the formula is not a number.",
            quantity.name,
            count(rows.len() - quantity.sorted.len(), "draw")
        ));
    }
}

/// Refuses paths that the model does not have, or that would not fit in memory.
pub fn check_paths(shown: &Simulator, paths: usize) -> Result<()> {
    let model = shown.model();
    if !model.is_timed() {
        let error = Error::new("`paths` under `[infer]` needs a model that runs through time.");
        return Err(error.hint("Remove it."));
    }
    let each = shown.problem.times().count() * (model.states.len() + model.reports.len() + 2);
    if paths > MOST_PATH_NUMBERS / each {
        let error = Error::new(format!(
            "`infer.paths` is {paths}, but a table has room for only {}.",
            MOST_PATH_NUMBERS / each
        ));
        return Err(error.hint("Ask for fewer."));
    }
    Ok(())
}

/// The table `draw_paths`: `.draw`, which is a row of `draws`, then `time`, each state and each formula through time.
pub async fn paths_table(tracer: &Tracer<'_>, draws: &Draws, paths: usize) -> Result<Table> {
    let inference = tracer.inference;
    let model = inference.simulator.model();
    let shown = inference.forecaster();
    let conditions = &shown.problem.conditions;
    let points = draws.spaced(paths);
    let runs = tracer
        .states(&shown, &points, inference.seed.stage("draw paths"))
        .await?;
    let mut reporter = Reporter::new(model, conditions);
    let mut table = Table::new();
    for ((draw, point), states) in draws.spaced_indices(paths).zip(&points).zip(runs) {
        let mut own = Table::new()
            .with_numbers(".draw", shown.problem.times().map(|_| (draw + 1) as f64))
            .with_numbers("time", shown.problem.times());
        own.columns
            .extend(Table::from_rows(&model.state_names(), &states).columns);
        let curves = reporter.read(point, &states).curves;
        own.columns
            .extend(Table::from_rows(&reporter.curves, &curves).columns);
        if conditions.len() > 1 {
            own = own.with_groups(
                conditions
                    .iter()
                    .flat_map(|it| std::iter::repeat_n(&it.name, it.rows())),
            );
        }
        table.append(own);
    }
    Ok(table)
}
