//! What a figure shows at one point, in words.

use super::figure::{Axis, Figure, Panel, Point, Shape};
use super::layout::Layout;
use super::theme::Colour;
use crate::math::significant;

const PLACE_FIGURES: usize = 5;
const VALUE_FIGURES: usize = 4;
/// On an axis of fewer days than this, a pixel is well under an hour, and the time of day can be read.
const DAYS_WITH_A_CLOCK: f64 = 14.0;
/// A value that comes back from its colour is exact to about this share of the scale's ends.
const ROUNDING: f64 = 1e-12;

impl Figure {
    /// What is at a pixel, with a line for each value. Nothing outside the panels.
    pub fn readout(&self, layout: &Layout, pixel: Point) -> Option<String> {
        let mut frames = self.panels.iter().zip(&layout.frames);
        let (panel, frame) = frames.find(|(_, frame)| frame.holds(pixel))?;
        let [x, y] = frame.value(pixel);
        let mut values = match self.is_over_time(panel) {
            true => panel.values_at(x),
            false => Vec::new(),
        };
        if values.is_empty() && !panel.y.bare {
            values.push((&panel.y.label, y));
        }
        values.extend(panel.level_at([x, y]));
        let span = frame.scales[0].value(1.0) - frame.scales[0].value(0.0);
        let mut text = place(&panel.x, x, span);
        for (label, value) in values {
            text += &format!("\n{label}  {}", significant(value, VALUE_FIGURES));
        }
        Some(text)
    }
}

fn place(axis: &Axis, x: f64, span: f64) -> String {
    let number = significant(x, PLACE_FIGURES);
    match axis.calendar.map(|calendar| calendar.date(x)) {
        Some(date) if span < DAYS_WITH_A_CLOCK => format!("{date}\nt  {number}"),
        Some(date) => format!("{}\nt  {number}", date.day()),
        None => format!("{}  {number}", axis.label),
    }
}

impl Panel {
    /// The value of each labelled curve at `x`.
    fn values_at(&self, x: f64) -> Vec<(&str, f64)> {
        let values = self.marks.iter().filter_map(|mark| {
            let (Shape::Line(points) | Shape::Dashes(points)) = &mark.shape else {
                return None;
            };
            Some((mark.label.as_deref()?, interpolated(points, x)?))
        });
        values.collect()
    }

    /// On a map, what its colours stand for, and the value of the cell at a point if that has one.
    fn level_at(&self, point: Point) -> Option<(&str, f64)> {
        let scale = self.levels.as_ref()?;
        let cells = self.marks.iter().flat_map(|mark| match &mark.shape {
            Shape::Cells(cells) => &cells[..],
            _ => &[],
        });
        let holds = |from: Point, to: Point| {
            (0..2).all(|side| (point[side] - from[side]) * (point[side] - to[side]) <= 0.0)
        };
        let (.., colour) = cells.rev().find(|(from, to, _)| holds(*from, *to))?;
        // A colour keeps its value's place on the scale, even past the scale's ends.
        let share = match *colour {
            Colour::Level(share) => share,
            Colour::Signed(place) => (place + 1.0) / 2.0,
            _ => return None,
        };
        let [low, high] = scale.range?;
        let value = low + share * (high - low);
        let is_zero = value.abs() < ROUNDING * low.abs();
        Some((&scale.label, if is_zero { 0.0 } else { value }))
    }
}

/// Nothing unless the points run from left to right, and past `x`. Gaps may end them.
fn interpolated(points: &[Point], x: f64) -> Option<f64> {
    let end = points.iter().rposition(|point| !point[0].is_nan())?;
    let points = &points[..=end];
    if !points.is_sorted_by_key(|point| point[0]) {
        return None;
    }
    let after = points.partition_point(|point| point[0] < x);
    let [x0, y0] = *points.get(after.checked_sub(1)?)?;
    let [x1, y1] = *points.get(after)?;
    Some(y0 + (y1 - y0) * (x - x0) / (x1 - x0)).filter(|value| !value.is_nan())
}
