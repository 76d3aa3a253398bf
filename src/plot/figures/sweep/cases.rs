//! Small multiples: for each case of a sweep, the figure that it would have had alone, in one panel.

use super::multiples::{cases, counted, panels};
use crate::appearance::Appearance;
use crate::plot::figure::extent;
use crate::plot::figures::read::centres;
use crate::plot::figures::{bands, loss, posterior};
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;
use indexmap::IndexSet;

/// More states than this would crowd a strip.
const MOST_FORECAST_STATES: usize = 3;
/// The room for a forecast to stray below and above the data, as shares of their span.
const FORECAST_MARGINS: [f64; 2] = [0.15, 0.25];

pub fn forecasts(tables: &Tables) -> Option<Figure> {
    let cases = cases(tables, &["forecast", "data", "training"]);
    let caption = "The first repeat of each.";
    let mut figure = Figure::new(
        FigureKind::CaseForecasts,
        "Each case's forecast",
        caption,
        Arrangement::Strips,
        panels(&cases, forecast),
    )?;
    let has_more = |case: &Tables| centres(&case["forecast"]).count() > MOST_FORECAST_STATES;
    if cases.values().any(has_more) {
        figure = figure.omitting(format!(
            "Only the first {MOST_FORECAST_STATES} states are drawn."
        ));
    }
    Some(counted(figure, &cases, tables))
}

/// The first few states of a case's forecast, together.
fn forecast(case: &Tables) -> Option<Panel> {
    let together = &Appearance::together(FigureKind::Forecast);
    let states = bands::forecast(case, together)?.panels.into_iter();
    let mut states = states.take(MOST_FORECAST_STATES).map(for_sharing);
    let mut panel = states.next()?;
    for state in states {
        panel.y.label += &format!(", {}", state.y.label);
        panel.y.names.extend(state.y.names);
        panel.marks.extend(state.marks);
    }
    panel.x.range = extent(case["forecast"].numbers("time")?.iter().copied());
    panel.y.range = panel.extent(1).map(|[low, high]| {
        let [below, above] = FORECAST_MARGINS.map(|share| share * (high - low));
        [low - below, high + above]
    });
    Some(panel)
}

/// Names a state's lines for it. Its data, if it has any, alone set the height, since some forecasts blow up.
fn for_sharing(mut panel: Panel) -> Panel {
    let has_data = panel
        .marks
        .iter()
        .any(|mark| matches!(mark.shape, Shape::Dots(_)));
    for mark in &mut panel.marks {
        match mark.shape {
            Shape::Line(_) => {
                mark.label = Some(panel.y.label.clone());
                mark.backdrop = has_data;
            }
            Shape::Dots(_) | Shape::Limits(_) => mark.size = 1.1,
            _ => mark.backdrop = true,
        }
    }
    panel
}

pub fn losses(tables: &Tables) -> Option<Figure> {
    let cases = cases(tables, &["loss"]);
    let all = panels(&cases, |case| loss::curves(case)?.panels.pop());
    let mut panels: Vec<Panel> = Vec::new();
    let mut caption = "The first repeat of each.";
    for panel in all {
        // The first line is of the training loss, which is the same only for the same network.
        if panels
            .iter()
            .any(|drawn| drawn.marks.first() == panel.marks.first())
        {
            caption = "The first repeat of each. A network that several cases share is drawn once.";
        } else {
            panels.push(panel);
        }
    }
    // One legend serves them all, so a phase must have one colour throughout.
    let mut phases = IndexSet::new();
    for mark in panels.iter_mut().flat_map(|panel| &mut panel.marks) {
        if let Shape::Line(_) = mark.shape {
            let (phase, _) = phases.insert_full(mark.label.clone());
            mark.colour = Colour::Series(phase);
        }
    }
    Figure::new(
        FigureKind::CaseLosses,
        "Each case's training",
        caption,
        Arrangement::Strips,
        panels,
    )
    .map(|figure| counted(figure, &cases, tables))
}

pub fn posteriors(tables: &Tables) -> Option<Figure> {
    let cases = cases(tables, &["draws", "truth"]);
    let panels = panels(&cases, |case| {
        // The second panel is of the first pair. A lone unknown has only its density.
        let mut panels = posterior::pairs(case, &Appearance::default())?.panels;
        panels.truncate(2);
        panels.pop()
    });
    let caption = "The first two unknowns, in the first repeat of each. The cross marks the truth.";
    Figure::new(
        FigureKind::CasePosteriors,
        "Each case's posterior",
        caption,
        Arrangement::Tiles,
        panels,
    )
    .map(|figure| counted(figure, &cases, tables))
}
