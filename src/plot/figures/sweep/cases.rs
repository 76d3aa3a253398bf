//! Small multiples: for each case of a sweep, the figure that it would have had alone, in one panel.

use crate::appearance::Appearance;
use crate::plot::figure::extent;
use crate::plot::figures::read::equal_ranges;
use crate::plot::figures::{bands, loss, phase, posterior, series};
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;
use indexmap::{IndexMap, IndexSet};

/// Six rows of six, past which the figure is too long to read.
const MOST_CASES: usize = 36;
/// More states than this would crowd a strip.
const MOST_FORECAST_STATES: usize = 3;
/// The room for a forecast to stray below and above the data, as shares of their span.
const FORECAST_MARGINS: [f64; 2] = [0.15, 0.25];

pub fn orbits(tables: &Tables) -> Option<Figure> {
    let mut panels = multiples(tables, &["trajectory"], |case| {
        let plain = &Appearance::default();
        let figure = phase::plane(case, plain).or_else(|| series::trajectory(case, plain))?;
        figure.panels.into_iter().next()
    });
    let [x, y] = [0, 1].map(|side| {
        let extents = panels.iter().filter_map(|panel| panel.extent(side));
        extent(extents.flatten())
    });
    for panel in &mut panels {
        panel.x.range = x;
        panel.y.range = y;
    }
    let caption = "All on the same axes.";
    Figure::new(
        FigureKind::CaseOrbits,
        "Each case's run",
        caption,
        Arrangement::Strips,
        panels,
    )
}

pub fn forecasts(tables: &Tables) -> Option<Figure> {
    let panels = multiples(tables, &["forecast", "data", "training"], forecast);
    let caption = "The first repeat of each.";
    Figure::new(
        FigureKind::CaseForecasts,
        "Each case's forecast",
        caption,
        Arrangement::Strips,
        panels,
    )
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
            Shape::Dots(_) => mark.size = 1.1,
            _ => mark.backdrop = true,
        }
    }
    panel
}

pub fn losses(tables: &Tables) -> Option<Figure> {
    let mut panels: Vec<Panel> = Vec::new();
    let mut caption = "The first repeat of each.";
    for panel in multiples(tables, &["loss"], |case| loss::curves(case)?.panels.pop()) {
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
}

pub fn posteriors(tables: &Tables) -> Option<Figure> {
    let panels = multiples(tables, &["draws", "truth"], |case| {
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
}

/// A panel for each case that has the first of the `wanted` tables.
fn multiples(
    tables: &Tables,
    wanted: &[&str],
    build: impl Fn(&Tables) -> Option<Panel>,
) -> Vec<Panel> {
    let mut cases = IndexMap::<&str, Tables>::new();
    for (index, &name) in wanted.iter().enumerate() {
        let Some(table) = tables.get(&format!("case_{name}")) else {
            continue;
        };
        let labels = table.text("case").unwrap_or_default();
        for rows in equal_ranges(labels) {
            let label = &labels[rows.start][..];
            let may_add = index == 0 && cases.len() < MOST_CASES;
            if may_add || cases.contains_key(label) {
                let case = cases.entry(label).or_default();
                case.insert(name.into(), table.slice(rows));
            }
        }
    }
    let panels = cases.iter().filter_map(|(&label, case)| {
        let title = label.into();
        Some(Panel {
            title,
            ..build(case)?
        })
    });
    panels.collect()
}
