//! Figures against time: a simulation, a forecast and predictions, each over the data.

use super::{filled, named_value, quantities, scatter, stretches};
use crate::plot::figure::extent;
use crate::plot::thin::{extremes, spaced};
use crate::plot::{Arrangement, Axis, Figure, Ink, Mark, Panel, Point, Shape};
use crate::table::{Table, Tables};

const MOST_POINTS: usize = 4000;
const MOST_SERIES: usize = 24;
/// Series share a panel while the largest is within this factor of the smallest.
const SHARED_SCALE: f64 = 8.0;

pub fn trajectory(tables: &Tables) -> Option<Figure> {
    let path = filled(tables, "trajectory");
    let data = timed(tables, "data").filter(|_| path.is_some() || tables.len() == 1);
    let mut series: Vec<(&str, f64)> = Vec::new();
    for (name, values) in path.into_iter().chain(data).flat_map(quantities) {
        let size = extent(values.iter().map(|value| value.abs())).map_or(0.0, |ends| ends[1]);
        match series.iter_mut().find(|(known, _)| *known == name) {
            // The data's size decides, so that panels stay put while a slider moves.
            Some(known) => known.1 = size,
            None => series.push((name, size)),
        }
    }
    let mut panels: Vec<(f64, Vec<&str>, Vec<Mark>)> = Vec::new();
    for (index, &(name, size)) in series.iter().enumerate().take(MOST_SERIES) {
        let ink = Ink::Series(index);
        let line = path.and_then(|path| curve(path, name)).map(|points| Shape::Line(points).mark(ink));
        let marks = line.into_iter().chain(observed(data, name, ink)).map(|mark| mark.label(name));
        let near = |other: f64| size.max(other) <= SHARED_SCALE * size.min(other) || size == 0.0;
        let place = panels.iter().position(|panel| near(panel.0)).unwrap_or_else(|| {
            panels.push((size, Vec::new(), Vec::new()));
            panels.len() - 1
        });
        panels[place].1.push(name);
        panels[place].2.extend(marks);
    }
    let panels = panels.into_iter().map(|(_, names, marks)| against_time(&names.join(", "), marks)).collect();
    let caption = match (path, data) {
        (Some(_), Some(_)) => "Lines are one run of the model; dots are the data.",
        (Some(_), None) => "One run of the model.",
        (None, _) => "The data, as they were read.",
    };
    Figure::new("Time series", caption, Arrangement::Stack, panels)
}

pub fn forecast(tables: &Tables) -> Option<Figure> {
    let mut panels = banded(tables, filled(tables, "forecast")?);
    for panel in &mut panels {
        let earlier = filled(tables, "earlier_forecast").and_then(|table| curve(table, &panel.y.label));
        panel.marks.extend(
            earlier
                .map(|points| Shape::Line(points).mark(Ink::Muted).weight(1.1, 0.8).label("previous run").backdrop()),
        );
        let formula = filled(tables, "formula_forecast").and_then(|table| curve(table, &panel.y.label));
        panel.marks.extend(
            formula.map(|points| Shape::Dashes(points).mark(Ink::Text).weight(1.2, 1.0).label("formula").backdrop()),
        );
        let cut = named_value(tables, "training", "until");
        panel.marks.extend(cut.map(|time| Shape::Vertical(time).mark(Ink::Muted).label("end of training")));
    }
    let caption = "Each state with its 95% band, without the noise of observing it.";
    Figure::new("Fit and forecast", caption, Arrangement::Stack, panels)
}

pub fn predictive(tables: &Tables) -> Option<Figure> {
    let caption = "What the fitted model expects to be observed. About 95% of the dots should lie in the band.";
    Figure::new("Predictions and data", caption, Arrangement::Stack, banded(tables, filled(tables, "predictive")?))
}

pub fn prior_curves(tables: &Tables) -> Option<Figure> {
    let curves = filled(tables, "prior_curves")?;
    let (runs, time) = (stretches(curves.numbers("run")?), curves.numbers("time")?);
    let panels = quantities(curves).enumerate().take(MOST_SERIES).map(|(index, (name, values))| {
        let lines =
            runs.iter().take(60).map(|rows| Shape::Line(scatter(&time[rows.clone()], &values[rows.clone()], 400)));
        let mut marks: Vec<_> = lines.map(|line| line.mark(Ink::Series(index)).weight(1.0, 0.3)).collect();
        let dots = observed(timed(tables, "data"), name, Ink::Text).map(|dots| dots.label("data"));
        // A wide prior would flatten the data, so the axis stops at a few times their range.
        let seen = dots.as_ref().and_then(|dots| against_time(name, vec![dots.clone()]).extent(1));
        marks.extend(dots);
        let mut panel = against_time(name, marks);
        panel.y.range = seen.zip(panel.extent(1)).map(|([low, high], [least, greatest])| {
            let span = high - low;
            [least.max(low - span) - 0.05 * span, greatest.min(high + span) + 0.05 * span]
        });
        panel
    });
    let caption = "Runs at unknowns drawn from their priors. If none comes near the data, widen the priors.";
    Figure::new("What the priors allow", caption, Arrangement::Stack, panels.collect())
}

