//! Figures of a bank of simulations, which fill in as it grows.

use super::data::{labelled, limits_at, scattered};
use super::read::{STATUS_OK, count_failures, filled, quantities, scatter};
use super::selection::Selection;
use crate::appearance::{Appearance, FigureOptions};
use crate::math::{quantile, sorted, with_separators};
use crate::plot::figure::{MOST_CLOUD_DOTS, extent};
use crate::plot::theme::SERIES_COLOURS;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;
use indexmap::IndexMap;

// These figures are redrawn several times a second while the bank grows, so each limit keeps that quick.
const MOST_PAIRS: usize = 4;
const MOST_MAPS: usize = 6;
const MOST_SIMULATED_DOTS: usize = 1200;
const MOST_DATA_DOTS: usize = 500;
const MOST_DOTS_PER_STATUS: usize = 1000;
const MOST_MAPPED_ROWS: usize = 30_000;
const MOST_BINNED_VALUES: usize = 5000;

/// With more, the data's rules would hide the simulations.
const MOST_DATA_RULES: usize = 20;
/// A map's colours span these quantiles of its cells, so that one extreme cell does not wash out the rest.
const COLOURED_QUANTILES: [f64; 2] = [0.01, 0.99];
/// A finer mesh would have cells of under three pixels.
const MOST_MESH_POINTS: f64 = 60.0;
/// Off a mesh, bins hold about this many runs each, so that few are empty.
const RUNS_PER_CELL: usize = 3;
/// Fewer bins show no shape, and more show noise.
const FEWEST_BINS: usize = 8;
const MOST_BINS: usize = 24;

type Named<'a> = (&'a str, &'a [f64]);

/// The bank's unknowns, and its observed columns.
fn columns(tables: &Tables) -> Option<(Vec<Named<'_>>, Vec<Named<'_>>)> {
    let unknowns = tables.get("runs").or(tables.get("prior"))?;
    let columns = quantities(filled(tables, "bank")?);
    Some(columns.partition(|(name, _)| unknowns.numbers(name).is_some()))
}

/// Keeps the columns that are shown.
fn select(columns: &mut Vec<Named>, options: &FigureOptions, most: usize) -> Selection {
    let selection = Selection::new(columns.iter().map(|(name, _)| *name), options, most);
    columns.retain(|(name, _)| selection.place(name).is_some());
    selection
}

pub fn against_data(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let data = filled(tables, "data")?;
    let (unknowns, mut observed) = columns(tables)?;
    let options = appearance.options(FigureKind::Bank);
    let selection = select(&mut observed, &options, MOST_PAIRS + 1);
    let pairs: Vec<_> = match observed[..] {
        [only] => vec![(*unknowns.first()?, only)],
        _ => observed.windows(2).map(|pair| (pair[0], pair[1])).collect(),
    };
    let panels = pairs.into_iter().filter_map(|((x_name, x), (y_name, y))| {
        let cloud = Shape::Dots(scatter(x, y, MOST_SIMULATED_DOTS)).mark(Colour::Series(0));
        let seen = data.numbers(y_name)?;
        let colour = Colour::Series(1);
        let rules = || {
            let rule = |row: usize| Shape::Horizontal(seen[row]).mark(colour);
            let rules = spaced(seen.len(), MOST_DATA_RULES).map(rule);
            let left = extent(x.iter().copied()).map_or(0.0, |[least, _]| least);
            rules.chain(limits_at(data, y_name, left, colour)).collect()
        };
        let seen =
            scattered(data, x_name, Some(y_name), MOST_DATA_DOTS, colour).unwrap_or_else(rules);
        let mut marks = vec![cloud.weight(1.5, 0.22).label("simulated")];
        marks.extend(labelled(seen));
        Some(Panel::new(Axis::new(x_name), Axis::new(y_name), marks))
    });
    let caption = "The data should lie among the simulations.";
    let figure = Figure::new(
        FigureKind::Bank,
        "Simulations and data",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )?;
    Some(selection.noted(figure))
}

pub fn maps(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let (unknowns, mut observed) = columns(tables)?;
    let selection = select(
        &mut observed,
        &appearance.options(FigureKind::Grid),
        MOST_MAPS,
    );
    let (caption, panels) = match unknowns[..] {
        [] => return None,
        [only] => {
            let panels = observed.iter().map(|&column| cloud(only, column));
            ("One dot a simulated row.".into(), panels.collect())
        }
        [x, y, ..] => {
            let across = Bins::new(tables, x)?;
            let up = Bins::new(tables, y)?;
            let panels = observed
                .iter()
                .filter_map(|&column| mean_map(&across, &up, column));
            let caption = format!(
                "The mean of each simulated column, by {} and {}.",
                across.name, up.name
            );
            (caption, panels.collect())
        }
    };
    let figure = Figure::new(
        FigureKind::Grid,
        "Across the prior",
        caption,
        Arrangement::Tiles,
        panels,
    )?;
    Some(selection.noted(figure))
}

