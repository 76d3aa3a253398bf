//! Where a time that has no year, such as weeks 51, 52, 1, 2, passes into the next one.

use super::question::{ask, set};
use super::time_cells::TimeCells;
use crate::error::Result;

/// Rows are in order if at most one step in this many goes back for no reason. In shuffled rows, nearly half do.
const STEPS_PER_SLIP: usize = 10;
/// Another series begins where the time leaps by more than this share of a year to land near the first row's.
const LEAP: f64 = 0.25;
const NEAR: f64 = 0.1;

/// For each row, how many years after the first it lies. `places` are within a year of this `length`, or NaN.
pub fn years(cells: &TimeCells, places: &[f64], length: f64) -> Result<Vec<usize>> {
    let same_year = vec![0; places.len()];
    let order = forwards(places, length);
    let mut years = same_year.clone();
    let mut turns = Vec::new();
    let mut slips = 0;
    for &[before, row] in order.array_windows() {
        let step = places[row] - places[before];
        let is_near_first = (places[row] - places[order[0]]).abs() <= NEAR * length;
        years[row] = if step < -length / 2.0 {
            turns.push([before, row]);
            years[before] + 1
        } else if is_near_first && !(0.0..=LEAP * length).contains(&step) {
            0
        } else {
            slips += usize::from(step < 0.0);
            years[before]
        };
    }
    let Some(&[before, after]) = turns.first() else {
        return Ok(same_year);
    };
    if let Some(rolls_over) = cells.mapping.rollover {
        return Ok(if rolls_over { years } else { same_year });
    }
    if slips * STEPS_PER_SLIP > order.len() || is_labelled_apart(cells, &turns) {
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

/// Whether a label changes wherever the time goes back, as it does between replicates.
fn is_labelled_apart(cells: &TimeCells, turns: &[[usize; 2]]) -> bool {
    let frame = cells.frame;
    let mut others = (0..frame.width()).filter(|&column| !frame.is_time(column));
    others.any(|column| {
        let cell = |index: usize| frame.grid.cell(cells.rows[index], column);
        let changes = |index: usize| !cell(index).is_empty() && cell(index) != cell(index - 1);
        let rows = cells.rows.len();
        turns.iter().all(|&[before, row]| changes(before.max(row)))
            && 2 * (1..rows).filter(|&index| changes(index)).count() < rows
    })
}
