//! One run of each replicate: a panel for each where a quantity is measured, and one for all where it is not.

use super::curves::{Gaps, against_time, part_of_curve};
use super::data::{labelled, part_over_time};
use super::replicates::{Facets, Replicate, replicates, rows_of, share_heights};
use crate::plot::{Colour, Mark, Panel, Shape};
use crate::table::Table;

/// A column of the runs, and the data if they measure it.
pub struct Run<'a> {
    pub name: &'a str,
    pub column: &'a str,
    pub table: &'a Table,
    pub data: Option<&'a Table>,
}

pub fn panels(runs: &[Run], facets: &Facets) -> Vec<Panel> {
    let (measured, others): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.data.is_some());
    let apart = measured.into_iter().flat_map(|run| run.apart(facets));
    let together = others.into_iter().map(|run| run.together(facets));
    apart.chain(together).collect()
}

impl Run<'_> {
    /// Each shown replicate's name and line. A few have a colour each, which leads from one panel to another.
    fn lines(&self, facets: &Facets) -> Vec<(&str, Mark)> {
        let mut lines = Vec::new();
        for (place, Replicate { name, rows }) in facets.shown(replicates(self.table)).enumerate() {
            let colour = Colour::Series(if facets.have_colours() { place } else { 0 });
            let points = part_of_curve(self.table, self.column, rows, Gaps::Kept);
            lines.extend(points.map(|points| (name, Shape::Line(points).mark(colour))));
        }
        lines
    }

    fn apart(&self, facets: &Facets) -> Vec<Panel> {
        let panel = |(name, line): (&str, Mark)| {
            let dots = self.data.and_then(|data| {
                part_over_time(data, self.column, rows_of(data, Some(name))?, Colour::Text)
            });
            let dots = labelled(dots.unwrap_or_default());
            let marks = [line.label("model")].into_iter().chain(dots);
            against_time(self.name, marks.collect()).of_replicate(name)
        };
        let mut panels: Vec<_> = self.lines(facets).into_iter().map(panel).collect();
        share_heights(&mut panels);
        panels
    }

    fn together(&self, facets: &Facets) -> Panel {
        let lines = self.lines(facets).into_iter();
        let marks = lines.map(|(_, line)| line.weight(1.1, 0.7));
        Panel {
            title: "together".into(),
            ..against_time(self.name, marks.collect())
        }
    }
}
