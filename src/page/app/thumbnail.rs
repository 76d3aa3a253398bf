//! The small picture on an example's card.

use isocline::plot::{self, Figure, FigureKind, Point, Shape};
use isocline::table::Tables;

/// The width and height of the view box.
const SIZE: [f64; 2] = [200.0, 60.0];
/// Room at each edge for the width of a stroke.
const MARGIN: f64 = 2.0;
/// More would be a tangle at this size.
const MOST_CURVES: usize = 3;
/// Any would do, since the curves are stretched to fit.
const LAYOUT_WIDTH: f64 = 600.0;
/// Keeps a flat curve from a division by zero.
const LEAST_SPAN: f64 = 1e-9;

pub fn view_box() -> String {
    format!("0 0 {} {}", SIZE[0], SIZE[1])
}

/// SVG paths through the first few series, stretched to fill the picture. Data stand in for a model not yet fitted, and
/// without data two states are drawn against each other.
pub fn paths(tables: &Tables) -> Vec<String> {
    let figures = plot::figures_of_preview(tables, &Default::default());
    let of_kind = |kind| figures.iter().find(|figure| figure.kind == kind);
    let phase = of_kind(FigureKind::Phase).filter(|_| !tables.contains_key("data"));
    let mut curves = phase
        .or(of_kind(FigureKind::Series))
        .map(curves)
        .unwrap_or_default();
    curves.truncate(MOST_CURVES);
    let [across, down] = [0, 1].map(|side| {
        let values = curves.iter().flatten().map(|point| point[side]);
        let low = values.clone().fold(f64::MAX, f64::min);
        let span = (values.fold(f64::MIN, f64::max) - low).max(LEAST_SPAN);
        move |value: f64| MARGIN + (SIZE[side] - 2.0 * MARGIN) * (value - low) / span
    });
    let step = |&[x, y]: &Point| format!(" {:.1},{:.1}", across(x), down(y));
    let path = |curve: &Vec<Point>| format!("M{}", curve.iter().map(step).collect::<String>());
    curves.iter().map(path).collect()
}

/// The figure's data, or else its model's lines, with all its panels laid over one another.
fn curves(figure: &Figure) -> Vec<Vec<Point>> {
    let layout = figure.layout(LAYOUT_WIDTH);
    let mut data = Vec::new();
    let mut model = Vec::new();
    for (panel, frame) in figure.panels.iter().zip(&layout.frames) {
        for mark in &panel.marks {
            let is_nullcline = figure.kind == FigureKind::Phase && mark.label.is_some();
            let (curves, points) = match &mark.shape {
                Shape::Line(points) if !is_nullcline => (&mut model, points),
                // A lone dot is a start or an equilibrium.
                Shape::Dots(points) if points.len() > 1 => (&mut data, points),
                _ => continue,
            };
            let pixels = points.iter().map(|&point| frame.pixel(point));
            let inside = pixels.filter(|&pixel| frame.holds(pixel));
            curves.push(
                inside
                    .map(|[x, y]| [x, (y - frame.top) / frame.height])
                    .collect(),
            );
        }
    }
    if data.is_empty() { model } else { data }
}