fn cloud((x_name, x): Named, (y_name, y): Named) -> Panel {
    let dots = Shape::Dots(scatter(x, y, MOST_CLOUD_DOTS)).mark(Colour::Series(0));
    Panel::new(
        Axis::new(x_name),
        Axis::new(y_name),
        vec![dots.weight(1.5, 0.3)],
    )
}

fn mean_map(across: &Bins, up: &Bins, (name, values): Named) -> Option<Panel> {
    let mut sums = vec![0.0; across.count * up.count];
    let mut counts = sums.clone();
    for row in spaced(values.len(), MOST_MAPPED_ROWS).filter(|&row| values[row].is_finite()) {
        let cell = across.bin_of(row) * up.count + up.bin_of(row);
        sums[cell] += values[row];
        counts[cell] += 1.0;
    }
    let means: Vec<_> = sums
        .iter()
        .zip(counts)
        .map(|(sum, count)| sum / count)
        .collect();
    let ranked = sorted(means.iter().copied());
    let range = extent(COLOURED_QUANTILES.map(|share| quantile(&ranked, share)))?;
    let scale = Axis::new(name).over(Some(range));
    let mut cells = Vec::new();
    for (cell, &mean) in means
        .iter()
        .enumerate()
        .filter(|(_, mean)| mean.is_finite())
    {
        let column = cell / up.count;
        let row = cell % up.count;
        let from = [across.edge(column), up.edge(row)];
        let to = [across.edge(column + 1), up.edge(row + 1)];
        cells.push((from, to, scale.colour_of(mean)));
    }
    Some(Panel::heat_map(across.axis(), up.axis(), cells, scale))
}

pub fn failures(tables: &Tables) -> Option<Figure> {
    let runs = filled(tables, "runs")?;
    let statuses = runs.text("status")?;
    let failed = count_failures(statuses);
    if failed == 0 {
        return None;
    }
    let mut unknowns = quantities(runs);
    let (x_name, x) = unknowns.next()?;
    let second = unknowns.next();
    let mut groups = IndexMap::from([(STATUS_OK, Vec::new())]);
    for (row, status) in statuses.iter().enumerate() {
        let y = second.map_or(row as f64, |(_, y)| y[row]);
        groups.entry(status).or_default().push([x[row], y]);
    }
    let mut marks = Vec::new();
    for (index, (status, points)) in groups.into_iter().take(SERIES_COLOURS).enumerate() {
        let kept = spaced(points.len(), MOST_DOTS_PER_STATUS).map(|row| points[row]);
        let dots = Shape::Dots(kept.collect());
        let dots = match status {
            STATUS_OK => dots.mark(Colour::Muted).weight(1.6, 0.3),
            _ => dots.mark(Colour::Series(index)),
        };
        marks.push(dots.label(status));
    }
    let y_name = second.map_or("run", |(name, _)| name);
    let panels = vec![Panel::new(Axis::new(x_name), Axis::new(y_name), marks)];
    let caption = format!(
        "{} of {} runs gave no usable rows.",
        with_separators(failed),
        with_separators(statuses.len())
    );
    Figure::new(
        FigureKind::Runs,
        "Where runs failed",
        caption,
        Arrangement::Tiles,
        panels,
    )
}

/// Equal bins along an unknown: one for each mesh point of a grid, or else as many as the runs can fill.
struct Bins<'a> {
    name: &'a str,
    /// The unknown's value in each row of the bank.
    values: &'a [f64],
    low: f64,
    step: f64,
    count: usize,
}

impl<'a> Bins<'a> {
    fn new(tables: &Tables, (name, values): Named<'a>) -> Option<Self> {
        let by_run = tables
            .get("runs")
            .and_then(|runs| runs.numbers(name))
            .unwrap_or(values);
        let mut distinct = sorted(spaced(by_run.len(), MOST_BINNED_VALUES).map(|row| by_run[row]));
        let runs = distinct.len();
        distinct.dedup();
        let [least, greatest] = extent(distinct.iter().copied())?;
        let gap = distinct
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .reduce(f64::min)?;
        let mesh_points = ((greatest - least) / gap).round() + 1.0;
        let is_mesh = distinct.len() < runs && mesh_points <= MOST_MESH_POINTS;
        if is_mesh {
            let low = least - gap / 2.0;
            return Some(Self {
                name,
                values,
                low,
                step: gap,
                count: mesh_points as usize,
            });
        }
        let count = (runs / RUNS_PER_CELL).isqrt().clamp(FEWEST_BINS, MOST_BINS);
        let step = (greatest - least) / count as f64;
        Some(Self {
            name,
            values,
            low: least,
            step,
            count,
        })
    }

    fn bin_of(&self, row: usize) -> usize {
        (((self.values[row] - self.low) / self.step) as usize).min(self.count - 1)
    }

    fn edge(&self, index: usize) -> f64 {
        self.low + index as f64 * self.step
    }

    fn axis(&self) -> Axis {
        Axis::new(self.name).over(Some([self.low, self.edge(self.count)]))
    }
}
