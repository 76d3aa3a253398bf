//! Curves through a few rows of a smooth solution, which straight lines would draw as a polygon.
//!
//! They are piecewise cubics with the slopes of Fritsch and Butland (1984), and so never pass the rows on either side.

use crate::table::{Column, Table};
use std::borrow::Cow;

/// About how many rows look smooth.
const ENOUGH_ROWS: usize = 300;
/// A cubic looks smooth in this many pieces, however long it is.
const MOST_PIECES: usize = 8;

/// The table with rows put between its own. Replicates, which begin where time goes back, stay apart.
pub fn smoothed(table: &Table) -> Cow<'_, Table> {
    let pieces = (ENOUGH_ROWS / table.rows().max(1)).min(MOST_PIECES);
    let Some(time) = table.numbers("time").filter(|_| pieces > 1) else {
        return Cow::Borrowed(table);
    };
    // Each new row as the old one before it, and its share of the way to the next.
    let mut places = Vec::new();
    for row in 0..time.len() {
        let count = if is_joined(time, row) { pieces } else { 1 };
        places.extend((0..count).map(|piece| (row, piece as f64 / pieces as f64)));
    }
    let mut smooth = Table::new();
    smooth.meta.clone_from(&table.meta);
    for (name, column) in &table.columns {
        let places = places.iter().copied();
        smooth = match column {
            Column::Text(words) => smooth.with_text(name, places.map(|(row, _)| &words[row])),
            Column::Numbers(values) => smooth.with_numbers(
                name,
                places.map(|(row, share)| cubic(time, values, row, share)),
            ),
        };
    }
    Cow::Owned(smooth)
}

/// Whether the next row is of the same replicate.
fn is_joined(time: &[f64], row: usize) -> bool {
    time.get(row + 1).is_some_and(|&next| next > time[row])
}

/// The value at this share of the way from a row to the next.
fn cubic(time: &[f64], values: &[f64], row: usize, share: f64) -> f64 {
    if share == 0.0 {
        return values[row];
    }
    let chord = |row: usize| match is_joined(time, row) {
        true => (values[row + 1] - values[row]) / (time[row + 1] - time[row]),
        false => f64::NAN,
    };
    let own = chord(row);
    let start = slope(own, row.checked_sub(1).map_or(f64::NAN, chord));
    let end = slope(own, chord(row + 1));
    let bend = (1.0 - share) * ((start - own) * (1.0 - share) - (end - own) * share);
    values[row] + share * (time[row + 1] - time[row]) * (own + bend)
}

/// The slope where two chords meet: their harmonic mean, or zero at a turn. `beside` is NaN at an end.
fn slope(own: f64, beside: f64) -> f64 {
    match own * beside {
        product if product > 0.0 => 2.0 * product / (own + beside),
        product if product <= 0.0 => 0.0,
        _ => own,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_is_nearer_the_truth_than_chords_are_and_a_jump_does_not_overshoot() {
        let times = || (0..12).map(f64::from);
        let table = Table::new()
            .with_numbers("time", times())
            .with_numbers("decay", times().map(|time| libm::exp(-0.5 * time)))
            .with_numbers("jump", times().map(|time| f64::from(time > 5.0)));
        let smooth = smoothed(&table);
        let [time, decay, jump] =
            ["time", "decay", "jump"].map(|name| smooth.numbers(name).unwrap());
        // A chord's middle is 3% too high.
        let errors = time
            .iter()
            .zip(decay)
            .map(|(time, value)| (value / libm::exp(-0.5 * time) - 1.0).abs());
        assert!(time.len() == 89 && errors.skip(8).take(72).all(|error| error < 0.005));
        assert!(jump.is_sorted() && jump[88] == 1.0);
    }
}
