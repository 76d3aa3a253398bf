//! Whether a method's intervals mean what they say, on data simulated at known values.

use super::read::{equal_ranges, filled, scatter};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::plot::figure::MOST_TILES;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;

/// About one for each pixel across a tile.
const MOST_LEVELS: usize = 200;

pub fn coverage(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let table = filled(tables, "calibration")?;
    let names = table.text("name")?;
    let level = table.numbers("level")?;
    let coverage = table.numbers("coverage")?;
    let ranks = table.numbers("ranks")?;
    let low = table.numbers("low")?;
    let high = table.numbers("high")?;
    let selection = Selection::of_unknowns(
        names.iter().map(String::as_str),
        &appearance.options(FigureKind::Calibration),
        MOST_TILES,
    );
    let panels = equal_ranges(names)
        .into_iter()
        .filter(|rows| selection.place(&names[rows.start]).is_some())
        .map(|rows| {
            let line =
                |values: &[f64]| scatter(&level[rows.clone()], &values[rows.clone()], MOST_LEVELS);
            let expected = rows.clone().map(|row| [level[row], low[row], high[row]]);
            let marks = vec![
                Shape::Band(expected.collect())
                    .mark(Colour::Muted)
                    .label("expected"),
                Shape::Line(line(coverage))
                    .mark(Colour::Series(0))
                    .label("inside the interval"),
                Shape::Dashes(line(ranks))
                    .mark(Colour::Series(1))
                    .label("below the quantile"),
            ];
            let unit = Some([0.0, 1.0]);
            Panel::new(
                Axis::new(format!("level, for {}", names[rows.start])).over(unit),
                Axis::new("share of truths").over(unit),
                marks,
            )
        });
    let caption = "On data simulated at known values, both curves should keep near the band.";
    let figure = Figure::new(
        FigureKind::Calibration,
        "Calibration",
        caption,
        Arrangement::Tiles,
        panels.collect(),
    )?;
    Some(selection.noted(figure))
}
