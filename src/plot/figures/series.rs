//! Figures against time: a simulation, a forecast and predictions, each over the data.

use super::{filled, named_value, quantities, scatter, stretches};
use crate::plot::figure::extent;
use crate::plot::smooth::smoothed;
use crate::plot::thin::{extremes, spaced};
use crate::plot::{Arrangement, Axis, Figure, Ink, Mark, Panel, Point, Shape};
use crate::table::{Table, Tables};
use std::ops::Range;

const MOST_POINTS: usize = 4000;
const MOST_SERIES: usize = 24;
/// More replicates than there are colours share one.
const MOST_COLOURED: usize = 7;
/// Series share a panel while the largest is within this factor of the smallest.
const SHARED_SCALE: f64 = 8.0;

pub fn trajectory(tables: &Tables) -> Option<Figure> {
    let path = filled(tables, "trajectory");
    let data = timed(tables, "data").filter(|_| path.is_some() || tables.len() == 1);
    // A column of changes is in other units than any state, even one of its own name.
    let changes = filled(tables, "changes");
    let is_change = |name: &str| changes.is_some_and(|changes| changes.numbers(name).is_some());
    let levels = data
        .into_iter()
        .flat_map(quantities)
        .filter(|(name, _)| !is_change(name));
    let mut series: Vec<(&str, f64)> = Vec::new();
    for (name, values) in path.into_iter().flat_map(quantities).chain(levels) {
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
        let line = path
            .and_then(|path| curve(path, name))
            .map(|points| Shape::Line(points).mark(ink));
        let marks = line
            .into_iter()
            .chain(observed(data.filter(|_| !is_change(name)), name, ink))
            .map(|mark| mark.label(name));
        let near = |other: f64| size.max(other) <= SHARED_SCALE * size.min(other) || size == 0.0;
        let place = panels
            .iter()
            .position(|panel| near(panel.0))
            .unwrap_or_else(|| {
                panels.push((size, Vec::new(), Vec::new()));
                panels.len() - 1
            });
        panels[place].1.push(name);
        panels[place].2.extend(marks);
    }
    let panels = panels
        .into_iter()
        .map(|(_, names, marks)| against_time(&names.join(", "), marks));
    let changed = changes
        .into_iter()
        .flat_map(quantities)
        .take(MOST_SERIES)
        .zip(series.len()..)
        .filter_map(|((name, _), index)| {
            let ink = Ink::Series(index);
            let label = format!("{name} per row");
            let marks = [Shape::Line(curve(changes?, name)?).mark(ink)]
                .into_iter()
                .chain(observed(data, name, ink));
            Some(against_time(
                &label,
                marks.map(|mark| mark.label(&label)).collect(),
            ))
        });
    let panels = changed.chain(panels).collect();
    let caption = match (path, data) {
        (Some(_), Some(_)) => "Lines are one run of the model; dots are the data.",
        (Some(_), None) => "One run of the model.",
        (None, _) => "The data.",
    };
    Figure::new("Time series", caption, Arrangement::Stack, panels)
}

pub fn forecast(tables: &Tables) -> Option<Figure> {
    let smooth = |name| filled(tables, name).map(smoothed);
    let earlier = smooth("earlier_forecast");
    let formula = smooth("formula_forecast");
    let expected = filled(tables, "expected");
    let mut panels = banded(tables, smooth("forecast")?.as_ref(), Gaps::Kept);
    for panel in &mut panels {
        let name = &panel.y.label[..];
        if expected.is_some_and(|expected| expected.numbers(name).is_some()) {
            panel
                .marks
                .retain(|mark| !matches!(mark.shape, Shape::Dots(_)));
        }
        let earlier = earlier
            .as_ref()
            .and_then(|table| curve(table, name))
            .map(Shape::Line);
        panel.marks.extend(earlier.map(|line| {
            line.mark(Ink::Muted)
                .weight(1.1, 0.8)
                .label("previous run")
                .backdrop()
        }));
        let formula = formula
            .as_ref()
            .and_then(|table| curve(table, name))
            .map(Shape::Dashes);
        panel.marks.extend(formula.map(|line| {
            line.mark(Ink::Text)
                .weight(1.2, 1.0)
                .label("formula")
                .backdrop()
        }));
    }
    panels.splice(
        ..0,
        expected
            .into_iter()
            .flat_map(|expected| banded(tables, expected, Gaps::Bridged)),
    );
    for panel in &mut panels {
        let cut = named_value(tables, "training", "until");
        panel
            .marks
            .extend(cut.map(|time| Shape::Vertical(time).mark(Ink::Muted)));
    }
    let mut caption = "Each state with its 95% band, without the noise of observing it.".to_owned();
    if tables.contains_key("training") {
        caption += " Training ends at the upright line.";
    }
    Figure::new("Fit and forecast", caption, Arrangement::Stack, panels)
}

