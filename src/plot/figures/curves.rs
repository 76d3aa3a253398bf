//! The marks and panels that figures against time have in common.

use crate::math::envelope;
use crate::plot::figure::TIME;
use crate::plot::thin::spaced;
use crate::plot::{Axis, Colour, Mark, Panel, Point, Shape};
use crate::table::Table;
use std::ops::Range;

/// Several for each pixel across the widest panel, which leaves some room to zoom.
pub const MOST_POINTS: usize = 4000;
/// A stack of more panels than this is too long to read.
pub const MOST_SERIES: usize = 24;
/// The room at each end of a clipped axis, as a share of the span that it keeps in view.
const CLIPPED_MARGIN: f64 = 0.05;

/// What a row without a value means.
#[derive(Clone, Copy, PartialEq)]
pub enum Gaps {
    /// The runs failed there.
    Kept,
    /// Only that the data have no cell there.
    Bridged,
}

impl Gaps {
    /// To rows that each begin with their time. Replicates stay apart either way.
    pub fn applied<const N: usize>(self, rows: Vec<[f64; N]>) -> Vec<[f64; N]> {
        let mut rows = split_at_restarts(rows);
        if self == Self::Bridged {
            rows.retain(|row| row[0].is_nan() || !row[1].is_nan());
        }
        rows
    }
}

/// Puts a gap wherever time starts again, as it does with each replicate.
pub fn split_at_restarts<const N: usize>(rows: Vec<[f64; N]>) -> Vec<[f64; N]> {
    rows.chunk_by(|earlier, later| earlier[0] <= later[0])
        .collect::<Vec<_>>()
        .join(&[f64::NAN; N])
}

pub fn curve(table: &Table, name: &str) -> Option<Vec<Point>> {
    part_of_curve(table, name, 0..table.rows(), Gaps::Kept)
}

/// About `most` points of a series, with its highs and lows.
pub fn outline(time: &[f64], values: &[f64], most: usize) -> Vec<Point> {
    let kept = envelope(time, values, most).into_iter();
    kept.map(|row| [time[row], values[row]]).collect()
}

pub fn part_of_curve(
    table: &Table,
    name: &str,
    rows: Range<usize>,
    gaps: Gaps,
) -> Option<Vec<Point>> {
    let time = &table.numbers("time")?[rows.clone()];
    let values = &table.numbers(name)?[rows];
    Some(gaps.applied(outline(time, values, MOST_POINTS)))
}

/// From a column's `_low` to its `_high`.
pub fn part_of_band(table: &Table, name: &str, rows: Range<usize>, gaps: Gaps) -> Option<Shape> {
    let column = |name: &str| Some(&table.numbers(name)?[rows.clone()]);
    let time = column("time")?;
    let low = column(&format!("{name}_low"))?;
    let high = column(&format!("{name}_high"))?;
    let edges = spaced(time.len(), MOST_POINTS).map(|row| [time[row], low[row], high[row]]);
    Some(Shape::Band(gaps.applied(edges.collect())))
}

/// Dots that get smaller as they get more: from 3 pixels for 50 of them to about 1 for 500.
pub fn data_dots(points: Vec<Point>, colour: Colour) -> Mark {
    let size = (6.0 - 1.8 * libm::log10(points.len() as f64)).clamp(1.1, 3.0);
    Shape::Dots(points).mark(colour).weight(size, 0.8)
}

/// The dashes of a formula beside the network that it was read from. They may run off the panel.
pub fn formula_line(points: Vec<Point>) -> Mark {
    let line = Shape::Dashes(points).mark(Colour::Text);
    line.weight(1.2, 1.0).label("formula").backdrop()
}

/// The whole height of a panel between two times.
pub fn time_span(ends: [f64; 2]) -> Shape {
    let edges = ends.map(|time| [time, f64::NEG_INFINITY, f64::INFINITY]);
    Shape::Band(edges.to_vec())
}

pub fn against_time(label: &str, marks: Vec<Mark>) -> Panel {
    Panel::new(Axis::new(TIME), Axis::new(label), marks)
}

/// The part of `whole` that lies within one span of `core`, so that what strays far does not flatten the core.
pub fn clipped(whole: [f64; 2], core: [f64; 2]) -> [f64; 2] {
    let span = core[1] - core[0];
    [
        whole[0].max(core[0] - span) - CLIPPED_MARGIN * span,
        whole[1].min(core[1] + span) + CLIPPED_MARGIN * span,
    ]
}
