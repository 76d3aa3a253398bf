//! One run of a model with states, in rows that show what it does.

use super::named::with_replicates;
use super::shown::{SHOWN_ROWS, shown};
use super::span::{ends, on_times};
use crate::error::{Error, Result};
use crate::math::{Seed, significant};
use crate::model::{Model, Op};
use crate::simulate::{Bank, Record, Simulator};
use crate::study::SimulateSection;
use crate::table::{Column, Table, Tables};
use crate::work::Context;

/// Unless `every` is given, a run has at least about this many rows, evenly spaced: enough for most smooth curves.
const EVEN_ROWS: f64 = 1000.0;
/// A map has a row at each step, up to as many as can be drawn at once.
const MOST_ROWS_OF_A_MAP: f64 = 1e5;

/// Both are shares of a state's range.
struct Resolution {
    /// A run that goes this far beyond its rows, and comes back, has done something that they do not show.
    missed: f64,
    /// With rows added, straight lines stay this near to the run.
    drawn: f64,
}

/// A line's width is about 1% of a panel's height.
const SMOOTH: Resolution = Resolution {
    missed: 0.2,
    drawn: 0.01,
};
/// Noise always strays between rows, by up to about a quarter of its range when they are a relaxation time apart.
const NOISY: Resolution = Resolution {
    missed: 0.33,
    drawn: 0.05,
};

#[derive(Default)]
pub struct OneRun {
    /// `time` and each state. After a failure, the states are NaN.
    pub trajectory: Table,
    /// The same with more rows, if those of a given `every` miss what the run does.
    pub path: Option<Table>,
    /// What a reader of its plot must know.
    pub notes: Vec<String>,
    pub failure: Option<Error>,
}

pub async fn one_run(
    simulator: Simulator,
    section: &SimulateSection,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<OneRun> {
    let mut notes = Vec::new();
    let simulator = on_rows(simulator, section)?;
    let model = simulator.model();
    let seed = seed.stage("simulate");
    let (mut bank, trace) = simulator.trace(point, seed, context).await?;
    let failure = bank.statuses[0].explain(model).err();
    if failure.is_some() {
        drop_last_finite_row(&mut bank);
    }

    let states = model.states.len();
    let own_states = (0..states).filter(|&state| !model.states[state].fluctuation);
    let rows = timed_rows(&bank);
    let path = trace.between(&rows, states, &own_states.collect::<Vec<_>>());
    let is_noisy = model.is_random();
    let resolution = if is_noisy { NOISY } else { SMOOTH };
    let excursion = path.excursion();
    let is_missed = excursion.share > resolution.missed;
    let resolved = || table_of(model, &path.resolved(resolution.drawn));

    let (trajectory, path) = match section.every {
        None if is_missed || !is_noisy => (resolved(), None),
        Some(every) if is_missed => {
            notes.push(format!(
                "Rows every {} miss what `{}` does between them, so the figures draw the run more finely.",
                significant(every, 6),
                model.states[excursion.state].name
            ));
            (bank.rows_table(), Some(resolved()))
        }
        _ => (bank.rows_table(), None),
    };
    if is_missed && trace.is_thinned {
        notes.push(
            "The run has too many turns to keep, so only their highs and lows are drawn. A shorter run shows each."
                .into(),
        );
    }
    Ok(OneRun {
        trajectory,
        path,
        notes,
        failure,
    })
}

/// Rows that nobody asked for end on `until`, whatever their spacing.
fn on_rows(simulator: Simulator, section: &SimulateSection) -> Result<Simulator> {
    let [_, until] = ends(&simulator, section);
    if simulator.model().map.is_some() {
        return on_times(simulator, section, MOST_ROWS_OF_A_MAP);
    }
    let mut simulator = on_times(simulator, section, EVEN_ROWS)?;
    let schedule = &simulator.problem.conditions[0].schedule;
    if section.every.is_none() && schedule.snapped(until) > schedule.end() {
        let times = [&schedule.times[..], &[until]].concat();
        simulator.problem.set_times(times);
    }
    Ok(simulator)
}

/// The last row before a failure may lie almost on a pole, and would then flatten the rest of the plot.
fn drop_last_finite_row(bank: &mut Bank) {
    let rows = bank.rows.chunks_mut(bank.columns.len()).skip(1);
    let finite = rows.take_while(|row| row.iter().all(|value| value.is_finite()));
    if let Some(row) = finite.last() {
        row.fill(f64::NAN);
    }
}

/// Each row's time, and then its states.
fn timed_rows(bank: &Bank) -> Vec<f64> {
    let rows = bank.times.iter().zip(bank.rows.chunks(bank.columns.len()));
    let rows = rows.flat_map(|(time, states)| std::iter::once(time).chain(states));
    rows.copied().collect()
}

fn table_of(model: &Model, timed_rows: &[f64]) -> Table {
    let names = [vec!["time".into()], model.state_names()].concat();
    let mut table = Table::from_rows(&names, timed_rows);
    for state in &model.states {
        // A CIR process stands for its positive part, which the solver's steps do not take.
        let is_positive_part = !matches!(model.graph.op(state.value), Op::Variable(_));
        if is_positive_part && let Column::Numbers(values) = &mut table.columns[&state.name] {
            let negative = values.iter_mut().filter(|value| **value < 0.0);
            negative.for_each(|value| *value = 0.0);
        }
    }
    table
}

/// The table `changes`: what one run of each replicate expects, at the data's times, of each column that is a `change`.
pub async fn changes(
    simulator: &Simulator,
    point: &[f64],
    seed: Seed,
    context: &Context,
) -> Result<Tables> {
    let model = simulator.model();
    let is_change = |name: &str| {
        model
            .observations
            .iter()
            .any(|it| it.column == name && model.is_change(&it.outcome))
    };
    if simulator.span() == 0.0 || !model.observations.iter().any(|it| is_change(&it.column)) {
        return Ok(Tables::new());
    }
    let seed = seed.stage("simulate");
    let bank = simulator.run_at(point, 1, Record::Centres, seed, context);
    let mut table = bank.await?.rows_table();
    table
        .columns
        .retain(|name, _| name == "time" || is_change(name));
    let table = with_replicates(table, simulator);
    Ok([("changes".into(), shown(&table, SHOWN_ROWS))].into())
}
