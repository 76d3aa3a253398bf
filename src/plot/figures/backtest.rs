//! A backtest: its forecasts over the data, and each method's score by how far ahead it looks.

use super::curves::against_time;
use super::data::{labelled, part_over_time};
use super::naming::observed_name;
use super::read::{filled, timed};
use super::replicates::rows_of;
use crate::plot::figure::MOST_TILES;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;
use indexmap::IndexMap;

pub fn forecasts(tables: &Tables) -> Option<Figure> {
    let table = filled(tables, "backtest_forecasts")?;
    let data = timed(tables, "data")?;
    let [origin, time, low, median, high] =
        ["origin", "time", "q2.5", "median", "q97.5"].map(|name| table.numbers(name));
    let (origin, time, low, median, high) = (origin?, time?, low?, median?, high?);
    let mut series = IndexMap::<_, Vec<usize>>::new();
    for (row, column) in table.text("column")?.iter().enumerate() {
        series
            .entry((column, table.groups().map(|it| &it[row][..])))
            .or_default()
            .push(row);
    }
    let panel = |(&(column, group), rows): (&(&String, Option<&str>), &Vec<usize>)| {
        let mut marks = Vec::new();
        for own in rows.chunk_by(|&a, &b| origin[a] == origin[b]) {
            let band = match *own {
                [row] => Shape::Line(vec![[time[row], low[row]], [time[row], high[row]]]),
                _ => Shape::Band(
                    own.iter()
                        .map(|&row| [time[row], low[row], high[row]])
                        .collect(),
                ),
            };
            let middle: Vec<_> = own.iter().map(|&row| [time[row], median[row]]).collect();
            marks.extend([
                band.mark(Colour::Series(0)).label("95% band"),
                Shape::Rings(middle[..1].to_vec()).mark(Colour::Series(0)),
                Shape::Line(middle)
                    .mark(Colour::Series(0))
                    .label("forecast"),
            ]);
        }
        marks.extend(labelled(part_over_time(
            data,
            column,
            rows_of(data, group)?,
            Colour::Text,
        )?));
        let panel = against_time(&observed_name(tables, column), marks);
        Some(
            group
                .into_iter()
                .fold(panel, |panel, name| panel.of_replicate(name)),
        )
    };
    let panels = series.iter().take(MOST_TILES).filter_map(panel).collect();
    let arrangement = if table.groups().is_some() {
        Arrangement::Strips
    } else {
        Arrangement::Stack
    };
    let caption = "Each forecast is from a fit to the rows before its ring.";
    let figure = Figure::new(
        FigureKind::Backtest,
        "Forecasts from past origins",
        caption,
        arrangement,
        panels,
    )?;
    Some(match series.len() {
        ..=MOST_TILES => figure,
        all => figure.omitting(format!("These are the first {MOST_TILES} of {all} series.")),
    })
}

pub fn skill(tables: &Tables) -> Option<Figure> {
    let table = filled(tables, "backtest")?;
    let horizon = table.numbers("horizon")?;
    let crps = table.numbers("crps")?;
    let mut columns = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
    for (row, (column, method)) in table
        .text("column")?
        .iter()
        .zip(table.text("method")?)
        .enumerate()
    {
        columns
            .entry(column)
            .or_default()
            .entry(method)
            .or_default()
            .push([horizon[row], crps[row]]);
    }
    let panel = |(column, methods): (&String, IndexMap<&String, Vec<_>>)| {
        let mut marks = Vec::new();
        for (index, (method, points)) in methods.into_iter().enumerate() {
            // Dashes let one baseline show through another that is the same.
            let line = if index % 2 == 0 && index > 0 {
                Shape::Dashes
            } else {
                Shape::Line
            };
            marks.push(
                line(points.clone())
                    .mark(Colour::Series(index))
                    .label(method),
            );
            marks.push(Shape::Dots(points).mark(Colour::Series(index)));
        }
        marks.push(Shape::Horizontal(0.0).mark(Colour::Faint));
        Panel::new(
            Axis {
                whole: true,
                ..Axis::new("rows ahead")
            },
            Axis::new(format!("CRPS of {column}")),
            marks,
        )
    };
    let panels = columns.into_iter().take(MOST_TILES).map(panel).collect();
    let caption = "The CRPS is a forecast's typical miss, in the data's units, allowing for its spread. Lower is better.";
    Figure::new(
        FigureKind::Skill,
        "The model against simple forecasts",
        caption,
        Arrangement::Strips,
        panels,
    )
}
