//! The phase plane of a model's first two states.

use super::series::{centres, data_dots};
use super::{filled, scatter};
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Shape};
use crate::table::Tables;

pub fn plane(tables: &Tables) -> Option<Figure> {
    let path = filled(tables, "forecast").or(filled(tables, "trajectory"))?;
    let mut states = centres(path);
    let ((x_name, x), (y_name, y)) = (states.next()?, states.next()?);
    let mut marks = vec![
        Shape::Line(scatter(x, y, 6000)).mark(Ink::Series(0)).weight(1.4, 0.9).label("orbit"),
        Shape::Rings(vec![[x[0], y[0]]]).mark(Ink::Series(0)).weight(4.0, 1.0).label("start"),
    ];
    let data = filled(tables, "data").and_then(|data| data.numbers(x_name).zip(data.numbers(y_name)));
    marks.extend(data.map(|(x, y)| data_dots(scatter(x, y, 1500), Ink::Text).label("data")));
    let panel = Panel::new(Axis::new(x_name), Axis::new(y_name), marks);
    Figure::new("Phase plane", format!("The path of {y_name} against {x_name}."), Arrangement::Tiles, vec![panel])
}
