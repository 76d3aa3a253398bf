//! Curves through a few rows of a smooth solution, which straight lines would draw as a polygon.
//!
//! They are piecewise cubics with the slopes of Fritsch and Butland (1984), and so never pass the rows on either side.

use crate::table::{Column, Table};
use std::borrow::Cow;

/// About how many rows look smooth.
const ENOUGH: usize = 300;

/// The table with rows put between its own. Replicates, which begin where time goes back, stay apart.
pub fn smoothed(table: &Table) -> Cow<'_, Table> {
    let parts = (ENOUGH / table.rows().max(1)).min(8);
    let Some(time) = table.numbers("time").filter(|_| parts > 1) else {
        return Cow::Borrowed(table);
    };
    let is_joined = |row: usize| time.get(row + 1).is_some_and(|&next| next > time[row]);
    let places = || {
        (0..time.len()).flat_map(|row| {
            (0..if is_joined(row) { parts } else { 1 })
                .map(move |part| (row, part as f64 / parts as f64))
        })
    };
    let between = |values: &[f64], row: usize, share: f64| {
        let chord = |row: usize| {
            if is_joined(row) {
                (values[row + 1] - values[row]) / (time[row + 1] - time[row])
            } else {
                f64::NAN
            }
        };
        let own = chord(row);
        let [start, end] =
            [row.checked_sub(1).map_or(f64::NAN, chord), chord(row + 1)].map(|beside| {
                match own * beside {
                    product if product > 0.0 => 2.0 * product / (own + beside),
                    product if product <= 0.0 => 0.0,
                    _ => own,
                }
            });
        let bend = (1.0 - share) * ((start - own) * (1.0 - share) - (end - own) * share);
        values[row] + share * (time[row + 1] - time[row]) * (own + bend)
    };
    let columns = table.columns.iter().map(|(name, column)| {
        let column = match column {
            Column::Text(words) => {
                Column::Text(places().map(|(row, _)| words[row].clone()).collect())
            }
            Column::Numbers(values) => Column::Numbers(
                places()
                    .map(|(row, share)| {
                        if share > 0.0 {
                            between(values, row, share)
                        } else {
                            values[row]
                        }
                    })
                    .collect(),
            ),
        };
        (name.clone(), column)
    });
    Cow::Owned(Table {
        columns: columns.collect(),
    })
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
