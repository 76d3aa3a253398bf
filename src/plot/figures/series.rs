//! Single runs against time: a simulation, runs from the prior, and a recording with its cycles.

use super::curves::{MOST_SERIES, against_time, clipped, curve, data_dots, time_span};
use super::held_inputs;
use super::read::{equal_ranges, filled, quantities, scatter, timed};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Mark, Panel, Shape};
use crate::table::{Table, Tables};
use indexmap::IndexMap;

/// Series share a panel while the largest is within this factor of the smallest, which then still has a shape.
const SHARED_SCALE: f64 = 8.0;
/// More runs from the prior than this merge into a wash.
const MOST_PRIOR_RUNS: usize = 60;
/// Each of those is faint, and needs little detail.
const POINTS_PER_PRIOR_RUN: usize = 400;
/// With more, a cycle is about a pixel wide.
const MOST_SHADED_CYCLES: usize = 500;
/// Neighbouring cycles alternate between these, so that their border shows.
const CYCLE_OPACITIES: [f64; 2] = [0.22, 0.09];

pub fn trajectory(tables: &Tables) -> Option<Figure> {
    let path = filled(tables, "trajectory");
    // Without a run to draw, the data stand alone only until there is something else to show.
    let data = timed(tables, "data").filter(|_| path.is_some() || tables.len() == 1);
    let changes = filled(tables, "changes");
    let levels = Levels {
        path,
        data,
        changes,
    };
    let sizes = levels.sizes();
    let mut panels = change_panels(changes, data, sizes.len());
    panels.extend(levels.panels(&sizes));
    let caption = match (path, data) {
        (Some(_), Some(_)) => "Lines are one run of the model; dots are the data.",
        (Some(_), None) => "One run of the model.",
        (None, _) => "The data.",
    };
    let figure = Figure::new(
        FigureKind::Series,
        "Time series",
        caption,
        Arrangement::Stack,
        panels,
    )?;
    Some(held_inputs::annotated(figure, tables))
}

/// The states, and the data's columns but for those of changes: they are in other units, even under a state's name.
struct Levels<'a> {
    path: Option<&'a Table>,
    data: Option<&'a Table>,
    changes: Option<&'a Table>,
}

/// Series of about one size.
struct SharedPanel<'a> {
    size: f64,
    names: Vec<&'a str>,
    marks: Vec<Mark>,
}

impl<'a> Levels<'a> {
    fn is_change(&self, name: &str) -> bool {
        self.changes
            .is_some_and(|changes| changes.numbers(name).is_some())
    }

    /// The largest magnitude of each series. The data's decides, so that panels stay put while a slider moves.
    fn sizes(&self) -> IndexMap<&'a str, f64> {
        let states = self.path.into_iter().flat_map(quantities);
        let columns = self.data.into_iter().flat_map(quantities);
        let columns = columns.filter(|(name, _)| !self.is_change(name));
        let mut sizes = IndexMap::new();
        for (name, values) in states.chain(columns) {
            let magnitudes = extent(values.iter().map(|value| value.abs()));
            sizes.insert(name, magnitudes.map_or(0.0, |[_, largest]| largest));
        }
        sizes
    }

    fn panels(&self, sizes: &IndexMap<&str, f64>) -> Vec<Panel> {
        let mut panels: Vec<SharedPanel> = Vec::new();
        for (index, (&name, &size)) in sizes.iter().enumerate().take(MOST_SERIES) {
            let data = self.data.filter(|_| !self.is_change(name));
            let marks = line_and_dots(self.path, data, name, Colour::Series(index), name);
            let fits =
                |other: f64| size == 0.0 || size.max(other) <= SHARED_SCALE * size.min(other);
            match panels.iter_mut().find(|panel| fits(panel.size)) {
                Some(panel) => {
                    panel.names.push(name);
                    panel.marks.extend(marks);
                }
                None => panels.push(SharedPanel {
                    size,
                    names: vec![name],
                    marks,
                }),
            }
        }
        panels
            .into_iter()
            .map(|panel| against_time(&panel.names.join(", "), panel.marks))
            .collect()
    }
}

