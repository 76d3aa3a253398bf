//! The run that a preview shows at one position of the sliders.

use super::plane;
use crate::error::{Error, Result};
use crate::math::Seed;
use crate::model::Dynamics;
use crate::simulate::{Record, Simulator};
use crate::study::format::SimulateSection;
use crate::study::simulation::{self, OneRun, SHOWN_ROWS};
use crate::study::values::{self, Values};
use crate::table::{Calendar, Table, Tables};
use crate::work::Context;
use serde::{Deserialize, Serialize};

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
    /// Each unknown's `name`, resting `value`, `low` and `high`.
    pub sliders: Table,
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
        let point = self.point(moved);
        let values = self.sliders.clone().with_numbers("value", point.clone());
        previewed.tables.insert("values".into(), values);
        if simulator.model().dynamics() == Dynamics::Static {
            let rows = self.stateless(&point, context).await?;
            previewed.tables.extend(rows);
            return Ok(());
        }
        let run = simulation::one_run(simulator.clone(), section, &point, *seed, context).await?;
        self.add_trajectory(run, previewed);
        let tables = &mut previewed.tables;
        tables.extend(simulation::changes(simulator, &point, *seed, context).await?);
        tables.extend(plane::portrait(simulator, &point, tables));
        if tables.contains_key("field") {
            let orbits = plane::orbits(simulator, section, &point, starts, *seed, context).await?;
            tables.insert("orbits".into(), orbits);
        }
        Ok(())
    }

    fn point(&self, moved: &Values) -> Vec<f64> {
        let names = self.sliders.text("name").unwrap_or_default();
        let resting = self.sliders.numbers("value").unwrap_or_default();
        let value = |(name, &resting): (&String, _)| values::given(moved, name).unwrap_or(resting);
        names.iter().zip(resting).map(value).collect()
    }

    fn add_trajectory(&self, run: OneRun, previewed: &mut Previewed) {
        let model = self.simulator.model();
        let mut table = run.trajectory;
        // Fluctuating parameters would crowd out the states that the sliders are about.
        for state in model.states.iter().filter(|state| state.fluctuation) {
            table.columns.shift_remove(&state.name);
        }
        previewed.notes.extend(run.notes);
        if let Some(&end) = table.numbers("time").and_then(<[f64]>::last) {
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
        simulator.problem.conditions.truncate(1);
        if !model.is_timed() {
            simulator.problem.conditions[0].truncate(SHOWN_ROWS);
        }
        let Self { section, seed, .. } = self;
        let bank = simulation::stateless_runs(
            simulator, section, point, record, least_rows, *seed, context,
        );
        Ok(Some((name.into(), bank.await?.rows_table())))
    }
}
