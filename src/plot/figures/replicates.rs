//! The replicates of a table, and whether a figure gives each a panel.

use super::read::equal_ranges;
use crate::appearance::FigureOptions;
use crate::math::with_separators;
use crate::plot::figure::{SHARED_SCALE, extent};
use crate::plot::theme::SERIES_COLOURS;
use crate::plot::{Arrangement, Figure, Panel, Shape};
use crate::table::Table;
use std::ops::Range;

/// Twelve rows of four. More would be too long to read.
const MOST_PANELS: usize = 48;
/// Past that, they come in pages of this many, which fit on a screen or two.
const PANELS_IN_A_PAGE: usize = 24;
/// More panels than this are low, so that several rows fit on the screen.
const MOST_TALL_PANELS: usize = 4;

pub struct Replicate<'a> {
    /// Empty when the table is of one series.
    pub name: &'a str,
    pub rows: Range<usize>,
}

/// At least one, unless the table is empty.
pub fn replicates(table: &Table) -> Vec<Replicate<'_>> {
    let Some(names) = table.groups() else {
        let rows = 0..table.rows();
        return vec![Replicate { name: "", rows }];
    };
    let named = equal_ranges(names).into_iter().map(|rows| Replicate {
        name: &names[rows.start],
        rows,
    });
    named.collect()
}

/// The rows of the replicate with this name, or without one all the rows.
pub fn rows_of(table: &Table, name: Option<&str>) -> Option<Range<usize>> {
    let Some(name) = name else {
        return Some(0..table.rows());
    };
    let own = replicates(table).into_iter().find(|it| it.name == name);
    own.map(|replicate| replicate.rows)
}

/// Gives the replicates' panels of one quantity the same vertical axis, unless that would flatten one of them. Their data
/// decide if they have any, so that the axes stay put while a slider moves.
pub fn share_heights(panels: &mut [Panel]) {
    let size = |panel: &Panel| {
        let of = |is_wanted: fn(&Shape) -> bool| {
            let marks = panel
                .marks
                .iter()
                .filter(|it| !it.backdrop && is_wanted(&it.shape));
            extent(marks.flat_map(|it| it.shape.values(1)).map(f64::abs))
        };
        let of_data = of(|shape| matches!(shape, Shape::Dots(_)));
        let ends = of_data.or_else(|| of(|shape| matches!(shape, Shape::Line(_))));
        ends.map(|[_, largest]| largest).filter(|&it| it > 0.0)
    };
    let sizes = extent(panels.iter().filter_map(size));
    let are_alike = sizes.is_none_or(|[least, greatest]| greatest <= SHARED_SCALE * least);
    panels.iter_mut().for_each(|it| it.y.linked = are_alike);
}

/// How a figure shares its replicates out among panels.
pub struct Facets {
    replicates: usize,
    quantities: usize,
    /// How many replicates have panels at a time, and the places of those that have now.
    in_a_page: usize,
    shown: Range<usize>,
    pub are_apart: bool,
}

impl Facets {
    /// For so many quantities, each with a panel for each replicate.
    pub fn new(table: &Table, quantities: usize, options: &FigureOptions) -> Self {
        let replicates = replicates(table).len().max(1);
        let are_apart = replicates > 1 && !options.together;
        let in_a_page = match are_apart && replicates * quantities > MOST_PANELS {
            true => (PANELS_IN_A_PAGE / quantities).max(1),
            false => replicates,
        };
        let first = in_a_page * options.page.min((replicates - 1) / in_a_page);
        Self {
            replicates,
            quantities,
            in_a_page,
            shown: first..replicates.min(first + in_a_page),
            are_apart,
        }
    }

    /// Those among all the replicates that are on the page.
    pub fn shown<'a>(
        &self,
        all: Vec<Replicate<'a>>,
    ) -> impl Iterator<Item = Replicate<'a>> + use<'a> {
        all.into_iter().take(self.shown.end).skip(self.shown.start)
    }

    /// Whether, in one panel, there is a colour for each.
    pub fn have_colours(&self) -> bool {
        (2..=SERIES_COLOURS).contains(&self.replicates)
    }

    /// Whether they share a panel, and are so many that their bands would merge.
    pub fn are_crowded(&self) -> bool {
        !self.are_apart && self.replicates > SERIES_COLOURS
    }

    pub fn arrangement(&self) -> Arrangement {
        match self.shown.len() * self.quantities {
            _ if !self.are_apart => Arrangement::Stack,
            1..=MOST_TALL_PANELS => Arrangement::Tiles,
            _ => Arrangement::Strips,
        }
    }

    /// Tells the figure what can be chosen, and has it say which replicates it shows.
    pub fn noted(&self, mut figure: Figure) -> Figure {
        figure.has_replicates = self.replicates > 1;
        figure.pages = self.replicates.div_ceil(self.in_a_page);
        if figure.pages == 1 {
            return figure;
        }
        let sentence = format!(
            "These are replicates {} to {} of {}. The figure's options turn the page.",
            with_separators(self.shown.start + 1),
            with_separators(self.shown.end),
            with_separators(self.replicates)
        );
        figure.omitting(sentence)
    }
}
