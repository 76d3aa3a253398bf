//! The data columns that a fit explains.

use super::mesh::Mesh;
use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::{mean, quantile, sd, sorted};
use crate::model::{Node, Outcome};
use crate::problem::Problem;
use crate::table::Censoring;
use serde::{Deserialize, Serialize};

const FEWEST_TIMES: usize = 5;
/// A spread below this share of the mean is only rounding.
pub const LEAST_SPREAD: f64 = 1e-9;
/// Data that go further below zero than this many sds are not of an amount, even with noise.
const MOST_NEGATIVE: f64 = 1.0;
/// The median size of the second differences of noise is 1.65 of its sd, so this many of them are about three sds.
const BENDS_OF_NOISE: f64 = 2.0;

/// A data column, and what the model says of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observable {
    pub name: String,
    /// Its place among the model's `observe` lines. Without one, it observes the state of its name.
    pub observation: Option<usize>,
    pub centre: Node,
    /// One for each row of the series. NaN is missing, and a censored cell holds its limit.
    pub values: Vec<f64>,
    /// Likewise, or empty if none is censored.
    censored: Vec<Option<Censoring>>,
    /// The mean and sd of the values that are trained on.
    pub level: f64,
    pub scale: f64,
}

impl Observable {
    /// Those of the `observe` lines, and each other column that is named like a state.
    pub fn all(problem: &mut Problem, series: &Series, meshes: &[Mesh]) -> Result<Vec<Self>> {
        let names = series.columns.keys();
        let all = names.filter_map(|name| Self::new(name, problem, series, meshes));
        let all: Vec<_> = all.collect();
        let has_value = |row: usize| all.iter().any(|output| !output.values[row].is_nan());
        let points = meshes.iter().flat_map(Mesh::training);
        let times = points.filter(|point| point.rows.clone().any(has_value));
        let times = times.count();
        if times < FEWEST_TIMES {
            let message = format!(
                "There are too few points to learn from: {times} in the training window, where {FEWEST_TIMES} times are needed."
            );
            return Err(Error::new(message).hint("Add rows, or raise `train` under `[learn]`."));
        }
        Ok(all)
    }

    /// Nothing if the model does not explain the column, or none of its values is trained on.
    fn new(name: &str, problem: &mut Problem, series: &Series, meshes: &[Mesh]) -> Option<Self> {
        let mut values = problem.column(series, name);
        let model = &mut problem.model;
        let lines = &model.observations;
        let observation = lines.iter().position(|line| line.column == name);
        let is_whole = observation.is_some_and(
            |line| matches!(&lines[line].outcome, Outcome::From(law) if law.family.whole),
        );
        let censored = series.censoring.get(name).cloned().unwrap_or_default();
        for (value, censoring) in values.iter_mut().zip(&censored) {
            *value = censoring.map_or(*value, |it| it.bound(*value, is_whole));
        }
        let centre = match observation.map(|line| &lines[line].outcome) {
            Some(Outcome::Exactly(node)) => *node,
            Some(Outcome::From(law)) => law.centre(&mut model.graph),
            None => model.states.iter().find(|state| state.name == name)?.value,
        };
        let mut output = Self {
            name: name.into(),
            observation,
            centre,
            values,
            censored,
            level: 0.0,
            scale: 1.0,
        };
        let seen: Vec<_> = output.training_values(meshes).collect();
        output.level = mean(&seen);
        let size = output.level.abs();
        let mut scales = [sd(&seen), size].into_iter();
        output.scale = scales
            .find(|&scale| scale > LEAST_SPREAD * size)
            .unwrap_or(1.0);
        (!seen.is_empty()).then_some(output)
    }

    pub fn is_censored(&self) -> bool {
        !self.censored.is_empty()
    }

    #[inline]
    pub fn censoring(&self, row: usize) -> Option<Censoring> {
        *self.censored.get(row)?
    }

    pub fn training_values<'a>(&'a self, meshes: &'a [Mesh]) -> impl Iterator<Item = f64> + 'a {
        let rows = meshes.iter().flat_map(Mesh::training_rows);
        let values = rows.map(|row| self.values[row]);
        values.filter(|value| !value.is_nan())
    }

    /// Whether the values that are trained on are positive but for noise.
    pub fn looks_positive(&self, meshes: &[Mesh]) -> bool {
        let least = -MOST_NEGATIVE * self.scale;
        self.level > 0.0 && self.training_values(meshes).all(|value| value > least)
    }

    /// Whether the values look positive, and no replicate's first is further below zero than noise could put it.
    pub fn starts_positive(&self, meshes: &[Mesh]) -> bool {
        let is_plausible = |mesh: &[Mesh]| {
            let values: Vec<_> = self.training_values(mesh).collect();
            let bends = values.windows(3).map(|own| own[0] - 2.0 * own[1] + own[2]);
            let bend = quantile(&sorted(bends.map(f64::abs)), 0.5);
            let is_near = |first: f64| first >= 0.0 || -first < BENDS_OF_NOISE * bend;
            values.first().copied().is_none_or(is_near)
        };
        self.looks_positive(meshes) && meshes.chunks(1).all(is_plausible)
    }
}
