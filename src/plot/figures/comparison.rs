//! Rival models' scores, each as its distance from the best.

use super::read::filled;
use crate::plot::{Arrangement, Axis, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;

/// A line reaches this many standard errors each way.
const ERRORS: f64 = 2.0;

pub fn scores(tables: &Tables) -> Option<Figure> {
    let table = filled(tables, "comparison")?;
    let names = table.text("model")?;
    let panel = |[label, score, error]: [&str; 3]| {
        let scores = table.numbers(score)?;
        let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut lines = Vec::new();
        let mut dots = Vec::new();
        for ((place, score), error) in (0..).map(f64::from).zip(scores).zip(table.numbers(error)?) {
            let at = |errors: f64| [score - best + errors * error, -place];
            lines.extend([at(-ERRORS), at(ERRORS), [f64::NAN; 2]]);
            dots.push(at(0.0));
        }
        let marks = vec![
            Shape::Vertical(0.0).mark(Colour::Muted),
            Shape::Line(lines).mark(Colour::Series(0)),
            Shape::Dots(dots).mark(Colour::Series(0)).weight(3.2, 1.0),
        ];
        Some(Panel::new(
            Axis::new(label),
            Axis::of_categories(names.to_vec()),
            marks,
        ))
    };
    let panels = [
        [
            "log evidence, from the best",
            "log_evidence",
            "log_evidence_se",
        ],
        ["elpd, from the best", "elpd", "elpd_difference_se"],
    ];
    let caption = "Further right is better, and lines reach two standard errors. A log evidence that is 3 lower means 20 times less evidence.";
    Figure::new(
        FigureKind::Comparison,
        "Rival models",
        caption,
        Arrangement::Strips,
        panels.into_iter().filter_map(panel).collect(),
    )
}
