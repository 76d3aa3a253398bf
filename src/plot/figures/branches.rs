//! A bifurcation diagram, and the chance of each regime along it.

use super::curves::{MOST_SERIES, time_span};
use super::read::{centres, equal_ranges, filled, quantities};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Shape};
use crate::table::{Table, Tables};

/// More states than this are tiled.
const MOST_STACKED: usize = 3;
/// The kinds of point, in the order of their colours, which follow those of equilibria and cycles.
const POINTS: [(&str, &str); 4] = [
    ("hopf", "Hopf point"),
    ("fold", "fold"),
    ("branch", "branch point"),
    ("flip", "flip"),
];
const EQUILIBRIA: Colour = Colour::Series(0);
const CYCLES: Colour = Colour::Series(1);
/// Light enough for the branches to show through.
const INTERVAL_OPACITY: f64 = 0.1;

pub fn diagram(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let table = filled(tables, "branches")?;
    let mut columns = centres(table);
    let (varied, values) = columns.next()?;
    let selection = Selection::new(
        columns.map(|(name, _)| name),
        &appearance.options(FigureKind::Branches),
        MOST_SERIES,
    );
    let panel = |(_, state): (usize, &str)| {
        let mut marks = branches(table, values, state)?;
        marks.extend(points(tables).unwrap_or_default());
        Some(Panel::new(Axis::new(varied), Axis::new(state), marks))
    };
    let panels: Vec<_> = selection.shown().filter_map(panel).collect();
    let arrangement = if panels.len() > MOST_STACKED {
        Arrangement::Strips
    } else {
        Arrangement::Stack
    };
    let mut caption = "Lines are equilibria, solid where they are stable. The band is the range of a run that never settles.".to_string();
    if tables.contains_key("regimes") {
        caption +=
            " Both are at the posterior's medians. Each upright line has its 95% interval shaded.";
    }
    Some(selection.noted(Figure::new(
        FigureKind::Branches,
        "Bifurcation diagram",
        caption,
        arrangement,
        panels,
    )?))
}

fn branches(table: &Table, values: &[f64], state: &str) -> Option<Vec<Mark>> {
    let [own, low, high] =
        ["", "_low", "_high"].map(|suffix| table.numbers(&format!("{state}{suffix}")));
    let (own, low, high) = (own?, low?, high?);
    let text = |name: &str| table.text(name).or(table.text(&format!(".{name}")));
    let (kinds, stabilities) = (text("kind")?, text("stability")?);
    let keys: Vec<_> = table.numbers(".branch")?.iter().zip(stabilities).collect();
    let mut marks = Vec::new();
    for rows in equal_ranges(&keys) {
        let line = rows.clone().map(|row| [values[row], own[row]]).collect();
        marks.extend(
            match (&kinds[rows.start][..], &stabilities[rows.start][..]) {
                ("cycle", _) => Some(
                    Shape::Band(rows.map(|row| [values[row], low[row], high[row]]).collect())
                        .mark(CYCLES)
                        .label("range of cycles"),
                ),
                ("equilibrium", "stable") => {
                    Some(Shape::Line(line).mark(EQUILIBRIA).label("stable"))
                }
                ("equilibrium", other) => Some(
                    Shape::Dashes(line)
                        .mark(EQUILIBRIA)
                        .weight(1.2, 0.8)
                        .label(other),
                ),
                (_, "stable") => Some(Shape::Line(line).mark(CYCLES).label("stable orbit")),
                _ => None,
            },
        );
    }
    marks.sort_by_key(|mark| !matches!(mark.shape, Shape::Band(_)));
    Some(marks)
}

/// An upright line at each bifurcation, within its interval if it has one.
fn points(tables: &Tables) -> Option<Vec<Mark>> {
    let table = filled(tables, "bifurcations")?;
    let ends = table
        .numbers("low")
        .zip(table.numbers("high"))
        .filter(|_| tables.contains_key("regimes"));
    let mut marks = Vec::new();
    for (row, (kind, &value)) in table
        .text("kind")?
        .iter()
        .zip(table.numbers("value")?)
        .enumerate()
    {
        let place = POINTS.iter().position(|it| it.0 == kind)?;
        let colour = Colour::Series(2 + place);
        if let Some((low, high)) = ends {
            marks.push(
                time_span([low[row], high[row]])
                    .mark(colour)
                    .weight(1.0, INTERVAL_OPACITY)
                    .backdrop(),
            );
        }
        marks.push(Shape::Vertical(value).mark(colour).label(POINTS[place].1));
    }
    Some(marks)
}

pub fn regimes(tables: &Tables) -> Option<Figure> {
    let mut columns = quantities(filled(tables, "regimes")?);
    let (varied, values) = columns.next()?;
    let line = |(index, (regime, chances)): (usize, (&str, &[f64]))| {
        let points = values
            .iter()
            .zip(chances)
            .map(|(&value, &chance)| [value, chance]);
        Shape::Line(points.collect())
            .mark(Colour::Series(index))
            .label(regime)
    };
    let mut marks: Vec<_> = columns.enumerate().map(line).collect();
    marks.push(Shape::Horizontal(0.0).mark(Colour::Faint));
    let panel = Panel::new(Axis::new(varied), Axis::new("chance"), marks);
    let caption = "The share of the draws in which the model settles in each way. It is cycling where no equilibrium is stable.";
    Figure::new(
        FigureKind::Regimes,
        "The chance of each regime",
        caption,
        Arrangement::Stack,
        vec![panel],
    )
}
