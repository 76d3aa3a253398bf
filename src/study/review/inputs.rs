//! What is assumed of an input wherever the data do not give it.

use super::subject::Subject;
use crate::data::Series;
use crate::math::{count, significant};
use crate::model::{Dynamics, Model, Variable};
use crate::problem::{HELD_INPUTS, InputValue, input_values};
use crate::report::{Kind, Report, Simulation};
use crate::study::times::time_text;
use crate::table::{Table, Tables};
use std::collections::BTreeMap;

/// The tables that hold runs of the model, which may go on past the data.
const RUNS: [&str; 3] = ["trajectory", "forecast", "bank"];
const VALUE_FIGURES: usize = 4;

pub fn review(subject: &Subject) -> Vec<String> {
    let model = subject.model;
    let mut notes = Vec::new();
    if model.dynamics() == Dynamics::Static {
        return notes;
    }
    for (index, input) in model.inputs.iter().enumerate() {
        let name = &input.name;
        if model.follows_input(index) {
            let groups = 0..subject.series.groups.len();
            let values: Vec<_> = groups
                .map(|group| input_values(subject.series, group, name))
                .collect();
            notes.extend(late_first_value(subject, name, &values));
            notes.extend(rival_values(subject, name, &values));
            notes.extend(left_out_values(name, &values));
            notes.extend(model.cycles.is_some().then(|| {
                format!("A simulation that outlasts the recording holds the input `{name}` at its last value.")
            }));
        } else {
            notes.extend(blank_rows(subject, index));
        }
    }
    notes
}

fn late_first_value(subject: &Subject, name: &str, values: &[Vec<InputValue>]) -> Option<String> {
    let mut groups = subject.series.groups.iter().zip(values);
    let first = groups
        .find_map(|(group, values)| values.first().filter(|first| first.time > group.start))?;
    Some(format!(
        "The input `{name}` has no value before t = {}, so it is taken to have its first, {}, from the start.",
        subject.time_text(first.time),
        significant(first.value, VALUE_FIGURES)
    ))
}

fn rival_values(subject: &Subject, name: &str, values: &[Vec<InputValue>]) -> Option<String> {
    let mut pairs = values.iter().flat_map(|values| values.windows(2));
    let pair = pairs.find(|pair| pair[0].time == pair[1].time && pair[0].value != pair[1].value)?;
    Some(format!(
        "Rows at t = {} give the input `{name}` different values. The states go on with the last of them.",
        subject.time_text(pair[0].time)
    ))
}

fn left_out_values(name: &str, values: &[Vec<InputValue>]) -> Option<String> {
    let number = values
        .iter()
        .flatten()
        .filter(|value| value.is_left_out)
        .count();
    (number > 0).then(|| {
        format!(
            "The input `{name}` keeps {} from rows that are left out. To drop one, list its line under `ignore`.",
            count(number, "value")
        )
    })
}

/// The note on rows whose `observe` line reads an input that is blank there.
fn blank_rows(subject: &Subject, input: usize) -> Option<String> {
    let series = subject.series;
    let name = &subject.model.inputs[input].name;
    let own = series.column(name)?;
    let measured = subject.measured();
    let readers = measured
        .iter()
        .filter(|(_, reads)| reads.contains(&Variable::Input(input)));
    let columns: Vec<_> = readers
        .filter_map(|(column, _)| series.column(column))
        .collect();
    let borrows =
        |&row: &usize| own[row].is_nan() && columns.iter().any(|values| !values[row].is_nan());
    let number = (0..series.rows()).filter(borrows).count();
    (number > 0).then(|| {
        format!(
            "In {} with a measurement, the input `{name}` is blank, so its value there comes from the rows nearby.",
            count(number, "row")
        )
    })
}

/// Where a run of the report goes past an input's last value, says so in a note and in a table for the figures.
pub fn add_held_inputs(model: &Model, series: &Series, report: &mut Report) {
    let Some(times) = series.times.as_ref().filter(|_| !model.inputs.is_empty()) else {
        return;
    };
    let ends = run_ends(&report.tables, &series.groups[0].name);
    let shows_observations = report.kind == Kind::Simulate(Simulation::Grid);
    let outcomes = model.observations.iter().filter(|_| shows_observations);
    let observed: Vec<_> = outcomes
        .flat_map(|it| it.outcome.nodes())
        .copied()
        .collect();
    let mut held = Vec::new();
    for (index, input) in model.inputs.iter().enumerate() {
        let is_observed = model.depends(&observed, |variable| *variable == Variable::Input(index));
        if !model.follows_input(index) && !is_observed {
            continue;
        }
        let earlier = held.len();
        for (number, group) in series.groups.iter().enumerate() {
            let last_row = times[group.rows.end - 1];
            let end = ends
                .get(&group.name[..])
                .map_or(last_row, |end| end.max(last_row));
            let last = input_values(series, number, &input.name).pop();
            let last = last.filter(|last| last.time < end);
            held.extend(last.map(|last| (&input.name, &group.name, last)));
        }
        report.notes.extend(match held[earlier..] {
            [] => None,
            [(name, _, last)] if series.groups.len() == 1 => Some(format!(
                "The input `{name}` has no value after t = {}, so it is held at {} from then on.",
                time_text(last.time, series.calendar),
                significant(last.value, VALUE_FIGURES)
            )),
            [(name, ..), ..] => Some(format!(
                "In {}, the run goes on past the last value of the input `{name}`, which is held from then on.",
                count(held.len() - earlier, "replicate")
            )),
        });
    }
    if held.is_empty() {
        return;
    }
    let mut table = Table::new()
        .with_text("name", held.iter().map(|(name, ..)| *name))
        .with_numbers("time", held.iter().map(|(.., last)| last.time))
        .with_numbers("value", held.iter().map(|(.., last)| last.value));
    if series.groups.len() > 1 {
        table = table.with_text("group", held.iter().map(|(_, group, _)| *group));
    }
    report.tables.insert(HELD_INPUTS.into(), table);
}

/// The last time of each replicate's runs. A table without groups is of the first.
fn run_ends<'a>(tables: &'a Tables, first: &'a str) -> BTreeMap<&'a str, f64> {
    let mut ends = BTreeMap::new();
    for table in RUNS.iter().filter_map(|&name| tables.get(name)) {
        let groups = table.groups();
        for (row, &time) in table.numbers("time").unwrap_or_default().iter().enumerate() {
            let end = ends
                .entry(groups.map_or(first, |groups| &groups[row]))
                .or_insert(time);
            *end = time.max(*end);
        }
    }
    ends
}
