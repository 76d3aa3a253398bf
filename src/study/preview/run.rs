//! The run that a preview shows at one position of the sliders.

use super::plane;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::{Dynamics, split_level};
use crate::problem::Prior;
use crate::simulate::{Record, Simulator};
use crate::study::format::SimulateSection;
use crate::study::simulation::{self, OneRun, SHOWN_ROWS};
use crate::study::values::{self, Values};
use crate::table::{Calendar, Table, Tables};
use crate::work::Context;
use serde::{Deserialize, Serialize};
use std::cell::RefCell;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Previewed {
    pub tables: Tables,
    /// Sentences on what the plot over time leaves out.
    pub notes: Vec<String>,
    /// Why the run ended early, or why no data could be simulated. The tables hold what there is.
    pub failure: Option<Error>,
}

pub struct Runnable {
    pub simulator: Simulator,
    pub section: SimulateSection,
    pub prior: RefCell<Prior>,
    /// The unknowns while no slider is moved, and the range of each one's slider.
    pub point: Vec<f64>,
    pub ranges: Vec<[f64; 2]>,
    /// The values that the study gives.
    pub resting: Values,
    /// Where in its prior each level of simulated data lies. It keeps that place while the population moves.
    pub shares: Values,
    pub seed: Seed,
    pub calendar: Option<Calendar>,
}

impl Runnable {
    /// `moved` are values for some of the unknowns, and `starts` are those of further orbits.
    pub async fn add_run(
        &self,
        moved: &Values,
        starts: &[[f64; 2]],
        previewed: &mut Previewed,
        context: &Context,
    ) -> Result<()> {
        let Self {
            simulator,
            section,
            seed,
            ..
        } = self;
        let point = self.point(moved)?;
        previewed
            .tables
            .insert("values".into(), self.sliders(&point));
        if simulator.model().dynamics() == Dynamics::Static {
            let rows = self.stateless(&point, context).await?;
            previewed.tables.extend(rows);
            return Ok(());
        }
        let run = simulation::each_run(simulator.clone(), section, &point, *seed, context).await?;
        self.add_trajectory(run, previewed);
        let tables = &mut previewed.tables;
        tables.extend(simulation::changes(simulator, &point, *seed, context).await?);
        tables.extend(simulation::curves(simulator, section, &point, *seed, context).await?);
        tables.extend(plane::portrait(simulator, &point, tables));
        if tables.contains_key("field") {
            let orbits = plane::orbits(simulator, section, &point, starts, *seed, context).await?;
            tables.insert("orbits".into(), orbits);
        }
        Ok(())
    }

    fn point(&self, moved: &Values) -> Result<Vec<f64>> {
        let prior = &mut self.prior.borrow_mut();
        let value = |(name, &resting): (&String, _)| values::given(moved, name).unwrap_or(resting);
        let mut point: Vec<_> = prior.names.iter().zip(&self.point).map(value).collect();
        let fixed = [moved, &self.resting];
        values::place_levels(
            self.simulator.model(),
            prior,
            &fixed,
            &self.shares,
            &mut point,
        )?;
        Ok(point)
    }

    /// Each slider's `name`, `value`, `low` and `high`. One serves all the levels of a name, and shows the first's value.
    /// Levels that follow a population have none, since its sliders move them.
    fn sliders(&self, point: &[f64]) -> Table {
        let model = self.simulator.model();
        let has_slider = |&it: &usize| !model.is_effect(it) && !model.is_knot(it);
        let own = || (0..model.run_unknowns()).filter(has_slider);
        Table::new()
            .with_text(
                "name",
                own().map(|it| split_level(&model.unknowns[it].name).0),
            )
            .with_numbers("value", own().map(|it| point[it]))
            .with_numbers("low", own().map(|it| self.ranges[it][0]))
            .with_numbers("high", own().map(|it| self.ranges[it][1]))
    }

    fn add_trajectory(&self, run: OneRun, previewed: &mut Previewed) {
        let model = self.simulator.model();
        let mut table = run.trajectory;
        // Fluctuating parameters would crowd out the states that the sliders are about.
        for state in model.states.iter().filter(|state| state.fluctuation) {
            table.columns.shift_remove(&state.name);
        }
        previewed.notes.extend(run.notes);
        let times = table.numbers("time").unwrap_or_default();
        if let Some(end) = times.iter().copied().reduce(f64::max) {
            let late = simulation::late_events(model, end, self.calendar);
            previewed.notes.extend(late);
        }
        if run.failure.is_some() {
            let note = "The run failed, and is drawn as far as it got.";
            previewed.notes.push(note.into());
        }
        previewed.failure = previewed.failure.take().or(run.failure);
        previewed.tables.insert("trajectory".into(), table);
    }

    /// A model without states has a curve through its observations' centres if it depends on time, and else just rows.
    async fn stateless(&self, point: &[f64], context: &Context) -> Result<Option<(String, Table)>> {
        let model = self.simulator.model();
        let (name, record, least_rows) = match model.is_timed() {
            _ if model.observations.is_empty() => return Ok(None),
            true => ("trajectory", Record::Centres, 1),
            false => ("rows", Record::Observations, SHOWN_ROWS),
        };
        let mut simulator = self.simulator.clone();
        if !model.is_timed() {
            let conditions = &mut simulator.problem.conditions;
            let rows = SHOWN_ROWS / conditions.len();
            conditions.iter_mut().for_each(|it| it.truncate(rows));
        }
        let Self { section, seed, .. } = self;
        let runs = simulation::stateless_runs(
            simulator, section, point, record, least_rows, *seed, context,
        );
        let (bank, simulator) = runs.await?;
        let rows = simulation::with_replicates(bank.rows_table(), &simulator);
        Ok(Some((name.into(), rows)))
    }
}
