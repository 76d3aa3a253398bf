//! What the networks learned: a curve for a term of one input and a map for one of more, greyed away from the data.

use super::curves::formula_line;
use super::read::{equal_ranges, quantities, scatter};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::{Table, Tables};

/// Maps are costly to draw, and these are three rows of them.
const MOST_TERMS: usize = 12;
/// Several for each pixel across a tile.
const MOST_POINTS: usize = 2000;
/// A mesh of 100 by 100, whose cells are two pixels wide.
const MOST_CELLS: usize = 10_000;

pub fn learned(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let terms = tables
        .iter()
        .filter_map(|(name, table)| Some((name.strip_prefix("term_")?, table)));
    let names = terms.clone().map(|(term, _)| term);
    let selection = Selection::new(names, &appearance.options(FigureKind::Terms), MOST_TERMS);
    let shown = terms.filter(|(term, _)| selection.place(term).is_some());
    let panels = shown.filter_map(|(term, table)| {
        let mut inputs = quantities(table).take_while(|(name, _)| *name != term);
        match (inputs.next()?, inputs.next()) {
            (only, None) => curve(table, term, only),
            (first, Some(second)) => map(table, term, first, second),
        }
    });
    let caption = "Grey marks where the data never went, so that the network is only guessing.";
    let figure = Figure::new(
        FigureKind::Terms,
        "Learned terms",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )?;
    Some(selection.noted(figure))
}

/// The term's values where the data went, and NaN elsewhere.
fn supported_values(table: &Table, term: &str) -> Option<Vec<f64>> {
    let rows = table.numbers(term)?.iter().zip(table.numbers("supported")?);
    let values = rows.map(|(&value, &supported)| if supported > 0.0 { value } else { f64::NAN });
    Some(values.collect())
}

fn curve(table: &Table, term: &str, (input, x): (&str, &[f64])) -> Option<Panel> {
    let line = |values: &[f64]| scatter(x, values, MOST_POINTS);
    let whole = Shape::Line(line(table.numbers(term)?)).mark(Colour::Muted);
    let supported = Shape::Line(line(&supported_values(table, term)?)).mark(Colour::Series(0));
    let mut marks = vec![
        whole.weight(1.4, 0.5),
        supported.weight(2.4, 1.0).label("network"),
    ];
    marks.extend(table.numbers("formula").map(line).map(formula_line));
    Some(Panel::new(Axis::new(input), Axis::new(term), marks))
}

/// The first input varies slowest.
fn map(
    table: &Table,
    term: &str,
    (x_name, x): (&str, &[f64]),
    (y_name, y): (&str, &[f64]),
) -> Option<Panel> {
    let values = supported_values(table, term)?;
    let rows_per_x = equal_ranges(x).first()?.len();
    let half_width = (x.get(rows_per_x)? - x[0]) / 2.0;
    let half_height = (y[1] - y[0]) / 2.0;
    let scale = Axis::new(term).over(Some(extent(values.iter().copied())?));
    let cells = (0..values.len().min(MOST_CELLS)).map(|row| {
        let colour = match values[row] {
            value if value.is_nan() => Colour::Faint,
            value => scale.colour_of(value),
        };
        let from = [x[row] - half_width, y[row] - half_height];
        let to = [x[row] + half_width, y[row] + half_height];
        (from, to, colour)
    });
    let cells = cells.collect();
    Some(Panel::heat_map(
        Axis::new(x_name),
        Axis::new(y_name),
        cells,
        scale,
    ))
}
