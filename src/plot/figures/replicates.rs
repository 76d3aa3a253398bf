//! The replicates of a table, and whether a figure gives each a panel.

use super::read::equal_ranges;
use crate::appearance::FigureOptions;
use crate::math::with_separators;
use crate::plot::Arrangement;
use crate::plot::theme::SERIES_COLOURS;
use crate::table::Table;
use std::ops::Range;

/// Twelve rows of four. More would be too long to read.
const MOST_PANELS: usize = 48;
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

/// How a figure shares its replicates out among panels.
pub struct Facets {
    replicates: usize,
    /// How many panels there would be with one for each replicate and quantity.
    panels: usize,
    pub are_apart: bool,
}

impl Facets {
    pub fn new(table: &Table, quantities: usize, options: &FigureOptions) -> Self {
        let replicates = replicates(table).len();
        let mut facets = Self {
            replicates,
            panels: replicates * quantities,
            are_apart: false,
        };
        facets.are_apart = facets.can_part() && !options.together;
        facets
    }

    /// Whether there are several, and room for a panel each.
    pub fn can_part(&self) -> bool {
        self.replicates > 1 && self.panels <= MOST_PANELS
    }

    /// Whether, in one panel, there is a colour for each.
    pub fn have_colours(&self) -> bool {
        (2..=SERIES_COLOURS).contains(&self.replicates)
    }

    pub fn arrangement(&self) -> Arrangement {
        match self.panels {
            _ if !self.are_apart => Arrangement::Stack,
            ..=MOST_TALL_PANELS => Arrangement::Tiles,
            _ => Arrangement::Strips,
        }
    }

    /// The end of a caption.
    pub fn explanation(&self) -> String {
        if self.replicates == 1 || self.can_part() {
            return String::new();
        }
        format!(
            " The {} replicates are drawn together, since a figure has at most {MOST_PANELS} panels.",
            with_separators(self.replicates)
        )
    }
}
