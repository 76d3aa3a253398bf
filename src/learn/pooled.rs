//! Many members' forecasts as one, with a band.
//!
//! The band allows both for what each member's own posterior leaves open and for how far the members disagree.

use super::forecast::Forecast;
use super::mesh::Mesh;
use super::observable::Observable;
use super::problem::TrainingProblem;
use crate::math::{mean, quantile, sorted};
use crate::table::Table;

/// Half the width of a band that holds 95% of a normal distribution, in sds.
const HALF_WIDTH: f64 = 1.96;
/// A band that is stretched to another forecast reaches this many times as far as that lies.
const OVERREACH: f64 = 1.1;

/// Laid out like a [`Forecast`].
pub struct Pooled {
    pub states: Vec<f64>,
    pub half_widths: Vec<f64>,
    pub outputs: Vec<f64>,
}

/// Of the values that are not NaN.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&sorted(values), 0.5)
}

impl Pooled {
    pub fn new(forecasts: &[&Forecast]) -> Self {
        let medians = |part: fn(&Forecast) -> &[f64]| -> Vec<f64> {
            let at = |at: usize| median(forecasts.iter().map(|each| part(each)[at]));
            (0..part(forecasts[0]).len()).map(at).collect()
        };
        let states = medians(|each| &each.states);
        let half_widths = states.iter().enumerate().map(|(at, centre)| {
            let within = mean(&sorted(forecasts.iter().map(|each| each.variances[at])));
            let gaps = forecasts.iter().map(|each| each.states[at] - centre);
            let squares = sorted(gaps.map(|gap| gap * gap));
            let between = squares.iter().sum::<f64>() / (squares.len() as f64 - 1.0).max(1.0);
            HALF_WIDTH * (within + between).sqrt()
        });
        Self {
            half_widths: half_widths.collect(),
            outputs: medians(|each| &each.outputs),
            states,
        }
    }

    /// Stretches the band over another forecast's. Networks can agree with each other and all be wrong, and a formula
    /// that fits as well as they do is the best sign of it.
    pub fn widen_to(&mut self, other: &Self) {
        if self.states.len() != other.states.len() {
            return;
        }
        for (at, half_width) in self.half_widths.iter_mut().enumerate() {
            let gap = (other.states[at] - self.states[at]).abs();
            if !half_width.is_nan() {
                *half_width = half_width.max(OVERREACH * gap + other.half_widths[at]);
            }
        }
    }

    /// `time`, then `x`, `x_low` and `x_high` for each state, then `group` if there are replicates.
    pub fn table(&self, problem: &TrainingProblem) -> Table {
        let shown: Vec<_> = problem.points().filter(|own| own.point.shown).collect();
        let mut table = Table::new().with_numbers("time", shown.iter().map(|own| own.point.time));
        for (index, state) in problem.model.states.iter().enumerate() {
            let floor = problem.coordinates[index].floor();
            let places = || shown.iter().map(|own| own.index * problem.states() + index);
            let low = places().map(|at| self.states[at] - self.half_widths[at]);
            let low = low.map(|low| if low < floor { floor } else { low });
            let high = places().map(|at| self.states[at] + self.half_widths[at]);
            table = table
                .with_numbers(&state.name, places().map(|at| self.states[at]))
                .with_numbers(&format!("{}_low", state.name), low)
                .with_numbers(&format!("{}_high", state.name), high);
        }
        with_groups(table, problem, shown.iter().map(|own| own.mesh))
    }

    /// At the data's rows, what is expected of each column that is not simply the state of its name.
    pub fn expected(&self, problem: &TrainingProblem) -> Option<Table> {
        let is_state = |output: &Observable| {
            let mut states = problem.model.states.iter();
            states.any(|state| state.name == output.name && state.value == output.centre)
        };
        if problem.outputs.iter().all(is_state) {
            return None;
        }
        let rows = || {
            let meshes = problem.meshes.iter();
            meshes.flat_map(|mesh| mesh.rows.clone().map(move |row| (mesh, row)))
        };
        let times = rows().map(|(mesh, row)| mesh.time_of(row));
        let mut table = Table::new().with_numbers("time", times);
        for (index, output) in problem.outputs.iter().enumerate() {
            let value = |(mesh, row): (&Mesh, usize)| {
                let own_row = row - mesh.rows.start;
                let can_observe = |line| mesh.condition.can_observe(&problem.model, line, own_row);
                if output.observation.is_none_or(can_observe) {
                    self.outputs[row * problem.outputs.len() + index]
                } else {
                    f64::NAN
                }
            };
            if !is_state(output) {
                table = table.with_numbers(&output.name, rows().map(value));
            }
        }
        Some(with_groups(table, problem, rows().map(|(mesh, _)| mesh)))
    }
}

/// Adds the column `group` if there are replicates, given each row's.
fn with_groups<'a>(
    table: Table,
    problem: &TrainingProblem,
    meshes: impl Iterator<Item = &'a Mesh>,
) -> Table {
    if problem.meshes.len() == 1 {
        return table;
    }
    table.with_groups(meshes.map(|mesh| &mesh.condition.name))
}
