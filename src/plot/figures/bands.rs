//! Bands against time, over the data: a forecast, and predictions of what is observed.

use super::curves::{
    Gaps, MOST_POINTS, MOST_SERIES, against_time, clipped, curve, data_dots, formula_line,
    part_of_curve,
};
use super::held_inputs;
use super::read::{centres, equal_ranges, filled, named_value, timed};
use crate::plot::smooth::smoothed;
use crate::plot::theme::SERIES_COLOURS;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Mark, Panel, Shape};
use crate::table::{Table, Tables};
use std::ops::Range;

/// A band more than this many times as tall as the fit would flatten it, and is cut off.
const TALLEST_BAND: f64 = 3.0;

pub fn forecast(tables: &Tables) -> Option<Figure> {
    let smooth = |name| filled(tables, name).map(smoothed);
    let earlier = smooth("earlier_forecast");
    let formula = smooth("formula_forecast");
    let expected = filled(tables, "expected");
    let mut panels =
        expected.map_or_else(Vec::new, |expected| banded(tables, expected, Gaps::Bridged));
    for mut panel in banded(tables, smooth("forecast")?.as_ref(), Gaps::Kept) {
        let name = &panel.y.label;
        // Such data are not of the state itself, and have a panel of their own.
        if expected.is_some_and(|expected| expected.numbers(name).is_some()) {
            panel
                .marks
                .retain(|mark| !matches!(mark.shape, Shape::Dots(_)));
        }
        if let Some(points) = earlier.as_ref().and_then(|table| curve(table, name)) {
            let line = Shape::Line(points).mark(Colour::Muted).weight(1.1, 0.8);
            panel.marks.push(line.label("previous run").backdrop());
        }
        if let Some(points) = formula.as_ref().and_then(|table| curve(table, name)) {
            panel.marks.push(formula_line(points));
        }
        panels.push(panel);
    }
    let mut caption = "Each state with its 95% band, without the noise of observing it.".to_owned();
    if let Some(time) = named_value(tables, "training", "until") {
        for panel in &mut panels {
            panel.marks.push(Shape::Vertical(time).mark(Colour::Muted));
        }
        caption += " Training ends at the upright line.";
    }
    let figure = Figure::new(
        FigureKind::Forecast,
        "Fit and forecast",
        caption,
        Arrangement::Stack,
        panels,
    )?;
    Some(held_inputs::annotated(figure, tables))
}

pub fn predictive(tables: &Tables) -> Option<Figure> {
    let panels = banded(tables, filled(tables, "predictive")?, Gaps::Bridged);
    let caption = "What the fitted model expects to be observed. About 95% of the dots should lie in the band.";
    let figure = Figure::new(
        FigureKind::Predictive,
        "Predictions and data",
        caption,
        Arrangement::Stack,
        panels,
    )?;
    Some(held_inputs::annotated(figure, tables))
}

/// Some rows of a table, named if they are one of a few replicates.
struct Replicate<'a> {
    name: Option<&'a str>,
    rows: Range<usize>,
}

/// Each replicate, if there are few enough to have a colour each. Otherwise all the rows as one.
fn replicates(table: &Table) -> Vec<Replicate<'_>> {
    let names = table
        .text(".group")
        .or(table.text("group"))
        .unwrap_or_default();
    let ranges = equal_ranges(names);
    if !(2..=SERIES_COLOURS).contains(&ranges.len()) {
        let rows = 0..table.rows();
        return vec![Replicate { name: None, rows }];
    }
    let named = ranges.into_iter().map(|rows| Replicate {
        name: Some(&names[rows.start]),
        rows,
    });
    named.collect()
}

/// A panel for each column `x` of the table, with the band from `x_low` to `x_high` and the data of that name.
fn banded(tables: &Tables, table: &Table, gaps: Gaps) -> Vec<Panel> {
    let data = timed(tables, "data");
    let fitted = replicates(table);
    let panel = |(index, (name, _))| {
        let mut bands = Vec::new();
        let mut marks = Vec::new();
        for (place, replicate) in fitted.iter().enumerate() {
            let colour = Colour::Series(if replicate.name.is_some() {
                place
            } else {
                index
            });
            let band = band(table, name, replicate.rows.clone(), gaps);
            bands.extend(band.map(|band| band.mark(colour)));
            let line = Shape::Line(part_of_curve(table, name, replicate.rows.clone(), gaps)?);
            marks.push(line.mark(colour).label(replicate.name.unwrap_or("model")));
        }
        marks.extend(data.into_iter().flat_map(|data| dots(data, name, &fitted)));
        Some(with_bands(against_time(name, marks), bands))
    };
    centres(table)
        .enumerate()
        .take(MOST_SERIES)
        .filter_map(panel)
        .collect()
}

/// The data's column `name`, with each replicate in the colour of its fit, if it has one.
fn dots(data: &Table, name: &str, fitted: &[Replicate]) -> Vec<Mark> {
    let marks = replicates(data).into_iter().filter_map(|replicate| {
        let points = part_of_curve(data, name, replicate.rows, Gaps::Kept)?;
        let is_own = |fit: &Replicate| fit.name.is_some() && fit.name == replicate.name;
        Some(match fitted.iter().position(is_own) {
            Some(place) => data_dots(points, Colour::Series(place)),
            None => data_dots(points, Colour::Text).label("data"),
        })
    });
    marks.collect()
}

/// Puts the bands behind the panel's marks.
fn with_bands(mut panel: Panel, mut bands: Vec<Mark>) -> Panel {
    if let [only] = &mut bands[..] {
        only.label = Some("95% band".into());
    }
    let fit = panel.extent(1);
    panel.marks.splice(..0, bands);
    if let Some((whole, fit)) = panel.extent(1).zip(fit) {
        let span = fit[1] - fit[0];
        if span > 0.0 && whole[1] - whole[0] > TALLEST_BAND * span {
            panel.y.range = Some(clipped(whole, fit));
        }
    }
    panel
}

fn band(table: &Table, name: &str, rows: Range<usize>, gaps: Gaps) -> Option<Shape> {
    let time = &table.numbers("time")?[rows.clone()];
    let low = &table.numbers(&format!("{name}_low"))?[rows.clone()];
    let high = &table.numbers(&format!("{name}_high"))?[rows];
    let edges = spaced(time.len(), MOST_POINTS).map(|row| [time[row], low[row], high[row]]);
    Some(Shape::Band(gaps.applied(edges.collect())))
}
