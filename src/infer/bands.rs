//! The posterior's bands over time: for the data, noise included, and for the states beyond them.

use super::draws::Draws;
use super::observed::Observed;
use crate::error::{Error, Result};
use crate::math::{Seed, quantile, significant, sorted};
use crate::simulate::{Follow, Points, Record, Simulator};
use crate::table::Table;
use crate::work::Context;
use std::rc::Rc;

/// A forecast has at least this many times, and at most ten times as many.
const TIMES: f64 = 200.0;
const RUNS: usize = 25 * crate::kernel::LANES;
/// Unless `until` is given, the forecast goes on for this share of the data's span.
const BEYOND: f64 = 0.25;

/// The `predictive` table, from data sets simulated at draws of the posterior.
pub fn predictive(simulator: &Simulator, observed: &Observed, replicates: &[Vec<f64>]) -> Table {
    table(simulator, observed, &observed.columns, replicates)
}

/// The `forecast` table. Its times divide the data's usual spacing, so that evenly spaced rows are among them.
pub async fn forecast(
    simulator: &Rc<Simulator>,
    observed: &Observed,
    draws: &Draws,
    until: Option<f64>,
    seed: Seed,
    context: &Context,
) -> Result<Table> {
    let mut extended = Simulator::clone(simulator);
    let times = TIMES
        .min(20.0 * TIMES / extended.courses.len() as f64)
        .max(10.0);
    for course in &mut extended.courses {
        let span = until.map_or((course.end() - course.start) * (1.0 + BEYOND), |until| {
            (until - course.start).max(0.0)
        });
        let gaps = sorted(
            course
                .times
                .windows(2)
                .map(|pair| pair[1] - pair[0])
                .filter(|&gap| gap > 0.0),
        );
        let spacing = gaps.get(gaps.len() / 2).copied().unwrap_or(span);
        let step = (spacing / (times * spacing / span).ceil()).max(span / (10.0 * times));
        let inner = (0..(span / step - 1e-6).ceil() as u32)
            .map(|index| course.start + f64::from(index) * step);
        *course = course.at(inner.chain([course.start + span]).collect());
    }
    let points = draws.spaced(RUNS);
    let points = points.iter().map(Vec::as_slice);
    let runs: Vec<_> = if simulator.model().noises > 0 {
        following(
            simulator,
            &extended,
            observed,
            points.cycle().take(RUNS).collect(),
            seed,
            context,
        )
        .await?
    } else {
        let bank = extended
            .run(&points.collect(), Record::States, seed, false, context)
            .await?;
        bank.runs().map(|run| run.rows.to_vec()).collect()
    };
    Ok(table(
        &extended,
        observed,
        &simulator.model().state_names(),
        &runs,
    ))
}

/// Runs at the times of `extended` that keep to the path that each replicate's data took.
async fn following(
    simulator: &Rc<Simulator>,
    extended: &Simulator,
    observed: &Observed,
    points: Points,
    seed: Seed,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    extended.size_of_run(points.count, Record::States)?;
    let mut cells = &observed.cells[..];
    let tasks = simulator
        .courses
        .iter()
        .zip(&extended.courses)
        .enumerate()
        .map(|(replicate, (course, shown))| {
            let own = cells
                .split_off(..course.times.len() * observed.columns.len())
                .expect("each row has its cells");
            let simulator = simulator.clone();
            let points = points.clone();
            let seed = seed.item(replicate);
            Follow {
                simulator,
                replicate,
                cells: own.to_vec(),
                shown: shown.times.clone(),
                points,
                seed,
            }
        });
    let parts = context.map(tasks).await?;
    Ok((0..points.count)
        .map(|run| parts.iter().flat_map(|part| &part[run]).copied().collect())
        .collect())
}

/// Refuses a forecast that would end before it began.
pub fn check_until(simulator: &Simulator, until: Option<f64>) -> Result<()> {
    let start = simulator
        .courses
        .iter()
        .map(|course| course.start)
        .fold(f64::INFINITY, f64::min);
    match until {
        Some(until) if until <= start => {
            let error = Error::new(format!(
                "`infer.until` is {until}, but the data start at {}.",
                significant(start, 6)
            ));
            Err(error.hint("Give the forecast's end in the data's own time."))
        }
        _ => Ok(()),
    }
}

/// `time`, then each column's median and 95% band over the runs, then `group` if there are several.
fn table(
    simulator: &Simulator,
    observed: &Observed,
    columns: &[String],
    runs: &[Vec<f64>],
) -> Table {
    let mut table = Table::new().with_numbers(
        "time",
        simulator
            .courses
            .iter()
            .flat_map(|course| course.times.iter().copied()),
    );
    for (column, name) in columns.iter().enumerate() {
        let band = |row: usize| {
            let values = sorted(runs.iter().map(|run| run[row * columns.len() + column]));
            // Once some runs have failed, those that are left would give a band that is too narrow.
            let is_sound = 40 * values.len() >= 39 * runs.len();
            [0.5, 0.025, 0.975].map(|share| {
                if is_sound {
                    quantile(&values, share)
                } else {
                    f64::NAN
                }
            })
        };
        let bands: Vec<_> = (0..table.rows()).map(band).collect();
        for (index, suffix) in ["", "_low", "_high"].iter().enumerate() {
            table = table.with_numbers(
                &format!("{name}{suffix}"),
                bands.iter().map(|band| band[index]),
            );
        }
    }
    if simulator.courses.len() < 2 {
        return table;
    }
    let groups = simulator.courses.iter().zip(&observed.series.groups);
    table.with_text(
        "group",
        groups.flat_map(|(course, group)| course.times.iter().map(|_| &group.name)),
    )
}
