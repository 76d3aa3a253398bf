//! Runs at unknowns drawn from their priors, which show whether the priors can reach the data.

use super::run::Runnable;
use crate::error::Result;
use crate::model::Dynamics;
use crate::problem::Prior;
use crate::simulate::Record;
use crate::study::simulation::{self, SHOWN_ROWS};
use crate::table::{Table, Tables};
use crate::work::Context;

/// Enough to show the prior's spread without hiding the data.
const CURVES: usize = 32;
/// Within these, a curve has a row in each time scale, which is six in a turn of an oscillation.
const FEWEST_ROWS: f64 = 150.0;
const MOST_ROWS: f64 = 2000.0;

/// The table `prior_curves`, if the model has unknowns and is observed over time.
pub async fn prior_curves(runnable: &Runnable, context: &Context) -> Result<Tables> {
    let mut simulator = runnable.simulator.clone();
    let model = runnable.simulator.model();
    let is_observed = !model.observations.is_empty() && model.is_timed() && simulator.span() > 0.0;
    if model.unknowns.is_empty() || !is_observed {
        return Ok(Tables::new());
    }
    // A change, like an input that belongs to a row, has a value only at the data's own times.
    let mut observations = model.observations.iter();
    let by_row = model.dynamics() == Dynamics::Static
        || observations.any(|each| model.is_change(&each.outcome));
    let seed = runnable.seed.stage("prior curves");
    let points = Prior::new(model).draw(CURVES, seed)?;
    simulation::keep_running(&mut simulator, &runnable.section);
    let conditions = std::mem::take(&mut simulator.problem.conditions);
    let mut table = Table::new();
    // The replicates take the points in turn, so that the curves show each one's own dose and times.
    for (index, condition) in conditions.iter().enumerate() {
        let mut own = simulator.clone();
        own.problem.conditions = vec![condition.clone()];
        if by_row {
            own.problem.conditions[0].truncate(SHOWN_ROWS);
        } else {
            let rows = (own.span() / own.time_scale).clamp(FEWEST_ROWS, MOST_ROWS);
            own = simulation::on_times(own, &runnable.section, rows)?;
        }
        let runs = (index..CURVES).step_by(conditions.len());
        let points = runs.clone().map(|run| points.get(run)).collect();
        let bank = own.run(&points, Record::Centres, seed, false, context);
        let bank = bank.await?;
        let runs = runs.flat_map(|run| std::iter::repeat_n(run as f64, bank.times.len()));
        let mut rows = Table::new().with_numbers(".run", runs);
        rows.columns.extend(bank.rows_table().columns);
        table.append(rows);
    }
    Ok([("prior_curves".into(), table)].into())
}
