//! Curves and dot plots of a sweep, with each repeat faint behind their centre.

use super::{Measure, Sweep};
use crate::plot::figure::extent;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, Ink, Mark, Panel, Point, Shape};

const MOST_SERIES: usize = 14;
const MOST_CATEGORIES: usize = 30;

pub fn curves(sweep: &Sweep, along: usize) -> Option<Figure> {
    let (key, series) = (
        &sweep.keys[along],
        sweep.group(0..sweep.rows, |key| key != along),
    );
    let x = key.numbers?;
    let panels = sweep.measures.iter().map(|measure| {
        let marks =
            series
                .iter()
                .take(MOST_SERIES)
                .enumerate()
                .flat_map(|(index, (label, rows))| {
                    let places = sweep.group(rows.iter().copied(), |key| key == along);
                    let mut centres: Vec<_> = places
                        .values()
                        .map(|rows| [x[rows[0]], measure.centre(rows)])
                        .collect();
                    centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
                    let line = Shape::Line(centres.clone()).mark(Ink::Series(index));
                    let repeats = rows
                        .iter()
                        .map(|&row| [x[row], measure.values[row]])
                        .collect();
                    scattered(repeats, centres, index, label)
                        .into_iter()
                        .chain([line])
                });
        Panel::new(
            Axis {
                log: key.is_geometric(),
                ..Axis::new(key.name)
            },
            axis(measure),
            marks.collect(),
        )
    });
    Figure::new(
        "Sweep",
        sweep.caption("Faint dots are single runs."),
        Arrangement::Tiles,
        panels.collect(),
    )
}

/// A row for each value of the first key, or of all the keys if there are not exactly two.
pub fn dots(sweep: &Sweep) -> Option<Figure> {
    let names_row = |key| key == 0 || sweep.keys.len() != 2;
    let mut categories = sweep.group(0..sweep.rows, names_row);
    let series = sweep.group(0..sweep.rows, |key| !names_row(key));
    categories.truncate(MOST_CATEGORIES);
    let panels = sweep.measures.iter().map(|measure| {
        let marks =
            series
                .iter()
                .take(MOST_SERIES)
                .enumerate()
                .flat_map(|(index, (label, rows))| {
                    let mut repeats = Vec::new();
                    let mut centres = Vec::new();
                    for (category, rows) in sweep.group(rows.iter().copied(), names_row) {
                        let Some(place) = categories.get_index_of(&category) else {
                            continue;
                        };
                        let y = -(place as f64)
                            - 0.6 * ((index as f64 + 0.5) / series.len() as f64 - 0.5);
                        repeats.extend(rows.iter().map(|&row| [measure.values[row], y]));
                        centres.push([measure.centre(&rows), y]);
                    }
                    scattered(repeats, centres, index, label)
                });
        let rows = Axis::default().over(Some([0.5 - categories.len() as f64, 0.5]));
        Panel::new(
            axis(measure),
            Axis {
                categories: categories.keys().cloned().collect(),
                bare: true,
                ..rows
            },
            marks.collect(),
        )
    });
    Figure::new(
        "Sweep",
        sweep.caption("Faint dots are single runs."),
        Arrangement::Tiles,
        panels.collect(),
    )
}

fn scattered(repeats: Vec<Point>, centres: Vec<Point>, series: usize, label: &str) -> [Mark; 2] {
    let ink = Ink::Series(series);
    let repeats = spaced(repeats.len(), 300).map(|row| repeats[row]).collect();
    let label = Some(label.to_owned()).filter(|label| !label.is_empty());
    [
        Shape::Dots(repeats).mark(ink).weight(1.6, 0.25),
        Mark {
            label,
            ..Shape::Dots(centres).mark(ink).weight(3.3, 1.0)
        },
    ]
}

fn axis(measure: &Measure) -> Axis {
    let log = extent(measure.values.iter().copied())
        .is_some_and(|[low, high]| low > 0.0 && high > 100.0 * low);
    Axis {
        log: log && !measure.name.ends_with("_error"),
        ..Axis::new(measure.name)
    }
    .over(measure.name.ends_with("_covered").then_some([-0.05, 1.05]))
}
