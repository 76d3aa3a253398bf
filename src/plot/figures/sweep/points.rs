//! Curves and dot plots of a sweep, with each repeat faint behind their centre.

use super::measure::{Kind, Measure};
use super::table::Sweep;
use crate::plot::theme::SERIES_COLOURS;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Point, Shape};

/// With more, a colour would stand for three series.
const MOST_SERIES: usize = 2 * SERIES_COLOURS;
/// More rows than this would not fit a screen.
const MOST_CATEGORIES: usize = 30;
/// Enough to show a series' spread.
const MOST_REPEAT_DOTS: usize = 300;
/// The series of one category are spread over this share of its row, which keeps the rows apart.
const DODGE: f64 = 0.6;
/// A measure that spans more than this factor would hide its small values on a linear axis.
const LOG_AXIS_RATIO: f64 = 100.0;
/// From 0 to 1, with room for a dot at each end.
const SHARE_RANGE: [f64; 2] = [-0.05, 1.05];

pub fn curves(sweep: &Sweep, along: usize) -> Option<Figure> {
    let key = &sweep.keys[along];
    let x = key.numbers?;
    let series = sweep.group(0..sweep.rows, |key| key != along);
    let panel = |measure: &Measure| {
        let mut marks = Vec::new();
        for (index, (label, rows)) in series.iter().take(MOST_SERIES).enumerate() {
            let places = sweep.group(rows.iter().copied(), |key| key == along);
            let centres = places
                .values()
                .map(|rows| [x[rows[0]], measure.centre(rows)]);
            let mut centres: Vec<_> = centres.collect();
            centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
            let repeats = rows.iter().map(|&row| [x[row], measure.values[row]]);
            marks.extend(scattered(repeats.collect(), centres.clone(), index, label));
            marks.push(Shape::Line(centres).mark(Colour::Series(index)));
        }
        let x_axis = Axis {
            log: key.is_geometric(),
            ..Axis::new(key.name)
        };
        Panel::new(x_axis, axis(measure), marks)
    };
    figure(sweep, panel)
}

/// A row for each value of the first key, or of all the keys if there are not exactly two.
pub fn dots(sweep: &Sweep) -> Option<Figure> {
    let names_row = |key| key == 0 || sweep.keys.len() != 2;
    let mut categories = sweep.group(0..sweep.rows, names_row);
    categories.truncate(MOST_CATEGORIES);
    let series = sweep.group(0..sweep.rows, |key| !names_row(key));
    let y_axis = Axis {
        categories: categories.keys().cloned().collect(),
        bare: true,
        range: Some([0.5 - categories.len() as f64, 0.5]),
        ..Axis::default()
    };
    let panel = |measure: &Measure| {
        let mut marks = Vec::new();
        for (index, (label, rows)) in series.iter().take(MOST_SERIES).enumerate() {
            let offset = DODGE * ((index as f64 + 0.5) / series.len() as f64 - 0.5);
            let mut repeats = Vec::new();
            let mut centres = Vec::new();
            for (category, rows) in sweep.group(rows.iter().copied(), names_row) {
                let Some(place) = categories.get_index_of(&category) else {
                    continue;
                };
                let y = -(place as f64) - offset;
                repeats.extend(rows.iter().map(|&row| [measure.values[row], y]));
                centres.push([measure.centre(&rows), y]);
            }
            marks.extend(scattered(repeats, centres, index, label));
        }
        Panel::new(axis(measure), y_axis.clone(), marks)
    };
    figure(sweep, panel)
}

fn figure(sweep: &Sweep, panel: impl Fn(&Measure) -> Panel) -> Option<Figure> {
    let caption = sweep.caption("Faint dots are single runs.");
    let panels = sweep.measures.iter().map(panel).collect();
    Figure::new(
        FigureKind::Sweep,
        "Sweep",
        caption,
        Arrangement::Tiles,
        panels,
    )
}

fn scattered(repeats: Vec<Point>, centres: Vec<Point>, series: usize, label: &str) -> [Mark; 2] {
    let colour = Colour::Series(series);
    let repeats = spaced(repeats.len(), MOST_REPEAT_DOTS).map(|row| repeats[row]);
    let repeats = Shape::Dots(repeats.collect())
        .mark(colour)
        .weight(1.6, 0.25);
    let mut centres = Shape::Dots(centres).mark(colour).weight(3.3, 1.0);
    centres.label = (!label.is_empty()).then(|| label.to_owned());
    [repeats, centres]
}

fn axis(measure: &Measure) -> Axis {
    let is_wide = |[low, high]: [f64; 2]| low > 0.0 && high > LOG_AXIS_RATIO * low;
    Axis {
        // An error is near zero by chance, and a log axis would make much of that.
        log: measure.kind != Kind::Error && measure.extent().is_some_and(is_wide),
        range: (measure.kind == Kind::Covered).then_some(SHARE_RANGE),
        ..Axis::new(measure.name)
    }
}
