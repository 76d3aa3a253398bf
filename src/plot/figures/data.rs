//! The marks of the data: a dot for each value, and a triangle at the limit of each that is censored.

use super::curves::{Gaps, MOST_POINTS, data_dots, outline};
use super::read::scatter;
use crate::plot::thin::spaced;
use crate::plot::{Colour, Mark, Point, Shape};
use crate::table::{Censoring, Table};
use std::ops::Range;

/// More triangles than this along a limit merge into a bar.
const MOST_LIMITS: usize = 600;

/// A column against time. Nothing if the table lacks it.
pub fn over_time(data: Option<&Table>, name: &str, colour: Colour) -> Vec<Mark> {
    let marks = data.and_then(|data| part_over_time(data, name, 0..data.rows(), colour));
    marks.unwrap_or_default()
}

pub fn part_over_time(
    data: &Table,
    name: &str,
    rows: Range<usize>,
    colour: Colour,
) -> Option<Vec<Mark>> {
    let parted = Parted::new(data, [Some("time"), Some(name)], rows)?;
    let [time, values] = &parted.measured;
    let dots = Gaps::Kept.applied(outline(time, values, MOST_POINTS));
    Some(with_limits(data_dots(dots, colour), &parted.limits))
}

/// One column against another, or along the horizontal axis, with at most so many dots.
pub fn scattered(
    data: &Table,
    x: &str,
    y: Option<&str>,
    most: usize,
    colour: Colour,
) -> Option<Vec<Mark>> {
    let parted = Parted::new(data, [Some(x), y], 0..data.rows())?;
    let [x, y] = &parted.measured;
    Some(with_limits(
        data_dots(scatter(x, y, most), colour),
        &parted.limits,
    ))
}

/// A column's censored values alone, at one place along the horizontal axis.
pub fn limits_at(data: &Table, name: &str, x: f64, colour: Colour) -> Option<Mark> {
    let limits = Parted::new(data, [None, Some(name)], 0..data.rows())?.limits;
    let moved = limits
        .into_iter()
        .map(|([_, y], heading)| ([x, y], heading));
    triangles(&data_dots(Vec::new(), colour), &moved.collect::<Vec<_>>())
}

/// The dots, and any limits in their colour and size.
fn with_limits(dots: Mark, limits: &[(Point, Point)]) -> Vec<Mark> {
    let triangles = triangles(&dots, limits);
    [dots].into_iter().chain(triangles).collect()
}

pub fn triangles(like: &Mark, limits: &[(Point, Point)]) -> Option<Mark> {
    let shown = spaced(limits.len(), MOST_LIMITS).map(|index| limits[index]);
    (!limits.is_empty()).then(|| Mark {
        shape: Shape::Limits(shown.collect()),
        ..like.clone()
    })
}

pub fn labelled(marks: Vec<Mark>) -> Vec<Mark> {
    marks.into_iter().map(|mark| mark.label("data")).collect()
}

/// Some rows of two columns, with those that are censored in either set apart.
struct Parted {
    measured: [Vec<f64>; 2],
    limits: Vec<(Point, Point)>,
}

impl Parted {
    /// A column that is not named is all zeros.
    fn new(data: &Table, names: [Option<&str>; 2], rows: Range<usize>) -> Option<Self> {
        let column = |name: Option<&str>| name.map_or(Some(&[][..]), |name| data.numbers(name));
        let columns = [column(names[0])?, column(names[1])?];
        let signs = names.map(|name| data.signs(name?));
        let mut measured = [Vec::new(), Vec::new()];
        let mut limits = Vec::new();
        for row in rows {
            let place = columns.map(|values| values.get(row).copied().unwrap_or(0.0));
            let censorings = signs.map(|signs| Censoring::of_sign(&signs?[row]));
            if censorings == [None; 2] {
                measured[0].push(place[0]);
                measured[1].push(place[1]);
            } else {
                limits.push((
                    place,
                    censorings.map(|it| it.map_or(0.0, Censoring::direction)),
                ));
            }
        }
        Some(Self { measured, limits })
    }
}
