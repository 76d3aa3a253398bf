//! Single runs against time: a simulation, runs from the prior, and a recording with its cycles.

use super::curves::{Gaps, MOST_SERIES, against_time, clipped, curve, outline, time_span};
use super::data::{labelled, over_time};
use super::each_run::{self, Run};
use super::held_inputs;
use super::naming::{observed_name, per_row};
use super::read::{equal_ranges, filled, one_run, quantities, timed};
use super::replicates::Facets;
use super::selection::Selection;
use crate::appearance::{Appearance, FigureOptions};
use crate::math::sort_by_key;
use crate::plot::figure::{SHARED_SCALE, extent};
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Point, Shape};
use crate::table::{Table, Tables};
use indexmap::IndexMap;

/// More runs from the prior than this merge into a wash.
const MOST_PRIOR_RUNS: usize = 60;
/// Each of those is faint, and needs little detail.
const POINTS_PER_PRIOR_RUN: usize = 400;
/// The line of a run keeps the shape of each of some thousand turns, for zooming in.
const POINTS_PER_RUN: usize = 50_000;
/// A line that crosses its middle more often than this fills its band, and would hide the lines behind it.
const MOST_CROSSINGS: usize = 400;
const FILLING_OPACITY: f64 = 0.5;
/// With more, a cycle is about a pixel wide.
const MOST_SHADED_CYCLES: usize = 500;
/// Neighbouring cycles alternate between these, so that their border shows.
const CYCLE_OPACITIES: [f64; 2] = [0.22, 0.09];

pub fn trajectory(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let path = one_run(tables);
    // Without a run to draw, the data stand alone only until there is something else to show.
    let data = timed(tables, "data").filter(|_| path.is_some() || tables.len() == 1);
    let all = all_series(path, data, tables);
    let options = appearance.options(FigureKind::Series);
    let has_replicates = path.is_some_and(|path| path.groups().is_some());
    if let Some(path) = path.filter(|_| has_replicates && !options.together) {
        return Some(held_inputs::annotated(apart(&all, path, &options)?, tables));
    }
    let selection = Selection::new(all.keys(), &options, MOST_SERIES);
    let mut panels: Vec<SharedPanel> = Vec::new();
    for (index, name) in selection.shown() {
        let series = &all[name];
        let own = SharedPanel {
            size: series.size(),
            is_log: options.is_log(name),
            is_change: series.is_change,
            names: vec![name.into()],
            marks: series.marks(Colour::Series(index), name),
        };
        match panels.iter_mut().find(|panel| panel.has_room_for(&own)) {
            Some(panel) => {
                panel.names.extend(own.names);
                panel.marks.extend(own.marks);
            }
            None => panels.push(own),
        }
    }
    sort_by_key(&mut panels, |panel| !panel.is_change);
    let panels = panels.into_iter().map(|panel| Panel {
        y: Axis::shared(panel.names),
        ..against_time("", panel.marks)
    });
    let caption = match (path, data) {
        (Some(_), Some(_)) => "Lines are one run of the model; dots are the data.",
        (Some(_), None) => "One run of the model.",
        (None, _) => "The data.",
    };
    let mut figure = Figure::new(
        FigureKind::Series,
        "Time series",
        caption,
        Arrangement::Stack,
        panels.collect(),
    )?;
    figure.has_replicates = has_replicates;
    Some(held_inputs::annotated(selection.noted(figure), tables))
}

/// Each replicate's run through its own rows. A column with no run, such as an input, is left out.
fn apart(all: &IndexMap<String, Series>, path: &Table, options: &FigureOptions) -> Option<Figure> {
    let runs = all.iter().filter_map(|(name, series)| {
        let has_column = |table: &&Table| table.numbers(series.column).is_some();
        Some(Run {
            name,
            column: series.column,
            table: series.run.filter(has_column)?,
            data: series.data.filter(has_column),
        })
    });
    let mut runs: Vec<_> = runs.collect();
    sort_by_key(&mut runs, |run| run.data.is_none());
    let selection = Selection::new(runs.iter().map(|run| run.name), options, MOST_SERIES);
    runs.retain(|run| selection.place(run.name).is_some());
    let measured = runs.iter().filter(|run| run.data.is_some()).count();
    let facets = Facets::new(path, measured.max(1), options);
    let figure = Figure::new(
        FigureKind::Series,
        "Time series",
        "Lines are one run of each replicate; dots are its data.",
        Arrangement::Strips,
        each_run::panels(&runs, &facets),
    )?;
    Some(selection.noted(facets.noted(figure)))
}

/// A column of a run, of the data, or of both.
struct Series<'a> {
    column: &'a str,
    run: Option<&'a Table>,
    data: Option<&'a Table>,
    is_change: bool,
}

