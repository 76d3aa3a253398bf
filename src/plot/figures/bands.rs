//! Bands against time, over the data: a forecast, and predictions of what is observed.

use super::curves::{
    Gaps, MOST_SERIES, against_time, clipped, formula_line, part_of_band, part_of_curve,
};
use super::data::{labelled, part_over_time};
use super::held_inputs;
use super::naming::observed_name;
use super::read::{centres, filled, named_value, states, timed};
use super::replicates::{Facets, Replicate, replicates, rows_of, share_heights};
use super::selection::Selection;
use crate::appearance::Appearance;
use crate::plot::figure::extent;
use crate::plot::smooth::smoothed;
use crate::plot::thin::spaced;
use crate::plot::{Colour, Figure, FigureKind, Mark, Panel, Point, Shape};
use crate::table::{Calendar, Table, Tables};
use std::ops::Range;

/// A band more than this many times as tall as the fit would flatten it, and is cut off.
const TALLEST_BAND: f64 = 3.0;
/// More lines than this in one panel merge into a wash.
const MOST_LINES: usize = 200;

/// One quantity of a table with bands: `column`, from `column_low` to `column_high`.
struct Fit<'a> {
    /// What the figure calls it.
    name: String,
    column: &'a str,
    table: &'a Table,
    gaps: Gaps,
    /// The data, if their column of the same name is this quantity.
    data: Option<&'a Table>,
    /// Other forecasts of it.
    earlier: Option<&'a Table>,
    formula: Option<&'a Table>,
    /// Its true course, in simulated data.
    truth: Option<&'a Table>,
}

pub fn forecast(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let smooth = |name| filled(tables, name).map(smoothed);
    let forecast = smooth("forecast")?;
    // On another calendar, its times would mean other days.
    let is_comparable = |earlier: &&Table| earlier.meta.calendar == Calendar::of(tables);
    let earlier = filled(tables, "earlier_forecast")
        .filter(is_comparable)
        .map(smoothed);
    let formula = smooth("formula_forecast");
    let mut fits = filled(tables, "expected").map_or_else(Vec::new, |it| observed(tables, it));
    for (column, _) in states(&forecast) {
        // Data that are not of the state itself have a panel of their own.
        let is_expected = fits.iter().any(|fit| fit.column == column);
        let is_measured = !is_expected && observed_name(tables, column) == column;
        let is_taken = fits.iter().any(|fit| fit.name == column);
        fits.push(Fit {
            name: match is_taken {
                true => format!("{column}, the state"),
                false => column.into(),
            },
            column,
            table: &forecast,
            gaps: Gaps::Kept,
            data: timed(tables, "data").filter(|_| is_measured),
            earlier: earlier.as_deref(),
            formula: formula.as_deref(),
            truth: None,
        });
    }
    let caption = "Each state with its 95% band, without the noise of observing it.";
    let title = "Fit and forecast";
    let figure = banded(FigureKind::Forecast, title, caption, &fits, appearance)?;
    Some(held_inputs::annotated(
        with_training_cut(figure, tables),
        tables,
    ))
}

/// Each random walk, each formula of walks, and each report that varies in time.
pub fn walks(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let table = filled(tables, "forecast")?;
    // A formula, such as R(t), is what a walk is there for.
    let fits = table.meta.formulas.iter().rev().map(|column| Fit {
        name: column.clone(),
        column,
        table,
        gaps: Gaps::Kept,
        data: None,
        earlier: None,
        formula: None,
        truth: filled(tables, "true_walks"),
    });
    let fits: Vec<_> = fits.collect();
    let caption = "Each random walk, and each formula that varies in time, with its 95% band.";
    banded(
        FigureKind::Walks,
        "Changes over time",
        caption,
        &fits,
        appearance,
    )
}

