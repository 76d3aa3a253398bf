//! One pass from a likelihood to draws.

use super::inference::Inference;
use super::neural::{self, Learned};
use super::posterior::Posterior;
use super::route::{ExactKind, Route};
use super::sample::Sample;
use crate::error::Result;
use crate::report::Report;
use std::rc::Rc;

pub struct Fit {
    pub sample: Sample,
    pub basis: Basis,
}

/// What the draws rest on.
pub enum Basis {
    Exact(Posterior),
    Learned(Rc<Learned>),
}

impl Fit {
    /// Adds to the report how the draws were reached, and their tables.
    pub async fn new(inference: &Inference<'_>, route: Route, report: &mut Report) -> Result<Self> {
        let fit = match route {
            Route::Exact(kind) => {
                report.notes.push(description(kind).into());
                let posterior = Posterior::exact(inference, kind);
                Self {
                    sample: sample(inference, &posterior).await?,
                    basis: Basis::Exact(posterior),
                }
            }
            Route::Simulations => Self::by_simulation(inference, report).await?,
        };
        let draws = &fit.sample.draws;
        let parameters = draws.parameters(&fit.sample.convergence.diagnoses);
        inference.publish(report, "draws", draws.table());
        inference.publish(report, "parameters", parameters);
        Ok(fit)
    }

    async fn by_simulation(inference: &Inference<'_>, report: &mut Report) -> Result<Self> {
        let learned = neural::learn(inference, report).await?;
        let sample = if inference.settings.method.is_baseline() {
            let (draws, note) = neural::baseline::draws(inference, &learned).await?;
            report.notes.push(note);
            Sample::direct(draws)
        } else {
            sample(inference, &learned.posterior(inference)).await?
        };
        Ok(Self {
            sample,
            basis: Basis::Learned(learned),
        })
    }

    pub fn learned(&self) -> Option<&Learned> {
        match &self.basis {
            Basis::Exact(_) => None,
            Basis::Learned(learned) => Some(learned),
        }
    }
}

fn description(kind: ExactKind) -> &'static str {
    match kind {
        ExactKind::Deterministic => {
            "Used the exact likelihood, which exists because the only randomness is in the \
             observations."
        }
        ExactKind::Kalman => {
            "Used the exact likelihood of a Kalman filter, which exists because the noise is \
             additive and the model is linear in the states that it reaches."
        }
    }
}

async fn sample(inference: &Inference<'_>, posterior: &Posterior) -> Result<Sample> {
    let sampling = posterior.sample(inference);
    inference
        .context
        .stage("sample", "Sampling", sampling)
        .await
}
