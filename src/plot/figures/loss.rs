//! How training went.

use super::read::{equal_ranges, filled, scatter};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Shape};
use crate::table::Tables;
use std::ops::Range;

/// About one for each pixel across the panel.
const MOST_POINTS: usize = 1000;
/// Far more than any schedule has, so it only bounds the drawing.
const MOST_PHASES: usize = 50;
/// A loss that falls by more than this factor would hide its end on a linear axis.
const LOG_AXIS_RATIO: f64 = 30.0;

pub fn curves(tables: &Tables) -> Option<Figure> {
    let loss = filled(tables, "loss")?;
    let steps = cumulative(loss.numbers("step")?);
    let training = loss.numbers("training")?;
    let line = |values: &[f64], rows: Range<usize>| {
        scatter(&steps[rows.clone()], &values[rows], MOST_POINTS)
    };
    let all = 0..steps.len();

    let phases = loss.text("phase").unwrap_or_default();
    let ranges = equal_ranges(phases);
    let mut marks: Vec<Mark> = Vec::new();
    if ranges.len() > 1 {
        for rows in ranges.into_iter().take(MOST_PHASES) {
            let phase = &phases[rows.start];
            let earlier = marks
                .iter()
                .position(|mark| mark.label.as_ref() == Some(phase));
            let colour = Colour::Series(earlier.unwrap_or(marks.len()));
            marks.push(Shape::Line(line(training, rows)).mark(colour).label(phase));
        }
    } else {
        let line = Shape::Line(line(training, all.clone()));
        marks.push(line.mark(Colour::Series(0)).label("training"));
    }
    if let Some(validation) = loss.numbers("validation")
        && validation.iter().any(|value| value.is_finite())
    {
        let line = Shape::Dashes(line(validation, all)).mark(Colour::Text);
        marks.push(line.weight(1.2, 1.0).label("held out"));
    }

    let range = extent(training.iter().copied());
    let y = Axis {
        log: range.is_some_and(|[low, high]| low > 0.0 && high > LOG_AXIS_RATIO * low),
        ..Axis::new("loss")
    };
    let panels = vec![Panel::new(Axis::new("step"), y, marks)];
    let caption = "The loss should fall and then level off.";
    Figure::new(
        FigureKind::Loss,
        "Training",
        caption,
        Arrangement::Strips,
        panels,
    )
}

/// A phase that counts its steps afresh goes on from the one before.
fn cumulative(steps: &[f64]) -> Vec<f64> {
    let mut steps = steps.to_vec();
    let mut offset = 0.0;
    for row in 1..steps.len() {
        if steps[row] + offset < steps[row - 1] {
            offset = steps[row - 1];
        }
        steps[row] += offset;
    }
    steps
}
