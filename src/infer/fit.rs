//! One pass from a likelihood to draws.

use super::inference::Inference;
use super::laplace;
use super::neural::{self, Learned};
use super::particle::{self, Filtered};
use super::posterior::Posterior;
use super::route::{ExactKind, Route};
use super::sample::Sample;
use super::settings::Method;
use crate::error::Result;
use crate::likelihood::particle::{Guiding, Setup};
use crate::math::with_separators;
use crate::problem::Form;
use crate::report::Report;
use crate::report::filter::Breakdown;
use crate::work::{Event, apart};
use std::rc::Rc;

/// What follows the name of each stage of a likelihood that is learned because the filter broke down.
const FALLEN_BACK: &str = "since the particle filter broke down";

pub struct Fit {
    pub sample: Sample,
    pub basis: Basis,
}

/// What the draws rest on.
pub enum Basis {
    Exact(Posterior),
    Particle(Filtered),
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
            Route::Particle => Self::by_filter(inference, report).await?,
            Route::Simulations => {
                report.notes.extend(why_no_filter(inference));
                Self::by_simulation(inference, report).await?
            }
        };
        fit.publish(inference, report);
        Ok(fit)
    }

    /// The tables of its draws.
    pub fn publish(&self, inference: &Inference, report: &mut Report) {
        let draws = &self.sample.draws;
        let parameters = draws.parameters(&self.sample.convergence.diagnoses);
        inference.publish(report, "draws", draws.table());
        inference.publish(report, "parameters", parameters);
    }

    /// Where the filter breaks down and was not asked for by name, a likelihood is learned instead. But data that have
    /// no density under the model have no posterior by any method.
    async fn by_filter(inference: &Inference<'_>, report: &mut Report) -> Result<Self> {
        match particle::sample(inference).await? {
            Ok((sample, filtered)) => {
                report.notes.push(filter_description(&filtered));
                Ok(Self {
                    sample,
                    basis: Basis::Particle(filtered),
                })
            }
            Err(
                breakdown @ Breakdown::Unreachable {
                    is_exact: false, ..
                },
            ) => Err(breakdown.error()),
            Err(breakdown) if inference.settings.method == Method::Particle => {
                Err(breakdown.error())
            }
            Err(breakdown) => {
                report.notes.push(no_filter(&breakdown.reason()));
                // Learning may take minutes, so watchers are told why at once.
                let outer = inference.context.clone();
                let context = inference.context.watched_by(move |event| {
                    outer.report(match event {
                        Event::Stage(label) => Event::Stage(format!("{label}, {FALLEN_BACK}")),
                        other => other,
                    });
                });
                let inference = Inference {
                    context: &context,
                    ..inference.clone()
                };
                Self::by_simulation(&inference, report).await
            }
        }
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
            Basis::Exact(_) | Basis::Particle(_) => None,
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

fn filter_description(filtered: &Filtered) -> String {
    let tuning = &filtered.tuning;
    let particles = with_separators(tuning.particles);
    let guided = match tuning.guiding {
        Guiding::Blind => "",
        Guiding::Inverted | Guiding::Linearised => ", guided towards each row",
    };
    let shared = match tuning.shares.is_empty() {
        true => "",
        false => " That is their average, since harder rows had more.",
    };
    format!(
        "The dynamics are random, so the likelihood is that of a particle filter, which has no bias. It had {particles} particles{guided}.{shared}"
    )
}

/// Nothing unless `auto` might have been expected to choose one.
fn why_no_filter(inference: &Inference) -> Option<String> {
    let problem = &inference.simulator.problem;
    let is_random_series = problem.model.is_random() && problem.form() == Form::Series;
    (is_random_series && inference.settings.method == Method::Auto).then(|| {
        let obstacle = Setup::obstacle(problem, &inference.observed.series);
        no_filter(obstacle.unwrap_or("the study sets keys that only neural inference reads"))
    })
}

fn no_filter(reason: &str) -> String {
    format!("A particle filter was not used, because {reason}.")
}

async fn sample(inference: &Inference<'_>, posterior: &Posterior) -> Result<Sample> {
    let sampling = async {
        match laplace::suits(posterior, inference)? {
            true => apart(laplace::sample(posterior, inference)).await,
            false => posterior.sample(inference).await,
        }
    };
    inference
        .context
        .stage("sample", "Sampling", sampling)
        .await
}
