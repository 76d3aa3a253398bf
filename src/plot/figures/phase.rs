//! The phase plane of a model's first two states, over its portrait if it has one.

use super::series::{broken, centres, data_dots};
use super::{filled, scatter, stretches};
use crate::plot::figure::extent;
use crate::plot::smooth::smoothed;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, Ink, Mark, Panel, Shape};
use crate::table::{Table, Tables};
use std::borrow::Cow;

pub fn plane(tables: &Tables) -> Option<Figure> {
    let path = filled(tables, "forecast")
        .map(smoothed)
        .or(filled(tables, "trajectory").map(Cow::Borrowed))?;
    let mut states = centres(&path);
    let (x_name, x) = states.next()?;
    let (y_name, y) = states.next()?;
    let field = filled(tables, "field");
    let mut marks: Vec<_> = field.and_then(arrows).into_iter().collect();
    marks.extend(
        filled(tables, "nullclines")
            .and_then(nullclines)
            .unwrap_or_default(),
    );
    let time = path.numbers("time")?;
    let orbit = broken(
        spaced(time.len(), 6000)
            .map(|row| [time[row], x[row], y[row]])
            .collect(),
    );
    marks.push(
        Shape::Line(orbit.into_iter().map(|[_, x, y]| [x, y]).collect())
            .mark(Ink::Series(2))
            .weight(1.3, 0.9),
    );
    marks.push(
        Shape::Dots(vec![[x[0], y[0]]])
            .mark(Ink::Series(2))
            .weight(3.0, 1.0)
            .label("start"),
    );
    let orbits = filled(tables, "orbits").and_then(|orbits| points(orbits, 20_000));
    marks.extend(orbits.map(|orbits| {
        Shape::Line(orbits)
            .mark(Ink::Series(3))
            .weight(1.3, 0.9)
            .backdrop()
    }));
    let data =
        filled(tables, "data").and_then(|data| data.numbers(x_name).zip(data.numbers(y_name)));
    marks.extend(data.map(|(x, y)| data_dots(scatter(x, y, 1500), Ink::Text).label("data")));
    let found = filled(tables, "equilibria");
    marks.extend(found.and_then(equilibria).unwrap_or_default());

    let axis = |label, column| {
        Axis::new(label)
            .over(field.and_then(|field| extent(field.numbers(column)?.iter().copied())))
    };
    let panel = Panel::new(axis(x_name, "x"), axis(y_name, "y"), marks);
    let caption = match field {
        Some(_) => {
            "Circles are equilibria: filled if stable, hollow if not. Click to start an orbit."
                .into()
        }
        None => format!("The path of {y_name} against {x_name}."),
    };
    Figure::new("Phase plane", caption, Arrangement::Tiles, vec![panel])
}

fn points(table: &Table, most: usize) -> Option<Vec<[f64; 2]>> {
    Some(scatter(table.numbers("x")?, table.numbers("y")?, most))
}

fn arrows(field: &Table) -> Option<Mark> {
    let headings = scatter(field.numbers("dx")?, field.numbers("dy")?, 1000);
    Some(
        Shape::Arrows(points(field, 1000)?.into_iter().zip(headings).collect())
            .mark(Ink::Muted)
            .weight(1.0, 0.4),
    )
}

fn nullclines(table: &Table) -> Option<Vec<Mark>> {
    let states = table.text("state")?;
    let points = points(table, usize::MAX)?;
    let lines = stretches(states)
        .into_iter()
        .enumerate()
        .map(|(index, rows)| {
            let label = format!("{}′ = 0", states[rows.start]);
            Shape::Line(points[rows].to_vec())
                .mark(Ink::Series(index))
                .weight(1.1, 0.75)
                .label(label)
        });
    Some(lines.collect())
}

fn equilibria(table: &Table) -> Option<Vec<Mark>> {
    let marks = points(table, 50)?
        .into_iter()
        .zip(table.text("kind")?)
        .flat_map(|(point, kind)| {
            let ink = if kind == "stable" {
                Ink::Text
            } else {
                Ink::Paper
            };
            [
                Shape::Dots(vec![point]).mark(ink),
                Shape::Rings(vec![point]).mark(Ink::Text),
            ]
            .map(|mark| mark.weight(3.8, 1.0))
        });
    Some(marks.collect())
}