pub fn predictive(tables: &Tables) -> Option<Figure> {
    let caption = "What the fitted model expects to be observed. About 95% of the dots should lie in the band.";
    Figure::new(
        "Predictions and data",
        caption,
        Arrangement::Stack,
        banded(tables, filled(tables, "predictive")?, Gaps::Bridged),
    )
}

pub fn prior_curves(tables: &Tables) -> Option<Figure> {
    let curves = filled(tables, "prior_curves")?;
    let runs = stretches(curves.numbers("run")?);
    let time = curves.numbers("time")?;
    let panels = quantities(curves)
        .enumerate()
        .take(MOST_SERIES)
        .map(|(index, (name, values))| {
            let lines = runs
                .iter()
                .take(60)
                .map(|rows| Shape::Line(scatter(&time[rows.clone()], &values[rows.clone()], 400)));
            let mut marks: Vec<_> = lines
                .map(|line| line.mark(Ink::Series(index)).weight(1.0, 0.3))
                .collect();
            let dots =
                observed(timed(tables, "data"), name, Ink::Text).map(|dots| dots.label("data"));
            // A wide prior would flatten the data, so the axis stops at a few times their range.
            let seen = dots
                .as_ref()
                .and_then(|dots| against_time(name, vec![dots.clone()]).extent(1));
            marks.extend(dots);
            let mut panel = against_time(name, marks);
            panel.y.range = seen
                .zip(panel.extent(1))
                .map(|([low, high], [least, greatest])| {
                    let span = high - low;
                    [
                        least.max(low - span) - 0.05 * span,
                        greatest.min(high + span) + 0.05 * span,
                    ]
                });
            panel
        });
    let caption =
        "Runs at unknowns drawn from their priors. If none comes near the data, widen the priors.";
    Figure::new(
        "What the priors allow",
        caption,
        Arrangement::Stack,
        panels.collect(),
    )
}

pub fn cycles(tables: &Tables) -> Option<Figure> {
    let recording = timed(tables, "recording")?;
    let cycles = tables.get("cycles")?;
    let starts = cycles.numbers("start")?;
    let ends = cycles.numbers("end")?;
    let panels = quantities(recording)
        .enumerate()
        .take(MOST_SERIES)
        .filter_map(|(index, (name, _))| {
            let shades =
                starts
                    .iter()
                    .zip(ends)
                    .take(500)
                    .enumerate()
                    .map(|(cycle, (&start, &end))| {
                        let band = Shape::Band(
                            [start, end]
                                .map(|time| [time, f64::NEG_INFINITY, f64::INFINITY])
                                .to_vec(),
                        );
                        band.mark(Ink::Muted)
                            .weight(1.0, [0.22, 0.09][cycle % 2])
                            .label("a cycle")
                    });
            let line = Shape::Line(curve(recording, name)?).mark(Ink::Series(index));
            Some(against_time(name, shades.chain([line]).collect()))
        });
    let caption = format!(
        "Complete cycles in the recording: {}. Each is one row of data.",
        starts.len()
    );
    Figure::new(
        "Cycles found",
        caption,
        Arrangement::Stack,
        panels.collect(),
    )
}

/// What a row without a value means.
#[derive(Clone, Copy, PartialEq)]
enum Gaps {
    /// The runs failed there.
    Kept,
    /// Only that the data have no cell there.
    Bridged,
}

