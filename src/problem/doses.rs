//! The rows of one replicate that set off an `at each`, and which of them each other row sees.

use super::inputs;
use crate::data::Series;
use crate::math::sort_by;
use crate::model::{Event, Model};
use crate::solve::{Dose, Schedule, Side, Signal};
use std::collections::BTreeMap;

/// A dose that a row only implies comes after every row at its time, as in NONMEM.
const AFTER_EVERY_LINE: u32 = u32::MAX;

/// In order of time, and then of the file. `signals` give an input where a dose's row does not.
pub fn read(model: &Model, series: &Series, group: usize, signals: &[Signal]) -> Vec<Dose> {
    let amounts: Vec<_> = model.events.iter().filter_map(Event::dose).collect();
    if amounts.is_empty() {
        return Vec::new();
    }
    let cells = model.inputs.iter();
    let cells: Vec<_> = cells
        .map(|input| inputs::cells(series, group, &input.name))
        .collect();
    let mut rows = BTreeMap::new();
    for cell in amounts.iter().flat_map(|&input| &cells[input]) {
        if cell.value != 0.0 {
            let blank = |(input, signal): (usize, &Signal)| match amounts.contains(&input) {
                true => 0.0,
                false => signal.at(cell.time),
            };
            let dose = Dose {
                time: cell.time,
                line: cell.line,
                inputs: signals.iter().enumerate().map(blank).collect(),
            };
            rows.insert((cell.line, cell.time.to_bits()), dose);
        }
    }
    for (input, cells) in cells.iter().enumerate() {
        for cell in cells {
            if let Some(dose) = rows.get_mut(&(cell.line, cell.time.to_bits())) {
                dose.inputs[input] = cell.value;
            }
        }
    }
    let mut doses = Vec::new();
    for dose in rows.into_values() {
        if let Some(repeat) = series.repeats.get(&dose.line) {
            doses.extend((1..=repeat.count).map(|count| Dose {
                time: dose.time + f64::from(count) * repeat.every,
                line: AFTER_EVERY_LINE,
                inputs: dose.inputs.clone(),
            }));
        }
        doses.push(dose);
    }
    sort_by(&mut doses, |a, b| {
        a.time.total_cmp(&b.time).then(a.line.cmp(&b.line))
    });
    doses
}

/// For each row, the side that it sees, or nothing if it only gives a dose.
///
/// A row sees the doses above it. `usual` says whether it sees its own, and the model's own events at its time.
pub fn sides(
    model: &Model,
    series: &Series,
    group: usize,
    schedule: &Schedule,
    usual: Side,
) -> Vec<Option<Side>> {
    let is_input = |name: &String| model.inputs.iter().any(|input| input.name == *name);
    let measured: Vec<_> = series.columns.iter().filter(|it| !is_input(it.0)).collect();
    let side = |(row, &time): (usize, &f64)| {
        let doses = &schedule.doses[schedule.doses.partition_point(|dose| dose.time < time)..];
        let lines = doses.iter().take_while(|dose| dose.time == time);
        let mut lines = lines.map(|dose| dose.line);
        let line = match measured.iter().find(|(_, values)| !values[row].is_nan()) {
            Some((name, _)) => series.line(name, row),
            None if lines.clone().any(|line| line == series.lines[row]) => return None,
            None => series.lines[row],
        };
        let is_seen = |other: u32| other < line || (other == line && usual == Side::After);
        let sees_any = usual == Side::After || lines.clone().any(is_seen);
        let events = schedule.occurrences_at(time);
        let seen = events.iter().filter(|it| it.line.map_or(sees_any, is_seen));
        Some(match seen.count() {
            count if count == events.len() && sees_any && lines.all(is_seen) => Side::After,
            0 => Side::Before,
            count => Side::Amid(count),
        })
    };
    let rows = series.groups[group].rows.clone();
    rows.zip(&schedule.times).map(side).collect()
}

/// A row that only gives a dose sees what its neighbours at that time do, which spares a run a look of its own.
pub fn filled(times: &[f64], sides: &[Option<Side>], usual: Side) -> Vec<Side> {
    let mut filled = Vec::new();
    for tie in times.chunk_by(|a, b| a == b) {
        let own = &sides[filled.len()..][..tie.len()];
        let mut latest = own.iter().flatten().next().copied().unwrap_or(usual);
        for side in own {
            // Lines that were merged into rows need not ascend, and no run goes back.
            latest = side
                .filter(|it| it.passed() > latest.passed())
                .unwrap_or(latest);
            filled.push(latest);
        }
    }
    filled
}
