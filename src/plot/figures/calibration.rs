//! Whether a method's intervals mean what they say, on data simulated at known values.

use super::{filled, scatter, stretches};
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Shape};
use crate::table::Tables;

pub fn coverage(tables: &Tables) -> Option<Figure> {
    let table = filled(tables, "calibration")?;
    let [level, coverage, ranks, low, high] =
        ["level", "coverage", "ranks", "low", "high"].map(|name| table.numbers(name));
    let names = table.text("name")?;
    let level = level?;
    let coverage = coverage?;
    let ranks = ranks?;
    let low = low?;
    let high = high?;
    let panels = stretches(names).into_iter().take(24).map(|rows| {
        let line = |values: &[f64]| scatter(&level[rows.clone()], &values[rows.clone()], 200);
        let marks = vec![
            Shape::Band(
                rows.clone()
                    .map(|row| [level[row], low[row], high[row]])
                    .collect(),
            )
            .mark(Ink::Muted)
            .label("expected"),
            Shape::Line(line(coverage))
                .mark(Ink::Series(0))
                .label("inside the interval"),
            Shape::Dashes(line(ranks))
                .mark(Ink::Series(1))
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
    Figure::new("Calibration", caption, Arrangement::Tiles, panels.collect())
}
