//! One number from a formula's values through a run.

use crate::model::Statistic;

/// A peak is placed between its neighbours only if neither is more than this many times as far away as the other.
/// A grid has a row just before each jump or kink, so no curve is drawn across one.
const MOST_UNEVEN: f64 = 8.0;
/// Nor unless the formula bends by at least this share as much at each neighbour, which it does not at a jump or a kink
/// whose time was not known.
const LEAST_BEND: f64 = 0.3;
/// A time within this share of the span of a row is that row's.
const ROUNDING: f64 = 1e-9;

/// What a formula does between two rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Between {
    Smooth,
    /// It moves at random, so a straight line is the best guess.
    Rough,
    /// It keeps its value, as in a map.
    Level,
}

/// NaN if any value is, since the run has then failed.
pub fn measure(statistic: Statistic, times: &[f64], values: &[f64], between: Between) -> f64 {
    match statistic {
        Statistic::At(time) => value_at(time, times, values, between),
        _ if values.iter().any(|value| value.is_nan()) => f64::NAN,
        Statistic::Peak => extreme(1.0, times, values, between).1,
        Statistic::PeakTime => extreme(1.0, times, values, between).0,
        Statistic::Trough => extreme(-1.0, times, values, between).1,
        Statistic::Area => {
            let height = |pair: &[f64]| match between {
                Between::Level => pair[0],
                _ => 0.5 * (pair[0] + pair[1]),
            };
            let stretches = times.windows(2).zip(values.windows(2));
            stretches
                .map(|(times, pair)| (times[1] - times[0]) * height(pair))
                .sum()
        }
    }
}

fn value_at(time: f64, times: &[f64], values: &[f64], between: Between) -> f64 {
    let margin = ROUNDING * (times[times.len() - 1] - times[0]);
    let next = times.partition_point(|&row| row <= time + margin);
    match next.checked_sub(1) {
        Some(row) if times[row] >= time - margin => values[row],
        Some(row) if next < times.len() && between == Between::Level => values[row],
        Some(row) if next < times.len() => {
            let share = (time - times[row]) / (times[next] - times[row]);
            values[row] + share * (values[next] - values[row])
        }
        _ => f64::NAN,
    }
}

/// The first time at which `sign` times the formula is greatest, and the formula's value there.
fn extreme(sign: f64, times: &[f64], values: &[f64], between: Between) -> (f64, f64) {
    let higher = |best: usize, row: usize| {
        if sign * values[row] > sign * values[best] {
            row
        } else {
            best
        }
    };
    let row = (0..values.len()).fold(0, higher);
    let on_row = (times[row], values[row]);
    if between != Between::Smooth || row == 0 || row + 1 == values.len() {
        return on_row;
    }
    let before = times[row] - times[row - 1];
    let after = times[row + 1] - times[row];
    let is_level = values[row + 1] == values[row];
    if is_level || before.max(after) >= MOST_UNEVEN * before.min(after) {
        return on_row;
    }
    let rise_to = |row: usize| (values[row] - values[row - 1]) / (times[row] - times[row - 1]);
    let bend_at =
        |row: usize| (rise_to(row + 1) - rise_to(row)) / (times[row + 1] - times[row - 1]);
    let bend = bend_at(row);
    let mut inner = [row - 1, row + 1]
        .into_iter()
        .filter(|it| (1..values.len() - 1).contains(it));
    if inner.any(|neighbour| bend_at(neighbour) / bend < LEAST_BEND) {
        return on_row;
    }
    // The vertex of the parabola through the three rows.
    let slope = rise_to(row) + bend * before;
    let shift = -0.5 * slope / bend;
    (times[row] + shift, values[row] + 0.5 * slope * shift)
}
