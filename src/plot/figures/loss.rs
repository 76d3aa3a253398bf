//! How training went.

use super::{filled, stretches};
use crate::plot::figure::extent;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Point, Shape};
use crate::table::Tables;

pub fn curves(tables: &Tables) -> Option<Figure> {
    let loss = filled(tables, "loss")?;
    let mut step = loss.numbers("step")?.to_vec();
    let training = loss.numbers("training")?;
    // A phase that counts its steps afresh is drawn after the one before.
    let mut earlier = 0.0;
    for row in 1..step.len() {
        earlier = if step[row] + earlier < step[row - 1] {
            step[row - 1]
        } else {
            earlier
        };
        step[row] += earlier;
    }
    let line = |values: &[f64], rows: std::ops::Range<usize>| -> Vec<Point> {
        spaced(rows.len(), 1000)
            .map(|row| [step[rows.start + row], values[rows.start + row]])
            .collect()
    };
    let phases = loss.text("phase").unwrap_or_default();
    let ranges = stretches(phases);
    let mut marks = Vec::new();
    if ranges.len() > 1 {
        for rows in ranges.into_iter().take(50) {
            let phase = &phases[rows.start];
            let earlier = marks
                .iter()
                .position(|mark: &crate::plot::Mark| mark.label.as_ref() == Some(phase));
            let ink = Ink::Series(earlier.unwrap_or(marks.len()));
            marks.push(Shape::Line(line(training, rows)).mark(ink).label(phase));
        }
    } else {
        marks.push(
            Shape::Line(line(training, 0..step.len()))
                .mark(Ink::Series(0))
                .label("training"),
        );
    }
    let validation = loss
        .numbers("validation")
        .filter(|values| values.iter().any(|value| value.is_finite()));
    marks.extend(validation.map(|values| {
        Shape::Dashes(line(values, 0..step.len()))
            .mark(Ink::Text)
            .weight(1.2, 1.0)
            .label("held out")
    }));
    let log =
        extent(training.iter().copied()).is_some_and(|[low, high]| low > 0.0 && high > 30.0 * low);
    let panel = Panel::new(
        Axis::new("step"),
        Axis {
            log,
            ..Axis::new("loss")
        },
        marks,
    );
    Figure::new(
        "Training",
        "The loss should fall and then level off.",
        Arrangement::Strips,
        vec![panel],
    )
}