/// A panel for each column `x` of the table, with the band from `x_low` to `x_high` and the data of that name.
fn banded(tables: &Tables, table: &Table, gaps: Gaps) -> Vec<Panel> {
    let data = timed(tables, "data");
    let groups = replicates(table);
    let data_groups = data.map(replicates).unwrap_or_default();
    let panels = centres(table)
        .enumerate()
        .take(MOST_SERIES)
        .filter_map(|(index, (name, _))| {
            let mut bands = Vec::new();
            let mut marks = Vec::new();
            for (place, (group, rows)) in groups.iter().enumerate() {
                let ink = Ink::Series(if group.is_some() { place } else { index });
                bands.extend(band(table, name, rows.clone(), gaps).map(|band| band.mark(ink)));
                marks.push(
                    Shape::Line(part_of_curve(table, name, rows.clone(), gaps)?)
                        .mark(ink)
                        .label(group.unwrap_or("model")),
                );
            }
            for (group, rows) in &data_groups {
                let place = groups
                    .iter()
                    .position(|(known, _)| group.is_some() && known == group);
                let dots =
                    data.and_then(|data| part_of_curve(data, name, rows.clone(), Gaps::Kept));
                marks.extend(dots.map(|dots| match place {
                    Some(place) => data_dots(dots, Ink::Series(place)),
                    None => data_dots(dots, Ink::Text).label("data"),
                }));
            }
            if let [only] = &mut bands[..] {
                only.label = Some("95% band".into());
            }
            let mut panel = against_time(name, marks);
            let core = panel.extent(1);
            panel.marks.splice(..0, bands);
            // A band that fans out must not flatten the fit.
            if let Some(([low, high], [least, greatest])) = core.zip(panel.extent(1)) {
                let span = high - low;
                if span > 0.0 && greatest - least > 3.0 * span {
                    panel.y.range = Some([
                        least.max(low - span) - 0.05 * span,
                        greatest.min(high + span) + 0.05 * span,
                    ]);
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

/// The name and rows of each replicate, if there are few enough to tell apart. Otherwise all the rows, unnamed.
fn replicates(table: &Table) -> Vec<(Option<&str>, Range<usize>)> {
    let names = table
        .text(".group")
        .or(table.text("group"))
        .unwrap_or_default();
    match stretches(names) {
        groups if (2..=MOST_COLOURED).contains(&groups.len()) => groups
            .into_iter()
            .map(|rows| (Some(&names[rows.start][..]), rows))
            .collect(),
        _ => vec![(None, 0..table.rows())],
    }
}

fn band(table: &Table, name: &str, rows: Range<usize>, gaps: Gaps) -> Option<Shape> {
    let [time, low, high] =
        ["time", &format!("{name}_low"), &format!("{name}_high")].map(|name| table.numbers(name));
    let [time, low, high] = [time?, low?, high?].map(|column| &column[rows.clone()]);
    Some(Shape::Band(
        gaps.applied(
            spaced(time.len(), MOST_POINTS)
                .map(|row| [time[row], low[row], high[row]])
                .collect(),
        ),
    ))
}

fn curve(table: &Table, name: &str) -> Option<Vec<Point>> {
    part_of_curve(table, name, 0..table.rows(), Gaps::Kept)
}

fn part_of_curve(table: &Table, name: &str, rows: Range<usize>, gaps: Gaps) -> Option<Vec<Point>> {
    let time = &table.numbers("time")?[rows.clone()];
    let values = &table.numbers(name)?[rows];
    Some(
        gaps.applied(
            extremes(values, MOST_POINTS)
                .into_iter()
                .map(|row| [time[row], values[row]])
                .collect(),
        ),
    )
}

impl Gaps {
    /// To rows that each begin with their time. Replicates stay apart either way.
    fn applied<const N: usize>(self, rows: Vec<[f64; N]>) -> Vec<[f64; N]> {
        let mut rows = broken(rows);
        rows.retain(|row| self == Self::Kept || row[0].is_nan() || !row[1].is_nan());
        rows
    }
}

/// Puts a gap wherever time starts again, as it does with each replicate.
pub fn broken<const N: usize>(rows: Vec<[f64; N]>) -> Vec<[f64; N]> {
    rows.chunk_by(|earlier, later| earlier[0] <= later[0])
        .collect::<Vec<_>>()
        .join(&[f64::NAN; N])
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