fn change_panels(changes: Option<&Table>, data: Option<&Table>, first_colour: usize) -> Vec<Panel> {
    let columns = changes.into_iter().flat_map(quantities).take(MOST_SERIES);
    let panels = columns.zip(first_colour..).map(|((name, _), index)| {
        let label = format!("{name} per row");
        let marks = line_and_dots(changes, data, name, Colour::Series(index), &label);
        against_time(&label, marks)
    });
    panels.collect()
}

/// The column `name` of a run and of the data, from whichever has it.
fn line_and_dots(
    run: Option<&Table>,
    data: Option<&Table>,
    name: &str,
    colour: Colour,
    label: &str,
) -> Vec<Mark> {
    let line = run.and_then(|run| curve(run, name));
    let line = line.map(|points| Shape::Line(points).mark(colour));
    let marks = line.into_iter().chain(observed(data, name, colour));
    marks.map(|mark| mark.label(label)).collect()
}

fn observed(data: Option<&Table>, name: &str, colour: Colour) -> Option<Mark> {
    Some(data_dots(curve(data?, name)?, colour))
}

pub fn prior_curves(tables: &Tables) -> Option<Figure> {
    let curves = filled(tables, "prior_curves")?;
    let runs = equal_ranges(curves.numbers("run")?);
    let time = curves.numbers("time")?;
    let states = quantities(curves).filter(|&(name, _)| name != "run");
    let mut panels = Vec::new();
    for (index, (name, values)) in states.enumerate().take(MOST_SERIES) {
        let dots =
            observed(timed(tables, "data"), name, Colour::Text).map(|dots| dots.label("data"));
        let mut panel = against_time(name, dots.into_iter().collect());
        let seen = panel.extent(1);
        let lines = runs.iter().take(MOST_PRIOR_RUNS).map(|rows| {
            let points = scatter(
                &time[rows.clone()],
                &values[rows.clone()],
                POINTS_PER_PRIOR_RUN,
            );
            Shape::Line(points)
                .mark(Colour::Series(index))
                .weight(1.0, 0.3)
        });
        panel.marks.splice(..0, lines);
        // A wide prior would flatten the data.
        if let Some((whole, seen)) = panel.extent(1).zip(seen) {
            panel.y.range = Some(clipped(whole, seen));
        }
        panels.push(panel);
    }
    let caption =
        "Runs at unknowns drawn from their priors. If none comes near the data, widen the priors.";
    Figure::new(
        FigureKind::PriorCurves,
        "What the priors allow",
        caption,
        Arrangement::Stack,
        panels,
    )
}

pub fn cycles(tables: &Tables) -> Option<Figure> {
    let recording = timed(tables, "recording")?;
    let cycles = tables.get("cycles")?;
    let starts = cycles.numbers("start")?;
    let ends = cycles.numbers("end")?;
    let shades = (0..starts.len().min(MOST_SHADED_CYCLES)).map(|cycle| {
        let shade = time_span([starts[cycle], ends[cycle]]).mark(Colour::Muted);
        shade
            .weight(1.0, CYCLE_OPACITIES[cycle % 2])
            .label("a cycle")
    });
    let mut panels = Vec::new();
    for (index, (name, _)) in quantities(recording).enumerate().take(MOST_SERIES) {
        let line = Shape::Line(curve(recording, name)?).mark(Colour::Series(index));
        panels.push(against_time(name, shades.clone().chain([line]).collect()));
    }
    let caption = format!(
        "Complete cycles in the recording: {}. Each is one row of data.",
        starts.len()
    );
    Figure::new(
        FigureKind::Cycles,
        "Cycles found",
        caption,
        Arrangement::Stack,
        panels,
    )
}