pub fn predictive(tables: &Tables, appearance: &Appearance) -> Option<Figure> {
    let fits = observed(tables, filled(tables, "predictive")?);
    let caption = "What the fitted model expects to be observed. About 95% of the dots should lie in the band.";
    let title = "Predictions and data";
    let figure = banded(FigureKind::Predictive, title, caption, &fits, appearance)?;
    Some(held_inputs::annotated(
        with_training_cut(figure, tables),
        tables,
    ))
}

/// The columns of a table of what is expected at the data's rows.
fn observed<'a>(tables: &'a Tables, table: &'a Table) -> Vec<Fit<'a>> {
    let fits = centres(table).map(|(column, _)| Fit {
        name: observed_name(tables, column),
        column,
        table,
        gaps: Gaps::Bridged,
        data: timed(tables, "data"),
        earlier: None,
        formula: None,
        truth: None,
    });
    fits.collect()
}

fn banded(
    kind: FigureKind,
    title: &str,
    caption: &str,
    fits: &[Fit],
    appearance: &Appearance,
) -> Option<Figure> {
    let options = appearance.options(kind);
    let selection = Selection::new(fits.iter().map(|fit| &fit.name), &options, MOST_SERIES);
    let facets = Facets::new(fits.first()?.table, selection.shown().count(), &options);
    let mut panels = Vec::new();
    for fit in fits {
        if let Some(index) = selection.place(&fit.name) {
            panels.extend(fit.panels(&facets, Colour::Series(index)));
        }
    }
    let is_clipped = panels.iter().any(|panel| panel.y.range.is_some());
    let clipping = if is_clipped {
        " A band that would flatten the fit is cut off; its table has it whole."
    } else {
        ""
    };
    let caption = format!("{caption}{clipping}");
    let mut figure = Figure::new(kind, title, caption, facets.arrangement(), panels)?;
    if facets.are_crowded() {
        figure = figure.omitting(format!(
            "So many replicates are drawn without their bands, and with at most {MOST_LINES} lines."
        ));
    }
    Some(selection.noted(facets.noted(figure)))
}

impl Fit<'_> {
    /// One for each replicate, or else one for them all.
    fn panels(&self, facets: &Facets, colour: Colour) -> Vec<Panel> {
        let mut panels = Vec::new();
        if facets.are_apart {
            // In a panel of its own a replicate is named by the title, and needs no colour.
            for Replicate { name, rows } in facets.shown(replicates(self.table)) {
                let mut marks = self.fitted(rows, Colour::Series(0), "model");
                marks.extend(labelled(self.dots(Some(name), Colour::Text)));
                marks.extend(self.rivals(Some(name)));
                panels.push(against_time(&self.name, marks).of_replicate(name));
            }
            share_heights(&mut panels);
        } else {
            let mut marks = self.together(facets, colour);
            marks.extend(self.rivals(None));
            panels.push(against_time(&self.name, marks));
        }
        panels
            .chunk_by_mut(|panel, _| panel.y.linked)
            .for_each(clip_bands);
        panels
    }

    fn together(&self, facets: &Facets, colour: Colour) -> Vec<Mark> {
        if !facets.have_colours() {
            let mut marks = match facets.are_crowded() {
                true => self.crowd(colour),
                false => self.fitted(0..self.table.rows(), colour, "model"),
            };
            marks.extend(labelled(self.dots(None, Colour::Text)));
            return marks;
        }
        let mut marks = Vec::new();
        for (place, Replicate { name, rows }) in replicates(self.table).into_iter().enumerate() {
            marks.extend(self.fitted(rows, Colour::Series(place), name));
            marks.extend(self.dots(Some(name), Colour::Series(place)));
        }
        marks.sort_by_key(|mark| !is_band(mark));
        for band in marks.iter_mut().filter(|mark| is_band(mark)) {
            band.label = None;
        }
        marks
    }

    /// A thin line for each replicate, or for an even sample of them.
    fn crowd(&self, colour: Colour) -> Vec<Mark> {
        let all = replicates(self.table);
        let chosen = spaced(all.len(), MOST_LINES).map(|place| all[place].rows.clone());
        let lines = chosen.filter_map(|it| part_of_curve(self.table, self.column, it, self.gaps));
        let line = Shape::Line(lines.collect::<Vec<_>>().join(&[f64::NAN; 2]));
        vec![line.mark(colour).weight(1.0, 0.5).label("model")]
    }

    /// The band and the line over some rows.
    fn fitted(&self, rows: Range<usize>, colour: Colour, label: &str) -> Vec<Mark> {
        let band = part_of_band(self.table, self.column, rows.clone(), self.gaps);
        let band = band.map(|band| band.mark(colour).label("95% band"));
        let line = part_of_curve(self.table, self.column, rows, self.gaps);
        let line = line.map(|points| Shape::Line(points).mark(colour).label(label));
        band.into_iter().chain(line).collect()
    }

    /// Its column in another table: for one replicate, or else for all.
    fn points(&self, table: Option<&Table>, replicate: Option<&str>) -> Option<Vec<Point>> {
        part_of_curve(table?, self.column, rows_of(table?, replicate)?, Gaps::Kept)
    }

    fn dots(&self, replicate: Option<&str>, colour: Colour) -> Vec<Mark> {
        let marks = |data| part_over_time(data, self.column, rows_of(data, replicate)?, colour);
        self.data.and_then(marks).unwrap_or_default()
    }

    fn rivals(&self, replicate: Option<&str>) -> Vec<Mark> {
        let earlier = self.points(self.earlier, replicate).map(|points| {
            let line = Shape::Line(points).mark(Colour::Muted).weight(1.1, 0.8);
            line.label("previous run").backdrop()
        });
        let formula = self.points(self.formula, replicate).map(formula_line);
        let truth = self.points(self.truth, replicate).map(|points| {
            let line = Shape::Dashes(points).mark(Colour::Text);
            line.weight(1.2, 1.0).label("truth")
        });
        earlier.into_iter().chain(formula).chain(truth).collect()
    }
}

