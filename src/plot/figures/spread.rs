//! Many runs of a random model: each state's band and mean, with a few of the runs.

use super::curves::{MOST_POINTS, MOST_SERIES, against_time, curve};
use super::data::{labelled, over_time};
use super::naming::observed_name;
use super::read::{filled, quantities, timed};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::plot::thin::spaced;
use crate::plot::{Arrangement, Colour, Figure, FigureKind, Panel, Shape};
use crate::table::Tables;

pub fn bands(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let states = quantities(filled(tables, "paths")?);
    let states: Vec<_> = states.map(|(name, _)| name.to_owned()).collect();
    let options = appearance.options(FigureKind::Spread);
    let selection = Selection::new(states.iter(), &options, MOST_SERIES);
    let shown = selection.shown();
    let panels = shown.filter_map(|(index, state)| panel(tables, state, Colour::Series(index)));
    let figure = Figure::new(
        FigureKind::Spread,
        "Many runs",
        "At each time, the band holds the middle 95% of the runs. The thin lines are a few of them.",
        Arrangement::Stack,
        panels.collect(),
    )?;
    Some(selection.noted(figure))
}

fn panel(tables: &Tables, state: &str, colour: Colour) -> Option<Panel> {
    let spread = filled(tables, "spread")?;
    let time = spread.numbers("time")?;
    let low = spread.numbers(&format!("{state}_low"))?;
    let high = spread.numbers(&format!("{state}_high"))?;
    let edges = spaced(time.len(), MOST_POINTS).map(|row| [time[row], low[row], high[row]]);
    let runs = Shape::Line(curve(filled(tables, "paths")?, state)?);
    let mean = Shape::Line(curve(spread, &format!("{state}_mean"))?);
    let mut marks = vec![
        Shape::Band(edges.collect())
            .mark(colour)
            .label("95% of runs"),
        runs.mark(Colour::Muted)
            .weight(0.8, 0.7)
            .label("single runs"),
        mean.mark(colour).label("mean"),
    ];
    let data = timed(tables, "data").filter(|_| observed_name(tables, state) == state);
    marks.extend(labelled(over_time(data, state, Colour::Text)));
    Some(against_time(state, marks))
}
