//! A sweep's measures against its keys: maps over two numbers, curves along one, and otherwise dots by category.

use super::table::Sweep;
use super::{maps, points};
use crate::plot::Figure;
use crate::table::Tables;

/// With more, there would be a curve for every few cases.
const MOST_NUMERIC_KEYS_FOR_CURVES: usize = 3;
/// Two values make no curve.
const FEWEST_LEVELS_FOR_CURVES: usize = 3;

pub fn overview(tables: &Tables) -> Option<Figure> {
    let sweep = Sweep::read(tables)?;
    if let Some(plane) = sweep.plane() {
        return maps::levels(&sweep, plane);
    }
    match key_for_curves(&sweep) {
        Some(key) => points::curves(&sweep, key),
        None => points::dots(&sweep),
    }
}

/// The first of the numeric keys that have the most values.
fn key_for_curves(sweep: &Sweep) -> Option<usize> {
    let numeric = sweep.numeric_keys();
    let levels = |key: &usize| sweep.keys[*key].levels.len();
    let finest = numeric.iter().copied().rev().max_by_key(levels)?;
    let suits = numeric.len() <= MOST_NUMERIC_KEYS_FOR_CURVES
        && levels(&finest) >= FEWEST_LEVELS_FOR_CURVES;
    suits.then_some(finest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plot::{Colour, Shape};
    use crate::table::Table;

    fn sweep(keys: Table, measure: &str, values: &[f64]) -> Tables {
        let rows = keys
            .with_numbers("repeat", vec![1.0; values.len()])
            .with_text("status", vec!["ok"; values.len()]);
        [(
            "sweep".into(),
            rows.with_numbers(measure, values.iter().copied()),
        )]
        .into()
    }

    #[test]
    fn a_curve_takes_the_median_of_shuffled_repeats() {
        let keys = || Table::new().with_numbers("learn.train", [0.9, 0.3, 0.5, 0.3, 0.9, 0.3, 0.9]);
        let line = |measure, values| {
            let marks = overview(&sweep(keys(), measure, values))
                .unwrap()
                .panels
                .remove(0)
                .marks;
            marks
                .into_iter()
                .find_map(|mark| {
                    if let Shape::Line(points) = mark.shape {
                        Some(points)
                    } else {
                        None
                    }
                })
                .unwrap()
        };
        assert_eq!(
            line("rmse", &[1.0, 4.0, 3.0, 900.0, 1.0, 5.0, 2.0]),
            [[0.3, 5.0], [0.5, 3.0], [0.9, 1.0]]
        );
        assert!(
            line(
                "breakdown_time",
                &[f64::NAN, 4.0, 3.0, 4.0, f64::NAN, 4.0, 2.0]
            )[2][1]
                .is_nan()
        );
    }

    #[test]
    fn a_state_named_like_a_measure_is_still_averaged() {
        let keys = || Table::new().with_numbers("model.k", [1.0, 1.0, 1.0, 2.0, 3.0]);
        for column in ["breakdown_mean", "rmse_mean", "x_mean"] {
            let figure = overview(&sweep(keys(), column, &[1.0, 2.0, 9.0, 5.0, 6.0])).unwrap();
            let means = Shape::Line(vec![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]);
            assert_eq!(figure.panels[0].marks[2].shape, means, "{column}");
        }
    }

    #[test]
    fn every_series_has_a_line_and_a_colour_of_its_own() {
        let rows =
            (0..40 * 41).flat_map(|row| [libm::exp2(f64::from(row % 41)), f64::from(row / 41)]);
        let keys = Table::from_rows(&["model.a", "model.b"], &rows.collect::<Vec<_>>());
        let values: Vec<_> = (0..40 * 41).map(f64::from).collect();
        let figure = overview(&sweep(keys, "x_mean", &values)).unwrap();
        let marks = figure.panels[0].marks.iter();
        let lines = marks.filter(|mark| matches!(mark.shape, Shape::Line(_)));
        let mut colours: Vec<_> = lines.map(|line| line.colour).collect();
        colours.dedup();
        assert_eq!(colours.len(), 40);
        assert!(colours.iter().all(|it| matches!(it, Colour::Level(_))));
        assert!(figure.caption.contains("the legend names only some"));
    }

    #[test]
    fn rows_and_measures_that_are_not_drawn_are_named() {
        let keys = Table::new().with_text("variant", (0..70).map(|row| row.to_string()));
        let mut tables = sweep(keys, "flat_mean", &[1.0; 70]);
        for state in 0..13 {
            let table = tables[0].clone();
            tables[0] = table.with_numbers(&format!("x{state}_mean"), (0..70).map(f64::from));
        }
        let said = overview(&tables).unwrap().omissions.join(" ");
        for part in [
            "not drawn: flat_mean.",
            "room: x12_mean.",
            "first 64 of 70 rows",
        ] {
            assert!(said.contains(part), "{said}");
        }
    }

    #[test]
    fn two_variants_over_two_truths_have_a_difference_map() {
        let keys = Table::from_rows(
            &["data.truth.m", "data.truth.h"],
            &[1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 1.0, 1.0],
        );
        let tables = sweep(
            keys.with_text("variant", ["a", "a", "b", "b"]),
            "m_error",
            &[1.0, 2.0, 1.0, 3.0],
        );
        assert_eq!(overview(&tables).unwrap().panels.len(), 2);
        let Shape::Cells(cells) = &maps::differences(&tables).unwrap().panels[0].marks[0].shape
        else {
            panic!("no cells")
        };
        assert_eq!(
            cells.iter().map(|cell| cell.2).collect::<Vec<_>>(),
            [Colour::Signed(-1.0), Colour::Signed(0.5)]
        );
    }
}
