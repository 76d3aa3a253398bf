//! Which of its quantities a figure draws: those that the study does not hide, up to a limit.

use super::read::quantities;
use crate::appearance::FigureOptions;
use crate::math::{count, in_words, with_separators};
use crate::model::foremost;
use crate::plot::Figure;
use crate::table::Table;

/// How many of the quantities past a limit are named, before the rest are counted.
const MOST_NAMED: usize = 4;

pub struct Selection {
    all: Vec<String>,
    /// Indices of `all`.
    shown: Vec<usize>,
    past_limit: Vec<usize>,
    /// How many levels and knots were passed over.
    levels: usize,
}

impl Selection {
    pub fn new(
        names: impl IntoIterator<Item = impl Into<String>>,
        options: &FigureOptions,
        most: usize,
    ) -> Self {
        let all: indexmap::IndexSet<String> = names.into_iter().map(Into::into).collect();
        let all = Vec::from_iter(all);
        // An empty figure would take its controls away with it.
        let hides_all = all.iter().all(|name| options.hides(name));
        let shown = (0..all.len()).filter(|&index| hides_all || !options.hides(&all[index]));
        let mut shown: Vec<_> = shown.collect();
        let past_limit = shown.split_off(most.min(shown.len()));
        Self {
            all,
            shown,
            past_limit,
            levels: 0,
        }
    }

    /// Among unknowns and their formulas, where the population's values come first and many levels are passed over.
    pub fn of_unknowns<'a>(
        names: impl IntoIterator<Item = &'a str>,
        options: &FigureOptions,
        most: usize,
    ) -> Self {
        let names: indexmap::IndexSet<_> = names.into_iter().collect();
        let kept = foremost(names.iter().copied());
        Self {
            levels: names.len() - kept.len(),
            ..Self::new(kept, options, most)
        }
    }

    /// The same for the columns of some draws.
    pub fn of_draws(draws: &Table, options: &FigureOptions, most: usize) -> Self {
        Self::of_unknowns(quantities(draws).map(|(name, _)| name), options, most)
    }

    /// Among the quantities of a table.
    pub fn of(table: &Table, options: &FigureOptions, most: usize) -> Self {
        Self::new(quantities(table).map(|(name, _)| name), options, most)
    }

    /// The shown quantities of a table.
    pub fn columns<'a>(&self, table: &'a Table) -> Vec<(&'a str, &'a [f64])> {
        let shown = quantities(table).filter(|(name, _)| self.place(name).is_some());
        shown.collect()
    }

    /// Each with its place among them all, so that hiding one changes no other's colour.
    pub fn shown(&self) -> impl Iterator<Item = (usize, &str)> {
        self.shown
            .iter()
            .map(|&index| (index, &self.all[index][..]))
    }

    pub fn place(&self, name: &str) -> Option<usize> {
        let own = self.shown().find(|(_, known)| *known == name);
        own.map(|(index, _)| index)
    }

    /// Tells the figure what it could show, and has it say what there was no room for.
    pub fn noted(self, mut figure: Figure) -> Figure {
        let named = self.past_limit.iter().take(MOST_NAMED);
        let mut names: Vec<_> = named.map(|&index| self.all[index].clone()).collect();
        if self.past_limit.len() > MOST_NAMED {
            let more = with_separators(self.past_limit.len() - MOST_NAMED);
            names.push(format!("{more} more"));
        }
        if !names.is_empty() {
            figure = figure.omitting(format!("Not shown, for lack of room: {}.", in_words(names)));
        }
        if self.levels > 0 {
            let values = count(self.levels, "value");
            figure = figure.omitting(format!(
                "This leaves out {values} of single levels or knots."
            ));
        }
        figure.hideable = self.all;
        figure
    }
}
