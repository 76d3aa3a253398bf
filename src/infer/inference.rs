//! What every stage of one inference reads.

use super::draws::Draws;
use super::held_out::HeldOut;
use super::horizon;
use super::observed::Observed;
use super::route::Route;
use super::settings::Settings;
use crate::data::Series;
use crate::error::Result;
use crate::math::Seed;
use crate::problem::{Form, Space};
use crate::report::Report;
use crate::simulate::Simulator;
use crate::table::Table;
use crate::work::{Context, Event};
use std::rc::Rc;

/// As many as a posterior has by default, so that the two compare evenly.
const PRIOR_DRAWS: usize = 4000;
/// Simulated data sets for one check hold at most this many cells in all.
const REPLICATED_CELLS: usize = 2_000_000;
/// Where each row is a run of its own, a cell takes this many times the memory, with that run's unknowns and status.
const ROW_OVERHEAD: usize = 5;

#[derive(Clone)]
pub struct Inference<'a> {
    pub simulator: Rc<Simulator>,
    /// The rows that are fitted.
    pub observed: Observed,
    pub held_out: Option<Rc<HeldOut>>,
    pub settings: &'a Settings,
    pub seed: Seed,
    pub context: &'a Context,
    /// How many times the simulator has been made more accurate than the study's own.
    pub refinements: usize,
}

impl<'a> Inference<'a> {
    pub fn new(
        simulator: &Simulator,
        series: &Series,
        settings: &'a Settings,
        seed: Seed,
        context: &'a Context,
    ) -> Result<Self> {
        let held_out = HeldOut::new(&simulator.problem, series, settings.holdout())?;
        let mut simulator = simulator.clone();
        let observed = match &held_out {
            Some(held_out) => {
                let fitted = held_out.cut_short(&mut simulator.problem);
                Observed::new(&simulator, &fitted)?
            }
            None => Observed::new(&simulator, series)?,
        };
        Ok(Self {
            simulator: Rc::new(simulator),
            observed,
            held_out: held_out.map(Rc::new),
            settings,
            seed,
            context,
            refinements: 0,
        })
    }

    /// The simulator with every row, those that are held out too.
    pub fn with_all_rows(&self) -> Simulator {
        let mut simulator = Simulator::clone(&self.simulator);
        if let Some(held_out) = &self.held_out {
            simulator
                .problem
                .conditions
                .clone_from(&held_out.conditions);
        }
        simulator
    }

    /// The simulator with rows at the forecast's times.
    pub fn forecaster(&self) -> Simulator {
        horizon::at_forecast_times(self.with_all_rows(), self.settings.until)
    }

    /// Adds a table to the report, and shows it to watchers at once.
    pub fn publish(&self, report: &mut Report, name: &str, table: Table) {
        self.context
            .report(Event::Replace(name.into(), table.clone()));
        report.tables.insert(name.into(), table);
    }

    /// The exact likelihood or the filter that the model has, whether or not it is used, or why it has none.
    pub fn reference(&self) -> std::result::Result<Route, &'static str> {
        Route::of_reference(&self.simulator.problem, &self.observed.series)
    }

    pub fn prior(&self) -> Result<Draws> {
        let model = self.simulator.model();
        let mut space = Space::new(model);
        let points = space.prior.draw(PRIOR_DRAWS, self.seed.stage("prior"))?;
        let rows: Vec<_> = points
            .iter()
            .map(|point| space.with_formulas(model, point.to_vec()))
            .collect();
        Ok(Draws::new(model, &rows, 1))
    }

    /// How many simulated data sets a check can afford, up to `wanted`.
    pub fn affordable(&self, wanted: usize) -> usize {
        let overhead = match self.observed.form {
            Form::Rows => ROW_OVERHEAD,
            Form::Cycles | Form::Series => 1,
        };
        wanted.min(REPLICATED_CELLS / (overhead * self.observed.cells.len()))
    }
}
