//! The phase plane of a model's first two states, over its portrait if it has one.

use super::curves::split_at_restarts;
use super::data::{labelled, scattered};
use super::naming::observed_name;
use super::read::{self, equal_ranges, filled, one_run, scatter};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::math::{significant, visible_steps};
use crate::plot::figure::{MOST_CLOUD_DOTS, extent};
use crate::plot::smooth::smoothed;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Point, Shape};
use crate::table::{Table, Tables};
use std::borrow::Cow;

/// An orbit with no more rows is drawn through each, so that the dot which runs along it keeps time.
const FEW_ORBIT_POINTS: usize = 6000;
/// Enough for a thousand turns. Of a longer orbit, only the beginning is drawn: leaving out rows would cut its corners.
const MOST_ORBIT_POINTS: usize = 30_000;
/// For the several orbits that the user has started, together.
const MOST_CLICKED_POINTS: usize = 20_000;
/// More would overlap in a tile.
const MOST_ARROWS: usize = 1000;
/// More would merge into a line.
const MOST_EQUILIBRIA: usize = 50;
/// The `kind` of an equilibrium that attracts.
const STABLE: &str = "stable";
const ORBIT: Colour = Colour::Series(2);
const CLICKED_ORBITS: Colour = Colour::Series(3);

pub fn plane(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let forecast = filled(tables, "forecast").map(smoothed);
    let path = forecast.or(one_run(tables).map(Cow::Borrowed))?;
    let all: Vec<_> = read::states(&path).collect();
    let mut options = appearance.options(FigureKind::Phase);
    if all.iter().filter(|(name, _)| !options.hides(name)).count() < 2 {
        options.hide.clear();
    }
    let selection = Selection::new(all.iter().map(|(name, _)| *name), &options, 2);
    let states: Vec<_> = selection.shown().map(|(index, _)| all[index]).collect();
    let [(x_name, x), (y_name, y)] = states.try_into().ok()?;
    let field = filled(tables, "field");

    let mut marks: Vec<_> = field.and_then(arrows).into_iter().collect();
    marks.extend(
        filled(tables, "nullclines")
            .and_then(nullclines)
            .unwrap_or_default(),
    );
    let time = path.numbers("time")?;
    let mut rows = match time.len() {
        ..=FEW_ORBIT_POINTS => (0..time.len()).collect(),
        _ => visible_steps(x, y),
    };
    let cut_at = rows.get(MOST_ORBIT_POINTS).map(|&row| time[row]);
    rows.truncate(MOST_ORBIT_POINTS);
    marks.extend(orbit(&rows, time, x, y));
    marks.extend(filled(tables, "orbits").and_then(clicked_orbits));
    if let Some(data) = filled(tables, "data")
        && [x_name, y_name]
            .iter()
            .all(|name| observed_name(tables, name) == *name)
        && let Some(dots) = scattered(data, x_name, Some(y_name), MOST_CLOUD_DOTS, Colour::Text)
    {
        marks.extend(labelled(dots));
    }
    marks.extend(
        filled(tables, "equilibria")
            .and_then(equilibria)
            .unwrap_or_default(),
    );

    let covered = |column| extent(field?.numbers(column)?.iter().copied());
    let x_axis = Axis::new(x_name).over(covered("x"));
    let y_axis = Axis::new(y_name).over(covered("y"));
    let caption = match field {
        Some(_) => {
            "Circles are equilibria: filled if stable, hollow if not. Click to start an orbit."
                .into()
        }
        None => format!("The path of {y_name} against {x_name}."),
    };
    let panels = vec![Panel::new(x_axis, y_axis, marks)];
    let mut figure = Figure::new(
        FigureKind::Phase,
        "Phase plane",
        caption,
        Arrangement::Tiles,
        panels,
    )?;
    if cut_at.is_some() && path.groups().is_some() {
        figure = figure.omitting("Only the paths of the first replicates are drawn.");
    } else if let Some(time) = cut_at {
        let time = significant(time, 4);
        figure = figure.omitting(format!("The path is drawn only until t = {time}."));
    }
    // With only two states, there is no choice to offer.
    Some(match all.len() {
        2 => figure,
        _ => selection.noted(figure),
    })
}

/// The path, and a dot at its start.
fn orbit(rows: &[usize], time: &[f64], x: &[f64], y: &[f64]) -> [Mark; 2] {
    let rows = rows.iter().map(|&row| [time[row], x[row], y[row]]);
    let points = split_at_restarts(rows.collect())
        .into_iter()
        .map(|[_, x, y]| [x, y]);
    let line = Shape::Line(points.collect()).mark(ORBIT).weight(1.3, 0.9);
    let start = Shape::Dots(vec![[x[0], y[0]]]).mark(ORBIT).weight(3.0, 1.0);
    [line, start.label("start")]
}

fn clicked_orbits(table: &Table) -> Option<Mark> {
    let line = Shape::Line(points(table, MOST_CLICKED_POINTS)?);
    Some(line.mark(CLICKED_ORBITS).weight(1.3, 0.9).backdrop())
}

fn points(table: &Table, most: usize) -> Option<Vec<Point>> {
    Some(scatter(table.numbers("x")?, table.numbers("y")?, most))
}

fn arrows(field: &Table) -> Option<Mark> {
    let places = points(field, MOST_ARROWS)?;
    let directions = scatter(field.numbers("dx")?, field.numbers("dy")?, MOST_ARROWS);
    let arrows = Shape::Arrows(places.into_iter().zip(directions).collect());
    Some(arrows.mark(Colour::Muted).weight(1.0, 0.4))
}

fn nullclines(table: &Table) -> Option<Vec<Mark>> {
    let states = table.text("state")?;
    let points = points(table, usize::MAX)?;
    let mut lines = Vec::new();
    for (index, rows) in equal_ranges(states).into_iter().enumerate() {
        let label = format!("{}′ = 0", states[rows.start]);
        let line = Shape::Line(points[rows].to_vec()).mark(Colour::Series(index));
        lines.push(line.weight(1.1, 0.75).label(label));
    }
    Some(lines)
}

fn equilibria(table: &Table) -> Option<Vec<Mark>> {
    let mut marks = Vec::new();
    for (point, kind) in points(table, MOST_EQUILIBRIA)?
        .into_iter()
        .zip(table.text("kind")?)
    {
        let fill = if kind == STABLE {
            Colour::Text
        } else {
            Colour::Background
        };
        marks.push(Shape::Dots(vec![point]).mark(fill).weight(3.8, 1.0));
        marks.push(
            Shape::Rings(vec![point])
                .mark(Colour::Text)
                .weight(3.8, 1.0),
        );
    }
    Some(marks)
}
