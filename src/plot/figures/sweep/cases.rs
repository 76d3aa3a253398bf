//! Small multiples: for each case of a sweep, the figure that it would have had alone, in one panel.

use crate::plot::figure::extent;
use crate::plot::figures::{loss, phase, posterior, series, stretches};
use crate::plot::{Arrangement, Figure, Ink, Panel, Shape};
use crate::table::{Column, Table, Tables};
use indexmap::IndexMap;

const MOST_CASES: usize = 36;

pub fn orbits(tables: &Tables) -> Option<Figure> {
    let build = |case: &Tables| {
        phase::plane(case)
            .or_else(|| series::trajectory(case))?
            .panels
            .into_iter()
            .next()
    };
    let mut panels = multiples(tables, &["trajectory"], build);
    let ranges = [0, 1].map(|side| {
        extent(
            panels
                .iter()
                .filter_map(|panel| panel.extent(side))
                .flatten(),
        )
    });
    panels
        .iter_mut()
        .for_each(|panel| [panel.x.range, panel.y.range] = ranges);
    Figure::new(
        "Each case's run",
        "All on the same axes.",
        Arrangement::Strips,
        panels,
    )
}

pub fn forecasts(tables: &Tables) -> Option<Figure> {
    let build = |case: &Tables| {
        let panels = series::forecast(case)?.panels.into_iter().take(3);
        let panels = panels.map(|mut panel| {
            let has_data = panel
                .marks
                .iter()
                .any(|mark| matches!(mark.shape, Shape::Dots(_)));
            for mark in &mut panel.marks {
                match mark.shape {
                    Shape::Line(_) => mark.label = Some(panel.y.label.clone()),
                    Shape::Dots(_) => mark.size = 1.1,
                    _ => {}
                }
                mark.backdrop = !matches!(
                    (&mark.shape, has_data),
                    (Shape::Dots(_), _) | (Shape::Line(_), false)
                );
            }
            panel
        });
        let mut panel = panels.reduce(|mut all, one| {
            all.y.label += &format!(", {}", one.y.label);
            all.marks.extend(one.marks);
            all
        })?;
        // Any data set the height, since some forecasts blow up.
        panel.x.range = extent(case["forecast"].numbers("time")?.iter().copied());
        panel.y.range = panel
            .extent(1)
            .map(|[low, high]| [low - 0.15 * (high - low), high + 0.25 * (high - low)]);
        Some(panel)
    };
    let panels = multiples(tables, &["forecast", "data", "training"], build);
    Figure::new(
        "Each case's forecast",
        "The first repeat of each.",
        Arrangement::Strips,
        panels,
    )
}

pub fn losses(tables: &Tables) -> Option<Figure> {
    // Posteriors mostly share one trained flow, whose loss would only be repeated.
    let wanted: &[&str] = if tables.contains_key("case_forecast") {
        &["loss"]
    } else {
        &[]
    };
    let mut panels = multiples(tables, wanted, |case| loss::curves(case)?.panels.pop());
    // One legend serves them all, so a phase must have one colour throughout.
    let mut phases = indexmap::IndexSet::new();
    for mark in panels
        .iter_mut()
        .flat_map(|panel| &mut panel.marks)
        .filter(|mark| matches!(mark.shape, Shape::Line(_)))
    {
        mark.ink = Ink::Series(phases.insert_full(mark.label.clone()).0);
    }
    Figure::new(
        "Each case's training",
        "The first repeat of each.",
        Arrangement::Strips,
        panels,
    )
}

pub fn posteriors(tables: &Tables) -> Option<Figure> {
    let panels = multiples(tables, &["draws", "truth"], |case| {
        posterior::pairs(case)?
            .panels
            .into_iter()
            .take(2)
            .next_back()
    });
    let caption = "The first two unknowns, in the first repeat of each. The cross marks the truth.";
    Figure::new("Each case's posterior", caption, Arrangement::Tiles, panels)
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
        for rows in stretches(labels) {
            let label = &labels[rows.start][..];
            if index == 0 && cases.len() < MOST_CASES || cases.contains_key(label) {
                cases
                    .entry(label)
                    .or_default()
                    .insert(name.into(), part(table, rows));
            }
        }
    }
    cases
        .iter()
        .filter_map(|(&label, case)| {
            Some(Panel {
                title: label.into(),
                ..build(case)?
            })
        })
        .collect()
}

fn part(table: &Table, rows: std::ops::Range<usize>) -> Table {
    let columns = table.columns.iter().map(|(name, column)| match column {
        Column::Numbers(values) => (name.clone(), Column::Numbers(values[rows.clone()].to_vec())),
        Column::Text(values) => (name.clone(), Column::Text(values[rows.clone()].to_vec())),
    });
    Table {
        columns: columns.collect(),
    }
}
