//! A data file's whole record, for choosing what to use of it.

use super::curves::{data_dots, time_span};
use super::data::triangles;
use crate::data::{Inspection, Trace};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Mark, Panel, Shape};

/// With more points than this in a panel, dots would hide the line.
const MOST_DOTS: usize = 150;

pub fn record(inspection: &Inspection) -> Option<Figure> {
    let traces = inspection.traces.iter();
    let traces = traces.filter(|trace| {
        !trace.limits.is_empty() || trace.lines.iter().any(|line| !line.is_empty())
    });
    let points = traces.clone().flat_map(|trace| {
        trace
            .lines
            .iter()
            .flatten()
            .chain(trace.limits.iter().map(|(place, _)| place))
    });
    let span = extent(points.map(|point| point[0]))?;
    let window = inspection
        .window
        .map(|end| end.filter(|_| inspection.timed));
    let x = match inspection.timed {
        true => Axis::of_time(inspection.calendar, &inspection.time_title),
        false => Axis::new("line of the file"),
    };
    let panels = traces.enumerate().map(|(index, trace)| {
        let mut marks = trace_marks(trace, index);
        marks.extend(window_marks(window, span));
        Panel::new(x.clone(), Axis::new(&trace.name), marks)
    });
    let caption = match (inspection.timed, inspection.groups > 1) {
        (true, true) => "A line for each replicate. Drag across to choose a window of time.",
        (true, false) => "Drag across to choose a window of time.",
        (false, _) => "",
    };
    Figure::new(
        FigureKind::Record,
        "As read",
        caption,
        Arrangement::Stack,
        panels.collect(),
    )
}

/// A lone line has the colour of its column's `index`. Replicates have one each.
fn trace_marks(Trace { lines, limits, .. }: &Trace, index: usize) -> Vec<Mark> {
    let has_dots = lines.iter().map(Vec::len).sum::<usize>() <= MOST_DOTS;
    let opacity = if has_dots { 0.5 } else { 0.9 };
    let mut marks = Vec::new();
    for (replicate, points) in lines.iter().enumerate() {
        let colour = Colour::Series(if lines.len() > 1 { replicate } else { index });
        marks.push(
            Shape::Line(points.clone())
                .mark(colour)
                .weight(1.1, opacity),
        );
        if has_dots || points.len() == 1 {
            marks.push(data_dots(points.clone(), colour));
        }
    }
    let limits = limits
        .iter()
        .map(|&(place, it)| (place, [0.0, it.direction()]));
    let colour = if lines.len() > 1 {
        Colour::Text
    } else {
        Colour::Series(index)
    };
    marks.extend(triangles(
        &data_dots(Vec::new(), colour),
        &limits.collect::<Vec<_>>(),
    ));
    marks
}

/// Fades the times outside the window, and rules its ends.
fn window_marks([from, to]: [Option<f64>; 2], [first, last]: [f64; 2]) -> Vec<Mark> {
    let before = from.filter(|&from| from > first).map(|from| [first, from]);
    let after = to.filter(|&to| to < last).map(|to| [to, last]);
    let faded = before.into_iter().chain(after);
    let faded = faded.map(|ends| time_span(ends).mark(Colour::Background).weight(1.0, 0.72));
    let rules = from.into_iter().chain(to);
    let rules = rules.map(|end| Shape::Vertical(end).mark(Colour::Text));
    faded.chain(rules).map(Mark::backdrop).collect()
}