fn is_band(mark: &Mark) -> bool {
    matches!(mark.shape, Shape::Band(_))
}

/// Gives the panels one range that cuts their bands off, if those would flatten the rest.
fn clip_bands(panels: &mut [Panel]) {
    let reach = |with_bands: bool| {
        let marks = panels.iter().flat_map(|panel| &panel.marks);
        let marks = marks.filter(|mark| !mark.backdrop && (with_bands || !is_band(mark)));
        extent(marks.flat_map(|mark| mark.shape.values(1)))
    };
    let Some((whole, fit)) = reach(true).zip(reach(false)) else {
        return;
    };
    let span = fit[1] - fit[0];
    if span > 0.0 && whole[1] - whole[0] > TALLEST_BAND * span {
        for panel in panels {
            panel.y.range = Some(clipped(whole, fit));
        }
    }
}

/// Rules the time at which training ended. The table gives it for the first replicate.
fn with_training_cut(mut figure: Figure, tables: &Tables) -> Figure {
    let Some(cut) = named_value(tables, "training", "until") else {
        return figure;
    };
    let data = timed(tables, "data");
    let times = data.and_then(|data| data.numbers("time"));
    let all = data.map(replicates).unwrap_or_default();
    let span = |replicate: &Replicate| extent(times?[replicate.rows.clone()].iter().copied());
    let first = all.first().and_then(span);
    let label = match first {
        Some([_, last]) if last > cut => "held out from here",
        _ => "end of training",
    };
    let others = all.iter().filter(|replicate| span(replicate) != first);
    let others: Vec<_> = others.map(|replicate| replicate.name).collect();
    for panel in &mut figure.panels {
        if !others.contains(&&panel.title[..]) {
            let rule = Shape::Vertical(cut).mark(Colour::Muted);
            panel.marks.push(rule.label(label));
        }
    }
    figure.caption += " Training ends at the upright line.";
    match others.is_empty() {
        true => figure,
        false => figure.omitting(format!(
            "The upright line is for {}, and for replicates that span the same times.",
            all[0].name
        )),
    }
}
