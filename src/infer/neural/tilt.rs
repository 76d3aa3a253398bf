//! Taking a flow's bias out of a likelihood over many rows.
//!
//! Over n rows, a small error in a flow moves the posterior by √n times as many of its sds. But the slope of a true
//! log likelihood averages zero over data simulated at the point where it is taken. So data sets like the user's are
//! simulated at each part of the posterior, and the mean slope that they show there is subtracted. With r of them, what
//! is left of the bias is about 1/√r sds, whatever n.

use super::{Emulator, Evaluator, Learned, reader::Reader};
use crate::error::Result;
use crate::infer::Inference;
use crate::infer::observed::Observed;
use crate::infer::posterior::Space;
use crate::math::Seed;
use crate::mcmc::{Component, Mixture, Proposal};
use crate::simulate::Simulator;
use crate::work::{Context, Task};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// Several parts must raise the mean log density by this much, as modes some nine sds apart do.
const SEPARATE: f64 = 0.8;
/// Slopes are differences over this share of a part's sd, to each side.
const NUDGE: f64 = 0.2;
/// The correction levels off this many of a part's sds away.
const REACH: f64 = 8.0;
/// About this many rows make one task.
const TASK_ROWS: usize = 30_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Tilt {
    /// The posterior before the correction, roughly, in free coordinates. Its components are the parts.
    pub around: Proposal,
    /// For each part, the mean slope of the log likelihood along each of its whitened axes.
    slopes: Vec<Vec<f64>>,
}

impl Tilt {
    /// From about `data_sets` simulated ones.
    pub async fn measure(
        inference: &Inference<'_>,
        learned: &Learned,
        data_sets: usize,
    ) -> Result<Self> {
        let Inference {
            simulator,
            observed,
            seed,
            context,
            ..
        } = inference;
        let seed = seed.stage("tilt");
        let (population, _) = learned.posterior(inference).search(seed, context).await?;
        let points: Vec<_> = population
            .particles
            .into_iter()
            .map(|particle| particle.point)
            .collect();
        let parts = separate_parts(&points, seed.stage("parts"));

        let mut slopes = Vec::new();
        let each = TASK_ROWS.div_ceil(observed.rows());
        let shared = Rc::new((
            Simulator::clone(simulator),
            observed.clone(),
            Emulator::clone(&learned.emulator),
        ));
        for (
            index,
            Component {
                log_weight,
                gaussian: part,
            },
        ) in parts.components.iter().enumerate()
        {
            let count = (libm::exp(*log_weight) * data_sets as f64) as usize;
            let size = part.mean.len();
            let nudged = |axis: usize, by: f64| {
                part.colour(
                    &(0..size)
                        .map(|at| by * f64::from(at == axis))
                        .collect::<Vec<_>>(),
                )
            };
            let tasks = (0..count).step_by(each).map(|first| MeasureTilt {
                shared: shared.clone(),
                centre: part.mean.clone(),
                probes: (0..size)
                    .flat_map(|axis| [nudged(axis, NUDGE), nudged(axis, -NUDGE)])
                    .collect(),
                data_sets: each.min(count - first),
                seed: seed.item(index).item(first),
            });
            let logs = context.map(tasks).await?.concat();
            // One more data set, with no slope, keeps a part that had few from being tilted by their noise.
            let slope = |axis: usize| {
                let rises = logs
                    .iter()
                    .map(|logs| logs[2 * axis] - logs[2 * axis + 1])
                    .filter(|rise| rise.is_finite());
                rises.sum::<f64>() / (2.0 * NUDGE * (logs.len() + 1) as f64)
            };
            slopes.push((0..size).map(slope).collect());
        }
        Ok(Self {
            around: Proposal::new(parts),
            slopes,
        })
    }

    /// How many of its sds the posterior is moved by.
    pub fn shift(&self) -> f64 {
        let parts = self.around.mixture.components.iter().zip(&self.slopes);
        let length = |slopes: &[f64]| slopes.iter().map(|slope| slope * slope).sum::<f64>().sqrt();
        parts
            .map(|(part, slopes)| libm::exp(part.log_weight) * length(slopes))
            .sum()
    }

    /// What to subtract from the log likelihood at these free coordinates.
    pub fn at(&self, free: &[f64]) -> f64 {
        let parts = &self.around.mixture;
        let mut white = Vec::new();
        let mut terms = Vec::new();
        let total = parts.log_terms(free, &mut white, &mut terms);
        let each =
            parts
                .components
                .iter()
                .zip(&self.slopes)
                .zip(terms)
                .map(|((part, slopes), term)| {
                    let distance = part.gaussian.whiten(free, &mut white);
                    let rise: f64 = slopes
                        .iter()
                        .zip(&white)
                        .map(|(slope, along)| slope * along)
                        .sum();
                    libm::exp(term - total) * rise
                        / (1.0 + (distance / (REACH * REACH)).powi(2)).sqrt().sqrt()
                });
        each.sum()
    }

    /// Whether one from a file is over this many unknowns.
    pub fn fits(&self, unknowns: usize) -> bool {
        self.around.fits(unknowns)
    }
}

/// One Gaussian, unless several fit the points far better. Each further part leaves the others fewer data sets.
fn separate_parts(points: &[Vec<f64>], seed: Seed) -> Mixture {
    let [one, several] =
        [1, 4].map(|most| Mixture::fit(points, &vec![1.0; points.len()], most, &mut seed.rng()));
    let fit = |mixture: &Mixture| -> f64 {
        points
            .iter()
            .map(|point| mixture.log_terms(point, &mut Vec::new(), &mut Vec::new()))
            .sum()
    };
    if fit(&several) - fit(&one) > SEPARATE * points.len() as f64 {
        several
    } else {
        one
    }
}

/// Simulates data sets at the centre, and gives the log likelihood of each at each probe.
#[derive(Serialize, Deserialize)]
pub struct MeasureTilt {
    shared: Rc<(Simulator, Observed, Emulator)>,
    centre: Vec<f64>,
    probes: Vec<Vec<f64>>,
    data_sets: usize,
    seed: Seed,
}

impl Task for MeasureTilt {
    const NAME: &'static str = "measure tilt";
    type Output = Vec<Vec<f64>>;

    async fn run(self, context: &Context) -> Result<Self::Output> {
        let (simulator, observed, emulator) = &*self.shared;
        let mut space = Space::new(simulator.model());
        let mut logs = Vec::new();
        let probes: Vec<_> = self
            .probes
            .iter()
            .map(|free| space.locate(free).0)
            .collect();
        let centres = vec![space.locate(&self.centre).0; self.data_sets];
        let quiet = context.watched_by(drop);
        for cells in observed
            .replicate(simulator, &centres, self.seed, &quiet)
            .await?
            .into_iter()
            .flatten()
        {
            let data = Reader::Rows(observed.columns.len()).dataset(observed, &cells);
            logs.push(
                Evaluator::new(emulator, &data)
                    .log_likelihoods(&probes, &mut space, context)
                    .await?,
            );
        }
        Ok(logs)
    }
}
