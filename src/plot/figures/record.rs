//! A data file's whole record, for choosing what to use of it.

use super::series::data_dots;
use crate::data::{Inspection, Trace};
use crate::plot::figure::extent;
use crate::plot::{Arrangement, Axis, Figure, Ink, Panel, Shape};

/// With more points than this in a panel, dots would hide the line.
const MOST_DOTS: usize = 150;

pub fn record(inspection: &Inspection) -> Option<Figure> {
    let traces = inspection
        .traces
        .iter()
        .filter(|trace| trace.lines.iter().any(|line| !line.is_empty()));
    let [first, last] = extent(
        traces
            .clone()
            .flat_map(|trace| trace.lines.iter().flatten())
            .map(|point| point[0]),
    )?;
    let [from, to] = inspection
        .window
        .map(|end| end.filter(|_| inspection.timed));
    let unused = [
        from.filter(|&from| from > first).map(|from| [first, from]),
        to.filter(|&to| to < last).map(|to| [to, last]),
    ];
    let panel = |(index, Trace { name, lines }): (usize, &Trace)| {
        let mut marks = Vec::new();
        let has_dots = lines.iter().map(Vec::len).sum::<usize>() <= MOST_DOTS;
        for (replicate, points) in lines.iter().enumerate() {
            let ink = Ink::Series(if lines.len() > 1 { replicate } else { index });
            marks.push(
                Shape::Line(points.clone())
                    .mark(ink)
                    .weight(1.1, if has_dots { 0.5 } else { 0.9 }),
            );
            marks.extend((has_dots || points.len() == 1).then(|| data_dots(points.clone(), ink)));
        }
        for ends in unused.iter().flatten() {
            let band = Shape::Band(
                ends.map(|time| [time, f64::NEG_INFINITY, f64::INFINITY])
                    .to_vec(),
            );
            marks.push(band.mark(Ink::Paper).weight(1.0, 0.72).backdrop());
        }
        marks.extend(
            [from, to]
                .into_iter()
                .flatten()
                .map(|end| Shape::Vertical(end).mark(Ink::Text).backdrop()),
        );
        Panel::new(
            Axis::new(if inspection.timed {
                "time"
            } else {
                "line of the file"
            }),
            Axis::new(name),
            marks,
        )
    };
    let caption = match (inspection.timed, inspection.groups > 1) {
        (true, true) => "A line for each replicate. Drag across to choose a window of time.",
        (true, false) => "Drag across to choose a window of time.",
        (false, _) => "",
    };
    let figure = Figure::new(
        "As read",
        caption,
        Arrangement::Stack,
        traces.enumerate().map(panel).collect(),
    )?;
    Some(Figure {
        name: "record",
        ..figure
    })
}
