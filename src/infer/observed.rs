//! The user's rows as a simulation would lay them out, and simulated data sets of the same size.

use crate::data::Series;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::problem::{Form, Limits, Points};
use crate::simulate::{Record, Simulator, Status};
use crate::work::Context;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Observed {
    pub form: Form,
    pub columns: Vec<String>,
    /// Row after row. NaN is missing, and a censored cell holds its limit.
    pub cells: Vec<f64>,
    pub limits: Limits,
    pub series: Series,
}

/// A run that fails is tried again at most this often, when simulating a data set.
const RETRIES: usize = 30;

impl Observed {
    pub fn new(simulator: &Simulator, series: &Series) -> Result<Self> {
        let problem = &simulator.problem;
        let form = problem.form();
        let columns = problem.model.observed_columns();
        let limits = problem.limits(series);
        let mut cells = problem.cells(series);
        for (place, cell) in cells.iter_mut().enumerate() {
            *cell = limits.limit(place).unwrap_or(*cell);
        }
        let series = series.clone();
        if cells.iter().all(|cell| cell.is_nan()) {
            let error = Error::new("The data hold no value that the model observes.");
            return Err(error.hint("Add an `observe` line for a column of the data."));
        }
        Ok(Self {
            form,
            columns,
            cells,
            limits,
            series,
        })
    }

    pub fn rows(&self) -> usize {
        self.series.rows()
    }

    /// Where in `cells` a column has values.
    pub fn places(&self, column: usize) -> impl Iterator<Item = usize> {
        (column..self.cells.len())
            .step_by(self.columns.len())
            .filter(|&place| !self.cells[place].is_nan())
    }

    /// For each point, cells like the user's and with the same gaps, unless the runs there keep failing.
    pub async fn replicate(
        &self,
        simulator: &Simulator,
        points: &[Vec<f64>],
        seed: Seed,
        context: &Context,
    ) -> Result<Vec<Option<Vec<f64>>>> {
        let record = self.record(simulator, context).await?;
        self.replicate_as(record, simulator, points, seed, context)
            .await
    }

    /// What a run keeps to give as many rows as the user's.
    pub async fn record(&self, simulator: &Simulator, context: &Context) -> Result<Record> {
        let record = simulator.record_like_data(self.rows(), context).await?;
        Ok(match record {
            Record::Cycles(quota) => Record::Cycles(quota.exactly(self.rows())),
            record => record,
        })
    }

    /// [`Self::replicate`], for a caller that already has its [`Self::record`].
    pub async fn replicate_as(
        &self,
        record: Record,
        simulator: &Simulator,
        points: &[Vec<f64>],
        seed: Seed,
        context: &Context,
    ) -> Result<Vec<Option<Vec<f64>>>> {
        let mut sets = vec![Vec::new(); points.len()];
        for attempt in 0..if self.form == Form::Rows { RETRIES } else { 1 } {
            let runs = |set: &Vec<f64>| match self.form {
                Form::Rows => (self.cells.len() - set.len()) / self.columns.len(),
                _ => 1,
            };
            let owners: Vec<usize> = sets
                .iter()
                .enumerate()
                .flat_map(|(index, set)| vec![index; runs(set)])
                .collect();
            if owners.is_empty() {
                break;
            }
            let wanted: Points = owners.iter().map(|&owner| &points[owner][..]).collect();
            let bank = simulator
                .run(&wanted, record, seed.item(attempt), false, context)
                .await?;
            for (run, &owner) in bank
                .runs()
                .zip(&owners)
                .filter(|(run, _)| run.status == Status::Ok)
            {
                sets[owner].extend(run.rows);
            }
        }
        let whole = |set: Vec<f64>| (set.len() == self.cells.len()).then(|| self.with_gaps(&set));
        Ok(sets.into_iter().map(whole).collect())
    }

    /// Simulated cells, missing where the user's are.
    pub fn with_gaps(&self, set: &[f64]) -> Vec<f64> {
        let cells = set.iter().zip(&self.cells);
        cells
            .map(|(&value, own)| if own.is_nan() { f64::NAN } else { value })
            .collect()
    }
}
