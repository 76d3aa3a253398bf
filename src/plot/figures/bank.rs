//! Figures of a bank of simulations, which fill in as it grows.

use super::series::data_dots;
use super::{filled, quantities, scatter};
use crate::math::{quantile, sorted, with_separators};
use crate::plot::figure::extent;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Shape};
use crate::table::Tables;
use indexmap::IndexMap;

const MOST_MAPPED_ROWS: usize = 30_000;
type Named<'a> = (&'a str, &'a [f64]);

/// The bank's unknowns, and its observed columns.
fn columns(tables: &Tables) -> Option<(Vec<Named<'_>>, Vec<Named<'_>>)> {
    let unknowns = tables.get("runs").or(tables.get("prior"))?;
    Some(
        quantities(filled(tables, "bank")?).partition(|(name, _)| unknowns.numbers(name).is_some()),
    )
}

pub fn against_data(tables: &Tables) -> Option<Figure> {
    let data = filled(tables, "data")?;
    let (unknowns, observed) = columns(tables)?;
    let pairs: Vec<_> = match observed[..] {
        [only] => vec![(*unknowns.first()?, only)],
        _ => observed
            .windows(2)
            .take(4)
            .map(|pair| (pair[0], pair[1]))
            .collect(),
    };
    let panels = pairs.into_iter().filter_map(|((x_name, x), (y_name, y))| {
        let mut marks = vec![
            Shape::Dots(scatter(x, y, 1200))
                .mark(Ink::Series(0))
                .weight(1.5, 0.22)
                .label("simulated"),
        ];
        let seen = data.numbers(y_name)?;
        match data.numbers(x_name) {
            Some(x) => marks.push(data_dots(scatter(x, seen, 500), Ink::Series(1)).label("data")),
            None => marks.extend(spaced(seen.len(), 20).map(|row| {
                Shape::Horizontal(seen[row])
                    .mark(Ink::Series(1))
                    .label("data")
            })),
        }
        Some(Panel::new(Axis::new(x_name), Axis::new(y_name), marks))
    });
    let caption = "The data should lie among the simulations.";
    Figure::new(
        "Simulations and data",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )
}

pub fn maps(tables: &Tables) -> Option<Figure> {
    let (unknowns, observed) = columns(tables)?;
    let &(x_name, x) = unknowns.first()?;
    let Some(&(y_name, y)) = unknowns.get(1) else {
        let panels = observed.iter().take(6).map(|&(name, values)| {
            let cloud = Shape::Dots(scatter(x, values, 1500))
                .mark(Ink::Series(0))
                .weight(1.5, 0.3);
            Panel::new(Axis::new(x_name), Axis::new(name), vec![cloud])
        });
        return Figure::new(
            "Across the prior",
            "One dot a simulated row.",
            Arrangement::Tiles,
            panels.collect(),
        );
    };
    let across = Bins::new(tables, x_name, x)?;
    let up = Bins::new(tables, y_name, y)?;
    let panels = observed.iter().take(6).filter_map(|&(name, values)| {
        let mut sums = vec![(0.0, 0.0); across.count * up.count];
        for row in spaced(values.len(), MOST_MAPPED_ROWS).filter(|&row| values[row].is_finite()) {
            let cell = &mut sums[across.index(x[row]) * up.count + up.index(y[row])];
            *cell = (cell.0 + values[row], cell.1 + 1.0);
        }
        let means: Vec<_> = sums.iter().map(|(sum, count)| sum / count).collect();
        let ranked = sorted(means.iter().copied());
        let [low, high] = extent([0.01, 0.99].map(|share| quantile(&ranked, share)))?;
        let cells = means
            .iter()
            .enumerate()
            .filter(|(_, mean)| mean.is_finite())
            .map(|(cell, mean)| {
                let corner = |more| {
                    [
                        across.edge(cell / up.count + more),
                        up.edge(cell % up.count + more),
                    ]
                };
                (
                    corner(0),
                    corner(1),
                    Ink::Level(if high > low {
                        (mean - low) / (high - low)
                    } else {
                        0.5
                    }),
                )
            });
        let panel = Panel::new(
            across.axis(x_name),
            up.axis(y_name),
            vec![Shape::Cells(cells.collect()).mark(Ink::Text)],
        );
        Some(Panel {
            levels: Some(Axis::new(name).over(Some([low, high]))),
            ..panel
        })
    });
    let caption = format!("The mean of each simulated column, by {x_name} and {y_name}.");
    Figure::new(
        "Across the prior",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )
}

pub fn failures(tables: &Tables) -> Option<Figure> {
    let runs = filled(tables, "runs")?;
    let status = runs.text("status")?;
    let failed =
        Some(status.iter().filter(|status| *status != "ok").count()).filter(|&count| count > 0)?;
    let mut unknowns = quantities(runs);
    let (x_name, x) = unknowns.next()?;
    let second = unknowns.next();
    let mut groups = IndexMap::from([("ok", Vec::new())]);
    for (row, status) in status.iter().enumerate() {
        groups
            .entry(status)
            .or_default()
            .push([x[row], second.map_or(row as f64, |(_, y)| y[row])]);
    }
    let marks = groups
        .into_iter()
        .take(7)
        .enumerate()
        .map(|(index, (status, points))| {
            let dots = Shape::Dots(spaced(points.len(), 1000).map(|row| points[row]).collect());
            if index == 0 {
                dots.mark(Ink::Muted).weight(1.6, 0.3)
            } else {
                dots.mark(Ink::Series(index))
            }
            .label(status)
        });
    let panel = Panel::new(
        Axis::new(x_name),
        Axis::new(second.map_or("run", |(name, _)| name)),
        marks.collect(),
    );
    let caption = format!(
        "{} of {} runs gave no usable rows.",
        with_separators(failed),
        with_separators(status.len())
    );
    Figure::new(
        "Where runs failed",
        caption,
        Arrangement::Tiles,
        vec![panel],
    )
}

/// Equal bins along an unknown: one for each mesh point of a grid, or else a fixed number.
struct Bins {
    low: f64,
    step: f64,
    count: usize,
}

impl Bins {
    fn new(tables: &Tables, name: &str, values: &[f64]) -> Option<Self> {
        let values = tables
            .get("runs")
            .and_then(|runs| runs.numbers(name))
            .unwrap_or(values);
        let mut distinct = sorted(spaced(values.len(), 5000).map(|row| values[row]));
        let count = distinct.len();
        distinct.dedup();
        let [low, high] = extent(distinct.iter().copied())?;
        let gap = distinct
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .reduce(f64::min)?;
        let mesh = ((high - low) / gap).round() + 1.0;
        if distinct.len() < count && mesh <= 60.0 {
            return Some(Self {
                low: low - gap / 2.0,
                step: gap,
                count: mesh as usize,
            });
        }
        let count = (count / 3).isqrt().clamp(8, 24);
        Some(Self {
            low,
            step: (high - low) / count as f64,
            count,
        })
    }

    fn index(&self, value: f64) -> usize {
        (((value - self.low) / self.step) as usize).min(self.count - 1)
    }

    fn edge(&self, index: usize) -> f64 {
        self.low + index as f64 * self.step
    }

    fn axis(&self, name: &str) -> Axis {
        Axis::new(name).over(Some([self.low, self.edge(self.count)]))
    }
}
