//! The way in: a likelihood that is learned now, or found among the stages that were kept.

use super::learned::Learned;
use super::plan::Plan;
use super::{labels, notes, rounds};
use crate::error::Result;
use crate::infer::Inference;
use crate::report::Report;
use std::rc::Rc;

/// A flow over the whole prior is least accurate at its edges, where it can move the posterior of twenty cycles by nearly
/// an sd. These leave under 0.1 sd, for a tenth of the bank's cost.
const BIAS_DATA_SETS_OF_CYCLES: usize = 128;

/// Learns the likelihood, or finds it learned, and tells the report how.
pub async fn learn(inference: &Inference<'_>, report: &mut Report) -> Result<Rc<Learned>> {
    let plan = Plan::new(&inference.observed, inference.settings)?;
    let label = labels::network(inference, &plan)?;
    let fits = |learned: &Learned| learned.fits(inference, &plan);
    let work = rounds::learn_in_rounds(inference, &plan);
    let mut learned = inference.context.memo().keep(label, fits, work).await?;
    // This depends on the data's values, so it is no part of what is kept for new data.
    if plan.has_default_cycles() && inference.settings.allows_correction() {
        let corrected = Learned::clone(&learned).without_bias(inference, BIAS_DATA_SETS_OF_CYCLES);
        learned = Rc::new(corrected.await?);
    }

    let history = &learned.history;
    inference.publish(report, "bank", history.bank_table.clone());
    inference.publish(report, "runs", history.runs_table.clone());
    inference.publish(report, "loss", history.loss_table.clone());
    if !inference.settings.method.is_baseline() {
        report
            .notes
            .extend(notes::on_learning(&learned, inference.observed.form));
    }
    Ok(learned)
}