/// The states, the data's other columns, any walks, and then the changes: they are in other units, even under a state's name.
fn all_series<'a>(
    path: Option<&'a Table>,
    data: Option<&'a Table>,
    tables: &'a Tables,
) -> IndexMap<String, Series<'a>> {
    let changes = filled(tables, "changes");
    let curves = filled(tables, "curves");
    let columns = |table: Option<&'a Table>| {
        let columns = table.into_iter().flat_map(quantities);
        columns.map(|(name, _)| name).collect::<Vec<_>>()
    };
    let changed = columns(changes);
    let mut measured = columns(data);
    measured.retain(|column| !changed.contains(column));
    let mut all = IndexMap::new();
    let curved = columns(curves);
    for column in [columns(path), measured, curved.clone()].concat() {
        let series = Series {
            column,
            run: if curved.contains(&column) {
                curves
            } else {
                path
            },
            data: data.filter(|_| !changed.contains(&column)),
            is_change: false,
        };
        all.insert(column.to_owned(), series);
    }
    for column in changed {
        let name = match all.contains_key(column) {
            true => per_row(column),
            false => column.into(),
        };
        let series = Series {
            column,
            run: changes,
            data,
            is_change: true,
        };
        all.insert(name, series);
    }
    all
}

impl Series<'_> {
    /// Its largest magnitude. The data's decides, so that panels stay put while a slider moves.
    fn size(&self) -> f64 {
        let mut tables = self.data.into_iter().chain(self.run);
        let values = tables.find_map(|table| table.numbers(self.column));
        let magnitudes = values.into_iter().flatten().map(|value| value.abs());
        extent(magnitudes).map_or(0.0, |[_, largest]| largest)
    }

    fn marks(&self, colour: Colour, label: &str) -> Vec<Mark> {
        let line = self.run.and_then(|run| {
            let (time, values) = run.numbers("time").zip(run.numbers(self.column))?;
            Some(Gaps::Kept.applied(outline(time, values, POINTS_PER_RUN)))
        });
        let line = line.map(|points| Mark {
            opacity: if fills_its_band(&points) {
                FILLING_OPACITY
            } else {
                1.0
            },
            ..Shape::Line(points).mark(colour)
        });
        let marks = line
            .into_iter()
            .chain(over_time(self.data, self.column, colour));
        marks.map(|mark| mark.label(label)).collect()
    }
}

fn fills_its_band(points: &[Point]) -> bool {
    let [low, high] = extent(points.iter().map(|point| point[1])).unwrap_or_default();
    let is_high = |point: &Point| point[1] > low.midpoint(high);
    points.chunk_by(|a, b| is_high(a) == is_high(b)).count() > MOST_CROSSINGS
}

/// Series of about one size, or all those that have a log axis.
struct SharedPanel {
    size: f64,
    is_log: bool,
    is_change: bool,
    names: Vec<String>,
    marks: Vec<Mark>,
}

impl SharedPanel {
    fn has_room_for(&self, other: &Self) -> bool {
        let is_near = self.size.max(other.size) <= SHARED_SCALE * self.size.min(other.size);
        !(self.is_change || other.is_change)
            && self.is_log == other.is_log
            && (self.is_log || is_near || other.size == 0.0)
    }
}

pub fn prior_curves(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let curves = filled(tables, "prior_curves")?;
    let runs = equal_ranges(curves.numbers(".run")?);
    let time = curves.numbers("time")?;
    let names = quantities(curves).map(|(column, _)| observed_name(tables, column));
    let options = appearance.options(FigureKind::PriorCurves);
    let selection = Selection::new(names, &options, MOST_SERIES);
    let mut panels = Vec::new();
    for (index, name) in selection.shown() {
        let (column, values) = quantities(curves).nth(index)?;
        let dots = over_time(timed(tables, "data"), column, Colour::Text);
        let mut panel = against_time(name, labelled(dots));
        let seen = panel.extent(1);
        let lines = runs.iter().take(MOST_PRIOR_RUNS).map(|rows| {
            let points = outline(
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
    let figure = Figure::new(
        FigureKind::PriorCurves,
        "What the priors allow",
        caption,
        Arrangement::Stack,
        panels,
    )?;
    Some(selection.noted(figure))
}

pub fn cycles(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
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
    let options = appearance.options(FigureKind::Cycles);
    let selection = Selection::of(recording, &options, MOST_SERIES);
    let mut panels = Vec::new();
    for (index, name) in selection.shown() {
        let line = Shape::Line(curve(recording, name)?).mark(Colour::Series(index));
        panels.push(against_time(name, shades.clone().chain([line]).collect()));
    }
    let caption = format!(
        "Complete cycles in the recording: {}. Each is one row of data.",
        starts.len()
    );
    let mut figure = Figure::new(
        FigureKind::Cycles,
        "Cycles found",
        caption,
        Arrangement::Stack,
        panels,
    )?;
    if starts.len() > MOST_SHADED_CYCLES {
        figure = figure.omitting(format!(
            "Only the first {MOST_SHADED_CYCLES} cycles are shaded."
        ));
    }
    Some(selection.noted(figure))
}
