//! Whether the solver has shaped the posterior. This comes before the other checks, since the fit may be made again.

use super::accuracy::Accuracy;
use super::tolerance::Tightened;
use crate::error::Result;
use crate::infer::draws::Draws;
use crate::infer::fit::{Basis, Fit};
use crate::infer::inference::Inference;
use crate::infer::posterior::Posterior;
use crate::model::Dynamics;

/// Nothing if there is no solver to check.
pub async fn numerics(inference: &Inference<'_>, fit: &Fit) -> Result<Option<Accuracy>> {
    let draws = &fit.sample.draws;
    match &fit.basis {
        Basis::Exact(posterior) => of_exact(inference, posterior, draws).await,
        Basis::Learned(_) => Ok(None),
    }
}

async fn of_exact(
    inference: &Inference<'_>,
    posterior: &Posterior,
    draws: &Draws,
) -> Result<Option<Accuracy>> {
    if inference.simulator.model().dynamics() == Dynamics::Static {
        return Ok(None);
    }
    let tightened = Tightened::new(inference, posterior);
    Ok(Some(tightened.compare(posterior, draws).await?))
}
