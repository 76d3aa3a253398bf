//! Each scenario's bands, beside those of the model as it is.

use super::curves::{Gaps, MOST_SERIES, against_time, part_of_band, part_of_curve};
use super::data::{labelled, part_over_time};
use super::naming::observed_name;
use super::read::{centres, equal_ranges, filled, timed};
use super::replicates::{Facets, replicates, rows_of, share_heights};
use super::selection::Selection;
use crate::appearance::{Appearance, FigureOptions};
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Mark, Shape};
use crate::table::{Column, Table, Tables};

/// More quantities than this are tiled, so that all stay in view while a slider moves.
const MOST_STACKED: usize = 1;

pub fn bands(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let all = filled(tables, "scenario_forecast")?;
    let forecast = filled(tables, "forecast")?;
    let (_, Column::Text(names)) = all.columns.first()? else {
        return None;
    };
    let ranges = equal_ranges(names).into_iter();
    let scenarios: Vec<_> = ranges
        .map(|rows| (&names[rows.start], all.slice(rows)))
        .collect();
    let options = FigureOptions {
        together: false,
        ..appearance.options(FigureKind::Scenarios)
    };
    let columns = centres(all)
        .map(|(name, _)| name)
        .filter(|name| !name.starts_with("difference_"));
    let selection = Selection::new(columns, &options, MOST_SERIES);
    let facets = Facets::new(forecast, selection.shown().count(), &options);
    let groups: Vec<_> = match forecast.groups() {
        Some(_) => facets
            .shown(replicates(forecast))
            .map(|it| Some(it.name))
            .collect(),
        None => vec![None],
    };
    let mut panels = Vec::new();
    for (_, column) in selection.shown() {
        let first = panels.len();
        for &group in &groups {
            let mut marks =
                fitted(forecast, column, group, Colour::Muted, "as it is").unwrap_or_default();
            for (index, (name, table)) in scenarios.iter().enumerate() {
                marks.extend(
                    fitted(table, column, group, Colour::Series(index), name).unwrap_or_default(),
                );
            }
            marks.sort_by_key(|mark| mark.label.is_some());
            let data = timed(tables, "data").filter(|_| observed_name(tables, column) == column);
            let dots = data
                .and_then(|data| part_over_time(data, column, rows_of(data, group)?, Colour::Text));
            marks.extend(labelled(dots.unwrap_or_default()));
            let panel = against_time(column, marks);
            panels.push(
                group
                    .into_iter()
                    .fold(panel, |panel, name| panel.of_replicate(name)),
            );
        }
        if groups.len() > 1 {
            share_heights(&mut panels[first..]);
        }
    }
    let arrangement = match panels.len() {
        ..=MOST_STACKED => Arrangement::Stack,
        _ => Arrangement::Strips,
    };
    let caption = "Each scenario with its 95% band, from the same draws as the model as it is.";
    let figure = Figure::new(
        FigureKind::Scenarios,
        "Scenarios",
        caption,
        arrangement,
        panels,
    )?;
    Some(selection.noted(facets.noted(figure)))
}

fn fitted(
    table: &Table,
    column: &str,
    group: Option<&str>,
    colour: Colour,
    label: &str,
) -> Option<Vec<Mark>> {
    let rows = rows_of(table, group)?;
    let band = part_of_band(table, column, rows.clone(), Gaps::Kept)?;
    let line = Shape::Line(part_of_curve(table, column, rows, Gaps::Kept)?);
    Some(vec![band.mark(colour), line.mark(colour).label(label)])
}