pub fn cycles(tables: &Tables) -> Option<Figure> {
    let (recording, cycles) = (timed(tables, "recording")?, tables.get("cycles")?);
    let (starts, ends) = (cycles.numbers("start")?, cycles.numbers("end")?);
    let panels = quantities(recording).enumerate().take(MOST_SERIES).filter_map(|(index, (name, _))| {
        let shades = starts.iter().zip(ends).take(500).enumerate().map(|(cycle, (&start, &end))| {
            let band = Shape::Band([start, end].map(|time| [time, f64::NEG_INFINITY, f64::INFINITY]).to_vec());
            band.mark(Ink::Muted).weight(1.0, [0.22, 0.09][cycle % 2]).label("a cycle")
        });
        let line = Shape::Line(curve(recording, name)?).mark(Ink::Series(index));
        Some(against_time(name, shades.chain([line]).collect()))
    });
    let caption = format!("Complete cycles in the recording: {}. Each is one row of data.", starts.len());
    Figure::new("Cycles found", caption, Arrangement::Stack, panels.collect())
}

/// A panel for each column `x` of the table, with the band from `x_low` to `x_high` and the data of that name.
fn banded(tables: &Tables, table: &Table) -> Vec<Panel> {
    let panels = centres(table).enumerate().take(MOST_SERIES).filter_map(|(index, (name, _))| {
        let ink = Ink::Series(index);
        let line = Shape::Line(curve(table, name)?).mark(ink).label("model");
        let dots = observed(timed(tables, "data"), name, Ink::Text).map(|dots| dots.label("data"));
        let mut panel = against_time(name, [line].into_iter().chain(dots).collect());
        let core = panel.extent(1);
        panel.marks.splice(..0, band(table, name).map(|band| band.mark(ink).label("95% band")));
        // A band that fans out must not flatten the fit.
        if let Some(([low, high], [least, greatest])) = core.zip(panel.extent(1)) {
            let span = high - low;
            if span > 0.0 && greatest - least > 3.0 * span {
                panel.y.range = Some([least.max(low - span) - 0.05 * span, greatest.min(high + span) + 0.05 * span]);
            }
        }
        Some(panel)
    });
    panels.collect()
}

/// The columns of a table with bands that are not themselves the edge of one.
pub fn centres(table: &Table) -> impl Iterator<Item = (&str, &[f64])> {
    quantities(table).filter(|(name, _)| {
        let centre = name.strip_suffix("_low").or(name.strip_suffix("_high"));
        centre.is_none_or(|centre| table.numbers(centre).is_none())
    })
}

fn band(table: &Table, name: &str) -> Option<Shape> {
    let [time, low, high] = ["time", &format!("{name}_low"), &format!("{name}_high")].map(|name| table.numbers(name));
    let (time, low, high) = (time?, low?, high?);
    let rows = spaced(time.len(), MOST_POINTS).map(|row| [time[row], low[row], high[row]]);
    Some(Shape::Band(broken(rows.collect())))
}

fn curve(table: &Table, name: &str) -> Option<Vec<Point>> {
    let (time, values) = (table.numbers("time")?, table.numbers(name)?);
    Some(broken(extremes(values, MOST_POINTS).into_iter().map(|row| [time[row], values[row]]).collect()))
}

/// Puts a gap wherever time starts again, as it does with each replicate.
pub fn broken<const N: usize>(rows: Vec<[f64; N]>) -> Vec<[f64; N]> {
    rows.chunk_by(|earlier, later| earlier[0] <= later[0]).collect::<Vec<_>>().join(&[f64::NAN; N])
}

fn observed(data: Option<&Table>, name: &str, ink: Ink) -> Option<Mark> {
    Some(data_dots(curve(data?, name)?, ink))
}

/// Dots that get smaller as they get more.
pub fn data_dots(points: Vec<Point>, ink: Ink) -> Mark {
    let size = (6.0 - 1.8 * libm::log10(points.len() as f64)).clamp(1.1, 3.0);
    Shape::Dots(points).mark(ink).weight(size, 0.8)
}

fn timed<'a>(tables: &'a Tables, name: &str) -> Option<&'a Table> {
    filled(tables, name).filter(|table| table.numbers("time").is_some())
}

fn against_time(label: &str, marks: Vec<Mark>) -> Panel {
    Panel::new(Axis::new("time"), Axis::new(label), marks)
}
