//! What the censored cells of the data are to a likelihood, and to simulations that must look like the data.

use super::compiled::Problem;
use crate::data::Series;
use crate::model::Outcome;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The limits of a cell that is not censored.
const NONE: [f64; 2] = [f64::NAN; 2];

/// For each cell, row after row: the most that it is known to be, and the least, or NaN. Empty if none is censored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits(Vec<[f64; 2]>);

impl Problem {
    /// Those of [`Self::cells`].
    pub fn limits(&self, series: &Series) -> Limits {
        if series.censoring.is_empty() {
            return Limits::default();
        }
        let columns = self.model.observed_columns();
        let is_whole = |column: usize| {
            let observation = self.model.observations.get(column);
            observation
                .is_some_and(|it| matches!(&it.outcome, Outcome::From(law) if law.family.whole))
        };
        let limits = self
            .cells(series)
            .into_iter()
            .enumerate()
            .map(|(place, limit)| {
                let column = place % columns.len();
                match series.censoring_of(&columns[column], place / columns.len()) {
                    Some(it) if it.is_below() => [it.bound(limit, is_whole(column)), f64::NAN],
                    Some(it) => [f64::NAN, it.bound(limit, is_whole(column))],
                    None => NONE,
                }
            });
        Limits::new(limits.collect())
    }

    /// Gives the model and its conditions the limits of the censored cells, so that a row's density allows for them.
    /// Returns [`Self::cells`] with only the values that were measured.
    pub fn censor(&mut self, series: &Series) -> Vec<f64> {
        let mut cells = self.cells(series);
        let limits = self.limits(series);
        let width = self.model.observations.len();
        for (place, (cell, limits)) in cells.iter_mut().zip(&limits.0).enumerate() {
            for side in (0..2).filter(|&side| !limits[side].is_nan()) {
                self.model.observations[place % width].is_censored[side] = true;
                *cell = f64::NAN;
            }
        }
        let mut rest = limits.0.as_flattened();
        for condition in &mut self.conditions {
            let own = rest.split_off(..2 * width * condition.rows());
            condition.limits = own.unwrap_or_default().to_vec();
        }
        cells
    }
}

impl Limits {
    fn new(limits: Vec<[f64; 2]>) -> Self {
        let has_any = limits.as_flattened().iter().any(|limit| !limit.is_nan());
        Self(if has_any { limits } else { Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of some of the cells.
    pub fn of_cells(&self, places: std::ops::Range<usize>) -> Self {
        Self::new(self.0.get(places).unwrap_or_default().to_vec())
    }

    fn at(&self, place: usize) -> [f64; 2] {
        place
            .checked_rem(self.0.len())
            .map_or(NONE, |place| self.0[place])
    }

    /// The limit of a cell, if it is censored.
    pub fn limit(&self, place: usize) -> Option<f64> {
        self.at(place).into_iter().find(|limit| !limit.is_nan())
    }

    /// A value as a cell would record it: at its limit, if it lies beyond that.
    pub fn recorded(&self, place: usize, value: f64) -> f64 {
        match self.at(place) {
            [most, _] if value < most => most,
            [_, least] if value > least => least,
            _ => value,
        }
    }

    /// Simulated cells as the data would record them. The limits repeat, so those of one row serve any number.
    pub fn censored<'a>(&self, cells: &'a [f64]) -> Cow<'a, [f64]> {
        if self.is_empty() {
            return Cow::Borrowed(cells);
        }
        let cells = cells.iter().enumerate();
        cells
            .map(|(place, &value)| self.recorded(place, value))
            .collect()
    }

    /// The limits of one row that would record every row as `cells` have it. Otherwise, the column that has none such.
    pub fn of_any_row(&self, cells: &[f64], width: usize) -> Result<Self, usize> {
        let mut row = vec![NONE; width];
        for (place, limits) in self.0.iter().enumerate() {
            for side in (0..2).filter(|&side| !limits[side].is_nan()) {
                row[place % width][side] = limits[side];
            }
        }
        let row = Self::new(row);
        let differs = |&place: &usize| {
            let mut sides = self.at(place).into_iter().zip(row.at(place));
            sides.any(|(own, shared)| !own.is_nan() && own != shared)
                || (row.recorded(place, cells[place]) - cells[place]).abs() > 0.0
        };
        match (0..self.0.len()).find(differs) {
            Some(place) => Err(place % width),
            None => Ok(row),
        }
    }
}
