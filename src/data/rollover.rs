//! Where a time that has no year, such as weeks 51, 52, 1, 2, passes into the next one.

use super::question::{ask, set};
use super::time_cells::TimeCells;
use crate::error::Result;

/// Rows are in order if at most one step in this many goes back for no reason. In shuffled rows, nearly half do.
const STEPS_PER_SLIP: usize = 10;
/// Another series begins within this share of a year of the first, where the time goes back or a label changes.
const NEAR: f64 = 0.1;

/// For each row, how many years after the first it lies. `places` are within a year of this `length`, or NaN.
pub fn years(cells: &TimeCells, places: &[f64], length: f64) -> Result<Vec<usize>> {
    let same_year = vec![0; places.len()];
    let order = forwards(places, length);
    let is_turn = |&[before, row]: &[usize; 2]| places[before] - places[row] > length / 2.0;
    let turns: Vec<[usize; 2]> = order.array_windows().copied().filter(is_turn).collect();
    let Some(&[before, after]) = turns.first() else {
        return Ok(same_year);
    };
    let labels = label_columns(cells);
    let mut years = same_year.clone();
    let mut slips = 0;
    for &[before, row] in order.array_windows() {
        let step = places[row] - places[before];
        let is_near_first = (places[row] - places[order[0]]).abs() <= NEAR * length;
        let is_relabelled = || labels.iter().any(|&it| changes(cells, it, [before, row]));
        years[row] = if is_turn(&[before, row]) {
            years[before] + 1
        } else if is_near_first && (step < 0.0 || (step > NEAR * length && is_relabelled())) {
            0
        } else {
            slips += usize::from(step < 0.0);
            years[before]
        };
    }
    if let Some(rolls_over) = cells.mapping.rollover {
        return Ok(if rolls_over { years } else { same_year });
    }
    // Between replicates, a label changes wherever the time goes back.
    let parts_all = |&column: &usize| turns.iter().all(|&turn| changes(cells, column, turn));
    if slips * STEPS_PER_SLIP > order.len() || labels.iter().any(parts_all) {
        return Ok(same_year);
    }
    let of_first_year = order.iter().filter(|&&row| years[row] == 0);
    let start = of_first_year.fold(length, |start, &row| start.min(places[row]));
    let is_within_a_year =
        |&row: &usize| years[row] == 0 || (years[row] == 1 && places[row] < start);
    if order.iter().all(is_within_a_year) {
        return Ok(years);
    }
    // The study has already said what rows that share a time are.
    if cells.mapping.group.is_some() {
        return Ok(same_year);
    }
    let message = format!(
        "{}, after `{}` on line {}. Does a new year begin there?",
        cells.place(after),
        cells.texts[before],
        cells.line(before)
    );
    let choices = [
        set("Yes, the time runs on", &["rollover"], true),
        set("No, the same times come again", &["rollover"], false),
    ];
    Err(ask(message, choices))
}

/// The rows that have a time, from the last if the file has its newest row first.
fn forwards(places: &[f64], length: f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..places.len()).collect();
    order.retain(|&row| !places[row].is_nan());
    let steps = order.array_windows();
    let steps = steps.map(|&[before, row]| (places[row] - places[before]).rem_euclid(length));
    let moves = steps.filter(|&step| step > 0.0);
    if 2 * moves.clone().filter(|&step| step > length / 2.0).count() > moves.count() {
        order.reverse();
    }
    order
}

/// The columns that change too seldom to be measurements.
fn label_columns(cells: &TimeCells) -> Vec<usize> {
    let rows = cells.rows.len();
    let is_label = |&column: &usize| {
        let changes = (1..rows).filter(|&row| changes(cells, column, [row - 1, row]));
        !cells.frame.is_time(column) && 2 * changes.count() < rows
    };
    (0..cells.frame.width()).filter(is_label).collect()
}

/// Whether the lower of two rows has a new label. A blank continues the one above.
fn changes(cells: &TimeCells, column: usize, [a, b]: [usize; 2]) -> bool {
    let cell = |index: usize| cells.frame.grid.cell(cells.rows[index], column);
    !cell(a.max(b)).is_empty() && cell(a) != cell(b)
}
