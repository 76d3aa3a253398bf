//! Many runs of a random model at one point, summed up as bands.

use super::grid::failures;
use super::span::on_times;
use crate::analysis::{Grid, Reporter, Resolution};
use crate::error::{Error, Result};
use crate::math::{Seed, mean, quantile, sd, sorted, with_separators};
use crate::problem::Points;
use crate::report::{Finding, Report};
use crate::simulate::{Bank, Run, Simulator, Status};
use crate::study::SimulateSection;
use crate::table::Table;
use crate::work::Context;

/// Unless `every` is given, about how many rows each run has: enough for a band, which is smoother than any run.
const ROWS: f64 = 200.0;
/// So many runs are kept whole. More would merge into a wash.
const PATHS: usize = 5;
/// The shares of the runs that lie below a band's edges.
const EDGES: [f64; 2] = [0.025, 0.975];
/// Random runs are never refined, so this only limits how many of a map's steps its reports look at.
const SPREAD_RESOLUTION: Resolution = Resolution {
    tolerance: 0.0,
    most_rows: 5000,
};

/// Adds the tables `spread` and `paths`, and a check that every run finished.
pub async fn add_spread(
    report: &mut Report,
    simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    runs: usize,
    seed: Seed,
    context: &Context,
) -> Result<()> {
    let model = simulator.model().clone();
    if model.states.is_empty() || (!model.is_random() && model.draws.is_empty()) {
        let error = Error::new(
            "`runs` under `[simulate]` needs states that move at random, or every run would be the same.",
        );
        let hint = "Remove it, add noise, or set `reactions = \"jumps\"` under `[solver]`.";
        return Err(error.hint(hint));
    }
    if runs < 2 {
        return Err(Error::new("`runs` under `[simulate]` must be at least 2.")
            .hint("For one run, remove it."));
    }
    let first = match &simulator.problem.conditions[..] {
        [first, _, ..] => format!(", for the replicate `{}`", first.name),
        _ => String::new(),
    };
    let simulator = on_times(simulator, section, ROWS)?;
    let bank = match model.reports.is_empty() {
        true => {
            simulator
                .repeat(point, runs, seed.stage("runs"), context)
                .await?
        }
        false => with_reports(&simulator, point, runs, seed.stage("runs"), report, context).await?,
    };
    report
        .checks
        .push(Finding::Runs(failures(&bank, &model)?).into());
    report.tables.insert("spread".into(), spread(&bank));
    report.tables.insert("paths".into(), paths(&bank));
    report.notes.push(format!(
        "The band holds the middle 95% of {} runs at each time{first}.",
        with_separators(runs)
    ));
    Ok(())
}

/// Runs whose columns are the states and then the formulas through time. Their numbers go in the report.
async fn with_reports(
    shown: &Simulator,
    point: &[f64],
    runs: usize,
    seed: Seed,
    report: &mut Report,
    context: &Context,
) -> Result<Bank> {
    let grid = Grid::new(shown, &[], &Points::default(), SPREAD_RESOLUTION, context).await?;
    let fine = grid.applied_to(shown);
    let model = fine.model();
    Reporter::check(model, &fine.problem.conditions, None)?;
    let mut reporter = Reporter::new(model, &fine.problem.conditions);
    let all = fine.repeat(point, runs, seed, context).await?;
    let mut bank = Bank {
        unknowns: all.unknowns.clone(),
        columns: [&all.columns[..], &reporter.curves].concat(),
        times: shown.problem.times().collect(),
        ..Bank::default()
    };
    let mut numbers = Vec::new();
    for run in all.runs() {
        let reading = reporter.read(point, run.rows);
        let rows = grid.shown_rows([
            (run.rows, all.columns.len()),
            (&reading.curves, reporter.curves.len()),
        ]);
        bank.push(Run { rows: &rows, ..run });
        numbers.push(reading.numbers);
    }
    reporter.add_numbers(&numbers, report);
    Ok(bank)
}

/// Of the runs that finished.
fn spread(bank: &Bank) -> Table {
    let runs = bank.runs().filter(|run| run.status == Status::Ok);
    let runs: Vec<_> = runs.map(|run| run.rows).collect();
    let width = bank.columns.len();
    let mut names = vec!["time".to_owned()];
    for state in &bank.columns {
        names.extend(["mean", "sd", "low", "high"].map(|measure| format!("{state}_{measure}")));
    }
    let mut cells = Vec::new();
    for (row, &time) in bank.times.iter().enumerate() {
        cells.push(time);
        for cell in row * width..(row + 1) * width {
            let values = sorted(runs.iter().map(|run| run[cell]));
            cells.extend([mean(&values), sd(&values)]);
            cells.extend(EDGES.map(|share| quantile(&values, share)));
        }
    }
    Table::from_rows(&names, &cells)
}

/// The first few runs, one after another.
fn paths(bank: &Bank) -> Table {
    let names = [&[".run".to_owned(), "time".to_owned()], &bank.columns[..]].concat();
    let mut cells = Vec::new();
    for (number, run) in (1..).zip(bank.runs().take(PATHS)) {
        for (&time, states) in bank.times.iter().zip(run.rows.chunks(bank.columns.len())) {
            cells.extend([f64::from(number), time]);
            cells.extend(states);
        }
    }
    Table::from_rows(&names, &cells)
}
