//! What the networks learned: a curve for a term of one input and a map for one of more, greyed away from the data.

use super::{quantities, scatter, stretches};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Shape};
use crate::table::{Table, Tables};

pub fn learned(tables: &Tables) -> Option<Figure> {
    let terms = tables
        .iter()
        .filter_map(|(name, table)| Some((name.strip_prefix("term_")?, table)));
    let panels = terms.take(12).filter_map(|(term, table)| {
        let mut inputs = quantities(table).take_while(|(name, _)| *name != term);
        match (inputs.next()?, inputs.next()) {
            (only, None) => curve(table, term, only),
            (first, Some(second)) => map(table, term, first, second),
        }
    });
    let caption = "Grey marks where the data never went, so that the network is only guessing.";
    Figure::new(
        "Learned terms",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )
}

fn curve(table: &Table, term: &str, (input, x): (&str, &[f64])) -> Option<Panel> {
    let values = table.numbers(term)?;
    let supported = table.numbers("supported")?;
    let known: Vec<_> = values
        .iter()
        .zip(supported)
        .map(|(&value, &near)| if near > 0.0 { value } else { f64::NAN })
        .collect();
    let mut marks = vec![
        Shape::Line(scatter(x, values, 2000))
            .mark(Ink::Muted)
            .weight(1.4, 0.5),
        Shape::Line(scatter(x, &known, 2000))
            .mark(Ink::Series(0))
            .weight(2.4, 1.0)
            .label("network"),
    ];
    let formula = table
        .numbers("formula")
        .map(|formula| Shape::Dashes(scatter(x, formula, 2000)));
    marks.extend(formula.map(|formula| {
        formula
            .mark(Ink::Text)
            .weight(1.2, 1.0)
            .label("formula")
            .backdrop()
    }));
    Some(Panel::new(Axis::new(input), Axis::new(term), marks))
}

/// The first input varies slowest.
fn map(
    table: &Table,
    term: &str,
    (x_name, x): (&str, &[f64]),
    (y_name, y): (&str, &[f64]),
) -> Option<Panel> {
    let values = table.numbers(term)?;
    let supported = table.numbers("supported")?;
    let column = stretches(x).first()?.len();
    let half = [(x.get(column)? - x[0]) / 2.0, (y[1] - y[0]) / 2.0];
    let [low, high] = extent(
        values
            .iter()
            .zip(supported)
            .filter(|(_, near)| **near > 0.0)
            .map(|(value, _)| *value),
    )?;
    let cells = (0..values.len().min(10_000)).map(|row| {
        let ink = if supported[row] > 0.0 {
            Ink::Level((values[row] - low) / (high - low))
        } else {
            Ink::Faint
        };
        (
            [x[row] - half[0], y[row] - half[1]],
            [x[row] + half[0], y[row] + half[1]],
            ink,
        )
    });
    let panel = Panel::new(
        Axis::new(x_name),
        Axis::new(y_name),
        vec![Shape::Cells(cells.collect()).mark(Ink::Text)],
    );
    Some(Panel {
        levels: Some(Axis::new(term).over(Some([low, high]))),
        ..panel
    })
}
