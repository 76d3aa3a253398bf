//! The runs of a sweep under Simulate: against time, and in the phase plane.

use super::colours::colours;
use super::multiples::{Cases, cases, counted, on_the_same_axes, panels};
use crate::appearance::Appearance;
use crate::plot::figures::curves::{Gaps, MOST_SERIES, against_time, curve, outline};
use crate::plot::figures::data::{labelled, over_time};
use crate::plot::figures::naming::observed_name;
use crate::plot::figures::read::{quantities, timed};
use crate::plot::figures::selection::Selection;
use crate::plot::figures::{phase, series};
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;

/// Dots this small leave a small panel's lines in view.
const LARGEST_DOT: f64 = 1.6;
/// Of one series in a small panel: several for each pixel across it.
const MOST_POINTS: usize = 1000;

/// All the cases over each other, unless each has data of its own.
pub fn series(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let cases = cases(tables, &["trajectory", "data"]);
    let first = cases.values().next()?;
    let has_own_data = |case: &Tables| timed(case, "data") != timed(first, "data");
    let figure = if !cases.values().any(has_own_data) {
        overlaid(&cases, appearance)?
    } else if quantities(&first["trajectory"]).count() > 1 {
        side_by_side(
            &cases,
            FigureKind::CaseSeries,
            "Each case over time",
            appearance,
        )?
    } else {
        // That is the figure of orbits, when there is no plane to draw them in.
        return None;
    };
    Some(counted(figure, &cases, tables))
}

pub fn orbits(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let cases = cases(tables, &["trajectory", "data", "orbit"]);
    let title = "Each case's run";
    let figure = in_the_plane(&cases, title)
        .or_else(|| side_by_side(&cases, FigureKind::CaseOrbits, title, appearance))?;
    Some(counted(figure, &cases, tables))
}

/// The states of any of the cases, whose models may differ.
fn states(cases: &Cases, kind: FigureKind, appearance: &Appearance) -> Selection {
    let columns = cases
        .values()
        .flat_map(|case| quantities(&case["trajectory"]));
    Selection::new(
        columns.map(|(name, _)| name),
        &appearance.options(kind),
        MOST_SERIES,
    )
}

/// A panel for each state, and a line for each case.
fn overlaid(cases: &Cases, appearance: &Appearance) -> Option<Figure> {
    let selection = states(cases, FigureKind::CaseSeries, appearance);
    let (colours, key) = colours(cases.len());
    let first = cases.values().next()?;
    let panel = |(_, name): (usize, &str)| {
        let lines = cases
            .iter()
            .zip(&colours)
            .filter_map(|((label, case), look)| {
                let line = Shape::Line(curve(&case["trajectory"], name)?);
                Some(look.labelled(line.mark(look.colour), label))
            });
        let data = timed(first, "data").filter(|_| observed_name(first, name) == name);
        let dots = labelled(over_time(data, name, Colour::Text));
        against_time(name, lines.chain(dots).collect())
    };
    let figure = Figure::new(
        FigureKind::CaseSeries,
        "The cases over time",
        format!("One line a case.{key}"),
        Arrangement::Stack,
        selection.shown().map(panel).collect(),
    )?;
    Some(selection.noted(figure))
}

/// A panel for each case, with all its series together.
fn side_by_side(
    cases: &Cases,
    kind: FigureKind,
    title: &str,
    appearance: &Appearance,
) -> Option<Figure> {
    let selection = states(cases, kind, appearance);
    let options = appearance.options(kind);
    let panels = panels(cases, |case| {
        let own = series::trajectory(case, &Appearance::together(FigureKind::Series))?.panels;
        let mut names: Vec<_> = own.iter().flat_map(|it| it.y.names.clone()).collect();
        names.retain(|name| !options.hides(name) || selection.place(name).is_some());
        let mut marks: Vec<_> = own.into_iter().flat_map(|panel| panel.marks).collect();
        marks.retain(|mark| mark.label.as_ref().is_some_and(|it| names.contains(it)));
        for mark in &mut marks {
            if let Shape::Dots(points) | Shape::Line(points) = &mut mark.shape {
                let (times, values): (Vec<_>, Vec<_>) = points.iter().map(|&[t, x]| (t, x)).unzip();
                *points = Gaps::Kept.applied(outline(&times, &values, MOST_POINTS));
            }
        }
        Some(with_small_dots(Panel {
            y: Axis::shared(names),
            ..against_time("", marks)
        }))
    });
    let panels = on_the_same_axes(panels);
    let figure = Figure::new(kind, title, caption(cases), Arrangement::Strips, panels)?;
    Some(selection.noted(figure))
}

fn in_the_plane(cases: &Cases, title: &str) -> Option<Figure> {
    let panels = panels(cases, |case| {
        let mut case = case.clone();
        if let Some(orbit) = case.shift_remove("orbit") {
            case.insert("path".into(), orbit);
        }
        let mut plane = phase::plane(&case, &Appearance::default())?;
        plane.panels.pop().map(with_small_dots)
    });
    let caption = format!("The first two states. {}", caption(cases));
    let panels = on_the_same_axes(panels);
    let figure = Figure::new(
        FigureKind::CaseOrbits,
        title,
        caption,
        Arrangement::Strips,
        panels,
    )?;
    Some(
        match cases.values().any(|case| case.contains_key("orbit")) {
            true => figure.omitting("Of an orbit with very many turns, only the first are drawn."),
            false => figure,
        },
    )
}

fn caption(cases: &Cases) -> &'static str {
    match cases.values().any(|case| timed(case, "data").is_some()) {
        true => "All on the same axes. Lines are the run, and dots the data.",
        false => "All on the same axes.",
    }
}

fn with_small_dots(mut panel: Panel) -> Panel {
    for mark in &mut panel.marks {
        if matches!(&mark.shape, Shape::Dots(points) if points.len() > 1) {
            mark.size = mark.size.min(LARGEST_DOT);
        }
    }
    panel
}
