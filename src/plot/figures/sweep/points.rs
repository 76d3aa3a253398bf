//! Curves and dot plots of a sweep, with each repeat faint behind their centre.

use super::colours::{Look, colours};
use super::measure::{Kind, Measure};
use super::table::Sweep;
use crate::math::with_separators;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, FigureKind, Mark, Panel, Point, Shape};

/// More rows than this would take several screens.
const MOST_CATEGORIES: usize = 64;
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
    let (looks, legend) = colours(series.len());
    let panel = |measure: &Measure| {
        let mut marks = Vec::new();
        for ((label, rows), look) in series.iter().zip(&looks) {
            let places = sweep.group(rows.iter().copied(), |key| key == along);
            let centres = places
                .values()
                .map(|rows| [x[rows[0]], measure.centre(rows)]);
            let mut centres: Vec<_> = centres.collect();
            centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
            let repeats = rows.iter().map(|&row| [x[row], measure.values[row]]);
            marks.extend(scattered(repeats.collect(), centres.clone(), look, label));
            marks.push(Shape::Line(centres).mark(look.colour));
        }
        let x_axis = Axis {
            log: key.is_geometric(),
            ..Axis::new(key.name)
        };
        Panel::new(x_axis, axis(measure), marks)
    };
    figure(sweep, legend, panel)
}

/// A row for each value of the first key, or of all the keys if there are not exactly two.
pub fn dots(sweep: &Sweep) -> Option<Figure> {
    let names_row = |key| key == 0 || sweep.keys.len() != 2;
    let mut categories = sweep.group(0..sweep.rows, names_row);
    let all = categories.len();
    categories.truncate(MOST_CATEGORIES);
    let series = sweep.group(0..sweep.rows, |key| !names_row(key));
    let (looks, legend) = colours(series.len());
    let y_axis = Axis {
        categories: categories.keys().cloned().collect(),
        bare: true,
        range: Some([0.5 - categories.len() as f64, 0.5]),
        ..Axis::default()
    };
    let panel = |measure: &Measure| {
        let mut marks = Vec::new();
        for (index, (label, rows)) in series.iter().enumerate() {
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
            marks.extend(scattered(repeats, centres, &looks[index], label));
        }
        Panel::new(axis(measure), y_axis.clone(), marks)
    };
    let figure = figure(sweep, legend, panel)?;
    Some(match all {
        ..=MOST_CATEGORIES => figure,
        _ => figure.omitting(format!(
            "Only the first {MOST_CATEGORIES} of {} rows are drawn. The table has them all.",
            with_separators(all)
        )),
    })
}

fn figure(sweep: &Sweep, legend: &str, panel: impl Fn(&Measure) -> Panel) -> Option<Figure> {
    let caption = sweep.caption(&format!("Faint dots are single runs.{legend}"));
    let panels = sweep.measures.iter().map(panel).collect();
    Figure::new(
        FigureKind::Sweep,
        "Sweep",
        caption,
        Arrangement::Tiles,
        panels,
    )
    .map(|figure| sweep.noted(figure))
}

fn scattered(repeats: Vec<Point>, centres: Vec<Point>, look: &Look, label: &str) -> [Mark; 2] {
    let colour = look.colour;
    let repeats = spaced(repeats.len(), MOST_REPEAT_DOTS).map(|row| repeats[row]);
    let repeats = Shape::Dots(repeats.collect())
        .mark(colour)
        .weight(1.6, 0.25);
    let centres = Shape::Dots(centres).mark(colour).weight(3.3, 1.0);
    [repeats, look.labelled(centres, label)]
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
